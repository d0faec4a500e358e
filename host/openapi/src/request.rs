//! Makes the request for one call of an operation.

use http::{HeaderValue, Request, header};
use openapiv3::PathStyle;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::{
    ArgumentError, Routes,
    body::{BODY_ARGUMENT, RequestBody},
    parameter::{Parameter, Placement},
    path::{PathTemplate, SegmentTemplate},
    style::{self, Escaping},
};

/// All that it takes to turn an operation's arguments into a request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Endpoint {
    pub(crate) method: String,
    pub(crate) path: PathTemplate,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) body: Option<RequestBody>,
    pub(crate) accept: Option<String>,
}

impl Endpoint {
    pub fn only_reads(&self) -> bool {
        matches!(self.method.as_str(), "GET" | "HEAD")
    }

    /// `arguments` fit the operation's schema. The request is always for a URL below `base`,
    /// and never for another of the document's `routes`.
    pub fn request(&self, base: &Url, routes: &Routes, arguments: &Value) -> Result<Request<Vec<u8>>, ArgumentError> {
        let mut request = Request::builder().method(self.method.as_str());
        let mut query = Vec::from_iter(self.path.fixed_query.clone());
        let mut cookies = Vec::new();
        for parameter in &self.parameters {
            let Some(value) = value_of(parameter, arguments) else { continue };
            match &parameter.placement {
                Placement::Path { .. } => {}
                Placement::Query(style) | Placement::Cookie(style) => {
                    if style.spreads_keys() {
                        self.refuse_shadowing(parameter, &value)?;
                    }
                    let is_query = matches!(parameter.placement, Placement::Query(_));
                    let pairs = if is_query { &mut query } else { &mut cookies };
                    pairs.extend(style.encode(&parameter.name, &value));
                }
                Placement::Header { explode } => {
                    let text = style::inline(&PathStyle::Simple, *explode, &parameter.name, &value, Escaping::None);
                    let not_a_header = |_| ArgumentError::NotAHeader(parameter.argument.clone());
                    request = request.header(&parameter.name, HeaderValue::try_from(text).map_err(not_a_header)?);
                }
            }
        }
        if !cookies.is_empty() {
            request = request.header(header::COOKIE, cookies.join("; "));
        }
        if let Some(media_type) = &self.accept {
            request = request.header(header::ACCEPT, media_type);
        }
        let mut bytes = Vec::new();
        if let (Some(body), Some(value)) = (&self.body, arguments.get(BODY_ARGUMENT)) {
            let (media_type, encoded) = body.encode(value)?;
            request = request.header(header::CONTENT_TYPE, media_type);
            bytes = encoded;
        }

        let mut url = base.clone();
        url.set_path(&format!("{}{}", base.path().trim_end_matches('/'), self.fill_path(arguments)?));
        url.set_query((!query.is_empty()).then(|| query.join("&")).as_deref());
        routes.check(&self.method, &self.path, base, &url)?;
        Ok(request.uri(url.as_str()).body(bytes)?)
    }

    fn fill_path(&self, arguments: &Value) -> Result<String, ArgumentError> {
        let segments = self.path.segments().map(|template| self.fill_segment(template, arguments));
        Ok(segments.collect::<Result<Vec<_>, _>>()?.join("/"))
    }

    /// A value's slashes are escaped. No escape keeps a segment of dots, or an empty one, from naming another path.
    fn fill_segment(&self, template: SegmentTemplate<'_>, arguments: &Value) -> Result<String, ArgumentError> {
        let mut segment = template.start().to_owned();
        let mut last_argument = None;
        for (name, fixed) in template.variables() {
            for parameter in self.parameters.iter().filter(|parameter| parameter.name == name) {
                let Placement::Path { style, explode } = &parameter.placement else { continue };
                let value = value_of(parameter, arguments).unwrap_or_default();
                segment += &style::inline(style, *explode, name, &value, Escaping::Percent);
                last_argument = Some(&parameter.argument);
            }
            segment += fixed;
        }
        match last_argument {
            Some(argument) if matches!(&*segment, "" | "." | "..") => Err(ArgumentError::NotASegment(argument.clone())),
            _ => Ok(segment),
        }
    }

    /// Otherwise an object's key could set a parameter behind the back of a rule, or of a `bind`.
    fn refuse_shadowing(&self, spread: &Parameter, value: &Value) -> Result<(), ArgumentError> {
        let mut others = self.parameters.iter().filter(|other| !std::ptr::eq(*other, spread) && !other.is_in_path());
        match others.find(|other| value.get(&other.name).is_some()) {
            Some(other) => {
                Err(ArgumentError::ShadowedParameter { argument: spread.argument.clone(), key: other.name.clone() })
            }
            None => Ok(()),
        }
    }
}

/// A null is left out, like an argument that was not given.
fn value_of(parameter: &Parameter, arguments: &Value) -> Option<Value> {
    let value = arguments.get(&parameter.argument).filter(|value| !value.is_null())?;
    Some(if parameter.is_json { value.to_string().into() } else { value.clone() })
}
