//! Views through index arrays. The indices are a snapshot, and the data stays aliased.

mod limits;
mod sample;

use gpuarr_core::layout::{broadcast_shapes, checked_size, row_major_strides};
use gpuarr_core::{DType, Dims, Error, Layout, Op, Result, Scalar, dims};
use smallvec::smallvec;

use crate::engine::Engine;
use crate::ir::argument::Arg;
use crate::ir::array::Array;
use crate::ir::statistic::index_dtype;
use crate::ir::view::{Pick, View, rescaled};

/// Indices on the GPU are used where they lie in an array of up to this many. A write to it then copies it all, which
/// takes no longer than the launch that is spared.
const MOST_HELD: usize = 1 << 18;

/// Whether a set of indices is known to have no repeats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Distinct {
    Yes,
    Unknown,
}

/// Where the index along one of a view's old axes comes from.
enum Source {
    /// It is the index along this new axis.
    Axis(usize),
    /// It is read from a table over the new axes. The scale is not yet set.
    Table(Pick),
}

fn integer(dtype: DType, value: i128) -> Arg<'static> {
    Arg::Scalar(Scalar::integer(dtype, value))
}

/// A layout that gives the same offset everywhere.
fn constant_layout(shape: &[usize], offset: isize) -> Layout {
    Layout { shape: dims(shape), strides: smallvec![0; shape.len()], offset }
}

/// A power of two that divides the offset of every element.
fn common_step(View { layout, picks, .. }: &View) -> isize {
    let steps = layout.strides.iter().chain(picks.iter().map(|pick| &pick.scale));
    1 << steps.fold(layout.offset | 16, |bits, step| bits | step).trailing_zeros()
}

/// The same elements in another shape, if strides can express that.
fn restrided(array: &Array, shape: &[usize]) -> Option<Array> {
    if array.is_contiguous() {
        let (strides, offset) = (row_major_strides(shape, array.dtype().size()), array.view.layout.offset);
        let layout = Layout { shape: dims(shape), strides, offset };
        return Some(array.viewed(View { layout, picks: Vec::new(), ..*array.view }));
    }
    let mut view = View::clone(&array.view);
    view.layout = view.layout.reshaped(shape)?;
    for pick in &mut view.picks {
        pick.layout = pick.layout.reshaped(shape)?;
    }
    Some(array.viewed(view))
}

/// The array's elements that one table picks, counting from the byte `start` of its cell.
fn through_pick(array: &Array, start: isize, pick: Pick, distinct: Distinct) -> Array {
    let repeats = array.view.repeats || (distinct == Distinct::Unknown && pick.layout.size() > 1);
    let layout = constant_layout(&pick.layout.shape, start);
    array.viewed(View { dtype: array.dtype(), layout, picks: vec![pick], repeats })
}

impl Engine {
    /// Replaces an axis with the axes of `indices`, which are integers that may count from the end.
    pub fn take(&mut self, array: &Array, axis: usize, indices: &Array) -> Result<Array> {
        let indices = self.checked_indices(indices, array.shape()[axis])?;
        self.take_checked(array, axis, &indices, Distinct::Unknown)
    }

    /// Takes elements by their row-major positions, which may count from the end. The result has the shape of `indices`.
    pub fn take_flat(&mut self, array: &Array, indices: &Array) -> Result<Array> {
        let indices = self.checked_indices(indices, array.size())?;
        self.take_flat_checked(array, &indices, Distinct::Unknown)
    }

    /// Takes the elements named by one index array per axis. These broadcast together to the shape of the result.
    pub fn at(&mut self, array: &Array, indices: &[&Array]) -> Result<Array> {
        assert_eq!(indices.len(), array.rank(), "one index array per axis");
        let checked = indices.iter().zip(array.shape()).map(|(indices, &len)| self.checked_indices(indices, len));
        let indices = checked.collect::<Result<Vec<_>>>()?;
        self.at_checked(array, &indices, Distinct::Unknown)
    }

    /// A view of the same elements, in row-major order, in another shape of the same size.
    pub fn view_as(&mut self, array: &Array, shape: &[usize]) -> Result<Array> {
        if checked_size(shape)? != array.size() {
            return Err(Error::Mismatch { op: "reshape", left: array.shape().to_vec(), right: shape.to_vec() });
        } else if let Some(view) = restrided(array, shape) {
            return Ok(view);
        }
        let unit = common_step(&array.view);
        let offsets = self.exec.offsets_now(&array.view, unit).map_or_else(|| self.offsets(array, unit), Ok)?;
        let offsets = self.reshape(&offsets, shape)?;
        self.through_offsets(array, &offsets, Distinct::Yes)
    }

