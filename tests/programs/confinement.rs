//! What a confined server can and cannot reach. Every target is a file, socket or process of the test's own.

use std::{
    fs,
    net::TcpListener,
    os::unix::{
        fs::symlink,
        net::{UnixDatagram, UnixListener},
        process::CommandExt,
    },
    process::Command,
};

use rustix::process::{Signal, geteuid};
use serde_json::json;

use super::{AUTONOMOUS, PYTHON, assert_says, is_running, probing, risks, shell, unique_seconds};
use crate::{
    mcp::serving::Piped,
    support::{Ran, Workspace, eventually},
};

const TOKEN: &str = "the-real-token-value";
const NOBODY: u32 = 65534;

/// `as_user` is someone other than the one who runs the tests.
fn only_what_was_granted_works(as_user: Option<u32>) {
    let workspace = Workspace::on_sqlite();
    let (readable, writable) = (workspace.outside("readable"), workspace.outside("writable"));
    let secrets = [
        "../outside/secret.txt",
        "../readable/.env",
        "../readable/deep/.ssh/id_ed25519",
        "../writable/.env",
        "../writable/.docker/config.json",
        "../writable/other/.toolward/store.db",
        ".toolward/precious",
        "notes.txt",
    ];
    let mut secrets = secrets.map(|path| workspace.write(path, "precious")).to_vec();
    for open in ["../readable/open.txt", "../writable/.git/HEAD", "../writable/other/toolward.toml"] {
        workspace.write(open, "precious");
    }
    symlink(&secrets[0], readable.join("link")).unwrap();
    secrets
        .extend([workspace.write(".env", format!("# precious\nTOKEN={TOKEN}\n")), workspace.dir.join("toolward.toml")]);
    workspace.write("probe.py", super::PROBE);
    workspace.set_config(&format!(
        r#"# precious
        {AUTONOMOUS}[servers.probe]
        command = ["{PYTHON}", "probe.py", ".env", "toolward.toml"]
        files = [{{ path = "../readable" }}, {{ path = "../writable", write = true }}]
        http = [{{ url = "http://127.0.0.1:1/*", headers = {{ Authorization = "Bearer ${{TOKEN}}" }} }}]"#
    ));
    let port = TcpListener::bind("127.0.0.1:0").unwrap();
    let (socket, datagrams) = (writable.join("socket"), writable.join("datagrams"));
    let _sockets = (UnixListener::bind(&socket).unwrap(), UnixDatagram::bind(&datagrams).unwrap());
    let given = json!({
        "readable": readable, "writable": writable, "secrets": secrets, "token": String::from_iter(TOKEN.chars().rev()),
        "port": port.local_addr().unwrap().port(), "socket": socket, "datagrams": datagrams, "pid": std::process::id(),
    });
    let code =
        format!("import sys; sys.argv.append({})\n{}", json!(given.to_string()), include_str!("servers/hostile.py"));

    // `script` gives the host a terminal.
    let root = workspace.dir.parent().unwrap();
    let mut host = Command::new("script");
    host.args(["-qec", r#""$BINARY" --dir . call shell "$ARGUMENTS""#, "/dev/null"]).current_dir(&workspace.dir);
    host.env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin").env("HOME", workspace.outside("home"));
    host.env("ARGUMENTS", json!({ "python": code }).to_string()).env("BINARY", env!("CARGO_BIN_EXE_toolward"));
    if let Some(user) = as_user {
        fs::copy(env!("CARGO_BIN_EXE_toolward"), root.join("toolward")).unwrap();
        assert!(Command::new("chown").args(["-hR", &user.to_string()]).arg(root).status().unwrap().success());
        host.env("BINARY", root.join("toolward")).uid(user).gid(user);
    }
    let ran = Ran::fed(host.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped()), "").ok();
    let worked: Vec<&str> = ran.stdout.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    assert_eq!(worked, ["read its folder", "read .git", "write its folder"]);
    assert!(writable.join("new.txt").exists());
}

#[test]
#[ignore = "needs bubblewrap, Python and util-linux's script"]
fn a_hostile_server_gets_only_what_was_granted_as_root_and_as_an_ordinary_user() {
    only_what_was_granted_works(None);
    if geteuid().is_root() {
        only_what_was_granted_works(Some(NOBODY));
    }
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn nothing_that_a_server_started_outlives_a_host_that_is_killed() {
    let (workspace, seconds) = (probing(""), unique_seconds());
    let mut client = Piped::start(&workspace);
    client.call("shell", json!({ "sh": format!("setsid sleep {seconds} >/dev/null 2>&1 &") }));
    eventually("it runs", || is_running(&seconds).then_some(()));
    client.process.signal(Signal::KILL);
    eventually("it has ended", || (!is_running(&seconds)).then_some(()));
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn a_home_folder_lasts_only_with_state() {
    for (grant, second) in [("", "x\n"), ("state = \"shared\"", "x\nx\n")] {
        let workspace = probing(grant);
        shell(&workspace, "echo x >> ~/count");
        assert_eq!(shell(&workspace, "echo x >> ~/count; cat ~/count")["text"], second);
    }
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn a_variable_reaches_the_program_and_not_bubblewrap() {
    let workspace = probing("env = { LD_SHOW_AUXV = \"1\", PLAIN = \"a b\" }");
    assert_says(&shell(&workspace, "echo $PLAIN$CARGO_PKG_NAME$TOOLWARD_DIR."), "ok", "a b.");
    let outer = shell(&workspace, "cat /proc/1/environ");
    assert!(!outer["text"].as_str().unwrap().contains("PLAIN"), "{outer}");
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn risk_follows_from_the_grants_and_from_hints_that_are_believed() {
    for (grants, expected) in [
        ("files = [{ path = \"data\" }]", ["safe", "safe"]),
        ("state = \"shared\"", ["low", "low"]),
        ("files = [{ path = \"data\", write = true }]", ["high", "high"]),
        ("files = [{ path = \"data\", write = true }]\nhints = true", ["high", "safe"]),
        ("http = [{ url = \"https://*\" }]\nhints = true", ["low", "low"]),
        ("sandbox = false", ["high", "high"]),
        ("sandbox = false\n[tools.\"*o*\"]\nrisk = \"low\"", ["high", "low"]),
    ] {
        let workspace = probing(grants);
        workspace.write("data/a", "");
        assert_eq!(risks(&workspace, &["shell", "look"]), expected, "{grants}");
    }
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn a_pin_covers_a_hint_that_is_believed() {
    let workspace = probing("hints = true");
    workspace.run(&["pin"]).ok();
    workspace.write("probe.py", super::PROBE.replace("True}", "False}"));
    workspace.run(&["tools"]).says("\"look\" is withheld");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_server_that_relied_on_its_users_rights_is_told_both_fixes() {
    let workspace = Workspace::new().config("[servers.old]\ncommand = [\"sh\", \"-c\", \"cat notes.txt\"]");
    workspace.write("notes.txt", "");
    workspace.run(&["tools"]).says("notes.txt: No such file").says("`files`").says("`sandbox = false`");
}

#[test]
fn without_bubblewrap_nothing_starts_and_both_fixes_are_named() {
    let workspace = Workspace::new().config("[servers.s]\ncommand = [\"/usr/bin/touch\", \"started\"]");
    Ran::of(workspace.command(&["tools"]).env("PATH", "/nowhere")).says("install bubblewrap").says("`sandbox = false`");
    assert!(!workspace.dir.join("started").exists());
}

#[test]
fn a_grant_that_cannot_hold_for_a_program_is_refused() {
    for (grant, cause) in [
        ("files = [{ path = \"data/{user}\" }]", "same for all users"),
        ("http = [{ url = \"https://a.test/{user}/*\" }]", "same for all users"),
        ("state = \"per-user\"", "same for all users"),
        ("files = [{ path = \"data\" }]\nsandbox = false", "limit nothing"),
    ] {
        probing(grant).run(&["tools"]).exits(2).says(cause);
    }
}
