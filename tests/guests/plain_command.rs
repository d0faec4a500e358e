//! A WASI command with no bindings.

use std::{env, io, process::ExitCode};

const TOOLS: &str = r#"[
  {"name": "shout", "description": "Returns its arguments in capitals.", "input_schema": {"type": "object"}, "risk": "safe"},
  {"name": "measure", "description": "Counts the bytes of its arguments.", "input_schema": {"type": "object"},
   "output_schema": {"type": "object", "required": ["bytes"]}, "risk": "safe", "version": "2.1.0"},
  {"name": "read_note", "description": "Reads a file.", "input_schema": {"type": "object"}, "risk": "safe",
   "needs": ["files:read"]},
  {"name": "gush", "description": "Prints without end.", "input_schema": {"type": "object"}, "risk": "safe"}
]"#;

fn main() -> ExitCode {
    let printed = match Vec::from_iter(env::args().skip(1)).join(" ").as_str() {
        "describe" => Ok(TOOLS.to_owned()),
        "call shout" => io::read_to_string(io::stdin()).map(|arguments| arguments.to_uppercase()),
        "call measure" => {
            io::read_to_string(io::stdin()).map(|arguments| format!("{{\"bytes\": {}}}", arguments.len()))
        }
        "call read_note" => std::fs::read_to_string("/notes/note.txt"),
        _ => loop {
            println!("{}", "x".repeat(100_000));
        },
    };
    match printed {
        Ok(printed) => println!("{printed}"),
        Err(error) => {
            eprintln!("no luck: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
