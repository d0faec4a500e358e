//! `npx` and `uvx` commands. The package is installed once, and what was installed then runs read-only and offline.
//!
//! An installer has the host's network, so it must never run a package's code: npm runs no scripts, and uv builds
//! nothing.

mod npx;
mod uvx;

use std::{
    ffi::OsString,
    fs::{self, DirBuilder, File},
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use toolward_policy::config::Program;
use toolward_runtime::{Digest, Secrets};

use super::{HostFolders, StartError, confinement, launch::SandboxPlan, output, view::Mount};
use crate::terminal;

/// Written last, so a folder without it is a broken installation.
const RECORD: &str = "installed.json";
const INSTALL_TIME: Duration = Duration::from_secs(900);
const NETWORK_FILES: [&str; 7] = [
    "/etc/hosts",
    "/etc/resolv.conf",
    "/etc/nsswitch.conf",
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/pki/tls/certs",
    "/etc/pki/ca-trust",
];
const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];
const ROOT_VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"];
const INDEX_VARIABLES: [&str; 5] =
    ["NPM_CONFIG_REGISTRY", "UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"];

#[derive(Debug, Default, PartialEq, Serialize)]
pub(super) struct Package {
    runner: PackageRunner,
    /// As the installer takes them. The first holds the program.
    requirements: Vec<String>,
    /// The program's name, where the command gives one.
    program: Option<String>,
    /// Further words for the installer, such as the address of a registry.
    options: Vec<String>,
    python: Option<String>,
    /// Those of the section's variables that choose a registry.
    env: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
enum PackageRunner {
    #[default]
    Npx,
    Uvx,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Installed {
    pub folder: PathBuf,
    pub program: PathBuf,
    /// Such as `name@1.2.3`.
    pub version: String,
}

/// The package that a command would fetch and run, and the arguments for its program.
pub(super) fn parse(program: &Program) -> Result<Option<(Package, Vec<String>)>, StartError> {
    let Some((first, words)) = program.command.split_first() else { return Ok(None) };
    let (mut package, arguments) = match (first.rsplit('/').next(), words) {
        (Some("npx"), _) => npx::parse(words)?,
        (Some("uvx"), _) => uvx::parse(words)?,
        (Some("uv"), [tool, run, words @ ..]) if tool == "tool" && run == "run" => uvx::parse(words)?,
        _ => return Ok(None),
    };
    let registries = program.env.iter().filter(|(name, _)| is_among(name, &INDEX_VARIABLES));
    package.env = registries.map(|(name, value)| (name.clone(), value.expose().to_owned())).collect();
    Ok(Some((package, arguments)))
}

/// Removes what was installed for a command, so that its next start installs afresh. False if it runs no package.
pub fn forget_package(host: &HostFolders, program: &Program) -> Result<bool, StartError> {
    let Some((package, _)) = parse(program)?.filter(|_| program.is_confined) else { return Ok(false) };
    match fs::remove_file(package.folder(host)?.join(RECORD)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(true),
    }
}

fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// The value of an option that is written `--name=value` or `--name value`.
fn option_value<'a>(word: &'a str, rest: &mut impl Iterator<Item = &'a String>) -> Result<String, StartError> {
    let value = word.split_once('=').map(|(_, value)| value).or_else(|| rest.next().map(String::as_str));
    value.map(str::to_owned).ok_or_else(|| StartError::UnsupportedPackage(format!("`{word}` lacks its value")))
}

impl Package {
    /// `npx` prefers a program that the project in its folder has installed.
    pub fn in_project(&self, folder: &Path) -> Option<PathBuf> {
        match (self.runner, self.requirements.as_slice(), &self.program) {
            (PackageRunner::Npx, [name], None) if !name.contains('/') => {
                Some(folder.join("node_modules/.bin").join(name)).filter(|file| file.is_file())
            }
            _ => None,
        }
    }

    fn folder(&self, host: &HostFolders) -> io::Result<PathBuf> {
        let all = host.cache.join("packages");
        DirBuilder::new().recursive(true).mode(0o700).create(&all)?;
        Ok(all.canonicalize()?.join(format!("{:.24}", Digest::of(serde_json::to_vec(self)?))))
    }

