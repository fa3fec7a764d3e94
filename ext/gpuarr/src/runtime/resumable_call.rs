//! An engine call that goes on while its caller runs trap handlers, so that a signal that raises nothing costs nothing.
//!
//! The call has a thread of its own, which moves in step with a Ruby thread: outside its long work it runs only while
//! that thread holds the GVL for it, and waits. Any thread that wants the engine may lend it the GVL, so the call ends
//! even if its caller is in a handler that waits for the engine.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use gpuarr_core::blocking;
use gpuarr_graph::Engine;

use super::engine_lock::Turn;
use crate::ruby::gvl;
use crate::runtime::error::Result;

pub type Work<'a> = &'a mut dyn FnMut(&mut Engine) -> gpuarr_core::Result<()>;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// It runs under a borrowed GVL.
    Brief,
    /// It is in long work, which needs none.
    Long,
    /// It needs the GVL to go on.
    Waiting,
    Done,
}

struct Errand {
    phase: Phase,
    worker: JoinHandle<()>,
    _turn: Turn,
    /// The thread to wake when it needs the GVL.
    lender: Thread,
    is_caller_away: bool,
    /// From then on it gives way to a handler that needs the engine.
    yields_from: Instant,
}

/// It holds the turn, so there is one at most.
static ERRAND: Mutex<Option<Errand>> = Mutex::new(None);
static CHANGED: Condvar = Condvar::new();
/// The Fiber whose stack the errand borrows from, or 0. It is a root, since a handler may leave that Fiber for good.
static CALLER: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

type Locked = MutexGuard<'static, Option<Errand>>;

fn lock() -> Locked {
    ERRAND.lock().unwrap_or_else(PoisonError::into_inner)
}

fn wait_out(errand: Locked, phase: Phase) -> Locked {
    let lasts = |errand: &mut Option<Errand>| errand.as_ref().is_some_and(|errand| errand.phase == phase);
    CHANGED.wait_while(errand, lasts).unwrap_or_else(PoisonError::into_inner)
}

/// On the worker: moves on, and waits for the GVL if the new phase needs it.
fn enter(phase: Phase) {
    let mut locked = lock();
    let errand = locked.as_mut().expect("a worker has an errand");
    errand.phase = phase;
    errand.lender.unpark();
    CHANGED.notify_all();
    drop(wait_out(locked, Phase::Waiting));
}

/// The engine's way to run long work, on a Ruby thread or a worker.
pub fn run_long(work: &mut (dyn FnMut() + Send)) {
    if !IS_WORKER.get() {
        return gvl::run_long(work);
    }
    enter(Phase::Long);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    enter(Phase::Waiting);
    outcome.unwrap_or_else(|panic| resume_unwind(panic));
}

/// Lends the GVL to the errand, if there is one and it needs it. One that ends gives up its turn.
pub fn advance() {
    let mut locked = lock();
    let Some(errand) = locked.as_mut() else { return };
    errand.lender = thread::current();
    if errand.is_caller_away && Instant::now() >= errand.yields_from {
        blocking::request_interrupt(true);
    }
    if errand.phase == Phase::Waiting {
        errand.phase = Phase::Brief;
        CHANGED.notify_all();
    }
    let done = wait_out(locked, Phase::Brief).take_if(|errand| errand.phase == Phase::Done);
    if let Some(errand) = done {
        errand.worker.join().expect("the worker catches its panics");
        CALLER.store(0, Relaxed);
    }
}

/// Keeps the current Fiber from the collector until the errand has ended.
fn keep_caller() {
    static REGISTERED: Once = Once::new();
    // SAFETY: both calls need only the GVL, and the static always holds a live Fiber or `false`.
    unsafe {
        REGISTERED.call_once(|| rb_sys::rb_gc_register_address(CALLER.as_ptr()));
        CALLER.store(rb_sys::rb_fiber_current(), Relaxed);
    }
}

/// Runs `work` to its end, unless an exception arrives, or after `grace` a handler needs the engine.
pub fn run(mut turn: Turn, grace: Duration, work: Work) -> Result<gpuarr_core::Result<()>> {
    struct Lent<T>(T);
    // SAFETY: only one of the two threads runs at a time, but for long work, which is `Send` itself.
    unsafe impl<T> Send for Lent<T> {}
    impl<T: FnOnce()> Lent<T> {
        fn call(self) {
            self.0()
        }
    }

    let (mut outcome, engine) = (None, &raw mut *turn.engine());
    let job = Lent(|| {
        IS_WORKER.set(true);
        // SAFETY: the errand keeps the turn until this thread has been joined.
        outcome = Some(catch_unwind(AssertUnwindSafe(|| work(unsafe { &mut *engine }))));
        enter(Phase::Done);
    });
    keep_caller();
    let mut locked = lock();
    // SAFETY: nothing below jumps or returns before the worker has been joined, and this stack is kept until then, so
    // what the worker borrows outlives it.
    let Ok(worker) = (unsafe { thread::Builder::new().spawn_unchecked(move || job.call()) }) else {
        drop(locked);
        return Ok(work(turn.engine()));
    };
    let (id, lender, yields_from) = (worker.thread().id(), thread::current(), Instant::now() + grace);
    *locked = Some(Errand { phase: Phase::Brief, worker, _turn: turn, lender, is_caller_away: false, yields_from });
    drop(locked);

    // Whether the errand is still under way.
    let set_away = |is_away| {
        let mut locked = lock();
        locked.as_mut().filter(|own| own.worker.thread().id() == id).map(|own| own.is_caller_away = is_away).is_some()
    };
    let mut handled = Ok(());
    advance();
    while set_away(false) {
        if handled.is_err() {
            blocking::request_interrupt(true);
        }
        gvl::nap();
        if handled.is_ok() && set_away(true) {
            handled = gvl::check_interrupts();
        }
        if set_away(false) {
            advance();
        }
    }
    let outcome = outcome.expect("the worker has ended").unwrap_or_else(|panic| resume_unwind(panic));
    handled.map(|()| outcome)
}
