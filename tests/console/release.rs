//! The archive that `scripts/release` packs.

use std::process::{Command, Stdio};

use crate::support::{Ran, Workspace};

fn run(command: &mut Command) -> Ran {
    Ran::of(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped())).ok()
}

#[test]
#[ignore = "needs bash and tar"]
fn the_archive_runs_a_demo_with_no_other_program_at_hand() {
    let workspace = Workspace::on_sqlite();
    let (out, unpacked) = (workspace.outside("out"), workspace.outside("unpacked"));
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/release"));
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
    let mut demo = Command::new(unpacked.join("toolward"));
    run(demo.arg("demo").env_clear().env("PATH", "").env("HOME", workspace.outside("home")).current_dir(&unpacked));
}