    /// The array's elements that lie at these offsets in its cell, in multiples of its [`common_step`].
    fn through_offsets(&mut self, array: &Array, offsets: &Array, distinct: Distinct) -> Result<Array> {
        let scale = common_step(&array.view);
        let pick = Pick { scale, ..self.table(offsets, array.view.reach() / scale as usize)? };
        Ok(through_pick(array, 0, pick, distinct))
    }

    /// The offset of each element in its cell, as `Int64`, in multiples of `unit` bytes.
    pub(crate) fn offsets(&mut self, array: &Array, unit: isize) -> Result<Array> {
        let (View { layout, picks, .. }, dtype) = (&*array.view, DType::Int64);
        let mut offsets = self.full(Scalar::integer(dtype, (layout.offset / unit) as i128), array.shape())?;
        for (axis, &stride) in layout.strides.iter().enumerate().filter(|(_, stride)| **stride != 0) {
            let steps = self.along_axis(dtype, array.shape(), axis, stride / unit)?;
            offsets = self.apply(Op::Add, dtype, &[(&offsets).into(), (&steps).into()])?;
        }
        for Pick { table, layout, scale, .. } in picks {
            let entries = Array::of(table.clone(), &[table.size]).viewed(View::new(table.dtype, layout.clone()));
            let steps =
                self.apply(Op::Multiply, dtype, &[(&entries).into(), integer(dtype, (scale / unit) as i128)])?;
            offsets = self.apply(Op::Add, dtype, &[(&offsets).into(), (&steps).into()])?;
        }
        Ok(offsets)
    }

    /// The indices as `Int32` or `Int64` in `0..len`.
    fn checked_indices(&mut self, indices: &Array, len: usize) -> Result<Array> {
        if !indices.dtype().is_integer() {
            return Err(Error::Unsupported { op: "indexing", dtype: indices.dtype() });
        }
        let dtype = if indices.dtype() == DType::Int64 { DType::Int64 } else { index_dtype(len) };
        let indices = &self.frozen(indices)?;
        if indices.size() == 0 {
            return self.cast(indices, dtype);
        } else if indices.is_whole() {
            indices.cell.node()?.want(true);
        }
        let is_valid = |&(low, high): &(i128, i128)| low >= 0 && high < len as i128;
        let (low, high) = match self.limits(indices).filter(is_valid) {
            Some(limits) => limits,
            None => self.range_of_whole(indices)?.filter(is_valid).map_or_else(|| self.integer_range(indices), Ok)?,
        };
        if let Some(index) = [high, low].into_iter().find(|index| !(-(len as i128)..len as i128).contains(index)) {
            return Err(Error::Index { index, len });
        } else if low >= 0 {
            return if indices.dtype() == dtype { Ok(indices.clone()) } else { self.cast(indices, dtype) };
        }
        let is_negative = self.apply(Op::Less, dtype, &[indices.into(), integer(dtype, 0)])?;
        let from_end = self.apply(Op::Add, dtype, &[indices.into(), integer(dtype, len as i128)])?;
        self.select(dtype, (&is_negative).into(), (&from_end).into(), indices.into())
    }

    fn table(&mut self, entries: &Array, highest: usize) -> Result<Pick> {
        let (table, layout) =
            match self.is_part_on_gpu(entries) && entries.is_contiguous() && entries.cell.size <= MOST_HELD {
                true => (entries.cell.node()?, entries.view.layout.clone()),
                false => (
                    self.value_of(entries, entries.dtype())?,
                    Layout::contiguous(entries.shape(), entries.dtype().size())?,
                ),
            };
        self.evaluate_node(&table)?;
        Ok(Pick { layout, table, scale: 0, highest })
    }

    fn take_checked(&mut self, array: &Array, axis: usize, indices: &Array, distinct: Distinct) -> Result<Array> {
        let (before, after) = (&array.shape()[..axis], &array.shape()[axis + 1..]);
        let shape: Dims = before.iter().chain(indices.shape()).chain(after).copied().collect();
        checked_size(&shape)?;
        let mut pick = self.table(indices, array.shape()[axis].saturating_sub(1))?;
        let own = std::mem::replace(&mut pick.layout, constant_layout(&shape, 0));
        pick.layout.offset = own.offset;
        pick.layout.strides[axis..axis + own.rank()].copy_from_slice(&own.strides);
        let mut sources: Vec<Source> = (0..axis).map(Source::Axis).collect();
        sources.push(Source::Table(pick));
        sources.extend((axis + own.rank()..shape.len()).map(Source::Axis));
        self.reindex(array, &shape, &sources, if indices.size() <= 1 { Distinct::Yes } else { distinct })
    }

