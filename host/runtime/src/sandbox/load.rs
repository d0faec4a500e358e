//! From a file to a described component, doing as little as the cache allows.

use std::{
    fs::{self, File, Metadata},
    io::{self, Read},
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::{Component, Kind, Sandbox, cache::SourceStamp, compile::compile, linked::Linked};
use crate::call::{Digest, ToolInfo, lint_info};

const MAX_FILE_MIB: u64 = 128;
const RETRY_AFTER: Duration = Duration::from_secs(600);

/// Why a file did not load, which decides how long that is remembered.
pub(super) enum LoadError {
    /// These bytes never will.
    BadFile(String),
    /// It ran out of time or memory, which a busy machine can also cause.
    OutOfResources(String),
    /// The file is not to blame.
    HostFailed(String),
}

#[derive(Serialize, Deserialize)]
pub(super) struct ComponentDescription {
    kind: Kind,
    tools: Vec<ToolInfo>,
    notes: Vec<String>,
    is_sound: bool,
}

impl ComponentDescription {
    pub fn new(kind: Kind, tools: Vec<ToolInfo>, notes: Vec<String>) -> Self {
        Self { kind, is_sound: tools.iter().all(|tool| lint_info(tool).is_ok()), tools, notes }
    }
}

type Verdict = Result<ComponentDescription, String>;

/// All that is known of one file, in one record, so that a warm start reads nothing else.
#[derive(Serialize, Deserialize)]
struct Seen {
    stamp: SourceStamp,
    digest: Digest,
    verdict: Verdict,
    until: Option<SystemTime>,
}

struct FileContents {
    wasm: Vec<u8>,
    digest: Digest,
    stamp: SourceStamp,
}

impl Sandbox {
    /// Loads one file, from the cache if it can. Bytes that differ from `pin` are never compiled.
    pub async fn load(&self, file: &Path, pin: Option<Digest>) -> Result<Arc<Component>, String> {
        let stamp = fs::metadata(file).and_then(|found| admit(&found)).map_err(unreadable)?;
        let in_use =
            self.loaded.lock().get(file).filter(|(then, _)| *then == stamp).and_then(|(_, weak)| weak.upgrade());
        if let Some(component) = in_use {
            return check_pin(component.digest, pin).map(|()| component);
        }
        let is_current = |seen: &Seen| seen.stamp == stamp && seen.until.is_none_or(|until| SystemTime::now() < until);
        let (seen, settled) = match self.cache.read(&stamp.record_name()).filter(is_current) {
            Some(seen) => (seen, true),
            None => Box::pin(self.load_cold(file, stamp, pin)).await?,
        };
        check_pin(seen.digest, pin)?;
        let ComponentDescription { kind, tools, notes, is_sound } = seen.verdict?;
        let component = Arc::new(Component {
            digest: seen.digest,
            kind,
            tools,
            notes,
            is_sound,
            file: file.into(),
            linked: OnceCell::new(),
        });
        if settled {
            self.loaded.lock().insert(file.into(), (stamp, Arc::downgrade(&component)));
        }
        Ok(component)
    }

    /// Also says whether `stamp` can be trusted to stand for the bytes that were read.
    async fn load_cold(&self, file: &Path, stamp: SourceStamp, pin: Option<Digest>) -> Result<(Seen, bool), String> {
        let _place = self.cold_loads.acquire().await;
        let was_settled = stamp.settle().await;
        let source = read(file).await?;
        check_pin(source.digest, pin)?;
        let (verdict, until) = match self.judge(&source).await {
            Ok(verdict) => (verdict, None),
            Err(LoadError::OutOfResources(why)) => (Err(why), Some(SystemTime::now() + RETRY_AFTER)),
            Err(LoadError::BadFile(why) | LoadError::HostFailed(why)) => return Err(why),
        };
        self.cache.note_build(file, source.digest, stamp, verdict.is_ok());
        let (seen, settled) =
            (Seen { stamp, digest: source.digest, verdict, until }, was_settled && source.stamp == stamp);
        if settled {
            self.cache.write(&stamp.record_name(), &seen);
        }
        Ok((seen, settled))
    }

    /// Compiles and describes bytes, unless that has been done, here or in another process.
    async fn judge(&self, source: &FileContents) -> Result<Verdict, LoadError> {
        let name = format!("{}.described", source.digest);
        let _turn = self.cache.turn(source.digest).await;
        if let Some(verdict) = self.cache.read(&name) {
            return Ok(verdict);
        }
        let described = async { self.describe(&self.build(source).await?, &source.wasm).await };
        let verdict = match described.await {
            Ok(description) => Ok(description),
            Err(LoadError::BadFile(why)) => Err(why),
            Err(transient) => return Err(transient),
        };
        self.cache.write(&name, &verdict);
        Ok(verdict)
    }

    /// The caller holds the turn for these bytes.
    async fn build(&self, source: &FileContents) -> Result<Linked, LoadError> {
        let engine = self.engine().map_err(LoadError::HostFailed)?;
        if let Some(Ok(code)) = self.cache.code(engine, source.digest) {
            return Linked::new(engine, &code).map_err(LoadError::BadFile);
        }
        check_header(&source.wasm).map_err(|why| LoadError::BadFile(why.into()))?;
        let uncached = |error| LoadError::HostFailed(format!("its compiled code could not be cached: {error}"));
        let draft = self.cache.draft().map_err(uncached)?;
        compile(&self.compiler, engine.allocation, &source.wasm, draft.as_file().try_clone().map_err(uncached)?)
            .await?;
        self.cache.keep_code(engine, source.digest, draft).await.map_err(uncached)?;
        match self.cache.code(engine, source.digest) {
            Some(Ok(code)) => Linked::new(engine, &code).map_err(LoadError::BadFile),
            Some(Err(error)) => Err(LoadError::OutOfResources(format!("it does not fit in a sandbox: {error:#}"))),
            None => Err(uncached(io::Error::other("the cache's file system does not keep owners and times"))),
        }
    }

    /// A component's native code: from the cache, or else compiled again from the same bytes.
    pub(super) async fn link(&self, component: &Component) -> Result<Linked, String> {
        let engine = self.engine()?;
        if let Some(Ok(code)) = self.cache.code(engine, component.digest) {
            return Linked::new(engine, &code);
        }
        let _place = self.cold_loads.acquire().await;
        let source = read(&component.file).await?;
        if source.digest != component.digest {
            return Err("its file has changed since it was loaded".into());
        }
        let _turn = self.cache.turn(source.digest).await;
        self.build(&source)
            .await
            .map_err(|(LoadError::BadFile(why) | LoadError::OutOfResources(why) | LoadError::HostFailed(why))| why)
    }
}

fn admit(file: &Metadata) -> io::Result<SourceStamp> {
    if !file.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if file.len() > MAX_FILE_MIB << 20 {
        let size = file.len().div_ceil(1 << 20);
        return Err(io::Error::other(format!("it is too large: {size} MiB, and the limit is {MAX_FILE_MIB} MiB")));
    }
    Ok(SourceStamp::of(file))
}

fn unreadable(error: io::Error) -> String {
    if error.raw_os_error().is_some() { format!("it cannot be read: {error}") } else { error.to_string() }
}

async fn read(file: &Path) -> Result<FileContents, String> {
    let file = file.to_owned();
    let read = move || {
        let (file, mut wasm) = (File::open(file)?, Vec::new());
        (&file).take(MAX_FILE_MIB << 20).read_to_end(&mut wasm)?;
        // Taken last, so that it shows a change made while the file was read.
        let stamp = admit(&file.metadata()?)?;
        Ok(FileContents { digest: Digest::of(&wasm), wasm, stamp })
    };
    tokio::task::spawn_blocking(read).await.unwrap_or_else(|error| Err(error.into())).map_err(unreadable)
}

fn check_pin(digest: Digest, pin: Option<Digest>) -> Result<(), String> {
    match pin {
        Some(pin) if pin != digest => {
            Err(format!("its sha256 is {digest}, not the pinned {pin}. If you meant to change it, run `toolward pin`"))
        }
        _ => Ok(()),
    }
}

fn check_header(wasm: &[u8]) -> Result<(), &'static str> {
    match wasm {
        [0, b'a', b's', b'm', ..] => Ok(()),
        [] => Err("it is empty: copy or build it again"),
        _ if wasm.starts_with(b"version https://git-lfs") => Err("it is a Git LFS pointer: run `git lfs pull`"),
        _ if wasm.trim_ascii_start().starts_with(b"(") => Err("it is WebAssembly text, which must be assembled first"),
        _ => Err("it is not WebAssembly: copy or build it again"),
    }
}
