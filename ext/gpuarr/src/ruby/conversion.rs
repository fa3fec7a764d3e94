//! The errors of Ruby's own conversions to C's types. Numo passes them on, and programs match on their wording.
#![allow(unsafe_code)]

use gpuarr_core::Number;
use magnus::rb_sys::{AsRawValue, protect};
use magnus::{RString, Value};

use super::value::{from_number, nil, ruby};
use crate::runtime::error::{Kind, Result};

#[derive(Clone, Copy, Debug)]
pub enum CType {
    Int,
    UnsignedInt,
    Long,
    UnsignedLong,
    LongLong,
    Double,
}

impl CType {
    /// What Ruby raises for a value that is known not to convert.
    #[cold]
    pub fn refusal(self, value: Value) -> magnus::Error {
        let raw = value.as_raw();
        let outcome = protect(|| {
            // SAFETY: each takes any value, and `protect` catches what it raises.
            unsafe {
                match self {
                    CType::Int => _ = rb_sys::rb_num2int(raw),
                    CType::UnsignedInt => _ = rb_sys::rb_num2uint(raw),
                    CType::Long => _ = rb_sys::rb_num2long(raw),
                    CType::UnsignedLong => _ = rb_sys::rb_num2ulong(raw),
                    CType::LongLong => _ = rb_sys::rb_num2ll(raw),
                    CType::Double => _ = rb_sys::rb_num2dbl(raw),
                }
            }
            nil().as_raw()
        });
        // A program's own Numeric may give Ruby another value than it gave before.
        outcome.err().unwrap_or_else(|| Kind::Range.error(format_args!("the number is out of range for {self:?}")))
    }

    /// As [`refusal`](CType::refusal), where the Ruby value is no longer at hand.
    #[cold]
    pub fn refusal_of(self, number: Number) -> magnus::Error {
        let part = |part: f64| match part as i32 {
            whole if f64::from(whole) == part => Number::Integer(whole.into()),
            _ => Number::Float(part),
        };
        self.refusal(match number {
            Number::Integer(whole) => ruby().into_value(ruby().integer_from_i128(whole)),
            Number::Float(_) => from_number(number),
            Number::Complex(re, im) => {
                // SAFETY: both parts are real numbers, and are on the stack while the next object is made.
                let raw =
                    unsafe { rb_sys::rb_complex_raw(from_number(part(re)).as_raw(), from_number(part(im)).as_raw()) };
                super::value::from_raw(raw)
            }
        })
    }
}

pub fn string(value: Value) -> Result<RString> {
    if let Some(string) = RString::from_value(value) {
        return Ok(string);
    }
    let outcome = protect(|| {
        // SAFETY: it takes any value, and `protect` catches what it raises.
        unsafe { rb_sys::rb_check_type(value.as_raw(), rb_sys::ruby_value_type::RUBY_T_STRING as _) };
        nil().as_raw()
    });
    Err(outcome.expect_err("Ruby refuses what is not a String"))
}
