//! Derives a tool from each operation of a document.

use std::collections::HashSet;

use serde_json::Value;
use toolward_policy::text::clip;

use crate::{
    Document, DocumentError, Endpoint, OperationError, Routes, SchemaObjection,
    body::{RequestBody, is_json},
    document::{entries_at, is_set, text_at},
    names::{MAX_NAME_BYTES, tool_name},
    parameter::parameters,
    path::PathTemplate,
    schema::{Detail, input_schema},
};

const METHODS: [&str; 8] = ["get", "head", "post", "put", "patch", "delete", "options", "trace"];
const MAX_SUMMARY_BYTES: usize = 500;
const MAX_DESCRIPTION_BYTES: usize = 4000;
/// How many schemas references may bring into one tool, and into all of a document's together.
const MAX_REFERENCED_PARTS: usize = 2000;
const MAX_REFERENCED_PARTS_IN_ALL: usize = 500_000;

/// What the host has to say about the tools.
pub struct OperationOptions<'a> {
    /// What it puts before each name.
    pub prefix: &'a str,
    /// The headers and query parameters that it adds to every request. They do not become arguments.
    pub supplied_headers: Vec<&'a str>,
    pub supplied_query: Vec<&'a str>,
    pub check_schema: &'a dyn Fn(&Value) -> Result<(), SchemaObjection>,
}

/// An operation as a tool. It needs nothing more of its document.
#[derive(Debug)]
pub struct Operation {
    /// Without the prefix, for which it leaves room.
    pub name: String,
    pub summary: Option<String>,
    pub description: String,
    pub input_schema: Value,
    pub endpoint: Endpoint,
}

/// An operation that cannot be a tool.
#[derive(Debug)]
pub struct SkippedOperation {
    /// The name that it would have had, if its path could be read at all.
    pub name: Option<String>,
    /// Where to find it in the document.
    pub label: String,
    pub cause: OperationError,
}

#[derive(Debug, Default)]
pub struct DerivedOperations {
    pub operations: Vec<Operation>,
    pub skipped: Vec<SkippedOperation>,
    pub routes: Routes,
}

/// Where an operation stands in its document.
struct Site<'a> {
    path: &'a str,
    path_item: &'a Value,
    method: &'a str,
    operation: &'a Value,
}

impl Document {
    /// Every operation, as a tool or with the reason why it cannot be one.
    pub fn operations(&self, options: &OperationOptions<'_>) -> Result<DerivedOperations, DocumentError> {
        let mut derived = DerivedOperations::default();
        let mut sites = Vec::new();
        for (path, path_item) in entries_at(&self.0, "paths").filter(|(path, _)| !path.starts_with("x-")) {
            match self.follow(path_item) {
                Ok(path_item) => sites.extend(METHODS.into_iter().filter_map(|method| {
                    let operation = path_item.get(method).filter(|operation| operation.is_object())?;
                    Some(Site { path, path_item, method, operation })
                })),
                Err(cause) => derived.skipped.push(SkippedOperation { name: None, label: path.clone(), cause }),
            }
        }
        let referenced_parts = MAX_REFERENCED_PARTS.min(MAX_REFERENCED_PARTS_IN_ALL / sites.len().max(1));
        let mut taken = HashSet::new();
        for site in &sites {
            let room = MAX_NAME_BYTES.saturating_sub(options.prefix.len());
            let name = tool_name(text_at(site.operation, "operationId"), site.method, site.path, room);
            let operation = match taken.insert(name.clone()) {
                true => self.derive(site, &name, referenced_parts, options),
                false => Err(OperationError::NameTaken(name.clone())),
            };
            match operation {
                Ok(operation) => derived.operations.push(operation),
                Err(cause) => {
                    let label = format!("{name} ({})", site.request_line());
                    derived.skipped.push(SkippedOperation { name: Some(name), label, cause });
                }
            }
            if let Ok(path) = PathTemplate::parse(site.path) {
                derived.routes.0.push((site.method.to_ascii_uppercase(), path));
            }
        }
        if sites.is_empty() && derived.skipped.is_empty() { Err(DocumentError::NoOperations) } else { Ok(derived) }
    }

    fn derive(
        &self,
        site: &Site<'_>,
        name: &str,
        referenced_parts: usize,
        options: &OperationOptions<'_>,
    ) -> Result<Operation, OperationError> {
        let declared_body = site.operation.get("requestBody").map(|part| self.follow(part)).transpose()?;
        let body = match (site.method, declared_body) {
            ("trace", _) => return Err(OperationError::Trace),
            ("get" | "head", Some(part)) if is_set(part, "required") => return Err(OperationError::BodyOnRead),
            ("get" | "head", _) | (_, None) => None,
            (_, Some(part)) => RequestBody::read(self, part)?,
        };
        let (body, body_argument) = body.unzip();
        let path = PathTemplate::parse(site.path)?;
        let found = parameters(self, [site.path_item, site.operation], &path.variables(), body.is_some(), options)?;
        let (parameters, mut arguments): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        arguments.extend(body_argument);

        let takes_files = body.as_ref().is_some_and(RequestBody::takes_files);
        let detail = Detail { referenced_parts, keeps_patterns: true, takes_files };
        let method = site.method.to_ascii_uppercase();
        Ok(Operation {
            name: name.to_owned(),
            summary: site.text("summary", MAX_SUMMARY_BYTES),
            description: site.description(),
            input_schema: input_schema(self, &arguments, detail, options.check_schema)?,
            endpoint: Endpoint { method, path, parameters, body, accept: self.accepted_type(site.operation) },
        })
    }

    /// The media type to ask for: JSON, if a successful response can be that.
    fn accepted_type(&self, operation: &Value) -> Option<String> {
        let successes = entries_at(operation, "responses").filter(|(status, _)| status.starts_with('2'));
        let contents = successes.filter_map(|(_, response)| self.follow(response).ok());
        let types = contents.flat_map(|response| entries_at(response, "content")).map(|(media_type, _)| media_type);
        types
            .filter(|media_type| is_json(media_type))
            .min_by_key(|media_type| *media_type != "application/json")
            .cloned()
    }
}

impl Site<'_> {
    fn request_line(&self) -> String {
        format!("{} {}", self.method.to_ascii_uppercase(), clip(self.path, MAX_SUMMARY_BYTES))
    }

    fn text(&self, key: &str, max_bytes: usize) -> Option<String> {
        let text = text_at(self.operation, key).or_else(|| text_at(self.path_item, key))?.trim();
        (!text.is_empty()).then(|| clip(text, max_bytes))
    }

    fn description(&self) -> String {
        let mut paragraphs = Vec::from_iter(self.text("summary", MAX_SUMMARY_BYTES));
        paragraphs.extend(self.text("description", MAX_DESCRIPTION_BYTES));
        paragraphs.dedup();
        let warning = if is_set(self.operation, "deprecated") { " (deprecated)" } else { "" };
        paragraphs.push(format!("{}{warning}", self.request_line()));
        paragraphs.join("\n\n")
    }
}
