//! Checks a JWT, and reads who it stands for.

use jiff::Timestamp;
use jsonwebtoken::{Validation, errors::ErrorKind};
use serde_json::Value;
use toolward_policy::config::Oidc;

use super::{HttpError, Identity, issuer::Issuer};

/// How far the issuer's clock may be from ours.
const LEEWAY_SECONDS: u64 = 30;

pub async fn verify(issuer: &Issuer, oidc: &Oidc, token: &str) -> Result<Identity, HttpError> {
    let refuse = |why: String| HttpError::unauthorized(format!("this JWT is refused: {why}"));
    let header = jsonwebtoken::decode_header(token).map_err(|error| refuse(in_words(error.kind(), oidc)))?;
    let mut why = "the issuer publishes no key with its `kid`".to_owned();
    for key in issuer.keys(oidc, header.kid.as_deref()).await? {
        // The key says how it is used. The token has no say.
        let mut rules = Validation::new(key.algorithm);
        rules.set_issuer(&[&oidc.issuer]);
        rules.set_audience(&[&oidc.audience]);
        rules.set_required_spec_claims(&["exp", "iss", "aud"]);
        (rules.validate_nbf, rules.leeway) = (true, LEEWAY_SECONDS);
        match jsonwebtoken::decode::<Value>(token, &key.public, &rules) {
            Ok(verified) => return identity(oidc, &verified.claims).map_err(refuse),
            Err(error) => why = in_words(error.kind(), oidc),
        }
    }
    Err(refuse(why))
}

fn in_words(error: &ErrorKind, oidc: &Oidc) -> String {
    match error {
        ErrorKind::ExpiredSignature => "it has expired".to_owned(),
        ErrorKind::ImmatureSignature => "it is not valid yet".to_owned(),
        ErrorKind::InvalidIssuer => format!("its issuer is not {}", oidc.issuer),
        ErrorKind::InvalidAudience => format!("its audience is not {}", oidc.audience),
        ErrorKind::MissingRequiredClaim(claim) => format!("it has no `{claim}`"),
        ErrorKind::InvalidAlgorithm => "its algorithm is not that of the issuer's key".to_owned(),
        ErrorKind::InvalidSignature => "the issuer's key did not sign it".to_owned(),
        _ => "it is not a well-formed, signed JWT".to_owned(),
    }
}

/// `name` is a claim's whole name, or else a path such as `realm_access.roles`.
fn claim<'a>(claims: &'a Value, name: &str) -> Option<&'a Value> {
    claims.get(name).or_else(|| name.split('.').try_fold(claims, |value, step| value.get(step)))
}

/// Issuers write a list of one as a bare string.
fn texts(claim: Option<&Value>) -> Option<Vec<&str>> {
    match claim {
        None | Some(Value::Null) => Some(Vec::new()),
        Some(Value::Array(items)) => items.iter().map(Value::as_str).collect(),
        Some(one) => one.as_str().map(|text| vec![text]),
    }
}

fn identity(oidc: &Oidc, claims: &Value) -> Result<Identity, String> {
    let user_claim = oidc.user_claim.as_deref().unwrap_or("sub");
    let groups_claim = oidc.groups_claim.as_deref().unwrap_or("groups");
    let user = claim(claims, user_claim).and_then(Value::as_str).ok_or_else(|| format!("it has no `{user_claim}`"))?;
    if user_claim == "email" && claims.get("email_verified").is_some_and(|is| *is == false || *is == "false") {
        return Err("its email address is not verified".to_owned());
    }
    // Groups that were silently dropped would slip past a rule that denies one of them.
    if claims.get("_claim_names").is_some_and(|elsewhere| elsewhere.get(groups_claim).is_some()) {
        return Err(format!("the issuer left its `{groups_claim}` out; have it send only those that the rules use"));
    }
    let groups = texts(claim(claims, groups_claim)).ok_or_else(|| format!("its `{groups_claim}` are not names"))?;
    let scopes = ["scope", "scp"].into_iter().filter_map(|name| texts(claims.get(name))).flatten();
    let groups: Vec<String> = groups.into_iter().map(str::to_owned).collect();
    let has_scope = scopes.flat_map(str::split_whitespace).any(|scope| scope == Oidc::APPROVE_SCOPE);
    let approver = has_scope && oidc.has_approver_group(&groups);
    let expires = claims.get("exp").and_then(Value::as_f64).and_then(|exp| Timestamp::from_second(exp as i64).ok());
    Ok(Identity { user: user.parse()?, groups, approver, jwt_expires: Some(expires.unwrap_or(Timestamp::MAX)) })
}
