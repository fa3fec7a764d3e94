//! What Numo's subscripts select.

use gpuarr_core::{DType, Dims};
use gpuarr_graph::{Array, Selection};
use magnus::prelude::*;
use magnus::{Integer, RArray, Symbol, Value};
use smallvec::{SmallVec, smallvec};

use crate::convert::arguments::{integer, position, with_name};
use crate::convert::cast;
use crate::convert::span::Span;
use crate::ruby::value::{Steps, boolean, class_name, fixnum, float, ruby, same, steps};
use crate::runtime::classes::known;
use crate::runtime::error::{OrRaise, Result, refuse};
use crate::runtime::guard::with_engine;

#[derive(Clone, Copy)]
enum Subscript {
    Position(i64),
    Whole,
    /// The whole axis, marked for the next reduction.
    Marked,
    Reversed,
    /// All the axes that no other subscript names.
    Rest,
    NewAxis,
    /// A range, or a list of positions or bits. It is one of the call's arguments, which keeps it alive.
    Several(Value),
}

/// Whether an Integer subscript drops its axis.
#[derive(Clone, Copy, PartialEq)]
pub enum Integers {
    Drop,
    Keep,
}

pub enum Found {
    /// With the axes that are marked.
    View(Array, u64),
    Masked(Selection),
    /// The view through an index array of several axes. As in Numo, `[]` gives a copy of it.
    Gathered(Array),
}

#[inline]
pub fn is_position(value: Value) -> bool {
    fixnum(value).is_some()
        || (!same(value, boolean(true)) && (float(value).is_some() || Integer::from_value(value).is_some()))
}

#[inline]
fn classify(value: Value) -> Result<Subscript> {
    Ok(if is_position(value) {
        Subscript::Position(integer(value)?)
    } else if same(value, boolean(true)) || value.is_nil() {
        Subscript::Whole
    } else if !value.to_bool() {
        Subscript::Rest
    } else if Symbol::from_value(value).is_some() {
        return with_name(value, |name| match name {
            "all" | "*" => Ok(Subscript::Whole),
            "sum" | "reduce" | "+" => Ok(Subscript::Marked),
            "reverse" => Ok(Subscript::Reversed),
            "rest" | "~" => Ok(Subscript::Rest),
            "new" | "-" => Ok(Subscript::NewAxis),
            _ => refuse!(Index, ":{name} is not a subscript"),
        });
    } else {
        Subscript::Several(value)
    })
}

fn wrong_count<T>(given: usize, rank: usize) -> Result<T> {
    refuse!(Index, "{given} subscripts do not fit an array of {rank} dimensions; give one for each, or a single one")
}

/// The index on each axis that Integer subscripts name. A single one counts through all elements.
pub fn element_index(array: &Array, subscripts: &[Value]) -> Result<Dims> {
    let checked = |subscript: Value, len: usize| {
        let given = integer(subscript)?;
        match position(given, len) {
            Some(at) => Ok(at),
            None if array.size() == 0 => refuse!(Shape, "an array of shape {:?} has no elements", array.shape()),
            None => refuse!(Index, "index {given} is out of range for length {len}"),
        }
    };
    let mut index = Dims::new();
    if subscripts.len() == array.rank() {
        for (&subscript, &len) in subscripts.iter().zip(array.shape()) {
            index.push(checked(subscript, len)?);
        }
    } else if let [flat] = *subscripts {
        let mut rest = checked(flat, array.size())?;
        index = smallvec![0; array.rank()];
        for (at, &len) in index.iter_mut().zip(array.shape()).rev() {
            (*at, rest) = (rest % len, rest / len);
        }
    } else {
        return wrong_count(subscripts.len(), array.rank());
    }
    Ok(index)
}

/// A Range, a stepped one, or the Enumerator of a Range.
pub fn range(value: Value) -> Result<Option<Steps>> {
    match steps(value) {
        None if value.is_kind_of(ruby().class_enumerator()) => {
            Ok(steps(known().narray().funcall("__enumerated_range", (value,))?))
        }
        found => Ok(found),
    }
}

