//! Limits on indices that follow from how they are computed, which spare a pass over them and the wait for it.

use std::rc::Rc;

use gpuarr_core::backend::SMALL;
use gpuarr_core::{DType, Op};

use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::node::Node;
use crate::ir::op::{Expression, Operand, Recipe};
use crate::ir::statistic::Statistic;
use crate::ops::generate::sequence_ends;

/// An expression is followed this deep.
const DEPTH: usize = 6;

/// No element is below the first or above the second, though none need be equal to them.
type Limits = (i128, i128);

fn spanning(values: impl Iterator<Item = i128> + Clone) -> Option<Limits> {
    values.clone().min().zip(values.max())
}

/// The limits of an op's result, before it wraps.
fn of_op(op: Op, (a_low, a_high): Limits, (b_low, b_high): Limits) -> Option<Limits> {
    match op {
        Op::Add => Some((a_low + b_low, a_high + b_high)),
        Op::Subtract => Some((a_low - b_high, a_high - b_low)),
        Op::Multiply => {
            let corners = [a_low, a_high].into_iter().flat_map(|a| [b_low, b_high].map(|b| a.saturating_mul(b)));
            spanning(corners)
        }
        Op::AtLeast | Op::Maximum => Some((a_low.max(b_low), a_high.max(b_high))),
        Op::AtMost | Op::Minimum => Some((a_low.min(b_low), a_high.min(b_high))),
        Op::Remainder if a_low >= 0 && b_low > 0 => Some((0, b_high - 1)),
        Op::And if b_low >= 0 => Some((0, b_high)),
        _ => None,
    }
}

/// What limits become in a dtype, where a value outside it wraps or was no integer.
fn within(dtype: DType, limits: Option<Limits>) -> Option<Limits> {
    let (lowest, highest) = dtype.range()?;
    limits.filter(|&(low, high)| low >= lowest && high <= highest).or(Some((lowest, highest)))
}

impl Engine {
    /// For an integer array whose values are still pending.
    pub(super) fn limits(&mut self, array: &Array) -> Option<Limits> {
        let node = array.cell.node().ok().filter(|node| node.is_pending() && array.is_typed())?;
        self.limits_of_node(&node, DEPTH)
    }

    fn limits_of_node(&mut self, node: &Rc<Node>, depth: usize) -> Option<Limits> {
        node.dtype.range()?;
        let known = node.known_range().or_else(|| match node.expression() {
            Some(expression) => self.limits_of_expression(&expression, node.dtype, depth.checked_sub(1)?),
            None if node.size <= SMALL => self.range_at_hand(&Array::of(node.clone(), &[node.size])),
            None => None,
        });
        within(node.dtype, known)
    }

    fn limits_of_expression(&mut self, expression: &Expression, dtype: DType, depth: usize) -> Option<Limits> {
        let mut operand = |number: usize| match expression.operands.get(number)? {
            Operand::Scalar(scalar) => {
                scalar.dtype().range().map(|_| scalar.number().truncate(scalar.dtype())).map(|it| (it, it))
            }
            Operand::Elements(node, _) => self.limits_of_node(node, depth),
            Operand::Position | Operand::Ramp(_) => None,
        };
        match expression.recipe {
            Recipe::Cast if dtype != DType::Bit => operand(0),
            Recipe::Apply(op, common) if common == dtype && op.arity() == 2 => {
                of_op(op, within(dtype, operand(0))?, within(dtype, operand(1))?)
            }
            Recipe::Reduce(reducer) if matches!(reducer.statistic, Statistic::ArgMin | Statistic::ArgMax) => {
                Some((0, reducer.row_len(&expression.shape) as i128 - 1))
            }
            _ => spanning(sequence_ends(expression)?.into_iter()),
        }
    }
}
