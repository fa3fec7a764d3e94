//! Sharing tasks among threads, in a way that lets the calling thread stop for its runtime's signals.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;

use gpuarr_core::{DType, blocking};

use crate::Result;

/// What tables need of the program that embeds them. Only `store` is called on other threads than the caller's.
pub trait Host {
    type Memory: Sync;

    fn threads(&self) -> usize;

    /// Handles what made [`blocking::interrupted`] true, while no task runs. An error ends the work.
    fn handle_interrupts(&mut self) -> io::Result<()>;

    fn allocate(&mut self, dtype: DType, shape: &[usize]) -> io::Result<Self::Memory>;

    /// Calls that run at once have ranges that do not overlap.
    fn store(memory: &Self::Memory, offset: usize, bytes: &[u8]);
}

/// Less than this is parsed in less time than it may take to get the runtime's lock back.
const BRIEF_BYTES: u64 = 64 << 10;

pub struct Workers<'a, H> {
    pub host: &'a mut H,
    is_brief: bool,
}

impl<'a, H: Host> Workers<'a, H> {
    pub fn new(host: &'a mut H, bytes: u64) -> Self {
        Workers { host, is_brief: bytes < BRIEF_BYTES }
    }

    /// The result of each task below `count`, in order, or the error of the first that fails.
    pub fn map<T: Send>(&mut self, count: usize, task: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
        let (next, mut done) = (AtomicUsize::new(0), Vec::with_capacity(count));
        while done.len() < count && done.iter().all(|(_, result): &(usize, Result<T>)| result.is_ok()) {
            let (threads, stop) = (self.host.threads().min(count - done.len()), AtomicBool::new(false));
            // Each thread does a task before it looks up, so that no stream of signals keeps the work from ending.
            let work = |is_interrupted: fn() -> bool| {
                let mut results = Vec::new();
                while let Some(number) = Some(next.fetch_add(1, Relaxed)).filter(|&number| number < count) {
                    let result = task(number);
                    if result.is_err() || is_interrupted() {
                        stop.store(true, Relaxed);
                    }
                    results.push((number, result));
                    if stop.load(Relaxed) {
                        break;
                    }
                }
                results
            };
            done.extend(self.run(|| {
                thread::scope(|scope| {
                    let start = |_| thread::Builder::new().spawn_scoped(scope, || work(|| false)).ok();
                    let others: Vec<_> = (1..threads).filter_map(start).collect();
                    let mut results = work(blocking::interrupted);
                    for other in others {
                        results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
                    }
                    Ok(results)
                })
            })?);
        }
        done.sort_unstable_by_key(|(number, _)| *number);
        done.into_iter().map(|(_, result)| result).collect()
    }

    /// Calls `step` on this thread until it gives false.
    pub fn repeat(&mut self, mut step: impl FnMut() -> Result<bool> + Send) -> Result<()> {
        let mut until_interrupted = || {
            while step()? {
                if blocking::interrupted() {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        while self.run(&mut until_interrupted)? {}
        Ok(())
    }

    /// Runs `work` on this thread, while the runtime's other threads go on.
    pub fn run<T: Send>(&mut self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let outcome = if self.is_brief { work() } else { blocking::run(work) };
        self.host.handle_interrupts()?;
        outcome
    }
}
