//! From a program's section of the configuration to its process.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::DirBuilder,
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
};

use tokio::process::Command;
use toolward_policy::{UserId, config::Program, text::is_tool_name};
use toolward_runtime::{Digest, Secrets, SourceKind};

use super::{
    GatewaySource, HostFolders, Process, StartError, confinement,
    installation::{Installations, locate},
    masks,
    network::{self, Authority},
    output,
    packages::{self, Installed},
    view::{Mount, MountView},
};

/// A confined program's home folder.
pub(super) const HOME: &str = "/home/sandbox";
const SYSTEM_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

/// All that the operating system is told about one sandbox.
pub(super) struct SandboxPlan {
    pub command: Vec<OsString>,
    pub env: BTreeMap<String, OsString>,
    pub start_in: PathBuf,
    pub view: MountView,
    /// The TCP ports at which the host answers. `None` shares the host's network, which only an installer may.
    pub ports: Option<Vec<u16>>,
}

impl SandboxPlan {
    /// A sandbox that holds the system, an empty home folder, and nothing to run yet.
    pub fn new() -> Self {
        let mut view = MountView::of_system();
        let uid = rustix::process::getuid().as_raw();
        let gid = rustix::process::getgid().as_raw();
        view.put("/etc/passwd", Mount::Text(format!("sandbox:x:{uid}:{gid}::{HOME}:/bin/sh\n")));
        view.put("/etc/group", Mount::Text(format!("sandbox:x:{gid}:\n")));
        view.put(HOME, Mount::Temporary);
        let env = [("HOME", HOME), ("LANG", "C.UTF-8"), ("USER", "sandbox")];
        let env = env.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect();
        Self { command: Vec::new(), env, start_in: HOME.into(), view, ports: Some(Vec::new()) }
    }

    /// Shows these programs and the files that these words name, and puts the programs on the `PATH`.
    pub fn show(
        &mut self,
        host: &HostFolders,
        search_path: &OsString,
        programs: &[&Path],
        words: &[String],
    ) -> Result<(), StartError> {
        let mut found = Installations { view: &mut self.view, host, search_path, program_folders: Vec::new() };
        programs.iter().try_for_each(|program| found.add_program(program))?;
        words.iter().try_for_each(|word| found.add_named_file(word, &self.start_in))?;
        let folders = found.program_folders.into_iter().chain(SYSTEM_PATH.map(PathBuf::from));
        self.env.insert("PATH".to_owned(), std::env::join_paths(folders).map_err(io::Error::other)?);
        host.private().for_each(|place| self.view.hide(&place));
        Ok(())
    }
}

/// Starts an empty sandbox, to find out whether this machine can make one.
pub async fn check_confinement() -> Result<(), StartError> {
    let plan = SandboxPlan { command: vec!["/usr/bin/true".into()], ..SandboxPlan::new() };
    output::finish(confinement::spawn(&plan).await?.0, &Secrets::new(&[]), 0).await?;
    Ok(())
}

/// A program that has been found, and installed if it is a package.
pub struct Launcher {
    host: HostFolders,
    program: Program,
    search_path: OsString,
    file: PathBuf,
    arguments: Vec<String>,
    start_in: PathBuf,
    lasting_home: Option<PathBuf>,
    package: Option<Installed>,
}

impl Launcher {
    pub async fn prepare(
        host: &HostFolders,
        kind: SourceKind,
        name: &str,
        program: &Program,
    ) -> Result<Self, StartError> {
        let own_path = program.env.get("PATH").map(|path| path.expose().into());
        let search_path = own_path.or_else(|| std::env::var_os("PATH")).unwrap_or_default();
        let (first, arguments) = program.command.split_first().ok_or(StartError::NotOnPath(String::new()))?;
        let first_folder = program.folders.first().filter(|_| kind == SourceKind::Command);
        let start_in = first_folder.map_or(host.workspace.clone(), |folder| host.workspace.join(&folder.path));
        let folder_name = if is_tool_name(name) { name.to_owned() } else { Digest::of(name).to_string() };
        let home = host.workspace.join(".toolward/homes").join(kind.section()).join(folder_name);
        let mut launcher = Self {
            host: host.clone(),
            program: program.clone(),
            file: locate(first, &search_path, &start_in)?,
            search_path,
            arguments: arguments.to_vec(),
            start_in,
            lasting_home: program.keeps_home.then_some(home),
            package: None,
        };
        if program.is_confined {
            confinement::find_bubblewrap()?;
            let boundaries = host.boundaries();
            program
                .folders
                .iter()
                .try_for_each(|folder| boundaries.check(&folder.grant()))
                .map_err(StartError::BadFolder)?;
            launcher.resolve_package().await?;
        }
        Ok(launcher)
    }

