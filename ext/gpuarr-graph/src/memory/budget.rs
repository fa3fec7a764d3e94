//! When to ask Ruby for a garbage collection, and what to evaluate so that memory comes back.
//!
//! Buffers are never reported to Ruby's collector, which would answer with full collections. The engine keeps a byte
//! budget per device instead, and the binding collects when one is passed.

use std::cmp::Reverse;
use std::rc::Rc;
use std::time::Duration;

use gpuarr_core::{Backend, Device, Result};

use crate::engine::Engine;
use crate::ir::lists::Visits;
use crate::ir::node::Node;
use crate::schedule::bounds::pin_allowance;

/// However little is live, the host may hold this much garbage.
const HOST_FLOOR: usize = 96 << 20;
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
/// How many of the newest pending values are taken to be the variables of a running loop.
const MOST_CARRIED: usize = 16;
/// Looking for hoarders takes time for each watched input, so after a minor collection it waits until this many bytes
/// for each have been allocated. What they keep meanwhile brings on a full one.
const BYTES_PER_SEARCHED_INPUT: u64 = 16 << 10;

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
    by_device: [Budget; 2],
    /// How far `bytes_allocated` can go before any limit could be passed.
    safe_until: u64,
    /// The largest buffer allocated since the last collection, and what `bytes_allocated` was then.
    pub largest: usize,
    largest_since: u64,
    /// The overhead of the last minor collection.
    collecting: Duration,
    /// Rises with each full collection, and falls with each minor one.
    patience: u32,
    /// What `bytes_allocated` must reach before a minor collection looks for hoarders.
    next_search: u64,
}

impl Budget {
    /// How much garbage a device may hold beside what is live.
    fn headroom(&self, backend: &dyn Backend) -> usize {
        let share = backend.capacity().saturating_sub(self.live) / 3;
        match backend.device() {
            // Other workers share the host, and overcommit kills without an error.
            Device::Cpu => self.live.max(HOST_FLOOR).min(share),
            Device::Cuda => share,
        }
        .max(LEAST_HEADROOM)
    }
}

impl Budgets {
    /// Past this, a minor collection is due. On the host, much live data is no reason to let small buffers pile up.
    fn limit(&self, backend: &dyn Backend) -> usize {
        let budget = &self.by_device[backend.device() as usize];
        let worthwhile = (self.collecting.as_nanos() as usize).saturating_mul(BYTES_PER_COLLECTING_NS);
        let enough = match backend.device() {
            Device::Cpu => {
                let several = BUFFERS_PER_COLLECTION * self.largest;
                let uncached = if 2 * self.largest > CACHED_GARBAGE { several } else { 0 };
                let least = several.clamp(LEAST_GARBAGE, CACHED_GARBAGE) << self.patience.div_ceil(MINORS_PER_HALVING);
                worthwhile.clamp(least, 2 * HOST_FLOOR).max(uncached)
            }
            Device::Cuda => usize::MAX,
        };
        (budget.live + budget.headroom(backend)).min(budget.kept.saturating_add(enough))
    }
}

impl Engine {
    /// Whether the binding should run a minor collection now, and then call [`collected`](Engine::collected).
    #[inline]
    pub fn needs_collection(&mut self) -> bool {
        self.bytes_allocated > self.budgets.safe_until && self.is_over_budget()
    }

    #[cold]
    fn is_over_budget(&mut self) -> bool {
        // Ruby's own collections may have freed some of what was kept.
        let kept = &mut self.budgets.by_device[Device::Cpu as usize].kept;
        *kept = self.host.bytes_in_use().min(*kept);
        let left = |backend: &dyn Backend| self.budgets.limit(backend).checked_sub(backend.bytes_in_use());
        let Some(least) = self.backends().map(left).min().flatten() else { return true };
        self.budgets.safe_until = self.bytes_allocated + least as u64;
        // They may also keep the limit from ever being reached, long after the last large buffer.
        let since = (self.bytes_allocated - self.budgets.largest_since) as usize;
        if self.budgets.largest > 0 && since > BUFFERS_PER_COLLECTION * self.budgets.largest {
            self.take_largest();
            self.reset_budgets();
        }
        false
    }

    fn take_largest(&mut self) -> usize {
        self.budgets.largest_since = self.bytes_allocated;
        std::mem::take(&mut self.budgets.largest)
    }

