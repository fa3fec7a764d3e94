//! Reductions: pending arrays along axes, and scalars over everything.

use std::rc::Rc;

use gpuarr_core::{DType, Device, Error, Op, Result, Scalar};
use smallvec::{SmallVec, smallvec};

use crate::engine::Engine;
use crate::exec::run::Purpose;
use crate::ir::array::Array;
use crate::ir::node::{Node, Operands, Recipe};
use crate::ir::statistic::{Reducer, Second, Statistic, index_dtype};
use crate::ops::elementwise::{Arg, common_shape};
use crate::ops::record::Draft;

/// The set of all axes of an array.
#[inline]
pub fn all_axes(rank: usize) -> u64 {
    (1 << rank) - 1
}

pub(crate) fn check_axes(axes: u64, rank: usize) -> Result<()> {
    if axes >> rank == 0 { Ok(()) } else { Err(Error::Axis { axis: axes.ilog2() as isize, rank }) }
}

impl Engine {
    /// Reduces over a set of axes. An empty array is an error.
    pub fn reduce(
        &mut self,
        statistic: Statistic,
        array: &Array,
        axes: u64,
        keepdims: bool,
        nan: bool,
    ) -> Result<Array> {
        let reducer = Reducer { statistic, axes, nan, second: Second::None };
        let shape = Reducer::kept_shape(array.shape(), axes, keepdims);
        if let Some(small) = self.reduce_small(reducer, array, &shape) {
            return Ok(small);
        }
        let draft = self.reduction(reducer, &[array.into()], array.shape())?;
        Ok(Array::of(self.record(draft)?, &shape))
    }

    /// Reduces over every axis, and waits for the result.
    #[inline]
    pub fn reduce_all(&mut self, statistic: Statistic, array: &Array, nan: bool) -> Result<Scalar> {
        match self.reduce_all_small(statistic, array, nan) {
            Some(value) => Ok(value),
            None => self.statistics([statistic], array, nan).map(|[value]| value),
        }
    }

    /// The lowest and highest element, in one pass.
    pub fn minmax_all(&mut self, array: &Array, nan: bool) -> Result<[Scalar; 2]> {
        match self.reduce_all_small(Statistic::Min, array, nan).zip(self.reduce_all_small(Statistic::Max, array, nan)) {
            Some(ends) => Ok(ends.into()),
            None => self.statistics([Statistic::Min, Statistic::Max], array, nan),
        }
    }

    /// Sums the products of two arguments, cast to `dtype` and broadcast, over a set of axes. The result is of `dtype`.
    pub fn mulsum(&mut self, dtype: DType, arguments: [Arg; 2], axes: u64, keepdims: bool, nan: bool) -> Result<Array> {
        let shape = common_shape("mulsum", &arguments)?;
        let reducer = Reducer { statistic: Statistic::Sum, axes, nan, second: Second::Factor(dtype) };
        let draft = self.reduction(reducer, &arguments, &shape)?;
        Ok(Array::of(self.record(draft)?, &Reducer::kept_shape(&shape, axes, keepdims)))
    }

    /// [`mulsum`](Engine::mulsum) over every axis. It waits for the result.
    pub fn mulsum_all(&mut self, dtype: DType, arguments: [Arg; 2], nan: bool) -> Result<Scalar> {
        if !nan && let Some(value) = self.dot_small(dtype, arguments[0], arguments[1]) {
            return Ok(value);
        }
        let shape = common_shape("mulsum", &arguments)?;
        let reducer =
            Reducer { statistic: Statistic::Sum, axes: all_axes(shape.len()), nan, second: Second::Factor(dtype) };
        let draft = self.reduction(reducer, &arguments, &shape)?;
        self.read_reductions(smallvec![draft]).map(|[value]| value)
    }

