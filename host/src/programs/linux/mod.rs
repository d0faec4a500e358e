//! Confinement on Linux. bubblewrap makes the namespaces and the view. Inside, this same binary runs first: it hands
//! the host the sandbox's listening sockets, takes on Landlock and seccomp, and becomes the program.

mod enter;
mod system_calls;

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, IoSliceMut, Seek, Write},
    mem::MaybeUninit,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{ffi::OsStrExt, net::UnixStream},
    },
    path::{Path, PathBuf},
};

use command_fds::CommandFdExt;
pub use enter::enter_if_asked;
use enter::{ENTER_FLAG, EnterOrders, MAX_HANDED_OVER};
use rustix::{
    fs::{MemfdFlags, memfd_create},
    net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg},
};
use tokio::{
    io::Interest,
    process::{ChildStdin, Command},
};
use toolward_runtime::Secrets;

use super::{
    StartError,
    installation::locate,
    launch::SandboxPlan,
    output,
    process::{Process, Sockets},
    view::Mount,
};

const OWN_BINARY: &str = "/run/toolward";
const TEMPORARY_BYTES: &str = "1073741824";
const ISOLATION: &str = "--unshare-user --unshare-pid --unshare-ipc --unshare-uts --unshare-cgroup-try \
    --hostname sandbox --new-session --die-with-parent --cap-drop ALL";
/// The capabilities are for setting up the sandbox's own network, and are given up before the program runs.
const OWN_NETWORK: &str = "--unshare-net --cap-add CAP_NET_BIND_SERVICE --cap-add CAP_NET_ADMIN";
/// `--dev` would add terminals, and a second user namespace in which those capabilities mean nothing.
const DEVICES: &str = "--proc /proc --remount-ro /proc --dev-bind /dev/null /dev/null --dev-bind /dev/zero /dev/zero \
    --dev-bind /dev/random /dev/random --dev-bind /dev/urandom /dev/urandom --symlink /proc/self/fd /dev/fd \
    --symlink fd/0 /dev/stdin --symlink fd/1 /dev/stdout --symlink fd/2 /dev/stderr";

pub(super) fn find_bubblewrap() -> Result<PathBuf, StartError> {
    let search_path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin".into());
    locate("bwrap", &search_path, Path::new("/"))
        .map_err(|_| StartError::CannotConfine("there is no `bwrap`".to_owned()))
}

/// Returns once the sandbox is sealed.
pub(super) async fn spawn(plan: &SandboxPlan) -> Result<(Process, Option<Sockets>), StartError> {
    let (ours, theirs) = UnixStream::pair()?;
    let mut options = BubblewrapOptions::of(plan)?;
    // They go by a file, since they hold secrets, and since a variable such as LD_PRELOAD must not act on bubblewrap.
    let words = std::mem::take(&mut options.words);
    let options_file = options.pass_file(&words)?;
    let mut command = Command::new(find_bubblewrap()?);
    command.env_clear().args(["--args", &options_file, "--", OWN_BINARY, ENTER_FLAG]);
    command.arg(serde_json::to_string(&EnterOrders::of(plan)).map_err(io::Error::from)?).args(&plan.command);
    command.stdin(OwnedFd::from(theirs)).as_std_mut().preserved_fds(options.files);
    let mut process = Process::spawn(command).await?;

    let mut handed_over = receive_files(ours).await?.into_iter();
    let Some(stdin) = handed_over.next() else {
        let words = output::finish(process, &Secrets::new(&[]), 2000).await?.stderr;
        return Err(StartError::CannotConfine(words.trim().to_owned()));
    };
    process.stdin = Some(ChildStdin::from_std(stdin.into())?);
    let sockets = handed_over.next().map(|dns| Sockets { dns: dns.into(), web: handed_over.map(Into::into).collect() });
    Ok((process, sockets))
}

