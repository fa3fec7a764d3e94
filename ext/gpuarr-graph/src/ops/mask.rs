//! Selecting by a `Bit` mask. Counting the selected elements means waiting for the device, so it is put off: a
//! selection that is only filled or reduced is never counted.

use gpuarr_core::plan::Compact;
use gpuarr_core::{DType, Error, Plan, Result, Scalar};

use super::call::Inputs;
use super::index::Distinct;
use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::slicing::all_axes;
use crate::ir::statistic::{Reducer, Second, Statistic, index_dtype};
use crate::placement::Work;

/// The live elements of an array at the positions where a mask was set when the selection was made.
#[derive(Clone)]
pub struct Selection {
    array: Array,
    mask: Array,
}

impl Selection {
    /// The array that the elements belong to.
    pub fn array(&self) -> &Array {
        &self.array
    }
}

impl Engine {
    /// Selects by a mask of the array's size, both taken in row-major order.
    pub fn selection(&mut self, array: &Array, mask: &Array) -> Result<Selection> {
        if mask.size() != array.size() {
            return Err(Error::Mismatch { op: "mask", left: array.shape().to_vec(), right: mask.shape().to_vec() });
        }
        Ok(Selection { array: array.clone(), mask: Array::of(self.value_of(mask, DType::Bit)?, array.shape()) })
    }

    /// The selected elements as a one-dimensional view.
    pub fn resolve(&mut self, selection: &Selection) -> Result<Array> {
        let positions = self.nonzero(&selection.mask, true)?;
        self.take_flat_checked(&selection.array, &positions, Distinct::Yes)
    }

    /// Writes one value to every selected element.
    pub fn fill_selection(&mut self, selection: &Selection, value: Scalar) -> Result<()> {
        let Selection { array, mask } = selection;
        if array.is_typed() && array.is_filled() && !array.view.repeats {
            let _lock = array.cell.lock(self.memory().call)?;
            let blend = self.select(array.dtype(), mask.into(), value.into(), array.into())?;
            self.store_temporary(array, &blend)
        } else {
            let selected = self.resolve(selection)?;
            self.store(&selected, value.into())
        }
    }

    /// [`reduce_all`](Engine::reduce_all) of the selected elements, with the mask as a predicate where it can be one.
    pub fn reduce_selection(&mut self, statistic: Statistic, selection: &Selection, nan: bool) -> Result<Scalar> {
        let Selection { array, mask } = selection;
        if !statistic.takes_mask() {
            let selected = self.resolve(selection)?;
            return self.reduce_all(statistic, &selected, nan);
        }
        let (axes, shape) = (all_axes(array.rank()), array.shape());
        let masked = Reducer { statistic, axes, nan, second: Second::Mask };
        let any = Reducer { statistic: Statistic::Max, axes, nan: false, second: Second::None };
        let [value, any] = self.read_reductions([(masked, 0..2), (any, 1..2)], &[array.into(), mask.into()], shape)?;
        if any.is_zero() { Err(Error::EmptyReduction { op: statistic.name(), shape: vec![0] }) } else { Ok(value) }
    }

    /// The row-major positions at which a `Bit` array is `wanted`. It waits for their count.
    pub fn nonzero(&mut self, mask: &Array, wanted: bool) -> Result<Array> {
        let (len, dtype) = (mask.size(), index_dtype(mask.size()));
        if len == 0 {
            return self.full(Scalar::integer(dtype, 0), &[0]);
        } else if let Some(positions) = self.exec.nonzero_now(mask, wanted) {
            return Ok(positions);
        }
        let mask = Array::of(self.value_of(mask, DType::Bit)?, &[len]);
        let node = mask.cell.node()?;
        node.want(true);
        let set = self.reduce_all(Statistic::Sum, &mask, false)?.get::<i64>() as usize;
        let count = if wanted { set } else { len - set };
        if count == 0 {
            return self.full(Scalar::integer(dtype, 0), &[0]);
        }
        let mut inputs = Inputs::default();
        let plan = Compact { len, mask: inputs.add(node, 0), wanted, count, dtype, to: inputs.result() };
        self.call(Plan::Compact(plan), inputs, Work::of(len, dtype, 2), dtype, &[count])
    }
}
