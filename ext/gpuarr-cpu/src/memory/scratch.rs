//! A thread's working space for one plan, kept warm for the next.

use std::cell::Cell;
use std::mem;

#[repr(align(64))]
struct Line {
    _bytes: [u8; 64],
}

/// The most that a thread keeps between plans.
const KEPT_BYTES: usize = 1 << 20;

thread_local! {
    static KEPT: Cell<Vec<Line>> = const { Cell::new(Vec::new()) };
}

pub struct Scratch {
    lines: Vec<Line>,
    start: *mut u8,
}

impl Scratch {
    /// At least `bytes` bytes of arbitrary contents, from the start of a cache line.
    #[inline]
    pub fn new(bytes: usize) -> Scratch {
        let mut lines = KEPT.take();
        lines.reserve(bytes.div_ceil(size_of::<Line>()));
        Scratch { start: lines.as_mut_ptr().cast(), lines }
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.start
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if self.lines.capacity() * size_of::<Line>() <= KEPT_BYTES {
            KEPT.set(mem::take(&mut self.lines));
        }
    }
}
