//! Writing to whole arrays and views: `store`, `fill` and `swap!`.

use gpuarr_core::{DType, Dims, Scalar};
use gpuarr_graph::{Array, Engine, Selection};
use magnus::{RArray, Value};
use smallvec::smallvec;

use crate::convert::arguments::{exactly, narray};
use crate::convert::cast::{self, check_castable};
use crate::convert::infer_shape::Inferred;
use crate::convert::literal;
use crate::convert::number::{self, to_element, to_scalar};
use crate::methods::instance::check_writable;
use crate::ruby::entry::method;
use crate::ruby::object::NArray;
use crate::ruby::value::{class_name, describe, element};
use crate::runtime::classes::Registry;
use crate::runtime::error::{OrRaise, Result, refuse};
use crate::runtime::guard::with_engine;

/// Writes a number, or an array or Array that holds just one.
pub fn into_element(to: &Array, index: &[usize], value: Value) -> Result<()> {
    let element = match number::read_plain(value) {
        Some(number) => to_scalar(to.dtype(), number)?,
        None => sole_element(to.dtype(), value)?,
    };
    with_engine(|engine| engine.set(to, index, element))
}

#[cold]
fn sole_element(dtype: DType, value: Value) -> Result<Scalar> {
    if let Some(list) = RArray::from_value(value) {
        return match element(list, 0) {
            Some(only) if list.len() == 1 => to_element(dtype, only),
            _ => refuse!(Shape, "an Array of {} elements does not fit in one element", list.len()),
        };
    }
    let Some(array) = cast::any_array(value, Some(dtype))? else { return to_element(dtype, value) };
    if array.size() != 1 {
        refuse!(Shape, "an array of shape {:?} does not fit in one element", array.shape());
    }
    check_castable(array.dtype(), dtype)?;
    let origin: Dims = smallvec![0; array.rank()];
    with_engine(|engine| engine.get(&array, &origin))
}

/// Whether a source can be repeated to fill a shape, once any extra leading axes of length 1 are dropped.
fn broadcasts(from: &[usize], to: &[usize]) -> bool {
    from.iter().rev().zip(to.iter().rev().chain(std::iter::repeat(&1))).all(|(from, to)| from == to || *from == 1)
}

pub fn into_array(to: &Array, value: Value) -> Result<()> {
    let dtype = to.dtype();
    if let Some(number) = number::read(value)? {
        let scalar = to_scalar(dtype, number)?;
        return with_engine(|engine| engine.store(to, scalar.into()));
    }
    let mut source = if let Some(list) = RArray::from_value(value) {
        let own = Inferred::of(list)?.shape;
        // An Array is repeated along the leading axes that it lacks. Any other misfit is cut or padded, as in Numo.
        let keeps_shape = own.len() > to.rank() || to.shape().ends_with(&own);
        literal::build(list, dtype, if keeps_shape { &own } else { to.shape() })?
    } else if let Some(array) = cast::any_array(value, Some(dtype))? {
        check_castable(array.dtype(), dtype)?;
        array
    } else {
        refuse!(Cast, "cannot store {} in {dtype}", class_name(value))
    };
    if !broadcasts(source.shape(), to.shape()) {
        refuse!(Shape, "cannot store the shape {:?} in the shape {:?}", source.shape(), to.shape());
    }
    while source.rank() > to.rank() {
        source.select(0, 0).or_raise()?;
    }
    with_engine(|engine| engine.store(to, (&source).into()))
}

pub fn into_selection(selection: &Selection, value: Value) -> Result<()> {
    if let Some(source) = NArray::of(value).filter(|source| source.is_uncounted()).and_then(NArray::selection)
        && with_engine(|engine| engine.store_selection(selection, &source))?
    {
        return Ok(());
    }
    match number::read(value)? {
        Some(number) => {
            let scalar = to_scalar(selection.array().dtype(), number)?;
            with_engine(|engine| engine.fill_selection(selection, scalar))
        }
        None => into_array(&with_engine(|engine| engine.resolve(selection))?, value),
    }
}

pub fn writable(value: Value) -> Result<NArray> {
    let target = narray(value)?;
    check_writable(target).map(|()| target)
}

fn store(receiver: Value, arguments: &[Value]) -> Result<Value> {
    let [source] = exactly(arguments)?;
    into_array(&writable(receiver)?.array(), source).map(|()| receiver)
}

fn fill(receiver: Value, arguments: &[Value]) -> Result<Value> {
    let ([value], to) = (exactly(arguments)?, writable(receiver)?.array());
    if to.dtype() == DType::Bit && number::read(value)?.is_some_and(|bit| !matches!(bit.parts(), (0.0 | 1.0, 0.0))) {
        refuse!(Argument, "a Bit is 0 or 1, not {}", describe(value)?);
    }
    let scalar = to_element(to.dtype(), value)?;
    match to.is_whole() && !to.is_filled() {
        true => generate(&to, |engine, _, shape| engine.full(scalar, shape))?,
        false => with_engine(|engine| engine.store(&to, scalar.into()))?,
    }
    Ok(receiver)
}

fn swap(receiver: Value, arguments: &[Value]) -> Result<Value> {
    let [other] = exactly(arguments)?;
    let (first, second) = (writable(receiver)?.array(), writable(other)?.array());
    if first.dtype() != second.dtype() {
        refuse!(Cast, "swap! needs arrays of one class, but got {} and {}", first.dtype(), second.dtype());
    }
    with_engine(|engine| engine.swap(&first, &second)).map(|()| receiver)
}

/// Fills an array with what `make` gives for its dtype and shape.
pub fn generate(to: &Array, make: impl Fn(&mut Engine, DType, &[usize]) -> gpuarr_core::Result<Array>) -> Result<()> {
    let source = with_engine(|engine| make(engine, to.dtype(), to.shape()))?;
    with_engine(|engine| engine.store(to, (&source).into()))
}

pub fn define(registry: &Registry) -> Result<()> {
    registry.methods([("store", method(store)), ("fill", method(fill)), ("swap!", method(swap))])
}
