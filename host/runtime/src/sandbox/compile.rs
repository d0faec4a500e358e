//! Compiling a hostile file can take any time and memory, so a child process with limits does it.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::Path,
    process::{Stdio, exit},
    time::Duration,
};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{io::AsyncWriteExt, process::Command};
use toolward_policy::text::clip;

use super::{
    adapt,
    engine::{self, Allocation},
    load::LoadError,
};

const POOLED: &str = "--internal-compile-pooled";
const ON_DEMAND: &str = "--internal-compile-on-demand";
/// The child's exit status when the file is at fault.
const REJECTED: i32 = 65;

pub(super) const MAX_WAIT: Duration = Duration::from_secs(900);
const MAX_CPU_SECONDS: u64 = 600;
const MAX_MEMORY_BYTES: u64 = 8 << 30;
const MAX_CODE_BYTES: u64 = 2 << 30;
const MAX_MESSAGE_BYTES: usize = 1000;

/// Has `compiler` write the native code for `wasm` to `output`.
pub(super) async fn compile(
    compiler: &Path,
    allocation: Allocation,
    wasm: &[u8],
    output: File,
) -> Result<(), LoadError> {
    let flag = match allocation {
        Allocation::Pooled => POOLED,
        Allocation::OnDemand => ON_DEMAND,
    };
    let broken =
        |error| LoadError::HostFailed(format!("the compiler, {}, could not be run: {error}", compiler.display()));
    let mut command = Command::new(compiler);
    command.arg(flag).env_clear().stdin(Stdio::piped()).stdout(output).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().map_err(broken)?;
    let work = async {
        if let Some(mut stdin) = child.stdin.take() {
            // If the child has died, its status says why.
            stdin.write_all(wasm).await.ok();
        }
        child.wait_with_output().await
    };
    let too_costly = |how| LoadError::OutOfResources(format!("compiling it took too much time or memory ({how})"));
    let ended =
        tokio::time::timeout(MAX_WAIT, work).await.map_err(|_| too_costly("timed out".into()))?.map_err(broken)?;
    let message = clip(String::from_utf8_lossy(&ended.stderr).trim(), MAX_MESSAGE_BYTES);
    match ended.status.code() {
        Some(0) => Ok(()),
        Some(REJECTED) => Err(LoadError::BadFile(message)),
        Some(_) => Err(LoadError::HostFailed(format!("the compiler failed: {message}"))),
        None if was_interrupted(ended.status) => Err(LoadError::HostFailed("the compiler was interrupted".into())),
        None => Err(too_costly(ended.status.to_string())),
    }
}

/// Ctrl-C reaches the child too, and says nothing about the file.
fn was_interrupted(status: std::process::ExitStatus) -> bool {
    use rustix::process::Signal;
    let signal = std::os::unix::process::ExitStatusExt::signal(&status);
    [Signal::INT, Signal::TERM, Signal::HUP].iter().any(|polite| Some(polite.as_raw()) == signal)
}

/// If this process was started by [`Sandbox`](super::Sandbox) to compile a file, does so and exits.
pub fn compile_if_asked() {
    let allocation = match std::env::args_os().nth(1) {
        Some(flag) if flag == POOLED => Allocation::Pooled,
        Some(flag) if flag == ON_DEMAND => Allocation::OnDemand,
        _ => return,
    };
    let (status, message) = match serve(allocation) {
        Ok(Ok(())) => (0, String::new()),
        Ok(Err(rejection)) => (REJECTED, rejection),
        Err(error) => (1, format!("{error:#}")),
    };
    eprint!("{}", clip(&message, MAX_MESSAGE_BYTES));
    exit(status);
}

fn serve(allocation: Allocation) -> anyhow::Result<Result<(), String>> {
    let limits =
        [(Resource::Cpu, MAX_CPU_SECONDS), (Resource::Data, MAX_MEMORY_BYTES), (Resource::Fsize, MAX_CODE_BYTES)];
    for (resource, wanted) in limits.into_iter().chain([(Resource::Core, 0)]) {
        let most = Some(getrlimit(resource).current.map_or(wanted, |current| current.min(wanted)));
        // Not every system has every limit, and the parent's deadline holds regardless.
        setrlimit(resource, Rlimit { current: most, maximum: most }).ok();
    }
    let mut wasm = Vec::new();
    io::stdin().read_to_end(&mut wasm)?;
    let engine = wasmtime::Engine::new(&engine::config(allocation))?;
    Ok(match translate(&engine, wasm) {
        Ok(code) => Ok(io::stdout().write_all(&code).and_then(|()| io::stdout().flush())?),
        Err(rejection) => Err(rejection),
    })
}

fn translate(engine: &wasmtime::Engine, mut wasm: Vec<u8>) -> Result<Vec<u8>, String> {
    const CUT_SHORT: [&str; 3] = ["unexpected end", "section too large", "section range"];
    let invalid = |cause: String| match CUT_SHORT.iter().any(|words| cause.contains(words)) {
        true => "it is cut short: copy or build it again".to_owned(),
        false => format!("it is not valid WebAssembly, or uses a feature that the host lacks: {cause}"),
    };
    if wasmparser::Parser::is_core_wasm(&wasm) {
        wasmtime::Module::validate(engine, &wasm).map_err(|error| invalid(format!("{error:#}")))?;
        wasm = adapt::into_component(&wasm).map_err(|error| format!("{error:#}"))?;
    }
    engine.precompile_component(&wasm).map_err(|error| invalid(format!("{error:#}")))
}
