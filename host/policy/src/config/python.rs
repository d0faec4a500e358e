//! `[python]`: the host's own `run_python`.

use serde::Deserialize;

use super::{error::Mistake, variables::Variables};

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Python {
    /// Built in beside the usual ones. Each is a name, with extras or a version if wanted.
    pub packages: Vec<String>,
}

impl Python {
    pub(super) fn finish(&mut self, _: &mut Variables<'_>) -> Result<(), Mistake> {
        match self.packages.iter().position(|package| !is_requirement(package)) {
            None => Ok(()),
            Some(index) => Err(Mistake::new(
                &["packages", &index.to_string()],
                "name one package from the index, such as \"markdown\" or \"markdown>=3.7\"",
            )),
        }
    }
}

/// pip would also take an option, a path or a URL, and would run the code of the last two outside the sandbox.
fn is_requirement(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.[],<>=!~* ".contains(c))
        && !text.contains(" -")
}

#[cfg(test)]
mod tests {
    use crate::Config;

    fn parse(package: &str) -> Result<Config, crate::ConfigError> {
        Config::parse(&format!("[python]\npackages = [{package:?}]"), &|_| None)
    }

    #[test]
    fn a_package_is_a_name_from_the_index() {
        for package in ["markdown", "python-docx==1.2.*", "a[b,c] >=1, <2", "ruamel.yaml"] {
            assert_eq!(parse(package).unwrap().python.unwrap().packages, [package]);
        }
        for package in ["", "-e .", "./mine", "a @ https://a.test/a", "a\n-r b", "a --pre"] {
            assert!(parse(package).unwrap_err().to_string().contains("name one package"), "{package}");
        }
    }
}
