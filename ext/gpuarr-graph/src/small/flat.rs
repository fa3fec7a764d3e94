//! Small host operands as the contiguous elements that a shortcut reads.

use gpuarr_core::backend::Flat;
use gpuarr_core::layout::is_same_shape;
use gpuarr_core::{Buffer, DType, Device, HostBackend, Layout, Scalar};

use super::{MODEST, SMALL};
use crate::array::Array;
use crate::elementwise::Arg;
use crate::node::Operand;

/// Up to this many elements, rearranging them one by one is quicker than planning a loop.
pub const TINY: usize = 256;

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
    let is_flat = array.shape() == shape && array.is_contiguous();
    if !(1..=if is_flat { SMALL } else { TINY }).contains(&size) || !array.is_typed() {
        return None;
    }
    let node = array.cell.peek()?;
    let from = node.buffer(Device::Cpu)?;
    let cast = |elements: Flat| {
        host.allocate(size * dtype.size()).ok().filter(|to| host.cast_flat(own, dtype, size, elements, to))
    };
    if is_flat && own != dtype {
        return cast(Flat::Elements(&from, array.view.layout.offset as usize));
    }
    let (layout, copy) = (array.view.layout.broadcast(shape)?, host.allocate(size * own.size()).ok()?);
    from.with_bytes(0, from.len(), |from| {
        copy.with_bytes_mut(0, copy.len(), |to| move_runs(&layout, own.size(), |at, next| (at, next), from, to));
    });
    if own == dtype { Some(copy) } else { cast(Flat::Elements(&copy, 0)) }
}

/// Writes contiguous elements, or one value throughout, to those of a layout.
pub fn spread(source: Flat, layout: &Layout, size: usize, to: &mut [u8]) {
    match source {
        Flat::Scalar(scalar) if layout.is_contiguous(size) => {
            fill(&mut to[layout.offset as usize..][..layout.size() * size], scalar);
        }
        Flat::Scalar(scalar) => move_runs(layout, size, |at, _| (0, at), scalar.bytes(), to),
        Flat::Elements(buffer, offset) => buffer.with_bytes(offset, layout.size() * size, |from| {
            move_runs(layout, size, |at, next| (next, at), from, to);
        }),
    }
}

/// Repeats a value through `bytes`, doubling the filled part each time.
pub fn fill(bytes: &mut [u8], value: Scalar) {
    let mut filled = value.bytes().len().min(bytes.len());
    bytes[..filled].copy_from_slice(&value.bytes()[..filled]);
    while filled < bytes.len() {
        let more = filled.min(bytes.len() - filled);
        bytes.copy_within(..more, filled);
        filled += more;
    }
}

/// Copies each element of a layout. `route` turns its offset there, and in a contiguous copy, into offsets in `from`
/// and `to`.
#[inline(always)]
fn move_runs(layout: &Layout, size: usize, route: impl Fn(usize, usize) -> (usize, usize), from: &[u8], to: &mut [u8]) {
    if layout.is_contiguous(size) {
        let ((source, target), len) = (route(layout.offset as usize, 0), layout.size() * size);
        return to[target..target + len].copy_from_slice(&from[source..source + len]);
    }
    let (&len, outer) = layout.shape.split_last().expect("a layout with no axes is contiguous");
    let (step, mut next) = (layout.strides[outer.len()], 0);
    for_each_offset(outer, &layout.strides, layout.offset, &mut |start| {
        let mut run = |size: usize| {
            for index in 0..len as isize {
                let (source, target) = route((start + index * step) as usize, next);
                to[target..target + size].copy_from_slice(&from[source..source + size]);
                next += size;
            }
        };
        // A constant size makes each copy one instruction.
        match size {
            4 => run(4),
            8 => run(8),
            other => run(other),
        }
    });
}

fn for_each_offset(shape: &[usize], strides: &[isize], offset: isize, visit: &mut impl FnMut(isize)) {
    match shape.split_first() {
        Some((&len, inner)) => {
            (0..len as isize)
                .for_each(|index| for_each_offset(inner, &strides[1..], offset + index * strides[0], visit));
        }
        None => visit(offset),
    }
}
