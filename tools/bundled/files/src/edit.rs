//! `edit_file`.

use folders::Folders;
use toolward_sdk::{Failure, Result, data, tool};

use crate::document::{Document, SECRET_MASK, parse_encoding};

#[data]
pub struct Edit {
    #[schemars(length(min = 1))]
    old_text: String,
    new_text: String,
    replace_all: Option<bool>,
}

/// Replaces an exact piece of text in a file.
#[tool(risk = "low", needs = ["files:write"])]
pub fn edit_file(
    #[schemars(extend("format" = "path"))] path: String,
    /// Must occur once, unless replace_all is true.
    #[schemars(length(min = 1))]
    old_text: Option<String>,
    new_text: Option<String>,
    replace_all: Option<bool>,
    /// Instead: several replacements, made in order.
    edits: Option<Vec<Edit>>,
    encoding: Option<String>,
) -> Result<String> {
    let edits = match (old_text, new_text, edits.filter(|edits| !edits.is_empty())) {
        (Some(old_text), Some(new_text), None) => vec![Edit { old_text, new_text, replace_all }],
        (None, None, Some(edits)) => edits,
        _ => return Err(Failure::invalid("give either old_text and new_text, or edits")),
    };
    let folders = Folders::granted()?;
    let resolved = folders.resolve_existing(&path)?;
    let document = Document::load(&folders, &resolved, parse_encoding(encoding.as_deref())?);
    let document = document.map_err(|error| folders.failure(&resolved, &error))?;
    if !document.is_exact {
        return Err(document.refusal(&path));
    }
    let mut text = document.text;
    let mut total = 0;
    for (edit, number) in edits.iter().zip(1..) {
        let in_context = |failure| match edits.len() {
            1 => failure,
            count => Failure::invalid(format!("nothing was changed, for edit {number} of {count} failed: {failure}")),
        };
        let all = edit.replace_all.or(replace_all) == Some(true);
        let (edited, count) = replace(&text, &edit.old_text, &edit.new_text, all).map_err(in_context)?;
        text = edited;
        total += count;
    }
    document.storage.save(&folders, &resolved, &text)?;
    Ok(format!("Replaced {total} occurrence{} in {}.", if total == 1 { "" } else { "s" }, resolved.display()))
}

/// Matches without regard to line endings, and changes no byte outside the matches.
fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<(String, usize)> {
    let [plain, old, new] = [text, old, new].map(|text| text.replace("\r\n", "\n"));
    let starts: Vec<usize> = plain.match_indices(&old).map(|(start, _)| start).collect();
    match starts.first() {
        None if old.contains(SECRET_MASK) => {
            return Err(Failure::invalid(format!(
                "old_text was not found. {SECRET_MASK} stands for a hidden value, so edit the text on either side of it"
            )));
        }
        None => return Err(Failure::invalid("old_text was not found. Read the file and copy it exactly, spaces too")),
        Some(&first) if !all && plain.rfind(&old) != Some(first) => {
            return Err(Failure::invalid(format!(
                "old_text occurs {} times. Add surrounding text to single one out, or set replace_all",
                starts.len().max(2)
            )));
        }
        Some(_) => {}
    }

    // Each line break: where it is in `plain`, and whether it was CRLF.
    let (mut breaks, mut dropped) = (Vec::new(), Vec::new());
    for (index, _) in text.match_indices('\n') {
        let is_crlf = text[..index].ends_with('\r');
        let position = index - dropped.len() - usize::from(is_crlf);
        breaks.push((position, is_crlf));
        dropped.extend(is_crlf.then_some(position));
    }
    let in_text = |position: usize| position + dropped.partition_point(|&at| at < position);

    let with_crlf = new.replace('\n', "\r\n");
    let (mut edited, mut copied) = (String::new(), 0);
    for &start in &starts {
        let nearest_break = breaks.get(breaks.partition_point(|&(at, _)| at < start)).or(breaks.last());
        edited.push_str(&text[copied..in_text(start)]);
        edited.push_str(if matches!(nearest_break, Some((_, true))) { &with_crlf } else { &new });
        copied = in_text(start + old.len());
    }
    edited.push_str(&text[copied..]);
    Ok((edited, starts.len()))
}
