//! Finds known secrets, and their common encodings, in text and in streams.

use std::{borrow::Cow, collections::BTreeSet, ops::Range, sync::OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use toolward_policy::config::Secret;

const MASK: &[u8] = b"[secret]";
/// Shorter values turn up in ordinary text, which masking them would corrupt.
const MIN_BYTES: usize = 8;
const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const UNRESERVED_OR_SLASH: &AsciiSet = &UNRESERVED.remove(b'/');

/// The values that must not reach a tool, a model or a record.
pub struct Secrets {
    values: Vec<Secret>,
    /// `None` if it could not be built, and then everything counts as secret.
    finder: OnceLock<Option<AhoCorasick>>,
}

impl Secrets {
    pub fn new(secrets: &[Secret]) -> Self {
        let values = secrets.iter().filter(|secret| secret.expose().len() >= MIN_BYTES).cloned().collect();
        Self { values, finder: OnceLock::new() }
    }

    /// Whether a secret may have been scrubbed from this text.
    pub(crate) fn is_masked_in(text: &str) -> bool {
        text.as_bytes().windows(MASK.len()).any(|window| window == MASK)
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub(super) fn values(&self) -> &[Secret] {
        &self.values
    }

    /// The secrets that are in `text`, in any spelling.
    pub(super) fn held_by(&self, text: &str) -> Vec<&Secret> {
        let is_held = |secret: &&Secret| !Self::new(std::slice::from_ref(secret)).find(text.as_bytes()).is_empty();
        self.values.iter().filter(is_held).collect()
    }

    pub fn scrub<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.scrub_bytes(text.as_bytes()) {
            Cow::Borrowed(_) => Cow::Borrowed(text),
            Cow::Owned(bytes) => Cow::Owned(String::from_utf8_lossy(&bytes).into_owned()),
        }
    }

    pub fn scrub_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        match self.find(bytes).as_slice() {
            [] => Cow::Borrowed(bytes),
            found => Cow::Owned(mask(bytes, found, 0..bytes.len()).0),
        }
    }

    pub fn scrub_in_place(&self, text: &mut String) {
        if let Cow::Owned(scrubbed) = self.scrub(text) {
            *text = scrubbed;
        }
    }

    /// Scrubs keys and numbers too.
    pub fn scrub_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.scrub_in_place(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_json(item)),
            Value::Object(fields) => {
                let scrubbed = std::mem::take(fields).into_iter().map(|(mut key, mut field)| {
                    self.scrub_in_place(&mut key);
                    self.scrub_json(&mut field);
                    (key, field)
                });
                *fields = scrubbed.collect();
            }
            Value::Number(number) => {
                if let Cow::Owned(scrubbed) = self.scrub(&number.to_string()) {
                    *value = scrubbed.into();
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn finder(&self) -> Option<&AhoCorasick> {
        let build = || {
            let patterns: BTreeSet<String> = self.values.iter().flat_map(|secret| spellings(secret.expose())).collect();
            // Header names and hexadecimal digits come back in either case. A DFA would slow start-up.
            let kind = Some(AhoCorasickKind::ContiguousNFA);
            AhoCorasick::builder().ascii_case_insensitive(true).kind(kind).build(patterns).ok()
        };
        self.finder.get_or_init(build).as_ref()
    }

    /// Where the secrets are, in order. Overlapping ones are joined, so that neither hides a part of the other.
    fn find(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = Vec::new();
        if self.is_empty() || bytes.len() < MIN_BYTES {
            return found;
        }
        let Some(finder) = self.finder() else { return std::iter::once(0..bytes.len()).collect() };
        for mut range in finder.find_overlapping_iter(bytes).map(|hit| hit.range()) {
            while let Some(earlier) = found.pop_if(|earlier| earlier.end > range.start) {
                range.start = range.start.min(earlier.start);
            }
            found.push(range);
        }
        found
    }
}

/// Masks `part` of `bytes`. Also returns how far that went, which is past the part if a secret straddles its end.
fn mask(bytes: &[u8], found: &[Range<usize>], part: Range<usize>) -> (Vec<u8>, usize) {
    let (mut masked, mut done) = (Vec::with_capacity(part.len()), part.start);
    for secret in found.iter().take_while(|secret| secret.start < part.end) {
        if let Some(plain) = bytes.get(done..secret.start) {
            masked.extend_from_slice(plain);
            masked.extend_from_slice(MASK);
        }
        done = done.max(secret.end);
    }
    masked.extend_from_slice(bytes.get(done..part.end).unwrap_or_default());
    (masked, done.max(part.end))
}

fn spellings(secret: &str) -> Vec<String> {
    let json = Value::from(secret).to_string();
    let json = json.get(1..json.len() - 1).unwrap_or_default();
    let html = secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    let mut spellings = vec![secret.to_owned(), json.to_owned(), json.replace('/', "\\/"), html, hex::encode(secret)];
    let in_urls =
        [NON_ALPHANUMERIC, UNRESERVED, UNRESERVED_OR_SLASH].map(|set| utf8_percent_encode(secret, set).to_string());
    for once in in_urls.into_iter().chain([url::form_urlencoded::byte_serialize(secret.as_bytes()).collect()]) {
        // A redirect that carries the first URL in its query has it encoded twice.
        spellings.extend([utf8_percent_encode(&once, UNRESERVED).to_string(), once]);
    }
    for engine in [BASE64_STANDARD, BASE64_URL_SAFE] {
        spellings.push(engine.encode(secret));
        // Inside longer base64 a secret may start at any of three offsets, and its neighbours change the edges.
        for offset in 0..3_usize {
            let encoded = engine.encode(" ".repeat(offset) + secret);
            spellings.extend(encoded.get((offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6).map(str::to_owned));
        }
    }
    spellings
}

/// Scrubs a stream, wherever its chunks happen to end.
#[derive(Default)]
pub struct StreamScrubber {
    held: Vec<u8>,
    /// How much of `held` belongs to a secret whose mask has already gone out.
    masked: usize,
}

impl StreamScrubber {
    /// What is held back never depends on whether it starts like a secret, or a tool could guess one byte by byte.
    pub fn push(&mut self, secrets: &Secrets, chunk: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(chunk);
        let longest = secrets.finder().map_or(0, AhoCorasick::max_pattern_len);
        let mut safe = self.held.len().saturating_sub(longest);
        // Whole lines go out at once, so that a stream of events is not kept waiting.
        if !secrets.values.iter().any(|secret| secret.expose().contains('\n')) {
            safe += self.held.iter().skip(safe).rposition(|byte| *byte == b'\n').map_or(0, |newline| newline + 1);
        }
        self.release(secrets, safe)
    }

    pub fn finish(&mut self, secrets: &Secrets) -> Vec<u8> {
        self.release(secrets, self.held.len())
    }

    fn release(&mut self, secrets: &Secrets, count: usize) -> Vec<u8> {
        let (masked, done) = mask(&self.held, &secrets.find(&self.held), self.masked..count);
        self.held.drain(..count);
        self.masked = done - count;
        masked
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const TOKEN: &str = "s3cr/et+to ken&\"42";

    fn secrets(values: &[&str]) -> Secrets {
        Secrets::new(&values.iter().copied().map(Secret::new).collect::<Vec<_>>())
    }

    #[test]
    fn common_encodings_are_masked() {
        for encoded in [
            TOKEN,
            "S3CR/ET+TO KEN&\"42",
            "s3cr%2Fet%2Bto%20ken%26%2242",
            "s3cr%2fet%2bto+ken%26%2242",
            "s3cr%252Fet%252Bto%2Bken%2526%252242",
            r#"s3cr\/et+to ken&\"42"#,
            "s3cr/et+to ken&amp;&quot;42",
            &hex::encode_upper(TOKEN),
            &BASE64_STANDARD.encode(TOKEN),
        ] {
            assert_eq!(secrets(&[TOKEN]).scrub(&format!("é {encoded}.")), "é [secret].", "{encoded}");
        }
    }

    #[test]
    fn a_secret_inside_longer_base64_is_masked_at_every_offset() {
        for before in ["Bearer", "Bearer ", "Bearer: "] {
            let encoded = BASE64_STANDARD.encode(format!("{before}{TOKEN} and more"));
            let scrubbed = secrets(&[TOKEN]).scrub(&encoded).into_owned();
            assert!(encoded.len() - scrubbed.replace("[secret]", "").len() >= TOKEN.len(), "{scrubbed}");
        }
    }

    #[test]
    fn overlapping_secrets_leave_no_part_behind() {
        assert_eq!(secrets(&["abcdefgh", "efghijklmnop"]).scrub("-abcdefghijklmnop-"), "-[secret]-");
    }

    #[test]
    fn short_values_and_text_that_only_looks_secret_are_left_alone() {
        let text = "admin sent ghp_0123456789abcdef";
        assert_eq!(secrets(&["admin", TOKEN]).scrub(text), text);
    }

    #[test]
    fn what_a_stream_holds_back_tells_nothing_of_a_guess() {
        let released =
            |guess: &str| StreamScrubber::default().push(&secrets(&[TOKEN]), ("-".repeat(99) + guess).as_bytes());
        assert_eq!(released("s3cr"), released("nope"));
        assert_eq!(released("data: 1\n").len(), 107);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_stream_is_scrubbed_like_the_whole(
            pieces in prop::collection::vec(prop::sample::select(vec!["abcdefgh", "abcd", "efgh", "ijkl", "\n", "-"]), 0..40),
            chunk_bytes in 1..50_usize,
        ) {
            let (secrets, text) = (secrets(&["abcdefgh", "efghijkl"]), pieces.concat());
            let mut scrubber = StreamScrubber::default();
            let mut streamed: Vec<u8> = text.as_bytes().chunks(chunk_bytes).flat_map(|c| scrubber.push(&secrets, c)).collect();
            streamed.extend(scrubber.finish(&secrets));
            prop_assert_eq!(String::from_utf8(streamed).unwrap(), secrets.scrub(&text));
        }
    }
}
