//! The tools of one request, as its provider is sent them, and the way back from a call to the real names.

use rig_core::{completion::ToolDefinition, message::ToolName};
use serde_json::{Map, Value};

use super::{
    ModelCall, OfferedTool,
    names::{Aliases, NameRules},
    schema::PortableSchema,
};

#[derive(Default)]
pub struct SentTools {
    pub definitions: Vec<ToolDefinition>,
    tool_names: Aliases,
    /// In the order of `definitions`.
    argument_names: Vec<Aliases>,
}

impl SentTools {
    pub fn new(offers: &[OfferedTool<'_>], rules: NameRules) -> Self {
        let mut sent = Self { tool_names: rules.for_tools(offers.iter().map(|offer| offer.name)), ..Self::default() };
        for offer in offers {
            let Ok(name) = ToolName::new(sent.tool_names.sent(offer.name)) else { continue };
            let PortableSchema { properties, required, additional_properties, note } = PortableSchema::of(offer.schema);
            let aliases = rules.for_arguments(properties.keys().map(String::as_str));
            let mut schema = Map::from_iter([("type".to_owned(), "object".into())]);
            schema.insert("properties".to_owned(), aliases.with_sent_keys(properties).into());
            if !required.is_empty() {
                schema.insert("required".to_owned(), required.iter().map(|name| aliases.sent(name)).collect());
            }
            schema.extend(additional_properties.map(|value| ("additionalProperties".to_owned(), value)));
            let description = [offer.description].into_iter().chain(note.as_deref()).collect::<Vec<_>>().join("\n");
            sent.definitions.push(ToolDefinition::new(name, description, schema.into()));
            sent.argument_names.push(aliases);
        }
        sent
    }

    fn aliases_of(&self, sent_name: &str) -> Option<&Aliases> {
        self.argument_names.get(self.definitions.iter().position(|tool| tool.name.as_str() == sent_name)?)
    }

    pub fn real_name<'a>(&'a self, sent_name: &'a str) -> &'a str {
        self.tool_names.real(sent_name)
    }

    /// A call as the model wrote it, under the names that the gate knows.
    pub fn real_call(&self, sent_name: &str, arguments: &Map<String, Value>) -> ModelCall {
        let tool = self.real_name(sent_name);
        match self.aliases_of(sent_name).unwrap_or(&Aliases::default()).with_real_keys(arguments) {
            Some(arguments) => ModelCall { tool: tool.to_owned(), arguments: arguments.into(), flaw: None },
            None => ModelCall::malformed(tool, &Value::from(arguments.clone()).to_string()),
        }
    }

    /// A call's name and arguments as the model would have written them.
    pub fn sent_call<'a>(&'a self, call: &'a ModelCall) -> (&'a str, Value) {
        let name = self.tool_names.sent(&call.tool);
        let arguments = call.arguments.as_object().cloned().unwrap_or_default();
        (name, self.aliases_of(name).unwrap_or(&Aliases::default()).with_sent_keys(arguments).into())
    }
}
