//! What an author meets before the first call: a build that cannot work, and tests under pytest.

use std::{
    env,
    fs::File,
    process::{Command, Stdio},
};

use crate::support::{Ran, Workspace};

fn new_project() -> Workspace {
    let workspace = Workspace::on_sqlite();
    workspace.run(&["new", "sample", "--lang", "python"]).ok();
    workspace
}

#[test]
#[ignore = "needs Python with pip"]
fn a_package_that_needs_c_stops_the_build_with_one_line() {
    let workspace = new_project();
    workspace.write("sample/requirements.txt", "numpy");
    workspace.write("sample/tool.py", "import json\nimport numpy\n");
    let failed = workspace.run(&["build", "sample"]).exits(1);
    let (_, error) = failed.stderr.split_once("error: ").unwrap();
    assert_eq!(error.lines().count(), 1, "{error}");
    assert!(error.contains("tool.py:2: numpy needs compiled C code") && error.contains("[servers]"), "{error}");
}

#[test]
#[ignore = "needs Python with pip"]
fn too_much_data_stops_the_build_and_the_largest_file_is_named() {
    let workspace = new_project();
    File::create(workspace.dir.join("sample/dump.bin")).unwrap().set_len(65 << 20).unwrap();
    workspace.run(&["build", "sample"]).exits(1).says("such as dump.bin");
}

#[test]
#[ignore = "needs pytest, requests and httpx, at PYTEST_PROGRAM"]
fn the_templates_tests_pass_and_the_fake_host_answers_each_client() {
    let workspace = new_project();
    workspace.write("sample/test_fake_host.py", include_str!("test_fake_host.py"));
    let mut pytest = Command::new(env::var_os("PYTEST_PROGRAM").expect("PYTEST_PROGRAM names pytest"));
    pytest.arg("--verbose").current_dir(workspace.dir.join("sample")).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ran::of(&mut pytest).ok().says("test_it_counts_words PASSED").says("test_state_is_a_dict PASSED");
}
