//! Progress of a slow step.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::{one_line, say_plain};

/// Shows that a slow step is under way, until it is dropped. Without a terminal, it says so once.
pub fn spinner(doing: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {prefix} ({elapsed}) {wide_msg:.dim}");
    let bar = ProgressBar::new_spinner().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
    if bar.is_hidden() {
        say_plain(doing);
    }
    bar.set_prefix(one_line(doing, 60));
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}