    /// Tells the engine that a collection has run and swept. Returns whether too little came back from a minor one, in
    /// which case the binding should run a full one and call this again.
    ///
    /// `overhead` is the part of its time that does not grow with the garbage.
    pub fn collected(&mut self, collection: Collection, overhead: Duration) -> Result<bool> {
        let Budgets { collecting, patience, .. } = &mut self.budgets;
        match collection {
            Collection::Minor => (*collecting, *patience) = (overhead, patience.saturating_sub(1)),
            Collection::Full => *patience = (*patience + MINORS_PER_HALVING).min(MOST_DOUBLINGS * MINORS_PER_HALVING),
        }
        let is_due = collection == Collection::Full || self.bytes_allocated >= self.budgets.next_search;
        let relieved = if is_due { self.evaluate_hoarders(false) } else { Ok(()) };
        let (mut wants_full, largest) = (false, self.take_largest());
        for backend in self.backends() {
            let (budget, in_use) = (&mut self.budgets.by_device[backend.device() as usize], backend.bytes_in_use());
            // It takes no full collection to tell that one new buffer, such as a file just loaded, is in use.
            budget.live = if collection == Collection::Full { in_use } else { budget.live.max(largest).min(in_use) };
            wants_full |= in_use - budget.live > budget.headroom(backend) / 2;
            budget.kept = in_use;
        }
        self.reset_budgets();
        relieved.map(|()| wants_full)
    }

    /// After an allocation has failed and a full collection has run: frees all that can be freed.
    pub fn recover(&mut self) -> Result<()> {
        self.evaluate_hoarders(true)?;
        self.trim()
    }

    /// Gives pooled memory back to the system.
    pub fn trim(&mut self) -> Result<()> {
        self.backends().try_for_each(Backend::trim)
    }

    /// Has the limits looked at again at the next allocation.
    pub(crate) fn reset_budgets(&mut self) {
        self.budgets.safe_until = self.bytes_allocated;
    }

    /// Remembers a node if it is stored and pending work reads it.
    #[inline]
    pub(crate) fn watch_input(&mut self, node: &Rc<Node>) {
        if !node.is_watched.get() && !node.is_pending() && !node.readers.borrow().is_empty() {
            node.is_watched.set(true);
            self.inputs.push(node, |_| true);
        }
    }

    /// The pending values of live arrays that depend on a buffer which no array holds, newest first.
    fn readers_of_orphans(&mut self) -> Vec<Rc<Node>> {
        let inputs = self.inputs.survivors(|_| true);
        self.budgets.next_search = self.bytes_allocated + inputs.len() as u64 * BYTES_PER_SEARCHED_INPUT;
        let mut open: Vec<_> = inputs.into_iter().filter(|node| node.cells.get() == 0).collect();
        let (mut seen, mut found) = (Visits::<()>::new(), Vec::new());
        while let Some(node) = open.pop() {
            let readers = node.readers.borrow_mut().survivors(Node::is_pending);
            open.extend(readers.into_iter().filter(|reader| seen.enter(reader).1));
            if node.cells.get() > 0 {
                found.push(node);
            }
        }
        found.sort_by_key(|node| Reverse(node.expression().map(|expression| expression.weight.born)));
        found
    }

    /// Evaluates the surviving pending values that alone keep more bytes alive than they would take themselves.
    ///
    /// Unless `all` is set, the newest keep what one expression may pin anyway. Those are the values that a loop carries,
    /// and cutting them wherever a collection happens to fall would compile a new kernel each time.
    fn evaluate_hoarders(&mut self, all: bool) -> Result<()> {
        let mut survivors = self.readers_of_orphans().into_iter().peekable();
        let (mut kept, mut largest) = (0, 0);
        let mut spared = Visits::new();
        for _ in 0..if all { 0 } else { MOST_CARRIED } {
            let Some(node) = survivors.peek() else { break };
            orphans(node, &mut spared, &mut |bytes| (kept, largest) = (kept + bytes, largest.max(bytes)));
            if kept > pin_allowance(largest) {
                break;
            }
            survivors.next();
        }
        drop(spared);
        for node in survivors {
            let mut pinned = 0;
            orphans(&node, &mut Visits::new(), &mut |bytes| pinned += bytes);
            if pinned > node.bytes() {
                self.evaluate_node(&node)?;
            }
        }
        Ok(())
    }
}

/// Reports the size of each buffer under `node` that no array holds, unless `seen` has met it already.
fn orphans(node: &Rc<Node>, seen: &mut Visits<()>, report: &mut impl FnMut(usize)) {
    if seen.enter(node).1 {
        match node.expression() {
            Some(expression) => expression.nodes().for_each(|operand| orphans(operand, seen, report)),
            None if node.cells.get() == 0 => report(node.bytes()),
            None => {}
        }
    }
}
