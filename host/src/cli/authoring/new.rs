//! `toolward new`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::{ValueEnum, builder::PossibleValue};
use toolward_policy::text::is_tool_name;
use toolward_runtime::RESERVED_NAMES;

use crate::{
    authoring::{
        install,
        project::{Example, Language, Project, Start},
    },
    cli::Globals,
    terminal,
    terminal::{say_plain, usage},
};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to make, whose name is also the tool's
    name: PathBuf,
    /// The language
    #[arg(long, short, ignore_case = true, required_unless_present = "example")]
    lang: Option<Language>,
    /// Start from a finished tool instead of the sample
    #[arg(long)]
    example: Option<Example>,
}

pub fn run(globals: &Globals, args: &Args) -> anyhow::Result<ExitCode> {
    let start = match (args.example, args.lang) {
        (Some(example), None | Some(Language::Python)) => Start::Example(example),
        (None, Some(language)) => Start::Sample(language),
        _ => return Err(usage("the example is written in Python: leave out --lang")),
    };
    let folder = args.name.canonicalize().or_else(|_| std::path::absolute(&args.name))?;
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    check_name(&name)?;
    if folder.symlink_metadata().is_ok() && !folder.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(usage(format!("{} already exists; choose another name, or an empty folder", args.name.display())));
    }
    let file = install::file_of(globals.dir.as_deref().unwrap_or(Path::new("")), &name)?;
    if file.exists() {
        let problem = format!("{} exists, and building this project would replace it", file.display());
        return Err(usage(format!("{problem}; choose another name, or remove that file")));
    }
    let project = Project::create(&folder, &name, start)?;
    let main_file = args.name.join(project.language.main_file());
    let dir = globals
        .dir
        .as_deref()
        .map(|dir| format!(" --dir {}", terminal::shell_word(&dir.to_string_lossy())))
        .unwrap_or_default();
    say_plain(&format!("Made {name}, whose code is in {}. Next:", main_file.display()));
    say_plain(&format!("  toolward{dir} build {}", terminal::shell_word(&args.name.to_string_lossy())));
    if globals.json {
        terminal::print_json(&serde_json::json!({ "name": name, "folder": folder, "source": main_file }))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn check_name(name: &str) -> anyhow::Result<()> {
    if name == "tools" || RESERVED_NAMES.contains(&name) {
        return Err(usage(format!("`{name}` is a name that toolward uses itself; choose another")));
    }
    if is_tool_name(name) && !name.starts_with('-') {
        return Ok(());
    }
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let instead = if words.is_empty() { "word_count".to_owned() } else { words.join("_") };
    Err(usage(format!("{name:?} cannot name a tool: use up to 64 letters, digits, `_` and `-`, as in {instead:.64}")))
}

impl ValueEnum for Language {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Rust, Self::Python, Self::Js, Self::Ts, Self::Go, Self::C]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Rust => PossibleValue::new("rust").alias("rs"),
            Self::Python => PossibleValue::new("python").alias("py"),
            Self::Js => PossibleValue::new("js").alias("javascript"),
            Self::Ts => PossibleValue::new("ts").alias("typescript"),
            Self::Go => PossibleValue::new("go").alias("golang"),
            Self::C => PossibleValue::new("c"),
        })
    }
}

impl ValueEnum for Example {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::RunPython]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let help = "Runs a model's Python code, with only the granted files and tools";
        Some(PossibleValue::new("run_python").alias("run-python").help(help))
    }
}
