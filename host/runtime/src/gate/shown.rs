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
        if dropped == 0 && size <= room && room > 0 {
            // Each block is followed by a line break.
            room = room.saturating_sub(size + 1);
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fitted(content: Vec<Content>, structured: Option<Value>, via: Via) -> Outcome {
        let mut outcome = Outcome { content, structured, ..Outcome::default() };
        fit(&mut outcome, 1000, via);
        outcome
    }

    #[test]
    fn what_a_model_is_shown_of_any_kind_of_result_fits() {
        let long = "QUJD".repeat(50_000);
        let resource =
            |field: &str| Content::Other(json!({ "type": "resource", "resource": { "uri": "a:b", field: long } }));
        for (content, structured) in [
            (vec![resource("text")], None),
            (vec![resource("blob")], None),
            (vec![Content::Other(json!({ "type": "resource_link", "description": long }))], None),
            (vec![Content::Blob { mime_type: "application/zip".into(), data: long.clone().into() }], None),
            (vec![Content::Text("x".repeat(100)); 500], None),
            (vec![Content::Text(String::new()); 50_000], None),
            (vec![Content::Text("a summary".into())], Some(json!({ "rows": long }))),
        ] {
            let for_a_client = fitted(content.clone(), structured.clone(), Via::Mcp);
            assert!(for_a_client.size() < 1100 && for_a_client.content.len() <= 1001);
            assert!(fitted(content, structured, Via::Agent).text().len() < 1100);
        }
    }

    #[test]
    fn the_loops_model_gets_a_structured_result_once_beside_its_summary() {
        let rows = json!({ "rows": [1, 2] });
        let shown = |text: &str| fitted(vec![Content::Text(text.into())], Some(rows.clone()), Via::Agent).text();
        assert_eq!(shown("two rows"), "two rows\n{\"rows\":[1,2]}");
        assert_eq!(shown("{ \"rows\": [1, 2] }"), "{ \"rows\": [1, 2] }");
    }
}
