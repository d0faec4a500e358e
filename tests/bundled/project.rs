use std::{fs, path::PathBuf};

use serde_json::Value;

use super::text;
use crate::support::Workspace;

/// A folder named `project`, given with `--write`.
pub struct Project {
    pub workspace: Workspace,
    pub folder: PathBuf,
}

impl Project {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let workspace = Workspace::new();
        for (path, content) in files {
            workspace.write(&format!("../project/{path}"), content);
        }
        Self { folder: workspace.outside("project"), workspace }
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        self.workspace.call_with(&["--write", self.folder.to_str().unwrap()], tool, arguments).json()
    }

    #[track_caller]
    pub fn ok(&self, tool: &str, arguments: Value) -> String {
        text(self.call(tool, arguments), "ok")
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        self.workspace.write(&format!("../project/{path}"), content);
    }

    pub fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.folder.join(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.folder.join(path).symlink_metadata().is_ok()
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.folder.join(path)).unwrap()
    }
}
