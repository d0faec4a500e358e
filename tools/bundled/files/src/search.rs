//! `search_files`.

use std::{
    io::{self, BufRead, Read},
    ops::ControlFlow,
};

use encoding_rs::Encoding;
use folders::{Deadline, Folders, Reason, Visit};
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, sinks};
use toolward_sdk::{Context, Failure, Result, tool};

use crate::{
    MAX_RESULT_BYTES,
    document::{ENCODING_EXAMPLES, is_utf16, parse_encoding},
    glob::Glob,
};

const MAX_MATCHES: usize = 200;
/// Of a longer line, only this much around the match is shown.
const SHOWN_LINE_BYTES: usize = 300;
/// A line is searched whole, so this is what a search may hold of a file.
const MAX_LINE_BYTES: usize = 64 << 20;
/// A file up to this size is searched in one piece, where lines are counted only as far as its last match.
const WHOLE_FILE_BYTES: usize = 1 << 20;

/// Finds the lines in files that match a regular expression.
#[tool(risk = "safe", idempotent, needs = ["files:read"])]
pub fn search_files(
    /// Start it with (?i) to ignore case.
    #[schemars(length(min = 1, max = 2000))]
    pattern: String,
    #[schemars(extend("format" = "path"))] path: Option<String>,
    /// Only files such as *.rs.
    glob: Option<String>,
    encoding: Option<String>,
    context: &Context,
) -> Result<String> {
    let folders = Folders::granted()?;
    let roots = folders.resolve_or_all(path.as_deref())?;
    let glob = Glob::parse(glob.as_deref())?;
    let deadline = Deadline::of(context);
    let mut search = Search::new(&pattern, parse_encoding(encoding.as_deref())?, &folders, &deadline)?;
    let skipped = folders.walk(&roots, &deadline, |file, skipped| {
        if glob.as_ref().is_none_or(|glob| glob.matches(file))
            && let Err(reason) = search.search(file)
        {
            skipped.add(reason, || folders.show(file.path));
        }
        if search.found.has_more || skipped.has(Reason::OutOfTime) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })?;

    let mut text = match search.found {
        Found { count: 0, .. } if skipped.has(Reason::OutOfTime) => "No matches so far.".to_owned(),
        Found { count: 0, .. } => "No matches, outside what .gitignore names.".to_owned(),
        Found { text, has_more: true, .. } => text + "[There are more. Narrow the pattern, the path or the glob.]",
        Found { text, .. } => text.trim_end().to_owned(),
    };
    text.push_str(&skipped.note());
    if skipped.has(Reason::NotUtf8) {
        text.push_str(&format!(
            "\n[To search a file that is not UTF-8, give its `encoding`, such as {ENCODING_EXAMPLES}.]"
        ));
    }
    Ok(text)
}

#[derive(Default)]
struct Found {
    text: String,
    count: usize,
    has_more: bool,
}

struct Search<'a> {
    folders: &'a Folders,
    deadline: &'a Deadline,
    encoding: Option<&'static Encoding>,
    matcher: RegexMatcher,
    searcher: Searcher,
    /// The start of the file being searched.
    buffer: Vec<u8>,
    found: Found,
}

impl<'a> Search<'a> {
    fn new(
        pattern: &str,
        encoding: Option<&'static Encoding>,
        folders: &'a Folders,
        deadline: &'a Deadline,
    ) -> Result<Self> {
        let matcher = RegexMatcherBuilder::new().multi_line(true).crlf(true).build(pattern).map_err(|error| {
            Failure::invalid(format!(
                "{error}\nA pattern matches within one line. To match a symbol as it is, put a backslash before it."
            ))
        })?;
        let searcher = SearcherBuilder::new()
            .line_terminator(LineTerminator::crlf())
            .encoding(encoding.map(|encoding| grep_searcher::Encoding::new(encoding.name())).transpose()?)
            .heap_limit(Some(MAX_LINE_BYTES))
            .build();
        Ok(Self { folders, deadline, encoding, matcher, searcher, buffer: Vec::new(), found: Found::default() })
    }

