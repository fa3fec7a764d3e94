//! Which Fiber is running.
#![allow(unsafe_code)]

use magnus::rb_sys::protect;

use super::value::{fixnum, from_raw};
use crate::runtime::error::Result;

/// The object id of the current Fiber.
pub fn current_id() -> Result<u64> {
    // SAFETY: both need only the GVL, and `protect` catches a failure to allocate the Fiber's object or its id.
    let id = protect(|| unsafe { rb_sys::rb_obj_id(rb_sys::rb_fiber_current()) })?;
    Ok(fixnum(from_raw(id)).expect("object ids are counted from zero") as u64)
}
