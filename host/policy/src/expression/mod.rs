//! CEL expressions: the `when` of a rule, `bind`, `total` and `undo`.

mod paths;
mod tree;

use std::{
    cell::OnceCell,
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use cel::{Context, Env, IdedExpr, Program};
pub use paths::{PathReader, Spellings};
use serde::Deserialize;
use serde_json::Value;

use crate::{UserId, did_you_mean};

static STANDARD: LazyLock<Arc<Env>> = LazyLock::new(|| Arc::new(Env::stdlib()));

/// Names that the parser reports as variables, as in `type(args.x) == int`.
const TYPE_NAMES: [&str; 10] = ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Expression {
    source: String,
    program: Arc<Program>,
    mentions: tree::Mentions,
}

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let program = STANDARD.compile(&source).map_err(|errors| {
            let cause = errors.errors.first().map(|error| error.msg.as_str()).unwrap_or_default();
            format!("this is not valid CEL: {cause}")
        })?;
        let mentions = tree::mentions(program.expression());
        Ok(Self { source, program: Arc::new(program), mentions })
    }
}

impl Expression {
    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn reads(&self, variable: &str) -> bool {
        self.program.references().has_variable(variable)
    }

    /// The names in `args.NAME`.
    pub(crate) fn read_arguments(&self) -> impl Iterator<Item = &str> {
        self.mentions.read.iter().map(String::as_str)
    }

    /// The names in `has(args.NAME)`. A slip in any other name denies the call, but these are just false.
    pub(crate) fn tested_arguments(&self) -> impl Iterator<Item = &str> {
        self.mentions.tested.iter().map(String::as_str)
    }

    /// Refuses a variable outside `variables`, and a function that does not exist.
    pub(crate) fn check_names(&self, variables: &[&str]) -> Result<(), String> {
        let references = self.program.references();
        let known = |name: &&str| variables.contains(name) || TYPE_NAMES.contains(name);
        if let Some(name) = references.variables().into_iter().find(|name| !known(name)) {
            let hint = did_you_mean(name, variables.iter().copied());
            return Err(format!("`{name}` is not known here; there are {}.{hint}", variables.join(", ")));
        }
        let is_operator = |name: &str| !name.starts_with(char::is_alphabetic);
        match references.functions().into_iter().find(|name| !is_operator(name) && STANDARD.function(name).is_none()) {
            Some(name) => Err(format!("CEL has no function `{name}`")),
            None => Ok(()),
        }
    }

    pub fn evaluate(&self, facts: &Facts<'_>) -> Result<Value, String> {
        facts.evaluate(self.program.expression())
    }
}

/// What expressions can see of one call.
pub struct Facts<'a> {
    pub user: &'a UserId,
    pub groups: &'a [String],
    pub tool: &'a str,
    pub tainted: bool,
    pub arguments: &'a Value,
    result: Option<&'a Value>,
    paths: Option<Box<PathReader<'a>>>,
    /// Made on first use, since most calls meet no expression.
    context: OnceCell<Context<'static, 'static>>,
}

impl<'a> Facts<'a> {
    pub fn new(user: &'a UserId, groups: &'a [String], tool: &'a str, tainted: bool, arguments: &'a Value) -> Self {
        Self { user, groups, tool, tainted, arguments, result: None, paths: None, context: OnceCell::new() }
    }

    /// Adds the call's `result`, for `undo`.
    pub fn with_result(self, result: &'a Value) -> Self {
        Self { result: Some(result), context: OnceCell::new(), ..self }
    }

    /// Lets rules see through the spelling of the arguments that are paths.
    pub fn with_paths(self, reader: Box<PathReader<'a>>) -> Self {
        Self { paths: Some(reader), ..self }
    }

    fn evaluate(&self, tree: &IdedExpr) -> Result<Value, String> {
        let value = self.context().resolve(tree).map_err(|error| error.to_string())?;
        value.json().map_err(|error| error.to_string())
    }

    fn context(&self) -> &Context<'static, 'static> {
        self.context.get_or_init(|| {
            let mut context = Context::with_env(STANDARD.clone());
            context.add_variable_from_value("args", to_cel(self.arguments));
            context.add_variable_from_value("user", self.user.as_str());
            context.add_variable_from_value("groups", self.groups.to_vec());
            context.add_variable_from_value("tool", self.tool);
            context.add_variable_from_value("tainted", cel::Value::Bool(self.tainted));
            if let Some(result) = self.result {
                context.add_variable_from_value("result", to_cel(result));
            }
            context
        })
    }
}

/// Serde would make every positive integer a `uint`, which CEL cannot add to a literal such as `1`.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => cel::Value::Bool(*flag),
        Value::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(signed), _) => cel::Value::Int(signed),
            (_, Some(unsigned)) => cel::Value::UInt(unsigned),
            _ => cel::Value::Float(number.as_f64().unwrap_or(f64::NAN)),
        },
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key.as_str(), to_cel(value))).collect::<HashMap<_, _>>().into()
        }
    }
}
