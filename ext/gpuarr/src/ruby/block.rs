//! Yielding to a block many times, under one `rb_protect`: one for each turn would cost as much as the turn.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use magnus::Value;
use magnus::rb_sys::{AsRawValue, protect};

use super::value::{from_raw, nil};
use crate::runtime::error::Result;

/// `count` times: yields what `give` makes of the state, and hands the block's result to `take`.
#[inline(always)]
pub fn yield_times<S>(
    count: usize,
    state: &mut S,
    mut give: impl FnMut(&S) -> Result<Value>,
    mut take: impl FnMut(&mut S, Value) -> Result<()>,
) -> Result<()> {
    let mut failure = None;
    protect(|| {
        // Neither an error nor a panic may cross `protect`, so the first of them is kept and ends the loop.
        macro_rules! attempt {
            ($step:expr) => {
                match catch_unwind(AssertUnwindSafe(|| $step)) {
                    Ok(Ok(value)) => value,
                    Ok(Err(error)) => {
                        failure = Some(Ok(error));
                        break;
                    }
                    Err(panic) => {
                        failure = Some(Err(panic));
                        break;
                    }
                }
            };
        }
        for _ in 0..count {
            let given = attempt!(give(state));
            // SAFETY: `protect` catches every jump out of the block, and this frame, the only one between, owns nothing.
            let result = from_raw(unsafe { rb_sys::rb_yield(given.as_raw()) });
            attempt!(take(state, result));
        }
        nil().as_raw()
    })?;
    failure.map_or(Ok(()), |failed| Err(failed.unwrap_or_else(|panic| resume_unwind(panic))))
}
