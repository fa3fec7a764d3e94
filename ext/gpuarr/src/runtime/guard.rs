//! The one way into the engine: it takes the turn, retries after an interrupt or a failed allocation, and collects
//! garbage when the engine's byte budget is passed. Ruby code runs only between turns.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use gpuarr_core::{Error, blocking};
use gpuarr_graph::{Collection, Engine, Fusion, Mode};
use magnus::prelude::*;
use magnus::{Value, kwargs};

use crate::ruby::gvl;
use crate::ruby::object::{any_collected, drop_collected};
use crate::ruby::value::{fixnum, ruby};
use crate::runtime::device_scopes;
use crate::runtime::engine_lock::{self, Turn};
use crate::runtime::error::{OrRaise, Result, from_engine};
use crate::runtime::resumable_call::{self, Work};

/// Work starts again if a trap handler needed the engine. After this many starts, each is left alone for as long as the
/// earlier ones took, so that a stream of such signals cannot keep it from finishing.
const INTERRUPTIONS: u32 = 4;
const RECOVERIES: u32 = 2;

static GPU_ORDINAL: AtomicUsize = AtomicUsize::new(0);

pub fn start() -> Result<()> {
    blocking::install(resumable_call::run_long, gvl::is_interrupted);
    let open_gpu = Box::new(|| gpuarr_cuda::open(GPU_ORDINAL.load(Relaxed)));
    *engine_lock::take()?.slot() = Some(Engine::new(gpuarr_cpu::backend(), open_gpu, Mode::Auto, Fusion::On));
    Ok(())
}

pub fn set_default(mode: Mode, gpu_ordinal: usize) {
    device_scopes::set_default(mode);
    GPU_ORDINAL.store(gpu_ordinal, Relaxed);
}

#[inline]
fn enter() -> Result<Turn> {
    let mode = device_scopes::mode()?;
    let mut turn = engine_lock::take()?;
    if any_collected() {
        drop_collected();
    }
    turn.engine().set_mode(mode);
    blocking::request_interrupt(false);
    Ok(turn)
}

/// Runs `work` inside the engine. It must not touch Ruby, and may be run again if it fails, so any write comes last.
#[inline]
pub fn with_engine<T>(mut work: impl FnMut(&mut Engine) -> gpuarr_core::Result<T>) -> Result<T> {
    let mut turn = enter()?;
    let outcome = work(turn.engine());
    let value = match outcome {
        Ok(value) => value,
        Err(error) => {
            drop(turn);
            let mut value = None;
            turn = retry(error, &mut |engine| work(engine).map(|done| value = Some(done)))?;
            value.expect("the last attempt succeeded")
        }
    };
    let (warning, over_budget) = (turn.engine().take_warning(), turn.engine().needs_collection());
    drop(turn);
    if warning.is_some() || over_budget {
        follow_up(warning, over_budget)?;
    }
    Ok(value)
}

/// Returns a turn once the work has succeeded.
#[cold]
fn retry(mut error: Error, work: Work) -> Result<Turn> {
    let (mut interruptions, mut recoveries, start) = (0, 0, Instant::now());
    loop {
        let recover = match error {
            Error::Interrupted => {
                interruptions += 1;
                gvl::check_interrupts()?;
                false
            }
            Error::OutOfMemory { .. } if recoveries < RECOVERIES => {
                recoveries += 1;
                collect(Collection::Full)?;
                true
            }
            _ => return Err(from_engine(error)),
        };
        let mut turn = enter()?;
        let mut attempt = |engine: &mut Engine| {
            if recover {
                // If this too runs out of memory, the work may still fit in what it did free.
                spare(engine.recover())?;
            }
            work(engine)
        };
        error = if interruptions == 0 {
            match attempt(turn.engine()) {
                Ok(()) => return Ok(turn),
                Err(next) => next,
            }
        } else {
            // A signal that raised nothing may be the first of many.
            let grace = if interruptions < INTERRUPTIONS { Duration::ZERO } else { start.elapsed() };
            match resumable_call::run(turn, grace, &mut attempt)? {
                Ok(()) => return enter(),
                Err(next) => next,
            }
        };
    }
}

/// For housekeeping that can be left undone: only a fault of the device is passed on.
fn spare<T: Default>(outcome: gpuarr_core::Result<T>) -> gpuarr_core::Result<T> {
    match outcome {
        Err(Error::OutOfMemory { .. } | Error::Interrupted) => Ok(T::default()),
        other => other,
    }
}

#[cold]
fn follow_up(warning: Option<String>, over_budget: bool) -> Result<()> {
    if let Some(warning) = warning {
        let _: Value = ruby().module_kernel().funcall("warn", (format!("gpuarr: {warning}"),))?;
    }
    for collection in [Collection::Minor, Collection::Full].into_iter().filter(|_| over_budget) {
        let start = Instant::now();
        collect(collection)?;
        let (collected, mut turn) = (start.elapsed(), enter()?);
        // Sweeping the dead arrays takes about as long as dropping them, which `enter` has just done.
        let overhead = collected.saturating_sub(start.elapsed() - collected);
        if !spare(turn.engine().collected(collection, overhead)).or_raise()? {
            break;
        }
    }
    Ok(())
}

/// The arrays that it finds dead are dropped as the next turn begins.
pub fn collect(collection: Collection) -> Result<()> {
    let options = kwargs!(&ruby(), "full_mark" => collection == Collection::Full, "immediate_sweep" => true);
    ruby().module_gc().funcall::<_, _, Value>("start", (options,)).map(drop)
}

/// Runs `fork`, which gives 0 in the child, with no other thread inside the engine.
pub fn around_fork(fork: impl FnOnce() -> Result<Value>) -> Result<Value> {
    if with_engine(|engine| Ok(engine.has_gpu_only_arrays()))? {
        collect(Collection::Full)?;
    }
    let mut turn = engine_lock::take()?;
    let process = turn.reserve(|| with_engine(Engine::before_fork).and_then(|()| fork()))?;
    if fixnum(process) == Some(0) {
        turn.forget_waiters();
        device_scopes::forget_other_threads();
        gpuarr_cuda::after_fork();
        turn.engine().after_fork();
    }
    Ok(process)
}
