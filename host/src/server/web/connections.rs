//! Accepts connections, and lets each finish its request when the server stops.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::Router;
use hyper::{
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use toolward_runtime::sandbox::raise_descriptor_limit;

/// This also closes idle connections, so it is just over the minute for which proxies keep theirs.
const HEADER_TIMEOUT: Duration = Duration::from_secs(65);
const MAX_HEADER_BYTES: usize = 64 << 10;
const MAX_FILES: u64 = 20_000;

/// Returns at `shutdown`, with the connections that are still open.
pub async fn accept(listener: TcpListener, routes: Router, shutdown: &CancellationToken) -> TaskTracker {
    let (open, room) = (TaskTracker::new(), Arc::new(Semaphore::new(max_connections())));
    let next = || async { (room.clone().acquire_owned().await, listener.accept().await) };
    while let Some((place, accepted)) = shutdown.run_until_cancelled(next()).await {
        match accepted {
            Ok((stream, _)) => {
                let (routes, shutdown) = (routes.clone(), shutdown.child_token());
                open.spawn(async move {
                    converse(stream, routes, shutdown).await;
                    drop(place);
                });
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    open.close();
    open
}

/// Half of the open files are kept for the store and the tools.
fn max_connections() -> usize {
    (raise_descriptor_limit().min(MAX_FILES) / 2) as usize
}

async fn converse(stream: TcpStream, routes: Router, shutdown: CancellationToken) {
    // This fails only if the peer has gone, which the first read finds too.
    let _ = stream.set_nodelay(true);
    let (routes, has_asked) = (TowerToHyperService::new(routes), AtomicBool::new(false));
    let service = service_fn(|request| {
        has_asked.store(true, Ordering::Relaxed);
        routes.call(request)
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .max_buf_size(MAX_HEADER_BYTES)
            .serve_connection(TokioIo::new(stream), service)
    );
    let ended = match shutdown.run_until_cancelled(connection.as_mut()).await {
        Some(ended) => ended,
        // hyper would wait for the rest of a first request's headers, which may never come.
        None if !has_asked.load(Ordering::Relaxed) => return,
        None => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = ended {
        tracing::debug!("a connection ended: {error}");
    }
}
