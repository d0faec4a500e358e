//! An operation's parameters: the arguments that they become, and where each goes in a request.

use http::HeaderName;
use openapiv3::{Parameter as Declared, PathStyle, QueryStyle};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Document, OperationError, OperationOptions,
    body::{BODY_ARGUMENT, is_json},
    document::{entries_at, items_at, text_at},
    names::argument_name,
    schema::{ANY_TEXT, Argument},
    style::PairStyle,
};

/// OpenAPI says to ignore parameters for the first three. The last two are the gateway's to write.
const OWN_HEADERS: [&str; 5] = ["accept", "authorization", "content-type", "content-length", "host"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Parameter {
    /// As the server knows it.
    pub name: String,
    /// As the model knows it.
    pub argument: String,
    pub placement: Placement,
    /// It is declared with `content`, and so is sent as JSON text rather than in a style.
    pub is_json: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Placement {
    Path { style: PathStyle, explode: bool },
    Query(PairStyle),
    Header { explode: bool },
    Cookie(PairStyle),
}

impl Placement {
    fn word(&self) -> &'static str {
        match self {
            Self::Path { .. } => "path",
            Self::Query(_) => "query",
            Self::Header { .. } => "header",
            Self::Cookie(_) => "cookie",
        }
    }
}

impl Parameter {
    pub fn is_in_path(&self) -> bool {
        matches!(self.placement, Placement::Path { .. })
    }

    fn is_same(&self, other: &Self) -> bool {
        self.name == other.name && self.placement.word() == other.placement.word()
    }

    /// Whether the host sets it, so that the model need not.
    fn is_supplied(&self, options: &OperationOptions<'_>) -> bool {
        let has_header = |name: &str| {
            let mut supplied = options.supplied_headers.iter().chain(&OWN_HEADERS);
            supplied.any(|header| header.eq_ignore_ascii_case(name))
        };
        match self.placement {
            Placement::Path { .. } => false,
            Placement::Query(_) => options.supplied_query.contains(&self.name.as_str()),
            Placement::Header { .. } => has_header(&self.name),
            Placement::Cookie(_) => has_header("cookie"),
        }
    }
}

/// The parameters of an operation and of the path that it is under. `variables` are the names in that path.
pub(crate) fn parameters<'a>(
    document: &'a Document,
    owners: [&'a Value; 2],
    variables: &[&str],
    has_body: bool,
    options: &OperationOptions<'_>,
) -> Result<Vec<(Parameter, Argument<'a>)>, OperationError> {
    let mut all: Vec<(Parameter, Argument<'_>)> = Vec::new();
    // Documents often leave a path's variables undeclared.
    let implied = variables.iter().map(|name| Ok(implied_by_path(name)));
    let declared = owners.into_iter().flat_map(|owner| items_at(owner, "parameters"));
    for found in implied.chain(declared.map(|part| read(document.follow(part)?))) {
        let found = found?;
        match all.iter_mut().find(|(earlier, _)| earlier.is_same(&found.0)) {
            Some(earlier) => *earlier = found,
            None => all.push(found),
        }
    }
    all.retain(|(parameter, _)| !parameter.is_in_path() || variables.contains(&parameter.name.as_str()));
    all.retain(|(parameter, _)| !parameter.is_supplied(options));

    let mut taken = Vec::from_iter(has_body.then(|| BODY_ARGUMENT.to_owned()));
    for (parameter, argument) in &mut all {
        let mut name = argument_name(&parameter.name);
        while name.is_empty() || taken.contains(&name) {
            name = argument_name(&format!("{}/{name}", parameter.placement.word()));
        }
        taken.push(name.clone());
        argument.name.clone_from(&name);
        parameter.argument = name;
    }
    Ok(all)
}

fn implied_by_path(name: &str) -> (Parameter, Argument<'static>) {
    let placement = Placement::Path { style: PathStyle::Simple, explode: false };
    let parameter = Parameter { name: name.to_owned(), argument: String::new(), placement, is_json: false };
    (parameter, Argument { name: String::new(), schema: &ANY_TEXT, description: None, is_required: true })
}

/// One parameter, whose argument has no name yet.
fn read(part: &Value) -> Result<(Parameter, Argument<'_>), OperationError> {
    // The crate's schemas are those of 3.0 alone, so it is shown all but the schema.
    let mut outline = json!({ "schema": {} });
    for key in ["name", "in", "required", "style", "explode", "allowReserved"] {
        if let (Some(value), Some(fields)) = (part.get(key), outline.as_object_mut()) {
            fields.insert(key.to_owned(), value.clone());
        }
    }
    let declared = Declared::deserialize(outline).map_err(OperationError::malformed("parameter"))?;
    let data = declared.parameter_data_ref().clone();
    let explode = data.explode.unwrap_or(false);
    let placement = match declared {
        Declared::Path { style, .. } => Placement::Path { style, explode },
        Declared::Query { style, allow_reserved, .. } => {
            Placement::Query(PairStyle::new(style, data.explode, allow_reserved))
        }
        Declared::Header { .. } if HeaderName::try_from(&data.name).is_err() => {
            return Err(OperationError::HeaderName(data.name));
        }
        Declared::Header { .. } => Placement::Header { explode },
        Declared::Cookie { .. } => Placement::Cookie(PairStyle::new(QueryStyle::Form, data.explode, false)),
    };
    let content = entries_at(part, "content").next();
    let is_json = content.is_some_and(|(media_type, _)| is_json(media_type));
    let schema = content.map_or(part, |(_, media)| media).get("schema").unwrap_or(&ANY_TEXT);
    let parameter = Parameter { name: data.name, argument: String::new(), placement, is_json };
    let is_required = data.required || parameter.is_in_path();
    let description = text_at(part, "description");
    Ok((parameter, Argument { name: String::new(), schema, description, is_required }))
}
