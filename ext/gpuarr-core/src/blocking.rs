//! Long waits, during which the embedding runtime may run its other threads, and interrupts that cut them short.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// What the embedding runtime provides.
#[derive(Clone, Copy)]
pub struct Hooks {
    /// Calls its argument once, on the calling thread and under a [`Watch`], with the runtime's lock released.
    pub release: fn(&mut (dyn FnMut() + Send)),
    /// How long work may now keep that lock, because getting it back would take longer.
    pub patience: fn() -> Duration,
}

/// Tells whether one call's work should stop. Threads that help with the work run under the caller's.
#[derive(Clone, Default)]
pub struct Watch(Option<Arc<dyn Fn() -> bool + Send + Sync>>);

static HOOKS: OnceLock<Hooks> = OnceLock::new();

thread_local! {
    static WATCH: RefCell<Watch> = const { RefCell::new(Watch(None)) };
    /// Whether this thread works without the runtime's lock.
    static IS_RELEASED: Cell<bool> = const { Cell::new(false) };
    static IS_SHIELDED: Cell<bool> = const { Cell::new(false) };
}

/// Undoes a change to a thread's state, even after a panic.
struct Undo<F: FnMut()>(F);

impl<F: FnMut()> Drop for Undo<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl Watch {
    /// Once `is_interrupted` has said yes, it goes on saying so.
    pub fn new(is_interrupted: impl Fn() -> bool + Send + Sync + 'static) -> Watch {
        Watch(Some(Arc::new(is_interrupted)))
    }

    /// What [`interrupted`] goes by on this thread.
    pub fn current() -> Watch {
        if IS_SHIELDED.get() { Watch(None) } else { WATCH.with_borrow(Watch::clone) }
    }

    /// Runs `work` under this watch, on a thread that does not have the runtime's lock.
    pub fn over<T>(&self, work: impl FnOnce() -> T) -> T {
        let (mut outer, was_released) = (WATCH.replace(self.clone()), IS_RELEASED.replace(true));
        let _undo = Undo(|| {
            WATCH.set(std::mem::take(&mut outer));
            IS_RELEASED.set(was_released);
        });
        work()
    }
}

pub fn install(hooks: Hooks) {
    HOOKS.get_or_init(|| hooks);
}

/// Says that this thread is not one of the runtime's, and so never has its lock.
pub fn never_hold() {
    IS_RELEASED.set(true);
}

/// The hooks, if this thread has the runtime's lock.
fn holding() -> Option<&'static Hooks> {
    HOOKS.get().filter(|_| !IS_RELEASED.get())
}

/// Runs `work`, which may take any time, without the runtime's lock.
pub fn run<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let Some(hooks) = holding() else { return work() };
    let (mut work, mut result) = (Some(work), None);
    (hooks.release)(&mut || result = work.take().map(|work| work()));
    result.expect("the hook runs its work")
}

/// How long work may go on before it has to call [`run`].
pub fn patience() -> Duration {
    holding().map_or(Duration::ZERO, |hooks| (hooks.patience)())
}

/// [`run`] for work that takes about this long, which keeps the lock if that is better.
pub fn run_for<T: Send>(duration: Duration, work: impl FnOnce() -> T + Send) -> T {
    if duration < patience() { work() } else { run(work) }
}

/// Whether long work should stop now with [`Error::Interrupted`](crate::Error::Interrupted).
#[inline]
pub fn interrupted() -> bool {
    !IS_SHIELDED.get()
        && WATCH.with_borrow(|Watch(watch)| watch.as_ref().is_some_and(|is_interrupted| is_interrupted()))
}

/// Runs `work` to its end whatever is requested, because half of it would leave an array torn.
pub fn shielded<T>(work: impl FnOnce() -> T) -> T {
    let was_shielded = IS_SHIELDED.replace(true);
    let _undo = Undo(|| IS_SHIELDED.set(was_shielded));
    work()
}