    /// `runner` is the `npx` or `uvx` that the command names.
    pub async fn install(
        &self,
        host: &HostFolders,
        runner: &Path,
        search_path: &OsString,
    ) -> Result<Installed, StartError> {
        let folder = self.folder(host)?;
        if let Some(installed) = read_record(&folder) {
            return Ok(installed);
        }
        let lock = File::create(folder.with_extension("lock"))?;
        let _lock = tokio::task::spawn_blocking(|| lock.lock().map(|()| lock)).await.map_err(io::Error::other)??;
        if let Some(installed) = read_record(&folder) {
            return Ok(installed);
        }
        let name = self.requirements.first().map_or("", String::as_str);
        let progress = terminal::spinner(&format!("Installing {name}"));
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir(&folder)?;
        let installer = Installer { package: self, name, host, search_path, runner, folder: &folder };
        let (program, version) = match self.runner {
            PackageRunner::Npx => npx::install(&installer).await?,
            PackageRunner::Uvx => uvx::install(&installer).await?,
        };
        progress.finish_and_clear();
        terminal::say_plain(&format!("Installed {version}"));
        let installed = Installed { folder: folder.clone(), program, version };
        fs::write(folder.join(RECORD), serde_json::to_vec(&installed).map_err(io::Error::from)?)?;
        Ok(installed)
    }
}

fn read_record(folder: &Path) -> Option<Installed> {
    let installed: Installed = serde_json::from_slice(&fs::read(folder.join(RECORD)).ok()?).ok()?;
    (installed.folder == folder).then_some(installed)
}

struct Installer<'a> {
    package: &'a Package,
    name: &'a str,
    host: &'a HostFolders,
    search_path: &'a OsString,
    runner: &'a Path,
    folder: &'a Path,
}

impl Installer<'_> {
    /// A sandbox with no network in which `programs` can run, and change only `writable`.
    fn plan(&self, programs: &[&Path], writable: &Path) -> Result<SandboxPlan, StartError> {
        let mut plan = SandboxPlan::new();
        plan.view.show(self.folder);
        plan.view.put(writable, Mount::Own(writable.to_owned()));
        plan.show(self.host, self.search_path, programs, &self.package.requirements)?;
        plan.command.extend(programs.first().map(OsString::from));
        Ok(plan)
    }

    /// Only for a step that runs none of the package's code.
    fn online_plan(&self, programs: &[&Path]) -> Result<SandboxPlan, StartError> {
        let mut plan = self.plan(programs, self.folder)?;
        plan.ports = None;
        NETWORK_FILES.iter().for_each(|file| plan.view.show(Path::new(file)));
        for (name, value) in std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value))) {
            if is_among(&name, &ROOT_VARIABLES) && Path::new(&value).is_absolute() {
                plan.view.show(Path::new(&value));
            }
            if [&PROXY_VARIABLES[..], &ROOT_VARIABLES, &INDEX_VARIABLES].iter().any(|names| is_among(&name, names)) {
                plan.env.insert(name, value);
            }
        }
        plan.env.extend(self.package.env.iter().map(|(name, value)| (name.clone(), value.into())));
        Ok(plan)
    }

    /// Returns what the step printed on stdout.
    async fn run(&self, plan: SandboxPlan) -> Result<String, StartError> {
        let (process, _) = confinement::spawn(&plan).await?;
        match tokio::time::timeout(INSTALL_TIME, output::finish(process, &Secrets::new(&[]), 4000)).await {
            Ok(Ok(finished)) if finished.status.success() => Ok(finished.stdout),
            Ok(Ok(finished)) => Err(self.failure(finished.stderr.trim())),
            Ok(Err(error)) => Err(error.into()),
            Err(_) => Err(self.failure(&format!("nothing, after {INSTALL_TIME:?}"))),
        }
    }

    fn failure(&self, words: &str) -> StartError {
        StartError::NotInstalled(self.name.to_owned(), words.to_owned())
    }
}
