//! Letting Ruby's other threads run.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use gpuarr_core::blocking;

use crate::runtime::error::Result;

/// `RB_NOGVL_INTR_FAIL`, with which Ruby handles no interrupt itself, and `RB_NOGVL_UBF_ASYNC_SAFE`.
const FLAGS: c_int = 0x1 | 0x2;

/// Runs `work` without the GVL, or returns false at once if an interrupt is pending. Runs no Ruby code.
///
/// `interrupt` is called when Ruby wants the thread back, perhaps in a signal handler.
fn released(work: &mut (dyn FnMut() + Send), interrupt: &(dyn Fn() + Sync)) -> bool {
    struct Job<'a> {
        work: &'a mut (dyn FnMut() + Send),
        outcome: Option<thread::Result<()>>,
    }

    unsafe extern "C" fn run(job: *mut c_void) -> *mut c_void {
        // SAFETY: `released` passes its own job, and waits for this call.
        let job = unsafe { &mut *job.cast::<Job>() };
        job.outcome = Some(catch_unwind(AssertUnwindSafe(&mut job.work)));
        std::ptr::null_mut()
    }

    unsafe extern "C" fn unblock(interrupt: *mut c_void) {
        // SAFETY: Ruby calls this only while `released`, which owns the reference, is inside `rb_nogvl`.
        unsafe { (*interrupt.cast::<&(dyn Fn() + Sync)>())() }
    }

    let mut job = Job { work, outcome: None };
    let interrupt = (&raw const interrupt).cast_mut().cast();
    // SAFETY: both pointers outlive the call, and `Send` keeps Ruby values out of the work.
    unsafe { rb_sys::rb_nogvl(Some(run), (&raw mut job).cast(), Some(unblock), interrupt, FLAGS) };
    job.outcome.map(|outcome| outcome.unwrap_or_else(|panic| resume_unwind(panic))).is_some()
}

/// Sleeps without the GVL until this thread is unparked or interrupted. It also wakes by itself now and then, since
/// Ruby does not announce every signal: see [`is_interrupted`].
pub fn nap() {
    const LONGEST: Duration = Duration::from_millis(50);
    let sleeper = thread::current();
    released(&mut || thread::park_timeout(LONGEST), &|| sleeper.unpark());
}

/// The Ruby thread that is in [`run_long`], or 0.
static WORKING: AtomicU64 = AtomicU64::new(0);

/// Runs the engine's long work without the GVL.
pub fn run_long(work: &mut (dyn FnMut() + Send)) {
    let thread = current_thread();
    let mut watched = || {
        WORKING.store(thread, Relaxed);
        let outcome = catch_unwind(AssertUnwindSafe(&mut *work));
        WORKING.store(0, Relaxed);
        outcome.unwrap_or_else(|panic| resume_unwind(panic));
    };
    // Handling an interrupt runs Ruby code, so one that is already pending stops the work instead.
    if !released(&mut watched, &|| blocking::request_interrupt(true)) {
        blocking::request_interrupt(true);
        watched();
    }
}

/// Whether a signal or an exception waits for the thread in [`run_long`]. Ruby leaves it to another thread to announce
/// a signal if there was one when the work began, so after that thread has ended only asking finds it.
pub fn is_interrupted() -> bool {
    let thread = WORKING.load(Relaxed);
    // SAFETY: the Thread is on the stack of `run_long`, so alive and in place, and this only reads its flags.
    thread != 0 && unsafe { rb_sys::rb_thread_interrupted(thread) } != 0
}

/// Runs trap handlers and finalizers, lets other threads in, and returns what `Thread#raise` or Ctrl-C sent.
pub fn check_interrupts() -> Result<()> {
    super::value::ruby().thread_check_ints()
}

/// Tells the current Ruby thread from the others, as long as the result is kept on its stack.
pub fn current_thread() -> u64 {
    // SAFETY: it needs only the GVL.
    unsafe { rb_sys::rb_thread_current() }
}
