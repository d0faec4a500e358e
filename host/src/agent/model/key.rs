//! A provider's key, and keeping it out of what its server sends back.

use serde_json::Value;

const MASK: &str = "[secret]";

/// Shorter values are placeholders for local servers, such as `none`; hiding them would garble text.
const SHORTEST_SECRET: usize = 8;

#[derive(Clone, Default)]
pub struct ApiKey(String);

impl ApiKey {
    pub fn new(key: &str) -> Self {
        Self(key.trim().to_owned())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    fn secret(&self) -> Option<&str> {
        (self.0.len() >= SHORTEST_SECRET).then_some(&self.0)
    }

    pub fn hide(&self, text: &mut String) {
        if let Some(secret) = self.secret().filter(|secret| text.contains(secret)) {
            *text = text.replace(secret, MASK);
        }
    }

    pub fn hide_within(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.hide(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_within(item)),
            Value::Object(fields) => {
                let hidden = std::mem::take(fields).into_iter().map(|(mut name, mut field)| {
                    self.hide(&mut name);
                    self.hide_within(&mut field);
                    (name, field)
                });
                *fields = hidden.collect();
            }
            _ => {}
        }
    }

    /// Takes what may be shown of streamed text. An ending that may be the key's beginning stays in `held`.
    pub fn release(&self, held: &mut String) -> String {
        self.hide(held);
        let secret = self.secret().unwrap_or_default();
        let begins_secret = |at: &usize| held.get(*at..).is_some_and(|ending| secret.starts_with(ending));
        let shown = (held.len().saturating_sub(secret.len())..held.len()).find(begins_secret).unwrap_or(held.len());
        held.drain(..shown).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_hidden_wherever_the_stream_splits_it() {
        let (key, text) = (ApiKey::new("sk-sk-12345678"), "é sk-sk-sk-12345678, sk-");
        for at in (0..text.len()).filter(|at| text.is_char_boundary(*at)) {
            let (mut held, mut shown) = (String::new(), String::new());
            for piece in [&text[..at], &text[at..]] {
                held.push_str(piece);
                shown += &key.release(&mut held);
            }
            assert_eq!(shown + &held, "é sk-[secret], sk-");
        }
    }
}
