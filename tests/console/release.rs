//! The archive that `scripts/release` packs.

use std::process::{Command, Stdio};

use crate::support::{Ran, Workspace};

fn run(command: &mut Command) -> Ran {
    Ran::of(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped())).ok()
}

#[test]
#[ignore = "needs bash, tar and Python with pip"]
fn the_archive_runs_a_demo_and_python_with_no_other_program_at_hand() {
    let workspace = Workspace::on_sqlite();
    let (out, unpacked) = (workspace.outside("out"), workspace.outside("unpacked"));
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/release"));
    script.args(["--cache", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache")]);
    let packed = run(script.args(["--binary", env!("CARGO_BIN_EXE_toolward"), "--out"]).arg(out));
    run(Command::new("tar").args(["-xzf", packed.stdout.trim(), "--strip-components=1"]).current_dir(&unpacked));
    for file in [
        "LICENSE-MIT",
        "LICENSE-APACHE",
        "completions/toolward.bash",
        "completions/_toolward",
        "completions/toolward.fish",
    ] {
        assert!(std::fs::metadata(unpacked.join(file)).expect(file).len() > 500, "{file}");
    }
    let home = workspace.outside("home");
    let toolward = |arguments: &[&str]| {
        let mut command = Command::new(unpacked.join("toolward"));
        run(command.args(arguments).env_clear().env("PATH", "").env("HOME", &home).current_dir(&unpacked))
    };
    toolward(&["demo"]);
    toolward(&["call", "--user", "alice", "--python", "run_python", r#"{"code": "6 * 7"}"#]).says("42");
}
