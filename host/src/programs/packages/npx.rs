//! Reads an `npx` command, and installs its package with npm.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::{Installer, Package, PackageRunner, option_value};
use crate::programs::{StartError, launch::HOME, view::Mount};

const WITHOUT_EFFECT: [&str; 9] =
    ["-y", "--yes", "-q", "--quiet", "-s", "--silent", "--no-install", "--prefer-offline", "--prefer-online"];
/// Some versions of npm run the scripts of a dependency from git or from a folder whatever they are told. So npm also
/// gets neither git nor a shell.
const INSTALL: [&str; 9] = [
    "install",
    "--script-shell=/usr/bin/false",
    "--ignore-scripts",
    "--git=/usr/bin/false",
    "--install-links=false",
    "--no-audit",
    "--no-fund",
    "--no-update-notifier",
    "--fetch-retries=1",
];

pub(super) fn parse(words: &[String]) -> Result<(Package, Vec<String>), StartError> {
    let mut package = Package { runner: PackageRunner::Npx, ..Package::default() };
    let mut words = words.iter();
    let named = loop {
        let word = words.next().ok_or(StartError::UnsupportedPackage("its `npx` names no package".to_owned()))?;
        match word.split('=').next().unwrap_or(word) {
            "-p" | "--package" => package.requirements.push(option_value(word, &mut words)?),
            "--registry" => package.options.push(format!("--registry={}", option_value(word, &mut words)?)),
            flag if flag == "--" || WITHOUT_EFFECT.contains(&flag) => {}
            flag if flag.starts_with('-') => {
                return Err(StartError::UnsupportedPackage(format!("a confined `npx` does not take `{flag}`")));
            }
            _ => break word.clone(),
        }
    };
    if package.requirements.is_empty() {
        package.requirements.push(named);
    } else {
        package.program = Some(named);
    }
    if let Some(other) = package.requirements.iter().find(|wanted| !is_published(wanted)) {
        let why = format!("{other} is neither in a registry nor the absolute path of a .tgz file");
        return Err(StartError::UnsupportedPackage(why));
    }
    Ok((package, words.cloned().collect()))
}

fn is_published(requirement: &str) -> bool {
    let unscoped =
        requirement.strip_prefix('@').and_then(|scoped| scoped.split_once('/')).map_or(requirement, |(_, name)| name);
    let is_named = !unscoped.contains(['/', ':']) && !unscoped.starts_with(['.', '-']);
    is_named || (requirement.starts_with('/') && requirement.ends_with(".tgz"))
}

/// Returns the program, and the package's name and version.
pub(super) async fn install(installer: &Installer<'_>) -> Result<(PathBuf, String), StartError> {
    let Installer { package, folder, .. } = installer;
    let mut plan = installer.online_plan(&[&installer.runner.with_file_name("npm")])?;
    plan.view.put(Path::new(HOME).join(".npmrc"), Mount::Text(users_registries()));
    plan.command.extend(INSTALL.iter().chain(&["--prefix"]).map(OsString::from));
    plan.command.push(folder.into());
    plan.command.extend(package.options.iter().chain(&package.requirements).map(OsString::from));
    installer.run(plan).await?;

    let wanted = read_manifest(folder);
    let names = wanted.get("dependencies").and_then(Value::as_object).into_iter().flat_map(|all| all.keys());
    let manifests: Vec<Value> = names.map(|name| read_manifest(&folder.join("node_modules").join(name))).collect();
    let text = |manifest: &Value, key| manifest.get(key).and_then(Value::as_str).unwrap_or_default().to_owned();
    let versions = manifests.iter().map(|manifest| format!("{}@{}", text(manifest, "name"), text(manifest, "version")));
    let program = package.program.clone().or_else(|| main_program(manifests.first()?));
    let program = program.filter(|name| !name.contains('/')).map(|name| folder.join("node_modules/.bin").join(name));
    // The package wrote the link, and whatever it leads to would be shown to it.
    let is_inside = |file: &PathBuf| file.canonicalize().is_ok_and(|real| real.starts_with(folder));
    let missing = || StartError::UnsupportedPackage(format!("{} has no program that `npx` would run", installer.name));
    Ok((program.filter(is_inside).ok_or_else(missing)?, versions.collect::<Vec<_>>().join(" ")))
}

fn read_manifest(folder: &Path) -> Value {
    fs::read(folder.join("package.json")).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// As npx chooses: a package's only program, or else the one that has the package's name.
fn main_program(manifest: &Value) -> Option<String> {
    let own_name = manifest.get("name")?.as_str()?;
    let name = match manifest.get("bin")?.as_object() {
        Some(programs) if programs.values().all(|file| Some(file) == programs.values().next()) => {
            programs.keys().next()?
        }
        _ => own_name,
    };
    name.rsplit('/').next().map(str::to_owned)
}

/// The lines of `~/.npmrc` that choose registries. Its tokens stay out.
fn users_registries() -> String {
    let text = std::env::home_dir().and_then(|home| fs::read_to_string(home.join(".npmrc")).ok()).unwrap_or_default();
    let is_registry = |line: &&str| line.split_once('=').is_some_and(|(key, _)| key.trim().ends_with("registry"));
    text.lines().filter(is_registry).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<(Package, Vec<String>), StartError> {
        parse(&line.split(' ').map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn options_before_the_package_are_npxs_and_the_rest_are_the_programs() {
        let (package, arguments) = read("-y -- @scope/name@latest -y /data").unwrap();
        assert_eq!((package.requirements, package.program), (vec!["@scope/name@latest".to_owned()], None));
        assert_eq!(arguments, ["-y", "/data"]);
        let (package, _) = read("--package=a -p b tool").unwrap();
        assert_eq!((package.requirements.join(" "), package.program.unwrap()), ("a b".to_owned(), "tool".to_owned()));
    }

    #[test]
    fn what_npm_would_have_to_run_is_refused() {
        for line in [
            "user/repo",
            "github:user/repo",
            "git+ssh://host/repo",
            ".",
            "/folder",
            "a@file:b",
            "-c x",
            "-p -g x",
            "-y",
        ] {
            assert!(read(line).is_err(), "{line}");
        }
    }
}
