//! The file from which a transaction can be finished or taken back after its process has died.

use std::{
    collections::{BTreeSet, HashSet},
    fs::{self, File},
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
};

use rustix::{fs::AtFlags, io::Errno};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::step::Step;
use crate::changes::{ChangeError, disk};

const EXTENSION: &str = "journal";

/// One line of JSON. Each is written before what it describes is done.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    /// The first line: what the transaction has locked.
    Folder(PathBuf),
    /// A file that is of no use once the transaction is over.
    Draft(PathBuf),
    /// An old file that is kept for `undo`, and of no use without the commit.
    Kept(PathBuf),
    /// A kept file that goes back to its place, and of no use after the commit.
    Returned(PathBuf),
    Steps(Vec<Step>),
}

pub(super) struct Journal {
    path: PathBuf,
    file: File,
    id: String,
    names_given: usize,
    lines: Vec<Line>,
    /// How many steps may have been taken. For a dead process, that is all.
    started: usize,
}

fn write_line(file: &mut File, line: &Line) -> io::Result<()> {
    let mut text = serde_json::to_vec(line)?;
    text.push(b'\n');
    file.write_all(&text)
}

fn read_lines(file: &File) -> impl Iterator<Item = Line> {
    // A line that was cut short is the last, and what it describes was not begun.
    BufReader::new(file).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok())
}

impl Journal {
    /// It starts as a draft, so that no journal is ever without its first line.
    pub fn create(mut draft: NamedTempFile, journals: &Path, id: &str, folder: &Path) -> io::Result<Self> {
        let path = journals.join(id).with_extension(EXTENSION);
        write_line(draft.as_file_mut(), &Line::Folder(folder.into()))?;
        let file = draft.persist(&path)?;
        Ok(Self { path, file, id: id.into(), names_given: 0, lines: Vec::new(), started: 0 })
    }

    /// Each journal's file, and the folder that it is about.
    pub fn list(journals: &Path) -> Vec<(PathBuf, PathBuf)> {
        let files = fs::read_dir(journals).into_iter().flatten().flatten().map(|entry| entry.path());
        let with_folder = |path: PathBuf| match read_lines(&File::open(&path).ok()?).next()? {
            Line::Folder(folder) => Some((path, folder)),
            _ => None,
        };
        files.filter(|path| path.extension().is_some_and(|it| it == EXTENSION)).filter_map(with_folder).collect()
    }

    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        let file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let id = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let lines = read_lines(&file).collect();
        Ok(Some(Self { path: path.into(), file, id, names_given: 0, lines, started: usize::MAX }))
    }

    /// Also the id of the set whose being in the store is the commit.
    pub fn id(&self) -> &str {
        &self.id
    }

    fn append(&mut self, line: Line) -> io::Result<()> {
        write_line(&mut self.file, &line)?;
        self.lines.push(line);
        Ok(())
    }

    /// A free name in a folder. Every grant excludes such names.
    pub fn hidden_name(&mut self, folder: &Path) -> PathBuf {
        self.names_given += 1;
        folder.join(format!(".toolward-{}-{}", self.id, self.names_given))
    }

    /// A hidden name for a file that the caller is about to make.
    pub fn draft_in(&mut self, folder: &Path) -> io::Result<PathBuf> {
        let draft = self.hidden_name(folder);
        self.append(Line::Draft(draft.clone()))?;
        Ok(draft)
    }

    pub fn note_kept(&mut self, path: &Path) -> io::Result<()> {
        self.append(Line::Kept(path.into()))
    }

    pub fn note_returned(&mut self, path: &Path) -> io::Result<()> {
        self.append(Line::Returned(path.into()))
    }

    fn steps(lines: &[Line]) -> &[Step] {
        if let Some(Line::Steps(steps)) = lines.last() { steps } else { &[] }
    }

    /// Syncs the journal and what was prepared, takes the steps, and syncs those.
    pub fn take_steps(&mut self, steps: Vec<Step>) -> Result<(), ChangeError> {
        self.append(Line::Steps(steps)).map_err(ChangeError::Scratch)?;
        let mut prepared = BTreeSet::from_iter(self.path.ancestors().take(2));
        for line in &self.lines {
            match line {
                Line::Draft(path) => prepared.extend([path.as_path()]),
                Line::Kept(path) => prepared.extend(path.ancestors().take(2)),
                _ => {}
            }
        }
        disk::sync_all(&Vec::from_iter(prepared)).map_err(ChangeError::Scratch)?;

        let steps = Self::steps(&self.lines);
        let require = |step: &Step, check: fn(&Step) -> io::Result<bool>| match check(step) {
            Ok(true) => Ok(()),
            Ok(false) => Err(ChangeError::Conflict(vec![step.path().into()])),
            Err(error) => Err(ChangeError::at(step.path())(error)),
        };
        for step in steps {
            require(step, Step::is_ready)?;
            self.started += 1;
            step.take().map_err(ChangeError::at(step.path()))?;
        }
        sync_folders(steps).map_err(ChangeError::Scratch)?;
        // A deleted name of a file that was written in place shows the transaction's own write.
        let overwritten = HashSet::<u64>::from_iter(steps.iter().filter_map(Step::overwritten_inode));
        let is_ours = |step: &Step| matches!(step, Step::SetAside { stamp, .. } if overwritten.contains(&stamp.inode));
        steps.iter().filter(|step| !is_ours(step)).try_for_each(|step| require(step, Step::lost_nothing))
    }

    /// Clears up after a commit, or else takes the steps back. After an error the journal stays, for another try.
    pub fn settle(self, is_committed: bool) -> io::Result<()> {
        let steps = Self::steps(&self.lines);
        let steps = steps.get(..self.started).unwrap_or(steps);
        let mut spent = Vec::new();
        let mut needed = HashSet::new();
        if is_committed {
            spent.extend(steps.iter().filter_map(Step::old_file));
        } else {
            for step in steps.iter().rev() {
                match step.take_back() {
                    Ok(true) => continue,
                    Ok(false) => {}
                    // Its folder has been removed since, which no later try would mend.
                    Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {}
                    Err(error) => return Err(error),
                }
                let old = step.old_file().filter(|old| old.symlink_metadata().is_ok());
                let whereabouts =
                    old.map(|old| format!("; its old bytes are in {}", old.display())).unwrap_or_default();
                tracing::warn!("{} has changed since, and is left as it is{whereabouts}", step.path().display());
                needed.extend(old);
            }
            sync_folders(steps)?;
        }
        spent.extend(self.lines.iter().filter_map(|line| match line {
            Line::Draft(path) => Some(path.as_path()),
            Line::Kept(path) if !is_committed => Some(path),
            Line::Returned(path) if is_committed => Some(path),
            _ => None,
        }));
        for path in spent.into_iter().filter(|path| !needed.contains(path)) {
            match disk::remove(path, AtFlags::empty()) {
                // It was never made, has been put in its place, or its folder has gone.
                Ok(()) | Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::ROFS) => {}
                Err(errno) => return Err(errno.into()),
            }
        }
        fs::remove_file(&self.path)
    }
}

fn sync_folders(steps: &[Step]) -> io::Result<()> {
    let paths = steps.iter().flat_map(|step| step.old_file().into_iter().chain([step.path()]));
    disk::sync_all(&Vec::from_iter(BTreeSet::from_iter(paths.filter_map(Path::parent))))
}
