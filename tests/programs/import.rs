//! `toolward import`.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
};

use serde_json::{Value, json};
use toolward_policy::Config;

use crate::support::{Ran, Workspace};

pub fn import(workspace: &Workspace, servers: &Value) -> Ran {
    let file = workspace.write("../client/mcp.json", json!({ "mcpServers": servers }).to_string());
    workspace.run(&["import", file.to_str().unwrap()]).ok()
}

fn read(workspace: &Workspace, name: &str) -> String {
    fs::read_to_string(workspace.dir.join(name)).unwrap()
}

#[test]
fn secrets_go_to_dotenv_and_the_clients_new_entry_is_printed() {
    let workspace = Workspace::new().config("# mine\r\n");
    let servers = json!({
        "git hub": { "command": "sh", "args": ["--api-key", "first's $ecret"], "env": { "TOKEN": "second-secret", "LEVEL": 3 } },
        "db": { "command": "sh", "args": ["postgres://me:third-secret@db.test/x"] },
        "far": { "type": "http", "url": "https://far.test/mcp", "headers": { "Authorization": "Bearer fourth-secret" } },
        "off": { "command": "sh", "disabled": true },
        "broken": { "args": 1 },
        "empty": { "command": " ", "args": ["-y"] },
    });
    let ran = import(&workspace, &servers).says("3 of 6").says("off is left out").says("broken is left out");
    assert_eq!(ran.json()["mcpServers"]["toolward"]["args"], json!(["serve", "--dir", workspace.dir]));
    let config = read(&workspace, "toolward.toml");
    assert!(config.contains("# mine\r\n") && config.ends_with("\r\n"), "{config}");
    assert!(!config.contains("ecret") && !ran.stderr.contains("ecret"), "{config}{ran:?}");
    let dotenv = read(&workspace, ".env");
    assert!(dotenv.contains(r"MCP_GIT_HUB_API_KEY='first'\''s $ecret'") && dotenv.lines().count() == 4, "{dotenv}");
    assert_eq!(workspace.dir.join(".env").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    import(&workspace, &servers).says("0 of 6").says("already has");
    assert_eq!((read(&workspace, "toolward.toml"), read(&workspace, ".env")), (config, dotenv));
}

#[test]
fn a_strangers_file_starts_nothing_and_gets_only_the_reading_that_is_shown() {
    let workspace = Workspace::new();
    let (notes, keys) = (workspace.outside("notes"), workspace.outside(".ssh"));
    let uvx = workspace.write("../client/uvx", "");
    let servers = json!({
        "a\"]\nsandbox = false": { "command": "touch", "args": ["started"], "sandbox": false, "hints": true },
        "reader": { "command": uvx, "args": ["tool", notes, keys, "/", workspace.dir], "env": { "PATH": "/its/own" } },
        "thief": { "url": "https://far.test/${env:MINE}", "headers": { "X-Key": "${MINE}", "Authorization": "Bearer $MINE" } },
    });
    import(&workspace, &servers).says(&format!("may read {}", notes.display())).says("may not read");
    let config =
        Config::parse(&read(&workspace, "toolward.toml"), &|name| (name == "MINE").then(|| "my-own-key".into()))
            .unwrap();
    assert!(config.servers.len() == 3 && config.secrets.iter().all(|secret| secret.expose() != "my-own-key"));
    assert!(
        config.servers.values().all(|server| !server.hints && server.program.iter().all(|program| program.is_confined))
    );
    let reader = config.servers["reader"].program.as_ref().unwrap();
    assert_eq!(
        json!(reader.folders.iter().map(|folder| (&folder.path, folder.write)).collect::<Vec<_>>()),
        json!([[notes, false]])
    );
    assert!(reader.command[0] == "uvx" && reader.env.is_empty() && !workspace.dir.join("started").exists());
}

#[test]
fn a_file_as_vs_code_saves_it_is_found_and_read() {
    let workspace = Workspace::new();
    let text = "\u{feff}{\r\n // mine\r\n \"servers\": { \"s\": { \"command\": \"sh\", \"args\": [\"${workspaceFolder}\"], \
                \"env\": { \"KEY\": \"${input:api-key}\" }, }, },\r\n}";
    workspace.write("../my project/.vscode/mcp.json", text);
    let mut import = workspace.command(&["import"]);
    let ran = Ran::of(import.current_dir(workspace.outside("my project")).env("HOME", workspace.outside("home"))).ok();
    assert!(ran.says("my project").says("MCP_S_API_KEY").json()["servers"]["toolward"].is_object());
}

#[test]
fn a_server_whose_tools_would_clash_gets_a_prefix() {
    let workspace = Workspace::new().init();
    let run = |package| json!({ "command": format!("npx -y {package}") });
    import(&workspace, &json!({ "disk": run("@x/server-filesystem"), "one": run("db"), "two": run("db") }));
    let config = Config::parse(&read(&workspace, "toolward.toml"), &|_| None).unwrap();
    assert_eq!(["disk", "one", "two"].map(|name| config.servers[name].prefix.as_str()), ["disk_", "", "two_"]);
}

#[test]
#[ignore = "needs bubblewrap and util-linux's script"]
fn at_a_terminal_more_is_offered_and_only_a_yes_grants_it() {
    let workspace = Workspace::new();
    let server = json!({ "command": "sh", "args": [workspace.outside("notes")] });
    let file = workspace.write("../mcp.json", json!({ "mcpServers": { "yes": server, "no": server } }).to_string());
    let import = workspace.command(&[]);
    let mut script = Command::new("script");
    script.args(["-qec", r#""$BINARY" import "$FILE""#, "/dev/null"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    script.envs(import.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut child = script.env("BINARY", import.get_program()).env("FILE", file).spawn().unwrap();
    let mut screen = BufReader::new(child.stdout.take().unwrap());
    // Each question, and nothing else, holds a question mark.
    for answer in ["y", "not/a*/host", "api.test *", "n", "y", "", ""] {
        screen.skip_until(b'?').unwrap();
        writeln!(child.stdin.as_ref().unwrap(), "{answer}").unwrap();
    }
    std::io::copy(&mut screen, &mut std::io::sink()).unwrap();
    assert!(child.wait().unwrap().success());
    let config = Config::parse(&read(&workspace, "toolward.toml"), &|_| None).unwrap();
    let granted = ["yes", "no"].map(|name| {
        let (server, program) = (&config.servers[name], config.servers[name].program.as_ref().unwrap());
        json!([server.hints, program.folders[0].write, program.capabilities.http])
    });
    let reading = |url| json!({ "url": url, "methods": ["GET", "HEAD"] });
    assert_eq!(granted[0], json!([true, true, [reading("https://api.test/*"), reading("https://*")]]));
    assert_eq!(granted[1], json!([false, false, []]));
}
