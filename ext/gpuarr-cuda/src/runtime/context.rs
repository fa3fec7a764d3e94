//! The calling thread's current context, which it shares with any other library in the process that uses CUDA.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUcontext, CUresult};

thread_local! {
    /// What was current on this thread before [`select`] replaced it.
    static DISPLACED: Cell<Option<CUcontext>> = const { Cell::new(None) };
}

/// Puts back, when it is dropped, the context that [`select`] has replaced. Every way into the back end holds one.
///
/// Making one costs nothing, and a call that never reaches the driver only reads a thread-local.
pub struct Restore;

impl Drop for Restore {
    #[inline]
    fn drop(&mut self) {
        if let Some(context) = DISPLACED.take() {
            // SAFETY: the context was current during this call. Null leaves the thread with none, as it was.
            unsafe { sys::cuCtxSetCurrent(context) };
        }
    }
}

/// Makes the primary context of the GPU with this ordinal current, until a [`Restore`] is dropped.
///
/// # Safety
/// CUDA has started in this process, and `context` is live.
#[inline]
pub unsafe fn select(context: CUcontext, ordinal: usize) -> CUresult {
    let mut current = null_mut();
    // SAFETY: the pointer is to a local, and the caller vouches for the context.
    unsafe {
        let status = sys::cuCtxGetCurrent(&mut current);
        if status != CUresult::CUDA_SUCCESS || current == context {
            return status;
        }
        // On a thread with no context, CUDA's runtime takes the first GPU's primary one, so that one may stay.
        DISPLACED.set((!current.is_null() || ordinal > 0).then_some(current));
        sys::cuCtxSetCurrent(context)
    }
}
