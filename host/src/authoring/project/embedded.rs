//! The templates and SDKs, which travel inside the binary so that a project needs no checkout of ours.

/// A path inside a project or its SDK folder, and the file's text.
pub type File = (&'static str, &'static str);

/// `"from/" => "to/": ["name", …]` embeds files from one folder of the repository.
macro_rules! files {
    ($($from:literal => $to:literal: [$($name:literal),+ $(,)?]),+ $(,)?) => {
        [$($((concat!($to, $name), include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $from, $name)))),+),+]
    };
}
pub(super) use files;

/// A name that ends so loses the ending in a project. Under its own name, cargo would take it for a package of ours.
pub const TEMPLATE_SUFFIX: &str = ".template";
