//! MCP on standard input and output: one client, one user and one session.

mod connection;
mod lines;
mod outbox;
mod streams;

use std::{io::ErrorKind, mem, time::Duration};

use anyhow::Context;
use futures::{FutureExt, StreamExt};
use rmcp::{ServiceExt, service::ServerInitializeError};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep},
};
use tokio_util::task::AbortOnDropHandle;

use self::{
    connection::{Forwarded, StdioConnection},
    lines::Lines,
};
use super::handler::Handler;

/// When the input has ended and no request has been answered for this long, the client is taken to be gone.
const GRACE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(2);

pub async fn serve(handler: Handler) -> anyhow::Result<()> {
    let (input, output, _restore) = streams::open().context("standard input or output cannot be used")?;
    let server = handler.server.clone();
    let connection = StdioConnection::new(handler);
    let (forward, messages) = mpsc::channel(32);

    let event_loop = tokio::spawn(run_event_loop(Forwarded { connection: connection.clone(), messages }));
    let writer = tokio::spawn({
        let connection = connection.clone();
        async move {
            let _abort_calls = connection.abort.drop_guard_ref();
            connection.outbox.deliver(output, &connection.requests).await
        }
    });
    // On a worker, where the input's readiness is learnt, so that no other thread has to wake.
    let mut reader = AbortOnDropHandle::new(tokio::spawn({
        let (connection, forward) = (connection.clone(), forward.clone());
        async move { connection.read(Lines::new(input), &forward).await }
    }));

    let read = tokio::select! {
        read = &mut reader => read?,
        () = server.closing.cancelled() => Ok(()),
        () = connection.abort.cancelled() => Ok(()),
    };
    drop(reader);
    let timeout = if server.closing.is_cancelled() { Duration::MAX } else { GRACE };
    server.closing.cancel();
    connection.abort.run_until_cancelled(finish_requests(&connection, timeout)).await;
    connection.abort.cancel();
    let handshake = event_loop.await?;
    server.finish_calls().await;
    connection.outbox.close();

    let give_up = server.halt.cancelled().then(|()| sleep(Duration::from_secs(1)));
    let written = tokio::select! {
        written = writer => written?,
        () = give_up => Ok(()),
    };
    match written {
        Err(error) if !matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset) => {
            Err(error).context("standard output cannot be written")
        }
        _ => handshake.and(read),
    }
}

async fn run_event_loop(transport: Forwarded) -> anyhow::Result<()> {
    let connection = transport.connection.clone();
    let _abort_calls = connection.abort.drop_guard_ref();
    let running = match connection.handler.clone().serve_with_ct(transport, connection.abort.clone()).await {
        Ok(running) => running,
        Err(ServerInitializeError::Cancelled) => return Ok(()),
        Err(error) => return Err(error).context("the client did not begin with an MCP handshake"),
    };
    let peer = connection.peer.get_or_init(|| running.peer().clone()).clone();
    // A client without `initialize` subscribes to changes instead.
    let _announcer = peer.peer_info().map(|_| {
        let mut changes = connection.handler.list_changes();
        AbortOnDropHandle::new(tokio::spawn(async move {
            while changes.next().await.is_some() && peer.notify_tool_list_changed().await.is_ok() {}
        }))
    });
    running.waiting().await?;
    Ok(())
}

/// Waits until every request is answered, or none has been for as long as `timeout`.
async fn finish_requests(connection: &StdioConnection, timeout: Duration) {
    let mut open = connection.requests.taken();
    if open > 0 {
        // Compiling the tools is not the client's delay.
        connection.handler.server.gate.catalog().await;
    }
    let mut last_answer = Instant::now();
    while open > 0 && last_answer.elapsed() < timeout {
        sleep(POLL).await;
        if mem::replace(&mut open, connection.requests.taken()) != open {
            last_answer = Instant::now();
        }
    }
}
