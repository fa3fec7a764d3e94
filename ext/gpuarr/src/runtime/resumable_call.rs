//! An engine call that goes on while its caller runs trap handlers, so that a signal that raises nothing costs nothing.
//!
//! The call has a thread of its own, which moves in step with a Ruby thread: outside its long work it runs only while
//! that thread holds the GVL for it, and waits. Any thread that waits for a call may lend it the GVL, so it ends even
//! if its caller is in a handler that needs its results.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use gpuarr_core::blocking::Watch;
use gpuarr_graph::{Engine, Mode};

use super::calls::{self, Call};
use super::gvl_budget;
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

struct Job {
    phase: Phase,
    worker: JoinHandle<()>,
    must_stop: Arc<AtomicBool>,
    /// The thread to wake when it needs the GVL.
    lender: Thread,
    is_caller_away: bool,
    /// From then on it gives way to a handler that waits for it.
    yields_from: Instant,
}

/// Only the main thread runs handlers, so one is enough.
static JOB: Mutex<Option<Job>> = Mutex::new(None);
static CHANGED: Condvar = Condvar::new();
/// The Fiber whose stack the job borrows from, or 0. It is a root, since a handler may leave that Fiber for good.
static CALLER: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// Only a worker has one.
    static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
}

type Locked = MutexGuard<'static, Option<Job>>;

fn lock() -> Locked {
    JOB.lock().unwrap_or_else(PoisonError::into_inner)
}

fn wait_out(job: Locked, phase: Phase) -> Locked {
    let lasts = |job: &mut Option<Job>| job.as_ref().is_some_and(|job| job.phase == phase);
    CHANGED.wait_while(job, lasts).unwrap_or_else(PoisonError::into_inner)
}

/// On the worker: moves on, and waits for the GVL if the new phase needs it.
fn enter(phase: Phase) {
    let mut locked = lock();
    let job = locked.as_mut().expect("a worker has a job");
    job.phase = phase;
    job.lender.unpark();
    CHANGED.notify_all();
    drop(wait_out(locked, Phase::Waiting));
}

/// The engine's way to run long work, on a Ruby thread or a worker.
pub fn release(work: &mut (dyn FnMut() + Send)) {
    calls::note_release();
    let Some(watch) = WATCH.with_borrow(Clone::clone) else { return gvl_budget::release(work) };
    enter(Phase::Long);
    let outcome = catch_unwind(AssertUnwindSafe(|| watch.over(work)));
    enter(Phase::Waiting);
    outcome.unwrap_or_else(|panic| resume_unwind(panic));
}

/// How long work may keep the GVL. A worker gives it back at once.
pub fn patience() -> Duration {
    if WATCH.with_borrow(Option::is_some) { Duration::ZERO } else { gvl_budget::patience() }
}

pub fn is_available() -> bool {
    lock().is_none()
}

/// Lends the GVL to the job, if there is one and it needs it.
pub fn advance() {
    let mut locked = lock();
    let Some(job) = locked.as_mut() else { return };
    job.lender = thread::current();
    if job.is_caller_away && Instant::now() >= job.yields_from {
        job.must_stop.store(true, Relaxed);
    }
    if job.phase == Phase::Waiting {
        job.phase = Phase::Brief;
        CHANGED.notify_all();
    }
    let done = wait_out(locked, Phase::Brief).take_if(|job| job.phase == Phase::Done);
    if let Some(job) = done {
        job.worker.join().expect("the worker catches its panics");
        CALLER.store(0, Relaxed);
    }
}

/// Keeps the current Fiber from the collector until the job has ended.
fn keep_caller() {
    static REGISTERED: Once = Once::new();
    // SAFETY: both calls need only the GVL, and the static always holds a live Fiber or `false`.
    unsafe {
        REGISTERED.call_once(|| rb_sys::rb_gc_register_address(CALLER.as_ptr()));
        CALLER.store(rb_sys::rb_fiber_current(), Relaxed);
    }
}

/// Runs `work` to its end, unless an exception arrives, or after `grace` a handler waits for it.
pub fn run(mode: Mode, grace: Duration, work: Work) -> Result<gpuarr_core::Result<()>> {
    struct Lent<T>(T);
    // SAFETY: only one of the two threads runs at a time, but for long work, which is `Send` itself.
    unsafe impl<T> Send for Lent<T> {}
    impl<T: FnOnce()> Lent<T> {
        fn call(self) {
            self.0()
        }
    }

    let (mut outcome, must_stop) = (None, Arc::new(AtomicBool::new(false)));
    let flag = Arc::clone(&must_stop);
    let job = Lent(|| {
        WATCH.set(Some(Watch::new(move || flag.load(Relaxed))));
        outcome = Some(catch_unwind(AssertUnwindSafe(|| work(&mut Call::begin(mode).engine))));
        enter(Phase::Done);
    });
    keep_caller();
    let mut locked = lock();
    // SAFETY: nothing below jumps or returns before the worker has been joined, and this stack is kept until then, so
    // what the worker borrows outlives it.
    let Ok(worker) = (unsafe { thread::Builder::new().spawn_unchecked(move || job.call()) }) else {
        drop(locked);
        return Ok(work(&mut Call::begin(mode).engine));
    };
    let (id, lender, yields_from) = (worker.thread().id(), thread::current(), Instant::now() + grace);
    let (phase, is_caller_away) = (Phase::Brief, false);
    *locked = Some(Job { phase, worker, must_stop: Arc::clone(&must_stop), lender, is_caller_away, yields_from });
    drop(locked);

    // Whether the job is still under way.
    let set_away = |is_away| {
        let mut locked = lock();
        locked.as_mut().filter(|own| own.worker.thread().id() == id).map(|own| own.is_caller_away = is_away).is_some()
    };
    let mut handled = Ok(());
    advance();
    while set_away(false) {
        if handled.is_err() {
            must_stop.store(true, Relaxed);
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
