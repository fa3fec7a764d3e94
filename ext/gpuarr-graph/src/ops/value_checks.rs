//! Checks on the values of integer arrays. Each waits for the device once, and is remembered until the array is written.

use gpuarr_core::backend::Flat;
use gpuarr_core::{DType, Error, Reduction, Result};

use crate::engine::Engine;
use crate::exec::immediate::with_flat;
use crate::ir::argument::Arg;
use crate::ir::array::Array;
use crate::ir::history::ValueChecks;
use crate::ir::statistic::Statistic;

impl Engine {
    /// The lowest and highest element of an integer or `Bit` array that is not empty.
    pub fn integer_range(&mut self, array: &Array) -> Result<(i128, i128)> {
        let (host, dtype, size) = (self.memory().devices.host, array.dtype(), array.size());
        if dtype.range().is_none() {
            return Err(Error::Unsupported { op: "indexing", dtype });
        }
        let extreme = |highest, elements: Flat| {
            host.reduce_flat(Reduction::Extreme { highest, propagate_nan: false }, dtype, size, elements)
        };
        let integers = |ends: [gpuarr_core::Scalar; 2]| ends.map(|end| end.number().truncate(dtype)).into();
        match with_flat(array, |elements| Some([extreme(false, elements)?, extreme(true, elements)?])) {
            Some(ends) => Ok(integers(ends)),
            None => {
                self.remember(array, |checks| &mut checks.range, |engine| engine.minmax_all(array, false).map(integers))
            }
        }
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
        fact: fn(&mut ValueChecks) -> &mut Option<T>,
        find: impl FnOnce(&mut Engine) -> Result<T>,
    ) -> Result<T> {
        if !array.is_typed() || array.is_pinned() {
            return find(self);
        }
        // While the node is held, a write from another thread changes a copy.
        let (node, layout) = (array.cell.node()?, &array.view.layout);
        let known = node.checks.take().filter(|checks| checks.layout == *layout);
        let mut checks =
            known.unwrap_or_else(|| Box::new(ValueChecks { layout: layout.clone(), range: None, has_zero: None }));
        let value = fact(&mut checks).map_or_else(|| find(self), Ok)?;
        *fact(&mut checks) = Some(value);
        node.checks.replace(Some(checks));
        Ok(value)
    }
}
