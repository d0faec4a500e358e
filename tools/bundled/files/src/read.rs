//! `read_file`.

use std::{
    io::{self, BufRead, BufReader, ErrorKind, Read},
    num::NonZeroU32,
    path::Path,
};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use folders::{Folders, OpenFile};
use toolward_sdk::{Failure, Result, tool};

use crate::{
    MAX_RESULT_BYTES,
    document::{ENCODING_EXAMPLES, is_utf16, parse_encoding},
};

const FILE_GOES_ON: &str = "[The file goes on. Read on with";
const LINE_GOES_ON: &str = "[The line goes on. Read on with";
const END_ONLY: &str = "[Only the end of these lines fits.]";
/// How the notes start that mark a result as a part of a file.
pub const NOTE_STARTS: [&str; 3] = [FILE_GOES_ON, LINE_GOES_ON, END_ONLY];
/// More than fills a result, even if every line is a bare CRLF.
const WINDOW_BYTES: u64 = 2 * MAX_RESULT_BYTES as u64 + 16;

/// Reads a text file, or a range of its lines.
#[tool(risk = "safe", idempotent, needs = ["files:read"])]
pub fn read_file(
    #[schemars(extend("format" = "path"))] path: String,
    start_line: Option<NonZeroU32>,
    end_line: Option<NonZeroU32>,
    start_column: Option<NonZeroU32>,
    /// Instead: this many lines from the end.
    tail: Option<NonZeroU32>,
    encoding: Option<String>,
) -> Result<String> {
    if tail.is_some() && start_line.or(end_line).or(start_column).is_some() {
        return Err(Failure::invalid("give either tail, or start_line, end_line and start_column"));
    }
    let start = start_line.map_or(1, u32::from);
    let end = end_line.map_or(u32::MAX, u32::from);
    if end < start {
        return Err(Failure::invalid("end_line is before start_line"));
    }
    let folders = Folders::granted()?;
    let resolved = folders.resolve_existing(&path)?;
    let (source, file) = Source::open(&folders, &resolved, parse_encoding(encoding.as_deref())?)?;
    let mut text = match tail {
        Some(count) => source.tail(file, count.get() as usize)?,
        None => source.range(file, start, end, start_column.map_or(1, |column| column.get() as usize))?,
    };
    if let Some(encoding) = source.encoding.filter(|_| text.contains(char::REPLACEMENT_CHARACTER)) {
        text.push_str(&format!("\n[Bytes that are not {} are shown as \u{fffd}.]", encoding.name()));
    }
    Ok(if text.is_empty() { "[Empty.]".to_owned() } else { text })
}

struct Source<'a> {
    folders: &'a Folders,
    path: &'a Path,
    /// From the byte-order mark, or else the caller. With `None`, the text must be UTF-8.
    encoding: Option<&'static Encoding>,
}

impl<'a> Source<'a> {
    fn open(folders: &'a Folders, path: &'a Path, encoding: Option<&'static Encoding>) -> Result<(Self, OpenFile)> {
        let failure =
            |error| folders.failure(path, &if path.is_dir() { ErrorKind::IsADirectory.into() } else { error });
        let mut file = folders.open_to_read(path).map_err(failure)?;
        let start = file.fill_buf().map_err(failure)?;
        let encoding = Encoding::for_bom(start).map(|(marked, _)| marked).or(encoding);
        if !encoding.is_some_and(is_utf16) && folders::is_binary(start) {
            return Err(Failure::invalid(format!(
                "{} is binary, not text. If it is UTF-16 with no byte-order mark, give encoding=utf-16le",
                folders.show(path)
            )));
        }
        Ok((Self { folders, path, encoding }, file))
    }

    fn decoded(&self, file: OpenFile) -> impl BufRead {
        BufReader::new(DecodeReaderBytesBuilder::new().encoding(self.encoding).strip_bom(true).build(file))
    }

    fn failure(&self, error: io::Error) -> Failure {
        self.folders.failure(self.path, &error)
    }

    /// `is_cut` says that the file goes on, so that the last character may be incomplete.
    fn text(&self, bytes: &[u8], is_cut: bool) -> Result<String> {
        match simdutf8::compat::from_utf8(bytes) {
            Ok(text) => Ok(text.replace("\r\n", "\n")),
            Err(error) if is_cut && error.error_len().is_none() => self.text(&bytes[..error.valid_up_to()], false),
            Err(_) => Err(Failure::invalid(format!(
                "{} is not UTF-8, and has no byte-order mark. Give its `encoding`, such as {ENCODING_EXAMPLES}; \
                 or utf-8, to see \u{fffd} for the bytes that do not fit",
                self.folders.show(self.path)
            ))),
        }
    }

    fn range(&self, file: OpenFile, start: u32, end: u32, column: usize) -> Result<String> {
        let mut reader = self.decoded(file);
        for number in 1..start {
            let is_last = reader.skip_until(b'\n').and_then(|_| Ok(reader.fill_buf()?.is_empty()));
            if is_last.map_err(|error| self.failure(error))? {
                return Err(Failure::invalid(format!("{} has only {number} lines", self.folders.show(self.path))));
            }
        }
        let mut window = reader.take(WINDOW_BYTES + 4 * column as u64);
        let mut bytes = Vec::new();
        for _ in start..=end {
            if window.read_until(b'\n', &mut bytes).map_err(|error| self.failure(error))? == 0 {
                break;
            }
        }
        let text = self.text(&bytes, window.limit() == 0)?;
        let first_line = text.split_inclusive('\n').next().unwrap_or_default();
        let text = &text[first_line.char_indices().nth(column - 1).map_or(first_line.len(), |(index, _)| index)..];
        if text.len() <= MAX_RESULT_BYTES {
            return Ok(text.to_owned());
        }
        let part = &text[..text.floor_char_boundary(MAX_RESULT_BYTES)];
        Ok(match part.rfind('\n').map(|last| &part[..=last]) {
            Some(lines) => format!("{lines}\n{FILE_GOES_ON} start_line={}.]", start as usize + lines.lines().count()),
            None => {
                let next = column + part.chars().count();
                format!("{part}\n{LINE_GOES_ON} start_line={start}, start_column={next}.]")
            }
        })
    }

    /// Reads only the end of the file, however large it is.
    fn tail(&self, file: OpenFile, count: usize) -> Result<String> {
        // Twice the window, from an even place, suits UTF-16 too. A character that this cuts is too early to be shown.
        let offset = file.size().map_err(|error| self.failure(error))?.saturating_sub(2 * WINDOW_BYTES) & !1;
        let mut bytes = Vec::new();
        self.decoded(file.starting_at(offset)).read_to_end(&mut bytes).map_err(|error| self.failure(error))?;
        let length: usize = bytes.split_inclusive(|&byte| byte == b'\n').rev().take(count).map(<[u8]>::len).sum();
        let lines = &bytes[bytes.len() - length..];
        let is_cut = offset > 0 && length == bytes.len();
        let is_continuation = |byte: &&u8| is_cut && (0x80..0xc0).contains(*byte);
        let text = self.text(&lines[lines.iter().take_while(is_continuation).count()..], false)?;
        if text.len() <= MAX_RESULT_BYTES {
            return Ok(text);
        }
        let part = &text[text.ceil_char_boundary(text.len() - MAX_RESULT_BYTES)..];
        let whole_lines = part.split_once('\n').map(|(_, rest)| rest).filter(|rest| !rest.is_empty());
        Ok(format!("{END_ONLY}\n{}", whole_lines.unwrap_or(part)))
    }
}
