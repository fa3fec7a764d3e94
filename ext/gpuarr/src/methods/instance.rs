//! Arrays as Ruby objects: making, copying and freeing them, their flags, and whether they may be written.

use gpuarr_graph::Array;
use magnus::prelude::*;
use magnus::{RClass, Value};

use crate::convert::arguments::{self, alone, exactly, narray};
use crate::ruby::entry::method;
use crate::ruby::garbage;
use crate::ruby::object::{Flags, NArray};
use crate::ruby::value::{boolean, class_name, class_of, nil, same};
use crate::runtime::classes::{Registry, known};
use crate::runtime::error::{OrRaise, Result, refuse};
use crate::runtime::guard::with_engine;

/// A new array of its dtype's own class.
#[inline]
pub fn wrap(array: Array) -> Value {
    wrap_as(known().class(array.dtype()), array)
}

#[inline]
pub fn wrap_as(class: RClass, array: Array) -> Value {
    NArray::new(class, array, None, Flags::default()).value()
}

/// A view of the elements of `parent`, which is read-only whenever they are.
#[inline]
pub fn view_as(class: RClass, parent: NArray, array: Array) -> NArray {
    let Flags { byte_swapped, read_only, .. } = parent.flags();
    let flags = Flags { byte_swapped, read_only: read_only || parent.value().is_frozen(), ..Flags::default() };
    NArray::new(class, array, Some(parent.base().unwrap_or(parent.value())), flags)
}

#[inline]
pub fn view_of(parent: NArray, array: Array) -> NArray {
    view_as(class_of(parent.value()), parent, array)
}

#[inline]
pub fn is_writable(target: NArray) -> bool {
    !(target.value().is_frozen() || target.flags().read_only || target.base().is_some_and(Value::is_frozen))
}

#[inline]
pub fn check_writable(target: NArray) -> Result<()> {
    if !is_writable(target) {
        refuse!(Runtime, "cannot write to a frozen {}, or to a view of one", class_name(target.value()));
    }
    Ok(())
}

/// Writes a result into the first operand that is flagged `inplace` and has its dtype and shape, and returns that
/// operand. If there is none, the result is a new array.
#[inline]
pub fn deliver(result: Array, operands: &[Value]) -> Result<Value> {
    match operands.iter().filter_map(|&operand| NArray::of(operand)).any(|operand| operand.flags().inplace) {
        true => Ok(write_in_place(&result, operands)?.unwrap_or_else(|| wrap(result))),
        false => Ok(wrap(result)),
    }
}

fn write_in_place(result: &Array, operands: &[Value]) -> Result<Option<Value>> {
    for &operand in operands.iter().filter(|&&operand| NArray::of(operand).is_some_and(|it| it.flags().inplace)) {
        let target = narray(operand)?;
        let to = target.array();
        if to.dtype() == result.dtype() && to.shape() == result.shape() {
            check_writable(target)?;
            with_engine(|engine| engine.store_temporary(&to, result))?;
            return Ok(Some(operand));
        }
    }
    Ok(None)
}

/// Makes the object an array of its own.
fn reset(target: NArray, array: Array, flags: Flags) -> Result<Value> {
    check_writable(target)?;
    garbage::drop_one();
    target.replace(array)?;
    target.forget_base();
    target.update_flags(|old| *old = flags);
    Ok(target.value())
}

fn initialize(receiver: Value, arguments: &[Value]) -> Result<Value> {
    let target = narray(receiver)?;
    let dtype = target.array().dtype();
    reset(target, Array::unfilled(dtype, &arguments::shape(arguments)?).or_raise()?, Flags::default())
}

fn initialize_copy(receiver: Value, arguments: &[Value]) -> Result<Value> {
    let [original] = exactly(arguments)?;
    if same(receiver, original) {
        return Ok(receiver);
    }
    let (target, original) = (narray(receiver)?, narray(original)?);
    let (dtype, source) = (target.array().dtype(), original.array());
    let copy = with_engine(|engine| engine.cast(&source, dtype))?;
    reset(target, copy, Flags { byte_swapped: original.flags().byte_swapped, ..Flags::default() })
}

fn free(receiver: Value, arguments: &[Value]) -> Result<Value> {
    let target = alone(receiver, arguments)?;
    if target.base().is_none() {
        check_writable(target)?;
        let array = target.array();
        with_engine(|engine| engine.free(&array))?;
    }
    Ok(receiver)
}

fn flag(target: NArray, change: impl FnOnce(&mut Flags)) -> Result<Value> {
    target.update_flags(change);
    Ok(target.value())
}

pub fn define(registry: &Registry) -> Result<()> {
    let inplace = method(|receiver, arguments| {
        let parent = alone(receiver, arguments)?;
        let array = parent.array().clone();
        flag(view_of(parent, array), |flags| flags.inplace = true)
    });
    registry.methods([
        ("free", method(free)),
        ("inplace", inplace),
        ("inplace!", method(|receiver, arguments| flag(alone(receiver, arguments)?, |flags| flags.inplace = true))),
        ("out_of_place!", method(|receiver, none| flag(alone(receiver, none)?, |flags| flags.inplace = false))),
        ("inplace?", method(|receiver, arguments| Ok(boolean(alone(receiver, arguments)?.flags().inplace)))),
        ("byte_swapped?", method(|receiver, arguments| Ok(boolean(alone(receiver, arguments)?.flags().byte_swapped)))),
    ])?;

    registry.private_methods([
        ("initialize", method(initialize)),
        ("__view?", method(|receiver, arguments| Ok(boolean(alone(receiver, arguments)?.base().is_some())))),
        ("__filled?", method(|receiver, arguments| Ok(boolean(alone(receiver, arguments)?.array().is_filled())))),
        ("__writable?", method(|receiver, arguments| Ok(boolean(is_writable(alone(receiver, arguments)?))))),
        ("__check_writable", method(|receiver, arguments| check_writable(alone(receiver, arguments)?).map(|()| nil()))),
    ])?;
    known()
        .numeric_classes()
        .try_for_each(|class| class.define_private_method("initialize_copy", method(initialize_copy)))?;

    let base = method(|_, arguments| {
        let [array] = exactly(arguments)?;
        Ok(narray(array)?.base().unwrap_or(array))
    });
    let copy_marks = method(|_, arguments| {
        let [from, to] = exactly(arguments)?;
        let marked = narray(from)?.flags().marked;
        flag(narray(to)?, |flags| flags.marked = marked)
    });
    let deliver = method(|_, arguments| {
        let Some((&result, operands)) = arguments.split_first() else { refuse!(Argument, "no result is given") };
        Ok(write_in_place(&narray(result)?.array(), operands)?.unwrap_or(result))
    });
    registry.primitives([("base", base), ("copy_marks", copy_marks), ("deliver", deliver)])
}
