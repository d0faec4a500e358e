//! `toolward:tool/log` and `toolward:tool/progress`.

use std::time::{Duration, Instant};

use wasmtime::component::{HasSelf, Linker};

use crate::{
    call::Progress,
    sandbox::{
        Guest,
        wit::{log, progress},
    },
};

const MAX_LINES: usize = 200;
const MAX_LINE_BYTES: usize = 2000;
const MAX_PROGRESS_BYTES: usize = 500;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);
/// A short call may report a few steps in no time, and none of them is dropped.
const PROGRESS_BURST: u32 = 20;

#[derive(Default)]
pub(crate) struct Log {
    lines: Vec<String>,
    dropped: u64,
    reports: u32,
    last_report: Option<Instant>,
}

impl Log {
    pub fn into_lines(mut self) -> Vec<String> {
        if self.dropped > 0 {
            self.lines.push(format!("warn: {} more lines were dropped", self.dropped));
        }
        self.lines
    }

    fn admits_report(&mut self) -> bool {
        let admitted =
            self.reports < PROGRESS_BURST || self.last_report.is_none_or(|t| t.elapsed() >= PROGRESS_INTERVAL);
        if admitted {
            self.reports = self.reports.saturating_add(1);
            self.last_report = Some(Instant::now());
        }
        admitted
    }
}

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    log::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    progress::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)
}

impl log::Host for Guest {
    fn log(&mut self, level: log::Level, message: String) {
        let log = &mut self.call.journal.lock().log;
        if log.lines.len() == MAX_LINES {
            log.dropped += 1;
            return;
        }
        let level = match level {
            log::Level::Debug => "debug",
            log::Level::Info => "info",
            log::Level::Warn => "warn",
            log::Level::Error => "error",
        };
        log.lines.push(format!("{level}: {}", self.call.excerpt(&message, MAX_LINE_BYTES)));
    }
}

impl progress::Host for Guest {
    fn report(&mut self, done: f64, total: Option<f64>, message: Option<String>) {
        let Some(sink) = self.call.permit.as_ref().and_then(|permit| permit.progress.as_ref()) else { return };
        if done.is_finite() && self.call.journal.lock().log.admits_report() {
            let message = message.map(|message| self.call.excerpt(&message, MAX_PROGRESS_BYTES));
            sink(Progress { done, total: total.filter(|total| total.is_finite()), message });
        }
    }
}
