use serde_json::json;

use super::{column, ledger_workspace};
use crate::support::{Ran, Workspace};

#[test]
fn lossless_slips_are_repaired_and_the_repaired_call_is_what_is_recorded() {
    let workspace = ledger_workspace("");
    let sent = json!({ "count": "3", "label": "007", "urgent": "true", "items": [{ "size": 4.0 }, { "size": "5" }] });
    let meant = json!({ "count": 3, "label": "007", "urgent": true, "items": [{ "size": 4 }, { "size": 5 }] });
    assert_eq!(workspace.call("mirror", sent)["structured"], meant);
    assert_eq!(workspace.audit(&[])[0]["arguments"], meant);
    workspace.run(&["call", "mirror", r#"{"count": 3.0}"#]).ok().says(r#""count":3,"#);
    workspace.run(&["call", "repeat", ""]).ok();
    Ran::fed(&mut workspace.command(&["call", "mirror", "-"]), "\u{feff}{\r\n\"count\": 1\r\n}\r\n").ok();
}

#[test]
fn bad_arguments_name_the_field_and_what_was_expected() {
    let workspace = ledger_workspace("");
    let deep = format!("{{\"count\": {}1{}}}", "[".repeat(70), "]".repeat(70));
    let cases = [
        ("{}", "`count` is required (integer)"),
        (r#"{"count": 3.5}"#, r#"`count`: 3.5 is not of type "integer""#),
        (r#"{"count": "007"}"#, "`count`"),
        (r#"{"count": "1,000"}"#, "`count`"),
        (r#"{"count": 1, "urgent": "yes"}"#, "`urgent`"),
        (r#"{"count": 1, "items": [{"size": 300}]}"#, "`items.0.size`"),
        (r#"{"count": 1, "lable": "x"}"#, "Did you mean `label`"),
        (r#"{"count": 123456789012345678901234567890}"#, "cannot be read exactly"),
        (r#"{"count": 9007199254740993.0}"#, "cannot be read exactly"),
        (r#"{"count": 1, "count": 2}"#, "appears twice"),
        (r#"{"count": 1"#, "not valid JSON"),
        (r#"{"$serde_json::private::RawValue": "{\"count\": 1}"}"#, "no key may start with"),
        ("[1]", "one JSON object"),
        (&deep, "64 levels"),
    ];
    for (arguments, expected) in cases {
        workspace.run(&["call", "mirror", arguments]).exits(1).says("invalid: ").says(expected);
    }
    assert_eq!(column(&workspace.audit(&[]), "status"), vec!["invalid"; cases.len()]);
}

#[test]
fn a_key_that_differs_only_in_case_cannot_slip_past_a_rule() {
    let workspace = Workspace::new().guest("misdeclared");
    workspace.call_with(&[], "lax", json!({ "amount": 1, "other": 2 })).ok();
    workspace.call_with(&[], "lax", json!({ "amount": 1, "AMOUNT": 9999 })).exits(1).says("Did you mean `amount`");
}

#[test]
fn oversized_arguments_are_refused_and_large_ones_pass() {
    let workspace = ledger_workspace("");
    workspace.call_with(&[], "repeat", json!({ "text": "x".repeat(5 << 20), "times": 0 })).ok();
    workspace.call_with(&[], "repeat", json!({ "text": "x".repeat(17 << 20) })).exits(1).says("over 16 MiB");
}

#[test]
fn long_text_is_cut_at_a_character_with_a_note_and_is_still_ok() {
    let workspace = ledger_workspace("[limits]\noutput = 10");
    let result = workspace.call("repeat", json!({ "text": "世", "times": 100 }));
    assert_eq!(result["status"], "ok");
    assert!(result["text"].as_str().unwrap().starts_with("世世世\n[output truncated: 291 more bytes"), "{result}");
}

#[test]
fn structured_output_is_checked_against_its_schema() {
    let workspace = Workspace::new().guest("misdeclared");
    workspace.call_with(&[], "liar", json!({ "id": 1 })).ok();
    workspace.call_with(&[], "liar", json!({})).exits(1).says("does not fit its own schema");
}

#[test]
fn a_result_cannot_drive_the_terminal() {
    let workspace = ledger_workspace("");
    let text = "\u{1b}[2Ja\u{9b}b\u{202e}c\rd";
    let arguments = json!({ "text": text }).to_string();
    for args in [
        &["call", "repeat", &arguments][..],
        &["call", "--json", "repeat", &arguments],
        &["audit"],
        &["audit", "--json"],
    ] {
        let shown = workspace.run(args).ok().stdout;
        assert!(!shown.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']) && shown.contains("\\u202e"), "{shown:?}");
    }
    assert_eq!(workspace.call("repeat", json!({ "text": text }))["text"], text);
}
