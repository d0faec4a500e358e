//! Files that do not load, and the cache.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    os::unix::fs::{FileExt, MetadataExt, PermissionsExt},
    path::PathBuf,
    process::Command,
};

use serde_json::json;

use super::{assert_ends, modules, unguarded};
use crate::support::{Ran, Workspace, guests::guest};

/// A workspace with a cache of its own.
struct Cached(Workspace);

impl Cached {
    fn new() -> Self {
        let workspace = unguarded(&[], "");
        workspace.write("tools/word.wasm", saying("name"));
        Self(workspace)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.0.command(args);
        command.env("XDG_CACHE_HOME", self.0.outside("cache"));
        command
    }

    fn word(&self) -> String {
        Ran::of(&mut self.command(&["call", "word"])).ok().stdout.trim().to_owned()
    }

    fn folder(&self) -> PathBuf {
        fs::read_dir(self.0.outside("cache").join("toolward")).unwrap().next().unwrap().unwrap().path()
    }

    /// The cached files of one kind, each with its inode and change time, which writing it again would alter.
    fn files(&self, kind: &str) -> BTreeMap<PathBuf, (u64, i64, i64)> {
        let all = fs::read_dir(self.folder()).unwrap().map(|entry| entry.unwrap().path());
        let identity = |file: fs::Metadata| (file.ino(), file.ctime(), file.ctime_nsec());
        all.filter(|path| path.extension().is_some_and(|own| own == kind))
            .map(|path| (path.clone(), identity(path.metadata().unwrap())))
            .collect()
    }
}

/// A module whose tool `word` prints four letters. All such modules are the same size.
fn saying(word: &str) -> Vec<u8> {
    let data = format!("(data (memory $main) (i32.const 500) \"{word}\")");
    modules::command("word", &data, "(call $print (i32.const 1) (i32.const 500) (i32.const 4))")
}

#[test]
fn each_bad_file_is_reported_with_its_cause_and_the_rest_still_work() {
    let workspace = unguarded(&["basic"], "");
    let good = fs::read(guest("basic")).unwrap();
    let assemble = |text| wat::parse_str(text).unwrap();
    let bad_need = r#"[{"name": "n", "description": "d", "input_schema": {}, "risk": "safe", "needs": ["root"]}]"#;
    let cases = [
        ("empty", Vec::new(), "it is empty"),
        ("page", b"<html>404</html>".into(), "not WebAssembly"),
        ("pointer", b"version https://git-lfs.github.com/spec/v1\n".into(), "git lfs pull"),
        ("half", good[..good.len() / 2].into(), "cut short"),
        ("half_module", saying("name")[..150].into(), "cut short"),
        ("corrupt", [&good[..8], &[0x63, 1, 0], &good[8..]].concat(), "not valid WebAssembly"),
        ("library", assemble("(module (func (export \"add\")))"), "without `_start`"),
        ("nothing", assemble("(component)"), "exports no tools"),
        (
            "needy",
            assemble("(component (import \"acme:db/query\" (instance (export \"run\" (func)))))"),
            "acme:db/query",
        ),
        ("needy_module", modules::command("n", "(import \"env\" \"abort\" (func))", ""), "env"),
        ("spinner", modules::printing("[]", "", "(loop $again (br $again))", ""), "hangs in `describe`"),
        ("sleeper", modules::printing("[]", "", "(call $sleep_an_hour)", ""), "hangs in `describe`"),
        ("crasher", modules::printing("[]", "", "unreachable", ""), "`describe` failed: it aborted"),
        ("chatty", modules::printing("Hello, world", "", "", ""), "JSON array"),
        ("toolless", modules::printing("[]", "", "", ""), "describes no tools"),
        ("entitled", modules::printing(bad_need, "", "", ""), "is not a need"),
        ("huge", Vec::new(), "too large"),
    ];
    for (name, bytes, _) in &cases {
        workspace.write(&format!("tools/{name}.wasm"), bytes);
    }
    File::create(workspace.dir.join("tools/huge.wasm")).unwrap().set_len(1 << 30).unwrap();
    let ran = workspace.run(&["tools"]).says("echo");
    for (name, _, cause) in cases {
        let is_report = |line: &str| line.contains(&format!("{name}.wasm")) && line.contains(cause);
        assert!(ran.stderr.lines().any(is_report), "{name}: {cause:?} is not in\n{}", ran.stderr);
    }
    assert_ends(&workspace.call("echo", json!({"text": "still here"})), "ok", "still here");
}

