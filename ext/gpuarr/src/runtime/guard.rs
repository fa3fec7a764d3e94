//! The one way into the engine: it makes a call again after an interrupt, a failed allocation or a wait for another
//! thread, and collects garbage when the engine's byte budget is passed. Ruby code runs only between calls.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use gpuarr_core::{Device, Error, blocking};
use gpuarr_graph::{Collection, Engine, Mode, Runtime};
use magnus::prelude::*;
use magnus::{Value, kwargs};

use crate::ruby::value::{fixnum, ruby};
use crate::ruby::{exit, garbage, gvl};
use crate::runtime::calls::{self, Call};
use crate::runtime::error::{OrRaise, Result, from_engine};
use crate::runtime::resumable_call::{self, Work};
use crate::runtime::{device_scopes, gvl_budget};

/// Work starts again if a trap handler needed the engine. After this many starts, each is left alone for as long as the
/// earlier ones took, so that a stream of such signals cannot keep it from finishing.
const INTERRUPTIONS: u32 = 4;
/// A call that ran out of memory is made again this often, each time after a full collection.
const RECOVERIES: u32 = 3;

pub static GPU_ORDINAL: AtomicUsize = AtomicUsize::new(0);
/// The thread that keeps the others out of the engine while it forks, or 0.
static FORKING: AtomicU64 = AtomicU64::new(0);

pub fn start() {
    blocking::install(blocking::Hooks { release: resumable_call::release, patience: resumable_call::patience });
    exit::after_ruby(|| gpuarr_cuda::stop_compiling());
    let open_gpu = Box::new(|| gpuarr_cuda::open(GPU_ORDINAL.load(Relaxed)));
    calls::start(Runtime::start(gpuarr_cpu::backend(), open_gpu));
}

pub fn set_default(mode: Mode, gpu_ordinal: usize) {
    device_scopes::set_default(mode);
    GPU_ORDINAL.store(gpu_ordinal, Relaxed);
}

/// The mode for a call that may begin at once.
#[inline]
fn admit() -> Result<Mode> {
    let mode = device_scopes::mode()?;
    if FORKING.load(Relaxed) != 0 {
        wait_while(|| ![0, gvl::current_thread()].contains(&FORKING.load(Relaxed)))?;
    }
    garbage::settle();
    Ok(mode)
}

#[cold]
fn wait_while(condition: impl Fn() -> bool) -> Result<()> {
    let since = Instant::now();
    while condition() {
        wait(since)?;
    }
    Ok(())
}

/// Waits for another call to end.
fn wait(since: Instant) -> Result<()> {
    resumable_call::advance();
    if calls::are_under_way() || FORKING.load(Relaxed) != 0 {
        calls::wait(since);
    }
    gvl::check_interrupts()
}

/// Runs `work` inside the engine. It must not touch Ruby, and may be run again if it fails, so any write comes last.
#[inline]
pub fn with_engine<T>(work: impl FnMut(&mut Engine) -> gpuarr_core::Result<T>) -> Result<T> {
    enter(work, true)
}

/// As [`with_engine`], but a collection that is due waits for the next call.
pub fn without_collecting<T>(work: impl FnMut(&mut Engine) -> gpuarr_core::Result<T>) -> Result<T> {
    enter(work, false)
}

#[inline(always)]
fn enter<T>(mut work: impl FnMut(&mut Engine) -> gpuarr_core::Result<T>, collects: bool) -> Result<T> {
    let mut call = Call::begin(admit()?);
    let outcome = work(&mut call.engine);
    let is_eventful = call.engine.needs_attention() || call.has_released() || gvl_budget::wants_look();
    drop(call);
    let value = match outcome {
        Ok(value) if !is_eventful => return Ok(value),
        Ok(value) => value,
        Err(error) => {
            let mut value = None;
            retry(error, &mut |engine| work(engine).map(|done| value = Some(done)))?;
            value.expect("the last attempt succeeded")
        }
    };
    follow_up(collects).map(|()| value)
}

