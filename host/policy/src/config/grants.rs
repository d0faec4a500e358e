//! `[components.NAME]`: what one `.wasm` file is granted.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    FileGrant, Secret,
    error::{At, Mistake, require},
    variables::Variables,
};
use crate::{UrlPattern, did_you_mean, text::is_name_char};

const METHODS: [&str; 12] =
    ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY", "PROPFIND", "REPORT", "MKCOL", "MOVE"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    /// Lower-case hexadecimal.
    pub sha256: Option<String>,
    pub expose: Option<Vec<String>>,
    pub prefix: String,
    pub files: Vec<FileGrant>,
    pub env: BTreeMap<String, String>,
    pub state: Option<StateScope>,
    pub tools: Vec<String>,
    pub http: Vec<HttpGrant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StateScope {
    PerUser,
    Shared,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpGrant {
    pub(super) url: String,
    /// `url`, parsed once its variables are expanded.
    #[serde(skip)]
    pub(crate) pattern: Option<UrlPattern>,
    #[serde(default = "HttpGrant::default_methods")]
    pub(crate) methods: Vec<String>,
    #[serde(default)]
    headers: BTreeMap<String, Secret>,
    #[serde(default)]
    query: BTreeMap<String, Secret>,
    basic_auth: Option<BasicAuth>,
}

/// What the host adds to a request, unseen by the tool.
#[derive(Clone, Debug, Default)]
pub struct Credentials {
    pub headers: BTreeMap<String, Secret>,
    pub query: BTreeMap<String, Secret>,
    pub basic_auth: Option<BasicAuth>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "BasicAuthForm")]
pub struct BasicAuth {
    pub username: Secret,
    pub password: Secret,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected { username = \"…\", password = \"…\" } or \"NAME:PASSWORD\""
)]
enum BasicAuthForm {
    Table {
        #[serde(alias = "user")]
        username: Secret,
        #[serde(default)]
        password: Secret,
    },
    Joined(String),
}

impl TryFrom<BasicAuthForm> for BasicAuth {
    type Error = &'static str;

    fn try_from(form: BasicAuthForm) -> Result<Self, Self::Error> {
        match form {
            BasicAuthForm::Table { username, password } => Ok(Self { username, password }),
            BasicAuthForm::Joined(text) => {
                let (username, password) = text.split_once(':').ok_or("write \"NAME:PASSWORD\", with the colon")?;
                Ok(Self { username: Secret::new(username), password: Secret::new(password) })
            }
        }
    }
}

impl HttpGrant {
    /// A grant that the host derives from another section. It has yet to be finished.
    pub(super) fn new(url: String, methods: &[&str], credentials: Credentials) -> Self {
        let Credentials { headers, query, basic_auth } = credentials;
        let methods = methods.iter().map(ToString::to_string).collect();
        Self { url, pattern: None, methods, headers, query, basic_auth }
    }

    fn default_methods() -> Vec<String> {
        vec!["GET".into(), "HEAD".into()]
    }

    pub(crate) fn credentials(&self) -> Credentials {
        Credentials { headers: self.headers.clone(), query: self.query.clone(), basic_auth: self.basic_auth.clone() }
    }

    pub(super) fn finish(&mut self, variables: &mut Variables<'_>) -> Result<(), Mistake> {
        variables.expand(&mut self.url).at(&["url"])?;
        let pattern: UrlPattern = self.url.parse().at(&["url"])?;
        for method in &mut self.methods {
            method.make_ascii_uppercase();
            let message = format!("`{method}` is not an HTTP method.{}", did_you_mean(method, METHODS));
            require(METHODS.contains(&method.as_str()), "methods", &message)?;
        }
        let secrets_before = variables.secrets.len();
        expand_headers(&mut self.headers, variables).at(&["headers"])?;
        for (name, value) in &mut self.query {
            variables.expand_secret(value).at(&["query", name])?;
        }
        if let Some(BasicAuth { username, password }) = &mut self.basic_auth {
            variables.expand_secret(username).and_then(|()| variables.expand_secret(password)).at(&["basic_auth"])?;
            variables.secrets.extend([password.clone(), Secret(format!("{}:{}", username.0, password.0))]);
        }
        let carries_secrets = variables.secrets.len() > secrets_before;
        let message = "a grant that carries a secret needs an exact host, or any matching server would get it";
        require(!carries_secrets || pattern.host.is_exact(), "url", message)?;
        self.pattern = Some(pattern);
        Ok(())
    }
}

pub(super) fn expand_headers(
    headers: &mut BTreeMap<String, Secret>,
    variables: &mut Variables<'_>,
) -> Result<(), Mistake> {
    for (name, value) in headers {
        variables.expand_secret(value).at(&[name])?;
        let is_token = !name.is_empty() && name.chars().all(|c| is_name_char(c) || c == '.');
        require(is_token, name, "a header's name is made of letters, digits and dashes")?;
        require(!value.0.contains(char::is_control), name, "this value holds a line break or a control character")?;
        // These are credentials even when they are written in place.
        if ["authorization", "cookie", "key", "token"].iter().any(|word| name.to_ascii_lowercase().ends_with(word)) {
            variables.secrets.extend(value.0.rsplit(' ').next().map(Secret::new));
        }
    }
    Ok(())
}

/// Checks and normalises the keys that components and servers share.
pub(super) fn finish_identity(sha256: &mut Option<String>, prefix: &str) -> Result<(), Mistake> {
    if let Some(pin) = sha256 {
        *pin = pin.trim_start_matches("sha256:").to_ascii_lowercase();
        let is_digest = pin.len() == 64 && pin.chars().all(|c| c.is_ascii_hexdigit());
        require(is_digest, "sha256", "a pin is 64 hexadecimal digits; `toolward pin` writes it")?;
    }
    require(prefix.chars().all(is_name_char), "prefix", "a prefix is made of letters, digits, `_` and `-`")
}

impl Grants {
    pub(super) fn finish(&mut self, variables: &mut Variables<'_>) -> Result<(), Mistake> {
        finish_identity(&mut self.sha256, &self.prefix)?;
        let mut places = std::collections::HashSet::new();
        for (index, grant) in self.files.iter_mut().enumerate() {
            grant.finish(variables).at(&["files", &index.to_string()])?;
            let message = format!("two folders are both at {}: give each its own `at`", grant.at);
            require(places.insert(grant.at.clone()), "files", &message)?;
        }
        for (name, value) in &mut self.env {
            variables.expand(value).at(&["env", name])?;
        }
        for (index, grant) in self.http.iter_mut().enumerate() {
            grant.finish(variables).at(&["http", &index.to_string()])?;
        }
        Ok(())
    }
}
