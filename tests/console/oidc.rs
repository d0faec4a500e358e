//! Signing in with a JWT.

use std::time::Instant;

use aws_lc_rs::{hmac, signature};
use jiff::Timestamp;
use reqwest::Method;
use serde_json::json;

use super::{
    Response, Team,
    access::SignIn,
    answer, get,
    issuer::{EcKey, Issuer, RsaKey, jwt},
    mcp_call, send, to,
};
use crate::{mcp::serving::text, support::eventually};

fn call(team: &Team, token: &str) -> Response {
    send(mcp_call(&team.served, token, "repeat", json!({})))
}

fn signing_in(config: &str) -> (EcKey, Issuer, Team) {
    let key = EcKey::new("first");
    let issuer = Issuer::start(vec![json!({ "kty": "unheard of" }), key.public()]);
    let team = Team::new(&(issuer.config() + config));
    (key, issuer, team)
}

#[test]
fn a_client_with_no_token_is_pointed_at_the_issuer() {
    let (_, issuer, team) = signing_in("");
    let (url, path) = (&team.served.url, "/.well-known/oauth-protected-resource/mcp");
    let refused = send(to(&team.served, Method::POST, "/mcp")).is(401);
    assert_eq!(
        refused.header("www-authenticate"),
        format!("Bearer resource_metadata=\"{url}{path}\", scope=\"openid\"")
    );
    let metadata = send(get(&team.served, path)).is(200).json();
    assert_eq!(metadata["resource"], format!("{url}/mcp"));
    assert_eq!(metadata["authorization_servers"], json!([issuer.url]));
    assert_eq!(metadata["scopes_supported"], json!(["openid"]));
    call(&team, &team.agent).is(200);

    team.workspace.set_config(&(issuer.config() + "scopes = [\"api://tools/toolward.approve\"]"));
    team.workspace.run(&["tools"]).exits(2).says("an approver's agent could approve calls");
}

#[test]
fn a_jwt_fixes_the_user_and_its_groups_reach_the_rules() {
    let rule = "[[rules]]\nid = \"no-interns\"\ntool = \"repeat\"\nwhen = \"'interns' in groups\"\nthen = \"deny\"";
    let (key, issuer, team) = signing_in(&format!("groups_claim = \"realm.roles\"\n{rule}"));
    let as_member = |roles| {
        let token = key.sign(&issuer.claims(json!({ "realm": { "roles": roles } })));
        team.served.call(&token, "repeat", json!({ "text": "hello" }))
    };
    assert_eq!(text(&as_member(json!(["staff"]))), "hello");
    assert!(text(&as_member(json!(["staff", "interns"]))).contains("no-interns"));
    assert!(text(&as_member(json!("interns"))).contains("no-interns"));
    assert_eq!(team.workspace.audit(&["--user", "bob", "--status", "denied"]).len(), 2);
}

#[test]
fn a_jwt_with_any_wrong_claim_is_refused() {
    let (key, issuer, team) = signing_in("");
    let now = Timestamp::now().as_second();
    call(&team, &key.sign(&issuer.claims(json!({})))).is(200);
    for (changes, why) in [
        (json!({ "exp": now - 120 }), "expired"),
        (json!({ "exp": null }), "no `exp`"),
        (json!({ "nbf": now + 3000 }), "not valid yet"),
        (json!({ "aud": "another-service" }), "audience"),
        (json!({ "aud": null }), "no `aud`"),
        (json!({ "iss": "https://elsewhere.example" }), "issuer"),
        (json!({ "iss": null }), "no `iss`"),
        (json!({ "sub": null }), "no `sub`"),
        (json!({ "sub": "../root" }), "not a user name"),
        (json!({ "groups": [7] }), "not names"),
        (json!({ "_claim_names": { "groups": "src1" } }), "left its `groups` out"),
    ] {
        call(&team, &key.sign(&issuer.claims(changes))).is(401).says(why);
    }
    call(&team, &EcKey::new("first").sign(&issuer.claims(json!({})))).is(401).says("did not sign");
}

#[test]
fn the_key_decides_the_algorithm() {
    let (key, secret) = (RsaKey::new(), json!({ "kid": "shared", "kty": "oct", "alg": "HS256", "k": "c2VjcmV0" }));
    let issuer = Issuer::start(vec![key.public(), secret]);
    let (team, claims) = (Team::new(&issuer.config()), issuer.claims(json!({})));
    call(&team, &key.sign("RS256", &signature::RSA_PKCS1_SHA256, &claims)).is(200);
    call(&team, &key.sign("PS256", &signature::RSA_PSS_SHA256, &claims)).is(401).says("algorithm");
    call(&team, &jwt(json!({ "alg": "none", "kid": "rsa" }), &claims, |_| Vec::new())).is(401);
    for (id, secret) in [("rsa", key.public().to_string()), ("shared", "secret".to_owned())] {
        let sign =
            |bytes: &[u8]| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), bytes).as_ref().into();
        call(&team, &jwt(json!({ "alg": "HS256", "kid": id }), &claims, sign)).is(401);
    }
}

#[test]
fn keys_rotate_and_unknown_ones_do_not_flood_the_issuer() {
    let (old, issuer, team) = signing_in("");
    let (new, claims, began) = (EcKey::new("second"), issuer.claims(json!({})), Instant::now());
    call(&team, &old.sign(&claims)).is(200);
    for _ in 0..50 {
        call(&team, &new.sign(&claims)).is(401).says("no key");
    }
    issuer.published.lock().unwrap().keys = vec![new.public()];
    eventually("the new key is fetched", || (call(&team, &new.sign(&claims)).status == 200).then_some(()));
    call(&team, &old.sign(&claims)).is(401);
    let fetches = issuer.published.lock().unwrap().fetches;
    assert!(fetches as u64 <= 1 + began.elapsed().as_secs() / 5, "{fetches} fetches in {:?}", began.elapsed());
}

#[test]
fn an_issuer_that_cannot_give_its_keys_is_an_outage_and_not_a_bad_token() {
    let (key, issuer) = (EcKey::new("first"), Issuer::start(Vec::new()));
    let team = Team::new(&format!("{}jwks_url = \"{}/missing\"", issuer.config(), issuer.url));
    call(&team, &key.sign(&issuer.claims(json!({})))).is(503);
    assert!(team.served.process.logs("cannot fetch the keys").contains("404"));
}

#[test]
fn a_jwt_gets_no_further_while_the_store_does_not_answer() {
    let (key, issuer, team) = signing_in("");
    let token = key.sign(&issuer.claims(json!({})));
    call(&team, &token).is(200);
    let store = rusqlite::Connection::open(team.workspace.dir.join(".toolward/store.db")).unwrap();
    store.execute("DROP TABLE store_format", []).unwrap();
    call(&team, &token).is(503);
}

#[test]
fn the_console_takes_a_jwt_only_with_the_group_and_the_scope() {
    let (key, issuer, team) = signing_in("");
    let token = |group: &str, scope: &str| key.sign(&issuer.claims(json!({ "groups": [group], "scope": scope })));
    for lacking in [token("leads", "openid"), token("staff", "openid toolward.approve")] {
        send(get(&team.served, "/api/audit").bearer_auth(lacking)).is(403).says("toolward.approve");
    }
    let browser = SignIn::at(&team.served, &token("leads", "openid toolward.approve"));
    let approved = send(browser.sign(answer(&team.served, &team.ask("1"), "approve", json!({}))));
    assert_eq!(approved.is(200).json()["approved_by"], json!(["bob"]));
}
