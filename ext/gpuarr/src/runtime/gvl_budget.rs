//! When short work keeps the GVL.
//!
//! Releasing it costs nothing unless another thread is busy in Ruby, which then keeps it for a time slice of 100 ms.
//! Ruby's C interface cannot tell that beforehand, so this goes by the threads' states after the last call, and by how
//! long the last release took.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use magnus::prelude::*;
use magnus::{RArray, Value};

use crate::convert::arguments::elements;
use crate::ruby::gvl;
use crate::ruby::value::{ruby, same};
use crate::runtime::error::Result;

/// Work may keep the GVL this long while it is not known whether a thread is busy. A sleeper still wakes soon.
const BRIEF: Duration = Duration::from_millis(10);
/// And this long beside one that is, where longer work loses at most twice its own time by a release.
const BESIDE_BUSY: Duration = Duration::from_millis(50);
/// What the threads' states showed is trusted for this long, which is a little more than a time slice.
const BUSY_LASTS: Duration = Duration::from_millis(150);
const IDLE_LASTS: Duration = Duration::from_millis(20);
/// A wait this long for the GVL means a busy thread. The GVL is then kept for ten times the wait.
const SLOW_RETURN: Duration = Duration::from_millis(30);
const KEPT_PER_WAIT: u32 = 10;

struct Budget {
    /// Until when a thread is known to be busy, from a slow return.
    contended_until: Option<Instant>,
    /// When the threads were last looked at, and how many others were waiting to run.
    look: Option<(Instant, usize)>,
    /// The last thread to have long work, and when one last followed another.
    worker: u64,
    shared_at: Option<Instant>,
}

static BUDGET: Mutex<Budget> = Mutex::new(Budget { contended_until: None, look: None, worker: 0, shared_at: None });
static WANTS_LOOK: AtomicBool = AtomicBool::new(false);

fn budget() -> MutexGuard<'static, Budget> {
    BUDGET.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How long the current thread's work may keep the GVL.
pub fn patience() -> Duration {
    if gvl::is_alone() {
        return Duration::ZERO;
    }
    let (mut budget, now) = (budget(), Instant::now());
    if ![0, gvl::current_thread()].contains(&std::mem::replace(&mut budget.worker, gvl::current_thread())) {
        budget.shared_at = Some(now);
    }
    WANTS_LOOK.store(true, Relaxed);
    let is_shared = budget.shared_at.is_some_and(|at| now - at < BUSY_LASTS);
    match budget.look {
        _ if budget.contended_until.is_some_and(|until| now < until) => BESIDE_BUSY,
        // Threads that wait for their turn at long work give the GVL straight back.
        _ if is_shared => Duration::ZERO,
        // Several that wait to run may be such threads too, and one release finds out.
        Some((at, 1)) if now - at < BUSY_LASTS => BESIDE_BUSY,
        Some((at, _)) if now - at < IDLE_LASTS => Duration::ZERO,
        _ => BRIEF,
    }
}

/// Runs long work without the GVL, and notes how long that took to come back.
pub fn release(work: &mut (dyn FnMut() + Send)) {
    if gvl::is_alone() {
        return gvl::run_long(work);
    }
    let mut ended = None;
    gvl::run_long(&mut || {
        work();
        ended = Some(Instant::now());
    });
    if let Some(waited) = ended.map(|ended| ended.elapsed()).filter(|&waited| waited > SLOW_RETURN) {
        budget().contended_until = Some(Instant::now() + waited.min(BUSY_LASTS) * KEPT_PER_WAIT);
    }
}

#[inline]
pub fn wants_look() -> bool {
    WANTS_LOOK.load(Relaxed)
}

/// Counts the other threads that are waiting to run. This runs Ruby code.
pub fn look() -> Result<()> {
    WANTS_LOOK.store(false, Relaxed);
    let (class, mut waiting) = (ruby().class_thread(), 0);
    let own: Value = class.funcall("current", ())?;
    for thread in elements(class.funcall::<_, _, RArray>("list", ())?).filter(|&thread| !same(thread, own)) {
        waiting += usize::from(!thread.funcall::<_, _, bool>("stop?", ())?);
    }
    budget().look = Some((Instant::now(), waiting));
    Ok(())
}
