use serde_json::json;

use super::{GRANTS, configure, ledger, ledger_workspace, with_ledger};
use crate::support::Workspace;

#[test]
fn a_mistyped_restriction_is_an_error_at_its_line_with_the_nearest_name() {
    let workspace = with_ledger(Workspace::on_sqlite(), "");
    let rule = |rest: &str| format!("[[rules]]\ntool = \"pay\"\nthen = \"ask\"\n{rest}");
    let cases = [
        ("autonomy = \"supervized\"".to_owned(), 1, "`supervised`?"),
        ("[tools.pay]\nmax_call = 1".to_owned(), 2, "`max_calls`?"),
        ("\n[tools.pya]\nmax_calls = 1".to_owned(), 2, "no tool `pya`"),
        ("[components.ledgr]".to_owned(), 1, "`ledger`?"),
        ("[tools.pay]\nbind = { ordr = \"user\" }".to_owned(), 2, "`order`?"),
        ("[tools.pay]\nfallback = \"mirorr\"".to_owned(), 2, "`mirror`?"),
        ("[tools.pay]\nrate = \"often\"".to_owned(), 2, "60/min"),
        ("[limits]\ntime = 30".to_owned(), 2, "with its unit"),
        ("[[rules]]\nthen = \"deny\"\ntool = \"pays_*\"".to_owned(), 3, "matches no tool"),
        (rule("when = \"args.amount >\""), 4, "not valid CEL"),
        (rule("when = \"arg.amount > 1\""), 4, "`args`?"),
        (rule("when = \"args.order.startWith('x')\""), 4, "no function `startWith`"),
        (rule("when = \"has(args.amout)\""), 4, "`amount`?"),
        (rule("approvals = 2\napprovers = [\"carol\", \"carol\"]"), 4, "that many different people"),
        ("[model]\nname = \"${NOT_SET_ANYWHERE}\"".to_owned(), 2, "NOT_SET_ANYWHERE is not set"),
    ];
    for (config, line, hint) in cases {
        configure(&workspace, &config);
        workspace
            .call_with(&[], "note", json!({ "text": "x" }))
            .exits(2)
            .says(&format!("toolward.toml:{line}:"))
            .says(hint);
    }
    assert!(ledger(&workspace).is_empty());
}

#[test]
fn an_unmatched_name_is_a_warning_while_a_component_is_unavailable() {
    let workspace = ledger_workspace("[tools.elsewhere]\nmax_calls = 1");
    workspace.write("tools/broken.wasm", "junk");
    workspace.call_with(&[], "repeat", json!({})).ok().says("no tool `elsewhere`");
}

#[test]
fn files_saved_on_windows_mean_the_same() {
    let workspace = with_ledger(Workspace::on_sqlite(), "");
    let config = "[[rules]]\ntool = \"repeat\"\nthen = \"deny\"\nwhen = \"\"\"\nargs.text\n== 'x'\"\"\"\n";
    let config = format!("\u{feff}{config}{}", GRANTS.replace("\"out\"", "\"${OUT}\"")).replace('\n', "\r\n");
    workspace.write("toolward.toml", &config);
    workspace.write(".env", "\u{feff}OUT=out\r\nOTHER=1\r\n");
    workspace.call_with(&[], "repeat", json!({ "text": "x" })).exits(3);
    workspace.call_with(&[], "note", json!({ "text": "x" })).ok();
    assert_eq!(ledger(&workspace), ["note x"]);

    workspace.write("toolward.toml", config.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    workspace.run(&["tools"]).exits(2).says("save it as UTF-8");
}

#[test]
fn an_error_in_a_line_that_holds_a_secret_does_not_show_it() {
    let workspace = Workspace::on_sqlite();
    workspace.write(".env", "A=1\nKEY='hunter2 hunter2\n");
    assert!(!workspace.run(&["tools"]).exits(2).says(".env:2").stderr.contains("hunter2"));
    workspace.write(".env", "");
    workspace.set_config("[[components.a.http]]\nheaders = { Authorization = \"hunter2\" \n");
    assert!(!workspace.run(&["tools"]).exits(2).says("toolward.toml:2").stderr.contains("hunter2"));
}

#[test]
fn a_link_to_a_missing_configuration_is_not_the_same_as_none() {
    let workspace = Workspace::on_sqlite().guest("basic");
    std::os::unix::fs::symlink("moved.toml", workspace.dir.join("toolward.toml")).unwrap();
    workspace.run(&["tools"]).exits(2).says("cannot read");
}
