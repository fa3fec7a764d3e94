//! A thread that makes the driver's launch calls during a run of short kernels.
//!
//! Each call takes about as long as recording and planning the next kernel, so a loop of small steps runs twice as fast
//! when the two overlap. Launches keep their order, and any other use of the stream first makes those that wait.
#![allow(unsafe_code)]

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Mutex, Once, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{array, hint, mem};

use gpuarr_core::{Error, Result};

use super::driver::{Driver, is_lost_to_fork};
use super::{Grid, lock};

/// This many loops in a row, with no other use of the stream, are probably followed by more.
const STREAK: usize = 8;
/// A kernel with more threads takes longer than its launch.
const MOST_THREADS: u64 = 1 << 18;
const SLOTS: usize = 32;
const HEADER_WORDS: usize = 5;
const ARGUMENT_WORDS: usize = 59;
/// How long the thread looks for another launch before it sleeps.
const LINGER: Duration = Duration::from_micros(200);

/// Held while the thread is in the driver, and for good once the process exits.
static SERVING: Mutex<()> = Mutex::new(());

pub struct Launch<'a> {
    pub function: usize,
    pub grid: Grid,
    pub arguments: &'a [u8],
}

impl Launch<'_> {
    /// Whether it is short, and fits in a slot.
    fn is_small(&self) -> bool {
        let threads = self.grid.blocks.into_iter().chain(self.grid.threads).map(u64::from).fold(1, u64::saturating_mul);
        let len = self.arguments.len();
        threads <= MOST_THREADS && len <= ARGUMENT_WORDS * size_of::<u64>() && len.is_multiple_of(size_of::<u64>())
    }
}

/// A value on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

/// A launch as plain words. With no lock and no allocation, handing one over never waits for the other core.
struct Slot([AtomicU64; HEADER_WORDS + ARGUMENT_WORDS]);

impl Default for Slot {
    fn default() -> Slot {
        Slot(array::from_fn(|_| AtomicU64::new(0)))
    }
}

impl Slot {
    fn write(&self, &Launch { function, grid, arguments }: &Launch) {
        let ([x, y, z], [width, height, depth]) = (grid.blocks, grid.threads);
        let [a, b, c, d] = bytemuck::cast([x, y, z, width, height, depth, grid.shared, arguments.len() as u32]);
        let words = arguments.chunks_exact(size_of::<u64>()).map(bytemuck::pod_read_unaligned);
        self.0.iter().zip([function as u64, a, b, c, d]).for_each(|(to, word)| to.store(word, Relaxed));
        self.0[HEADER_WORDS..].iter().zip(words).for_each(|(to, word)| to.store(word, Relaxed));
    }

    fn read<'a>(&self, room: &'a mut [u64; ARGUMENT_WORDS]) -> Launch<'a> {
        let [function, header @ ..]: [u64; HEADER_WORDS] = array::from_fn(|word| self.0[word].load(Relaxed));
        let [x, y, z, width, height, depth, shared, len]: [u32; 8] = bytemuck::cast(header);
        let room = &mut room[..len as usize / size_of::<u64>()];
        room.iter_mut().zip(&self.0[HEADER_WORDS..]).for_each(|(to, word)| *to = word.load(Relaxed));
        let grid = Grid { blocks: [x, y, z], threads: [width, height, depth], shared };
        Launch { function: function as usize, grid, arguments: bytemuck::cast_slice(room) }
    }
}

/// Only the call that has the GPU's turn hands launches over.
#[derive(Default)]
pub struct Launcher {
    streak: AtomicUsize,
    /// What `made` was when that thread last looked.
    seen_made: AtomicUsize,
    is_awake: AtomicBool,
    /// `None` where there is no second core for it.
    thread: OnceLock<Option<Thread>>,
    ring: Box<[Apart<Slot>; SLOTS]>,
    /// How many launches have been put in the ring, and how many of those have been made.
    handed: Apart<AtomicUsize>,
    made: Apart<AtomicUsize>,
    /// Held while launches from the ring are made.
    turn: Apart<Mutex<()>>,
    /// Why one of them failed. Its results count as stored, so as after a kernel's fault, all later work fails.
    failure: OnceLock<String>,
}

