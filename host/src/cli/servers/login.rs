//! `toolward login`.

use std::{net::Ipv4Addr, process::Stdio, time::Duration};

use anyhow::{Context, bail};
use axum::{Router, extract::RawQuery, routing::get};
use rmcp::transport::auth::AuthorizationRequest;
use tokio::{net::TcpListener, process::Command, sync::mpsc};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use crate::{
    federation::login::{self, TokenFile},
    programs::HostFolders,
    terminal::{self, usage},
    workspace::Workspace,
};

const SIGN_IN_TIME: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Args {
    /// The server, as toolward.toml names it
    name: String,
    /// Forget the login instead
    #[arg(long)]
    logout: bool,
    /// A scope to ask for [default: those that the server names]
    #[arg(long = "scope", value_name = "SCOPE")]
    scopes: Vec<String>,
    /// The id of a client that you registered, for a server that registers none itself
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// The variable that holds that client's secret
    #[arg(long, value_name = "VARIABLE", requires = "client_id")]
    client_secret_from: Option<String>,
    /// The port of http://127.0.0.1:PORT/callback, where the browser comes back [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Only print the address, and open no browser
    #[arg(long)]
    no_browser: bool,
}

pub async fn run(workspace: &Workspace, args: Args) -> anyhow::Result<()> {
    let name = &args.name;
    let server = super::server(workspace, name)?;
    let url = server
        .url
        .as_deref()
        .ok_or_else(|| usage(format!("{name} is a program; only a server at a `url` has a login")))?;
    let file = TokenFile::new(&HostFolders::of(workspace), name, url);
    if args.logout {
        let done = if file.remove()? { "is forgotten" } else { "was not there" };
        terminal::say_plain(&format!("The login for {name} {done}."));
        return Ok(());
    }
    if server.headers.keys().any(|header| header.eq_ignore_ascii_case("authorization")) {
        return Err(usage(format!("{name} has an Authorization header in toolward.toml; remove it to use a login")));
    }
    let signing_in = sign_in(workspace, url, file, &args).await;
    signing_in.map_err(|error| {
        anyhow::anyhow!(crate::federation::without_variables(server, format!("cannot sign in to {name}: {error:#}")))
    })?;
    terminal::say_plain(&format!("Signed in to {name}."));
    Ok(())
}

async fn sign_in(workspace: &Workspace, url: &str, file: TokenFile, args: &Args) -> anyhow::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port)).await.context("its port is not free")?;
    let callback = format!("http://{}/callback", listener.local_addr()?);
    let mut request = AuthorizationRequest::new(&callback).with_client_name("toolward").with_initial_scope_selection();
    request.scopes.clone_from(&args.scopes);
    request.client_id.clone_from(&args.client_id);
    if let Some(variable) = &args.client_secret_from {
        request.client_secret = Some(workspace.variable(variable).with_context(|| format!("{variable} is not set"))?);
    }
    let session = login::begin(url, file, request).await?;
    let page = Url::parse(session.get_authorization_url())?;
    // The server chose it, and the desktop would hand any other scheme to some other program.
    anyhow::ensure!(matches!(page.scheme(), "http" | "https"), "its sign-in page is not a web address");
    terminal::say_plain(&format!("Open this address to sign in:\n{page}"));
    if terminal::is_interactive() && !args.no_browser {
        let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
        let _ = Command::new(opener)
            .arg(page.as_str())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
    }

    let (sender, mut returns) = mpsc::channel(1);
    let receive = move |RawQuery(query): RawQuery| async move {
        let _ = sender.send(query.unwrap_or_default()).await;
        "You can close this page, and go back to the terminal."
    };
    let _server = AbortOnDropHandle::new(tokio::spawn(
        axum::serve(listener, Router::new().route("/callback", get(receive))).into_future(),
    ));
    let value_in = |url: &Url, wanted: &str| {
        url.query_pairs().find(|(name, _)| name == wanted).map(|(_, value)| value.into_owned())
    };
    let deadline = tokio::time::Instant::now() + SIGN_IN_TIME;
    while let Ok(Some(query)) = tokio::time::timeout_at(deadline, returns.recv()).await {
        let returned = Url::parse(&format!("{callback}?{query}"))?;
        // Any page can send a browser here. Only the one that knows the state has a say.
        if value_in(&returned, "state") != value_in(&page, "state") {
            continue;
        }
        if let Some(error) = value_in(&returned, "error") {
            bail!("the server refused: {error} {}", value_in(&returned, "error_description").unwrap_or_default());
        }
        session.handle_callback_url(returned.as_str()).await?;
        return Ok(());
    }
    bail!("nobody signed in within {SIGN_IN_TIME:?}")
}