/// Positions or bits, from an array or an Array.
fn listed(value: Value) -> Result<Array> {
    if let Some(list) = RArray::from_value(value) {
        return cast::from_literal(list, DType::Int64);
    }
    match cast::any_array(value, None)? {
        Some(array) if array.dtype().range().is_some() => Ok(array),
        Some(array) => cast::convert(&array, DType::Int64),
        None => refuse!(Index, "{} cannot be a subscript", class_name(value)),
    }
}

/// The positions that a list names on one axis.
pub fn axis_positions(value: Value, len: usize) -> Result<Array> {
    let list = listed(value)?;
    if list.rank() != 1 {
        refuse!(Index, "a subscript for one axis must have one dimension, not the shape {:?}", list.shape());
    } else if list.dtype() != DType::Bit {
        return Ok(list);
    } else if list.size() != len {
        refuse!(Index, "a mask of {} bits does not fit an axis of length {len}", list.size());
    }
    with_engine(|engine| engine.nonzero(&list, true))
}

pub fn find(array: &Array, values: &[Value], integers: Integers) -> Result<Found> {
    let mut subscripts: SmallVec<[Subscript; 4]> = SmallVec::new();
    let (mut new_axes, mut rests) = (0, 0);
    for &value in values {
        let subscript = classify(value)?;
        new_axes += usize::from(matches!(subscript, Subscript::NewAxis));
        rests += usize::from(matches!(subscript, Subscript::Rest));
        subscripts.push(subscript);
    }
    let named = values.len() - new_axes - rests;
    let mut view = match *subscripts {
        [Subscript::Several(value)] if range(value)?.is_none() => return find_flat(array, value),
        [_] if named == 1 && array.rank() != 1 => with_engine(|engine| engine.view_as(array, &[array.size()]))?,
        _ if rests > 1 => refuse!(Index, "only one subscript can stand for the remaining axes, not {rests}"),
        _ if named > array.rank() || (named < array.rank() && rests == 0) => return wrong_count(named, array.rank()),
        _ => array.clone(),
    };
    let (unnamed, mut axis, mut marked) = (view.rank() - named, 0, 0);
    for &subscript in &subscripts {
        match subscript {
            Subscript::Whole => {}
            Subscript::Marked => marked |= 1 << axis,
            Subscript::Reversed => view.reverse(axis).or_raise()?,
            Subscript::NewAxis => view.insert_axis(axis).or_raise()?,
            Subscript::Rest => {
                axis += unnamed;
                continue;
            }
            Subscript::Position(given) => {
                let len = view.shape()[axis];
                let Some(at) = position(given, len) else {
                    refuse!(Range, "index {given} is out of range for length {len}")
                };
                if integers == Integers::Drop {
                    view.select(axis, at).or_raise()?;
                    continue;
                }
                view.slice(axis, at, 1, 1).or_raise()?;
            }
            Subscript::Several(value) => narrow(&mut view, axis, value)?,
        }
        axis += 1;
    }
    Ok(Found::View(view, marked))
}

fn narrow(view: &mut Array, axis: usize, value: Value) -> Result<()> {
    let len = view.shape()[axis];
    if let Some(range) = range(value)? {
        let span = Span::within(range, len)?;
        return view.slice(axis, span.start, span.len, span.step).or_raise();
    }
    let positions = axis_positions(value, len)?;
    *view = with_engine(|engine| engine.take(view, axis, &positions))?;
    Ok(())
}

/// A single list counts through all elements, and gives the result its shape. A single mask has the array's shape.
fn find_flat(array: &Array, value: Value) -> Result<Found> {
    let list = listed(value)?;
    if list.dtype() != DType::Bit {
        let view = with_engine(|engine| engine.take_flat(array, &list))?;
        return Ok(if list.rank() > 1 { Found::Gathered(view) } else { Found::View(view, 0) });
    } else if list.shape() != array.shape() {
        refuse!(Shape, "a mask of shape {:?} does not fit an array of shape {:?}", list.shape(), array.shape());
    }
    with_engine(|engine| engine.selection(array, &list)).map(Found::Masked)
}
