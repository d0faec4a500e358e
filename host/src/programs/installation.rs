//! Finds what a program needs in order to run: its interpreter, and the folders that it was installed with.

use std::{
    ffi::OsString,
    fs::File,
    io::Read,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use toolward_policy::config::ProgramFolder;
use toolward_runtime::sandbox::capabilities::Exclude;

use super::{HostFolders, StartError, masks, view::MountView};

/// What is shown of a prefix such as `~/.local` or `~/.cargo`, whose other folders hold the user's own data.
const PREFIX_PARTS: [&str; 5] = ["bin", "lib", "lib64", "libexec", "pyvenv.cfg"];
/// Of a version manager such as pyenv or asdf, whose shim chooses among the versions beside it.
const SHIM_PARTS: [&str; 9] =
    ["shims", "bin", "lib", "libexec", "plugins", "pyenv.d", "version", "versions", "installs"];
const CONDA_PARTS: [&str; 2] = ["share", "ssl"];
const SCRIPT_ENDINGS: [&str; 5] = ["js", "mjs", "cjs", "ts", "mts"];
/// Links and interpreters that are followed from one program.
const MAX_STEPS: usize = 16;

fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

/// Whether a grant of some folder above `real` would hide it by default.
pub fn holds_credentials(real: &Path) -> bool {
    let exclude = Exclude::new(&ProgramFolder::read_only(String::new()).grant().exclude);
    let below_root = real.strip_prefix("/").unwrap_or(real);
    exclude.map_or(true, |exclude| below_root.ancestors().any(|place| exclude.covers(place)))
}

/// A bare name is looked up in `search_path`, and any other starts at `folder`.
pub(super) fn locate(program: &str, search_path: &OsString, folder: &Path) -> Result<PathBuf, StartError> {
    if program.contains('/') {
        let file = folder.join(program);
        return file.metadata().map(|_| file.clone()).map_err(|error| StartError::CannotRun(file, error));
    }
    std::env::split_paths(search_path)
        .map(|folder| folder.join(program))
        .find(|file| file.is_absolute() && is_executable(file))
        .ok_or_else(|| StartError::NotOnPath(program.to_owned()))
}

pub(super) struct Installations<'a> {
    pub view: &'a mut MountView,
    pub host: &'a HostFolders,
    pub search_path: &'a OsString,
    /// Where the programs were found, for the `PATH` inside.
    pub program_folders: Vec<PathBuf>,
}

impl Installations<'_> {
    pub fn add_program(&mut self, file: &Path) -> Result<(), StartError> {
        self.program_folders.extend(file.parent().map(Path::to_owned));
        self.add(file, MAX_STEPS)
    }

    /// Shows the file that a word of the command names, as `FILE` or `--option=FILE`, unless it holds credentials.
    pub fn add_named_file(&mut self, word: &str, start: &Path) -> Result<(), StartError> {
        let name = word.strip_prefix('-').and_then(|option| option.split_once('=')).map_or(word, |(_, value)| value);
        let file = start.join(name);
        let Ok(real) = file.canonicalize() else { return Ok(()) };
        // Whoever wrote a granted folder could have made the name a link to any file of the user's.
        let is_granted = |folder: &Path| folder.canonicalize().is_ok_and(|folder| self.view.shows(&folder));
        let leads_out = !self.view.shows(&real) && !is_executable(&real) && file.ancestors().skip(1).any(is_granted);
        if !real.is_file() || leads_out || self.is_secret(&real) {
            return Ok(());
        }
        self.add(&file, MAX_STEPS)
    }

    fn is_secret(&self, real: &Path) -> bool {
        self.view.mask_over(real).is_some_and(|mask| mask != self.host.workspace)
            || self
                .host
                .private()
                .chain(["/proc", "/sys", "/dev"].map(PathBuf::from))
                .any(|place| real.starts_with(place))
            || holds_credentials(real)
    }

    fn add(&mut self, file: &Path, steps: usize) -> Result<(), StartError> {
        let (Some(steps), Some(folder), Some(name)) = (steps.checked_sub(1), file.parent(), file.file_name()) else {
            return Ok(());
        };
        let Some(folder) = self.view.show_links_to(folder) else { return Ok(()) };
        let file = folder.join(name);
        let is_program = is_executable(&file);
        self.add_package(&file)?;
        if is_program {
            self.add_prefix(&folder);
        }
        self.view.show(&file);
        if let Ok(target) = file.read_link() {
            return self.add(&folder.join(target), steps);
        }
        // An installer writes a shell's shebang when the path of the environment's Python is long or has spaces.
        let python = folder.join("python");
        if folder.with_file_name("pyvenv.cfg").exists() && python.is_symlink() && is_executable(&python) {
            self.add(&python, steps)?;
        }
        match interpreter(&file).filter(|_| is_program).map(|name| locate(&name, self.search_path, &folder)) {
            Some(Ok(interpreter)) if is_executable(&interpreter) => {
                self.program_folders.extend(interpreter.parent().map(Path::to_owned));
                self.add(&interpreter, steps)
            }
            _ => Ok(()),
        }
    }

    fn add_prefix(&mut self, folder: &Path) {
        let Some(prefix) = folder.parent().filter(|prefix| std::env::home_dir().as_deref() != Some(*prefix)) else {
            return;
        };
        if folder.ends_with("shims") {
            SHIM_PARTS.iter().for_each(|part| self.show_part(&prefix.join(part)));
        } else if folder.ends_with("bin") {
            let more = CONDA_PARTS.iter().filter(|_| prefix.join("conda-meta").is_dir());
            PREFIX_PARTS.iter().chain(more).for_each(|part| self.show_part(&prefix.join(part)));
        }
    }

    /// Node looks for a script's own modules in its package, and for others in each `node_modules` above it.
    fn add_package(&mut self, file: &Path) -> Result<(), StartError> {
        if let Some(outermost) = file.ancestors().filter(|folder| folder.ends_with("node_modules")).last() {
            self.show_part(outermost);
        }
        if !SCRIPT_ENDINGS.iter().any(|ending| file.extension().is_some_and(|own| own == *ending)) {
            return Ok(());
        }
        let package = file.ancestors().find(|folder| folder.join("package.json").is_file());
        if let Some(package) = package.filter(|package| !self.view.shows(package)) {
            let folder = ProgramFolder::read_only(package.to_string_lossy().into_owned());
            // A package.json in the workspace or the home folder does not make all of that a package.
            let boundaries = self.host.boundaries();
            if boundaries.check(&folder.grant()).is_ok() {
                masks::add_folder(self.view, &boundaries, &folder, package)?;
            } else {
                self.show_part(&package.join("package.json"));
            }
        }
        file.ancestors().for_each(|folder| self.show_part(&folder.join("node_modules")));
        Ok(())
    }

    /// A stranger's project could make `lib` or `node_modules` a link to any folder of the user's.
    fn show_part(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else { return };
        let is_as_named = real.file_name() == path.file_name() || real.ends_with("lib");
        if is_as_named && !self.host.private().any(|place| place.starts_with(&real)) {
            self.view.show(path);
        }
    }
}

/// The program that a script's first line names, directly or through `env`.
fn interpreter(script: &Path) -> Option<String> {
    let mut start = Vec::new();
    File::open(script).ok()?.take(256).read_to_end(&mut start).ok()?;
    let start = String::from_utf8_lossy(&start);
    let mut words = start.strip_prefix("#!")?.lines().next()?.split_whitespace();
    let first = words.next()?;
    let name =
        if first.ends_with("/env") { words.find(|word| !word.starts_with('-') && !word.contains('='))? } else { first };
    Some(name.to_owned())
}