    /// Adds the file's matches. An error says why some may be missing.
    fn search(&mut self, file: &Visit<'_>) -> Result<(), Reason> {
        let mut opened = file.open().map_err(|_| Reason::Unreadable)?;
        let start = opened.fill_buf().map_err(|_| Reason::Unreadable)?;
        let encoding = Encoding::for_bom(start).map(|(marked, _)| marked).or(self.encoding);
        if !encoding.is_some_and(is_utf16) && folders::is_binary(start) {
            return Err(Reason::Binary);
        }
        self.buffer.clear();
        let is_whole = opened.read_up_to(WHOLE_FILE_BYTES, &mut self.buffer).map_err(|_| Reason::Unreadable)?;
        let found = &mut self.found;
        let add = sinks::Bytes(|number, line| {
            found.has_more = found.count == MAX_MATCHES || found.text.len() > MAX_RESULT_BYTES;
            if !found.has_more {
                let at = self.matcher.find(line).ok().flatten().map_or(0, |hit| hit.start());
                found.text.push_str(&format!("{}:{number}: {}\n", self.folders.show(file.path), excerpt(line, at)));
                found.count += 1;
            }
            Ok(!found.has_more)
        });
        let is_utf8 = if is_whole {
            let searched = self.searcher.search_slice(&self.matcher, &self.buffer, add);
            searched.map(|()| simdutf8::basic::from_utf8(&self.buffer).is_ok())
        } else {
            let file = self.buffer.as_slice().chain(opened);
            let mut reader = Watched { file, deadline: self.deadline, check: Utf8Check::default() };
            self.searcher.search_reader(&self.matcher, &mut reader, add).map(|()| !reader.check.has_failed)
        };
        match is_utf8 {
            Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(Reason::OutOfTime),
            Err(_) => Err(Reason::Unreadable),
            Ok(false) if encoding.is_none() => Err(Reason::NotUtf8),
            Ok(_) => Ok(()),
        }
    }
}

/// A file that is read until the deadline, and checked on the way.
struct Watched<'a, R> {
    file: R,
    deadline: &'a Deadline,
    check: Utf8Check,
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.deadline.has_passed() {
            return Err(io::ErrorKind::TimedOut.into());
        }
        let count = self.file.read(buffer)?;
        self.check.add(&buffer[..count]);
        Ok(count)
    }
}

/// Finds out whether bytes that come in pieces are UTF-8.
#[derive(Default)]
struct Utf8Check {
    /// The start of a character that the last piece cut.
    unfinished: Vec<u8>,
    has_failed: bool,
}

impl Utf8Check {
    fn add(&mut self, piece: &[u8]) {
        let joined;
        let mut bytes = piece;
        if !self.unfinished.is_empty() {
            joined = [&std::mem::take(&mut self.unfinished), piece].concat();
            bytes = &joined;
        }
        match simdutf8::compat::from_utf8(bytes) {
            Ok(_) => {}
            Err(error) if error.error_len().is_none() && !piece.is_empty() => {
                self.unfinished = bytes[error.valid_up_to()..].to_vec();
            }
            Err(_) => self.has_failed = true,
        }
    }
}

fn excerpt(line: &[u8], at: usize) -> String {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    if line.len() <= SHOWN_LINE_BYTES {
        return String::from_utf8_lossy(line).into_owned();
    }
    let start = at.saturating_sub(SHOWN_LINE_BYTES / 3);
    let end = line.len().min(start + SHOWN_LINE_BYTES);
    let part = String::from_utf8_lossy(&line[start..end]);
    // The cuts may have split characters.
    let part = part.trim_matches(char::REPLACEMENT_CHARACTER);
    format!("{}{part}{}", if start > 0 { "…" } else { "" }, if end < line.len() { "…" } else { "" })
}