#[test]
fn describe_sees_a_fixed_clock_and_seed() {
    let imports = r#"(import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "clock_time_get" (func $now (param i32 i64 i32) (result i32)))"#;
    // Writes the low four bits of eight random bytes and of the time over the description's dots.
    let stamp = "(drop (call $random (i32.const 200) (i32.const 8))) (drop (call $now (i32.const 0) (i64.const 1) (i32.const 208)))
        (i64.store (i32.const 1017) (i64.or (i64.const 0x4040404040404040)
            (i64.and (i64.const 0x0f0f0f0f0f0f0f0f) (i64.xor (i64.load (i32.const 200)) (i64.load (i32.const 208))))))";
    let tools = r#"[{"description":"........","name":"dated","input_schema":{"type":"object"},"risk":"safe"}]"#;
    let descriptions = [(); 2].map(|()| {
        let cached = Cached::new();
        cached.0.write("tools/word.wasm", modules::printing(tools, imports, stamp, ""));
        Ran::of(&mut cached.command(&["tools", "--json"])).json()[0]["description"].as_str().unwrap().to_owned()
    });
    assert_ne!(descriptions[0], "........");
    assert_eq!(descriptions[0], descriptions[1]);
}

#[test]
fn the_same_bytes_are_compiled_once_whatever_their_name_and_whoever_asks() {
    let cached = Cached::new();
    let racing = [(); 4].map(|()| cached.command(&["call", "word"]).spawn().unwrap());
    let first = crate::support::eventually("there is code", || {
        cached.0.outside("cache").join("toolward").read_dir().ok()?.next()?.ok()?;
        Some(cached.files("code")).filter(|code| !code.is_empty())
    });
    for child in racing {
        Ran::wait(child).ok().says("name");
    }
    fs::remove_file(cached.0.dir.join("tools/word.wasm")).unwrap();
    cached.0.write("tools/Another Name.WASM", saying("name"));
    assert_eq!(cached.word(), "name");
    assert_eq!(cached.files("code"), first);
    assert_eq!(cached.folder().metadata().unwrap().mode() & 0o777, 0o700);
}

#[test]
fn a_file_known_to_be_bad_is_not_tried_again() {
    let cached = Cached::new();
    cached.0.write("tools/word.wasm", modules::printing("[]", "", "unreachable", ""));
    Ran::of(&mut cached.command(&["tools"])).says("it aborted");
    cached.files("code").keys().for_each(|path| fs::remove_file(path).unwrap());
    Ran::of(&mut cached.command(&["tools"])).says("it aborted");
    assert!(cached.files("code").is_empty());
}

#[test]
fn a_change_is_noticed_although_size_and_modification_time_are_the_same() {
    let cached = Cached::new();
    assert_eq!(cached.word(), "name");
    let file = File::options().write(true).open(cached.0.dir.join("tools/word.wasm")).unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    file.write_all_at(&saying("fame"), 0).unwrap();
    file.set_modified(modified).unwrap();
    assert_eq!(cached.word(), "fame");
}

#[test]
fn a_damaged_or_deleted_cache_heals() {
    let cached = Cached::new();
    assert_eq!(cached.word(), "name");
    let damages: [fn(&PathBuf); 3] = [
        |path| File::options().write(true).open(path).unwrap().write_all_at(&[0xcc; 20_000], 100).unwrap(),
        |path| File::options().write(true).open(path).unwrap().set_len(50).unwrap(),
        |path| fs::remove_file(path).unwrap(),
    ];
    for damage in damages {
        for kinds in [&["code"][..], &["seen"], &["seen", "described", "code"]] {
            kinds.iter().flat_map(|kind| cached.files(kind).into_keys()).for_each(|path| damage(&path));
            assert_eq!(cached.word(), "name");
        }
    }
    fs::remove_dir_all(cached.0.outside("cache")).unwrap();
    assert_eq!(cached.word(), "name");
}

#[test]
fn a_cache_that_others_can_write_is_refused() {
    let cached = Cached::new();
    cached.word();
    fs::set_permissions(cached.folder(), fs::Permissions::from_mode(0o777)).unwrap();
    let ran = Ran::of(&mut cached.command(&["call", "word"])).says("another user can write to it");
    assert_ne!(ran.code, 0);
}

#[test]
fn bytes_that_differ_from_their_pin_are_never_compiled() {
    let cached = Cached::new();
    cached.0.set_config(&format!("components.word.sha256 = \"{}\"", "ab".repeat(32)));
    Ran::of(&mut cached.command(&["tools"])).says("not the pinned abab");
    assert!(cached.files("code").is_empty());
}
