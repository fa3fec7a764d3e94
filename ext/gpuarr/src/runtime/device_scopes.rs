//! Where the running code wants its work placed: the process's default, or the innermost `with_device` block.
//!
//! A block covers its own Fiber, and the Fibers that run while it waits for them. The root Fiber of a thread waits for
//! all the others, be they Enumerators or a scheduler's tasks. A block in a Fiber that has yielded covers nothing.

use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use gpuarr_core::Device;
use gpuarr_graph::Mode;
use magnus::Value;
use magnus::prelude::*;

use crate::ruby::{fiber, gvl};
use crate::runtime::classes::known;
use crate::runtime::error::Result;

const MODES: [Mode; 3] = [Mode::Auto, Mode::Only(Device::Cpu), Mode::Only(Device::Cuda)];
/// A position in `MODES`.
static DEFAULT_MODE: AtomicU8 = AtomicU8::new(0);
/// The open blocks, oldest first. No Ruby code runs under this lock.
static SCOPES: Mutex<Vec<Scope>> = Mutex::new(Vec::new());
static SCOPE_COUNT: AtomicUsize = AtomicUsize::new(0);
/// The id of the last Fiber that was asked whether it is a root, and in the lowest bit its answer: asking costs more
/// than a small operation.
static LAST_ASKED: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, PartialEq)]
struct Scope {
    thread: u64,
    /// An object id, which keeps no abandoned Fiber alive and is never given to another.
    fiber: u64,
    in_root: bool,
    mode: Mode,
}

pub fn set_default(mode: Mode) {
    DEFAULT_MODE.store(MODES.iter().position(|&known| known == mode).unwrap_or(0) as u8, Relaxed);
}

/// The mode of the running code. It may run Ruby code, so ask before entering the engine.
#[inline]
pub fn mode() -> Result<Mode> {
    let scoped = if SCOPE_COUNT.load(Relaxed) > 0 { scoped_mode()? } else { None };
    Ok(scoped.unwrap_or(MODES[DEFAULT_MODE.load(Relaxed) as usize]))
}

/// Places work by `mode` while `block` runs.
pub fn with_mode(mode: Mode, block: impl FnOnce() -> Result<Value>) -> Result<Value> {
    let fiber = fiber::current_id()?;
    let scope = Scope { thread: gvl::current_thread(), fiber, in_root: in_root(fiber)?, mode };
    if !scope.in_root {
        let _: Value = known().native().funcall("watch_fiber", ())?;
    }
    change_scopes(|scopes| scopes.push(scope));
    let result = block();
    change_scopes(|scopes| {
        if let Some(last) = scopes.iter().rposition(|open| *open == scope) {
            scopes.remove(last);
        }
    });
    result
}

/// For a Fiber that was collected, perhaps inside a block that it never left.
pub fn forget_fiber(fiber: u64) {
    change_scopes(|scopes| scopes.retain(|scope| scope.fiber != fiber));
}

/// For the child of a `fork`, where only this thread exists.
pub fn forget_other_threads() {
    let thread = gvl::current_thread();
    change_scopes(|scopes| scopes.retain(|scope| scope.thread == thread));
}

fn scopes() -> MutexGuard<'static, Vec<Scope>> {
    SCOPES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn change_scopes(change: impl FnOnce(&mut Vec<Scope>)) {
    let mut scopes = scopes();
    change(&mut scopes);
    SCOPE_COUNT.store(scopes.len(), Relaxed);
}

#[cold]
fn scoped_mode() -> Result<Option<Mode>> {
    let thread = gvl::current_thread();
    let newest = |wanted: &dyn Fn(&Scope) -> bool| {
        scopes().iter().rfind(|scope| scope.thread == thread && wanted(scope)).map(|scope| scope.mode)
    };
    if newest(&|scope| !scope.in_root).is_some() {
        let fiber = fiber::current_id()?;
        if let Some(own) = newest(&|scope| scope.fiber == fiber) {
            return Ok(Some(own));
        }
        // A scheduler's task runs apart from the one that began it, and may have thousands of siblings to ask.
        if !in_root(fiber)? && !known().native().funcall::<_, _, bool>("in_task?", ())? {
            let others: Vec<_> = scopes().iter().copied().filter(|s| s.thread == thread && !s.in_root).collect();
            for scope in others.into_iter().rev() {
                if known().native().funcall("fiber_resuming?", (scope.fiber,))? {
                    return Ok(Some(scope.mode));
                }
            }
        }
    }
    Ok(newest(&|scope| scope.in_root))
}

/// Whether the current Fiber, which has this id, is the one that its thread began with.
fn in_root(fiber: u64) -> Result<bool> {
    let last = LAST_ASKED.load(Relaxed);
    if last >> 1 == fiber {
        return Ok(last & 1 == 1);
    }
    let is_root = known().native().funcall("in_root_fiber?", ())?;
    LAST_ASKED.store(fiber << 1 | u64::from(is_root), Relaxed);
    Ok(is_root)
}