    async fn resolve_package(&mut self) -> Result<(), StartError> {
        let Some((package, arguments)) = packages::parse(&self.program)? else { return Ok(()) };
        self.arguments = arguments;
        if let Some(file) = package.in_project(&self.start_in) {
            self.file = file;
            return Ok(());
        }
        let installed = package.install(&self.host, &self.file, &self.search_path).await?;
        self.file = installed.program.clone();
        self.package = Some(installed);
        Ok(())
    }

    /// The versions that were installed for an `npx` or `uvx` command.
    pub fn package_version(&self) -> Option<&str> {
        self.package.as_ref().map(|package| package.version.as_str())
    }

    /// `more` follows the program's own arguments. Of those words, only the `fixed` ones can name a file to show.
    pub async fn start(
        self: &Arc<Self>,
        more: Vec<String>,
        fixed: Vec<String>,
        gateway: GatewaySource,
    ) -> Result<Process, StartError> {
        if !self.program.is_confined {
            let mut command = Command::new(&self.file);
            command.args(&self.arguments).args(more).current_dir(&self.start_in).stdin(Stdio::piped());
            command.env_clear().envs(self.program.env.iter().map(|(name, value)| (name, value.expose())));
            return Process::spawn(command).await.map_err(|error| StartError::CannotRun(self.file.clone(), error));
        }
        let launcher = self.clone();
        let plan = tokio::task::spawn_blocking(move || launcher.plan(more, &fixed));
        let mut plan = plan.await.map_err(io::Error::other)??;
        let authority = Authority::open(&self.host.cache)?;
        network::configure(&mut plan, &authority);
        let (mut process, sockets) = confinement::spawn(&plan).await?;
        process.network = sockets.map(|sockets| network::answer(sockets, authority, gateway)).transpose()?;
        Ok(process)
    }

    fn plan(&self, more: Vec<String>, fixed: &[String]) -> Result<SandboxPlan, StartError> {
        let mut plan = SandboxPlan::new();
        // Where the workspace lies inside a folder of the system, it is covered before its parts are chosen.
        plan.view.hide(&self.host.workspace);
        plan.start_in = self.add_folders(&mut plan.view)?;
        if let Some(home) = &self.lasting_home {
            DirBuilder::new().recursive(true).mode(0o700).create(home)?;
            plan.view.put(HOME, Mount::Own(home.clone()));
        }
        self.package.iter().for_each(|package| plan.view.show(&package.folder));
        plan.show(&self.host, &self.search_path, &[&self.file], &[self.arguments.as_slice(), fixed].concat())?;
        // It starts in the workspace as it would with no sandbox, but sees nothing there that was not shown.
        plan.view.0.entry(self.host.workspace.clone()).or_insert(Mount::EmptyFolder);
        let own = self.program.env.iter().filter(|(name, _)| !matches!(name.as_str(), "HOME" | "TMPDIR"));
        plan.env.extend(own.map(|(name, value)| (name.clone(), value.expose().into())));
        plan.command.push(self.file.clone().into());
        plan.command.extend(self.arguments.iter().cloned().chain(more).map(OsString::from));
        plan.ports = Some([80, 443].into_iter().chain(self.program.ports()).collect());
        Ok(plan)
    }

    /// Returns the folder that the program starts in, as it sees it.
    fn add_folders(&self, view: &mut MountView) -> Result<PathBuf, StartError> {
        let boundaries = self.host.boundaries();
        let mut start_in = self.host.workspace.clone();
        let mut folders = Vec::new();
        for folder in &self.program.folders {
            let path = self.host.workspace.join(&folder.path);
            boundaries.folder(&folder.grant(), &UserId::nobody()).map_err(StartError::BadFolder)?;
            let missing = || StartError::BadFolder(format!("there is no folder {}", path.display()));
            folders.push((view.show_links_to(&path).ok_or_else(missing)?, path == self.start_in, folder));
        }
        // A grant of a folder inside another has the last word on it.
        folders.sort_by(|(first, ..), (second, ..)| first.cmp(second));
        for (real, is_start, folder) in folders {
            let at = masks::add_folder(view, &boundaries, folder, &real)?;
            if is_start {
                start_in = at;
            }
        }
        Ok(start_in)
    }
}
