//! The user's own kernels. The Ruby side has checked the arguments against the parameters, and written the source.

use std::ffi::CString;

use gpuarr_core::layout::broadcast_shapes;
use gpuarr_core::plan::Raw;
use gpuarr_core::{DType, Dims, Plan};
use gpuarr_graph::{Argument, Array, KernelCall, Loan, Reduced};
use magnus::prelude::*;
use magnus::{RArray, RString, Value};

use crate::convert::arguments::{self, elements, exactly, narray, settled};
use crate::convert::number::to_element;
use crate::methods::instance::{check_writable, wrap};
use crate::methods::reduce::axes_of;
use crate::ruby::entry::method;
use crate::ruby::value::{nil, ruby, with_string};
use crate::runtime::classes::{Registry, numeric_class};
use crate::runtime::error::{OrRaise, Result, refuse};
use crate::runtime::guard::with_engine;

/// The items of an Array that the caller's own arguments keep alive.
fn items(list: Value) -> Result<impl Iterator<Item = Value>> {
    RArray::try_convert(list).map(elements)
}

fn fields<const N: usize>(list: Value) -> Result<[Value; N]> {
    exactly(&items(list)?.collect::<Dims<Value>>())
}

fn text(string: Value) -> Result<String> {
    Ok(with_string(RString::try_convert(string)?, |bytes| String::from_utf8_lossy(bytes).into_owned()))
}

/// Arrays that are lent by address. A view that has none lends a copy, which is stored back if it was written.
struct Loans {
    lent: Vec<Loan>,
    returns: Vec<(Array, Array)>,
}

impl Loans {
    /// Each entry is an array, whether it is written, and the alignment that its address needs.
    fn new(list: Value) -> Result<Loans> {
        let mut loans = Loans { lent: Vec::new(), returns: Vec::new() };
        for entry in items(list)? {
            let [array, is_written, alignment] = fields(entry)?;
            let (source, is_written) = (narray(array)?, is_written.to_bool());
            if is_written {
                check_writable(source)?;
            }
            let mut array = source.array().clone();
            if !array.is_addressable(arguments::size(alignment)?) {
                let copy = match is_written && !array.is_filled() {
                    true => Array::unfilled(array.dtype(), array.shape()).or_raise()?,
                    false => with_engine(|engine| engine.copy(&array))?,
                };
                let view = std::mem::replace(&mut array, copy.clone());
                loans.returns.extend(is_written.then_some((view, copy)));
            }
            loans.lent.push(Loan { array, is_written });
        }
        Ok(loans)
    }

    fn give_back(self) -> Result<()> {
        self.returns.iter().try_for_each(|(view, copy)| with_engine(|engine| engine.store(view, copy.into())))
    }
}

/// An array to broadcast, the number of a loan, or a class with a number to convert to it.
fn argument(value: Value) -> Result<Argument> {
    if let Some(array) = settled(value)? {
        return Ok(Argument::Elements(array.array().clone()));
    } else if RArray::from_value(value).is_none() {
        return arguments::size(value).map(Argument::Address);
    }
    let [class, number] = fields(value)?;
    to_element(numeric_class(class)?.1, number).map(Argument::Scalar)
}

