//! Files that are given as arguments, and `multipart/form-data`.

use base64::{Engine, prelude::BASE64_STANDARD};
use mime::Mime;
use serde_json::Value;

use crate::{ArgumentError, document::text_at};

pub(crate) struct Upload {
    pub file_name: String,
    pub media_type: String,
    pub bytes: Vec<u8>,
}

impl Upload {
    /// `value` fits [`crate::schema::file_schema`]. It is the file's contents, and never a path to read.
    pub fn from_argument(field: &str, value: &Value, declared_type: Option<&str>) -> Result<Self, ArgumentError> {
        let bytes = match (value.as_str().or_else(|| text_at(value, "text")), text_at(value, "base64")) {
            (Some(text), None) => Some(text.as_bytes().to_vec()),
            (None, Some(encoded)) => BASE64_STANDARD.decode(encoded.replace(char::is_whitespace, "")).ok(),
            _ => None,
        };
        let bytes = bytes.ok_or_else(|| ArgumentError::NotAFile(field.to_owned()))?;
        let file_name = text_at(value, "filename").unwrap_or(field).to_owned();
        let media_type = match text_at(value, "content_type").or(declared_type) {
            Some(given) => parse_media_type(given).ok_or_else(|| ArgumentError::NotAMediaType(given.to_owned()))?,
            None => mime_guess::from_path(&file_name).first_or_octet_stream(),
        };
        Ok(Self { file_name, media_type: media_type.to_string(), bytes })
    }
}

fn parse_media_type(text: &str) -> Option<Mime> {
    text.parse().ok().filter(|_| !text.contains(char::is_control))
}

pub(crate) struct Multipart {
    /// Random, so that no value can end its own part and add another.
    boundary: String,
    bytes: Vec<u8>,
}

impl Multipart {
    pub fn new() -> Self {
        Self { boundary: hex::encode(rand::random::<[u8; 16]>()), bytes: Vec::new() }
    }

    pub fn add_text(&mut self, name: &str, media_type: Option<&str>, text: &str) {
        self.add(&format!("name={}", quoted(name)), media_type, text.as_bytes());
    }

    pub fn add_file(&mut self, name: &str, file: &Upload) {
        let disposition = format!("name={}; filename={}", quoted(name), quoted(&file.file_name));
        self.add(&disposition, Some(&file.media_type), &file.bytes);
    }

    fn add(&mut self, disposition: &str, media_type: Option<&str>, contents: &[u8]) {
        let content_type = media_type.map(|media_type| format!("Content-Type: {media_type}\r\n")).unwrap_or_default();
        let head =
            format!("--{}\r\nContent-Disposition: form-data; {disposition}\r\n{content_type}\r\n", self.boundary);
        self.bytes.extend_from_slice(head.as_bytes());
        self.bytes.extend_from_slice(contents);
        self.bytes.extend_from_slice(b"\r\n");
    }

    /// The `Content-Type` and the bytes.
    pub fn finish(mut self) -> (String, Vec<u8>) {
        self.bytes.extend_from_slice(format!("--{}--\r\n", self.boundary).as_bytes());
        (format!("multipart/form-data; boundary={}", self.boundary), self.bytes)
    }
}

/// As browsers do it, and with no backslash that could undo the closing quote.
fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A").replace('\\', "%5C"))
}
