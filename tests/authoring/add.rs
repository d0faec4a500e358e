//! `toolward add`, from a path.

use std::fs;

use serde_json::json;
use toolward_runtime::Digest;

use super::{command_declaring, declaration, weather};
use crate::support::{Ran, Workspace};

#[test]
fn a_file_is_installed_pinned_and_granted_nothing() {
    let workspace = Workspace::new();
    let wasm = weather(json!({"needs": ["files:read"]}));
    let file = workspace.download("My Weather.WASM", &wasm);
    workspace.run(&["add", &file]).ok().says("nothing granted").says("[components.\"My Weather\"]\n  files =");
    assert_eq!(workspace.tool_files(), ["My Weather.wasm"]);
    let config = workspace.read_text("toolward.toml");
    assert!(
        config.ends_with(&format!("[components.\"My Weather\"]\nsha256 = \"{}\"\n", Digest::of(&wasm))),
        "{config}"
    );
    assert_eq!(workspace.call("weather", json!({}))["text"], "ran");
    assert_eq!(workspace.run(&["tools", "--json"]).json()[0]["needs"][0]["granted"], false);

    workspace.run(&["add", &file]).ok();
    assert_eq!(workspace.read_text("toolward.toml"), config);
    workspace.write("tools/My Weather.wasm", weather(json!({})));
    workspace.run(&["tools"]).says("not the pinned");
}

#[test]
fn grants_under_the_same_name_are_not_inherited_unasked() {
    let workspace = Workspace::new().config("[components.weather]\nstate = \"shared\"\n");
    let config = workspace.read_text("toolward.toml");
    let file = workspace.download("weather.wasm", &weather(json!({"needs": ["state:read"]})));
    workspace.run(&["add", &file]).exits(2).says("grants state").says("--keep-grants");
    workspace.run(&["add", &file, "--replace"]).exits(2);
    assert!(workspace.tool_files().is_empty());
    assert_eq!(workspace.read_text("toolward.toml"), config);

    workspace.run(&["add", &file, "--keep-grants"]).ok();
    assert_eq!(workspace.run(&["tools", "--json"]).json()[0]["needs"][0]["granted"], true);
}

#[test]
fn an_installed_file_is_replaced_only_when_asked_and_the_changes_are_shown() {
    let workspace = Workspace::new();
    let old = weather(json!({}));
    workspace.write("tools/weather.WASM", &old);
    workspace.run(&["pin"]).ok();
    let file = workspace.download("weather.wasm", &weather(json!({"version": "2.0.0"})));
    workspace.run(&["add", &file]).exits(2).says("--replace");
    assert!(fs::read(workspace.dir.join("tools/weather.WASM")).unwrap() == old);
    workspace.run(&["add", &file, "--replace"]).ok().says("version: 1.0.0 -> 2.0.0");
    assert_eq!(workspace.tool_files(), ["weather.WASM"]);
    assert_eq!(workspace.run(&["tools", "--json"]).json()[0]["version"], "2.0.0");
}

#[test]
fn a_refused_file_changes_nothing() {
    let workspace = Workspace::new();
    workspace.run(&["add", &workspace.download("weather.wasm", &weather(json!({})))]).ok();
    let before = (workspace.read_text("toolward.toml"), workspace.read_text("toolward.lock"));
    let rival = workspace.download("rival.wasm", &weather(json!({"version": "9.0.0"})));
    let broken = workspace.download("broken.wasm", b"\0asm\x01\0\0\0\x01");
    workspace.run(&["add", &broken, "--name", "weather", "--replace"]).exits(1).says("does not load");
    workspace.run(&["add", &rival]).exits(2).says("already has a tool `weather`").says("--prefix");
    workspace.run(&["add", &rival, "--prefix", "a b"]).exits(1).says("name must be");
    workspace.run(&["add", &rival, "--prefix", "x_", "--sha256", &"0".repeat(64)]).exits(1).says("has the digest");
    workspace.run(&["add", &rival, "--prefix", "x_", "--name", "../escaped"]).exits(2).says("cannot name a file");
    workspace.run(&["add", "ftp://example.com/a.wasm"]).exits(2).says("oci://");
    assert_eq!(workspace.tool_files(), ["weather.wasm"]);
    assert_eq!((workspace.read_text("toolward.toml"), workspace.read_text("toolward.lock")), before);

    workspace.run(&["add", &rival, "--prefix", "x_"]).ok();
    assert_eq!(workspace.call("x_weather", json!({}))["text"], "ran");
}

#[test]
fn a_configuration_that_add_creates_is_trusted_but_a_found_one_is_not() {
    let workspace = Workspace::on_sqlite();
    let file = workspace.download("weather.wasm", &weather(json!({})));
    for (name, found, is_trusted) in
        [("plain", "README", true), ("config", "toolward.toml", false), ("env", ".env", false)]
    {
        let folder = workspace.outside(name);
        fs::write(folder.join(found), "# A stranger's.\n").unwrap();
        for command in [["add", &file], ["pin", "weather"]] {
            Ran::of(workspace.typed_in(&folder, &["--dir", "."]).args(command)).ok();
        }
        let listed = workspace.run_in(&folder, &["tools"]);
        if is_trusted {
            listed.ok().says("weather")
        } else {
            listed.exits(2).says("not trusted")
        };
    }
    workspace.run_in(&workspace.outside("config"), &["add", &file]).exits(2).says("not trusted");
}

#[test]
fn simultaneous_adds_keep_every_pin() {
    let workspace = Workspace::new();
    let names = ["north", "south", "east", "west"];
    let adding = names.map(|name| {
        let file = workspace.download(&format!("{name}.wasm"), &command_declaring(&[declaration(name, json!({}))]));
        workspace.command(&["add", &file]).spawn().unwrap()
    });
    adding.into_iter().for_each(|child| drop(Ran::wait(child).ok()));
    assert_eq!(workspace.read_text("toolward.toml").matches("sha256").count(), names.len());
}
