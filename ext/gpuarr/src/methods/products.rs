//! `mulsum` and `dot`. Each gives `nil` for operands that the Ruby side has to prepare.

use gpuarr_core::{DType, Device};
use gpuarr_graph::{Arg, Array};
use magnus::Value;

use crate::convert::arguments::{exactly, narray, settled};
use crate::convert::cast::Operand;
use crate::methods::instance::wrap;
use crate::methods::reduce::{Options, to_number};
use crate::ruby::entry::method;
use crate::ruby::value::nil;
use crate::runtime::classes::Registry;
use crate::runtime::error::{OrRaise, Result};
use crate::runtime::guard::with_engine;

fn mulsum(_: Value, arguments: &[Value]) -> Result<Value> {
    let [left, right, options @ ..] = exactly::<6>(arguments)?;
    let (marked, left) = (narray(left)?.flags().marked, narray(left)?.array());
    let Some((right, dtype)) = Operand::promoted(right, left.dtype())? else { return Ok(nil()) };
    let factors = [Arg::Array(&left), right.arg()];
    let rank = left.rank().max(factors[1].shape().len());
    let Options { axes, keepdims, nan, is_scalar } = Options::new(options, rank, marked << (rank - left.rank()))?;
    match is_scalar {
        true => with_engine(|engine| engine.mulsum_all(dtype, factors, nan)).map(to_number),
        false => with_engine(|engine| engine.mulsum(dtype, factors, axes, keepdims, nan)).map(wrap),
    }
}

/// The product of a complex matrix on the host and a vector, in either order. As a reduction it would take the numbers
/// apart, and be bound by that.
fn complex_by_vector(dtype: DType, left: &Array, right: &Array) -> Result<Option<Array>> {
    let (matrix, axis) = match (left.shape(), right.shape()) {
        ([_, columns], [len]) if dtype.is_complex() && columns == len && left.size() > 0 => (left, 1),
        ([len], [rows, _]) if dtype.is_complex() && rows == len && right.size() > 0 => (right, 0),
        _ => return Ok(None),
    };
    let mut factors = [left.clone(), right.clone()];
    factors[axis].insert_axis(axis).or_raise()?;
    with_engine(|engine| {
        if engine.device_of(matrix) != Device::Cpu {
            return Ok(None);
        }
        let product = engine.matmul(dtype, &factors[0], &factors[1])?;
        engine.reshape(&product, &[product.size()]).map(Some)
    })
}

fn dot(_: Value, arguments: &[Value]) -> Result<Value> {
    let [left, right] = exactly(arguments)?;
    let (Some(left), Some(right)) = (settled(left)?, settled(right)?) else { return Ok(nil()) };
    let (left, right) = (left.array(), right.array());
    let dtype = left.dtype().promote(right.dtype());
    if let Some(product) = complex_by_vector(dtype, &left, &right)? {
        return Ok(wrap(product));
    }
    // A product with a vector is bound by memory, so it is a reduction, which fuses with what is around it.
    let along = |left: &Array, axis: usize| {
        with_engine(|engine| engine.mulsum(dtype, [left.into(), Arg::Array(&right)], 1 << axis, false, false)).map(wrap)
    };
    match (left.shape(), right.shape()) {
        _ if left.dtype() == DType::Bit => Ok(nil()),
        ([_], [_]) => with_engine(|engine| engine.mulsum_all(dtype, [Arg::Array(&left), Arg::Array(&right)], false))
            .map(to_number),
        ([_, _, ..], [_]) => along(&left, left.rank() - 1),
        ([_], [_, _, ..]) => {
            let mut column = left.clone();
            column.insert_axis(1).or_raise()?;
            along(&column, right.rank() - 2)
        }
        ([.., columns], [.., rows, _]) if columns == rows || (*columns != 1 && *rows != 1) => {
            with_engine(|engine| engine.matmul(dtype, &left, &right)).map(wrap)
        }
        _ => Ok(nil()),
    }
}

pub fn define(registry: &Registry) -> Result<()> {
    registry.primitives([("mulsum", method(mulsum)), ("dot", method(dot))])
}
