//! `[commands.NAME]`: a fixed program as a tool.

use std::{collections::BTreeMap, mem::take};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    HttpGrant, Program, ProgramFolder, Secret, StateScope,
    command_line::{ArgumentError, Word},
    error::{At, Mistake, require},
    program::ProgramKeys,
    variables::Variables,
};
use crate::did_you_mean;

const TYPES: [&str; 5] = ["string", "integer", "number", "boolean", "array"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Command {
    pub description: String,
    command: Vec<WrittenWords>,
    /// Each argument's JSON Schema, which may also say `optional = true`.
    #[serde(default)]
    arguments: Map<String, Value>,
    #[serde(default)]
    env: BTreeMap<String, Secret>,
    #[serde(default)]
    files: Vec<ProgramFolder>,
    #[serde(default)]
    http: Vec<HttpGrant>,
    state: Option<StateScope>,
    sandbox: Option<bool>,
    /// Its `command` is the words before the first that depends on an argument.
    #[serde(skip)]
    pub program: Program,
    /// The other words. A group is left out as a whole when one of its arguments is absent.
    #[serde(skip)]
    groups: Vec<Vec<Word>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a word, or a list of words that are given or left out together")]
enum WrittenWords {
    One(String),
    Group(Vec<String>),
}

impl Command {
    pub fn input_schema(&self) -> Value {
        let mut properties = self.arguments.clone();
        let mut required = Vec::new();
        for (name, schema) in &mut properties {
            let optional = schema.as_object_mut().and_then(|schema| schema.shift_remove("optional"));
            if optional != Some(Value::Bool(true)) && schema.get("default").is_none() {
                required.push(name.clone());
            }
        }
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    }

    /// The words that follow `program.command` in a call with these arguments, which fit the input schema.
    pub fn words_for(&self, given: &Map<String, Value>) -> Result<Vec<String>, ArgumentError> {
        let value_of = |name: &str| given.get(name).or_else(|| self.arguments.get(name)?.get("default"));
        // The operator wrote these values, so they may be options.
        let is_chosen_by_operator = |name: &str| {
            !given.contains_key(name) || self.arguments.get(name).is_some_and(|schema| schema.get("enum").is_some())
        };
        let mut words = Vec::new();
        for group in &self.groups {
            if group.iter().flat_map(Word::arguments).all(|name| value_of(name).is_some()) {
                for word in group {
                    words.extend(word.fill(&value_of, &is_chosen_by_operator)?);
                }
            }
        }
        Ok(words)
    }

    /// Those of the words after `program.command` that no argument changes.
    pub fn later_fixed_words(&self) -> impl Iterator<Item = &str> {
        self.groups.iter().flatten().filter_map(Word::fixed)
    }

    /// Differs whenever a call could come to run something else.
    pub fn template(&self) -> Value {
        json!([self.program.command, self.groups, self.program.folders])
    }

    pub(super) fn finish(&mut self, variables: &mut Variables<'_>) -> Result<(), Mistake> {
        let mut fixed = Vec::new();
        for written in take(&mut self.command) {
            let texts = match written {
                WrittenWords::One(text) => vec![text],
                WrittenWords::Group(texts) => texts,
            };
            let group: Result<Vec<Word>, String> = texts.iter().map(|text| Word::parse(text, variables)).collect();
            let group = group.at(&["command"])?;
            match group.iter().map(Word::fixed).collect::<Option<Vec<_>>>() {
                Some(words) if self.groups.is_empty() => fixed.extend(words.into_iter().map(str::to_owned)),
                _ => self.groups.push(group),
            }
        }
        require(!fixed.is_empty(), "command", "the first word is the program, which no argument may choose")?;
        let as_code = "this would run an argument as shell code. Pass it after the script, as in \
                       [\"sh\", \"-c\", 'grep \"$1\" log', \"sh\", \"{text}\"]";
        require(self.groups.is_empty() || !awaits_shell_code(&fixed), "command", as_code)?;
        self.check_arguments()?;
        let keys = ProgramKeys {
            env: take(&mut self.env),
            files: take(&mut self.files),
            http: take(&mut self.http),
            state: self.state,
            sandbox: self.sandbox,
        };
        self.program = keys.finish(fixed, variables)?;
        Ok(())
    }

    fn check_arguments(&self) -> Result<(), Mistake> {
        let words = || self.groups.iter().flatten();
        for name in words().flat_map(Word::arguments) {
            let hint = did_you_mean(name, self.arguments.keys().map(String::as_str));
            let message = format!("`{name}` is not in `arguments`.{hint} For plain braces, write {{{{{name}}}}}");
            require(self.arguments.contains_key(name), "command", &message)?;
        }
        for (name, schema) in &self.arguments {
            let uses = || words().filter(|word| word.arguments().any(|used| used == name));
            let kind = schema.get("type").and_then(Value::as_str).filter(|kind| TYPES.contains(kind));
            let is_whole = kind != Some("array") || uses().all(Word::is_one_argument);
            let checks = [
                (kind.is_some(), format!("an argument needs a `type`, which is one of {}", TYPES.join(", "))),
                (uses().next().is_some(), format!("no word of `command` holds {{{name}}}")),
                (is_whole, format!("each item becomes a word, so \"{{{name}}}\" must stand alone in `command`")),
            ];
            checks.iter().try_for_each(|(holds, message)| require(*holds, name, message)).at(&["arguments"])?;
        }
        Ok(())
    }
}

fn awaits_shell_code(words: &[String]) -> bool {
    let is_shell =
        |word: &String| ["sh", "bash", "dash", "zsh", "ksh"].contains(&word.rsplit('/').next().unwrap_or(word));
    let is_code_flag = |word: &String| word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
    words.first().is_some_and(is_shell) && words.last().is_some_and(is_code_flag)
}
