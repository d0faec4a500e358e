//! `${NAME}` and `${NAME:-default}`, and the secrets that they bring in.

use std::fmt;

use serde::Deserialize;

/// Text that is kept out of debug output.
#[derive(Clone, Default, PartialEq, Eq, Deserialize)]
pub struct Secret(pub(super) String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

pub(super) struct Variables<'a> {
    lookup: &'a dyn Fn(&str) -> Option<String>,
    pub secrets: Vec<Secret>,
}

impl<'a> Variables<'a> {
    pub fn new(lookup: &'a dyn Fn(&str) -> Option<String>) -> Self {
        Self { lookup, secrets: Vec::new() }
    }

    /// Expands `text` in place, and returns the values that came from variables. `$${` is a plain `${`.
    pub fn expand(&self, text: &mut String) -> Result<Vec<String>, String> {
        let (mut expanded, mut values, mut rest) = (String::new(), Vec::new(), text.as_str());
        while let Some((before, after)) = rest.split_once("${") {
            expanded.push_str(before);
            rest = after;
            if before.ends_with('$') {
                expanded.push('{');
                continue;
            }
            let (inside, after) = after.split_once('}').ok_or("a `${` is not closed by `}`")?;
            rest = after;
            let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, text)| (name, Some(text)));
            match ((self.lookup)(name).filter(|value| !value.is_empty() || default.is_none()), default) {
                (Some(value), _) => {
                    expanded.push_str(&value);
                    values.push(value);
                }
                (None, Some(default)) => expanded.push_str(default),
                (None, None) => {
                    return Err(format!("the variable {name} is not set: export it, or add `{name}=…` to .env"));
                }
            }
        }
        *text = expanded + rest;
        Ok(values)
    }

    pub fn expand_web_address(&self, text: &mut String) -> Result<(), String> {
        self.expand(text)?;
        check_web_address(text)
    }

    /// For a program's argument or a server's address. A path is no secret, since results are full of paths.
    pub fn expand_argument(&mut self, text: &mut String) -> Result<Vec<Secret>, String> {
        let values: Vec<Secret> = self.expand(text)?.into_iter().map(Secret).collect();
        self.secrets.extend(values.iter().filter(|value| !value.0.starts_with('/')).cloned());
        Ok(values)
    }

    pub fn expand_secret(&mut self, text: &mut Secret) -> Result<(), String> {
        let values = self.expand(&mut text.0)?;
        self.secrets.extend(values.into_iter().map(Secret));
        Ok(())
    }
}

pub(super) fn check_web_address(text: &str) -> Result<(), String> {
    match url::Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(()),
        _ => Err("an address here must start with http:// or https://".to_owned()),
    }
}
