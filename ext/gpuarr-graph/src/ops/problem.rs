//! Whole problems of linear algebra on the host, where composing them from routines would cost more than a small matrix
//! does, and a pass over a batch for each step.

use gpuarr_core::layout::checked_size;
use gpuarr_core::plan::linalg::{Part, Vectors};
use gpuarr_core::plan::{Problem, Question};
use gpuarr_core::{Buffer, DType, Device, Result, Scalar};
use smallvec::SmallVec;

use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ops::linalg::whole;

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
        let mut parts = problem.output_parts();
        let allocate = |part: &Part| self.allocate(Device::Cpu, problem.batch * part.bytes());
        let fresh = parts.iter().map(allocate).collect::<Result<SmallVec<[_; 4]>>>()?;
        if !self.run_problem(&problem, operands, &fresh)? {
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
                let stored = self.placed_array(placed, part.dtype, &shape, buffer);
                Found::Array(if asked == part.dtype { stored } else { self.cast(&stored, asked)? })
            });
        }
        Ok(Some(results))
    }

    fn run_problem(&mut self, problem: &Problem, operands: &[Array], fresh: &[Buffer]) -> Result<bool> {
        let mut sources = SmallVec::<[_; 2]>::new();
        for operand in operands {
            let (node, offset) = self.dense(operand, problem.dtype)?;
            self.evaluate_near(&node, Device::Cpu)?;
            self.make_resident(&node, Device::Cpu)?;
            sources.push((node, offset));
        }
        let held: SmallVec<[_; 2]> =
            sources.iter().map(|(node, at)| (node.buffer(Device::Cpu).expect("made resident above"), *at)).collect();
        let inputs: SmallVec<[_; 2]> = held.iter().map(|(buffer, offset)| (&**buffer, *offset)).collect();
        self.launches += 1;
        self.host.answer(problem, &inputs, &fresh.iter().collect::<SmallVec<[_; 4]>>())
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