#[cold]
fn retry(mut error: Error, work: Work) -> Result<()> {
    let (mut interruptions, mut recoveries, mut gpu_failures, start) = (0, 0, 0, Instant::now());
    loop {
        let recovers = matches!(error, Error::OutOfMemory { .. });
        match error {
            Error::Busy => wait(start)?,
            Error::Interrupted => {
                interruptions += 1;
                gvl::check_interrupts()?;
            }
            Error::OutOfMemory { device, .. } if recoveries < RECOVERIES => {
                recoveries += 1;
                gpu_failures += u32::from(device == Device::Cuda);
                collect(Collection::Full)?;
            }
            _ => return Err(from_engine(error)),
        }
        let mut attempt = |engine: &mut Engine| {
            engine.give_way_on_gpu(gpu_failures);
            if recovers {
                // If this too runs out of memory, the work may still fit in what it did free.
                spare(engine.trim())?;
            }
            work(engine)
        };
        let (mode, is_resumable) = (admit()?, interruptions > 0 && resumable_call::is_available());
        let outcome = if is_resumable {
            // A signal that raised nothing may be the first of many.
            let grace = if interruptions < INTERRUPTIONS { Duration::ZERO } else { start.elapsed() };
            resumable_call::run(mode, grace, &mut attempt)?
        } else {
            attempt(&mut Call::begin(mode).engine)
        };
        let Err(next) = outcome else { return Ok(()) };
        error = next;
    }
}

/// For housekeeping that can be left undone: only a fault of the device is passed on.
fn spare<T: Default>(outcome: gpuarr_core::Result<T>) -> gpuarr_core::Result<T> {
    match outcome {
        Err(Error::OutOfMemory { .. } | Error::Interrupted | Error::Busy) => Ok(T::default()),
        other => other,
    }
}

/// What is left to do after a call, outside the engine.
#[cold]
fn follow_up(collects: bool) -> Result<()> {
    if collects && Call::begin(Mode::Auto).engine.needs_collection() {
        garbage::drop_all();
    }
    let call = Call::begin(Mode::Auto);
    let (warning, over_budget) = (call.engine.take_warning(), collects && call.engine.needs_collection());
    drop(call);
    calls::give_way();
    if gvl_budget::wants_look() {
        gvl_budget::look()?;
    }
    if let Some(warning) = warning {
        let _: Value = ruby().module_kernel().funcall("warn", (format!("gpuarr: {warning}"),))?;
    }
    for collection in [Collection::Minor, Collection::Full].into_iter().filter(|_| over_budget) {
        let start = Instant::now();
        collect(collection)?;
        let (collected, mode) = (start.elapsed(), admit()?);
        // Sweeping the dead arrays takes about as long as dropping them, which `admit` has just done.
        let overhead = collected.saturating_sub(start.elapsed() - collected);
        let wants_full = spare(Call::begin(mode).engine.collected(collection, overhead));
        if !wants_full.or_raise()? {
            break;
        }
    }
    Ok(())
}

/// The arrays that it finds dead are dropped as the next call begins.
pub fn collect(collection: Collection) -> Result<()> {
    let options = kwargs!(&ruby(), "full_mark" => collection == Collection::Full, "immediate_sweep" => true);
    ruby().module_gc().funcall::<_, _, Value>("start", (options,)).map(drop)
}

/// Runs `fork`, which gives 0 in the child, with no other thread inside the engine.
pub fn around_fork(fork: impl FnOnce() -> Result<Value>) -> Result<Value> {
    if with_engine(|engine| Ok(engine.has_gpu_only_arrays()))? {
        collect(Collection::Full)?;
    }
    admit()?;
    let outer = FORKING.swap(gvl::current_thread(), Relaxed);
    let process = wait_while(calls::are_under_way).and_then(|()| with_engine(Engine::before_fork)).and_then(|()| {
        let _pause = gpuarr_cuda::pause_compiling();
        fork()
    });
    FORKING.store(outer, Relaxed);
    if process.as_ref().is_ok_and(|&process| fixnum(process) == Some(0)) {
        calls::forget_waiters();
        device_scopes::forget_other_threads();
        gpuarr_cuda::after_fork();
        Call::begin(device_scopes::mode()?).engine.after_fork();
    }
    calls::wake_all();
    process
}
