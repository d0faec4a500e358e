//! Fetches a page as readable text.

mod body;
mod html;
mod table;

use encoding_rs::Encoding;
use toolward_sdk::{
    Failure, Result, export,
    http::{self, Response},
    tool,
};
use url::{ParseError, Url};

const ENCODING_EXAMPLES: &str = "windows-1251, gbk or shift_jis";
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
    encoding: Option<String>,
) -> Result<String> {
    let encoding = encoding.filter(|label| !label.is_empty()).map(|label| {
        let unknown = || Failure::invalid(format!("{label:?} is not an encoding, as are {ENCODING_EXAMPLES}"));
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(unknown)
    });
    let encoding = encoding.transpose()?;
    let parsed = match Url::parse(&url) {
        Err(ParseError::RelativeUrlWithoutBase) => Url::parse(&format!("https://{}", url.trim())),
        parsed => parsed,
    };
    let asked = parsed.map_err(|error| Failure::invalid(format!("{url:?} is not a URL: {error}")))?;
    let (reached, response) = follow(asked.clone())?;
    let page = body::read(&reached, &response, encoding);
    if !(200..300).contains(&response.status) {
        let failure = response.failure(&page.map(|page| page.text).unwrap_or_default());
        return Err(match response.status {
            404 | 410 => Failure::invalid(format!("there is no page at {reached}: {failure}")),
            _ => failure,
        });
    }
    let page = page?;
    let mut text = one_part(&page.text, part.unwrap_or(1))?;
    if let Some(used) = page.misfit {
        text = format!(
            "[The page is not {}, and what does not fit is shown as \u{fffd}. To read it, give its `encoding`, \
             such as {ENCODING_EXAMPLES}.]\n{text}",
            used.name()
        );
    }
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
