//! The log on stderr.

use tracing_subscriber::{
    Layer,
    filter::Targets,
    fmt::{self, format::debug_fn},
    layer::SubscriberExt,
};

use super::Globals;
use crate::terminal;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    /// One JSON object a line, with every call at level `info`
    Json,
}

pub fn start(globals: &Globals) {
    let layer =
        fmt::layer().with_writer(std::io::stderr).with_target(false).with_ansi(false).log_internal_errors(false);
    let (layer, level) = match globals.log_format {
        Format::Json => (layer.json().flatten_event(true).boxed(), globals.log.max(tracing::Level::INFO)),
        Format::Text => {
            let fields = debug_fn(|line, field, value| {
                let name = if field.name() == "message" { String::new() } else { format!(" {field}=") };
                write!(line, "{name}{}", terminal::plain(&format!("{value:?}")))
            });
            (layer.without_time().fmt_fields(fields).boxed(), globals.log)
        }
    };
    // Libraries log headers and bodies, which can hold secrets, so only our own events pass.
    let ours = Targets::new().with_target("toolward", level);
    // This fails only when a subscriber is already set.
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer).with(ours));
}
