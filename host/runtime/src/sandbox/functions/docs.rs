//! Doc comments, for the components that carry them in a `package-docs` section.

use serde_json::Value;
use wasmparser::{Parser, Payload};
use wit_parser::PackageMetadata;

/// The section is a version byte and then JSON. Docs are optional, so whatever is unreadable is absent.
pub(super) struct Docs(Vec<Value>);

/// `geometry` for `example:shapes/geometry@1.0.0`.
pub(super) fn short_name(interface: &str) -> &str {
    let unversioned = interface.split('@').next().unwrap_or_default();
    unversioned.rsplit('/').next().unwrap_or_default()
}

impl Docs {
    pub fn read(wasm: &[u8]) -> Self {
        let sections = Parser::new(0).parse_all(wasm).map_while(Result::ok).filter_map(|payload| match payload {
            Payload::CustomSection(section) if section.name() == PackageMetadata::SECTION_NAME => {
                serde_json::from_slice(section.data().get(1..)?).ok()
            }
            _ => None,
        });
        Self(sections.collect())
    }

    pub fn function(&self, interface: Option<&str>, name: &str) -> Option<String> {
        self.scopes(interface).into_iter().find_map(|scope| {
            let function = ["func_exports", "funcs"].iter().find_map(|key| scope.get(key)?.get(name))?;
            text(function.get("docs").unwrap_or(function))
        })
    }

    /// The comment on a field or a case of a named type.
    pub fn item(&self, interface: Option<&str>, ty: &str, item: &str) -> Option<String> {
        self.scopes(interface).into_iter().find_map(|scope| text(scope.get("types")?.get(ty)?.get("items")?.get(item)?))
    }

    fn scopes(&self, interface: Option<&str>) -> Vec<&Value> {
        let worlds =
            self.0.iter().filter_map(|package| package.get("worlds")?.as_object()).flat_map(|all| all.values());
        let Some(name) = interface.map(short_name) else { return worlds.collect() };
        let holders = self.0.iter().chain(worlds);
        holders
            .filter_map(|holder| ["interface_exports", "interfaces"].iter().find_map(|key| holder.get(key)?.get(name)))
            .collect()
    }
}

fn text(docs: &Value) -> Option<String> {
    Some(docs.as_str()?.trim().to_owned()).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use wasm_encoder::{CustomSection, Module};

    use super::*;

    #[test]
    fn comments_are_found_as_the_wit_tools_write_them() {
        let wit = "package a:b@1.0.0;
            interface named { record point { /** Across. */ x: u8 } /** In an interface. */ f: func(); }
            world w { export named; export inline: interface { /** Inline. */ f: func(); } /** In the world. */ export f: func(); }";
        let mut resolve = wit_parser::Resolve::new();
        let package = resolve.push_str("docs.wit", wit).unwrap();
        let data = PackageMetadata::extract(&resolve, package).encode().unwrap().into();
        let mut module = Module::new();
        module.section(&CustomSection { name: PackageMetadata::SECTION_NAME.into(), data });
        let docs = Docs::read(&module.finish());
        for (interface, words) in
            [(Some("a:b/named@1.0.0"), "In an interface."), (Some("inline"), "Inline."), (None, "In the world.")]
        {
            assert!(docs.function(interface, "f").unwrap().contains(words));
        }
        assert!(docs.item(Some("a:b/named@1.0.0"), "point", "x").unwrap().contains("Across."));
    }
}
