//! Answers requests in the place of the network, for testing tools.

use bytes::Bytes;
use http::{Method, Response};
use url::Url;

/// Is asked only once a request has passed every check of the gateway, and never sees its credentials.
pub trait HttpStandIn: Send + Sync {
    /// With `None`, the tool is told that the server could not be reached.
    fn answer(&self, method: &Method, url: &Url) -> Option<Response<Bytes>>;
}
