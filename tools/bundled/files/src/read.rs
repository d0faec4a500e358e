use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    num::NonZeroU32,
};

use folders::Folders;
use toolward_sdk::{Failure, Result, tool};

use crate::MAX_RESULT_BYTES;

/// Reads a text file, or a range of its lines.
#[tool(risk = "safe", idempotent, needs = ["files:read"])]
pub fn read_file(
    path: String,
    start_line: Option<NonZeroU32>,
    end_line: Option<NonZeroU32>,
    start_column: Option<NonZeroU32>,
) -> Result<String> {
    let folders = Folders::granted()?;
    let resolved = folders.resolve(&path)?;
    let failure = |error: io::Error| folders.failure(&resolved, &error);
    let (start, end) = (start_line.map_or(1, u32::from), end_line.map_or(u32::MAX, u32::from));
    if end < start {
        return Err(Failure::invalid("end_line is before start_line"));
    }
    if resolved.is_dir() {
        return Err(failure(io::ErrorKind::IsADirectory.into()));
    }

    let mut file = BufReader::with_capacity(64 << 10, File::open(&resolved).map_err(failure)?);
    let first_bytes = file.fill_buf().map_err(failure)?;
    if folders::is_binary(first_bytes) {
        return Err(Failure::invalid(format!("{path} is not UTF-8 text: it is binary, or saved as UTF-16")));
    }
    if first_bytes.starts_with("\u{feff}".as_bytes()) {
        file.consume(3);
    }

    let (mut text, mut bytes, mut notes) = (String::new(), Vec::new(), String::new());
    for number in 1..=end {
        bytes.clear();
        if file.read_until(b'\n', &mut bytes).map_err(failure)? == 0 {
            if number <= start && start > 1 {
                return Err(Failure::invalid(format!("{path} has only {} lines", number - 1)));
            }
            break;
        }
        if number < start {
            continue;
        }
        if notes.is_empty() && str::from_utf8(&bytes).is_err() {
            notes.push_str("\n[The file is not UTF-8. Bytes that could not be read are shown as \u{fffd}.]");
        }
        let column = start_column.filter(|_| number == start).map_or(1, |column| column.get() as usize);
        let line = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
        let line = &line[line.char_indices().nth(column - 1).map_or(line.len(), |(index, _)| index)..];
        if text.len() + line.len() <= MAX_RESULT_BYTES {
            text.push_str(line);
        } else if text.is_empty() {
            let part = &line[..line.floor_char_boundary(MAX_RESULT_BYTES)];
            let next = column + part.chars().count();
            return Ok(format!(
                "{part}{notes}\n[The line goes on. Read on with start_line={number}, start_column={next}.]"
            ));
        } else {
            notes.push_str(&format!("\n[The file goes on. Read on with start_line={number}.]"));
            break;
        }
    }
    Ok(if text.is_empty() { "[Empty.]".to_owned() } else { text + &notes })
}