/// Takes the text, the arguments, the loans, the outputs' classes, the shape or `nil`, and for a reduction its
/// `axis:`, its `keepdims:` and whether it counts positions.
fn with_call<T>(given: &[Value], work: impl FnOnce(&KernelCall) -> Result<T>) -> Result<(T, Loans)> {
    let [source, listed, loans, classes, shape, reduction] = exactly(given)?;
    let listed: Vec<Argument> = items(listed)?.map(argument).collect::<Result<_>>()?;
    let outputs: Vec<DType> = items(classes)?.map(|class| Ok(numeric_class(class)?.1)).collect::<Result<_>>()?;
    let wanted = shape.to_bool().then(|| arguments::shape(&[shape])).transpose()?;
    let mut shape = wanted.clone().unwrap_or_default();
    for argument in &listed {
        if let Argument::Elements(array) = argument {
            shape = broadcast_shapes("kernel", &shape, array.shape()).or_raise()?;
        }
    }
    if let Some(wanted) = wanted.filter(|wanted| *wanted != shape) {
        refuse!(Shape, "kernel: the arguments broadcast to {shape:?}, but the outputs have shape {wanted:?}");
    }
    let reduced = reduction.to_bool().then(|| {
        let [axis, keepdims, positions] = fields(reduction)?;
        let axes = axes_of(ruby().ary_new().as_value(), axis, shape.len(), 0)?;
        Result::Ok(Reduced { axes, keepdims: keepdims.to_bool(), counts_positions: positions.to_bool() })
    });
    let (reduced, loans, text) = (reduced.transpose()?, Loans::new(loans)?, &text(source)?);
    let call = KernelCall { text, arguments: &listed, loans: &loans.lent, outputs: &outputs, shape: &shape, reduced };
    Ok((work(&call)?, loans))
}

fn run_kernel(_: Value, arguments: &[Value]) -> Result<Value> {
    let (results, loans) = with_call(arguments, |call| with_engine(|engine| engine.run_custom(call)))?;
    loans.give_back()?;
    arguments::list_of(results.into_iter().map(wrap))
}

fn check_kernel(_: Value, arguments: &[Value]) -> Result<Value> {
    let check = |call: &KernelCall| with_engine(|engine| gpuarr_cuda::check(&engine.plan_custom(call)?));
    Ok(ruby().str_new(&with_call(arguments, check)?.0).as_value())
}

fn raw(source: Value, name: Value) -> Result<Raw> {
    let Ok(name) = CString::new(text(name)?) else { refuse!(Argument, "a kernel's name has no NUL") };
    let (parameters, addresses) = (Vec::new(), Vec::new());
    Ok(Raw { source: text(source)?, name, blocks: [1; 3], threads: [1; 3], shared: 0, parameters, addresses })
}

/// The geometry is the grid, the block and the shared bytes. Each offset is that of a loan's parameter.
fn run_raw_kernel(_: Value, arguments: &[Value]) -> Result<Value> {
    let [source, name, geometry, parameters, loans, offsets] = exactly(arguments)?;
    let [x, y, z, width, height, depth, shared] = <[u32; 7]>::try_convert(geometry)?;
    let parameters = with_string(RString::try_convert(parameters)?, <[u8]>::to_vec);
    let plan = Raw { blocks: [x, y, z], threads: [width, height, depth], shared, parameters, ..raw(source, name)? };
    let offsets: Vec<usize> = items(offsets)?.map(arguments::size).collect::<Result<_>>()?;
    let loans = Loans::new(loans)?;
    with_engine(|engine| engine.run_raw(&plan, &loans.lent, &offsets))?;
    loans.give_back().map(|()| nil())
}

fn check_raw_kernel(_: Value, arguments: &[Value]) -> Result<Value> {
    let [source, name] = exactly(arguments)?;
    let plan = Plan::Raw(Box::new(raw(source, name)?));
    Ok(ruby().str_new(&with_engine(|_| gpuarr_cuda::check(&plan))?).as_value())
}

fn require_gpu(_: Value, arguments: &[Value]) -> Result<Value> {
    let [name] = exactly(arguments)?;
    let name = text(name)?;
    with_engine(|engine| engine.require_gpu(&name)).map(|()| nil())
}

pub fn define(registry: &Registry) -> Result<()> {
    registry.primitives([
        ("run_kernel", method(run_kernel)),
        ("check_kernel", method(check_kernel)),
        ("run_raw_kernel", method(run_raw_kernel)),
        ("check_raw_kernel", method(check_raw_kernel)),
        ("require_gpu", method(require_gpu)),
    ])
}
