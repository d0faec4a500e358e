//! Python and JavaScript, whose tools start from a snapshot. The probes offer the same tools in both.

mod sdk;

use std::{env, fs, os::unix::fs::symlink, path::Path, sync::LazyLock};

use serde_json::json;

use super::{assert_mentions, edit};
use crate::support::{Ran, Workspace};

static PYTHON: LazyLock<Vec<u8>> = LazyLock::new(|| {
    built("python", |project| {
        fs::write(project.join("tool.py"), include_str!("../probes/tool.py")).unwrap();
        fs::write(project.join("requirements.txt"), "\u{feff}# A comment\r\nmarkdown==3.7\r\n").unwrap();
    })
});

/// Also holds the sample, and a package.
static TYPESCRIPT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    built("ts", |project| {
        fs::rename(project.join("tool.ts"), project.join("sample.ts")).unwrap();
        fs::write(project.join("tool.ts"), include_str!("../probes/tool.ts")).unwrap();
        let imports = "import sample from \"./sample\";\nimport ms from \"ms\";\n";
        let first = "export default [sample, probe(\"packaged\", [], () => ms(7_200_000)),";
        edit(&project.join("tool.ts"), "export default [", &format!("{imports}{first}"));
        fs::write(project.join("package.json"), r#"{"type": "module", "dependencies": {"ms": "2.1.3"}}"#).unwrap();
    })
});

fn built(language: &str, change: impl FnOnce(&Path)) -> Vec<u8> {
    let workspace = Workspace::new();
    workspace.run(&["new", "probe", "--lang", language]).ok();
    change(&workspace.dir.join("probe"));
    workspace.run(&["build", "probe"]).ok();
    fs::read(workspace.dir.join("tools/probe.wasm")).unwrap()
}

fn with_probe(wasm: &[u8], config: &str) -> Workspace {
    let workspace = Workspace::new().config(&format!("autonomy = \"autonomous\"\n{config}"));
    workspace.write("tools/probe.wasm", wasm);
    workspace
}

/// A PATH on which the named program cannot be found.
fn path_without(workspace: &Workspace, program: &str) -> std::ffi::OsString {
    let path = env::var_os("PATH").unwrap();
    let folders = env::split_paths(&path).enumerate().map(|(index, folder)| {
        if !folder.join(program).exists() {
            return folder;
        }
        let others = workspace.outside(&format!("path-{index}"));
        for entry in folder.read_dir().unwrap().flatten().filter(|entry| entry.file_name() != program) {
            symlink(entry.path(), others.join(entry.file_name())).unwrap();
        }
        others
    });
    env::join_paths(folders.collect::<Vec<_>>()).unwrap()
}

/// Goes from an empty folder to a call with the compiler left to install itself, then breaks the source.
fn assert_three_commands_work(language: &str, compiler: &str, (old, new): (&str, &str)) -> Ran {
    let workspace = Workspace::new();
    let (folder, path) = (workspace.outside("my tools"), path_without(&workspace, compiler));
    let build = || Ran::of(workspace.typed_in(&folder, &["build", "import"]).env("PATH", &path));
    workspace.run_in(&folder, &["new", "import", "--lang", language]).ok();
    build().ok();
    workspace.assert_sample_works(&folder, "import");
    edit(&folder.join(format!("import/tool.{language}")), old, new);
    let failed = build().exits(1);
    workspace.assert_sample_works(&folder, "import");
    failed
}

#[test]
#[ignore = "needs Python with pip"]
fn a_python_tool_takes_three_commands_and_a_mistake_is_traced_to_its_line() {
    let failed = assert_three_commands_work("py", "componentize-py", ("text: str", "text"));
    let failed = failed.says("File \"tool.py\", line 4").says("`text` needs a type hint");
    assert!(!failed.stderr.contains("_component.py"), "{}", failed.stderr);
}

