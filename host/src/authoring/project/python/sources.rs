//! Copies out the part of a project that goes into its component: the code and its data files, and no secrets.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use toolward_policy::{config::FileGrant, text::without_byte_order_mark, units::Size};
use toolward_runtime::sandbox::capabilities::Exclude;

use crate::{authoring::project::SDK_FOLDER, terminal::say_plain};

/// Data files are held in the component's memory.
const MAX_DATA: Size = Size::mib(64);
const MAX_NAMED: usize = 10;

/// Hidden names are left out too.
const NOT_DATA: &[&str] =
    &["*.wasm", "*.lock", "*.pyc", "README*", "LICENSE*", "pyproject.toml", "requirements*.txt", "toolward.toml"];
const NOT_SOURCE_FOLDERS: [&str; 2] = ["__pycache__", "node_modules"];

#[derive(Default)]
pub struct Sources {
    pub names_zoneinfo: bool,
    /// With their sizes.
    data_files: Vec<(PathBuf, u64)>,
}

impl Sources {
    /// Whoever gets the component gets these, so the author is told.
    pub fn say_data_files(&self) {
        let names: Vec<_> = self.data_files.iter().take(MAX_NAMED).map(|(path, _)| path.to_string_lossy()).collect();
        let more = match self.data_files.len() - names.len() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        if !names.is_empty() {
            say_plain(&format!("Data files built in (.gitignore leaves one out): {}{more}", names.join(", ")));
        }
    }
}

struct Stager<'a> {
    project: &'a Path,
    into: &'a Path,
    not_data: [Exclude; 2],
    granted: Vec<PathBuf>,
    data_bytes: u64,
    sources: Sources,
}

pub fn stage(project: &Path, into: &Path) -> Result<Sources> {
    let project = &project.canonicalize()?;
    let not_data = not_data(project)?;
    let granted = granted_folders(project);
    let mut stager = Stager { project, into, not_data, granted, data_bytes: 0, sources: Sources::default() };
    stager.copy_folder(Path::new(""), true)?;
    Ok(stager.sources)
}

impl Stager<'_> {
    /// Code is always copied. Data is copied only while no folder above it has been left out.
    fn copy_folder(&mut self, folder: &Path, takes_data: bool) -> Result<()> {
        let source = self.project.join(folder);
        let entries = fs::read_dir(&source).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let mut entries = entries.with_context(|| format!("cannot read {}", source.display()))?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let name = entry.file_name().to_string_lossy().into_owned();
            let path = folder.join(entry.file_name());
            // A link may not bring in a file from outside.
            let Some(real) = entry.path().canonicalize().ok().filter(|real| real.starts_with(self.project)) else {
                continue;
            };
            if name.starts_with('.') || NOT_SOURCE_FOLDERS.contains(&name.as_str()) || real.join("pyvenv.cfg").exists()
            {
                continue;
            }
            let is_left_out = self.not_data.iter().any(|list| list.covers(&path)) || self.granted.contains(&real);
            let is_data = takes_data && !is_left_out;
            if entry.file_type()?.is_dir() {
                self.copy_folder(&path, is_data)?;
            } else if !real.is_file() {
                continue;
            } else if path.starts_with(SDK_FOLDER) {
                self.copy_file(&path)?;
            } else if name.ends_with(".py") {
                self.copy_file(&path)?;
                self.sources.names_zoneinfo |= String::from_utf8_lossy(&fs::read(&real)?).contains("zoneinfo");
            } else if is_data {
                self.count_data(&path, real.metadata()?.len())?;
                self.copy_file(&path)?;
            }
        }
        Ok(())
    }

    fn count_data(&mut self, path: &Path, bytes: u64) -> Result<()> {
        self.sources.data_files.push((path.to_owned(), bytes));
        self.data_bytes += bytes;
        if self.data_bytes > MAX_DATA.0 {
            let largest = self.sources.data_files.iter().max_by_key(|(_, bytes)| bytes).map_or(path, |(path, _)| path);
            bail!(
                "the project has over {MAX_DATA} of data files, such as {}\n  \
                 Name what the tool does not need in .gitignore, and grant it a folder for large data.",
                largest.display()
            );
        }
        Ok(())
    }

    fn copy_file(&self, path: &Path) -> Result<()> {
        let target = self.into.join(path);
        let copied = fs::create_dir_all(target.parent().unwrap_or(self.into))
            .and_then(|()| fs::copy(self.project.join(path), &target));
        copied.map(drop).with_context(|| format!("cannot copy {}", path.display()))
    }
}

/// Two lists, so that an exception in .gitignore cannot bring in one of the usual credential files.
fn not_data(project: &Path) -> Result<[Exclude; 2]> {
    let mut always = FileGrant::default_exclude();
    always.extend(NOT_DATA.iter().copied().map(String::from));
    let text = fs::read(project.join(".gitignore")).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let lines = without_byte_order_mark(&text).lines().map(str::trim);
    let ignored: Vec<_> = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect();
    Ok([Exclude::new(&always)?, Exclude::new(&ignored).context("cannot follow .gitignore")?])
}

/// A project may be its own workspace. What it grants is read when a call runs, and is not the tool's to keep.
fn granted_folders(project: &Path) -> Vec<PathBuf> {
    let text = fs::read_to_string(project.join("toolward.toml")).unwrap_or_default();
    let config: toml::Table = without_byte_order_mark(&text).parse().unwrap_or_default();
    let holders = config.values().filter_map(toml::Value::as_table).flat_map(toml::Table::values);
    let grants = holders.filter_map(|holder| holder.get("files")?.as_array()).flatten();
    let paths = grants.filter_map(|grant| grant.get("path")?.as_str()?.split("{user}").next());
    paths.filter_map(|path| project.join(path).canonicalize().ok()).collect()
}
