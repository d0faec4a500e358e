//! Starts or reaches a server, and shakes hands with it.

use std::{
    collections::HashMap,
    error::Error,
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use http::{HeaderName, HeaderValue};
use parking_lot::Mutex;
use rmcp::{
    ClientHandler, RoleClient,
    model::{
        ClientCapabilities, ClientConfig, Implementation, ProgressNotificationParam, ProgressToken, ProtocolVersion,
    },
    service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService},
    transport::{
        StreamableHttpClientTransport, TokioChildProcess, streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{ChildStderr, Command},
    sync::Notify,
};
use tokio_util::task::TaskTracker;
use toolward_policy::config::Server;
use toolward_runtime::{MAX_RESULT_BYTES, Progress, ProgressSink};

/// Room for the largest result, as base64 or escaped text.
const MAX_MESSAGE_BYTES: usize = 2 * MAX_RESULT_BYTES;
const LAST_LINES: usize = 20;
const LINE_BYTES: usize = 1000;

/// Offers a server nothing: no roots, no sampling, and no way to the user.
#[derive(Clone, Default)]
pub struct Client {
    /// Told when the server's tools should be listed again.
    pub stale: Arc<Notify>,
    pub progress: Arc<Mutex<HashMap<ProgressToken, ProgressSink>>>,
    stderr: Arc<Mutex<Vec<String>>>,
    stderr_readers: TaskTracker,
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("toolward", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.stale.notify_one();
    }

    async fn on_progress(&self, report: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        if let Some(sink) = self.progress.lock().get(&report.progress_token) {
            sink(Progress { done: report.progress, total: report.total, message: report.message });
        }
    }
}

impl Client {
    /// Adds the end of what a child wrote to stderr, which usually names the cause.
    pub async fn with_last_words(&self, why: String) -> String {
        self.stderr_readers.close();
        let _ = tokio::time::timeout(Duration::from_millis(200), self.stderr_readers.wait()).await;
        match self.stderr.lock().concat().trim() {
            "" => why,
            words => format!("{why}. Its last output:\n{words}"),
        }
    }

    /// Only whole lines are kept, since a secret that is cut in half would not be recognised and scrubbed.
    fn keep_last_words(&self, stderr: ChildStderr) {
        let kept = self.stderr.clone();
        kept.lock().clear();
        self.stderr_readers.spawn(async move {
            let (mut stderr, mut line, mut is_overlong) = (BufReader::new(stderr), Vec::new(), false);
            while (&mut stderr).take(LINE_BYTES as u64).read_until(b'\n', &mut line).await.is_ok_and(|bytes| bytes > 0)
            {
                let is_cut = line.len() == LINE_BYTES && !line.ends_with(b"\n");
                if !std::mem::replace(&mut is_overlong, is_cut) && !is_cut {
                    let mut kept = kept.lock();
                    kept.push(String::from_utf8_lossy(&line).into_owned());
                    let surplus = kept.len().saturating_sub(LAST_LINES);
                    kept.drain(..surplus);
                }
                line.clear();
            }
        });
    }
}

type Running = RunningService<RoleClient, Client>;

/// Tries `initialize` first: nearly every server takes it, and older ones hang or crash on anything else.
pub async fn connect(server: &Server, workspace: &Path, client: &Client) -> Result<Running, String> {
    let refusal = match handshake(server, workspace, client, ClientLifecycleMode::Initialize).await? {
        Ok(running) => return Ok(running),
        Err(error @ ClientInitializeError::ConnectionClosed(_)) => return Err(explain(&error)),
        Err(error) => explain(&error),
    };
    let discover = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
    handshake(server, workspace, client, discover).await?.map_err(|_| refusal)
}

async fn handshake(
    server: &Server,
    workspace: &Path,
    client: &Client,
    mode: ClientLifecycleMode,
) -> Result<Result<Running, ClientInitializeError>, String> {
    Ok(match &server.url {
        Some(url) => {
            let transport = StreamableHttpClientTransport::from_config(http_config(url, server)?);
            client.clone().serve_with_lifecycle(transport, mode).await
        }
        None => client.clone().serve_with_lifecycle(start(server, workspace, client)?, mode).await,
    })
}

fn explain(error: &ClientInitializeError) -> String {
    let cause: &dyn Error = match error {
        ClientInitializeError::ConnectionClosed(_) => return "it stopped before it answered".to_owned(),
        _ if error.auth_challenge().is_some() => {
            return "it did not accept the request's credentials; give a valid token in its `headers`".to_owned();
        }
        ClientInitializeError::TransportError { error, .. } => &*error.error,
        error => error,
    };
    let causes = std::iter::successors(Some(cause), |cause| (*cause).source());
    format!("it did not connect: {}", causes.last().unwrap_or(cause))
}

fn http_config(url: &str, server: &Server) -> Result<StreamableHttpClientTransportConfig, String> {
    let headers = server.headers.iter().map(|(name, value)| {
        let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.expose()).ok());
        header.ok_or_else(|| format!("its header {name:?} cannot be sent"))
    });
    Ok(StreamableHttpClientTransportConfig::with_uri(url)
        .custom_headers(headers.collect::<Result<_, _>>()?)
        .max_concurrent_requests(256)
        .max_json_response_size(MAX_MESSAGE_BYTES)
        .max_sse_event_size(MAX_MESSAGE_BYTES))
}

fn start(server: &Server, workspace: &Path, client: &Client) -> Result<TokioChildProcess, String> {
    let (program, arguments) = server.command.split_first().ok_or("it has no command")?;
    let mut command = Command::new(locate(program, server, workspace)?);
    command.args(arguments).current_dir(workspace).kill_on_drop(true);
    command.env_clear().envs(server.env.iter().map(|(name, value)| (name, value.expose())));
    let child = TokioChildProcess::builder(command).stderr(Stdio::piped()).max_line_length(MAX_MESSAGE_BYTES).spawn();
    let (child, stderr) = child.map_err(|error| format!("{program} cannot be started: {error}"))?;
    stderr.into_iter().for_each(|stderr| client.keep_last_words(stderr));
    Ok(child)
}

/// The child may have no `PATH`, so a bare name is looked up here.
fn locate(program: &str, server: &Server, workspace: &Path) -> Result<PathBuf, String> {
    if program.contains('/') {
        return Ok(workspace.join(program));
    }
    let path = server.env.get("PATH").map(|path| path.expose().into()).or_else(|| std::env::var_os("PATH"));
    std::env::split_paths(&path.unwrap_or_default())
        .map(|folder| folder.join(program))
        .find(|file| file.is_absolute() && file.is_file())
        .ok_or_else(|| {
            format!("there is no program {program:?} on the PATH; `command` is a program or a list, not a shell line")
        })
}
