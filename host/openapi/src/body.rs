//! An operation's request body: which of its media types is used, and how the argument is written in it.

use std::collections::{BTreeMap, BTreeSet};

use mime::Mime;
use openapiv3::{Encoding, QueryStyle};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    ArgumentError, Document, OperationError,
    document::{entries_at, is_set, text_at},
    multipart::{Multipart, Upload},
    schema::{ANY_FILE, ANY_TEXT, ANYTHING, Argument, file_fields},
    style::{Escaping, PairStyle, plain_text},
};

pub(crate) const BODY_ARGUMENT: &str = "body";

/// In order of preference, for an operation that takes several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum BodyFormat {
    Json,
    Form,
    Multipart,
    Text,
    Bytes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RequestBody {
    format: BodyFormat,
    media_type: String,
    /// The fields of a form that have a style of their own.
    styles: BTreeMap<String, PairStyle>,
    /// The fields of a multipart form that have a media type of their own.
    field_types: BTreeMap<String, String>,
    files: BTreeSet<String>,
}

pub(crate) fn is_json(media_type: &str) -> bool {
    media_type.parse::<Mime>().is_ok_and(|mime| mime.subtype() == mime::JSON || mime.suffix() == Some(mime::JSON))
}

/// Whether `media_type` is one type, and not a list or a range such as `image/*`.
fn is_exact(media_type: &str) -> bool {
    media_type.parse::<Mime>().is_ok() && !media_type.contains('*')
}

fn format_of(document: &Document, media_type: &str, media: &Value) -> Option<BodyFormat> {
    let mime: Mime = media_type.parse().ok()?;
    let schema = media.get("schema").and_then(|schema| document.follow(schema).ok());
    let is_structured = schema.is_some_and(|schema| text_at(schema, "type") != Some("string"));
    Some(match (mime.type_().as_str(), mime.subtype().as_str()) {
        _ if is_json(media_type) => BodyFormat::Json,
        ("*" | "application", "*") if is_structured => BodyFormat::Json,
        ("application", "x-www-form-urlencoded") => BodyFormat::Form,
        ("multipart", "form-data") => BodyFormat::Multipart,
        ("multipart", _) => return None,
        ("text", _) | (_, "xml" | "yaml" | "x-yaml" | "x-ndjson") => BodyFormat::Text,
        _ if mime.suffix() == Some(mime::XML) => BodyFormat::Text,
        _ => BodyFormat::Bytes,
    })
}

impl RequestBody {
    /// `part` is an operation's `requestBody`. There is none if it lists no media type.
    pub fn read<'a>(document: &'a Document, part: &'a Value) -> Result<Option<(Self, Argument<'a>)>, OperationError> {
        let Some((first_type, _)) = entries_at(part, "content").next() else { return Ok(None) };
        let choices = entries_at(part, "content")
            .filter_map(|(media_type, media)| Some((format_of(document, media_type, media)?, media_type, media)));
        let best = choices.min_by_key(|(format, media_type, _)| (*format, *media_type != "application/json"));
        let (format, media_type, media) = best.ok_or_else(|| OperationError::MediaType(first_type.clone()))?;

        let declared = media.get("schema").unwrap_or(&ANYTHING);
        let schema = match format {
            BodyFormat::Json | BodyFormat::Form | BodyFormat::Multipart => declared,
            BodyFormat::Text => &ANY_TEXT,
            BodyFormat::Bytes => &ANY_FILE,
        };
        let files = if format == BodyFormat::Multipart { file_fields(document, schema) } else { BTreeSet::new() };
        let mut body = Self {
            format,
            media_type: media_type.clone(),
            styles: BTreeMap::new(),
            field_types: BTreeMap::new(),
            files,
        };
        for (field, encoding) in entries_at(media, "encoding") {
            body.add_encoding(field, encoding)?;
        }
        let description = text_at(part, "description");
        let argument =
            Argument { name: BODY_ARGUMENT.to_owned(), schema, description, is_required: is_set(part, "required") };
        Ok(Some((body, argument)))
    }

    fn add_encoding(&mut self, field: &str, part: &Value) -> Result<(), OperationError> {
        let encoding = Encoding::deserialize(part).map_err(OperationError::malformed("body's encoding"))?;
        // The crate takes a missing `explode` for false, though its default depends on the style.
        let explode = part.get("explode").map(|_| encoding.explode);
        if encoding.style.is_some() || explode.is_some() || encoding.allow_reserved {
            let style = PairStyle::new(encoding.style.unwrap_or_default(), explode, encoding.allow_reserved);
            self.styles.insert(field.to_owned(), style);
        } else if let Some(media_type) = encoding.content_type.filter(|media_type| is_exact(media_type)) {
            self.field_types.insert(field.to_owned(), media_type);
        }
        Ok(())
    }

    pub fn takes_files(&self) -> bool {
        matches!(self.format, BodyFormat::Multipart | BodyFormat::Bytes)
    }

    /// The `Content-Type` and the bytes.
    pub fn encode(&self, value: &Value) -> Result<(String, Vec<u8>), ArgumentError> {
        let declared = Some(self.media_type.as_str()).filter(|media_type| is_exact(media_type));
        let labelled = |usual: &str, text: String| (declared.unwrap_or(usual).to_owned(), text.into_bytes());
        let fields = || value.as_object().ok_or(ArgumentError::NotAForm);
        Ok(match self.format {
            BodyFormat::Json => labelled("application/json", value.to_string()),
            BodyFormat::Text => labelled("text/plain; charset=utf-8", plain_text(value)),
            BodyFormat::Form => (self.media_type.clone(), self.form(fields()?).into_bytes()),
            BodyFormat::Multipart => self.multipart(fields()?)?,
            BodyFormat::Bytes => {
                let upload = Upload::from_argument(BODY_ARGUMENT, value, declared)?;
                (upload.media_type, upload.bytes)
            }
        })
    }

    fn is_json_field(&self, name: &str, value: &Value) -> bool {
        self.field_types.get(name).map_or(value.is_object(), |media_type| is_json(media_type))
    }

    fn form(&self, fields: &Map<String, Value>) -> String {
        let usual = PairStyle::new(QueryStyle::Form, None, false);
        let encode = |(name, value): (&String, &Value)| match self.styles.get(name) {
            Some(style) => style.encode(name, value),
            None if self.is_json_field(name, value) => usual.encode(name, &value.to_string().into()),
            None => usual.encode(name, value),
        };
        fields.iter().filter(|(_, value)| !value.is_null()).flat_map(encode).collect::<Vec<_>>().join("&")
    }

    fn multipart(&self, fields: &Map<String, Value>) -> Result<(String, Vec<u8>), ArgumentError> {
        let mut form = Multipart::new();
        for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            let media_type = self.field_types.get(name).map(String::as_str);
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            if self.files.contains(name) {
                for item in items {
                    form.add_file(name, &Upload::from_argument(name, item, media_type)?);
                }
            } else if let Some(style) = self.styles.get(name) {
                for (name, text) in style.pairs(name, value, Escaping::None) {
                    form.add_text(&name, None, &text);
                }
            } else if self.is_json_field(name, value) {
                form.add_text(name, media_type.or(Some("application/json")), &value.to_string());
            } else {
                for item in items {
                    let media_type = media_type.or(item.is_object().then_some("application/json"));
                    form.add_text(name, media_type, &plain_text(item));
                }
            }
        }
        Ok(form.finish())
    }
}
