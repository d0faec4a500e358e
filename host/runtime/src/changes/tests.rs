//! Sets that wait, made on a layer directly. What a tool can do to one is tested through the binary.

use std::{collections::BTreeMap, fs, io::Write};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use tempfile::TempDir;

use super::*;
use crate::store::{Location, audit::AuditEntry};

const SESSION: &str = "s";

struct Bench {
    _root: TempDir,
    workspace: PathBuf,
    data: PathBuf,
    changes: Changes,
}

/// Each file's text, and each folder.
fn tree(root: &Path) -> BTreeMap<PathBuf, Option<String>> {
    let mut found = BTreeMap::new();
    for path in root.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = PathBuf::from(path.file_name().unwrap());
        if path.is_dir() {
            found.extend(tree(&path).into_iter().map(|(inner, text)| (name.join(inner), text)));
        }
        found.insert(name, fs::read_to_string(&path).ok());
    }
    found
}

fn open(workspace: &Path) -> Changes {
    Changes::new(Store::new(Location::Sqlite(workspace.join(".toolward"))), workspace, workspace)
}

impl Bench {
    fn new(files: &[&str]) -> Self {
        let root = TempDir::new().unwrap();
        let workspace = root.path().canonicalize().unwrap();
        let data = workspace.join("data");
        fs::create_dir(&data).unwrap();
        for name in files {
            fs::create_dir_all(data.join(name).parent().unwrap()).unwrap();
            fs::write(data.join(name), format!("{name}\none\ntwo\n")).unwrap();
        }
        Self { _root: root, changes: open(&workspace), workspace, data }
    }

    fn restart(&mut self) {
        self.changes = open(&self.workspace);
    }

    /// The set of a call that takes these steps, each an act, a path, and a path or a line.
    async fn call(&self, held: &[String], steps: &[[&str; 3]]) -> ChangeSet {
        let layer = Layer::new(self.changes.clone(), self.changes.base(Some(SESSION), held).await.unwrap());
        layer.add_root(&self.data);
        for [act, path, other] in steps {
            let path = self.data.join(path);
            match *act {
                "write" | "append" => {
                    let mut file = layer.open_to_write(&path, *act == "write").await.unwrap();
                    std::io::Seek::seek(&mut file, std::io::SeekFrom::End(0)).unwrap();
                    file.write_all(other.as_bytes()).unwrap();
                }
                "read" => {
                    let file = fs::File::open(&path).unwrap();
                    layer.note_read(&path, &file, &rustix::fs::fstat(&file).unwrap());
                }
                "mkdir" => layer.make_folder(&path).unwrap(),
                "remove" => layer.remove_file(&path).unwrap(),
                "rmdir" => layer.remove_folder(&path).unwrap(),
                _ => assert!(layer.rename(&path, &self.data.join(other), &|_, _| true).is_ok()),
            }
        }
        layer.seal().await.unwrap()
    }

    async fn stage(&self, call: &str, steps: &[[&str; 3]]) {
        let set = self.call(&[], steps).await;
        self.changes.stage(&Author { session: SESSION.into(), call: call.into() }, set).await.unwrap();
    }

    async fn hold(&self, on: &[String], steps: &[[&str; 3]]) -> String {
        let set = self.call(on, steps).await;
        self.changes.hold(&Author { session: SESSION.into(), call: "c".into() }, set).await.unwrap()
    }

    async fn staged(&self) -> Proposal {
        self.changes.proposal(&Waiting::Staged(SESSION.into())).await.unwrap()
    }

    async fn apply(&self, proposal: Proposal, chosen: Option<&[&str]>) -> Result<ChangeSet, ChangeError> {
        let chosen = chosen.map(|names| Vec::from_iter(names.iter().map(|name| self.data.join(name))));
        self.changes.apply(proposal, chosen.as_deref(), AuditEntry::default()).await
    }

