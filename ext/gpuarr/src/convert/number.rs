//! Ruby numbers as elements, and how they promote an array.

use gpuarr_core::{DType, Number, Scalar};
use magnus::prelude::*;
use magnus::{Integer, RComplex, Value};

use crate::ruby::value::{class_name, coerce_float, fixnum, float, from_size, ruby};
use crate::runtime::error::{Result, refuse};

/// The value of a Numeric. Rationals and other reals count as Floats.
#[inline]
pub fn read(value: Value) -> Result<Option<Number>> {
    match read_plain(value) {
        None => read_rare(value),
        plain => Ok(plain),
    }
}

/// The value of a Fixnum or a Float.
#[inline]
pub fn read_plain(value: Value) -> Option<Number> {
    fixnum(value).map(|small| Number::Integer(small.into())).or_else(|| float(value).map(Number::Float))
}

fn read_rare(value: Value) -> Result<Option<Number>> {
    Ok(if let Some(big) = Integer::from_value(value) {
        let rounded = coerce_float(value)?;
        Some(if rounded.abs() < i128::MAX as f64 { Number::Integer(big.to_i128()?) } else { Number::Float(rounded) })
    } else if let Some(complex) = RComplex::from_value(value) {
        Some(Number::Complex(coerce_float(complex.real()?)?, coerce_float(complex.imag()?)?))
    } else if value.is_kind_of(ruby().class_numeric()) {
        Some(Number::Float(coerce_float(value)?))
    } else {
        None
    })
}

/// Truncates a number, or what has `to_int`, which must then lie between two bounds.
pub fn to_integer(value: Value, lowest: i128, highest: i128, target: &str) -> Result<i128> {
    let number = match read(value)? {
        Some(number) => number,
        None => match value.check_funcall::<_, _, Integer>("to_int", ()).transpose()? {
            Some(whole) => return to_integer(whole.as_value(), lowest, highest, target),
            None => refuse!(Type, "no implicit conversion of {} into {target}", class_name(value)),
        },
    };
    truncate(number, lowest, highest, target)
}

#[inline]
fn truncate(number: Number, lowest: i128, highest: i128, target: &str) -> Result<i128> {
    let whole = match number {
        Number::Integer(whole) => whole,
        _ => match real_part(number, target)? {
            real if real.is_finite() => real as i128,
            real => refuse!(Range, "{real} is out of range for {target}"),
        },
    };
    if !(lowest..=highest).contains(&whole) {
        refuse!(Range, "{whole} is out of range for {target}");
    }
    Ok(whole)
}

#[inline]
fn real_part(number: Number, target: &str) -> Result<f64> {
    match number.parts() {
        (re, 0.0) => Ok(re),
        (re, im) => refuse!(Range, "cannot convert {re}{im:+}i into {target}"),
    }
}

/// The Integers that an integer dtype takes, and then wraps: as in Numo, those of a C `int` or `long`.
#[inline]
fn accepted(dtype: DType) -> (i128, i128) {
    let bits = if dtype.size() == 8 { 64 } else { 32 };
    (-(1 << (bits - 1)), (1 << (bits - u32::from(dtype.is_signed()))) - 1)
}

#[inline]
pub fn to_scalar(dtype: DType, number: Number) -> Result<Scalar> {
    if dtype.is_integer() {
        let (lowest, highest) = accepted(dtype);
        return Ok(Scalar::integer(dtype, truncate(number, lowest, highest, dtype.name())?));
    }
    if matches!(number, Number::Complex(..)) && dtype.is_float() {
        real_part(number, dtype.name())?;
    }
    Ok(Scalar::new(dtype, number))
}

/// Any value that can be an element: a number, `nil` for NaN, or for a `Bit` the truth of any object.
#[inline]
pub fn to_element(dtype: DType, value: Value) -> Result<Scalar> {
    match read(value)? {
        Some(number) => to_scalar(dtype, number),
        None => non_number(dtype, value),
    }
}

#[cold]
fn non_number(dtype: DType, value: Value) -> Result<Scalar> {
    Ok(match dtype {
        DType::Bit => Scalar::integer(dtype, (value.to_bool() && !value.equal(from_size(0))?).into()),
        _ if dtype.is_integer() => {
            let (lowest, highest) = accepted(dtype);
            Scalar::integer(dtype, to_integer(value, lowest, highest, dtype.name())?)
        }
        _ if value.is_nil() => Scalar::float(dtype, f64::NAN),
        _ => Scalar::float(dtype, coerce_float(value)?),
    })
}

/// The dtype in which an array meets a Ruby number.
#[inline]
pub fn promote(dtype: DType, number: Number) -> DType {
    match number {
        Number::Float(_) if !dtype.is_float() && !dtype.is_complex() => DType::DFloat,
        Number::Complex(..) => dtype.complex(),
        _ => dtype,
    }
}
