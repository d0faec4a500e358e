//! Reads a response's body as a model can take it.

use encoding_rs::{Encoding, UTF_8};
use mime::Mime;

use crate::body::is_json;

#[derive(Debug, PartialEq, Eq)]
pub enum ResponseBody {
    Empty,
    /// What the server calls JSON. It has not been parsed.
    Json(String),
    Text(String),
    Bytes {
        media_type: String,
        bytes: Vec<u8>,
    },
}

impl ResponseBody {
    /// Bytes that are not text in the charset that the server declared, or else in UTF-8, stay bytes.
    pub fn new(content_type: Option<&str>, bytes: Vec<u8>) -> Self {
        if bytes.is_empty() {
            return Self::Empty;
        }
        let mime = content_type.and_then(|text| text.parse::<Mime>().ok()).unwrap_or(mime::APPLICATION_OCTET_STREAM);
        let charset = mime.get_param(mime::CHARSET).and_then(|label| Encoding::for_label(label.as_str().as_bytes()));
        let (text, _, is_damaged) = charset.unwrap_or(UTF_8).decode(&bytes);
        if is_damaged || text.contains('\0') {
            Self::Bytes { media_type: mime.essence_str().to_owned(), bytes }
        } else if is_json(mime.essence_str()) {
            Self::Json(text.into_owned())
        } else {
            Self::Text(text.into_owned())
        }
    }
}
