//! Shares tasks between the calling thread and the pool.
//!
//! The caller starts at once and never waits for a helper that has not yet joined, so a slow wake-up costs it only the
//! signal. Helpers then stay awake for a moment, since one plan is usually followed by another.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::time::{Duration, Instant};
use std::{hint, iter, ptr, thread};

use gpuarr_core::blocking::{self, Watch};
use rayon::{ThreadPool, ThreadPoolBuilder};
use smallvec::SmallVec;

use super::Worker;

/// How long a helper looks for another job before it sleeps: a few times what waking it costs.
const LINGER: Duration = Duration::from_micros(150);

/// Spins between yields for the caller, who on a busy machine would lose its core over a wait of microseconds.
const PATIENT_SPINS: usize = 4096;
/// The same for an idle helper.
const POLITE_SPINS: usize = 64;

pub struct Pool {
    pub threads: ThreadPool,
    /// Seat 0 is the caller's.
    seats: Box<[Seat]>,
    /// The job that helpers may join, or null.
    job: AtomicPtr<Job<'static>>,
    /// Counts the jobs posted so far.
    posted: AtomicUsize,
}

#[derive(Default)]
#[repr(align(128))]
struct Seat {
    taken: AtomicBool,
    /// Set while the seat's helper may be looking at the job.
    working: AtomicBool,
}

/// The tasks that one seat runs first. Keeping to a stretch keeps its data in that core's cache from plan to plan.
#[repr(align(128))]
struct Stretch {
    next: AtomicUsize,
    end: usize,
}

struct Job<'a> {
    worker: &'a Worker<'a>,
    watch: Watch,
    stretches: SmallVec<[Stretch; 16]>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Job<'_> {
    fn work(&self, seat: usize) {
        let (before, after) = self.stretches.split_at(seat);
        let mut numbers = after.iter().chain(before).flat_map(|stretch| {
            let claim = move || (!blocking::interrupted()).then(|| stretch.next.fetch_add(1, Relaxed));
            iter::from_fn(claim).take_while(|&number| number < stretch.end)
        });
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| (self.worker)(&mut numbers))) {
            *self.panic.lock().expect("nothing panics under this lock") = Some(payload);
        }
    }
}

impl Pool {
    pub fn start(threads: usize) -> Option<Pool> {
        let builder = ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("gpuarr-{index}"));
        Some(Pool {
            threads: builder.start_handler(|_| blocking::never_hold()).build().ok()?,
            seats: iter::repeat_with(Seat::default).take(threads).collect(),
            job: AtomicPtr::default(),
            posted: AtomicUsize::new(0),
        })
    }

    /// Whether every task ran, or `None` if the pool is busy with another job.
    pub fn run(&'static self, threads: usize, tasks: usize, worker: &Worker) -> Option<bool> {
        if self.seats[0].taken.swap(true, SeqCst) {
            return None;
        }
        let stretch =
            |seat: usize| Stretch { next: (tasks * seat / threads).into(), end: tasks * (seat + 1) / threads };
        let (watch, stretches) = (Watch::current(), (0..threads).map(stretch).collect());
        let job = Job { worker, watch, stretches, panic: Mutex::new(None) };
        self.job.store(ptr::from_ref(&job).cast_mut().cast(), SeqCst);
        self.posted.fetch_add(1, SeqCst);
        self.wake(threads);
        job.work(0);
        self.job.store(ptr::null_mut(), SeqCst);
        for seat in &self.seats {
            wait_while(PATIENT_SPINS, || seat.working.load(SeqCst));
        }
        self.seats[0].taken.store(false, SeqCst);
        if let Some(payload) = job.panic.into_inner().expect("nothing panics under this lock") {
            panic::resume_unwind(payload);
        }
        Some(job.stretches.iter().all(|stretch| stretch.next.load(Relaxed) >= stretch.end))
    }

    /// Wakes the first empty seat. Its helper wakes the others, so the caller pays for one signal.
    fn wake(&'static self, threads: usize) {
        if let Some(seat) = (1..threads).find(|&seat| self.take(seat)) {
            self.threads.spawn(move || {
                for other in (seat + 1..threads).filter(|&other| self.take(other)) {
                    self.threads.spawn(move || self.help(other));
                }
                self.help(seat);
            });
        }
    }

    fn take(&self, seat: usize) -> bool {
        let taken = &self.seats[seat].taken;
        !taken.load(Relaxed) && !taken.swap(true, SeqCst)
    }

    fn help(&self, number: usize) {
        let seat = &self.seats[number];
        let mut deadline = Instant::now() + LINGER;
        loop {
            let seen = self.posted.load(SeqCst);
            seat.working.store(true, SeqCst);
            // SAFETY: `run` withdraws its job and then waits for every working seat, so a job that is seen after
            // `working` was set lives until it is cleared.
            if let Some(job) = unsafe { self.job.load(SeqCst).as_ref() }.filter(|job| number < job.stretches.len()) {
                job.watch.over(|| job.work(number));
                deadline = Instant::now() + LINGER;
            }
            seat.working.store(false, SeqCst);
            wait_while(POLITE_SPINS, || self.posted.load(Relaxed) == seen && Instant::now() < deadline);
            if self.posted.load(SeqCst) == seen {
                return seat.taken.store(false, SeqCst);
            }
        }
    }
}

/// Spins, but lets a thread that shares this core run.
fn wait_while(spins_per_yield: usize, condition: impl Fn() -> bool) {
    for turn in (1..).take_while(|_| condition()) {
        if turn % spins_per_yield == 0 { thread::yield_now() } else { hint::spin_loop() }
    }
}
