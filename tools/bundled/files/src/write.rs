//! `write_file`.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    io::ErrorKind,
};

use encoding_rs::UTF_8;
use folders::Folders;
use toolward_sdk::{Failure, Result, data, tool};

use crate::{
    document::{BYTE_ORDER_MARK, Document, SECRET_MASK, Storage, parse_encoding},
    read::NOTE_STARTS,
};

#[data]
#[serde(rename_all = "lowercase")]
pub enum LineEndings {
    Lf,
    Crlf,
}

/// Creates a file, or replaces all of its text.
#[tool(risk = "low", idempotent, needs = ["files:write"])]
pub fn write_file(
    #[schemars(extend("format" = "path"))] path: String,
    content: String,
    /// Only to change it, or if reading needed one.
    encoding: Option<String>,
    /// Only to change them.
    line_endings: Option<LineEndings>,
) -> Result<String> {
    let folders = Folders::granted()?;
    let resolved = folders.resolve_to_write(&path)?;
    if path.ends_with('/') {
        return Err(folders.failure(&resolved, &ErrorKind::IsADirectory.into()));
    }
    let encoding = parse_encoding(encoding.as_deref())?;
    // A file that can be read without `encoding` is being converted to it, and is not in it yet.
    let old = match Document::load(&folders, &resolved, None) {
        Ok(old) if !old.is_exact && encoding.is_some() => Document::load(&folders, &resolved, encoding),
        loaded => loaded,
    };
    let old = match old {
        Ok(old) => Some(old),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(folders.failure(&resolved, &error)),
    };
    let mut storage = Storage::new(encoding.unwrap_or(UTF_8));
    if let Some(old) = &old {
        // Naming an encoding is how a file is converted. Text with U+FFFD in it comes from a misreading.
        if !old.is_exact && (encoding.is_none() || content.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(old.refusal(&path));
        }
        refuse_placeholders(&old.text, &content)?;
        if encoding.is_none_or(|encoding| encoding == old.storage.encoding) {
            storage = old.storage;
        }
    }
    let text = content.strip_prefix(BYTE_ORDER_MARK).filter(|_| storage.has_mark).unwrap_or(&content);
    let text = match line_endings {
        Some(LineEndings::Lf) => text.replace("\r\n", "\n"),
        Some(LineEndings::Crlf) => text.replace("\r\n", "\n").replace('\n', "\r\n"),
        None => with_endings_of(old.as_ref().map_or("", |old| &old.text), text),
    };
    let size = storage.save(&folders, &resolved, &text)?;
    let mut said =
        format!("{} {} ({size} bytes).", if old.is_some() { "Replaced" } else { "Created" }, resolved.display());
    if old.is_none() && text.contains(SECRET_MASK) {
        said.push_str(&format!(" It holds {SECRET_MASK} as plain text: only copy_file and move_file keep a secret."));
    }
    Ok(said)
}

/// Refuses text in which something that `read_file` showed stands for something that it did not.
fn refuse_placeholders(old: &str, new: &str) -> Result<()> {
    let is_note = |line: &str| NOTE_STARTS.iter().any(|start| line.starts_with(start));
    let is_placeholder = |line: &&str| line.contains(SECRET_MASK) || is_note(line);
    let genuine: HashSet<&str> = old.lines().filter(is_placeholder).collect();
    let Some(line) = new.lines().filter(is_placeholder).find(|line| !genuine.contains(line)) else { return Ok(()) };
    let cause = match is_note(line) {
        true => "a note of read_file's, so it is only a part of the file".to_owned(),
        false => format!("{SECRET_MASK}, which would replace the secret that it stands for"),
    };
    Err(Failure::invalid(format!("nothing was written: the content holds {cause}. Change the file with edit_file")))
}

/// A line that was there before keeps its ending. A new one gets CRLF if most of the old ones had it.
fn with_endings_of(old: &str, new: &str) -> String {
    let crlf_count = old.matches("\r\n").count();
    if crlf_count == 0 {
        return new.to_owned();
    }
    let usual = if crlf_count * 2 >= old.matches('\n').count() { "\r\n" } else { "\n" };
    let mut endings: HashMap<&str, VecDeque<&str>> = HashMap::new();
    for (line, whole) in old.lines().zip(old.split_inclusive('\n')).filter(|(_, whole)| whole.ends_with('\n')) {
        endings.entry(line).or_default().push_back(&whole[line.len()..]);
    }
    let mut text = String::with_capacity(new.len() + crlf_count);
    for whole in new.split_inclusive('\n') {
        let Some(line) = whole.strip_suffix('\n') else { return text + whole };
        let kept = endings.get_mut(line).and_then(VecDeque::pop_front);
        text.push_str(line);
        text.push_str(kept.unwrap_or(if line.ends_with('\r') { "\n" } else { usual }));
    }
    text
}
