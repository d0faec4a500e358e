//! A store whose files are deleted, replaced, copied or backed up.

use std::fs;

use serde_json::json;

use super::{sqlite, store_file, with_ledger};
use crate::{
    mcp::serving::{LEGACY, Piped, Served, initialize},
    support::Workspace,
};

fn with_records(count: usize) -> Workspace {
    let workspace = with_ledger(Workspace::on_sqlite());
    (0..count).for_each(|_| _ = workspace.call("repeat", json!({})));
    workspace
}

fn without_store_files() -> Workspace {
    let workspace = with_records(1);
    ["", "-wal", "-shm"].iter().for_each(|suffix| fs::remove_file(store_file(&workspace, suffix)).unwrap());
    workspace
}

#[test]
fn a_server_whose_store_is_deleted_or_replaced_runs_nothing_and_takes_no_token() {
    let losses: [fn(&Workspace); 3] = [
        |workspace| fs::remove_dir_all(workspace.dir.join(".toolward")).unwrap(),
        |workspace| fs::remove_file(store_file(workspace, "-wal")).unwrap(),
        |workspace| {
            fs::remove_dir_all(workspace.dir.join(".toolward")).unwrap();
            workspace.token("bob", &[]);
        },
    ];
    for lose in losses {
        let workspace = with_records(0);
        let token = workspace.token("alice", &[]);
        let server = Served::start(&workspace);
        let mut piped = Piped::start(&workspace);
        assert_eq!(server.call(&token, "repeat", json!({}))["isError"], false);
        assert_eq!(piped.call("repeat", json!({}))["isError"], false);
        lose(&workspace);
        for _ in 0..12 {
            assert_eq!(server.post(&token, None, &initialize(LEGACY, json!({}))).status, 503);
            assert_eq!(piped.call("repeat", json!({}))["_meta"]["toolward/status"], "denied");
        }
        server.process.logs("deleted or replaced");
    }
}

#[test]
fn a_copy_of_the_database_without_its_log_is_refused() {
    let original = with_records(3);
    let copy = without_store_files();
    fs::copy(store_file(&original, ""), store_file(&copy, "")).unwrap();
    for _ in 0..2 {
        copy.run(&["audit", "verify"]).exits(1).says("copied without store.db-wal");
    }
    fs::copy(store_file(&original, "-wal"), store_file(&copy, "-wal")).unwrap();
    copy.run(&["audit", "verify"]).ok().says("3 records");

    // Another program that is the last to close the database empties the log into it, and deletes the log.
    sqlite(&copy).execute_batch("SELECT 1 FROM audit").unwrap();
    assert!(!store_file(&copy, "-wal").exists());
    copy.run(&["audit", "verify"]).ok().says("3 records");
}

#[test]
fn a_backup_of_a_running_server_is_one_file_that_restores_whole() {
    let original = with_records(2);
    let token = original.token("alice", &[]);
    let server = Served::start(&original);
    server.call(&token, "repeat", json!({}));
    original.run(&["backup", "my backup.db"]).ok();
    original.run(&["backup", "my backup.db"]).exits(1).says("exists already");
    original.run(&["backup", "no/such/folder.db"]).exits(1).says("was not written");

    let restored = with_records(1);
    fs::copy(original.dir.join("my backup.db"), store_file(&restored, "")).unwrap();
    restored.run(&["audit"]).exits(1).says("belongs to the store that it replaced");
    ["-wal", "-shm"].iter().for_each(|suffix| fs::remove_file(store_file(&restored, suffix)).unwrap());
    assert_eq!(restored.audit(&[]), original.audit(&[]));
    assert_eq!(Served::start(&restored).call(&token, "repeat", json!({}))["isError"], false);
    restored.run(&["audit", "verify"]).ok().says("5 records");
}
