//! Long waits, during which the embedding runtime may run its other threads.
//!
//! The engine is entered by one thread at a time, so one flag serves for interrupts.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Calls its argument once, on the calling thread, with the runtime's lock released.
pub type Hook = fn(&mut (dyn FnMut() + Send));

/// Whether the runtime has an interrupt for the waiting thread that it may not announce. Called on any thread.
pub type Poll = fn() -> bool;

static HOOKS: OnceLock<(Hook, Poll)> = OnceLock::new();
static REQUESTED: AtomicBool = AtomicBool::new(false);
static SHIELDED: AtomicBool = AtomicBool::new(false);

pub fn install(hook: Hook, poll: Poll) {
    HOOKS.get_or_init(|| (hook, poll));
}

/// Runs `work`, which may take longer than about 100 µs. Calls must not nest.
pub fn run<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let Some((hook, _)) = HOOKS.get() else { return work() };
    let (mut work, mut result) = (Some(work), None);
    hook(&mut || result = work.take().map(|work| work()));
    result.expect("the hook runs its work")
}

/// Asks running work to stop, or withdraws the request. Safe in a signal handler.
pub fn request_interrupt(requested: bool) {
    REQUESTED.store(requested, Relaxed);
}

/// Whether long work should stop now with [`Error::Interrupted`](crate::Error::Interrupted).
#[inline]
pub fn interrupted() -> bool {
    // The request stands until it is withdrawn, so work that has stopped still finds out why.
    if HOOKS.get().is_some_and(|(_, poll)| poll()) {
        request_interrupt(true);
    }
    REQUESTED.load(Relaxed) && !SHIELDED.load(Relaxed)
}

/// Runs `work` to its end whatever is requested, because half of it would leave an array torn.
pub fn shielded<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            SHIELDED.store(self.0, Relaxed);
        }
    }
    let _restore = Restore(SHIELDED.load(Relaxed));
    SHIELDED.store(true, Relaxed);
    work()
}
