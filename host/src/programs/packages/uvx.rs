//! Reads a `uvx` command, and installs its package with uv.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use tokio::process::Command;

use super::{Installer, Package, PackageRunner, option_value};
use crate::programs::StartError;

const WITHOUT_EFFECT: [&str; 8] =
    ["-q", "--quiet", "--isolated", "--no-cache", "--no-progress", "--refresh", "--native-tls", "--no-config"];
const FOR_THE_INSTALLER: [&str; 7] = [
    "--index",
    "--default-index",
    "--index-url",
    "--extra-index-url",
    "--index-strategy",
    "--prerelease",
    "--exclude-newer",
];

pub(super) fn parse(words: &[String]) -> Result<(Package, Vec<String>), StartError> {
    let mut package = Package { runner: PackageRunner::Uvx, ..Package::default() };
    let mut from = None;
    let mut words = words.iter();
    let named = loop {
        let word = words.next().ok_or(StartError::UnsupportedPackage("its `uvx` names no package".to_owned()))?;
        match word.split('=').next().unwrap_or(word) {
            "--from" => from = Some(option_value(word, &mut words)?),
            "-w" | "--with" => package.requirements.push(option_value(word, &mut words)?),
            "-p" | "--python" => package.python = Some(option_value(word, &mut words)?),
            flag if FOR_THE_INSTALLER.contains(&flag) => {
                package.options.push(format!("{flag}={}", option_value(word, &mut words)?));
            }
            flag if flag == "--" || WITHOUT_EFFECT.contains(&flag) => {}
            flag if flag.starts_with('-') => {
                return Err(StartError::UnsupportedPackage(format!("a confined `uvx` does not take `{flag}`")));
            }
            _ => break word,
        }
    };
    package.program = Some(name_in(named).to_owned());
    package.requirements.insert(0, requirement(from.as_ref().unwrap_or(named)));
    let is_published = |wanted: &&String| {
        (!wanted.contains(['/', ':']) && !name_in(wanted).is_empty() && !wanted.starts_with(['-', '.']))
            || (wanted.starts_with('/') && wanted.ends_with(".whl"))
    };
    if let Some(other) = package.requirements.iter().find(|wanted| !is_published(wanted)) {
        let why = format!("{other} is neither in an index nor the absolute path of a wheel");
        return Err(StartError::UnsupportedPackage(why));
    }
    // uv runs an interpreter to learn its version, and does so outside the sandbox.
    if package.python.iter().any(|version| !version.chars().all(|c| c.is_ascii_digit() || ".<>=,".contains(c))) {
        return Err(StartError::UnsupportedPackage("a confined `uvx --python` takes only a version".to_owned()));
    }
    Ok((package, words.cloned().collect()))
}

fn name_in(requirement: &str) -> &str {
    requirement.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next().unwrap_or_default()
}

/// `name@1.2` and `name@latest` are uvx's own spellings.
fn requirement(written: &str) -> String {
    match written.split_once('@') {
        Some((name, "latest")) => name.to_owned(),
        Some((name, version)) if version.starts_with(|c: char| c.is_ascii_digit()) => format!("{name}=={version}"),
        _ => written.to_owned(),
    }
}

/// Returns the program, and the package's name and version.
pub(super) async fn install(installer: &Installer<'_>) -> Result<(PathBuf, String), StartError> {
    let Installer { package, folder, .. } = installer;
    let uv = installer.runner.with_file_name("uv");
    let python = find_python(installer, &uv).await?;
    let environment = folder.join("environment");

    let mut create = installer.plan(&[&uv, &python], folder)?;
    create.command.extend([
        OsString::from("venv"),
        "--python".into(),
        python.clone().into(),
        environment.clone().into(),
    ]);
    installer.run(create).await?;

    let mut fetch = installer.online_plan(&[&uv, &python])?;
    fetch.command.extend(["pip", "install", "--no-cache", "--only-binary=:all:", "--python"].map(OsString::from));
    fetch.command.push(environment.clone().into());
    fetch.command.extend(package.options.iter().chain(&package.requirements).map(OsString::from));
    installer.run(fetch).await?;

    // The program cannot write compiled modules itself, and would start slowly each time. A package's own test files
    // may not compile, which does no harm.
    let libraries = environment.join("lib");
    let mut compile = installer.plan(&[&python], &libraries)?;
    compile.command.extend([
        OsString::from("-I"),
        "-m".into(),
        "compileall".into(),
        "-qq".into(),
        libraries.clone().into(),
    ]);
    let _ = installer.run(compile).await;

    let program = environment.join("bin").join(package.program.as_deref().unwrap_or_default());
    if !program.is_file() {
        let name = program.file_name().unwrap_or_default().display();
        return Err(StartError::UnsupportedPackage(format!("{} has no program `{name}`", installer.name)));
    }
    Ok((program, version_in(&libraries, installer.name).unwrap_or_else(|| installer.name.to_owned())))
}

async fn find_python(installer: &Installer<'_>, uv: &Path) -> Result<PathBuf, StartError> {
    let mut find = Command::new(uv);
    find.args(["python", "find", "--system", "--no-project", "--no-config"]).args(&installer.package.python);
    let found = find.current_dir("/").stdin(Stdio::null()).kill_on_drop(true).output().await;
    let found = found.map_err(|error| StartError::CannotRun(uv.to_owned(), error))?;
    if !found.status.success() {
        let words = String::from_utf8_lossy(&found.stderr);
        return Err(installer.failure(&format!("{}\n`uv python install` fetches a Python", words.trim())));
    }
    Ok(String::from_utf8_lossy(&found.stdout).trim_end().into())
}

/// From the name of the package's `.dist-info` folder.
fn version_in(libraries: &Path, requirement: &str) -> Option<String> {
    let file_name = requirement.rsplit('/').next()?;
    let name = if requirement.ends_with(".whl") { file_name.split('-').next()? } else { name_in(requirement) };
    let start = format!("{}-", name.to_lowercase().replace(['-', '.'], "_"));
    let packages =
        fs::read_dir(libraries).ok()?.flatten().flat_map(|python| fs::read_dir(python.path().join("site-packages")));
    packages.flatten().flatten().find_map(|entry| {
        let folder = entry.file_name().to_string_lossy().to_lowercase();
        Some(format!("{name}=={}", folder.strip_prefix(&start)?.strip_suffix(".dist-info")?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<String, StartError> {
        let (package, arguments) = parse(&line.split(' ').map(str::to_owned).collect::<Vec<_>>())?;
        Ok(format!("{} | {} {}", package.requirements.join(" "), package.program.unwrap(), arguments.join(" ")))
    }

    #[test]
    fn each_way_to_name_a_package_is_read() {
        assert_eq!(read("tool@latest -q").unwrap(), "tool | tool -q");
        assert_eq!(read("-q a.b-tool@1.2 x").unwrap(), "a.b-tool==1.2 | a.b-tool x");
        assert_eq!(read("tool[extra]>=2 x").unwrap(), "tool[extra]>=2 | tool x");
        assert_eq!(read("--with b --from=a==1 --python 3.12 tool x").unwrap(), "a==1 b | tool x");
    }

    #[test]
    fn what_uv_would_have_to_run_is_refused() {
        for line in
            ["--from git+https://host/repo x", "--from . x", "--python ./python x", "--with -e x", "--env-file f x"]
        {
            assert!(read(line).is_err(), "{line}");
        }
    }
}
