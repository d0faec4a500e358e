//! The store of one call. Whatever the guest does not use is never set up.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tokio::task::JoinHandle;
use wasmtime::{CallHook, CallHookHandler, Store, StoreContextMut, component::ResourceTable};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView, p2::pipe::MemoryInputPipe};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::{
    clocks::{Repeatable, Stopped},
    engine::Engine,
    memory::MemoryMeter,
};
use crate::{
    call::{Exceeded, Interruption, Limit, MAX_RESULT_BYTES, Outcome},
    sandbox::capabilities::{Clients, Files, Gateway, RunningCall, Sink, Stream},
};

// What a guest can make the host hold, beside its own memory.
const MAX_RESOURCES: usize = 2048;
const MAX_HANDLES: usize = 20_000;
const MAX_RANDOM_BYTES: u64 = 1 << 20;
const MAX_HEADER_BYTES: usize = 64 << 10;
const MAX_TRANSFER_BYTES: usize = MAX_RESULT_BYTES + (64 << 10);

/// How long a guest runs before other tasks get the thread.
const TURN: Duration = Duration::from_micros(500);
/// Longer, so that a short call of an interpreter ends without yielding, and its instance serves the next one warm.
const FIRST_TURN: Duration = Duration::from_millis(3);
/// How much a guest computes between looks at the clock.
const FUEL_PER_TURN: u64 = 1_000_000;

mod bindings {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "hosted-tool",
        imports: { "toolward:tool/state": async },
        exports: { default: async },
    });
}

pub(crate) mod wit {
    pub(crate) use super::bindings::{
        exports::toolward::tool::provider,
        toolward::tool::{log, progress, state, tools},
    };
}

/// What a WASI command is started with.
pub(super) struct Invocation {
    pub arguments: Vec<String>,
    pub stdin: Bytes,
}

pub(crate) struct Guest {
    pub call: Arc<RunningCall>,
    pub memory: MemoryMeter,
    pub table: ResourceTable,
    pub files: Option<Box<Files>>,
    pub inner_calls: usize,
    /// The calls to another tool that are under way.
    pub inner_call: Option<JoinHandle<Result<Vec<Outcome>, Interruption>>>,
    pub(super) invocation: Option<Invocation>,
    wasi: Option<Box<WasiCtx>>,
    http: Option<(WasiHttpCtx, Gateway)>,
    clients: Arc<Clients>,
    turn_ends: Instant,
}

impl Guest {
    pub(super) fn store(
        engine: &Engine,
        call: Arc<RunningCall>,
        clients: Arc<Clients>,
    ) -> wasmtime::Result<Store<Self>> {
        let (limits, turn_ends) = (call.limits, call.started + FIRST_TURN);
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_RESOURCES);
        let (memory, files, wasi, http) = (MemoryMeter::new(limits.memory.0), None, None, None);
        let guest = Self {
            call,
            memory,
            table,
            files,
            inner_calls: 0,
            inner_call: None,
            invocation: None,
            wasi,
            http,
            clients,
            turn_ends,
        };
        let mut store = Store::try_new(engine.wasmtime(), guest)?;
        store.limiter(|guest| &mut guest.memory);
        store.set_fuel(limits.fuel)?;
        store.fuel_async_yield_interval(Some(FUEL_PER_TURN))?;
        store.set_hostcall_fuel(MAX_TRANSFER_BYTES);
        store.set_max_component_handles(MAX_HANDLES);
        store.call_hook_async(Pace);
        Ok(store)
    }
}

fn wasi_for(call: &Arc<RunningCall>, invocation: Option<&Invocation>) -> WasiCtx {
    let mut wasi = WasiCtx::builder();
    wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).max_random_size(MAX_RANDOM_BYTES);
    wasi.stderr(Sink(call.clone(), Stream::Stderr));
    match invocation {
        Some(Invocation { arguments, stdin }) => {
            wasi.args(arguments).stdin(MemoryInputPipe::new(stdin.clone())).stdout(Sink(call.clone(), Stream::Result))
        }
        None => wasi.stdout(Sink(call.clone(), Stream::Stdout)),
    };
    for (name, value) in &call.capabilities().env {
        wasi.env(name, value);
    }
    // A description is cached and pinned by content, so it must not depend on the day or on chance.
    if call.permit.is_none() {
        wasi.wall_clock(Stopped).monotonic_clock(Stopped).insecure_random_seed(0);
        wasi.secure_random(StdRng::seed_from_u64(0)).insecure_random(StdRng::seed_from_u64(1));
    }
    if let Some(readings) = call.permit.as_ref().and_then(|permit| permit.inner_calls.as_ref()?.readings()) {
        let mut random = StdRng::from_seed(readings.lock().seed);
        wasi.wall_clock(Repeatable(readings.clone())).monotonic_clock(Repeatable(readings));
        wasi.insecure_random_seed(random.random()).insecure_random(StdRng::from_rng(&mut random)).secure_random(random);
    }
    wasi.build()
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let ctx = self.wasi.get_or_insert_with(|| Box::new(wasi_for(&self.call, self.invocation.as_ref())));
        WasiCtxView { ctx, table: &mut self.table }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let (ctx, hooks) = self.http.get_or_insert_with(|| {
            let mut ctx = WasiHttpCtx::new();
            ctx.set_field_size_limit(MAX_HEADER_BYTES);
            (ctx, Gateway::new(self.call.clone(), self.clients.clone()))
        });
        WasiHttpCtxView { ctx, hooks, table: &mut self.table }
    }
}

/// Looks at the clock whenever the host returns to the guest, which includes each refill of fuel.
/// Fuel alone would not do: a loop over a slow host function burns almost none.
struct Pace;

#[async_trait::async_trait]
impl CallHookHandler<Guest> for Pace {
    async fn handle_call_event(&self, mut store: StoreContextMut<'_, Guest>, event: CallHook) -> wasmtime::Result<()> {
        if !matches!(event, CallHook::ReturningFromHost) {
            return Ok(());
        }
        let (guest, now) = (store.data_mut(), Instant::now());
        if now >= guest.call.deadline() {
            return Err(Exceeded(Limit::Time).into());
        }
        if now >= guest.turn_ends {
            // Unlike wasmtime's own yield, this lets the runtime poll its sockets and timers first.
            tokio::task::yield_now().await;
            guest.turn_ends = Instant::now() + TURN;
        }
        Ok(())
    }
}
