use folders::Folders;
use toolward_sdk::{Failure, Result, tool};

use crate::write::{contents, overwrite};

/// Replaces an exact piece of text in a file.
#[tool(risk = "low", needs = ["files:write"])]
pub fn edit_file(
    path: String,
    /// Must occur once, unless replace_all is true.
    #[schemars(length(min = 1))]
    old_text: String,
    new_text: String,
    replace_all: Option<bool>,
) -> Result<String> {
    let folders = Folders::granted()?;
    let resolved = folders.resolve(&path)?;
    let before = contents(&resolved).map_err(|error| folders.failure(&resolved, &error))?;
    let text = str::from_utf8(&before).ok().filter(|_| !folders::is_binary(&before));
    let text = text.ok_or_else(|| Failure::invalid(format!("{path} is not UTF-8 text, so it was left alone")))?;
    let (after, count) = replace(text, &old_text, &new_text, replace_all == Some(true))?;
    overwrite(&folders, &resolved, &before, after.as_bytes())?;
    Ok(format!("Replaced {count} occurrence{} in {}.", if count == 1 { "" } else { "s" }, resolved.display()))
}

/// Matches without regard to line endings, and changes no byte outside the matches.
fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<(String, usize)> {
    let [plain, old, new] = [text, old, new].map(|text| text.replace("\r\n", "\n"));
    let starts: Vec<usize> = plain.match_indices(&old).map(|(start, _)| start).collect();
    match starts.first() {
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
