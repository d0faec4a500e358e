//! `new`, `build`, `check`, `add` and `pin`, and the SDKs that they hand out.

mod add;
mod check;
mod compiled;
mod pin;
mod projects;
mod registry;
mod scripted;
mod shipping;
mod testing;

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

use crate::support::{Ran, Workspace};

/// A declaration that `check` finds no fault with, changed by `overrides`.
fn declaration(name: &str, overrides: Value) -> Value {
    let mut tool = json!({
        "name": name,
        "version": "1.0.0",
        "description": "Looks up the weather in a city.",
        "input_schema": {"type": "object", "properties": {"city": {"type": "string", "description": "Its name."}}},
        "risk": "safe",
    });
    tool.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    tool
}

/// A WASI command that declares these tools, and answers every call with `ran`.
fn command_declaring(tools: &[Value]) -> Vec<u8> {
    let described = Value::from(tools).to_string();
    let data: String = described.bytes().map(|byte| format!("\\{byte:02x}")).collect();
    wat::parse_str(format!(
        r#"(module
          (import "wasi_snapshot_preview1" "args_sizes_get" (func $count (param i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
          (memory (export "memory") 1)
          (data (i32.const 32) "ran")
          (data (i32.const 64) "{data}")
          (func $print (param $start i32) (param $length i32)
            (i32.store (i32.const 8) (local.get $start))
            (i32.store (i32.const 12) (local.get $length))
            (drop (call $write (i32.const 1) (i32.const 8) (i32.const 1) (i32.const 16))))
          (func (export "_start")
            (drop (call $count (i32.const 0) (i32.const 4)))
            (if (i32.eq (i32.load (i32.const 0)) (i32.const 2))
              (then (call $print (i32.const 64) (i32.const {})))
              (else (call $print (i32.const 32) (i32.const 3))))))"#,
        described.len()
    ))
    .unwrap()
}

/// A file with the one tool `weather`.
fn weather(overrides: Value) -> Vec<u8> {
    command_declaring(&[declaration("weather", overrides)])
}

impl Workspace {
    /// The binary as a user starts it in `folder`: with no `--dir`.
    fn typed_in(&self, folder: &Path, args: &[&str]) -> Command {
        let mut command = self.command_in(folder);
        command.args(args);
        command
    }

    fn run_in(&self, folder: &Path, args: &[&str]) -> Ran {
        Ran::of(&mut self.typed_in(folder, args))
    }

    /// Saves a file beside the workspace, and returns its path.
    fn download(&self, name: &str, bytes: &[u8]) -> String {
        let file = self.outside("downloads").join(name);
        fs::write(&file, bytes).unwrap();
        file.to_str().unwrap().to_owned()
    }

    fn read_text(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    fn tool_files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.dir.join("tools")).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The arguments of the calls that the host tried twice.
    fn retried(&self) -> Vec<Value> {
        let records = self.audit(&[]).into_iter().filter(|record| record["attempts"] == 2);
        records.map(|record| record["arguments"].clone()).collect()
    }

    /// Calls the sample tool of a new project, from `folder`, with text that is awkward in JSON.
    fn assert_sample_works(&self, folder: &Path, name: &str) {
        let call =
            |arguments: String| Ran::fed(&mut self.typed_in(folder, &["call", "--json", name, "-"]), arguments).json();
        let result = call(r#"{"text": "a\"b\\c\/ \u00e9é\u20ac\ud83d\ude00\u0000{x}\ty"}"#.into());
        assert_eq!(result["text"], "a\"b\\c/ éé€😀\0{x}\ty (words: 3)", "{result}");
        let long = call(json!({"text": format!("x{}y", " ".repeat(60_000))}).to_string());
        assert!(long["text"].as_str().unwrap().ends_with(" y (words: 2)"), "{:.200}", long.to_string());
        let refused = call(json!({"text": " "}).to_string());
        assert_ne!(refused["status"], "ok");
        assert_mentions(&refused, "the text has no words");
    }
}

#[track_caller]
fn assert_mentions(result: &Value, text: &str) {
    assert!(result["text"].as_str().unwrap().contains(text), "{text:?} is not in {result}");
}

/// Replaces text that must be in the file.
fn edit(file: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(file).unwrap();
    assert!(text.contains(old), "{old:?} is not in {text}");
    fs::write(file, text.replace(old, new)).unwrap();
}
