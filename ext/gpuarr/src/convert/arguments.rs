//! Arguments that many methods share: the receiver, counts, integers, shapes, symbols and axes; and lists to
//! give back.

use gpuarr_core::layout::MAX_RANK;
use gpuarr_core::{DType, Dims};
use magnus::prelude::*;
use magnus::{RArray, Symbol, Value};

use crate::convert::number::{Bounds, to_integer};
use crate::convert::span::Span;
use crate::ruby::object::NArray;
use crate::ruby::value::{class_name, element, fixnum, from_size, ruby, steps};
use crate::runtime::error::{Result, refuse};
use crate::runtime::guard::with_engine;

/// The value if it is a numeric array. One that a mask selected gets its shape now.
#[inline]
pub fn settled(value: Value) -> Result<Option<NArray>> {
    match NArray::of(value) {
        Some(narray) if narray.is_uncounted() => resolve(narray).map(|()| Some(narray)),
        other => Ok(other),
    }
}

#[cold]
fn resolve(narray: NArray) -> Result<()> {
    let Some(selection) = narray.selection() else { return Ok(()) };
    let array = with_engine(|engine| engine.resolve(&selection))?;
    // Another thread may have been quicker.
    if narray.is_uncounted() { narray.replace(array) } else { Ok(()) }
}

#[inline]
pub fn narray(value: Value) -> Result<NArray> {
    match settled(value)? {
        Some(narray) => Ok(narray),
        None => refuse!(Type, "expected an array of a numeric class, such as DFloat, but got {}", class_name(value)),
    }
}

#[inline]
pub fn exactly<const N: usize>(arguments: &[Value]) -> Result<[Value; N]> {
    match arguments.try_into() {
        Ok(arguments) => Ok(arguments),
        Err(_) => refuse!(Argument, "wrong number of arguments (given {}, expected {N})", arguments.len()),
    }
}

/// The receiver of a method that takes no arguments.
#[inline]
pub fn alone(receiver: Value, arguments: &[Value]) -> Result<NArray> {
    let [] = exactly(arguments)?;
    narray(receiver)
}

#[inline]
pub fn integer(value: Value) -> Result<i64> {
    match fixnum(value) {
        Some(small) => Ok(small),
        None => to_integer(value, Bounds::of(DType::Int64)).map(|wide| wide as i64),
    }
}

pub fn size(value: Value) -> Result<usize> {
    match to_integer(value, Bounds::SIZE)? {
        negative @ ..0 => refuse!(Argument, "a size must not be negative, but got {negative}"),
        size => Ok(size as usize),
    }
}

/// The elements of an Array, each read when it is reached, since converting one may change the rest.
pub fn elements(array: RArray) -> impl Iterator<Item = Value> {
    (0..array.len()).map_while(move |index| element(array, index))
}

pub fn list(values: &[Value]) -> RArray {
    ruby().ary_new_from_values(values)
}

/// Each value is held by the list before the next is made.
pub fn list_of(mut values: impl Iterator<Item = Value>) -> Result<Value> {
    let all = list(&[]);
    values.try_for_each(|value| all.push(value))?;
    Ok(all.as_value())
}

pub fn list_of_sizes(sizes: &[usize]) -> Value {
    // Sizes are Fixnums, which the collector need not see.
    list(&sizes.iter().map(|&size| from_size(size)).collect::<Dims<Value>>()).as_value()
}

/// Lengths given one by one, or as one Array.
pub fn shape(arguments: &[Value]) -> Result<Dims> {
    let listed = if let [only] = arguments { RArray::from_value(*only) } else { None };
    let rank = listed.map_or(arguments.len(), RArray::len);
    if rank > MAX_RANK {
        refuse!(Argument, "{rank} dimensions are too many; the limit is {MAX_RANK}");
    }
    match listed {
        Some(lengths) => elements(lengths).map(size).collect(),
        None => arguments.iter().copied().map(size).collect(),
    }
}

/// Lends the name of a Symbol. Any other value has the empty name.
pub fn with_name<T>(value: Value, read: impl FnOnce(&str) -> T) -> T {
    read(&Symbol::from_value(value).and_then(|symbol| symbol.name().ok()).unwrap_or_default())
}

/// A position that counts from the end if it is negative.
#[inline]
pub fn position(index: i64, len: usize) -> Option<usize> {
    let position = if index < 0 { index + len as i64 } else { index };
    (0..len as i64).contains(&position).then_some(position as usize)
}

pub fn axis(value: Value, rank: usize) -> Result<usize> {
    let given = integer(value)?;
    match position(given, rank) {
        Some(axis) => Ok(axis),
        None => refuse!(Dimension, "axis {given} is out of range for an array of {rank} dimensions"),
    }
}

/// The set of axes named by a reduction's positional arguments or its `axis:`. By default it is the marked ones, or
/// else all.
#[inline]
pub fn axis_set(positional: RArray, keyword: Value, rank: usize, marked: u64) -> Result<u64> {
    let any_positional = !positional.is_empty();
    let set = match RArray::from_value(keyword) {
        _ if !keyword.to_bool() && !any_positional => marked,
        _ if !keyword.to_bool() => union(positional, rank)?,
        _ if any_positional => refuse!(Argument, "give the axes either as arguments or as axis:, not both"),
        Some(listed) => union(listed, rank)?,
        None => named_axes(keyword, rank)?,
    };
    Ok(if set == 0 { (1 << rank) - 1 } else { set })
}

fn union(values: RArray, rank: usize) -> Result<u64> {
    elements(values).try_fold(0, |set, value| Ok(set | named_axes(value, rank)?))
}

fn named_axes(value: Value, rank: usize) -> Result<u64> {
    if fixnum(value).is_some() {
        return Ok(1 << axis(value, rank)?);
    }
    match steps(value) {
        Some(range) => Ok(Span::within(range, rank)?.positions().fold(0, |set, axis| set | 1 << axis)),
        None => refuse!(Dimension, "an axis is an Integer or a Range, not {}", class_name(value)),
    }
}

/// The axes in a set, in order.
pub fn members(set: u64) -> impl Iterator<Item = usize> {
    (0..(u64::BITS - set.leading_zeros()) as usize).filter(move |axis| set >> axis & 1 == 1)
}
