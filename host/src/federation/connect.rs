//! Starts or reaches a server, and shakes hands with it.

use std::sync::Arc;

use rmcp::{
    RoleClient,
    model::ProtocolVersion,
    service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService},
    transport::Transport,
};

use super::{
    error::{ServerError, root_cause},
    events::ServerEvents,
    handle::ServerContext,
    stderr::StderrTail,
    transport::{AnswersRequests, HttpFailure, LegacySse, RemoteServer, StdioTransport},
};
use crate::programs::Launcher;

type RunningClient = RunningService<RoleClient, ServerEvents>;
type Handshake = Result<RunningClient, ClientInitializeError>;

pub struct Connector<'a> {
    context: &'a ServerContext,
    /// Present if the server is a program.
    pub launcher: Option<Arc<Launcher>>,
    pub events: ServerEvents,
    pub stderr: StderrTail,
}

impl<'a> Connector<'a> {
    pub fn new(context: &'a ServerContext) -> Self {
        Self { context, launcher: None, events: ServerEvents::default(), stderr: StderrTail::default() }
    }

    /// Tries `initialize` first: nearly every server takes it, and older ones hang or crash on anything else.
    pub async fn connect(&self) -> Result<RunningClient, ServerError> {
        let refusal = match self.handshake(ClientLifecycleMode::Initialize).await? {
            Ok(running) => return Ok(running),
            Err(ClientInitializeError::ConnectionClosed(_)) => return Err(ServerError::StoppedEarly),
            Err(refusal) => refusal,
        };
        if let ClientInitializeError::TransportError { error, .. } = &refusal {
            match HttpFailure::of(error) {
                _ if self.launcher.is_some() => return Err(ServerError::StoppedEarly),
                HttpFailure::Unauthorized => return Err(ServerError::Unauthorized(self.context.name.clone())),
                HttpFailure::NoSuchEndpoint => {
                    if let Ok(stream) = LegacySse::open(self.remote().await?).await {
                        return self
                            .serve(stream, ClientLifecycleMode::Initialize)
                            .await
                            .map_err(|error| explain(&error));
                    }
                }
                HttpFailure::Unreachable | HttpFailure::Other => {}
            }
        }
        let discover = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        self.handshake(discover).await?.map_err(|_| explain(&refusal))
    }

    async fn handshake(&self, mode: ClientLifecycleMode) -> Result<Handshake, ServerError> {
        let Some(launcher) = &self.launcher else {
            return Ok(self.serve(self.remote().await?.into_transport(), mode).await);
        };
        let traffic = self.context.traffic.clone();
        let mut process = launcher.start(Vec::new(), Vec::new(), Arc::new(move || traffic.current_gateway())).await?;
        process.stderr.take().into_iter().for_each(|stderr| self.stderr.follow(stderr));
        Ok(self.serve(StdioTransport::new(process), mode).await)
    }

    async fn remote(&self) -> Result<RemoteServer, ServerError> {
        RemoteServer::new(&self.context.host, &self.context.name, &self.context.server).await
    }

    async fn serve(&self, transport: impl Transport<RoleClient> + 'static, mode: ClientLifecycleMode) -> Handshake {
        self.events.clone().serve_with_lifecycle(AnswersRequests::new(transport), mode).await
    }
}

fn explain(error: &ClientInitializeError) -> ServerError {
    ServerError::NotConnected(match error {
        ClientInitializeError::TransportError { error, .. } => HttpFailure::words(error),
        error => root_cause(error),
    })
}
