//! Fetches a page as readable text.

mod html;

use encoding_rs::{Encoding, UTF_8};
use toolward_sdk::{
    Failure, Result, export,
    http::{self, Response},
    tool,
};
use url::{ParseError, Url};

const MAX_REDIRECTS: usize = 10;
/// Even in four-byte characters, a part stays under the host's default output limit.
const PART_CHARACTERS: usize = 16_000;

/// Reads a web page as text.
#[tool(risk = "safe", idempotent, needs = ["http:read"])]
fn fetch(
    url: String,
    /// For a long page: 1, 2, …
    #[schemars(range(min = 1))]
    part: Option<usize>,
) -> Result<String> {
    let parsed = match Url::parse(&url) {
        Err(ParseError::RelativeUrlWithoutBase) => Url::parse(&format!("https://{}", url.trim())),
        parsed => parsed,
    };
    let asked = parsed.map_err(|error| Failure::invalid(format!("{url:?} is not a URL: {error}")))?;
    let (reached, response) = follow(asked.clone())?;
    if matches!(response.status, 404 | 410) {
        return Err(Failure::invalid(format!("there is no page at {reached} (HTTP {})", response.status)));
    }
    let text = readable(&reached, &response.ok()?)?;
    let text = one_part(&text, part.unwrap_or(1))?;
    Ok(if reached == asked { text } else { format!("[Redirected to {reached}]\n{text}") })
}

/// Each hop is a new request, which the host checks against the grants.
fn follow(mut url: Url) -> Result<(Url, Response)> {
    for _ in 0..=MAX_REDIRECTS {
        let response = http::get(url.as_str())
            .header("accept", "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5")
            .header("accept-encoding", "identity")
            .header("user-agent", concat!("toolward-fetch/", env!("CARGO_PKG_VERSION")))
            .send()?;
        match (response.status, response.header("location")) {
            (301..=303 | 307 | 308, Some(location)) => url = url.join(location)?,
            _ => return Ok((url, response)),
        }
    }
    Err(Failure::failed(format!("the page redirects more than {MAX_REDIRECTS} times")))
}

fn readable(url: &Url, response: &Response) -> Result<String> {
    if let Some(coding) = response.header("content-encoding").filter(|coding| !matches!(*coding, "" | "identity")) {
        return Err(Failure::failed(format!("the server compressed the page ({coding}), though asked not to")));
    }
    let content_type = response.header("content-type").unwrap_or("application/octet-stream").to_ascii_lowercase();
    let kind = content_type.split(';').next().unwrap_or_default().trim();
    let is_html = matches!(kind, "text/html" | "application/xhtml+xml");
    let declared = || is_html.then(|| html::declared_charset(&response.body)).flatten();
    let (text, _, has_errors) = charset(&content_type).or_else(declared).unwrap_or(UTF_8).decode(&response.body);

    let is_text = kind.starts_with("text/") || ["json", "xml", "javascript"].iter().any(|end| kind.ends_with(end));
    if !is_text && (has_errors || text.contains('\0') || kind == "application/pdf") {
        return Err(Failure::failed(format!("the page is {kind} ({} bytes), not text", response.body.len())));
    }
    Ok(if is_html { html::to_text(&text, url) } else { text.into_owned() })
}

fn charset(content_type: &str) -> Option<&'static Encoding> {
    let label = content_type.split_once("charset=")?.1.split(';').next()?;
    Encoding::for_label(label.trim().trim_matches(['"', '\'']).as_bytes())
}

fn one_part(text: &str, part: usize) -> Result<String> {
    let (mut parts, mut rest) = (Vec::new(), text);
    while let Some((limit, _)) = rest.char_indices().nth(PART_CHARACTERS) {
        let end = rest[..limit].rfind('\n').filter(|&end| end > limit / 2).map_or(limit, |end| end + 1);
        parts.push(&rest[..end]);
        rest = &rest[end..];
    }
    parts.push(rest);
    match (parts.get(part.wrapping_sub(1)), parts.len()) {
        (None, count) => Err(Failure::invalid(format!("the page has only {count} part(s)"))),
        (Some(text), 1) if text.trim().is_empty() => Ok("[The page has no text. It may need JavaScript.]".to_owned()),
        (Some(text), 1) => Ok((*text).to_owned()),
        (Some(text), count) if part == count => Ok(format!("{text}\n[Part {part} of {count}.]")),
        (Some(text), count) => Ok(format!("{text}\n[Part {part} of {count}. Read on with part={}.]", part + 1)),
    }
}

export!(fetch);
