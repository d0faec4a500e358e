//! `update`, `install` and `remove`, with files from a path.

use std::fs;

use serde_json::{Value, json};

use super::{command_declaring, declaration, weather};
use crate::support::{Workspace, guests::guest};

impl Workspace {
    /// Another workspace with only the files that a team commits.
    pub(super) fn cloned(&self) -> Workspace {
        let clone = Workspace::on_sqlite();
        fs::remove_dir(clone.dir.join("tools")).unwrap();
        for file in ["toolward.toml", "toolward.lock"] {
            clone.write(file, self.read_text(file));
        }
        clone
    }

    pub(super) fn version(&self) -> Value {
        self.run(&["tools", "--json"]).ok().json()[0]["version"].clone()
    }
}

#[test]
fn an_update_shows_what_changes_and_installs_it_only_after_a_yes() {
    let workspace = Workspace::new().config("[components.weather]\nstate = \"shared\"\n");
    let file = workspace.download("weather.wasm", &weather(json!({})));
    workspace.run(&["add", &file, "--keep-grants"]).ok();
    workspace.run(&["update"]).ok().says("up to date");

    workspace.download("weather.wasm", &weather(json!({"version": "2.0.0", "needs": ["state:read"]})));
    let before = workspace.read_text("toolward.lock");
    let shown = workspace.run(&["update"]).exits(1).says("version: 1.0.0 -> 2.0.0").says("needs: [] -> [state:read]");
    shown.says("keep its grants: state").says(&file).says("--yes");
    assert_eq!(workspace.run(&["update", "--check", "--json"]).exits(1).json()[0]["status"], "available");
    assert_eq!((workspace.version(), workspace.read_text("toolward.lock")), (json!("1.0.0"), before));

    workspace.run(&["update", "weather", "--yes"]).ok().says("version: 1.0.0 -> 2.0.0");
    workspace.download("weather.wasm", b"damaged");
    workspace.run(&["update", "--yes"]).exits(1).says("does not load");
    workspace.run(&["update", "wether"]).exits(2).says("weather");
    assert_eq!(workspace.version(), "2.0.0");
}

#[test]
fn a_replacement_is_shown_before_it_is_installed_even_if_nothing_was_pinned() {
    let workspace = Workspace::new();
    workspace.write("tools/weather.wasm", weather(json!({})));
    let file = workspace.download("weather.wasm", &weather(json!({"risk": "high"})));
    let said = workspace.run(&["add", &file, "--replace"]).ok().stderr;
    assert!(said.find("risk: safe -> high").unwrap() < said.find("Added").unwrap(), "{said}");
}

#[test]
fn a_clone_gets_only_the_pinned_bytes_and_needs_no_secrets_for_that() {
    let workspace = Workspace::on_sqlite().config("[components.calculator]\nenv = { KEY = \"${ONLY_IN_DOTENV}\" }\n");
    workspace.write(".env", "ONLY_IN_DOTENV=value");
    let file = workspace.download("weather.wasm", &weather(json!({})));
    workspace.run(&["add", &file]).ok();
    workspace.run(&["pin", "weather"]).ok();
    let clone = workspace.cloned();
    clone.run(&["install"]).ok().says("weather: installed");
    assert_eq!(clone.tool_files(), ["calculator.wasm", "weather.wasm"]);

    let own_build = clone.write("tools/weather.wasm", "my build");
    clone.run(&["install"]).exits(1).says("--replace").says("calculator: present");
    assert_eq!(fs::read(&own_build).unwrap(), b"my build");
    clone.run(&["install", "--replace"]).ok();
    assert!(fs::read(&own_build).unwrap() == weather(json!({})));

    workspace.download("weather.wasm", &weather(json!({"version": "6.6.6"})));
    let clone = workspace.cloned();
    clone.run(&["install"]).exits(1).says("not the pinned file");
    assert_eq!(clone.tool_files(), ["calculator.wasm"]);

    clone.write("toolward.lock", "<<<<<<< HEAD\n");
    clone.run(&["install"]).exits(2).says("toolward.lock is damaged");
    clone.write("toolward.lock", "");
    clone.set_config("[components.\"../calculator\"]\n[components.mine]");
    clone.run(&["install"]).exits(1).says("cannot name a file").says("does not say where");
}

#[test]
fn a_component_is_removed_with_what_is_only_about_it() {
    let workspace = Workspace::on_sqlite();
    let kept = "[components.alerts]\n# state = \"shared\"\n";
    let rule = |tool: &str| format!("\n[[rules]]\ntool = \"{tool}\"\nthen = \"ask\"\n");
    let its_own = "\n[components.weather]\nstate = \"shared\"\n\n[tools.weather]\nrisk = \"low\"\n";
    workspace.set_config(&format!("{kept}{its_own}{}{}{}", rule("weather"), rule("*"), rule("wea*")));
    workspace.write("tools/alerts.wasm", command_declaring(&[declaration("alerts", json!({}))]));
    workspace.run(&["add", &workspace.download("weather.wasm", &weather(json!({}))), "--keep-grants"]).ok();

    let before = workspace.read_text("toolward.toml");
    workspace.run(&["remove", "weather"]).exits(2).says("nothing was removed").says("`wea*` matches no tool");
    assert_eq!((workspace.tool_files().len(), workspace.read_text("toolward.toml")), (2, before.clone()));

    workspace.write("toolward.toml", before.replace(&rule("wea*"), ""));
    workspace.run(&["remove", "tools/weather.wasm"]).ok().says("[tools.weather]").says("the rule for weather");
    assert_eq!(workspace.read_text("toolward.toml"), format!("{kept}{}", rule("*")));
    assert_eq!(workspace.tool_files(), ["alerts.wasm"]);
    assert!(!workspace.read_text("toolward.lock").contains("weather"));
    workspace.run(&["tools"]).ok();
    workspace.run(&["remove", "weather"]).exits(2).says("no component");
}

#[test]
fn a_plain_component_is_described_by_the_doc_comments_of_its_wit() {
    let workspace = Workspace::on_sqlite();
    let file = workspace.download("shapes.wasm", &fs::read(guest("plain_functions")).unwrap());
    workspace.run(&["check", &file]).ok().says("Calls the function `divide`").says("--wit");
    let wit = "package example:shapes;\r\nworld shapes {\r\n  /// Divides one whole number by another.\r\n  export divide: func();\r\n}";
    workspace.run(&["add", &file, "--wit", &workspace.download("bad.wit", b"world {")]).exits(2).says("bad.wit");
    workspace.run(&["add", &file, "--wit", &workspace.download("world.wit", wit.as_bytes())]).ok();
    workspace.run(&["update"]).ok().says("up to date");
    let clone = workspace.cloned();
    clone.run(&["install"]).ok();
    clone.run(&["tools", "--json"]).ok().says("Divides one whole number by another.");
}