async fn receive_files(socket: UnixStream) -> io::Result<Vec<OwnedFd>> {
    socket.set_nonblocking(true)?;
    let socket = tokio::net::UnixStream::from_std(socket)?;
    let receive = || {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_HANDED_OVER))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        recvmsg(&socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)?;
        let files = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(files) => Some(files.collect()),
            _ => None,
        });
        Ok(files.unwrap_or_default())
    };
    socket.async_io(Interest::READABLE, receive).await
}

#[derive(Default)]
struct BubblewrapOptions {
    /// Each ends in a NUL.
    words: Vec<u8>,
    files: Vec<OwnedFd>,
}

impl BubblewrapOptions {
    fn of(plan: &SandboxPlan) -> io::Result<Self> {
        let mut options = Self::default();
        let network = if plan.ports.is_some() { OWN_NETWORK } else { "" };
        for word in [ISOLATION, network, DEVICES].iter().flat_map(|flags| flags.split_whitespace()) {
            options.add(&[&word])?;
        }
        options.add(&[&"--ro-bind", &own_binary()?, &OWN_BINARY, &"--chdir", &plan.start_in])?;
        let view = plan.view.clone().without_repeated_links();
        for (at, mount) in &view.0 {
            options.mount(at, mount)?;
        }
        // These come last, since other things are mounted inside them.
        let empty = view.0.iter().filter(|(_, mount)| **mount == Mount::EmptyFolder).map(|(at, _)| at.as_path());
        for at in empty.chain([Path::new("/")]) {
            options.add(&[&"--remount-ro", &at])?;
        }
        for (name, value) in &plan.env {
            options.add(&[&"--setenv", name, value])?;
        }
        Ok(options)
    }

    fn mount(&mut self, at: &Path, mount: &Mount) -> io::Result<()> {
        match mount {
            Mount::Read(from) => self.add(&[&"--ro-bind", from, &at]),
            Mount::Write(from) | Mount::Own(from) => self.add(&[&"--bind", from, &at]),
            Mount::Scratch(from) => self.add(&[&"--overlay-src", from, &"--tmp-overlay", &at]),
            Mount::Temporary => self.add(&[&"--size", &TEMPORARY_BYTES, &"--tmpfs", &at]),
            Mount::EmptyFolder => self.add(&[&"--tmpfs", &at]),
            // A device cannot be opened through a mount that was not made for devices.
            Mount::UnreadableFile => self.add(&[&"--ro-bind", &"/dev/null", &at]),
            Mount::Link(target) => self.add(&[&"--symlink", target, &at]),
            Mount::Text(text) => {
                let file = self.pass_file(text.as_bytes())?;
                self.add(&[&"--ro-bind-data", &file, &at])
            }
        }
    }

    fn add(&mut self, words: &[&dyn AsRef<OsStr>]) -> io::Result<()> {
        for word in words.iter().map(|word| (*word).as_ref().as_bytes()) {
            if word.contains(&0) {
                return Err(io::Error::new(io::ErrorKind::InvalidInput, "a path or a variable holds a NUL character"));
            }
            self.words.extend_from_slice(word);
            self.words.push(0);
        }
        Ok(())
    }

    /// Returns the number of a file in memory that bubblewrap inherits.
    fn pass_file(&mut self, bytes: &[u8]) -> io::Result<String> {
        let mut file = File::from(memfd_create("toolward", MemfdFlags::CLOEXEC)?);
        file.write_all(bytes)?;
        file.rewind()?;
        let number = file.as_raw_fd().to_string();
        self.files.push(file.into());
        Ok(number)
    }
}

/// Linux marks the path of a binary that an upgrade has replaced. The new one is then the only one that can be mounted.
fn own_binary() -> io::Result<OsString> {
    let path = std::env::current_exe()?.into_os_string();
    Ok(path.as_bytes().strip_suffix(b" (deleted)").map_or(path.clone(), |path| OsStr::from_bytes(path).to_owned()))
}
