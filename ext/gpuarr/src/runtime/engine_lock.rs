//! Lets one Ruby thread at a time into the engine.
//!
//! The state changes only under the GVL, so an uncontended turn is two plain stores. The engine can be found busy only
//! while its user has released the GVL for long work. Leaving wakes the waiters to try again, which keeps short calls
//! from queueing behind each other; one that then finds it busy again is handed the next turn, so none starves.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};

use gpuarr_graph::Engine;

use super::resumable_call;
use crate::ruby::gvl;
use crate::runtime::error::Result;

struct Shared(UnsafeCell<Option<Engine>>);

// SAFETY: only the holder of the turn reaches the engine, and it touches reference counts only under the GVL.
unsafe impl Sync for Shared {}

static ENGINE: Shared = Shared(UnsafeCell::new(None));
static BUSY: AtomicBool = AtomicBool::new(false);
static CONTENDED: AtomicBool = AtomicBool::new(false);
static WAITERS: Mutex<Vec<Arc<Waiter>>> = Mutex::new(Vec::new());
/// The thread that keeps the others out while it runs Ruby code, or 0.
static RESERVED_BY: AtomicU64 = AtomicU64::new(0);

struct Waiter {
    thread: Thread,
    passed_over: bool,
    granted: AtomicBool,
}

fn waiters() -> MutexGuard<'static, Vec<Arc<Waiter>>> {
    WAITERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The right to use the engine, until it is dropped. No Ruby code may run meanwhile, except in [`Turn::reserve`].
pub struct Turn {
    nested: bool,
}

#[inline]
pub fn is_busy() -> bool {
    BUSY.load(Relaxed)
}

#[inline]
pub fn take() -> Result<Turn> {
    if is_busy() {
        return wait();
    }
    BUSY.store(true, Relaxed);
    Ok(Turn { nested: false })
}

#[cold]
fn wait() -> Result<Turn> {
    if RESERVED_BY.load(Relaxed) == gvl::current_thread() {
        return Ok(Turn { nested: true });
    }
    let mut passed_over = false;
    while is_busy() {
        let waiter = Arc::new(Waiter { thread: thread::current(), passed_over, granted: false.into() });
        waiters().push(Arc::clone(&waiter));
        CONTENDED.store(true, Relaxed);
        resumable_call::advance();
        gvl::nap();
        if waiter.granted.load(Relaxed) {
            break;
        }
        waiters().retain(|other| !Arc::ptr_eq(other, &waiter));
        gvl::check_interrupts()?;
        passed_over = true;
    }
    BUSY.store(true, Relaxed);
    Ok(Turn { nested: false })
}

#[cold]
fn pass_on() {
    let mut waiters = waiters();
    if let Some(position) = waiters.iter().position(|waiter| waiter.passed_over) {
        let next = waiters.remove(position);
        next.granted.store(true, Relaxed);
        next.thread.unpark();
    } else {
        waiters.drain(..).for_each(|waiter| waiter.thread.unpark());
        CONTENDED.store(false, Relaxed);
        BUSY.store(false, Relaxed);
    }
}

impl Turn {
    /// Where the engine is kept.
    #[inline]
    pub fn slot(&mut self) -> &mut Option<Engine> {
        // SAFETY: another turn exists only while this one is borrowed by `reserve`.
        unsafe { &mut *ENGINE.0.get() }
    }

    #[inline]
    pub fn engine(&mut self) -> &mut Engine {
        self.slot().as_mut().expect("the engine is made as the library loads")
    }

    /// Runs Ruby code while other threads stay out. This thread may take turns inside.
    pub fn reserve<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let outer = RESERVED_BY.swap(gvl::current_thread(), Relaxed);
        let result = work();
        RESERVED_BY.store(outer, Relaxed);
        result
    }

    /// For the child of a `fork`, where the waiting threads do not exist.
    pub fn forget_waiters(&self) {
        waiters().clear();
    }
}

impl Drop for Turn {
    #[inline]
    fn drop(&mut self) {
        match (self.nested, CONTENDED.load(Relaxed)) {
            (true, _) => {}
            (false, true) => pass_on(),
            (false, false) => BUSY.store(false, Relaxed),
        }
    }
}
