//! The templates and SDKs, which travel inside the binary so that a project needs no checkout of ours.

use super::Language;

/// A path inside a project or its SDK folder, and the file's text.
pub type File = (&'static str, &'static str);

/// `"from/" => "to/": ["name", …]` embeds files from one folder of the repository.
macro_rules! files {
    ($($from:literal => $to:literal: [$($name:literal),+ $(,)?]),+ $(,)?) => {
        [$($((concat!($to, $name), include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $from, $name)))),+),+]
    };
}

/// A name that ends so loses the ending in a project. Under its own name, cargo would take it for a package of ours.
pub const TEMPLATE_SUFFIX: &str = ".template";

pub const RUN_PYTHON: &[File] = &files!["tools/run_python/" => "": ["tool.py"]];

/// `{{name}}` stands for the tool's name.
pub fn template(language: Language) -> &'static [File] {
    match language {
        Language::Rust => {
            &files!["tools/templates/rust/" => "": ["Cargo.toml.template"], "tools/templates/rust/" => "src/": ["lib.rs"]]
        }
        Language::Python => &files!["tools/templates/python/" => "": ["tool.py", "requirements.txt"]],
        Language::Js => &files!["tools/templates/js/" => "": ["tool.js", "package.json", "tsconfig.json"]],
        Language::Ts => &files![
            "tools/templates/ts/" => "": ["tool.ts"],
            "tools/templates/js/" => "": ["package.json", "tsconfig.json"],
        ],
        Language::Go => &files!["tools/templates/go/" => "": ["main.go", "go.mod"]],
        Language::C => &files!["tools/templates/c/" => "": ["tool.c"]],
    }
}

/// What a project's `.gitignore` holds. A build from inside a project may put `tools/` there.
pub fn ignored(language: Language) -> &'static str {
    match language {
        Language::Rust => "/tools/\n/target/\n",
        Language::Python => "/tools/\n/.packages/\n__pycache__/\n",
        Language::Js | Language::Ts => "/tools/\n/node_modules/\n",
        Language::Go | Language::C => "/tools/\n",
    }
}

pub fn sdk(language: Language) -> &'static [File] {
    match language {
        Language::Rust => &files![
            "wit/" => "wit/": ["tool.wit", "host.wit"],
            "tools/sdk/" => "tools/sdk/": ["Cargo.toml", "macros/Cargo.toml", "macros/src/lib.rs"],
            "tools/sdk/src/" => "tools/sdk/src/": [
                "lib.rs", "failure.rs", "host.rs", "http.rs", "output.rs", "provider.rs", "schema.rs",
            ],
        ],
        Language::Python => &files![
            "wit/" => "wit/deps/toolward/": ["tool.wit", "host.wit"],
            "tools/python/toolward/" => "": [
                "__init__.py", "_component.py", "_docstring.py", "_results.py", "_schema.py", "_snapshot.py",
                "_tool.py", "host.py", "http.py", "state.py", "wit/world.wit",
            ],
        ],
        Language::Js | Language::Ts => &files![
            "wit/" => "wit/deps/toolward/": ["tool.wit", "host.wit"],
            "tools/js/toolward/" => "": [
                "bundle.config.mjs", "component.js", "errors.ts", "fetch.ts", "files.ts", "host.ts", "imports.d.ts", "index.ts",
                "provider.ts", "state.ts", "tool.ts", "wit/world.wit",
            ],
        ],
        Language::Go => &files!["tools/go/toolward/" => "": ["toolward.go"]],
        Language::C => &files!["tools/c/toolward/" => "": ["toolward.h"]],
    }
}
