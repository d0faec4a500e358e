//! Declares the tools in `tools.json`, and does nothing when one is called: only the gate's decision is measured.

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("describe") => print!("{}", include_str!("tools.json")),
        _ => print!("The call ran."),
    }
}
