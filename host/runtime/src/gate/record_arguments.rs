//! A call's arguments as records keep them.

use std::{borrow::Cow, sync::Arc};

use serde_json::{Value, value::RawValue};
use toolward_policy::text::clip;

use crate::call::{Digest, Sealed, Secrets};

/// The most that the record of a call which did not run keeps of its arguments. Nothing limits how many such calls
/// there are, so their records must be small.
const ABRIDGED_BYTES: usize = 2048;
const ABRIDGED_TEXT_BYTES: usize = 200;
const ABRIDGED_ITEMS: usize = 20;

pub(super) fn as_text(value: &Value) -> Arc<RawValue> {
    serde_json::value::to_raw_value(value).unwrap_or_else(|_| RawValue::NULL.to_owned()).into()
}

#[derive(Clone)]
pub(super) struct RecordedArguments {
    pub scrubbed: Arc<RawValue>,
    /// Present if scrubbing changed them.
    pub sealed: Option<Sealed>,
    abridged: Option<Arc<RawValue>>,
}

impl RecordedArguments {
    /// `text` is `arguments` as JSON.
    pub fn new(secrets: &Secrets, arguments: &Value, text: &Arc<RawValue>) -> Self {
        let (mut value, mut scrubbed, mut sealed) = (Cow::Borrowed(arguments), text.clone(), None);
        if let Cow::Owned(_) = secrets.scrub(text.get()) {
            secrets.scrub_json(value.to_mut());
            scrubbed = as_text(&value);
            sealed = Sealed::new(secrets, text.get());
        }
        let abridged = (scrubbed.get().len() > ABRIDGED_BYTES).then(|| {
            let abridged = as_text(&abridge(&value, 2));
            match abridged.get().len() > ABRIDGED_BYTES {
                true => as_text(&clip(abridged.get(), ABRIDGED_BYTES / 2).into()),
                false => abridged,
            }
        });
        Self { scrubbed, sealed, abridged }
    }

    /// For a call that did not run: the arguments, and if they had to be abridged, the digest of the whole.
    pub fn short(&self) -> (Arc<RawValue>, Option<Digest>) {
        match &self.abridged {
            Some(abridged) => (abridged.clone(), Some(Digest::of(self.scrubbed.get()))),
            None => (self.scrubbed.clone(), None),
        }
    }
}

/// Keeps the shape to a depth of `levels`, so that a short `path` is still there beside a long `content`.
fn abridge(value: &Value, levels: usize) -> Value {
    match value {
        Value::String(text) => clip(text, ABRIDGED_TEXT_BYTES).into(),
        Value::Array(_) | Value::Object(_) if levels == 0 => "…".into(),
        Value::Array(items) => items.iter().take(ABRIDGED_ITEMS).map(|item| abridge(item, levels - 1)).collect(),
        Value::Object(fields) => {
            let field = |(key, field): (&String, _)| (clip(key, ABRIDGED_TEXT_BYTES), abridge(field, levels - 1));
            fields.iter().take(ABRIDGED_ITEMS).map(field).collect()
        }
        _ => value.clone(),
    }
}
