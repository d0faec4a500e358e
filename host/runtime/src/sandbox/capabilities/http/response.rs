//! Hands a response to the tool, bounded and without secrets.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Response, header};
use http_body::{Body, Frame};
use http_body_util::{BodyExt, StreamBody};
use wasmtime_wasi_http::{Error, WasiBody};

use super::{Exchange, clients, within};
use crate::{
    call::{Secrets, StreamScrubber},
    sandbox::capabilities::refusal::Remedy,
};

pub(super) fn receive(
    answer: reqwest::Response,
    exchange: Exchange,
    knows_secret: bool,
    timeout: Option<Duration>,
) -> Result<Response<WasiBody>, Error> {
    let (mut head, body) = Response::from(answer).into_parts();
    exchange.update(|record| record.status = Some(head.status.as_u16()));
    if knows_secret && !body.is_end_stream() && is_encoded(&head.headers) {
        let advice = "A secret could hide in it. The server must honour `Accept-Encoding: identity`.";
        exchange.refuse(": the server compressed its answer", Remedy::Advice(advice.into()));
        return Err(Error::HttpResponseContentCoding(None));
    }
    let secrets = exchange.rights.as_ref().map(|rights| rights.secrets.clone()).filter(|all| !all.is_empty());
    if let Some(secrets) = &secrets {
        head.headers = scrub_headers(&head.headers, secrets);
        // Masking may change the length.
        if !body.is_end_stream() {
            head.headers.remove(header::CONTENT_LENGTH);
        }
    }
    let scrubbing = secrets.map(|secrets| (secrets, StreamScrubber::default()));
    let download = Download { body, exchange, timeout, received: 0, scrubbing };
    let frames = futures::stream::try_unfold(download, async |mut download| {
        Ok(download.next().await?.map(|chunk| (Frame::data(chunk), download)))
    });
    Ok(Response::from_parts(head, StreamBody::new(futures::StreamExt::fuse(frames)).boxed_unsync()))
}

fn is_encoded(headers: &HeaderMap) -> bool {
    let other_than = |name, plain: &str| {
        headers
            .get_all(name)
            .iter()
            .any(|value| !value.is_empty() && !value.as_bytes().eq_ignore_ascii_case(plain.as_bytes()))
    };
    other_than(header::CONTENT_ENCODING, "identity") || other_than(header::TRANSFER_ENCODING, "chunked")
}

fn scrub_headers(headers: &HeaderMap, secrets: &Secrets) -> HeaderMap {
    headers
        .iter()
        .filter(|(name, _)| secrets.scrub(name.as_str()) == name.as_str())
        .filter_map(|(name, value)| {
            Some((name.clone(), HeaderValue::from_bytes(&secrets.scrub_bytes(value.as_bytes())).ok()?))
        })
        .collect()
}

struct Download {
    body: reqwest::Body,
    exchange: Exchange,
    timeout: Option<Duration>,
    received: u64,
    scrubbing: Option<(Arc<Secrets>, StreamScrubber)>,
}

impl Download {
    /// The next chunk, which is never empty. Trailers are dropped.
    async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        loop {
            let chunk = match (self.read().await?, &mut self.scrubbing) {
                (Some(chunk), Some((secrets, scrubber))) => scrubber.push(secrets, &chunk).into(),
                (Some(chunk), None) => chunk,
                (None, Some((secrets, scrubber))) => {
                    return Ok(Some(Bytes::from(scrubber.finish(secrets))).filter(|rest| !rest.is_empty()));
                }
                (None, None) => return Ok(None),
            };
            if !chunk.is_empty() {
                return Ok(Some(chunk));
            }
        }
    }

    async fn read(&mut self) -> Result<Option<Bytes>, Error> {
        let chunk = match within(self.timeout, self.body.frame()).await {
            None => return Err(self.exchange.fail(Error::ConnectionReadTimeout, "the answer stalled")),
            Some(None) => return Ok(None),
            Some(Some(Ok(frame))) => frame.into_data().unwrap_or_default(),
            Some(Some(Err(error))) => {
                return Err(self.exchange.fail(Error::HttpResponseIncomplete, clients::diagnose(error).1));
            }
        };
        self.received += chunk.len() as u64;
        if self.received > self.exchange.call.limits.body.0 {
            self.exchange.refuse_large_body();
            return Err(Error::HttpResponseBodySize(Some(self.received)));
        }
        Ok(Some(chunk))
    }
}
