//! Running schedules, and the immediate path for small host arrays.
//!
//! Nothing here waits for another call. Where one is at work on a value or the GPU, the answer is `Busy`, and the
//! binding asks again when that call has ended.

mod donors;
pub mod immediate;
mod long_write;
pub mod pinning_nodes;
pub mod run;
mod step;

use std::cell::{Cell, RefCell};

use crate::devices::Mode;
use crate::memory::Memory;
use crate::schedule::cache::Cache;
use crate::schedule::key::Walk;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fusion {
    /// Work is deferred and fused, except on small host arrays.
    #[default]
    On,
    /// Every op runs alone and at once, and every view is staged: the reference for the fast paths.
    Off,
    /// Even the smallest work is deferred.
    Always,
}

/// What calls leave for later ones.
#[derive(Default)]
pub struct Caches {
    pub schedules: RefCell<Cache<run::Schedule>>,
    programs: immediate::Programs,
    /// The memory of the last walk.
    spare_walk: Cell<Walk>,
    /// What the bytes allocated must reach before a minor collection looks for pinning nodes.
    next_search: Cell<u64>,
}

/// One call's way to have pending nodes computed.
pub struct Executor {
    pub memory: Memory,
    pub caches: &'static Caches,
    pub mode: Mode,
    pub fusion: Fusion,
    /// Whether work that was recorded for the GPU runs on the host, because the GPU is full or was lost to a fork.
    pub is_host_only: bool,
}
