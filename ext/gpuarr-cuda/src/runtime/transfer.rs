//! Copies between the host and the device, through pinned memory.
//!
//! One core cannot copy as fast as the bus, so a large transfer is split among lanes. Each has a thread and two
//! stages: the device works on one while the thread works on the other.
#![allow(unsafe_code)]

use std::ptr::null_mut;
use std::sync::Mutex;
use std::time::Duration;
use std::{panic, slice, thread};

use cudarc::driver::sys;
use gpuarr_core::blocking::Watch;
use gpuarr_core::{Error, Result, blocking};

use super::driver::{self, Driver, check};
use super::lock;

const STAGE_BYTES: usize = 1 << 20;
const MOST_LANES: usize = 8;
/// Less than this does not pay for starting a thread.
const BYTES_PER_LANE: usize = 2 << 20;
/// What one lane moves in a nanosecond.
const BYTES_PER_NANO: usize = 8;
/// The driver puts an upload of up to this size in its queue of commands, without waiting.
const SMALL_BYTES: usize = 64 << 10;

/// Host memory that the device can reach, at the same address. It is never freed.
pub fn pinned(driver: &Driver, len: usize) -> Result<usize> {
    let mut address = null_mut();
    driver.stream()?;
    // SAFETY: the pointer is to a local.
    check("pinning host memory", unsafe { sys::cuMemHostAlloc(&mut address, len, sys::CU_MEMHOSTALLOC_DEVICEMAP) })?;
    Ok(address as usize)
}

struct Stage {
    driver: &'static Driver,
    memory: usize,
    /// An event that follows the last copy to or from the memory.
    copied: usize,
}

type Lane = [Stage; 2];

impl Stage {
    fn new(driver: &'static Driver) -> Result<Stage> {
        let (memory, mut event) = (pinned(driver, STAGE_BYTES)?, null_mut());
        let flags = sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: the pointer is to a local.
        check("creating an event", unsafe { sys::cuEventCreate(&mut event, flags) })?;
        Ok(Stage { driver, memory, copied: event as usize })
    }

    fn is_free(&self) -> Result<bool> {
        self.driver.stream()?;
        // SAFETY: the event is never destroyed.
        driver::is_done(unsafe { sys::cuEventQuery(self.copied as _) })
    }

    /// Waits until the device has finished with the memory.
    fn bytes(&mut self) -> Result<&mut [u8]> {
        if blocking::interrupted() {
            return Err(Error::Interrupted);
        }
        driver::wait_until(|| self.is_free())?;
        // SAFETY: no copy is queued, and queuing one needs `self` again.
        Ok(unsafe { slice::from_raw_parts_mut(self.memory as *mut u8, STAGE_BYTES) })
    }

    fn send(&mut self, to: usize, len: usize) -> Result<()> {
        let stream = self.driver.stream()?;
        // SAFETY: callers pass at most `STAGE_BYTES`, and the event keeps the host away until the copy is done.
        unsafe {
            check("uploading", sys::cuMemcpyHtoDAsync_v2(to as u64, self.memory as _, len, stream))?;
            check("uploading", sys::cuEventRecord(self.copied as _, stream))
        }
    }

    fn request(&mut self, from: usize, len: usize) -> Result<()> {
        let stream = self.driver.stream()?;
        // SAFETY: as in `send`.
        unsafe {
            check("downloading", sys::cuMemcpyDtoHAsync_v2(self.memory as _, from as u64, len, stream))?;
            check("downloading", sys::cuEventRecord(self.copied as _, stream))
        }
    }
}

pub struct Transfers {
    driver: &'static Driver,
    most_lanes: usize,
    lanes: Mutex<Vec<Lane>>,
}

impl Transfers {
    pub fn new(driver: &'static Driver) -> Transfers {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Transfers { driver, most_lanes: cores.min(MOST_LANES), lanes: Mutex::default() }
    }

    pub fn upload(&self, bytes: &[u8], to: usize) -> Result<()> {
        let stream = self.driver.stream()?;
        if bytes.len() <= SMALL_BYTES {
            // SAFETY: from pageable memory, the driver has taken its copy when the call returns.
            let status = unsafe { sys::cuMemcpyHtoDAsync_v2(to as u64, bytes.as_ptr().cast(), bytes.len(), stream) };
            return check("uploading", status);
        }
        let share = self.share(bytes.len());
        self.in_lanes(bytes.len(), bytes.chunks(share).zip((to..).step_by(share)).collect(), |lane, (bytes, to)| {
            bytes.chunks(STAGE_BYTES).enumerate().try_for_each(|(turn, chunk)| {
                lane[turn % 2].bytes()?[..chunk.len()].copy_from_slice(chunk);
                lane[turn % 2].send(to + turn * STAGE_BYTES, chunk.len())
            })
        })
    }

    pub fn download(&self, from: usize, bytes: &mut [u8]) -> Result<()> {
        self.driver.stream()?;
        let share = self.share(bytes.len());
        self.in_lanes(
            bytes.len(),
            bytes.chunks_mut(share).zip((from..).step_by(share)).collect(),
            |lane, (bytes, from)| {
                let len = bytes.len();
                lane[0].request(from, len.min(STAGE_BYTES))?;
                bytes.chunks_mut(STAGE_BYTES).enumerate().try_for_each(|(turn, chunk)| {
                    let next = (turn + 1) * STAGE_BYTES;
                    if next < len {
                        lane[(turn + 1) % 2].request(from + next, (len - next).min(STAGE_BYTES))?;
                    }
                    chunk.copy_from_slice(&lane[turn % 2].bytes()?[..chunk.len()]);
                    Ok(())
                })
            },
        )
    }

    /// The bytes for each lane.
    fn share(&self, len: usize) -> usize {
        len.div_ceil((len / BYTES_PER_LANE).clamp(1, self.most_lanes)).next_multiple_of(STAGE_BYTES)
    }

    fn in_lanes<P: Send>(
        &self,
        len: usize,
        parts: Vec<P>,
        work: impl Fn(&mut Lane, P) -> Result<()> + Sync,
    ) -> Result<()> {
        if parts.len() > 1 {
            // The other lanes would wait for earlier kernels where this thread cannot tell.
            self.driver.synchronize()?;
        }
        let duration = Duration::from_nanos((len / parts.len() / BYTES_PER_NANO) as u64);
        blocking::run_for(duration, || {
            let (mut lanes, watch) = (lock(&self.lanes), Watch::current());
            while lanes.len() < parts.len() {
                lanes.push([Stage::new(self.driver)?, Stage::new(self.driver)?]);
            }
            let threads = parts.len() - 1;
            let jobs = Mutex::new(lanes.iter_mut().zip(parts));
            let next = || lock(&jobs).next();
            let drain = || std::iter::from_fn(next).try_for_each(|(lane, part)| work(lane, part));
            thread::scope(|scope| {
                // The share of a thread that cannot be started falls to the others.
                let spawned =
                    (0..threads).filter_map(|_| thread::Builder::new().spawn_scoped(scope, || watch.over(drain)).ok());
                let others: Vec<_> = spawned.collect();
                let joined = others.into_iter().map(|other| other.join().unwrap_or_else(|e| panic::resume_unwind(e)));
                joined.fold(drain(), Result::and)
            })
        })
    }
}
