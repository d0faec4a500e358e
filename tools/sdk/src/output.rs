//! What a tool may return.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::{
    Failure, Result,
    bindings::exports::toolward::tool::provider::{Blob, Content},
    schema,
};

/// A result of several parts: `Output::new().text("The chart:").blob("image/png", bytes)`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Output {
    pub(crate) content: Vec<Content>,
    pub(crate) structured: Option<String>,
}

impl Output {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn text(self, text: impl Into<String>) -> Self {
        self.with(Content::Text(text.into()))
    }

    /// An image, a sound or any other bytes.
    pub fn blob(self, mime_type: impl Into<String>, data: impl Into<Vec<u8>>) -> Self {
        self.with(Content::Blob(Blob { mime_type: mime_type.into(), data: data.into() }))
    }

    /// Any other MCP content block, such as a `resource_link`.
    pub fn other(self, block: &Value) -> Self {
        self.with(Content::Other(block.to_string()))
    }

    /// A value for programs to read. Return [`Json`] instead to publish its schema too.
    pub fn structured(self, value: &Value) -> Self {
        Self { structured: Some(value.to_string()), ..self }
    }

    fn with(mut self, content: Content) -> Self {
        self.content.push(content);
        self
    }
}

/// A structured result, whose schema is derived from `T`.
#[derive(Clone, Debug, PartialEq)]
pub struct Json<T>(pub T);

#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    note = "return a String, a number, Json<T>, an Output or nothing, or a Result of one of those"
)]
pub trait IntoOutput {
    fn into_output(self) -> Result<Output>;

    /// The JSON Schema of the structured result, if there is one.
    fn schema() -> Option<String> {
        None
    }
}

impl IntoOutput for Output {
    fn into_output(self) -> Result<Output> {
        Ok(self)
    }
}

impl IntoOutput for String {
    fn into_output(self) -> Result<Output> {
        Ok(Output::new().text(self))
    }
}

impl IntoOutput for () {
    fn into_output(self) -> Result<Output> {
        "Done.".into_output()
    }
}

macro_rules! as_text {
    ($($ty:ty),*) => {$(
        impl IntoOutput for $ty {
            fn into_output(self) -> Result<Output> {
                self.to_string().into_output()
            }
        }
    )*};
}

as_text!(&str, bool, i32, i64, u32, u64, usize, f64);

impl<T: Serialize + JsonSchema> IntoOutput for Json<T> {
    fn into_output(self) -> Result<Output> {
        Ok(Output { content: Vec::new(), structured: Some(serde_json::to_string(&self.0)?) })
    }

    fn schema() -> Option<String> {
        Some(schema::of_result::<T>())
    }
}

impl<T: IntoOutput, E: Into<Failure>> IntoOutput for Result<T, E> {
    fn into_output(self) -> Result<Output> {
        self.map_err(Into::into)?.into_output()
    }

    fn schema() -> Option<String> {
        T::schema()
    }
}