#[test]
#[ignore = "needs Node.js with npm"]
fn a_javascript_tool_takes_three_commands_and_a_mistyped_key_stops_the_build() {
    assert_three_commands_work("js", "jco", ("risk:", "rsk:")).says("has the key `rsk`");
}

#[test]
#[ignore = "needs Node.js with npm"]
fn typescript_builds_with_its_sample_its_packages_and_its_file_helpers() {
    let workspace = with_probe(&TYPESCRIPT, "[components.probe]\nfiles = [{ path = \"out\", write = true }]");
    workspace.write("out/a.txt", "");
    workspace.run(&["trust"]).ok();
    workspace.assert_sample_works(&workspace.dir, "probe");
    assert_eq!(workspace.call("packaged", json!({}))["text"], "2h");
    let expected = json!({"roots": ["/out"], "entries": [{"name": "made", "isFolder": true}]});
    assert_eq!(workspace.call("folders", json!({}))["structured"], expected);
}

#[test]
#[ignore = "needs Python with pip"]
fn python_type_hints_and_docstrings_give_the_schema() {
    let tools = with_probe(&PYTHON, "").run(&["tools", "--json"]).ok().json();
    let tool = |name: &str| tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
    let (order, schema) = (tool("order"), &tool("order")["input_schema"]);
    assert_eq!([&order["description"], &order["risk"], &order["version"]], ["Places an order.", "low", "2.1.0"]);
    assert_eq!(schema["required"], json!(["lines", "day"]));
    assert_eq!(schema["properties"]["lines"]["description"], "What to order, on two lines.");
    let line = json!({
        "item": {"type": "string", "description": "What is ordered."},
        "count": {"type": "integer", "description": "How many.", "minimum": 1, "default": 1},
        "unit": {"type": "string", "enum": ["kg", "piece"], "default": "piece"},
        "tags": {"type": "array", "items": {"type": "string"}},
    });
    assert_eq!(schema["properties"]["lines"]["items"]["properties"], line);
    assert_eq!(
        schema["properties"]["day"],
        json!({"type": "string", "format": "date", "description": "When to send it."})
    );
    assert_eq!(schema["properties"].get("context"), None);
    assert_eq!(order["output_schema"]["required"], json!(["lines", "due", "user", "kinds"]));
    assert_eq!(tool("fail")["input_schema"]["properties"]["how"]["description"], "The kind of failure.");
    assert_eq!(tool("shout")["input_schema"]["properties"]["source"]["description"], "The file to read.");
}

#[test]
#[ignore = "needs Python with pip"]
fn python_arguments_arrive_as_their_hinted_types() {
    let workspace = with_probe(&PYTHON, "");
    let order = |day: &str, to| {
        let lines = json!([{"item": "tea", "count": 2.0, "unit": "kg", "tags": ["green"]}]);
        workspace.call("order", json!({"lines": lines, "day": day, "to": to}))
    };
    let expected = json!({
        "lines": [{"item": "tea", "count": 2, "unit": "kg", "tags": ["green"]}],
        "due": "2031-01-07",
        "user": "alice",
        "kinds": ["Line", "int", "Unit", "set", "Line"],
    });
    assert_eq!(order("2030-12-31", json!({"item": "box"}))["structured"], expected);
    assert_eq!(order("2030-12-31", json!({"city": "Oslo"}))["structured"]["kinds"][4], "dict");
    let refused = order("2030-02-30", json!(null));
    assert_eq!(refused["status"], "invalid");
    assert_mentions(&refused, "day");
}

#[test]
#[ignore = "needs Python with pip"]
fn python_imports_late_keeps_a_chosen_seed_and_survives_exit() {
    let workspace = with_probe(&PYTHON, "");
    assert_eq!(workspace.call("late", json!({}))["text"], "2031 e9 1 <table>");
    assert_eq!(workspace.call("fresh", json!({}))["structured"]["seeded"], 331);
    assert_mentions(&workspace.call("fail", json!({"how": "exit"})), "SystemExit: 3");
}
