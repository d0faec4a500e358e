//! The third kind: any other component, each of whose exported functions is a tool.

mod docs;
mod shape;
#[cfg(test)]
mod tests;
mod values;
mod wit;

use std::collections::HashMap;

use serde_json::Value;
use toolward_policy::Risk;
use wasmtime::{
    Store,
    component::{
        Component, ComponentExportIndex, InstancePre, Type, Val,
        types::{ComponentFunc, ComponentItem},
    },
};

pub use self::wit::{WitDocs, WitError, WorldOutline};
use self::{
    docs::Docs,
    shape::{Direction, Shape},
    values::{AsJson, from_json},
};
use super::{Guest, Kind, load::ComponentDescription};
use crate::call::{Content, Failure, FailureKind, Output, RunEnding, ToolInfo};

/// Each element of a list, even of bytes, becomes a value of some fifty bytes on the host.
const MAX_LIFTED_BYTES: usize = 128 << 20;

#[derive(Default)]
pub(super) struct Functions {
    functions: Vec<Function>,
    /// The component's named types, each with its interface, through which their doc comments are found.
    types: Vec<(Option<String>, String, Type)>,
    notes: Vec<String>,
}

struct Function {
    tool: String,
    name: String,
    interface: Option<String>,
    index: ComponentExportIndex,
    ty: ComponentFunc,
    /// A record of the parameters.
    input: Shape,
    output: Option<Shape>,
}

impl Functions {
    pub fn find(code: &Component) -> Self {
        let (mut found, engine, ty) = (Self::default(), code.engine(), code.component_type());
        // A world's own types, and those of interfaces that it only uses, are imports.
        let imports = ty.imports(engine).map(|(name, item)| (name, item.ty, false));
        for (name, item, exported) in imports.chain(ty.exports(engine).map(|(name, item)| (name, item.ty, true))) {
            match item {
                // `exports` is where componentize-py keeps its own start-up function.
                ComponentItem::ComponentInstance(_) if name.starts_with("wasi:") || name == "exports" => {}
                ComponentItem::ComponentInstance(interface) => {
                    for (inner, item) in interface.exports(engine) {
                        found.add(code, Some(name), inner, item.ty, exported);
                    }
                }
                item => found.add(code, None, name, item, exported),
            }
        }
        found.tell_namesakes_apart();
        found
    }

    fn add(&mut self, code: &Component, interface: Option<&str>, name: &str, item: ComponentItem, exported: bool) {
        let (interface, name) = (interface.map(str::to_owned), name.to_owned());
        match item {
            ComponentItem::Type(ty) => self.types.push((interface, name, ty)),
            ComponentItem::ComponentFunc(ty) if exported && name != "wizer-initialize" => {
                let parent = interface.as_ref().and_then(|interface| code.get_export_index(None, interface.as_str()));
                let index = code.get_export_index(parent.as_ref(), name.as_str()).filter(|_| !name.starts_with('['));
                match (index, shape::signature(&ty, &|_, _| None)) {
                    (Some(index), Some((input, output))) => {
                        self.functions.push(Function { tool: name.clone(), name, interface, index, ty, input, output });
                    }
                    _ => self.notes.push(format!("{name} is skipped: it uses resources, which JSON cannot carry")),
                }
            }
            _ => {}
        }
    }

