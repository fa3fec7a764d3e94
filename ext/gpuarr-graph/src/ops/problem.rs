//! Whole problems of linear algebra on the host, where composing them from routines would cost more than a small matrix
//! does, and a pass over a batch for each step.

use gpuarr_core::layout::checked_size;
use gpuarr_core::plan::linalg::Vectors;
use gpuarr_core::plan::{Problem, Question};
use gpuarr_core::{DType, Device, Result, Scalar};
use smallvec::SmallVec;

use super::call::Inputs;
use super::linalg::whole;
use crate::engine::Engine;
use crate::ir::array::Array;

/// One of the results of a problem.
pub enum Found {
    /// It was not asked for.
    Nothing,
    Number(Scalar),
    Array(Array),
}

type Results = SmallVec<[Found; 4]>;

impl Engine {
    /// Answers a question about the matrices in the last two axes of the first operand, as `dtype`. The second is the
    /// right-hand sides: a vector, or a matrix for each. The results are those that [`Question`] lists.
    ///
    /// Declines other shapes, work that belongs on the GPU, and what the host declines.
    pub fn answer(&mut self, question: Question, dtype: DType, operands: &[Array]) -> Result<Option<Results>> {
        let Some(problem) = problem_for(question, dtype, operands) else { return Ok(None) };
        let placed = self.place_linalg(&problem.main_routine(), operands)?;
        if placed.device != Device::Cpu {
            return Ok(None);
        }
        let (mut parts, mut inputs) = (problem.output_parts(), Inputs::default());
        let mut offsets = [0; 2];
        for (operand, offset) in operands.iter().zip(&mut offsets) {
            let (node, start) = self.dense(operand, problem.dtype)?;
            self.evaluate_near(&node, Device::Cpu)?;
            self.memory().make_resident(&node, Device::Cpu)?;
            node.whereabouts.copy_to(Device::Cpu);
            *offset = inputs.add(node, start).offset;
        }
        let (host, sizes) = (self.memory().devices.host, parts.iter().map(|part| problem.batch * part.bytes()));
        let fresh = self.host_buffers(sizes)?;
        let is_answered = self.exec.call_now(&inputs.0, &fresh, |buffers| {
            let (read, written) = buffers.split_at(operands.len());
            host.answer(&problem, &read.iter().copied().zip(offsets).collect::<SmallVec<[_; 2]>>(), written)
        })?;
        if !is_answered {
            return Ok(None);
        }
        if operands.get(1).is_some_and(|sides| sides.rank() == 1) {
            parts.iter_mut().take(2).for_each(|part| _ = part.shape.pop());
        }
        let (batch, mut results) = (&operands[0].shape()[..operands[0].rank() - 2], Results::new());
        for (part, buffer) in parts.iter().zip(fresh) {
            let asked = match part.dtype {
                DType::DFloat => dtype.real(),
                DType::DComplex => dtype.complex(),
                count => count,
            };
            let shape = whole(batch, part);
            results.push(if part.size() == 0 {
                Found::Nothing
            } else if shape.is_empty() {
                Found::Number(buffer.with_bytes(0, part.bytes(), |it| Scalar::from_bytes(part.dtype, it)).cast(asked))
            } else {
                let stored = Array::of(self.placed_node(placed, part.dtype, buffer), &shape);
                Found::Array(if asked == part.dtype { stored } else { self.cast(&stored, asked)? })
            });
        }
        Ok(Some(results))
    }
}

fn problem_for(question: Question, dtype: DType, operands: &[Array]) -> Option<Problem> {
    let (batch, &[m, n]) = operands.first()?.shape().split_last_chunk()?;
    let sides = match &operands[1..] {
        [] => 0,
        [vector] if batch.is_empty() && vector.shape() == [m] => 1,
        [matrices] => match matrices.shape().strip_prefix(batch)? {
            &[rows, sides] if rows == m => sides,
            _ => return None,
        },
        _ => return None,
    };
    let is_inexact = matches!(dtype, DType::SFloat | DType::DFloat | DType::SComplex | DType::DComplex);
    let problem = Problem { question, dtype: dtype.promote(DType::DFloat), batch: batch.iter().product(), m, n, sides };
    // No other result is much larger than the operands.
    let fits = question != Question::Svd(Vectors::Full) || checked_size(&[problem.batch, m, m]).is_ok();
    (is_inexact && fits && problem.is_well_shaped() && m <= i32::MAX as usize).then_some(problem)
}
