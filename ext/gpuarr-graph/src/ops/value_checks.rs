//! Checks on the values of integer arrays. Each waits for the device once, and is remembered until the array is written.

use gpuarr_core::backend::Flat;
use gpuarr_core::{DType, Device, Error, Reduction, Result, Scalar};

use crate::engine::Engine;
use crate::exec::immediate::with_flat;
use crate::ir::argument::Arg;
use crate::ir::array::Array;
use crate::ir::history::Facts;
use crate::ir::node::Node;
use crate::ir::statistic::Statistic;

/// The GPU goes through this many elements in about the time that waiting for it takes.
const MOST_SCANNED: usize = 1 << 22;

fn integers(ends: [Scalar; 2]) -> (i128, i128) {
    ends.map(|end| end.number().truncate(end.dtype())).into()
}

impl Engine {
    /// The lowest and highest element of an integer or `Bit` array that is not empty.
    pub fn integer_range(&mut self, array: &Array) -> Result<(i128, i128)> {
        if array.dtype().range().is_none() {
            return Err(Error::Unsupported { op: "indexing", dtype: array.dtype() });
        }
        let find = |engine: &mut Engine| engine.minmax_all(array, false).map(integers);
        self.range_at_hand(array).map_or_else(|| self.remember(array, |checks| &mut checks.range, find), Ok)
    }

    /// The same, if the elements are few and on the host.
    pub(super) fn range_at_hand(&self, array: &Array) -> Option<(i128, i128)> {
        let extreme = |highest, elements: Flat| {
            let reduction = Reduction::Extreme { highest, propagate_nan: false };
            self.memory().devices.host.reduce_flat(reduction, array.dtype(), array.size(), elements)
        };
        with_flat(array, |elements| Some([extreme(false, elements)?, extreme(true, elements)?])).map(integers)
    }

    /// The range of all that the cell of an array on the GPU holds, if that is no dearer to find than the array's own.
    /// It then answers for other parts too, such as the later batches of a shuffled order.
    pub(super) fn range_of_whole(&mut self, array: &Array) -> Result<Option<(i128, i128)>> {
        if !self.is_part_on_gpu(array) || array.cell.size > MOST_SCANNED.max(4 * array.size()) {
            return Ok(None);
        }
        self.integer_range(&Array::of(array.cell.node()?, &[array.cell.size])).map(Some)
    }

    /// Whether an array is a strided part of a value that the GPU alone has stored.
    pub(super) fn is_part_on_gpu(&self, array: &Array) -> bool {
        let is_there = |node: &Node| !node.is_pending() && node.whereabouts.is_away_from(Device::Cpu);
        array.is_typed() && !array.is_whole() && array.cell.peek().is_some_and(|node| is_there(&node))
    }

    /// Whether a divisor that is not empty has an element that is 0 once cast to the integer type `dtype`.
    pub(crate) fn has_zero(&mut self, divisor: Arg, dtype: DType) -> Result<bool> {
        let array = match divisor {
            Arg::Scalar(scalar) => return Ok(scalar.cast(dtype).is_zero()),
            Arg::Array(array) if array.dtype().range().is_some() && array.dtype().size() <= dtype.size() => array,
            Arg::Array(array) => &self.cast(array, dtype)?,
        };
        let size = array.dtype().size();
        let scan = |elements: Flat| match elements {
            Flat::Elements(buffer, offset) => Some(buffer.with_bytes(offset, array.size() * size, |bytes| {
                bytes.chunks_exact(size).any(|element| element.iter().all(|&byte| byte == 0))
            })),
            Flat::Scalar(_) => None,
        };
        with_flat(array, scan).map_or_else(
            || {
                self.remember(
                    array,
                    |checks| &mut checks.has_zero,
                    |engine| {
                        let nonzero = engine.cast(array, DType::Bit)?;
                        Ok(engine.reduce_all(Statistic::Min, &nonzero, false)?.is_zero())
                    },
                )
            },
            Ok,
        )
    }

    fn remember<T: Copy>(
        &mut self,
        array: &Array,
        fact: fn(&mut Facts) -> &mut Option<T>,
        find: impl FnOnce(&mut Engine) -> Result<T>,
    ) -> Result<T> {
        if !array.is_typed() || array.is_pinned() {
            return find(self);
        }
        // While the node is held, a write from another thread changes a copy.
        let (node, layout) = (array.cell.node()?, &array.view.layout);
        let mut checks = node.checks.take().unwrap_or_default();
        let known = fact(if array.is_whole() {
            &mut checks.whole
        } else {
            checks.part.take_if(|(own, _)| own != layout);
            &mut checks.part.get_or_insert_with(|| (layout.clone(), Facts::default())).1
        });
        let value = *known.insert(known.map_or_else(|| find(self), Ok)?);
        node.checks.replace(Some(checks));
        Ok(value)
    }
}
