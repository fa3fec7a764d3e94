//! The states of dead arrays, from the collector until they are dropped.
//!
//! The engine counts references without atomics, while Ruby sweeps on any thread: beside a long engine call, or in
//! another Ractor. So the collector only queues a state, without touching its memory, which has long left the cache.
//!
//! Each new array then drops one. That is fetched ahead, and the next array reuses its memory while it is in cache.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use gpuarr_cpu::prefetch;
use magnus::rb_sys::AsRawValue;
use rb_sys::VALUE;

use super::object::State;
use super::value::ruby;
use crate::allocator;

/// Each link from a state to what it owns is followed this many states after the one before.
const AHEAD: usize = 3;
/// More dead states than this do not wait for new arrays.
const MOST_WAITING: usize = 8192;

/// The queue that the collector fills, under `IS_LOCKED`.
#[allow(clippy::vec_box)]
static mut SWEPT: Vec<Box<State>> = Vec::new();
static IS_LOCKED: AtomicBool = AtomicBool::new(false);
static ANY_SWEPT: AtomicBool = AtomicBool::new(false);
/// Whether a swept state must be dropped at the next call.
static IS_URGENT: AtomicBool = AtomicBool::new(false);
/// How many collections there had been when the queue was last taken.
static COLLECTIONS: AtomicUsize = AtomicUsize::new(0);
/// The states that were taken from there, oldest first. Only the holder of the main Ractor's GVL reaches them.
static mut WAITING: VecDeque<Box<State>> = VecDeque::new();

/// Only another Ractor's sweep can want the queue meanwhile, and `change` is brief. A mutex would take a second atomic
/// exchange for every dead array.
#[inline]
fn with_swept(change: impl FnOnce(&mut Vec<Box<State>>)) {
    while IS_LOCKED.swap(true, Acquire) {
        std::thread::yield_now();
    }
    // SAFETY: the lock is held, and nothing else reaches the queue.
    change(unsafe { (&raw mut SWEPT).as_mut().unwrap_unchecked() });
    IS_LOCKED.store(false, Release);
}

#[inline]
fn with_waiting<T>(change: impl FnOnce(&mut VecDeque<Box<State>>) -> T) -> T {
    // SAFETY: the caller has the GVL, and `change` neither drops a state nor calls Ruby.
    change(unsafe { (&raw mut WAITING).as_mut().unwrap_unchecked() })
}

/// It touches no reference count, so any thread may call it.
#[inline]
pub(super) fn queue(state: Box<State>, is_urgent: bool) {
    with_swept(|swept| {
        swept.push(state);
        ANY_SWEPT.store(true, Relaxed);
        if is_urgent {
            IS_URGENT.store(true, Relaxed);
        }
    });
}

/// Drops the dead states that must not wait: all, after a collection that was asked for.
#[inline]
pub fn settle() {
    if ANY_SWEPT.load(Relaxed) || collections() != COLLECTIONS.load(Relaxed) {
        take_swept();
    }
}

#[inline]
fn collections() -> usize {
    // SAFETY: it only reads a counter.
    unsafe { rb_sys::rb_gc_count() as usize }
}

#[cold]
fn take_swept() {
    // Ruby tells the cause of its last collection only.
    let mut is_urgent = collections() - COLLECTIONS.swap(collections(), Relaxed) > 1;
    with_swept(|swept| {
        with_waiting(|waiting| waiting.extend(swept.drain(..)));
        swept.shrink_to(MOST_WAITING);
        ANY_SWEPT.store(false, Relaxed);
        is_urgent |= IS_URGENT.swap(false, Relaxed);
    });
    allocator::recycle();
    drop_down_to(if is_urgent || !was_routine() { 0 } else { MOST_WAITING });
}

/// Whether the last collection came about because Ruby had no room for another object.
fn was_routine() -> bool {
    static SYMBOLS: OnceLock<[VALUE; 2]> = OnceLock::new();
    let [cause, new_object] = *SYMBOLS.get_or_init(|| ["gc_by", "newobj"].map(|name| ruby().sym_new(name).as_raw()));
    // SAFETY: every Ruby knows the key, so nothing is raised.
    unsafe { rb_sys::rb_gc_latest_gc_info(cause) == new_object }
}

pub fn drop_all() {
    settle();
    drop_down_to(0);
}

fn drop_down_to(count: usize) {
    while with_waiting(|waiting| waiting.len()) > count {
        drop_oldest();
    }
    with_waiting(|waiting| waiting.shrink_to(2 * MOST_WAITING));
}

/// Makes room for a new array.
#[inline]
pub fn drop_one() {
    if ANY_SWEPT.load(Relaxed) {
        take_swept();
    }
    drop_oldest();
}

fn drop_oldest() {
    let oldest = with_waiting(|waiting| {
        let oldest = waiting.pop_front()?;
        waiting.get(4 * AHEAD).inspect(|state| prefetch((&raw const ***state).addr(), size_of::<State>()));
        for links in 0..3 {
            waiting.get((3 - links) * AHEAD).inspect(|state| state.visit_memory(links, prefetch));
        }
        Some(oldest)
    });
    // Ruby may collect an object whose array a method has borrowed.
    if let Some(state) = oldest.filter(|state| state.is_borrowed()) {
        queue(state, false);
    }
}
