//! Sends one operation's request through the gateway.

use bytes::Bytes;
use http::{Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full};
use serde_json::Value;
use toolward_openapi::{Endpoint, Routes, is_below};
use toolward_runtime::{
    FailureKind, Limit, Permit, Run, RunEnding, SourceKind,
    sandbox::capabilities::{HttpBody, HttpError, HttpGateway},
};
use url::Url;

use super::reply::{ApiReply, failure};

const MAX_REDIRECTS: usize = 5;
/// The wait ends just before the gate would end it. The gate would tell the model that a change was stopped, which the
/// server may still be making.
const SHARE_OF_TIME: f64 = 0.98;

pub async fn call(base: &Url, routes: &Routes, endpoint: &Endpoint, permit: &Permit) -> Run {
    let arguments: Value = serde_json::from_str(&permit.arguments).unwrap_or_default();
    let request = match endpoint.request(base, routes, &arguments) {
        Ok(request) => request.map(|body| Full::new(Bytes::from(body))),
        Err(error) => return failure(FailureKind::InvalidInput, error.to_string()).into(),
    };
    let gateway = HttpGateway::for_call(permit, SourceKind::Api.section());
    let only_reads = endpoint.only_reads();
    let exchange = exchange(&gateway, base, request, only_reads);
    let ending = match tokio::time::timeout(permit.limits.time.mul_f64(SHARE_OF_TIME), exchange).await {
        Ok(ending) => ending,
        Err(_) if only_reads => RunEnding::Exceeded(Limit::Time),
        Err(_) => RunEnding::Unknown(format!("no answer came within {}", permit.limits.time)),
    };
    let report = gateway.report(&permit.tool, None);
    let mut run = Run { hints: report.hints, requests: report.requests, ..ending.into() };
    run.usage.requests = run.requests.len() as u32;
    run
}

async fn exchange(gateway: &HttpGateway, base: &Url, request: Request<Full<Bytes>>, only_reads: bool) -> RunEnding {
    match send(gateway, base, request, only_reads).await {
        Ok(response) => {
            let (head, body) = response.into_parts();
            let body = body.collect().await.map(|body| Vec::from(body.to_bytes()));
            ApiReply { head, only_reads }.ending(body)
        }
        Err(HttpError::Refused(why)) => failure(FailureKind::Failed, why),
        Err(HttpError::Interrupted(why)) if !only_reads => RunEnding::Unknown(why),
        Err(HttpError::Unreachable(why) | HttpError::Interrupted(why)) => failure(FailureKind::Retryable, why),
    }
}

/// Follows a redirect that stays below `base` and asks for the same request again.
async fn send(
    gateway: &HttpGateway,
    base: &Url,
    mut request: Request<Full<Bytes>>,
    only_reads: bool,
) -> Result<Response<HttpBody>, HttpError> {
    for _ in 0..MAX_REDIRECTS {
        let response = gateway.send(request.clone()).await?;
        let is_repeated = match response.status() {
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => true,
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND | StatusCode::SEE_OTHER => only_reads,
            _ => false,
        };
        let target = is_repeated.then(|| redirect_target(&request, &response)).flatten();
        match target.filter(|target| is_below(base, target)).and_then(|target| target.as_str().parse().ok()) {
            Some(target) => *request.uri_mut() = target,
            None => return Ok(response),
        }
    }
    gateway.send(request).await
}

fn redirect_target(request: &Request<Full<Bytes>>, response: &Response<HttpBody>) -> Option<Url> {
    let location = response.headers().get(header::LOCATION)?.to_str().ok()?;
    Url::parse(&request.uri().to_string()).ok()?.join(location).ok()
}
