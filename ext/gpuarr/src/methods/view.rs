//! Shapes, and the views that rearrange axes.

use gpuarr_core::Dims;
use gpuarr_core::layout::MAX_RANK;
use gpuarr_graph::Array;
use magnus::prelude::*;
use magnus::{RArray, Value};

use crate::convert::arguments::{self, alone, axis, elements, exactly, integer, members, narray, position};
use crate::methods::instance::{check_writable, view_as, view_of};
use crate::methods::reduce::axes_of;
use crate::ruby::entry::method;
use crate::ruby::object::NArray;
use crate::ruby::value::{boolean, class_name, describe, fixnum, from_size, same};
use crate::runtime::classes::{Registry, numeric_class};
use crate::runtime::error::{OrRaise, Result, refuse};
use crate::runtime::guard::with_engine;

/// A view that `change` makes of all the elements.
fn rearranged(parent: NArray, change: impl FnOnce(&mut Array) -> Result<()>) -> Result<Value> {
    let mut array = parent.array().clone();
    change(&mut array)?;
    Ok(view_of(parent, array).value())
}

fn flatten(receiver: Value, arguments: &[Value]) -> Result<Value> {
    rearranged(alone(receiver, arguments)?, |array| {
        if array.rank() > 1 {
            *array = with_engine(|engine| engine.view_as(array, &[array.size()]))?;
        }
        Ok(())
    })
}

/// The axes given, all from the front or all from the back, are put in order among themselves.
fn transpose(receiver: Value, arguments: &[Value]) -> Result<Value> {
    rearranged(narray(receiver)?, |array| {
        let rank = array.rank();
        let mut order: Dims = (0..rank).collect();
        let Some(given) = arguments.iter().map(|&value| fixnum(value)).collect::<Option<Dims<i64>>>() else {
            refuse!(Argument, "transpose takes the axes as Integers")
        };
        let count = given.len() as i64;
        let first = if given.iter().any(|axis| *axis < 0) { -count } else { 0 };
        if given.len() > rank || !(first..first + count).all(|axis| given.contains(&axis)) {
            refuse!(Argument, "{given:?} is not an order of the first or the last of {rank} axes");
        }
        let start = if first < 0 { rank - given.len() } else { 0 };
        order[start..].iter_mut().zip(&given).for_each(|(slot, axis)| *slot = start + (axis - first) as usize);
        if given.is_empty() {
            order.reverse();
        }
        array.permute(&order).or_raise()
    })
}

fn swapaxes(receiver: Value, arguments: &[Value]) -> Result<Value> {
    let [first, second] = exactly(arguments)?;
    rearranged(narray(receiver)?, |array| {
        let mut order: Dims = (0..array.rank()).collect();
        order.swap(axis(first, array.rank())?, axis(second, array.rank())?);
        array.permute(&order).or_raise()
    })
}

fn expand_dims(receiver: Value, arguments: &[Value]) -> Result<Value> {
    let [new] = exactly(arguments)?;
    rearranged(narray(receiver)?, |array| array.insert_axis(axis(new, array.rank() + 1)?).or_raise())
}

fn reverse(_: Value, arguments: &[Value]) -> Result<Value> {
    let [source, positional, keyword] = exactly(arguments)?;
    let source = narray(source)?;
    rearranged(source, |array| {
        let axes = axes_of(positional, keyword, array.rank(), source.flags().marked)?;
        members(axes).try_for_each(|axis| array.reverse(axis)).or_raise()
    })
}

fn diagonal(_: Value, arguments: &[Value]) -> Result<Value> {
    let [source, offset, axes] = exactly(arguments)?;
    rearranged(narray(source)?, |array| {
        let (rank, offset) = (array.rank(), integer(offset)?);
        if rank < 2 {
            refuse!(Dimension, "a diagonal needs two dimensions, but the shape is {:?}", array.shape());
        }
        let given = RArray::from_value(axes).into_iter().flat_map(elements).take(3).map(integer);
        let found = given.map(|axis| axis.map(|axis| position(axis, rank))).collect::<Result<Vec<_>>>()?;
        let (rows, columns) = match found[..] {
            [Some(rows), Some(columns)] if rows != columns => (rows, columns),
            _ => refuse!(Argument, "{} is not two different axes of {rank}", describe(axes)?),
        };
        let len = array.shape()[if offset < 0 { rows } else { columns }];
        if offset != 0 && offset.unsigned_abs() >= len as u64 {
            refuse!(Argument, "the diagonal's offset {offset} is out of range for length {len}");
        }
        array.diagonal(rows, columns, offset as isize).or_raise()
    })
}

