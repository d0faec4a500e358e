//! The components in `tools/`.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
};

/// The `.wasm` files in `folder`, by name without the extension. Hidden files, such as editors' drafts, are left out.
pub fn component_files(folder: &Path) -> io::Result<BTreeMap<String, Vec<PathBuf>>> {
    let entries = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(BTreeMap::new()),
        entries => entries?,
    };
    let mut files = BTreeMap::<String, Vec<PathBuf>>::new();
    for entry in entries {
        let path = entry?.path();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wasm")) && !name.starts_with('.') {
            files.entry(name).or_default().push(path);
        }
    }
    Ok(files)
}
