//! A tool's source folder: making one, recognising one and compiling it.

mod c;
mod embedded;
mod go;
mod javascript;
mod python;
mod rust;
mod step;
mod toolchain;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use toolward_runtime::Digest;

const SDK_FOLDER: &str = "toolward";
const SDK_NOTICE: embedded::File =
    ("GENERATED", "This folder is toolward's SDK. `toolward build` keeps it up to date, so edits here are lost.\n");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    Js,
    Ts,
    Go,
    C,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Example {
    /// Runs a model's Python code, with only the granted files and tools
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

impl Example {
    /// Changes whenever a build of the example would.
    pub fn source_digest(self) -> Digest {
        let Self::RunPython = self;
        let texts = python::RUN_PYTHON.iter().chain(python::SDK).flat_map(|(_, text)| text.bytes());
        Digest::of(texts.collect::<Vec<u8>>())
    }
}

impl Language {
    /// `{{name}}` stands for the tool's name.
    fn template(self) -> &'static [embedded::File] {
        match self {
            Self::Rust => rust::TEMPLATE,
            Self::Python => python::TEMPLATE,
            Self::Js => javascript::TEMPLATE,
            Self::Ts => javascript::TYPESCRIPT_TEMPLATE,
            Self::Go => go::TEMPLATE,
            Self::C => c::TEMPLATE,
        }
    }

    fn sdk(self) -> &'static [embedded::File] {
        match self {
            Self::Rust => rust::SDK,
            Self::Python => python::SDK,
            Self::Js | Self::Ts => javascript::SDK,
            Self::Go => go::SDK,
            Self::C => c::SDK,
        }
    }

    /// What a project's `.gitignore` holds. A build from inside a project may put `tools/` there.
    fn ignored(self) -> &'static str {
        match self {
            Self::Rust => rust::IGNORED,
            Self::Python => python::IGNORED,
            Self::Js | Self::Ts => javascript::IGNORED,
            Self::Go => go::IGNORED,
            Self::C => c::IGNORED,
        }
    }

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
    pub const MARKERS: [(&str, Language); 7] = [
        ("tool.py", Language::Python),
        ("tool.ts", Language::Ts),
        ("tool.js", Language::Js),
        ("tool.c", Language::C),
        ("Cargo.toml", Language::Rust),
        ("go.mod", Language::Go),
        ("server.py", Language::Python),
    ];

    pub fn at(folder: &Path) -> Option<Self> {
        let marked = Self::MARKERS.into_iter().find(|(marker, _)| folder.join(marker).is_file());
        let language = match marked {
            Some((_, language)) => language,
            None => javascript::is_mcp_server(folder).then_some(Language::Ts)?,
        };
        Some(Self { folder: folder.to_owned(), language })
    }

    /// Writes a project whose tool is `name` into an empty or missing folder.
    pub fn create(folder: &Path, name: &str, start: Start) -> Result<Self> {
        let (language, files) = match start {
            Start::Sample(language) => (language, language.template()),
            Start::Example(Example::RunPython) => (Language::Python, python::RUN_PYTHON),
        };
        for (path, text) in files {
            write(&folder.join(path.trim_end_matches(embedded::TEMPLATE_SUFFIX)), &text.replace("{{name}}", name))?;
        }
        write(&folder.join(".gitignore"), language.ignored())?;
        let project = Self { folder: folder.to_owned(), language };
        project.write_sdk()?;
        Ok(project)
    }

    /// Returns the bytes of the `.wasm`. A compiler that has to be fetched goes in `installs`.
    pub fn compile(&self, installs: &Path) -> Result<Vec<u8>> {
        self.refresh_sdk()?;
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut output = scratch.path().join("tool.wasm");
        match self.language {
            Language::Rust => output = rust::compile(&self.folder)?,
            Language::Python => python::compile(&self.folder, installs, &output)?,
            Language::Js | Language::Ts => javascript::compile(&self.folder, installs, &output)?,
            Language::Go => go::compile(&self.folder, &output)?,
            Language::C => c::compile(&self.folder, &output)?,
        }
        fs::read(&output).with_context(|| format!("the compiler did not write {}", output.display()))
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
        [SDK_NOTICE].iter().chain(self.language.sdk()).try_for_each(|(path, text)| write(&folder.join(path), text))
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
