//! Small host operands as the contiguous elements that a shortcut reads.

use std::cell::Ref;

use gpuarr_core::backend::{Flat, SMALL};
use gpuarr_core::layout::{is_same_shape, row_major_strides, size_of_shape};
use gpuarr_core::{Buffer, DType, Dims, HostBackend, Layout, Scalar};

use super::MODEST;
use super::moves::Walk;
use crate::ir::argument::Arg;
use crate::ir::array::Array;
use crate::ir::op::Operand;
use crate::ir::view::View;

/// Calls `read` with the elements of a modest, contiguous array that is stored on the host.
#[inline]
pub fn with_flat<T>(array: &Array, read: impl FnOnce(Flat) -> Option<T>) -> Option<T> {
    if !(1..=MODEST).contains(&array.size()) || !array.is_typed() || !array.is_contiguous() {
        return None;
    }
    let node = array.cell.peek()?;
    let buffer = node.on_host()?;
    read(Flat::Elements(&buffer, array.view.layout.offset as usize))
}

/// Calls `read` with an argument that is on the host, broadcast to `shape` and cast to `dtype`.
#[inline]
pub fn with_argument<T>(
    host: &'static dyn HostBackend,
    argument: Arg,
    shape: &[usize],
    dtype: DType,
    read: impl FnOnce(Flat) -> Option<T>,
) -> Option<T> {
    match argument {
        Arg::Scalar(scalar) => read(Flat::Scalar(scalar.cast(dtype))),
        Arg::Array(array) if is_same_shape(array.shape(), shape) && array.dtype() == dtype && array.is_contiguous() => {
            with_flat(array, read)
        }
        Arg::Array(array) if array.rank() == 0 => read(Flat::Scalar(array.uniform_value()?.cast(dtype))),
        Arg::Array(array) => read(Flat::Elements(&laid_out(host, array, shape, dtype)?, 0)),
    }
}

/// An operand of an expression, in its own memory or in a copy.
pub enum Contiguous<'a> {
    Scalar(Scalar),
    Borrowed(Ref<'a, Buffer>, usize),
    Copied(Buffer),
}

impl<'a> Contiguous<'a> {
    /// An operand of `shape` that is on the host, with the `reduced` axes last.
    #[inline]
    pub fn of(host: &'static dyn HostBackend, operand: &'a Operand, shape: &[usize], reduced: u64) -> Option<Self> {
        let (node, layout) = match operand {
            Operand::Scalar(scalar) => return Some(Contiguous::Scalar(*scalar)),
            // A program counts the positions by itself.
            Operand::Position => return Some(Contiguous::Scalar(Scalar::of(DType::Int64, 0i64))),
            Operand::Ramp(_) => return None,
            Operand::Elements(node, layout) => (node, layout.as_deref()),
        };
        let (buffer, unit) = (node.on_host()?, node.dtype.size());
        let are_last = reduced == 0 || reduced == (1 << shape.len()) - (1 << reduced.trailing_zeros());
        if are_last && layout.is_none_or(|layout| layout.is_contiguous(1)) {
            return Some(Contiguous::Borrowed(buffer, layout.map_or(0, |layout| layout.offset as usize * unit)));
        }
        let size = Some(size_of_shape(shape)).filter(|&size| size <= SMALL)?;
        let mut turned = Layout {
            shape: Dims::new(),
            strides: Dims::new(),
            offset: layout.map_or(0, |it| it.offset * unit as isize),
        };
        let own = layout.is_none().then(|| row_major_strides(shape, 1));
        let strides = layout.map(|layout| &layout.strides).or(own.as_ref())?;
        let those = |bit| (0..shape.len()).filter(move |axis| reduced >> axis & 1 == bit);
        for axis in those(0).chain(those(1)) {
            turned.shape.push(shape[axis]);
            turned.strides.push(strides[axis] * unit as isize);
        }
        let view = View::new(node.dtype, turned);
        let (walk, copy) = (Walk::of(&view)?, host.allocate(size * unit).ok()?);
        walk.collect(&buffer, &copy);
        Some(Contiguous::Copied(copy))
    }

    #[inline]
    pub fn flat(&self) -> Flat<'_> {
        match self {
            Contiguous::Scalar(scalar) => Flat::Scalar(*scalar),
            Contiguous::Borrowed(buffer, offset) => Flat::Elements(buffer, *offset),
            Contiguous::Copied(buffer) => Flat::Elements(buffer, 0),
        }
    }
}

/// A contiguous copy of an array that is on the host, broadcast to `shape` and cast to `dtype`.
#[inline(never)]
pub fn laid_out(host: &'static dyn HostBackend, array: &Array, shape: &[usize], dtype: DType) -> Option<Buffer> {
    let (own, size) = (array.dtype(), shape.iter().try_fold(1usize, |size, &len| size.checked_mul(len))?);
    // A loop reads a strided view in place, but an indexed one has to be gathered anyway.
    let most = if array.is_typed() || own != dtype { SMALL } else { MODEST };
    if size > most || own != array.cell.dtype {
        return None;
    }
    let node = array.cell.peek()?;
    let from = node.on_host()?;
    let cast = |elements: Flat| {
        host.allocate(size * dtype.size()).ok().filter(|to| host.cast_flat(own, dtype, size, elements, to))
    };
    let stretched = &mut None;
    let walk = Walk::of(match is_same_shape(array.shape(), shape) {
        true if size > 0 && own != dtype && array.is_contiguous() => {
            return cast(Flat::Elements(&from, array.view.layout.offset as usize));
        }
        true => &array.view,
        false => {
            let stretched = stretched.insert(array.clone());
            stretched.broadcast(shape).ok()?;
            &stretched.view
        }
    })?;
    let copy = host.allocate(size * own.size()).ok()?;
    walk.collect(&from, &copy);
    if own == dtype { Some(copy) } else { cast(Flat::Elements(&copy, 0)) }
}
