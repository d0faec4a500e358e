//! The client's lines, with a bound on their length.

use std::io;

use rmcp::model::RequestId;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use toolward_policy::text::BYTE_ORDER_MARK;

use super::streams::Input;
use crate::server::mcp::{envelope::Envelope, limits::MAX_MESSAGE_BYTES};

const BUFFER_BYTES: usize = 64 << 10;

/// How much of each end of an overlong line is searched for its id.
const END_BYTES: usize = 512;

pub enum Line {
    /// Its text is in [`Lines::text`].
    Read,
    TooLong(Option<RequestId>),
    End,
}

pub struct Lines {
    input: BufReader<Input>,
    line: Vec<u8>,
}

impl Lines {
    pub fn new(input: Input) -> Self {
        Self { input: BufReader::with_capacity(BUFFER_BYTES, input), line: Vec::new() }
    }

    pub fn text(&self) -> &[u8] {
        self.line.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(&self.line).trim_ascii()
    }

    pub async fn next(&mut self) -> io::Result<Line> {
        self.line.clear();
        self.line.shrink_to(BUFFER_BYTES);
        if self.read_up_to(MAX_MESSAGE_BYTES + 1).await? == 0 {
            return Ok(Line::End);
        }
        if self.line.len() <= MAX_MESSAGE_BYTES || self.line.ends_with(b"\n") {
            return Ok(Line::Read);
        }
        while !self.line.ends_with(b"\n") {
            self.line.drain(END_BYTES..self.line.len() - END_BYTES);
            if self.read_up_to(BUFFER_BYTES).await? == 0 {
                break;
            }
        }
        Ok(Line::TooLong(id_around_params(&String::from_utf8_lossy(self.text()))))
    }

    async fn read_up_to(&mut self, bytes: usize) -> io::Result<usize> {
        (&mut self.input).take(bytes as u64).read_until(b'\n', &mut self.line).await
    }
}

/// The id of a request whose middle is gone. Some clients write it before the parameters, and others after.
fn id_around_params(ends: &str) -> Option<RequestId> {
    let id_in = |json: String| Envelope::of(json.as_bytes()).id;
    let before = ends.split_once(r#""params""#).and_then(|(head, _)| id_in(format!(r#"{head}"params":0}}"#)));
    before.or_else(|| id_in(format!(r#"{{"params":0{}}}"#, ends.strip_suffix('}')?.rsplit_once('}')?.1)))
}