    /// Turns positions that count through a set of axes, as those of `ArgMin` or a sort do, into row-major positions in
    /// an array of `shape`. `positions` has the rank of `shape`.
    pub fn flat_positions(&mut self, positions: &Array, shape: &[usize], axes: u64) -> Result<Array> {
        let dtype = index_dtype(shape.iter().product());
        let strides = gpuarr_core::layout::row_major_strides(shape, 1);
        let is_reduced = |axis: &usize| axes >> axis & 1 == 1;
        let number = |value: usize| Arg::Scalar(Scalar::integer(dtype, value as i128));
        let mut terms: SmallVec<[Array; 4]> = SmallVec::new();
        for axis in (0..shape.len()).filter(|axis| !is_reduced(axis) && shape[*axis] > 1) {
            terms.push(self.along_axis(dtype, shape, axis, strides[axis])?);
        }
        // Each run of reduced axes shifts the position's upper digits past the kept axes that follow the run.
        let (mut inner, mut weight) = (1, 0);
        for axis in (0..shape.len()).rev().filter(is_reduced) {
            let extra = strides[axis] as usize - weight;
            if extra > 0 && shape[axis] > 1 {
                let digits = if inner > 1 {
                    self.apply(Op::Divide, dtype, &[positions.into(), number(inner)])?
                } else {
                    positions.clone()
                };
                terms.push(if extra > 1 {
                    self.apply(Op::Multiply, dtype, &[(&digits).into(), number(extra)])?
                } else {
                    digits
                });
            }
            if shape[axis] > 1 {
                (inner, weight) = (inner * shape[axis], strides[axis] as usize * shape[axis]);
            }
        }
        let mut flat =
            if inner == 1 { self.cast(positions, dtype)? } else { terms.pop().expect("an axis was reduced") };
        for term in &terms {
            flat = self.apply(Op::Add, dtype, &[(&flat).into(), term.into()])?;
        }
        self.cast(&flat, dtype)
    }

    fn statistics<const N: usize>(
        &mut self,
        statistics: [Statistic; N],
        array: &Array,
        nan: bool,
    ) -> Result<[Scalar; N]> {
        let mut drafts = SmallVec::new();
        for statistic in statistics {
            let reducer = Reducer { statistic, axes: all_axes(array.rank()), nan, second: Second::None };
            drafts.push(match drafts.first() {
                // The operand is made once, so that a gathered view is gathered once.
                Some(Draft { operands, .. }) => reduction_draft(reducer, Clone::clone(operands), array.shape())?,
                None => self.reduction(reducer, &[array.into()], array.shape())?,
            });
        }
        self.read_reductions(drafts)
    }

    pub(crate) fn reduction<'a>(
        &mut self,
        reducer: Reducer,
        arguments: &[Arg],
        shape: &'a [usize],
    ) -> Result<Draft<'a>> {
        check_axes(reducer.axes, shape.len())?;
        let op = if matches!(reducer.second, Second::Factor(_)) { "mulsum" } else { reducer.statistic.name() };
        if shape.contains(&0) {
            return Err(Error::EmptyReduction { op, shape: shape.to_vec() });
        }
        let operands = arguments.iter().map(|&argument| self.operand(op, argument, shape)).collect::<Result<_>>()?;
        reduction_draft(reducer, operands, shape)
    }

    /// Evaluates `N` reductions of one shape over every axis, in one loop, and reads them.
    pub(crate) fn read_reductions<const N: usize>(&mut self, drafts: SmallVec<[Draft; 2]>) -> Result<[Scalar; N]> {
        let mut nodes: SmallVec<[Rc<Node>; 2]> = SmallVec::new();
        for draft in drafts {
            let device = nodes.first().and_then(|first| first.expression()?.device);
            nodes.push(self.pending_node(draft, device)?);
        }
        self.evaluate_for(&nodes[0], &nodes[1..].iter().collect::<SmallVec<[_; 1]>>(), Purpose::Read)?;
        let mut values = [Scalar::integer(DType::Bit, 0); N];
        for (value, node) in values.iter_mut().zip(&nodes) {
            let device = if node.is_on(Device::Cpu) { Device::Cpu } else { Device::Cuda };
            let bytes = &mut [0; 16][..node.bytes()];
            self.backend(device)?.download(&node.buffer(device).expect("evaluated above"), 0, bytes)?;
            *value = Scalar::from_bytes(node.dtype, bytes);
        }
        Ok(values)
    }
}

fn reduction_draft(reducer: Reducer, operands: Operands, shape: &[usize]) -> Result<Draft<'_>> {
    let dtype = match reducer.second {
        Second::Factor(dtype) => Op::Multiply.result(dtype)?,
        _ => reducer.statistic.result(operands[0].dtype(), shape.iter().product())?,
    };
    let cost = if matches!(reducer.statistic, Statistic::Variance | Statistic::Deviation) { 4 } else { 2 };
    Ok(Draft::new(Recipe::Reduce(reducer), dtype, shape, operands, cost))
}