    async fn undo(&self, call: Option<&str>) {
        let scope = call.map_or(UndoScope::AllBut(Default::default()), |call| UndoScope::Call(call.into()));
        let restored = self.changes.undo(SESSION, scope, AuditEntry::default()).await.unwrap();
        assert_eq!(restored.left, BTreeMap::new());
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.data.join(name)).unwrap()
    }

    fn names(&self) -> String {
        Vec::from_iter(tree(&self.data).keys().map(|path| path.display().to_string())).join(" ")
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn random_staged_calls_apply_as_they_would_have_one_by_one_and_are_undone() {
    const FILES: [&str; 4] = ["a/a", "a/b/c", "b", "c/a"];
    for seed in 0..25 {
        let mut rng = StdRng::seed_from_u64(seed);
        let (mut bench, real) = (Bench::new(&FILES), Bench::new(&FILES));
        let start = tree(&bench.data);
        for number in 0..80 {
            let act = *["write", "append", "mkdir", "remove", "rmdir", "rename", "rename"].choose(&mut rng).unwrap();
            let [path, other] = [(); 2].map(|()| {
                Vec::from_iter((0..rng.random_range(1..3)).map(|_| *["a", "b", "c"].choose(&mut rng).unwrap()))
                    .join("/")
            });
            let (from, line) = (real.data.join(&path), format!("{}\n", number % 3));
            let done = match act {
                "write" => fs::write(from, &line),
                "append" => {
                    fs::File::options().append(true).open(from).and_then(|mut it| it.write_all(line.as_bytes()))
                }
                "mkdir" => fs::create_dir(from),
                "remove" => fs::remove_file(from),
                "rmdir" => fs::remove_dir(from),
                _ => fs::rename(from, real.data.join(&other)),
            };
            if done.is_ok() {
                bench.stage("c", &[[act, &path, if act == "rename" { &other } else { &line }]]).await;
            }
            if number == 40 {
                bench.restart();
            }
        }
        assert_eq!(tree(&bench.data), start, "seed {seed}");
        bench.apply(bench.staged().await, None).await.unwrap();
        assert_eq!(tree(&bench.data), tree(&real.data), "seed {seed}");
        assert!(bench.changes.base(Some(SESSION), &[]).await.unwrap().is_empty());
        bench.undo(None).await;
        assert_eq!(tree(&bench.data), start, "seed {seed}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_store_alone_shows_what_is_staged() {
    let mut bench = Bench::new(&["edited", "replaced", "deleted", "moved"]);
    bench.stage("1", &[["append", "edited", "three\n"], ["write", "replaced", "x\n"], ["rename", "moved", "to"]]).await;
    bench.stage("2", &[["remove", "deleted", ""], ["append", "to", "three\n"], ["mkdir", "empty", ""]]).await;
    let shown = bench.staged().await.set.digest();
    fs::remove_dir_all(&bench.data).unwrap();
    fs::remove_dir_all(bench.changes.folder()).unwrap();
    bench.restart();

    let set = bench.staged().await.set;
    assert_eq!(set.digest(), shown);
    let words = |file: &FileSummary| {
        format!(
            "{} {} +{} -{} {}",
            file.kind,
            set.short_path(&file.path).display(),
            file.added,
            file.removed,
            file.replaced
        )
    };
    let expected = [
        "deleted deleted +0 -3 false",
        "modified replaced +1 -3 true",
        "modified edited +1 -0 false",
        "moved to +1 -0 false",
        "created empty +0 -0 false",
    ];
    assert_eq!(Vec::from_iter(bench.changes.summary(&set).await.unwrap().iter().map(words)), expected);
    assert!(bench.changes.diff(&set, usize::MAX).await.unwrap().contains("rename to to\n--- a/moved\n+++ b/to\n"));
    assert!(bench.changes.diff(&set, 1).await.unwrap().ends_with("-two\n# and 4 more\n"));
    bench.stage("3", &[["append", "edited", "four\n"]]).await;
    assert_ne!(bench.staged().await.set.digest(), shown);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_persons_edit_of_a_staged_file_is_never_lost() {
    let bench = Bench::new(&["a", "b"]);
    bench.stage("1", &[["write", "a", "a\nONE\ntwo\n"], ["write", "b", "b\nONE\ntwo\n"]]).await;
    fs::write(bench.data.join("a"), "a\none\nmine\n").unwrap();
    fs::write(bench.data.join("b"), "b\nmine\ntwo\n").unwrap();
    let refused = bench.apply(bench.staged().await, None).await;
    assert!(matches!(refused, Err(ChangeError::Conflict(paths)) if paths == [bench.data.join("b")]));
    assert_eq!(bench.read("a"), "a\none\nmine\n");

    bench.apply(bench.staged().await, Some(&["a"])).await.unwrap();
    assert_eq!([bench.read("a"), bench.read("b")], ["a\nONE\nmine\n", "b\nmine\ntwo\n"]);
    let discarded = bench.changes.of_session(SESSION, &[ChangeState::Discarded]).await.unwrap();
    assert_eq!(discarded.changed_paths()[0].path, bench.data.join("b"));
    bench.undo(None).await;
    assert_eq!(bench.read("a"), "a\none\nmine\n");
}

#[tokio::test(flavor = "multi_thread")]
async fn changes_that_depend_on_each_other_are_chosen_together() {
    let bench = Bench::new(&["copied", "converted", "old/one", "old/two", "alone"]);
    bench.stage("1", &[["write", "copy", "copied\none\ntwo\n"]]).await;
    bench.stage("2", &[["read", "converted", ""], ["write", "result", "other bytes"]]).await;
    bench.stage("3", &[["remove", "copied", ""], ["remove", "converted", ""], ["remove", "alone", ""]]).await;
    bench.stage("4", &[["rename", "old", "new"]]).await;
    let proposal = bench.staged().await;
    let words = |group: &Vec<PathBuf>| {
        Vec::from_iter(group.iter().map(|path| proposal.set.short_path(path).to_str().unwrap())).join(" ")
    };
    let mut groups = Vec::from_iter(proposal.groups().iter().map(words));
    groups.sort();
    assert_eq!(groups, ["alone", "converted result", "copied copy", "new/one old/one", "new/two old/two"]);
    bench.apply(proposal, Some(&["copied", "new/one"])).await.unwrap();
    assert_eq!(bench.names(), "alone converted copy new new/one old old/two");
}

#[tokio::test(flavor = "multi_thread")]
async fn held_sets_build_on_each_other_unseen_and_are_answered_once() {
    let mut bench = Bench::new(&["a"]);
    bench.stage("1", &[["append", "a", "staged\n"]]).await;
    let first = bench.hold(&[], &[["rename", "a", "b"]]).await;
    let second = bench.hold(std::slice::from_ref(&first), &[["append", "b", "held\n"]]).await;
    let unseen = bench.hold(&[], &[["append", "a", "never\n"]]).await;
    bench.restart();

    bench.apply(bench.staged().await, None).await.unwrap();
    let held = bench.changes.proposal(&Waiting::Held(vec![first, second])).await.unwrap();
    bench.apply(held.clone(), None).await.unwrap();
    assert!(matches!(bench.changes.discard(held, AuditEntry::default()).await, Err(ChangeError::Answered)));
    let unseen = bench.changes.proposal(&Waiting::Held(vec![unseen])).await.unwrap();
    bench.changes.discard(unseen, AuditEntry::default()).await.unwrap();
    assert_eq!((bench.names(), bench.read("b")), ("b".into(), "a\none\ntwo\nstaged\nheld\n".into()));
}

#[tokio::test(flavor = "multi_thread")]
async fn of_two_calls_that_stage_one_file_side_by_side_the_second_conflicts() {
    let bench = Bench::new(&["a"]);
    let slower = bench.call(&[], &[["append", "a", "slower\n"]]).await;
    bench.stage("1", &[["append", "a", "faster\n"]]).await;
    let staged = bench.changes.stage(&Author { session: SESSION.into(), call: "2".into() }, slower).await;
    assert!(matches!(staged, Err(ChangeError::Conflict(_))));
}

#[tokio::test(flavor = "multi_thread")]
async fn one_call_of_many_that_were_applied_together_is_undone_alone() {
    let bench = Bench::new(&["a"]);
    let large = "large\n".repeat(2_000_000);
    fs::write(bench.data.join("large"), &large).unwrap();
    let start = tree(&bench.data);
    bench.stage("1", &[["write", "a", "a\nONE\ntwo\n"], ["remove", "large", ""]]).await;
    bench.stage("2", &[["append", "a", "three\n"], ["write", "new", &large]]).await;
    bench.apply(bench.staged().await, None).await.unwrap();

    bench.undo(Some("1")).await;
    assert_eq!((bench.names(), bench.read("a")), ("a large new".into(), "a\none\ntwo\nthree\n".into()));
    bench.undo(None).await;
    assert!(tree(&bench.data) == start);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_prune_forgets_finished_changes_and_keeps_staged_ones() {
    let bench = Bench::new(&["a"]);
    fs::File::create(bench.data.join("large")).unwrap().set_len(20 << 20).unwrap();
    bench.stage("1", &[["remove", "large", ""]]).await;
    bench.apply(bench.staged().await, None).await.unwrap();
    bench.stage("2", &[["append", "a", "three\n"]]).await;
    bench.hold(&[], &[["append", "a", "with no approval\n"]]).await;

    let soon = jiff::Timestamp::now() + std::time::Duration::from_secs(1);
    assert_eq!(bench.changes.prune(soon).await.unwrap(), 3);
    assert_eq!(bench.changes.folder().join("kept").read_dir().unwrap().count(), 0);
    bench.apply(bench.staged().await, None).await.unwrap();
    assert_eq!(bench.read("a"), "a\none\ntwo\nthree\n");
}
