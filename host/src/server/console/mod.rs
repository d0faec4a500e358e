//! The approval console: one page, and the JSON that it reads under `/api`.

mod activity;
mod answers;
mod audit;
mod changes;
mod inbox;
mod parameters;
mod request;
mod session;
mod tools;

use std::sync::Arc;

use axum::{
    Extension, Router,
    extract::DefaultBodyLimit,
    middleware::{from_fn_with_state, map_response},
    response::Response,
    routing::{get, post},
};
use http::{HeaderName, HeaderValue, header};
use serde_json::value::RawValue;

use crate::server::web::Site;

const MAX_BODY_BYTES: usize = 16 << 10;
/// For an answer that lists requests or files.
const MAX_LIST_BYTES: usize = 4 << 20;

/// No inline code, nothing from elsewhere, no frames, and no way for a script to turn text into markup.
const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

macro_rules! files {
    ($kind:literal: $($name:literal),+) => { &[$((concat!("/", $name), $kind, include_str!(concat!("page/", $name)))),+] };
}

/// Each file's path, type and content.
const FILES: [&[(&str, &str, &str)]; 4] = [
    &[("/", "text/html; charset=utf-8", include_str!("page/index.html"))],
    files!("image/svg+xml": "icon.svg"),
    files!("text/css; charset=utf-8": "base.css", "inbox.css", "views.css"),
    files!("text/javascript; charset=utf-8":
        "main.js", "api.js", "dom.js", "inbox.js", "card.js", "call.js", "verdict.js", "changes.js", "diff.js",
        "allowances.js", "audit.js", "records.js", "timeline.js", "plot.js", "tools.js"),
];

pub fn routes(site: Arc<Site>) -> Router {
    let api = Router::new()
        .route("/api/approvals", get(inbox::list))
        .route("/api/inbox", get(inbox::overview))
        .route("/api/approvals/{id}", get(request::in_full))
        .route("/api/approvals/{id}/standing", get(request::standing))
        .route("/api/approvals/{id}/approve", post(answers::approve))
        .route("/api/approvals/{id}/deny", post(answers::deny))
        .route("/api/card", get(request::card))
        .route("/api/answers", post(answers::answer_several).layer(DefaultBodyLimit::max(MAX_LIST_BYTES)))
        .route("/api/allowances", get(answers::allowances))
        .route("/api/allowances/{id}/end", post(answers::end_allowance))
        .route("/api/audit", get(audit::page))
        .route("/api/audit/count", get(activity::count))
        .route("/api/audit/export", get(audit::export))
        .route("/api/audit/suggestions", get(audit::suggestions))
        .route("/api/activity", get(activity::plot))
        .route("/api/changes", get(changes::of_session))
        .route("/api/tools", get(tools::list))
        .layer(Extension(inbox::KnownLabels::default()))
        .layer(Extension(activity::Tallies::default()))
        .route_layer(from_fn_with_state(site.clone(), session::require_approver))
        .route("/api/session", get(session::ways).post(session::sign_in_with_token).delete(session::sign_out))
        .route("/api/redirection", post(session::redirection))
        .route("/api/code", post(session::sign_in_with_code));
    let with_file = |router: Router<_>, &(path, kind, content): &(_, &'static str, &'static str)| {
        router.route(path, get(([(header::CONTENT_TYPE, kind)], content)))
    };
    let console = FILES.into_iter().flatten().fold(api, with_file);
    console.route_layer(DefaultBodyLimit::max(MAX_BODY_BYTES)).route_layer(map_response(protect)).with_state(site)
}

async fn protect(mut response: Response) -> Response {
    let fixed = HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(fixed);
    response
}

/// Arguments travel as indented text, since JavaScript would round a large integer that it parsed.
fn indented(arguments: &RawValue) -> String {
    toolward_runtime::json::parse(arguments.get()).map_or_else(|_| arguments.to_string(), |value| format!("{value:#}"))
}
