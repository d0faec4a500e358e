//! Keeps the key and secret headers out of what a model's server sends back.

use toolward_policy::config::Secret;
use toolward_runtime::Secrets;

pub struct ModelCredentials {
    values: Vec<Secret>,
    pub secrets: Secrets,
}

impl ModelCredentials {
    pub fn new(values: Vec<Secret>) -> Self {
        Self { secrets: Secrets::new(&values), values }
    }

    /// Takes what may be shown of streamed text. An ending that may be a secret's beginning stays in `held`.
    ///
    /// The server knows these values already, so its text need not lag as a tool's output does.
    pub fn release(&self, held: &mut String) -> String {
        self.secrets.scrub_in_place(held);
        let starts = self.values.iter().map(Secret::expose).filter_map(|secret| {
            let begins_secret = |at: &usize| held.get(*at..).is_some_and(|ending| secret.starts_with(ending));
            (held.len().saturating_sub(secret.len())..held.len()).find(begins_secret)
        });
        let shown = starts.min().unwrap_or(held.len());
        held.drain(..shown).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_hidden_wherever_the_stream_splits_it() {
        let credentials = ModelCredentials::new(vec![Secret::new("sk-sk-12345678")]);
        let text = "é sk-sk-sk-12345678, sk-";
        for at in (0..text.len()).filter(|at| text.is_char_boundary(*at)) {
            let mut held = String::new();
            let mut shown = String::new();
            for piece in [&text[..at], &text[at..]] {
                held.push_str(piece);
                shown += &credentials.release(&mut held);
            }
            assert_eq!(shown + &held, "é sk-[secret], sk-");
        }
    }
}