impl Launcher {
    /// Counts a loop or a copy, which mostly does nothing but launch.
    #[inline]
    pub fn lengthen_streak(&self) {
        self.streak.store(self.streak.load(Relaxed).saturating_add(1), Relaxed);
    }

    #[inline]
    pub fn end_streak(&self) {
        self.streak.store(0, Relaxed);
    }

    /// Makes a launch, now or soon.
    pub fn launch(&'static self, driver: &'static Driver, launch: &Launch) -> Result<()> {
        if self.streak.load(Relaxed) >= STREAK && launch.is_small() {
            if self.is_awake.load(Relaxed) {
                return self.hand_over(driver, launch);
            }
            self.wake(driver);
        }
        self.flush(driver)?;
        driver.launch(launch)
    }

    fn hand_over(&self, driver: &Driver, launch: &Launch) -> Result<()> {
        let number = self.handed.0.load(Relaxed);
        self.catch_up(driver, (number + 1).saturating_sub(SLOTS))?;
        self.ring[number % SLOTS].0.write(launch);
        self.handed.0.store(number + 1, Release);
        Ok(())
    }

    /// Sees that every launch has been made.
    #[inline]
    pub fn flush(&self, driver: &Driver) -> Result<()> {
        self.catch_up(driver, self.handed.0.load(Relaxed))
    }

    /// Sees that this many have.
    #[inline]
    fn catch_up(&self, driver: &Driver, count: usize) -> Result<()> {
        while self.seen_made.load(Relaxed) < count {
            let made = self.made.0.load(Acquire);
            self.seen_made.store(made, Relaxed);
            if made < count && !self.take_turn(driver) {
                thread::yield_now();
            }
        }
        self.failure.get().map_or(Ok(()), |reason| Err(Error::Fault { action: "earlier work", reason: reason.clone() }))
    }

    /// Makes the launches that wait, unless the other thread is doing so.
    fn take_turn(&self, driver: &Driver) -> bool {
        let Ok(_turn) = self.turn.0.try_lock() else { return false };
        let mut room = [0; ARGUMENT_WORDS];
        for number in self.made.0.load(Relaxed)..self.handed.0.load(Acquire) {
            if let Err(error) = driver.launch(&self.ring[number % SLOTS].0.read(&mut room)) {
                self.failure.get_or_init(|| error.to_string());
            }
            self.made.0.store(number + 1, Release);
        }
        true
    }

    /// Waking takes tens of microseconds, so the caller goes on launching by itself meanwhile.
    #[cold]
    fn wake(&'static self, driver: &'static Driver) {
        let start = || {
            thread::available_parallelism().ok().filter(|cores| cores.get() > 1)?;
            // SAFETY: the handler only takes a lock. It runs before the driver's own, which were registered earlier.
            unsafe { libc::atexit(stop_serving) };
            let builder = thread::Builder::new().name("gpuarr-launch".into());
            builder.spawn(move || self.serve(driver)).ok().map(|handle| handle.thread().clone())
        };
        self.end_streak();
        self.thread.get_or_init(start).as_ref().inspect(|thread| thread.unpark());
    }

    /// A launch that arrives just as it falls asleep is made by the next use of the stream.
    fn serve(&self, driver: &Driver) {
        loop {
            self.is_awake.store(true, Relaxed);
            let mut deadline = Instant::now() + LINGER;
            while Instant::now() < deadline {
                if self.made.0.load(Relaxed) < self.handed.0.load(Relaxed) {
                    let _serving = lock(&SERVING);
                    self.take_turn(driver);
                    deadline = Instant::now() + LINGER;
                }
                hint::spin_loop();
            }
            self.is_awake.store(false, Relaxed);
            thread::park();
        }
    }
}

extern "C" fn stop_serving() {
    static STOPPED: Once = Once::new();
    if !is_lost_to_fork() {
        STOPPED.call_once(|| mem::forget(lock(&SERVING)));
    }
}
