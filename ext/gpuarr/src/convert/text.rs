//! Text: numbers as `inspect` shows them, and any value as a message does.

use gpuarr_core::Number;
use magnus::Value;
use magnus::prelude::*;

use crate::convert::arguments::exactly;
use crate::convert::number;
use crate::ruby::entry::method;
use crate::ruby::value::{class_name, describe, ruby};
use crate::runtime::classes::Registry;
use crate::runtime::error::{Result, refuse};

/// As C's `%g`: six digits, less trailing zeros. Ruby's own treats what is nearly a tie as one.
fn general(value: f64) -> String {
    const DIGITS: i32 = 6;
    if !value.is_finite() {
        return format!(
            "{}{}",
            if value.is_sign_negative() { "-" } else { "" },
            if value.is_nan() { "nan" } else { "inf" }
        );
    }
    let trimmed = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    let scientific = format!("{value:.*e}", DIGITS as usize - 1);
    let (digits, exponent) = scientific.split_once('e').expect("the scientific form has an exponent");
    match exponent.parse().expect("an exponent is an integer") {
        exponent @ -4..DIGITS => trimmed(&format!("{value:.*}", (DIGITS - 1 - exponent) as usize)),
        exponent => format!("{}e{exponent:+03}", trimmed(digits)),
    }
}

fn number_text(_: Value, arguments: &[Value]) -> Result<Value> {
    let [value] = exactly(arguments)?;
    let text = match number::read(value)? {
        Some(Number::Integer(whole)) => whole.to_string(),
        Some(Number::Float(real)) => general(real),
        Some(Number::Complex(re, im)) => {
            format!("{}{}{}i", general(re), if im.is_sign_negative() { "" } else { "+" }, general(im))
        }
        None => refuse!(Type, "expected a number, but got {}", class_name(value)),
    };
    Ok(ruby().str_new(&text).as_value())
}

pub fn define(registry: &Registry) -> Result<()> {
    let describe = method(|_, arguments| {
        let [value] = exactly(arguments)?;
        Ok(ruby().into_value(describe(value)?))
    });
    registry.primitives([("number_text", method(number_text)), ("describe", describe)])
}
