//! When to ask Ruby for a garbage collection.
//!
//! Buffers are never reported to Ruby's collector, which would answer with full collections. The engine keeps a byte
//! budget per device instead, and the binding collects when one is passed.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use gpuarr_core::{Backend, Device};

use crate::devices::Devices;

/// However little is live, the host may hold this much garbage.
const HOST_FLOOR: usize = 96 << 20;
/// Or this much while full collections keep coming, as they do when results outlive a few minor ones.
const PATIENT_HOST_FLOOR: usize = 160 << 20;
/// Small buffers are collected sooner where that is cheap, so that they are reused while still in cache: after
/// this many bytes per nanosecond of a minor collection's overhead, which keeps it a small share of the time.
const BYTES_PER_COLLECTING_NS: usize = 50;
/// However cheap collecting is, this much garbage may gather. It stays in a share of an L3 cache, even a busy server's.
const LEAST_GARBAGE: usize = 4 << 20;
/// More than this stays in no cache.
const CACHED_GARBAGE: usize = 8 << 20;
/// Ruby takes what has survived three collections for old, and frees it only in a full one. So this many of the largest
/// buffers may gather between collections, unless fewer would stay in cache,
const BUFFERS_PER_COLLECTION: usize = 8;
/// and each full collection doubles the garbage that may gather, until this many minor ones have sufficed.
const MINORS_PER_HALVING: u32 = 64;
const MOST_DOUBLINGS: u32 = 4;
/// The least on any device, so that a nearly full one does not collect after every call.
const LEAST_HEADROOM: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    Minor,
    Full,
}

#[derive(Clone, Copy, Default)]
struct Budget {
    /// The bytes that survived the last full collection, or fewer if fewer have been seen since.
    live: usize,
    /// The bytes that survived the last collection of either kind, or fewer likewise.
    kept: usize,
}

#[derive(Default)]
pub struct Budgets {
    /// The bytes of all the buffers ever allocated.
    allocated: Cell<u64>,
    /// How far that can go before any limit could be passed.
    safe_until: Cell<u64>,
    /// The largest buffer allocated since the last collection, and what `allocated` was then.
    largest: Cell<usize>,
    largest_since: Cell<u64>,
    /// Whether an array was freed that only a collection can let go of.
    is_requested: Cell<bool>,
    by_device: RefCell<[Budget; 2]>,
    /// The overhead of the last minor collection.
    collecting: Cell<Duration>,
    /// Rises with each full collection, and falls with each minor one.
    patience: Cell<u32>,
}

impl Budget {
    /// How much garbage a device may hold beside what is live.
    fn headroom(&self, backend: &dyn Backend, patience: u32) -> usize {
        let floor = if patience > MINORS_PER_HALVING { PATIENT_HOST_FLOOR } else { HOST_FLOOR };
        let share = backend.capacity().saturating_sub(self.live) / 3;
        match backend.device() {
            // Other workers share the host, and overcommit kills without an error.
            Device::Cpu => self.live.max(floor).min(share),
            Device::Cuda => share,
        }
        .max(LEAST_HEADROOM)
    }
}

impl Budgets {
    #[inline]
    pub fn count(&self, bytes: usize) {
        self.allocated.set(self.allocated.get() + bytes as u64);
        self.largest.set(self.largest.get().max(bytes));
    }

    pub fn bytes_allocated(&self) -> u64 {
        self.allocated.get()
    }

    /// Has the limits looked at again at the next allocation.
    pub fn reset(&self) {
        self.safe_until.set(self.allocated.get());
    }

    pub fn request_collection(&self) {
        self.is_requested.set(true);
        self.safe_until.set(0);
    }

    /// Whether the last collection was asked for. It is told once.
    pub fn take_request(&self) -> bool {
        self.is_requested.take()
    }

    /// Whether a minor collection is due.
    #[inline]
    pub fn needs_collection(&self, devices: &Devices) -> bool {
        self.allocated.get() > self.safe_until.get() && (self.is_requested.get() || self.is_exceeded(devices))
    }

    #[cold]
    fn is_exceeded(&self, devices: &Devices) -> bool {
        // Ruby's own collections may have freed some of what was kept.
        let kept = self.by_device.borrow()[Device::Cpu as usize].kept;
        self.by_device.borrow_mut()[Device::Cpu as usize].kept = devices.host.bytes_in_use().min(kept);
        let left = |backend: &dyn Backend| self.limit(backend).checked_sub(backend.bytes_in_use());
        let Some(least) = devices.started().map(left).min().flatten() else { return true };
        self.safe_until.set(self.allocated.get() + least as u64);
        // Ruby's own collections can keep usage under the budget for good, so forget the largest buffer once enough
        // small ones have followed it.
        let (largest, since) = (self.largest.get(), (self.allocated.get() - self.largest_since.get()) as usize);
        if largest > 0 && since > BUFFERS_PER_COLLECTION * largest {
            self.take_largest();
        }
        false
    }

    /// Past this, a minor collection is due. On the host, much live data is no reason to let small buffers pile up.
    fn limit(&self, backend: &dyn Backend) -> usize {
        let (budget, largest) = (self.by_device.borrow()[backend.device() as usize], self.largest.get());
        let worthwhile = (self.collecting.get().as_nanos() as usize).saturating_mul(BYTES_PER_COLLECTING_NS);
        let enough = match backend.device() {
            Device::Cpu => {
                let several = BUFFERS_PER_COLLECTION * largest;
                let uncached = if 2 * largest > CACHED_GARBAGE { several } else { 0 };
                let doublings = self.patience.get().div_ceil(MINORS_PER_HALVING);
                worthwhile
                    .clamp(several.clamp(LEAST_GARBAGE, CACHED_GARBAGE) << doublings, 2 * HOST_FLOOR)
                    .max(uncached)
            }
            Device::Cuda => usize::MAX,
        };
        (budget.live + budget.headroom(backend, self.patience.get())).min(budget.kept.saturating_add(enough))
    }

    fn take_largest(&self) -> usize {
        self.largest_since.set(self.allocated.get());
        self.reset();
        self.largest.take()
    }

    /// Notes what a collection has left. Returns whether that is too much, so that a full one should follow.
    /// `overhead` is the part of its time that does not grow with the garbage.
    pub fn collected(&self, devices: &Devices, collection: Collection, overhead: Duration) -> bool {
        let patience = self.patience.get();
        match collection {
            Collection::Minor => {
                self.collecting.set(overhead);
                self.patience.set(patience.saturating_sub(1));
            }
            Collection::Full => {
                self.patience.set((patience + MINORS_PER_HALVING).min(MOST_DOUBLINGS * MINORS_PER_HALVING));
            }
        }
        let (mut wants_full, largest) = (false, self.take_largest());
        for backend in devices.started() {
            let (budget, in_use) =
                (&mut self.by_device.borrow_mut()[backend.device() as usize], backend.bytes_in_use());
            // It takes no full collection to tell that one new buffer, such as a file just loaded, is in use.
            budget.live = if collection == Collection::Full { in_use } else { budget.live.max(largest).min(in_use) };
            wants_full |= in_use - budget.live > budget.headroom(backend, patience) / 2;
            budget.kept = in_use;
        }
        wants_full
    }
}
