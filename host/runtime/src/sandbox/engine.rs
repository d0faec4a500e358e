//! How wasmtime is set up.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use wasmtime::{Config, Enabled, OperatorCost, PoolingAllocationConfig, component::Linker};

use super::Guest;
use crate::sandbox::capabilities;

/// How many calls run at once. More wait their turn.
pub(super) const SLOTS: u32 = 96;
pub(super) const SPARE_SLOTS: u32 = 32;

// One component's share of the pool. Python's native modules take an instance each; Go needs a large table.
pub(super) const MAX_MEMORIES: u32 = 8;
pub(super) const MAX_TABLES: u32 = 16;
pub(super) const MAX_INSTANCES: u32 = 500;
const MAX_TABLE_ELEMENTS: usize = 200_000;
const MAX_INSTANCE_BYTES: usize = 16 << 20;

const GUEST_STACK_BYTES: usize = 2 << 20;
/// Host functions run on what the guest leaves of this.
const STACK_BYTES: usize = 3 << 20;

#[derive(Clone, Copy)]
pub(super) enum Allocation {
    Pooled,
    /// For a process whose address space is limited. Memory accesses are checked in code, which is slower.
    OnDemand,
}

pub(super) struct Engine {
    pub linker: Linker<Guest>,
    pub allocation: Allocation,
    /// Differs between engines that cannot run each other's code.
    pub key: u64,
}

impl Engine {
    pub fn start() -> wasmtime::Result<Self> {
        let (engine, allocation) = match wasmtime::Engine::new(config(Allocation::Pooled).allocation_strategy(pool())) {
            Ok(engine) => (engine, Allocation::Pooled),
            Err(error) => {
                tracing::debug!("no pool of instances, so calls will be slower: {error:#}");
                (wasmtime::Engine::new(&config(Allocation::OnDemand))?, Allocation::OnDemand)
            }
        };
        raise_descriptor_limit();
        let mut linker = Linker::new(&engine);
        capabilities::link(&mut linker)?;
        super::adapt::link(&mut linker)?;
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Ok(Self { linker, allocation, key: hasher.finish() })
    }

    pub fn wasmtime(&self) -> &wasmtime::Engine {
        self.linker.engine()
    }
}

/// Under the usual soft limit of 1024, a few calls with many open files would leave the host none.
/// Returns how many the process may now have.
pub fn raise_descriptor_limit() -> u64 {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(u64::MAX).min(1 << 16);
    if current.is_some_and(|current| current < wanted) {
        setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).ok();
    }
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// The settings that the host and its compiler share.
pub(super) fn config(allocation: Allocation) -> Config {
    let mut config = Config::new();
    config.consume_fuel(true).max_wasm_stack(GUEST_STACK_BYTES).async_stack_size(STACK_BYTES);
    // At one unit a jump, an empty loop would burn fuel nine times slower than real work does.
    config.operator_cost(OperatorCost { Br: 6, ..OperatorCost::new() });
    // Nothing shows a backtrace, and the tables for one slow loading.
    config.wasm_backtrace_max_frames(None).generate_address_map(false).native_unwind_info(false);
    // Interpreters' snapshots are sparse, and would otherwise be copied for each call instead of mapped.
    config.memory_guaranteed_dense_image_size(64 << 20);
    if let Allocation::OnDemand = allocation {
        config.memory_reservation(0).memory_guard_size(64 << 10).memory_reservation_for_growth(32 << 20);
    }
    config
}

fn pool() -> PoolingAllocationConfig {
    let calls = SLOTS + SPARE_SLOTS;
    // Without the scan, all that stays resident is cleared after each call, used or not.
    let resident = if PoolingAllocationConfig::is_pagemap_scan_available() { 16 << 20 } else { 2 << 20 };
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(calls)
        .total_stacks(calls)
        .total_core_instances(calls * MAX_INSTANCES)
        .total_memories(calls * MAX_MEMORIES)
        .total_tables(calls * MAX_TABLES)
        .max_core_instances_per_component(MAX_INSTANCES)
        .max_memories_per_component(MAX_MEMORIES)
        .max_memories_per_module(MAX_MEMORIES)
        .max_tables_per_component(MAX_TABLES)
        .max_tables_per_module(MAX_TABLES)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_core_instance_size(MAX_INSTANCE_BYTES)
        .max_component_instance_size(MAX_INSTANCE_BYTES)
        .max_unused_warm_slots(32)
        .pagemap_scan(Enabled::Auto)
        .linear_memory_keep_resident(resident)
        .table_keep_resident(256 << 10);
    pool
}
