//! Selecting by a `Bit` mask. Counting the selected elements means waiting for the device, so it is put off: a
//! selection that is only filled, updated or reduced is never counted.

use std::cell::{OnceCell, RefCell};
use std::rc::{Rc, Weak};

use gpuarr_core::backend::SMALL;
use gpuarr_core::plan::Compact;
use gpuarr_core::{DType, Device, Error, Op, Plan, Result, Scalar};

use super::call::Inputs;
use super::index::Distinct;
use crate::engine::Engine;
use crate::exec::Fusion;
use crate::ir::argument::Arg;
use crate::ir::array::Array;
use crate::ir::slicing::all_axes;
use crate::ir::statistic::{Reducer, Second, Statistic, index_dtype};
use crate::placement::Work;

const MOST_OPS: usize = 8;
/// A mask is sparse if it selects fewer than one element in this many.
const SPARSE: usize = 32;

/// The live elements of an array at the positions where a mask was set when the selection was made, or else the result
/// of arithmetic on those.
#[derive(Clone)]
pub struct Selection(Rc<Parts>);

pub struct Parts {
    array: Array,
    mask: Array,
    /// Each op with its second operand. If there are any, the two arrays are copies.
    then: Vec<(Op, Scalar)>,
    /// Once the ops have been applied, the copies are let go.
    result: OnceCell<Array>,
}

/// The selections with arithmetic that have been made since the last collection.
#[derive(Default)]
pub struct Mapped(RefCell<Vec<Weak<Parts>>>);

impl Selection {
    fn new(array: Array, mask: Array, then: Vec<(Op, Scalar)>) -> Selection {
        Selection(Rc::new(Parts { array, mask, then, result: OnceCell::new() }))
    }

    /// The array that the elements belong to.
    pub fn array(&self) -> &Array {
        &self.0.array
    }

    pub fn is_view(&self) -> bool {
        self.0.then.is_empty()
    }
}

impl Mapped {
    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }
}

impl Engine {
    /// Selects by a mask of the array's size, both taken in row-major order.
    pub fn selection(&mut self, array: &Array, mask: &Array) -> Result<Selection> {
        if mask.size() != array.size() {
            return Err(Error::Mismatch { op: "mask", left: array.shape().to_vec(), right: mask.shape().to_vec() });
        }
        Ok(Selection::new(array.clone(), Array::of(self.value_of(mask, DType::Bit)?, array.shape()), Vec::new()))
    }

    /// The result of an op on the selected elements and a scalar of their dtype, unless counting them first is better.
    /// It is only worth putting off what is cheap and cannot fail.
    pub fn map_selection(&mut self, selection: &Selection, op: Op, scalar: Scalar) -> Result<Option<Selection>> {
        let Parts { array, mask, then, .. } = &*selection.0;
        let is_cheap =
            matches!(op, Op::Add | Op::Subtract | Op::Multiply) || (op == Op::Divide && array.dtype().is_float());
        if !is_cheap
            || then.len() >= MOST_OPS
            || !array.is_filled()
            || array.size() <= SMALL
            || !array.is_typed()
            || self.fusion() == Fusion::Off
            || self.is_sparse_on_host(mask)?
        {
            return Ok(None);
        }
        let mapped = Selection::new(self.copy(array)?, mask.detached()?, [then, &[(op, scalar)][..]].concat());
        self.runtime.recorder.mapped.0.borrow_mut().push(Rc::downgrade(&mapped.0));
        Ok(Some(mapped))
    }

    /// Whether a mask that the host has at hand selects so little that a pass over the whole array would be waste.
    fn is_sparse_on_host(&mut self, mask: &Array) -> Result<bool> {
        if mask.is_pending() || self.device_of(mask) != Device::Cpu {
            return Ok(false);
        }
        Ok((self.reduce_all(Statistic::Sum, mask, false)?.get::<i64>() as usize) < mask.size() / SPARSE)
    }

    /// After a collection: computes the selections with arithmetic that are still alive, which each keep a whole array.
    pub(crate) fn resolve_survivors(&mut self) -> Result<()> {
        let listed = self.runtime.recorder.mapped.0.take();
        listed.iter().filter_map(Weak::upgrade).try_for_each(|parts| {
            let result = self.resolve(&Selection(parts))?;
            self.evaluate(&result)
        })
    }

    fn mapped(&mut self, array: Array, then: &[(Op, Scalar)]) -> Result<Array> {
        then.iter().try_fold(array, |it, &(op, scalar)| self.apply(op, it.dtype(), &[(&it).into(), scalar.into()]))
    }

    /// The selected elements in one dimension.
    pub fn resolve(&mut self, selection: &Selection) -> Result<Array> {
        let Parts { array, mask, then, result } = &*selection.0;
        if let Some(result) = result.get() {
            return Ok(result.clone());
        }
        // Another thread may finish first, and let go of the copies.
        let source = if then.is_empty() { array.clone() } else { array.detached()? };
        let positions = self.nonzero(mask, true)?;
        let selected = self.take_flat_checked(&source, &positions, Distinct::Yes)?;
        if then.is_empty() {
            return Ok(selected);
        }
        let mapped = self.mapped(selected, then)?;
        [array, mask].iter().for_each(|copy| copy.cell.bind(None));
        Ok(result.get_or_init(|| mapped).clone())
    }

    /// Writes one value to every selected element.
    pub fn fill_selection(&mut self, selection: &Selection, value: Scalar) -> Result<()> {
        if !self.blend(selection, value.into())? {
            let selected = self.resolve(selection)?;
            self.store(&selected, value.into())?;
        }
        Ok(())
    }

    /// Writes one selection to another without counting either, if they have one mask. Returns whether it did.
    pub fn store_selection(&mut self, selection: &Selection, Selection(source): &Selection) -> Result<bool> {
        let to = &*selection.0;
        let is_alike = to.array.shape() == source.array.shape() && to.array.dtype() == source.array.dtype();
        if !is_alike
            || !source.array.is_filled()
            || to.array.size() <= SMALL
            || !Rc::ptr_eq(&*to.mask.cell.node()?, &*source.mask.cell.node()?)
        {
            return Ok(false);
        }
        let values = self.mapped(source.array.clone(), &source.then)?;
        self.blend(selection, (&values).into())
    }

    /// Writes the whole array, with `values` where the mask is set, if that can be done.
    fn blend(&mut self, selection: &Selection, values: Arg) -> Result<bool> {
        let Parts { array, mask, .. } = &*selection.0;
        if !array.is_typed() || !array.is_filled() || array.view.repeats {
            return Ok(false);
        }
        let _lock = array.cell.lock(self.memory().call)?;
        let blend = self.select(array.dtype(), mask.into(), values, array.into())?;
        self.store_temporary(array, &blend).map(|()| true)
    }

    /// [`reduce_all`](Engine::reduce_all) of the selected elements, with the mask as a predicate where it can be one.
    pub fn reduce_selection(&mut self, statistic: Statistic, selection: &Selection, nan: bool) -> Result<Scalar> {
        let Parts { array, mask, .. } = &*selection.0;
        if !statistic.takes_mask() || !selection.is_view() {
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