/// The shape of `size` elements that some lengths give, of which one may be left open.
fn fitted_shape(lengths: &[Value], size: usize) -> Result<Dims> {
    if lengths.is_empty() {
        refuse!(Argument, "reshape needs the new lengths");
    } else if lengths.len() > MAX_RANK {
        refuse!(Dimension, "{} dimensions are too many; the limit is {MAX_RANK}", lengths.len());
    }
    let (mut shape, mut open) = (Dims::new(), None);
    for &length in lengths {
        if fixnum(length) == Some(-1) {
            refuse!(Argument, "a length cannot be -1: write nil for the one that is to be worked out");
        } else if fixnum(length).is_some() {
            shape.push(arguments::size(length)?);
        } else if !length.is_nil() && !same(length, boolean(true)) {
            refuse!(Argument, "a length is an Integer, true or nil, not {}", class_name(length));
        } else if open.replace(shape.len()).is_some() {
            refuse!(Argument, "only one length can be left open");
        } else {
            shape.push(1);
        }
    }
    match (shape.iter().try_fold(1usize, |known, &len| known.checked_mul(len)), open) {
        (Some(known), None) if known == size => {}
        (Some(known @ 1..), Some(open)) if size.is_multiple_of(known) => shape[open] = size / known,
        _ => refuse!(Argument, "cannot reshape {size} elements to {}", describe(arguments::list(lengths))?),
    }
    Ok(shape)
}

fn reshape_in_place(receiver: Value, lengths: &[Value]) -> Result<Value> {
    let target = narray(receiver)?;
    if target.value().is_frozen() {
        check_writable(target)?;
    }
    let array = target.array().clone();
    if !array.is_contiguous() {
        refuse!(Standard, "reshape! needs a contiguous array; reshape makes a copy of any");
    }
    let shape = fitted_shape(lengths, array.size())?;
    target.replace(with_engine(|engine| engine.view_as(&array, &shape))?)?;
    target.update_flags(|flags| flags.marked = 0);
    Ok(receiver)
}

/// Whether the elements follow each other with the first axis varying fastest.
pub fn is_column_major(array: &Array) -> bool {
    let mut transposed = array.clone();
    transposed.permute(&(0..array.rank()).rev().collect::<Dims>()).is_ok() && transposed.is_contiguous()
}

fn is_fortran_contiguous(receiver: Value, arguments: &[Value]) -> Result<Value> {
    let source = alone(receiver, arguments)?;
    Ok(boolean(source.base().is_some() && is_column_major(&source.array())))
}

fn field_view(receiver: Value, arguments: &[Value]) -> Result<Value> {
    let ([class, offset, shape], source) = (exactly(arguments)?, narray(receiver)?);
    let ((class, dtype), mut array) = (numeric_class(class)?, source.array().clone());
    array.field(dtype, arguments::size(offset)?, &arguments::shape(&[shape])?).or_raise()?;
    Ok(view_as(class, source, array).value())
}

pub fn define(registry: &Registry) -> Result<()> {
    let shape = method(|receiver, arguments| Ok(arguments::list_of_sizes(alone(receiver, arguments)?.array().shape())));
    registry.methods([
        ("shape", shape),
        ("size", method(|receiver, arguments| Ok(from_size(alone(receiver, arguments)?.array().size())))),
        ("ndim", method(|receiver, arguments| Ok(from_size(alone(receiver, arguments)?.array().rank())))),
        ("empty?", method(|receiver, arguments| Ok(boolean(alone(receiver, arguments)?.array().size() == 0)))),
        ("contiguous?", method(|receiver, arguments| Ok(boolean(alone(receiver, arguments)?.array().is_contiguous())))),
        ("fortran_contiguous?", method(is_fortran_contiguous)),
        ("view", method(|receiver, arguments| rearranged(alone(receiver, arguments)?, |_| Ok(())))),
        ("flatten", method(flatten)),
        ("transpose", method(transpose)),
        ("swapaxes", method(swapaxes)),
        ("expand_dims", method(expand_dims)),
        ("reshape!", method(reshape_in_place)),
    ])?;
    registry.private_methods([("__field_view", method(field_view))])?;
    registry.primitives([("reverse", method(reverse)), ("diagonal", method(diagonal))])
}