    pub(crate) fn take_flat_checked(&mut self, array: &Array, indices: &Array, distinct: Distinct) -> Result<Array> {
        if array.is_contiguous() && array.size() > 1 {
            let pick = Pick { scale: array.dtype().size() as isize, ..self.table(indices, array.size() - 1)? };
            return Ok(through_pick(array, array.view.layout.offset, pick, distinct));
        }
        let scale = common_step(&array.view);
        let offset_dtype = index_dtype(array.view.reach() / scale as usize + 1);
        if let Some(layout) = array.layout().map(|layout| rescaled(layout, |bytes| bytes / scale).merged())
            && layout.rank() > 1
            && let Some(offsets) =
                self.exec.locate_now(indices, &layout, constant_layout(indices.shape(), 0), offset_dtype)
        {
            return self.through_offsets(array, &offsets, distinct);
        } else if let Some(flat) = restrided(array, &[array.size()]) {
            return self.take_checked(&flat, 0, indices, distinct);
        }
        let (dtype, mut upper, mut by_axis) = (indices.dtype(), indices.clone(), Vec::new());
        for &len in array.shape()[1..].iter().rev() {
            let operands = [(&upper).into(), integer(dtype, len as i128)];
            by_axis.insert(0, self.apply(Op::Remainder, dtype, &operands)?);
            upper = self.apply(Op::Divide, dtype, &operands)?;
        }
        by_axis.insert(0, upper);
        if !array.view.picks.is_empty() {
            return self.at_checked(array, &by_axis, distinct);
        }
        // One table of offsets is less to write and to read than one for each axis.
        let (layout, dtype) = (&array.view.layout, offset_dtype);
        let mut offsets = self.full(Scalar::integer(dtype, (layout.offset / scale) as i128), indices.shape())?;
        for (along, stride) in by_axis.iter().zip(&layout.strides) {
            let steps = self.apply(Op::Multiply, dtype, &[along.into(), integer(dtype, (stride / scale) as i128)])?;
            offsets = self.apply(Op::Add, dtype, &[(&offsets).into(), (&steps).into()])?;
        }
        self.through_offsets(array, &offsets, distinct)
    }

    fn at_checked(&mut self, array: &Array, indices: &[Array], distinct: Distinct) -> Result<Array> {
        let shape =
            indices.iter().try_fold(Dims::new(), |shape, indices| broadcast_shapes("at", &shape, indices.shape()))?;
        let mut sources = Vec::new();
        for (indices, len) in indices.iter().zip(array.shape()) {
            let mut pick = self.table(indices, len.saturating_sub(1))?;
            pick.layout = pick.layout.broadcast(&shape).expect("the shapes broadcast together");
            sources.push(Source::Table(pick));
        }
        self.reindex(array, &shape, &sources, distinct)
    }

    /// Gives a view new axes, from which `sources` derives the index along each of the old ones.
    fn reindex(&mut self, array: &Array, shape: &[usize], sources: &[Source], distinct: Distinct) -> Result<Array> {
        let carry = |dtype: DType, old: &Layout| {
            let mut view = View::new(dtype, constant_layout(shape, old.offset));
            for (source, &stride) in sources.iter().zip(&old.strides).filter(|(_, stride)| **stride != 0) {
                match source {
                    Source::Axis(axis) => view.layout.strides[*axis] = stride,
                    Source::Table(pick) => view.picks.push(Pick { scale: stride, ..pick.clone() }),
                }
            }
            view
        };
        let mut view = carry(array.dtype(), &array.view.layout);
        view.repeats = array.view.repeats || distinct == Distinct::Unknown;
        for pick in array.view.picks.iter().filter(|_| !shape.contains(&0)) {
            view.picks.push(self.repick(pick, carry(pick.table.dtype, &pick.layout))?);
        }
        Ok(array.viewed(view))
    }

    /// The pick whose entries are a view of an older pick's table. If that view is itself indexed, it is gathered.
    fn repick(&mut self, old: &Pick, mut entries: View) -> Result<Pick> {
        if entries.picks.is_empty() {
            return Ok(Pick { layout: entries.layout, ..old.clone() });
        }
        let shape = entries.layout.shape.clone();
        for axis in 0..shape.len() {
            if entries.picks.iter().map(|pick| &pick.layout).chain([&entries.layout]).all(|it| it.strides[axis] == 0) {
                entries.change(|layout| layout.slice(axis, 0, 1, 1))?;
            }
        }
        let picked = Array::of(old.table.clone(), &[old.table.size]).viewed(entries);
        let pick = self.table(&picked, old.highest)?;
        let layout = pick.layout.broadcast(&shape).expect("only axes of length 1 differ");
        Ok(Pick { layout, scale: old.scale, ..pick })
    }
}
