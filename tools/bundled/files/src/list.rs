use std::{fs, ops::ControlFlow, path::Path};

use folders::{Folders, glob_matches};
use toolward_sdk::{Result, tool};

use crate::MAX_RESULT_BYTES;

/// Lists a folder.
#[tool(risk = "safe", idempotent, needs = ["files:read"])]
pub fn list_files(
    path: Option<String>,
    /// Finds files at any depth, such as *.md.
    glob: Option<String>,
) -> Result<String> {
    let folders = Folders::granted()?;
    let roots = folders.resolve_or_all(path.as_deref())?;
    let mut listing = String::new();
    let mut add = |path: &Path| {
        if listing.len() > MAX_RESULT_BYTES {
            listing.push_str("[There are more. Narrow the path or the glob.]");
            return ControlFlow::Break(());
        }
        let detail = match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => "/".to_owned(),
            Ok(metadata) => format!(" ({} bytes)", metadata.len()),
            Err(_) => " (not readable)".to_owned(),
        };
        listing.push_str(&format!("{}{detail}\n", folders.show(path)));
        ControlFlow::Continue(())
    };

    let (mut note, mut nothing) = (String::new(), "No files.");
    if let Some(glob) = glob.filter(|glob| !glob.is_empty()) {
        let visit = |path: &Path, relative: &Path, _: &mut _| {
            if glob_matches(&glob, relative) { add(path) } else { ControlFlow::Continue(()) }
        };
        note = folders.walk(&roots, visit)?.note();
        nothing = "No files match, outside what .gitignore names.";
    } else {
        'roots: for root in &roots {
            let entries = match root.is_file() {
                true => vec![(root.clone(), false)],
                false => folders::entries(root).map_err(|error| folders.failure(root, &error))?,
            };
            // Among several folders, an empty one must still be seen.
            let heading = (roots.len() > 1).then_some(root);
            for path in heading.into_iter().chain(entries.iter().map(|(path, _)| path)) {
                if add(path).is_break() {
                    break 'roots;
                }
            }
        }
    }
    Ok(format!("{}{note}", if listing.is_empty() { nothing } else { listing.trim_end() }))
}
