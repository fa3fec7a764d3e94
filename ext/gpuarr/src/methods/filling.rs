//! Filling an array with a sequence or with random draws.

use gpuarr_core::{DType, Number};
use gpuarr_graph::Stream;
use magnus::Value;

use crate::convert::arguments::{exactly, size};
use crate::convert::number;
use crate::methods::store::{generate, writable};
use crate::ruby::entry::method;
use crate::ruby::object::NArray;
use crate::ruby::value::coerce_float;
use crate::runtime::classes::Registry;
use crate::runtime::error::{Result, refuse};

/// A number at its full precision, which is real unless the dtype is complex.
fn parameter(dtype: DType, value: Value) -> Result<Number> {
    match number::read(value)? {
        Some(Number::Complex(..)) if !dtype.is_complex() => coerce_float(value).map(Number::Float),
        Some(number) => Ok(number),
        None => coerce_float(value).map(Number::Float),
    }
}

/// The array to fill, and the two parameters of what fills it.
fn parameters(arguments: &[Value]) -> Result<(NArray, Number, Number)> {
    let [target, first, second] = exactly(arguments)?;
    let target = writable(target)?;
    let dtype = target.array().dtype();
    Ok((target, parameter(dtype, first)?, parameter(dtype, second)?))
}

fn sequence(_: Value, arguments: &[Value]) -> Result<Value> {
    let (target, start, step) = parameters(arguments)?;
    generate(&target.array(), |engine, dtype, shape| engine.sequence(dtype, shape, start, step))
        .map(|()| target.value())
}

/// A sequence, with its last element as one more argument.
fn sequence_to(_: Value, arguments: &[Value]) -> Result<Value> {
    let [leading @ .., end] = exactly::<4>(arguments)?;
    let (target, start, step) = parameters(&leading)?;
    let numbers = [start, step, parameter(target.array().dtype(), end)?];
    generate(&target.array(), |engine, dtype, shape| engine.sequence_to(dtype, shape, numbers)).map(|()| target.value())
}

/// A generator adds its seed, and how many elements it has drawn, to the arguments of a draw.
fn split_stream(arguments: &[Value]) -> Result<(&[Value], Option<Stream>)> {
    Ok(match *arguments {
        [_, _, _, seed, drawn] => (&arguments[..3], Some(Stream::new(size(seed)? as u64).after(size(drawn)? as u64))),
        _ => (arguments, None),
    })
}

fn uniform(_: Value, arguments: &[Value]) -> Result<Value> {
    let (arguments, stream) = split_stream(arguments)?;
    let (target, low, high) = parameters(arguments)?;
    let to = target.array();
    if let Some((lowest, highest)) = to.dtype().range() {
        let [low, high] = [low, high].map(|bound| bound.truncate(to.dtype()));
        if low >= high {
            refuse!(Argument, "rand needs low < high, but got {low} and {high}");
        } else if low < lowest || high > highest + 1 {
            refuse!(Range, "{low}...{high} is out of range for {}", to.dtype());
        }
    }
    generate(&to, |engine, dtype, shape| engine.drawing_from(stream).uniform(dtype, shape, low, high))
        .map(|()| target.value())
}

fn normal(_: Value, arguments: &[Value]) -> Result<Value> {
    let (arguments, stream) = split_stream(arguments)?;
    let (target, mean, sigma) = parameters(arguments)?;
    let (sigma, _) = sigma.parts();
    let to = target.array();
    generate(&to, |engine, dtype, shape| engine.drawing_from(stream).normal(dtype, shape, mean, sigma))
        .map(|()| target.value())
}

pub fn define(registry: &Registry) -> Result<()> {
    registry.primitives([
        ("sequence", method(sequence)),
        ("sequence_to", method(sequence_to)),
        ("uniform", method(uniform)),
        ("normal", method(normal)),
    ])
}
