//! Turns an API's response into the ending of a call.

use http::{HeaderName, StatusCode, header, response::Parts};
use toolward_openapi::ResponseBody;
use toolward_runtime::{
    Content, Failure, FailureKind, MAX_RESULT_BYTES, Output, RunEnding, json, sandbox::capabilities::HttpError,
};

/// The headers that say what to do next: where the next page or a new thing is, and how long to wait.
const SHOWN_HEADERS: [HeaderName; 3] = [header::LINK, header::LOCATION, header::RETRY_AFTER];
/// With no body, these are all that a response has to tell.
const SHOWN_WITHOUT_BODY: [HeaderName; 4] =
    [header::CONTENT_TYPE, header::CONTENT_LENGTH, header::ETAG, header::LAST_MODIFIED];
/// The gate refuses a structured result that nests much deeper.
const MAX_LEVELS: usize = 64;

pub fn failure(kind: FailureKind, message: String) -> RunEnding {
    RunEnding::Failed(Failure { kind, message })
}

/// JSON that the gate would refuse as a structured result, or beside its own text, is only text.
fn can_be_structured(text: &str) -> bool {
    text.len() <= MAX_RESULT_BYTES / 3 && json::parse(text).is_ok_and(|value| !json::nests_deeper(&value, MAX_LEVELS))
}

pub struct ApiReply {
    pub head: Parts,
    /// Whether the request was a GET or a HEAD.
    pub only_reads: bool,
}

impl ApiReply {
    pub fn ending(&self, body: Result<Vec<u8>, HttpError>) -> RunEnding {
        let content_type = self.head.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let body = match body {
            Ok(bytes) => ResponseBody::new(content_type, bytes),
            Err(error) if self.only_reads => return failure(FailureKind::Failed, error.to_string()),
            // The status has told what became of the change, and calling that a failure would have it made twice.
            Err(error) => ResponseBody::Text(format!("HTTP {}, but its body was lost: {error}", self.head.status)),
        };
        if self.is_success() { RunEnding::Returned(self.output(body)) } else { self.error(body) }
    }

    /// After a change, 302 and 303 point at its result.
    fn is_success(&self) -> bool {
        let status = self.head.status;
        let points_at_result = !self.only_reads && matches!(status, StatusCode::FOUND | StatusCode::SEE_OTHER);
        status.is_success() || status == StatusCode::NOT_MODIFIED || points_at_result
    }

    fn output(&self, body: ResponseBody) -> Output {
        let mut headers = self.header_lines(&SHOWN_HEADERS);
        let mut structured = None;
        let content = match body {
            ResponseBody::Empty => {
                if self.only_reads {
                    headers.extend(self.header_lines(&SHOWN_WITHOUT_BODY));
                }
                Content::Text(format!("HTTP {}", self.head.status))
            }
            ResponseBody::Json(text) => {
                structured = can_be_structured(&text).then(|| text.clone());
                Content::Text(text)
            }
            ResponseBody::Text(text) => Content::Text(text),
            ResponseBody::Bytes { media_type, bytes } => Content::Blob { mime_type: media_type, data: bytes },
        };
        let headers = (!headers.is_empty()).then(|| Content::Text(headers.join("\n")));
        Output { content: [content].into_iter().chain(headers).collect(), structured }
    }

    fn error(&self, body: ResponseBody) -> RunEnding {
        let status = self.head.status;
        let mut lines = vec![format!("HTTP {status}")];
        lines.extend(self.header_lines(&SHOWN_HEADERS));
        if status.is_redirection() {
            lines.push("The redirect was not followed: it leaves the API, goes round, or changes the method.".into());
        }
        match body {
            ResponseBody::Empty => {}
            ResponseBody::Json(text) | ResponseBody::Text(text) => lines.push(text),
            ResponseBody::Bytes { media_type, bytes } => lines.push(format!("[{media_type}, {} bytes]", bytes.len())),
        }
        let message = lines.join("\n");
        match status {
            StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT if !self.only_reads => RunEnding::Unknown(message),
            StatusCode::BAD_GATEWAY
            | StatusCode::GATEWAY_TIMEOUT
            | StatusCode::SERVICE_UNAVAILABLE
            | StatusCode::TOO_MANY_REQUESTS => failure(FailureKind::Retryable, message),
            // Unlike a refusal, a server's own fault is no word that nothing changed.
            _ if status.is_server_error() && !self.only_reads => RunEnding::Crashed(message),
            _ => failure(FailureKind::Failed, message),
        }
    }

    fn header_lines(&self, names: &[HeaderName]) -> Vec<String> {
        let values =
            names.iter().flat_map(|name| self.head.headers.get_all(name).iter().map(move |value| (name, value)));
        values.map(|(name, value)| format!("{name}: {}", String::from_utf8_lossy(value.as_bytes()))).collect()
    }
}
