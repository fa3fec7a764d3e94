//! Elements as Ruby numbers: `to_a`, `extract`, `each` and `map`.

use gpuarr_core::{DType, Dims, Number, Scalar, with_dtype};
use gpuarr_graph::Array;
use magnus::Value;
use magnus::prelude::*;
use smallvec::{SmallVec, smallvec};

use crate::convert::arguments::{alone, exactly, list, narray, shape, size, with_name};
use crate::convert::bytes;
use crate::convert::number::to_element;
use crate::methods::instance::{check_writable, wrap};
use crate::ruby::entry::method;
use crate::ruby::value::{from_number, from_size, nested_arrays, nil, yield_value};
use crate::runtime::classes::Registry;
use crate::runtime::engine_lock;
use crate::runtime::error::{Result, refuse};
use crate::runtime::guard::with_engine;

/// `index` is in range.
#[inline(always)]
pub fn get(array: &Array, index: &[usize]) -> Result<Value> {
    match if engine_lock::is_busy() { None } else { array.on_host(index) } {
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

/// Yields each element, read when its turn comes, and passes on its index and what the block gives.
fn walk(array: &Array, with_index: bool, mut take: impl FnMut(&[usize], Value) -> Result<()>) -> Result<()> {
    let mut index: Dims = smallvec![0; array.rank()];
    for _ in 0..array.size() {
        let mut yielded = get(array, &index)?;
        if with_index {
            // As in Numo, an array with no axes has the index 0.
            let positions = index.iter().chain(index.is_empty().then_some(&0)).map(|&at| from_size(at));
            let values: SmallVec<[Value; 8]> = [yielded].into_iter().chain(positions).collect();
            let row = list(&values);
            // The stack keeps the element alive, should `values` have spilled to the heap.
            std::hint::black_box(yielded);
            yielded = row.as_value();
        }
        take(&index, yield_value(yielded)?)?;
        for (at, &len) in index.iter_mut().zip(array.shape()).rev() {
            *at = if *at + 1 < len { *at + 1 } else { 0 };
            if *at > 0 {
                break;
            }
        }
    }
    Ok(())
}

fn each(_: Value, arguments: &[Value]) -> Result<Value> {
    let [source, with_index] = exactly(arguments)?;
    let array = narray(source)?.array().clone();
    walk(&array, with_index.to_bool(), |_, _| Ok(())).map(|()| source)
}

fn map(_: Value, arguments: &[Value]) -> Result<Value> {
    let [source, with_index] = exactly(arguments)?;
    let (target, array) = (narray(source)?, narray(source)?.array().clone());
    if target.flags().inplace {
        check_writable(target)?;
        // Each result is written at once, since the block may read it: that is how Numo code writes a recurrence.
        let write = |index: &[usize], given| {
            let element = to_element(array.dtype(), given)?;
            check_writable(target)?;
            with_engine(|engine| engine.set(&array, index, element))
        };
        return walk(&array, with_index.to_bool(), write).map(|()| source);
    }
    let mapped = bytes::new_array(array.dtype(), array.shape(), |bytes| {
        let mut places = bytes.chunks_exact_mut(array.dtype().size());
        walk(&array, with_index.to_bool(), |_, given| {
            to_element(array.dtype(), given)?.write_to(places.next().expect("there is a place for each element"));
            Ok(())
        })
    })?;
    Ok(wrap(mapped))
}

pub fn define(registry: &Registry) -> Result<()> {
    registry.methods([("to_a", method(to_a)), ("extract", method(extract))])?;
    let check = method(|_, arguments| {
        let [name, count, lengths] = exactly(arguments)?;
        let (count, lengths) = (size(count)?, shape(&[lengths])?);
        with_name(name, |name| check_parts(name, count, &lengths)).map(|()| nil())
    });
    registry.primitives([("each", method(each)), ("map", method(map)), ("check_parts", check)])
}
