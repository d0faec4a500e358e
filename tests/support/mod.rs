//! A temporary workspace, and the binary run in it.

pub mod guests;
pub mod mirror;
mod postgres;
pub mod terminal;

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::Value;
use tempfile::TempDir;

pub struct Workspace {
    /// Holds the workspace, and the user's home beside it.
    root: TempDir,
    pub dir: PathBuf,
    /// The line of configuration that chooses PostgreSQL, when the tests run on it.
    store: String,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Workspace {
    /// An empty workspace. With `TOOLWARD_TEST_STORE=postgres`, its store is PostgreSQL.
    pub fn new() -> Self {
        if std::env::var("TOOLWARD_TEST_STORE").is_ok_and(|store| store == "postgres") {
            Self::on_postgres()
        } else {
            Self::on_sqlite()
        }
    }

    pub fn on_sqlite() -> Self {
        let root = tempfile::Builder::new().prefix("toolward test ").tempdir().unwrap();
        let dir = root.path().canonicalize().unwrap().join("workspace");
        fs::create_dir_all(dir.join("tools")).unwrap();
        Self { root, dir, store: String::new() }
    }

    /// An empty workspace with a schema of its own on the server at `TOOLWARD_TEST_POSTGRES`.
    pub fn on_postgres() -> Self {
        Self { store: format!("store = {:?}\n", postgres::fresh_store()), ..Self::on_sqlite() }.config("")
    }

    /// Builds `tests/guests/NAME` and drops it into `tools/`.
    pub fn guest(self, name: &str) -> Self {
        fs::copy(guests::guest(name), self.dir.join(format!("tools/{name}.wasm"))).unwrap();
        self
    }

    /// Adds the bundled tools.
    pub fn init(self) -> Self {
        self.run(&["init"]).ok();
        self
    }

    pub fn config(self, text: &str) -> Self {
        self.set_config(text);
        self
    }

    pub fn set_config(&self, text: &str) {
        self.write("toolward.toml", format!("{}{text}", self.store));
    }

    /// Writes a file, with its folders, at a path that starts at the workspace.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// A new folder beside the workspace.
    pub fn outside(&self, name: &str) -> PathBuf {
        let folder = self.dir.with_file_name(name);
        fs::create_dir_all(&folder).unwrap();
        folder
    }

    /// The binary, started in `folder` with no `--dir`, as alice, with a home of its own and no terminal.
    pub fn command_in(&self, folder: &Path) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_toolward"));
        for (name, _) in std::env::vars()
            .filter(|(name, _)| ["TOOLWARD_", "_API_KEY", "_BASE_URL"].iter().any(|part| name.contains(part)))
        {
            command.env_remove(name);
        }
        command.current_dir(folder).env("USER", "alice").env("XDG_CONFIG_HOME", self.root.path().join("config"));
        // Compiled code is keyed by content, so the tests can share it.
        command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The binary, given this workspace and these arguments.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.command_in(&self.dir);
        command.env("TOOLWARD_DIR", &self.dir).args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }

    /// The JSON result of `toolward call`.
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        self.call_with(&[], tool, arguments).json()
    }

    /// `toolward call --json` with further flags. The arguments go by stdin, so they may be large.
    pub fn call_with(&self, flags: &[&str], tool: &str, arguments: Value) -> Ran {
        Ran::fed(self.command(&["call", "--json", tool, "-"]).args(flags), arguments.to_string())
    }

    /// The records of `toolward audit --json`, with these flags.
    pub fn audit(&self, flags: &[&str]) -> Vec<Value> {
        let ran = Ran::of(self.command(&["audit", "--json"]).args(flags)).ok();
        ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The secret of a new token. `flags` may hold `--approver`.
    pub fn token(&self, name: &str, flags: &[&str]) -> String {
        Ran::of(self.command(&["token", "create", name]).args(flags)).ok().stdout.trim().to_owned()
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        Self::wait(command.spawn().unwrap())
    }

    pub fn fed(command: &mut Command, input: impl Into<Vec<u8>>) -> Self {
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.into());
        std::thread::spawn(move || stdin.write_all(&input));
        Self::wait(child)
    }

    pub fn wait(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "{text:?} is not in {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

/// Polls until `probe` has an answer, for long enough to suit a busy machine.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(answer) = probe() {
            return answer;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
