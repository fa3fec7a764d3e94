//! Fourier transforms. Their scaling is an op like any other, and fuses with what follows.

use gpuarr_core::layout::checked_size;
use gpuarr_core::plan::{Fft, Transform};
use gpuarr_core::{DType, Dims, Op, Plan, Result, Scalar};

use super::call::Inputs;
use crate::engine::Engine;
use crate::ir::array::Array;
use crate::placement::Work;

impl Engine {
    /// Transforms up to [`Fft::MOST_AXES`] neighbouring axes from `first` on, and multiplies by `scale`. The array is
    /// first cut, or padded with zeros, to suit a signal with these `lengths`, none of which is 0.
    pub fn fft(
        &mut self,
        array: &Array,
        transform: Transform,
        first: usize,
        lengths: &[usize],
        scale: f64,
    ) -> Result<Array> {
        let precision = array.dtype().complex().real();
        let [input, output] = transform.dtypes(precision);
        let (before, after) = (&array.shape()[..first], &array.shape()[first + lengths.len()..]);
        let (&last, leading) = lengths.split_last().expect("a transform has an axis");
        let [read, written] = transform.lengths(last).map(|last| [before, leading, &[last], after].concat());
        let size = checked_size(&read)?.max(checked_size(&written)?);
        if size == 0 || array.size() == 0 {
            return self.full(Scalar::integer(output, 0), &written);
        }
        let resized = self.resized(array, input, &read)?;
        let (node, offset) = match self.dense(&resized, input)? {
            (_, offset) if !offset.is_multiple_of(precision.complex().size()) => (self.value_of(&resized, input)?, 0),
            aligned => aligned,
        };
        let lengths: Dims = leading.iter().copied().filter(|&len| len > 1).chain([last]).collect();
        let work = Work::of(size, output, 8 * lengths.iter().product::<usize>().ilog2());
        let [outer, inner] = [before, after].map(|axes| axes.iter().product());
        let mut inputs = Inputs::default();
        let (from, to) = (inputs.add(node, offset), inputs.result());
        let plan = Plan::Fft(Fft { transform, precision, outer, lengths, inner, from, to });
        let result = self.call(plan, inputs, work, output, &written)?;
        if scale == 1.0 {
            return Ok(result);
        }
        self.apply(Op::Multiply, output, &[(&result).into(), Scalar::float(output, scale).into()])
    }

    /// The array cut to `shape`, or if that is larger anywhere, a copy as `dtype` that is padded with zeros.
    fn resized(&mut self, array: &Array, dtype: DType, shape: &[usize]) -> Result<Array> {
        let cut = |array: &Array, shape: &[usize]| {
            let mut part = array.clone();
            (0..shape.len()).try_for_each(|axis| part.slice(axis, 0, shape[axis].min(array.shape()[axis]), 1))?;
            Result::Ok(part)
        };
        let kept = cut(array, shape)?;
        if kept.shape() == shape {
            return Ok(kept);
        }
        let padded = Array::unfilled(dtype, shape)?;
        self.store(&cut(&padded, kept.shape())?, (&kept).into())?;
        Ok(padded)
    }
}
