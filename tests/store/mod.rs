//! The store's upkeep: losing it, copying it, damaging it, pruning it and upgrading it.

mod copies;
mod damage;
mod pruning;
mod upgrading;

use std::path::PathBuf;

use crate::support::Workspace;

fn with_ledger(workspace: Workspace) -> Workspace {
    workspace.write("out/ledger", "");
    let grants = "[components.ledger]\nfiles = [{ path = \"out\", write = true }]\nstate = \"shared\"\n";
    workspace
        .guest("ledger")
        .config(&format!("{grants}[[rules]]\nid = \"r\"\ntool = \"reverse\"\nthen = \"allow\"\n[tools.pay]\nundo = {{ tool = \"reverse\", arguments = \"{{'receipt': result.receipt}}\" }}"))
}

fn store_file(workspace: &Workspace, suffix: &str) -> PathBuf {
    workspace.dir.join(format!(".toolward/store.db{suffix}"))
}

fn sqlite(workspace: &Workspace) -> rusqlite::Connection {
    rusqlite::Connection::open(store_file(workspace, "")).unwrap()
}
