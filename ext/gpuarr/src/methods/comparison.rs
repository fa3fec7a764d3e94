//! Comparisons of integers with floats, and of signed with unsigned ones. They compare the values, which Numo's
//! promotion would round or wrap.

use gpuarr_core::{DType, Number, Op, Result, Scalar};
use gpuarr_graph::{Array, Engine};

/// The op that gives the same verdict with its operands exchanged, if it is an exact comparison.
#[inline]
pub fn mirrored(op: Op) -> Option<Op> {
    Some(match op {
        Op::Equal | Op::NotEqual => op,
        Op::Less => Op::Greater,
        Op::LessOrEqual => Op::GreaterOrEqual,
        Op::Greater => Op::Less,
        Op::GreaterOrEqual => Op::LessOrEqual,
        _ => return None,
    })
}

/// A number as the elements of `dtype` must be compared with it. Below 2^53, rounding a 64-bit integer to a double
/// cannot change a verdict, and from there on every float is whole.
#[inline]
pub fn comparand(dtype: DType, number: Number) -> Number {
    match number {
        Number::Float(value) | Number::Complex(value, 0.0) if dtype.is_integer() && value.abs() >= 2f64.powi(53) => {
            Number::Integer(value as i128)
        }
        _ => number,
    }
}

/// `op` is one that has a [`mirrored`] form.
pub fn compare(engine: &mut Engine, op: Op, left: &Array, right: &Array) -> Result<Array> {
    let (own, other) = (left.dtype(), right.dtype());
    let promoted = own.promote(other);
    op.result(promoted)?;
    let wider = match promoted {
        _ if promoted.is_integer() => [DType::Int16, DType::Int32, DType::Int64],
        _ if promoted.is_complex() => [DType::DComplex; 3],
        _ => [DType::SFloat, DType::DFloat, DType::DFloat],
    };
    if let Some(common) = [promoted].into_iter().chain(wider).find(|dtype| dtype.holds(own) && dtype.holds(other)) {
        return engine.apply(op, common, &[left.into(), right.into()]);
    }
    let is_in_order = if promoted.is_integer() { own == DType::UInt64 } else { own.is_integer() };
    let (op, wide, other) = if is_in_order { (op, left, right) } else { (mirrored(op).unwrap_or(op), right, left) };
    if promoted.is_integer() { with_signed(engine, op, wide, other) } else { with_inexact(engine, op, wide, other) }
}

/// A negative number is below every unsigned one, and any other is one of them.
fn with_signed(engine: &mut Engine, op: Op, unsigned: &Array, signed: &Array) -> Result<Array> {
    let holds_above = matches!(op, Op::NotEqual | Op::Greater | Op::GreaterOrEqual);
    let (test, join) = if holds_above { (Op::Less, Op::Or) } else { (Op::GreaterOrEqual, Op::And) };
    let verdict = engine.apply(op, DType::UInt64, &[unsigned.into(), signed.into()])?;
    let sign = engine.apply(test, signed.dtype(), &[signed.into(), Scalar::integer(signed.dtype(), 0).into()])?;
    engine.apply(join, DType::Bit, &[(&verdict).into(), (&sign).into()])
}

/// Splits 64-bit integers into two parts that doubles hold, and compares `low` with `inexact - high`. That difference
/// is exact wherever it is near `low`.
fn with_inexact(engine: &mut Engine, op: Op, integers: &Array, inexact: &Array) -> Result<Array> {
    let (dtype, double) = (integers.dtype(), inexact.dtype().promote(DType::DFloat));
    let low = engine.apply(Op::Remainder, dtype, &[integers.into(), Scalar::integer(dtype, 1 << 11).into()])?;
    let high = engine.apply(Op::Subtract, dtype, &[integers.into(), (&low).into()])?;
    let gap = engine.apply(Op::Subtract, double, &[inexact.into(), (&high).into()])?;
    engine.apply(op, double, &[(&low).into(), (&gap).into()])
}
