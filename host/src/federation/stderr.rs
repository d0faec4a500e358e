//! Keeps the end of what a program writes to stderr.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::ChildStderr,
};
use tokio_util::task::TaskTracker;

const LAST_LINES: usize = 20;
const LINE_BYTES: usize = 1000;

#[derive(Default)]
pub struct StderrTail {
    lines: Arc<Mutex<VecDeque<String>>>,
    readers: TaskTracker,
}

impl StderrTail {
    /// Only whole lines are kept, since a secret that is cut in half would not be recognised and scrubbed.
    pub fn follow(&self, stderr: ChildStderr) {
        let kept = self.lines.clone();
        kept.lock().clear();
        self.readers.spawn(async move {
            let mut stderr = BufReader::new(stderr);
            let mut line = Vec::new();
            let mut is_overlong = false;
            while (&mut stderr).take(LINE_BYTES as u64).read_until(b'\n', &mut line).await.is_ok_and(|bytes| bytes > 0)
            {
                let is_cut = line.len() == LINE_BYTES && !line.ends_with(b"\n");
                if !std::mem::replace(&mut is_overlong, is_cut) && !is_cut {
                    let mut kept = kept.lock();
                    kept.push_back(String::from_utf8_lossy(&line).into_owned());
                    if kept.len() > LAST_LINES {
                        kept.pop_front();
                    }
                }
                line.clear();
            }
        });
    }

    /// For a program that has ended, whose last lines may still be on their way.
    pub async fn text(&self) -> String {
        self.readers.close();
        let _ = tokio::time::timeout(Duration::from_millis(200), self.readers.wait()).await;
        self.lines.lock().make_contiguous().concat().trim().to_owned()
    }
}
