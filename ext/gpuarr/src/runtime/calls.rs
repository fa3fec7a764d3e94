//! The calls into the engine that are under way, and those that wait for them.
//!
//! The engine has no lock. Its code runs under the GVL, and a call lets other threads in only while a back end works.
//! One that needs what such a call is working on fails with `Busy`, waits here until a call has ended, and starts again.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use gpuarr_graph::{Engine, Mode, Runtime};

use crate::ruby::gvl;

/// A waiter that has waited this long tries again before the call that woke it can be followed by another.
const STARVING: Duration = Duration::from_millis(2);

struct Shared(&'static Runtime);

// SAFETY: the runtime is reached only through a `Call`, whose maker has the GVL or has been lent it.
unsafe impl Sync for Shared {}
// SAFETY: as for `Sync`.
unsafe impl Send for Shared {}

static RUNTIME: OnceLock<Shared> = OnceLock::new();
/// These change only under the GVL, so plain loads and stores will do.
static UNDER_WAY: AtomicUsize = AtomicUsize::new(0);
static RELEASES: AtomicU64 = AtomicU64::new(0);
static WAITERS: Mutex<Vec<Arc<Waiter>>> = Mutex::new(Vec::new());

/// One call into the engine. No Ruby code may run on its thread until it is dropped.
pub struct Call {
    pub engine: Engine,
    releases_before: u64,
}

struct Waiter {
    thread: Thread,
    since: Instant,
    has_resumed: AtomicBool,
    /// The thread that waits for it to resume.
    waker: OnceLock<Thread>,
}

pub fn start(runtime: &'static Runtime) {
    RUNTIME.get_or_init(|| Shared(runtime));
}

fn waiters() -> MutexGuard<'static, Vec<Arc<Waiter>>> {
    WAITERS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Call {
    #[inline]
    pub fn begin(mode: Mode) -> Call {
        let Shared(runtime) = RUNTIME.get().expect("the runtime starts as the library loads");
        UNDER_WAY.store(UNDER_WAY.load(Relaxed) + 1, Relaxed);
        Call { engine: runtime.engine(mode), releases_before: RELEASES.load(Relaxed) }
    }

    /// Whether other threads may have run during the call. If so, some may be waiting for it.
    #[inline]
    pub fn has_released(&self) -> bool {
        RELEASES.load(Relaxed) != self.releases_before
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        UNDER_WAY.store(UNDER_WAY.load(Relaxed) - 1, Relaxed);
        if self.has_released() {
            wake_all();
        }
    }
}

/// Called by a call that is about to let other threads in.
pub fn note_release() {
    RELEASES.store(RELEASES.load(Relaxed) + 1, Relaxed);
}

pub fn are_under_way() -> bool {
    UNDER_WAY.load(Relaxed) > 0
}

pub fn wake_all() {
    waiters().iter().for_each(|waiter| waiter.thread.unpark());
}

/// Sleeps until a call ends, an interrupt arrives or a moment has passed. The caller has been waiting `since` then.
pub fn wait(since: Instant) {
    let waiter =
        Arc::new(Waiter { thread: thread::current(), since, has_resumed: false.into(), waker: OnceLock::new() });
    waiters().push(Arc::clone(&waiter));
    gvl::nap();
    waiters().retain(|other| !Arc::ptr_eq(other, &waiter));
    waiter.has_resumed.store(true, Relaxed);
    waiter.waker.get().inspect(|waker| waker.unpark());
}

/// Lets the waiters that are starving go first. A loop of long calls would else take back at once what they need.
pub fn give_way() {
    let starving: Vec<_> = waiters().iter().filter(|waiter| waiter.since.elapsed() > STARVING).cloned().collect();
    for waiter in starving {
        if !waiter.has_resumed.load(Relaxed) && waiter.waker.set(thread::current()).is_ok() {
            waiter.thread.unpark();
            gvl::nap();
        }
    }
}

/// For the child of a `fork`, where the waiting threads do not exist.
pub fn forget_waiters() {
    waiters().clear();
}
