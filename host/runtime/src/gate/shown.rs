//! Fits a result to the `output` limit. It comes after scrubbing, or a cut could leave half a secret.

use serde_json::Value;
use toolward_policy::text::{clip, start_of};

use crate::call::{Content, Outcome, Via, json};

const MAX_REASON_BYTES: usize = 2000;

/// Leaves at most `limit` bytes for whoever reads the result, and a note of what was cut. Images and sounds stay
/// whole, since a model is never shown those as text.
pub(super) fn fit(outcome: &mut Outcome, limit: usize, via: Via) {
    outcome.reason = outcome.reason.take().map(|reason| clip(&reason, MAX_REASON_BYTES));
    let is_for_a_model = matches!(via, Via::Agent | Via::Mcp);
    if let Some(structured) = &outcome.structured {
        let text = structured.to_string();
        // A client may show its model the structured result, and nothing can cut that and keep it valid.
        let is_withheld = via == Via::Mcp && text.len() > limit;
        let is_only_way = via == Via::Agent || is_withheld || outcome.content.is_empty();
        if is_only_way && !outcome.content.iter().any(|content| spells(content, &text, structured)) {
            outcome.content.push(Content::Text(text));
        }
        if is_withheld {
            outcome.structured = None;
        }
    }
    let (mut room, mut dropped) = (limit, 0);
    outcome.content.retain_mut(|content| {
        let size = shown_size(content, is_for_a_model);
        if dropped == 0 && size <= room {
            room -= size;
            return true;
        }
        let is_first_cut = dropped == 0;
        let text = content.text();
        let kept = if is_first_cut { start_of(&text, room) } else { "" };
        dropped += size.saturating_sub(kept.len()).max(1);
        *content = Content::Text(kept.to_owned());
        is_first_cut
    });
    if let Some(Content::Text(text)) = outcome.content.last_mut().filter(|_| dropped > 0) {
        text.push_str(&format!("\n[output truncated: {dropped} more bytes were cut. Ask for a smaller part.]"));
    }
}

/// Whether `content` already is the structured result, as text.
fn spells(content: &Content, compact: &str, structured: &Value) -> bool {
    let Content::Text(text) = content else { return false };
    text == compact || structured == text || json::parse(text).is_ok_and(|value| value == *structured)
}

fn shown_size(content: &Content, is_for_a_model: bool) -> usize {
    match content {
        Content::Text(text) => text.len(),
        Content::Blob { mime_type, data } if is_for_a_model && !is_media(mime_type) => {
            mime_type.len() + data.len().div_ceil(3) * 4
        }
        Content::Blob { mime_type, .. } => mime_type.len(),
        Content::Other(block) if is_for_a_model => block.to_string().len(),
        Content::Other(_) => content.text().len(),
    }
}

fn is_media(mime_type: &str) -> bool {
    matches!(mime_type.split_once('/'), Some(("image" | "audio", _)))
}