    fn tell_namesakes_apart(&mut self) {
        let mut counts = HashMap::<String, usize>::new();
        for function in &self.functions {
            *counts.entry(function.name.clone()).or_default() += 1;
        }
        for function in &mut self.functions {
            if let (Some(interface), Some(2..)) = (&function.interface, counts.get(&function.name)) {
                function.tool = format!("{}_{}", docs::short_name(interface), function.name);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    pub fn describe(&self, wasm: &[u8]) -> Result<ComponentDescription, String> {
        if self.is_empty() {
            let why =
                "it exports no tools: neither toolward:tool/provider, nor wasi:cli/run, nor a function of plain values";
            return Err(self.notes.iter().take(3).fold(why.into(), |why, note| format!("{why}; {note}")));
        }
        let docs = Docs::read(wasm);
        let item_docs = |ty: &Type, item: &str| {
            let mut named = self.types.iter().filter(|(.., named)| named == ty);
            named.find_map(|(interface, name, _)| docs.item(interface.as_deref(), name, item))
        };
        let tool_info = |function: &Function| {
            let (input, output) = shape::signature(&function.ty, &item_docs)?;
            let version =
                function.interface.as_deref().and_then(|name| name.split_once('@')).map(|(_, version)| version);
            let description = docs.function(function.interface.as_deref(), &function.name);
            Some(ToolInfo {
                name: function.tool.clone(),
                version: version.unwrap_or("0.0.0").to_owned(),
                description: description.unwrap_or_else(|| WitDocs::placeholder(&function.tool)),
                input_schema: input.schema(Direction::In),
                output_schema: structured_shape(output.as_ref()).map(|shape| shape.schema(Direction::Out)),
                // The policy raises this to whatever the component's grants imply.
                risk: Risk::Safe,
                idempotent: false,
                needs: None,
                extra: Value::Null,
            })
        };
        let tools = self.functions.iter().filter_map(tool_info).collect();
        Ok(ComponentDescription::new(Kind::Functions, tools, self.notes.clone()))
    }

    pub async fn call(
        &self,
        pre: &InstancePre<Guest>,
        store: &mut Store<Guest>,
        tool: &str,
        arguments: &str,
    ) -> wasmtime::Result<RunEnding> {
        let missing = || wasmtime::format_err!("it has no function for {tool}");
        let function = self.functions.iter().find(|function| function.tool == tool).ok_or_else(missing)?;
        let parameters: Vec<Val> = match from_json(&function.input, serde_json::from_str(arguments)?) {
            Ok(Val::Record(fields)) => fields.into_iter().map(|(_, value)| value).collect(),
            other => {
                let message = other.err().unwrap_or_default();
                return Ok(RunEnding::Failed(Failure { kind: FailureKind::InvalidInput, message }));
            }
        };
        store.set_hostcall_fuel(MAX_LIFTED_BYTES);
        let instance = pre.instantiate_async(&mut *store).await?;
        let mut results = vec![Val::Bool(false); function.output.iter().len()];
        instance
            .get_func(&mut *store, function.index)
            .ok_or_else(missing)?
            .call_async(store, &parameters, &mut results)
            .await?;
        ending(results.pop(), structured_shape(function.output.as_ref()).is_some())
    }
}

/// What a successful call returns as structured output. A string is plain text instead.
fn structured_shape(output: Option<&Shape>) -> Option<&Shape> {
    let success = match output? {
        Shape::Result { ok, .. } => ok.as_deref()?,
        shape => shape,
    };
    Some(success).filter(|shape| !matches!(shape, Shape::String))
}

fn ending(result: Option<Val>, structured: bool) -> wasmtime::Result<RunEnding> {
    let (succeeded, value) = match result {
        Some(Val::Result(Ok(value))) => (true, value.map(|value| *value)),
        Some(Val::Result(Err(value))) => (false, value.map(|value| *value)),
        value => (true, value),
    };
    let text = match value {
        None => if succeeded { "done" } else { "it reported an error, with no details" }.to_owned(),
        Some(Val::String(text)) => text,
        Some(Val::Enum(name)) if !succeeded => name,
        Some(value) => serde_json::to_string(&AsJson(&value))?,
    };
    Ok(match succeeded {
        true => RunEnding::Returned(Output {
            structured: structured.then(|| text.clone()),
            content: vec![Content::Text(text)],
        }),
        false => RunEnding::Failed(Failure { kind: FailureKind::Failed, message: text }),
    })
}
