//! What can be wrong with a document, with one of its operations, or with the arguments of a call.

/// The whole document cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error("it is not valid JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("it is not valid YAML: {0}")]
    Yaml(#[from] Box<serde_saphyr::Error>),
    #[error("it is not UTF-8; save it as UTF-8")]
    NotText,
    #[error("it is Swagger 2, not OpenAPI 3; convert it with `npx swagger2openapi FILE --outfile openapi.yaml`")]
    Swagger,
    #[error("it has no `openapi` version, so it is not an OpenAPI document; if it is a web page, save the raw file")]
    NoVersion,
    #[error("it is OpenAPI {0:.20}, and only 3.0 and 3.1 can be read")]
    Version(String),
    #[error("it has no operations under `paths`")]
    NoOperations,
}

/// One operation cannot be a tool.
#[derive(Debug, thiserror::Error)]
pub enum OperationError {
    #[error(
        "it refers to {0:.200?}, outside the document, which is never fetched; \
         join the files with `npx @redocly/cli bundle FILE --output openapi.yaml`"
    )]
    OutsideReference(String),
    #[error("it refers to {0:.200?}, which the document does not have")]
    MissingReference(String),
    #[error("the reference {0:.200?} leads back to itself")]
    CircularReference(String),
    #[error("its {part} is malformed: {cause}")]
    Malformed { part: &'static str, cause: serde_json::Error },
    #[error("its path must start with `/`, and close each `{{`")]
    Path,
    #[error("its path has a query with `{{…}}` in it; take that out, and declare those as query parameters")]
    QueryInPath,
    #[error("it needs a body, which a GET or HEAD request never has")]
    BodyOnRead,
    #[error("its body is {0:.100?}, which cannot be sent")]
    MediaType(String),
    #[error("{0:.100?} cannot be the name of a header")]
    HeaderName(String),
    #[error("TRACE would send the credentials back")]
    Trace,
    #[error("an earlier operation has the name `{0}`; give this one its own `operationId`")]
    NameTaken(String),
    #[error(transparent)]
    Schema(#[from] SchemaObjection),
}

impl OperationError {
    pub(crate) fn malformed(part: &'static str) -> impl Fn(serde_json::Error) -> Self {
        move |cause| Self::Malformed { part, cause }
    }
}

/// Why the host will not validate arguments against a schema.
#[derive(Debug, thiserror::Error)]
pub enum SchemaObjection {
    #[error("its schema is too large, or nests too deep")]
    TooLarge,
    #[error("its schema is not valid: {0}")]
    Invalid(String),
}

/// The arguments fit the schema, and still cannot be sent.
#[derive(Debug, thiserror::Error)]
pub enum ArgumentError {
    #[error("`{0}` is part of the path, so it cannot be empty, `.` or `..`")]
    NotASegment(String),
    #[error("a server could read the `..` in this path as a way out of the API")]
    LeavesApi,
    #[error("with these values, a server could read the path as that of another operation")]
    OtherOperation,
    #[error("`{0}` is sent as a header, so it cannot hold a line break or a control character")]
    NotAHeader(String),
    #[error("`{argument}` cannot hold the key `{key}`, which is a parameter of its own")]
    ShadowedParameter { argument: String, key: String },
    #[error("`{0:.80}` must be a file's text, or an object with either `text` or valid `base64`")]
    NotAFile(String),
    #[error("{0:.80?} is not a media type")]
    NotAMediaType(String),
    #[error("`body` must be an object, since it is sent as a form")]
    NotAForm,
    #[error("the request cannot be made: {0}")]
    Request(#[from] http::Error),
}
