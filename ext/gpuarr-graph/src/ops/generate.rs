//! Arrays made from scalars alone. They take no memory until they are needed by themselves.

use gpuarr_core::layout::checked_size;
use gpuarr_core::{DType, Number, Op, Result, Scalar, Term};
use smallvec::smallvec;

use super::record::Draft;
use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::op::{Expression, Formula, Operand, Recipe};
use crate::placement::Work;

fn arithmetic_sequence<'b>(terms: &[Term<'b>], dtype: DType) -> Term<'b> {
    let (position, start, step) = (terms[0], terms[1], terms[2]);
    let count = position.cast(start.dtype().real());
    let value = if start.dtype().is_complex() {
        (start.re() + step.re() * count).with_imag(start.im() + step.im() * count)
    } else {
        start + step * count
    };
    value.cast(dtype)
}

/// The terms of [`arithmetic_sequence`], then the last position and the value there.
fn sequence_with_end<'b>(terms: &[Term<'b>], dtype: DType) -> Term<'b> {
    terms[0].binary(Op::Equal, terms[3]).select(terms[4], arithmetic_sequence(terms, dtype))
}

/// The first and the last element of a pending sequence of whole numbers, before they wrap.
pub(super) fn sequence_ends(expression: &Expression) -> Option<[i128; 2]> {
    let [_, Operand::Scalar(start), Operand::Scalar(step)] = &expression.operands[..] else { return None };
    let is_sequence = expression.recipe == Recipe::Formula(arithmetic_sequence as Formula);
    let [start, step] = [start, step].map(|term| (term.dtype() == DType::Int64).then(|| i128::from(term.get::<i64>())));
    is_sequence.then_some([start?, start? + step? * (expression.work() as i128 - 1)])
}

/// The start and the step of a sequence of `dtype`, in the dtype that it is computed in.
fn sequence_terms(dtype: DType, start: Number, step: Number) -> [Scalar; 2] {
    let is_whole = |number| match number {
        Number::Float(value) => value.fract() == 0.0 && value.abs() < i64::MAX as f64,
        other => matches!(other, Number::Integer(_)),
    };
    let is_integral = dtype.range().is_some();
    let wide = match dtype {
        _ if is_integral && is_whole(start) && is_whole(step) => DType::Int64,
        _ if dtype.is_complex() => DType::DComplex,
        _ => DType::DFloat,
    };
    [start, step]
        .map(|number| Scalar::new(if is_integral || dtype.is_half() { wide } else { dtype }, number).cast(wide))
}

impl Engine {
    /// An array with one value throughout.
    pub fn full(&mut self, value: Scalar, shape: &[usize]) -> Result<Array> {
        self.record_array(Draft::cast(Operand::Scalar(value), value.dtype(), shape))
    }

    /// Memory for an array that is about to be assembled from parts of `source`, where a copy of that would run. Its
    /// elements are arbitrary, which saves a pass: the caller writes every one before it shows the array to anyone.
    pub fn blank(&mut self, source: &Array, shape: &[usize]) -> Result<Array> {
        let (dtype, size) = (source.dtype(), checked_size(shape)?);
        if size == 0 || source.size() == 0 {
            return self.full(Scalar::integer(dtype, 0), shape);
        }
        let placed = self.place(Work::of(size, dtype, 1), std::iter::once(&source.cell.node()?))?;
        let buffer = self.memory().allocate(placed.device, size * dtype.size())?;
        Ok(Array::of(self.placed_node(placed, dtype, buffer), shape))
    }

    /// `start + step * position` in row-major order. It is exact, and wraps, for whole numbers in an integer dtype;
    /// otherwise it is computed in double precision, from a start and step that single floats first round.
    pub fn sequence(&mut self, dtype: DType, shape: &[usize], start: Number, step: Number) -> Result<Array> {
        let [start, step] = sequence_terms(dtype, start, step);
        let operands = smallvec![Operand::Position, Operand::Scalar(start), Operand::Scalar(step)];
        self.record_array(Draft::new(Recipe::Formula(arithmetic_sequence), dtype, shape, operands, 2).exact())
    }

    /// A [`sequence`](Engine::sequence) whose last element is `end`, however the steps were rounded.
    pub fn sequence_to(&mut self, dtype: DType, shape: &[usize], [start, step, end]: [Number; 3]) -> Result<Array> {
        let (terms, last) = (sequence_terms(dtype, start, step), checked_size(shape)?.saturating_sub(1));
        let [from, by] = terms.map(|term| term.number().parts());
        let reached = Number::Complex(from.0 + by.0 * last as f64, from.1 + by.1 * last as f64);
        let end = Scalar::new(dtype, end);
        if !dtype.is_integer() && Scalar::new(dtype, reached) == end {
            return self.sequence(dtype, shape, start, step);
        }
        let scalars = terms.into_iter().chain([Scalar::integer(DType::Int64, last as i128), end]);
        let operands = std::iter::once(Operand::Position).chain(scalars.map(Operand::Scalar)).collect();
        self.record_array(Draft::new(Recipe::Formula(sequence_with_end), dtype, shape, operands, 3).exact())
    }

    /// `step` times each element's index along one axis of `shape`, with length 1 on the others.
    pub(crate) fn along_axis(&mut self, dtype: DType, shape: &[usize], axis: usize, step: isize) -> Result<Array> {
        let line: gpuarr_core::Dims =
            (0..shape.len()).map(|other| if other == axis { shape[axis] } else { 1 }).collect();
        self.sequence(dtype, &line, Number::Integer(0), Number::Integer(step as i128))
    }
}
