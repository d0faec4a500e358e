//! Turns the body of a response into text.

use std::{borrow::Cow, io::Read};

use encoding_rs::{Encoding, UTF_8};
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use toolward_sdk::{Failure, Result, http::Response};
use url::Url;

use crate::html;

/// As much as the host lets a body have by default.
const MAX_UNPACKED_MIB: u64 = 32;
const GZIP_START: &[u8] = b"\x1f\x8b\x08";

pub struct Page {
    pub text: String,
    /// The encoding that was used, if some bytes did not fit it.
    pub misfit: Option<&'static Encoding>,
}

/// A byte-order mark decides the encoding, then `asked`, the header and the page itself. With none, it is UTF-8.
pub fn read(url: &Url, response: &Response, asked: Option<&'static Encoding>) -> Result<Page> {
    let bytes = unpacked(response)?;
    let content_type = response.header("content-type").unwrap_or("application/octet-stream").to_ascii_lowercase();
    let kind = content_type.split(';').next().unwrap_or_default().trim();
    let is_html = matches!(kind, "text/html" | "application/xhtml+xml");
    let in_page = || {
        let in_meta = is_html.then(|| html::declared_charset(&bytes)).flatten();
        let declared = in_meta.and_then(|meta| named(&meta, "charset=")).or_else(|| in_xml_declaration(&bytes));
        // What was readable as ASCII cannot be in UTF-16, whatever it says.
        declared.map(Encoding::output_encoding)
    };
    let encoding = asked.or_else(|| named(&content_type, "charset=")).or_else(in_page).unwrap_or(UTF_8);
    let (text, encoding, has_errors) = encoding.decode(&bytes);

    let is_text = kind.starts_with("text/") || ["json", "xml", "javascript"].iter().any(|end| kind.ends_with(end));
    if !is_text && (has_errors || text.contains('\0') || kind == "application/pdf") {
        return Err(Failure::failed(format!("the page is {kind} ({} bytes), not text", response.body.len())));
    }
    let text = if is_html { html::to_text(&text, url)? } else { text.into_owned() };
    Ok(Page { text, misfit: has_errors.then_some(encoding) })
}

/// Some servers compress though asked not to, and some files, such as sitemaps, are served as gzip.
fn unpacked(response: &Response) -> Result<Cow<'_, [u8]>> {
    let body = response.body.as_slice();
    let coding = response.header("content-encoding").unwrap_or_default().trim().to_ascii_lowercase();
    let decoder: Box<dyn Read> = match coding.as_str() {
        _ if body.starts_with(GZIP_START) => Box::new(MultiGzDecoder::new(body)),
        "" | "identity" => return Ok(body.into()),
        _ if body.is_empty() => return Ok(body.into()),
        "deflate" => Box::new(ZlibDecoder::new(body)),
        _ => return Err(Failure::failed(format!("the server compressed the page ({coding}), and it cannot be read"))),
    };
    let mut bytes = Vec::new();
    let read = decoder.take((MAX_UNPACKED_MIB << 20) + 1).read_to_end(&mut bytes);
    read.map_err(|error| Failure::failed(format!("the compressed page is damaged: {error}")))?;
    if bytes.len() as u64 > MAX_UNPACKED_MIB << 20 {
        return Err(Failure::failed(format!("the page unpacks to more than {MAX_UNPACKED_MIB} MiB")));
    }
    Ok(bytes.into())
}

fn in_xml_declaration(bytes: &[u8]) -> Option<&'static Encoding> {
    let declaration = bytes.strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?;
    named(str::from_utf8(declaration).ok()?, "encoding=")
}

/// The encoding whose name follows `key`, perhaps in quotes.
fn named(text: &str, key: &str) -> Option<&'static Encoding> {
    let value = text.split_once(key)?.1.trim_start_matches(['"', '\'', ' ']);
    Encoding::for_label_no_replacement(value.split(['"', '\'', ';']).next()?.as_bytes())
}
