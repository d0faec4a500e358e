//! A tool's source folder: making one, recognising one and compiling it.

mod compile;
mod embedded;
mod packages;
mod step;
mod toolchain;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

const SDK_FOLDER: &str = "toolward";
const SDK_NOTICE: embedded::File =
    ("GENERATED", "This folder is toolward's SDK. `toolward build` keeps it up to date, so edits here are lost.\n");

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    #[value(alias = "rs")]
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
    #[value(alias = "typescript")]
    Ts,
    #[value(alias = "golang")]
    Go,
    C,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Example {
    /// Runs a model's Python code, with the standard library and only the granted files
    #[value(name = "run_python", alias = "run-python")]
    RunPython,
}

/// What a new project starts from.
#[derive(Clone, Copy)]
pub enum Start {
    Sample(Language),
    Example(Example),
}

pub struct Project {
    /// An absolute path.
    pub folder: PathBuf,
    pub language: Language,
}

impl Language {
    /// The file that an author edits first.
    pub fn main_file(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Python => "tool.py",
            Self::Js => "tool.js",
            Self::Ts => "tool.ts",
            Self::Go => "main.go",
            Self::C => "tool.c",
        }
    }
}

impl Project {
    /// The files that mark a project.
    pub const MARKERS: [(&str, Language); 6] = [
        ("tool.py", Language::Python),
        ("tool.ts", Language::Ts),
        ("tool.js", Language::Js),
        ("tool.c", Language::C),
        ("Cargo.toml", Language::Rust),
        ("go.mod", Language::Go),
    ];

    pub fn at(folder: &Path) -> Option<Self> {
        let (_, language) = Self::MARKERS.into_iter().find(|(marker, _)| folder.join(marker).is_file())?;
        Some(Self { folder: folder.to_owned(), language })
    }

    /// Writes a project whose tool is `name` into an empty or missing folder.
    pub fn create(folder: &Path, name: &str, start: Start) -> Result<Self> {
        let (language, files) = match start {
            Start::Sample(language) => (language, embedded::template(language)),
            Start::Example(Example::RunPython) => (Language::Python, embedded::RUN_PYTHON),
        };
        for (path, text) in files {
            write(&folder.join(path.trim_end_matches(embedded::TEMPLATE_SUFFIX)), &text.replace("{{name}}", name))?;
        }
        write(&folder.join(".gitignore"), embedded::ignored(language))?;
        let project = Self { folder: folder.to_owned(), language };
        project.write_sdk()?;
        Ok(project)
    }

    /// Whether the project has an SDK folder that we wrote.
    pub fn has_sdk(&self) -> bool {
        self.folder.join(SDK_FOLDER).join(SDK_NOTICE.0).is_file()
    }

    /// Brings the SDK up to this binary's. Python and JavaScript cannot build without one; the others may.
    fn refresh_sdk(&self) -> Result<()> {
        let is_required = matches!(self.language, Language::Python | Language::Js | Language::Ts);
        let is_missing = !self.folder.join(SDK_FOLDER).exists();
        if self.has_sdk() || (is_required && is_missing) { self.write_sdk() } else { Ok(()) }
    }

    fn write_sdk(&self) -> Result<()> {
        let folder = self.folder.join(SDK_FOLDER);
        [SDK_NOTICE]
            .iter()
            .chain(embedded::sdk(self.language))
            .try_for_each(|(path, text)| write(&folder.join(path), text))
    }
}

/// Leaves an unchanged file untouched, so that compilers need not start over.
fn write(path: &Path, text: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|present| present == text.as_bytes()) {
        return Ok(());
    }
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}
