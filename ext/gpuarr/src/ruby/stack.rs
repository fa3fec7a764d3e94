//! Ruby answers a stack overflow by jumping out of whatever is running, which would leave its call under way for good.
//! So a call that could overflow is made to do so as it begins, before it holds anything.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use magnus::prelude::*;
use magnus::{RClass, RHash, Ruby, Value};

use crate::runtime::error::Result;

/// The deepest call, a complex SVD, takes about 150 KB. NVRTC takes 90 KB.
const RESERVE: usize = 192 << 10;

/// A stack that holds no more Values than this has the reserve left, whichever kind it is.
static SHALLOW: AtomicUsize = AtomicUsize::new(usize::MAX);

pub fn measure(ruby: &Ruby) -> Result<()> {
    let sizes: RHash = ruby.class_object().const_get::<_, RClass>("RubyVM")?.const_get("DEFAULT_PARAMS")?;
    let size = |name| sizes.fetch::<_, usize>(ruby.to_symbol(name));
    let smallest = size("fiber_machine_stack_size")?.min(size("thread_machine_stack_size")?);
    // Ruby keeps a part of each stack for itself.
    SHALLOW.store((smallest / 4 * 3).saturating_sub(RESERVE).max(smallest / 4) / size_of::<Value>(), Relaxed);
    Ok(())
}

/// May raise `SystemStackError` by a jump, so the caller must own nothing.
#[inline]
pub(super) fn check() {
    /// The compiler touches every page of a frame this large.
    #[cold]
    #[inline(never)]
    fn probe() {
        let reserve = MaybeUninit::<[u8; RESERVE]>::uninit();
        std::hint::black_box(&reserve);
    }

    // SAFETY: it needs only the GVL, and accepts a null pointer.
    if unsafe { rb_sys::ruby_stack_length(std::ptr::null_mut()) } as usize > SHALLOW.load(Relaxed) {
        probe();
    }
}
