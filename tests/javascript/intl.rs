//! Time zones, formats and sorting: the right value or an error, and nothing in between.

use std::process::Command;

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use super::{assert_fails_with, libraries::LIBRARIES, succeed};
use crate::support::Workspace;

fn evaluate(workspace: &Workspace, code: &str) -> Value {
    let result = workspace.call("evaluate", json!({"code": code}));
    assert_eq!(result["status"], "ok", "{result}");
    // Unicode's data has narrow and unbreakable spaces.
    serde_json::from_str(&result["text"].as_str().unwrap().replace(['\u{202f}', '\u{a0}'], " ")).unwrap()
}

#[test]
#[ignore = "needs Node.js with npm"]
fn dates_and_numbers_follow_their_zone_and_locale() {
    let workspace = LIBRARIES.workspace("");
    let zones = workspace.call("zones", json!({}));
    let expected = ["7/5/2026, 9:04:05\u{202f}AM", "Samstag, 4. Juli 2026", "2026-03-29T02:30:00.000+01:00"];
    assert_eq!(zones["structured"], json!(expected), "{zones}");
    let cases = [
        ("new Intl.DateTimeFormat().resolvedOptions().timeZone", "UTC"),
        ("new Date(0).toLocaleTimeString('de', {timeZone: 'Asia/Kolkata'})", "05:30:00"),
        ("new Date(0).toLocaleDateString('fr', {month: 'long'})", "janvier"),
        ("new Date(0).toLocaleDateString('th', {calendar: 'gregory'})", "1/1/1970"),
        ("(1234.5).toLocaleString('fr-FR', {style: 'currency', currency: 'EUR'})", "1 234,50 €"),
        ("[1234.5, 12345n].toLocaleString('de-DE')", "1.234,5,12.345"),
        ("new Intl.PluralRules('en', {type: 'ordinal'}).select(2)", "two"),
        ("new Intl.ListFormat('de').format(['a', 'b'])", "a und b"),
        ("new Intl.RelativeTimeFormat('fr').format(-2, 'day')", "il y a 2 jours"),
    ];
    let code = format!("[{}]", cases.map(|(code, _)| code).join(","));
    assert_eq!(evaluate(&workspace, &code), json!(cases.map(|(_, value)| value)));
}

#[test]
#[ignore = "needs Node.js with npm"]
fn what_the_build_lacks_is_an_error_and_never_a_fallback() {
    let workspace = LIBRARIES.workspace("");
    for (code, message) in [
        ("(1.5).toLocaleString('es')", r#"add "toolward": { "locales": ["es"] }"#),
        ("new Intl.DateTimeFormat('de-CH')", "without the locale de-CH"),
        ("new Date().toLocaleDateString('th')", "the buddhist calendar is not available"),
        ("new Date().toLocaleDateString('en-US-u-ca-hebrew')", "the hebrew calendar is not available"),
        ("new Date().toLocaleString('en', {timeZone: 'Mars/Base'})", "Invalid time zone specified: Mars/Base"),
        ("'z'.localeCompare('ä', 'sv')", "cannot sort for sv"),
        ("'I'.toLocaleLowerCase('tr')", "not available for tr"),
    ] {
        assert_fails_with(&workspace.call("evaluate", json!({"code": code})), message);
    }
    assert_fails_with(&workspace.call("segment", json!({})), "Intl.Segmenter is not available");
}

#[test]
#[ignore = "needs Node.js with npm"]
fn sorting_and_normalising_agree_with_node() {
    let workspace = LIBRARIES.workspace("");
    let mut random = StdRng::seed_from_u64(1);
    let mut words = |alphabet: &str| {
        let letters: Vec<char> = alphabet.chars().collect();
        let mut word =
            |length: usize| (0..=length % 4).map(|_| letters[random.random_range(..letters.len())]).collect();
        json!((0..300).map(&mut word).collect::<Vec<String>>())
    };
    let text = words("aAáÄåæbeEéoøœsSßt019 _-.ﬁёЕйαά日本あア한😀");
    let marks = words("aeω\u{301}\u{323}\u{308}\u{345}\u{327}한\u{1112}\u{1161}\u{11ab}ệÅﬁ①が\u{3099}");
    let code = format!(
        "[[{{}}, {{numeric: true}}, {{sensitivity: 'base'}}, {{sensitivity: 'accent'}}]
            .map((options) => {text}.sort(new Intl.Collator('en', options).compare)),
          ['NFC', 'NFD', 'NFKC', 'NFKD'].map((form) => {marks}.map((word) => word.normalize(form)))]"
    );
    let from_node = succeed(Command::new("node").arg("-p").arg(format!("JSON.stringify({code})")));
    assert_eq!(evaluate(&workspace, &code), serde_json::from_str::<Value>(&from_node).unwrap());
    let sorted = workspace.call("sorted", json!({"words": ["Z", "b", "Ä", "a"]}));
    assert_eq!(sorted["structured"], json!(["a", "Ä", "b", "Z"]));
}
