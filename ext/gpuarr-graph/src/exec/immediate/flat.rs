//! Small host operands as the contiguous elements that a shortcut reads.

use gpuarr_core::backend::Flat;
use gpuarr_core::layout::is_same_shape;
use gpuarr_core::{Buffer, DType, Device, HostBackend};

use super::moves::Walk;
use super::{MODEST, SMALL};
use crate::ir::array::Array;
use crate::ir::node::Operand;
use crate::ops::elementwise::Arg;

/// Calls `read` with the elements of a modest, contiguous array that is stored on the host.
#[inline]
pub fn with_flat<T>(array: &Array, read: impl FnOnce(Flat) -> Option<T>) -> Option<T> {
    if !(1..=MODEST).contains(&array.size()) || !array.is_typed() || !array.is_contiguous() {
        return None;
    }
    let node = array.cell.peek()?;
    let buffer = node.buffer(Device::Cpu)?;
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

/// Calls `read` with an operand of `dtype` that is a scalar, or contiguous in a node that is stored on the host.
#[inline]
pub fn with_operand<T>(operand: &Operand, dtype: DType, read: impl FnOnce(Flat) -> Option<T>) -> Option<T> {
    match operand {
        Operand::Scalar(scalar) => read(Flat::Scalar(scalar.cast(dtype))),
        Operand::Elements(node, layout) if node.dtype == dtype => {
            let start = layout.as_ref().map_or(Some(0), |layout| layout.is_contiguous(1).then_some(layout.offset))?;
            read(Flat::Elements(&*node.buffer(Device::Cpu)?, start as usize * dtype.size()))
        }
        _ => None,
    }
}

/// A contiguous copy of an array that is on the host, broadcast to `shape` and cast to `dtype`.
#[inline(never)]
pub fn laid_out(host: &'static dyn HostBackend, array: &Array, shape: &[usize], dtype: DType) -> Option<Buffer> {
    let (own, size) = (array.dtype(), shape.iter().try_fold(1usize, |size, &len| size.checked_mul(len))?);
    if size > SMALL || own != array.cell.dtype {
        return None;
    }
    let node = array.cell.peek()?;
    let from = node.buffer(Device::Cpu)?;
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
