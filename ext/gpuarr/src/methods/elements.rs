//! Elements as Ruby numbers: `to_a` and `extract`.

use gpuarr_core::{DType, Number, Scalar, with_dtype};
use gpuarr_graph::Array;
use magnus::Value;

use crate::convert::arguments::{alone, exactly, shape, size, with_name};
use crate::convert::bytes;
use crate::ruby::entry::method;
use crate::ruby::value::{from_number, nested_arrays, nil};
use crate::runtime::classes::Registry;
use crate::runtime::error::{Result, refuse};
use crate::runtime::guard::with_engine;

/// `index` is in range.
#[inline(always)]
pub fn get(array: &Array, index: &[usize]) -> Result<Value> {
    match array.on_host(index) {
        Some(element) => Ok(from_number(element.number())),
        None => get_through_engine(array, index),
    }
}

#[inline(never)]
fn get_through_engine(array: &Array, index: &[usize]) -> Result<Value> {
    with_engine(|engine| engine.get(array, index)).map(|element| from_number(element.number()))
}

/// An empty array takes no memory however long its other axes are, so nothing else bounds the work on its parts.
fn check_parts(method: &str, count: usize, shape: &[usize]) -> Result<()> {
    const MOST: usize = 1 << 22;
    if count > MOST && shape.contains(&0) {
        refuse!(Range, "{method} would go through {count} parts of the empty shape {shape:?}; the limit is {MOST}");
    }
    Ok(())
}

fn to_a(receiver: Value, arguments: &[Value]) -> Result<Value> {
    let array = alone(receiver, arguments)?.array();
    let (dtype, shape) = (array.dtype(), if array.rank() == 0 { &[1] } else { array.shape() });
    let items = shape.iter().take_while(|&&len| len > 0).product();
    check_parts("to_a", items, shape)?;
    bytes::check_fits(items * size_of::<Value>())?;
    let snapshot = bytes::snapshot(&array)?;
    let bytes = snapshot.bytes();
    let element = |at: usize, size: usize| &bytes[at * size..][..size];
    macro_rules! typed {
        ($variant:ident) => {
            nested_arrays(shape, |at| {
                Number::$variant(T::from_ne_bytes(std::array::from_fn(|byte| element(at, size_of::<T>())[byte])).into())
            })
        };
    }
    let stored = if dtype == DType::Bit { DType::UInt8 } else { dtype };
    with_dtype!(Floats, stored, T => typed!(Float), else with_dtype!(Integers, stored, T => typed!(Integer),
            else nested_arrays(shape, |at| Scalar::from_bytes(dtype, element(at, dtype.size())).number())))
}

fn extract(receiver: Value, arguments: &[Value]) -> Result<Value> {
    let array = alone(receiver, arguments)?.array();
    if array.rank() == 0 { get(&array, &[]) } else { Ok(receiver) }
}

pub fn define(registry: &Registry) -> Result<()> {
    registry.methods([("to_a", method(to_a)), ("extract", method(extract))])?;
    let check = method(|_, arguments| {
        let [name, count, lengths] = exactly(arguments)?;
        let (count, lengths) = (size(count)?, shape(&[lengths])?);
        with_name(name, |name| check_parts(name, count, &lengths)).map(|()| nil())
    });
    registry.primitives([("check_parts", check)])
}
