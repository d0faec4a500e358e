//! A running program, which ends with all that it started when it is dropped.

use std::{
    io,
    net::{TcpListener, UdpSocket},
    process::{ExitStatus, Stdio},
    sync::{LazyLock, mpsc},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    runtime::Handle,
    sync::oneshot,
};
use tokio_util::task::AbortOnDropHandle;

/// How long a program has to stop by itself once its stdin is closed.
const STOP_TIME: Duration = Duration::from_secs(2);

pub struct Process {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    child: Child,
    group: Option<Pid>,
    pub(super) network: Option<AbortOnDropHandle<()>>,
}

/// Sockets that were bound inside a sandbox's own network, for the host to answer.
pub(super) struct Sockets {
    pub dns: UdpSocket,
    pub web: Vec<TcpListener>,
}

/// A sandbox is killed when the thread that started it ends, so all are started by one that never does.
static SPAWNER: LazyLock<mpsc::Sender<Box<dyn FnOnce() + Send>>> = LazyLock::new(|| {
    let (sender, jobs) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
    std::thread::spawn(move || jobs.into_iter().for_each(|job| job()));
    sender
});

impl Process {
    pub(super) async fn spawn(mut command: Command) -> io::Result<Self> {
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
        let runtime = Handle::current();
        let (sender, spawned) = oneshot::channel();
        let job = move || {
            let _runtime = runtime.enter();
            let _ = sender.send(command.spawn().map(Self::new));
        };
        SPAWNER.send(Box::new(job)).map_err(|_| io::Error::other("no thread can start it"))?;
        spawned.await.map_err(io::Error::other)?
    }

    fn new(mut child: Child) -> Self {
        Self {
            stdin: child.stdin.take(),
            stdout: child.stdout.take(),
            stderr: child.stderr.take(),
            group: child.id().and_then(|id| Pid::from_raw(id.cast_signed())),
            child,
            network: None,
        }
    }

    /// Waits for the program itself, and then ends whatever it left running.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.child.wait().await;
        self.kill();
        status
    }

    /// For a program whose stdin has been closed.
    pub async fn stop(mut self) {
        if tokio::time::timeout(STOP_TIME, self.wait()).await.is_err() {
            self.kill();
            let _ = self.child.wait().await;
        }
    }

    fn kill(&mut self) {
        if let Some(group) = self.group.take() {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
