//! Exchanging the contents of two views.

use gpuarr_core::ndloop::plan_swap;
use gpuarr_core::overlap::overlaps;
use gpuarr_core::{DType, Error, Op, Plan, Result, Scalar};

use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::op::Operands;
use crate::ir::statistic::Statistic;
use crate::ir::view::View;

const OP: &str = "swap!";

impl Engine {
    /// Exchanges the elements of two arrays of one dtype and size, in row-major order. Views of the same elements in
    /// the same order are left alone; any other two that share an element, or one that repeats one, are refused.
    pub fn swap(&mut self, first: &Array, second: &Array) -> Result<()> {
        if first.dtype() != second.dtype() {
            return Err(Error::Unsupported { op: OP, dtype: second.dtype() });
        } else if first.size() != second.size() {
            return Err(Error::Mismatch { op: OP, left: first.shape().to_vec(), right: second.shape().to_vec() });
        } else if first.size() == 0 {
            return Ok(());
        }
        first.cell.node()?;
        second.cell.node()?;
        if first.shares_storage(second) && self.are_identical(first, second)? {
            return Ok(());
        } else if self.repeats_elements(first)? || self.repeats_elements(second)? {
            return Err(Error::Overlap {
                op: OP,
                cause: "an index array names an element twice, so the view overlaps itself",
            });
        } else if self.meet(first, second)? {
            return Err(Error::Overlap { op: OP, cause: "the two arrays partly overlap" });
        }
        let (larger, smaller) = if first.cell.size >= second.cell.size { (first, second) } else { (second, first) };
        let device = self.write_device(larger, larger.size(), Some(&smaller.cell.node()?))?;
        let (claims, mut operands) =
            ([self.claim(&first.cell, device)?, self.claim(&second.cell, device)?], Operands::new());
        // The second claim of one cell gives it a copy, if another thread has taken hold of its node meanwhile.
        let targets = [first.cell.node()?, second.cell.node()?];
        let sides = [(first, &targets[0]), (second, &targets[1])]
            .map(|(array, node)| (array.shape().into(), array.view.place(node, &mut operands)));
        let written = sides.each_ref().map(|(_, place)| place.strided.slot);
        self.run_write(Plan::Swap(plan_swap(first.dtype().size(), sides)), operands, &written, device)?;
        targets.iter().for_each(|node| node.keep_only(device));
        drop(claims);
        Ok(())
    }

    fn are_identical(&mut self, first: &Array, second: &Array) -> Result<bool> {
        if let (Some(first), Some(second)) = (first.layout(), second.layout()) {
            return Ok(first.merged() == second.merged());
        }
        let (left, right) = (self.offsets(first, 1)?, self.offsets(second, 1)?);
        let right = self.reshape(&right, left.shape())?;
        let differing = self.apply(Op::NotEqual, DType::Int64, &[(&left).into(), (&right).into()])?;
        Ok(self.reduce_all(Statistic::Max, &differing, false)?.is_zero())
    }

    fn repeats_elements(&mut self, array: &Array) -> Result<bool> {
        if !array.view.repeats {
            return Ok(false);
        }
        // A view is a product of its axes, so one that is only a stride names no element twice.
        let (View { layout, picks, .. }, mut indexed) = (&*array.view, array.clone());
        for axis in (0..array.rank()).filter(|&axis| layout.strides[axis] != 0) {
            if picks.iter().all(|pick| pick.layout.strides[axis] == 0) {
                indexed.slice(axis, 0, 1, 1)?;
            }
        }
        self.has_duplicates(&[&indexed])
    }

    fn meet(&mut self, first: &Array, second: &Array) -> Result<bool> {
        let known = match (first.layout(), second.layout()) {
            _ if !first.shares_storage(second) => Some(false),
            (Some(left), Some(right)) => overlaps(left, right, first.dtype().size()),
            _ => None,
        };
        known.map_or_else(|| self.has_duplicates(&[first, second]), Ok)
    }

    /// Whether any two elements of these views of one cell share a byte, found by sorting their offsets.
    fn has_duplicates(&mut self, views: &[&Array]) -> Result<bool> {
        let (each, total) = (views[0].size(), views[0].size() * views.len());
        if total < 2 {
            return Ok(false);
        }
        let all = Array::unfilled(DType::Int64, &[total])?;
        for (number, view) in views.iter().enumerate() {
            let (offsets, mut part) = (self.offsets(view, 1)?, all.clone());
            let offsets = self.reshape(&offsets, &[each])?;
            part.slice(0, number * each, each, 1)?;
            self.store(&part, (&offsets).into())?;
        }
        let mut lower = self.sort(&all, 1)?;
        let mut upper = lower.clone();
        lower.slice(0, 0, total - 1, 1)?;
        upper.slice(0, 1, total - 1, 1)?;
        let gaps = self.apply(Op::Subtract, DType::Int64, &[(&upper).into(), (&lower).into()])?;
        let least: Scalar = self.reduce_all(Statistic::Min, &gaps, false)?;
        Ok(least.get::<i64>() < views[0].dtype().size() as i64)
    }
}
