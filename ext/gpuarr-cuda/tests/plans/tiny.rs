//! Batches of problems that a single thread takes whole.

use gpuarr_core::plan::linalg::{Form, Linalg, Routine};
use gpuarr_core::plan::{Dense, Fft, Transform};
use gpuarr_core::{DType, Dims, Number, Plan, Scalar};

use crate::case::{Case, Memory, Random};

/// Floats of either sign with no ties between them, and integers in `1..=side`.
fn filled(dtype: DType, len: usize, side: usize) -> Memory {
    let (mut random, mut bytes) = (Random(len as u64), Vec::new());
    for _ in 0..len {
        let [re, im] = [(); 2].map(|()| random.pick(&[1.0, -1.0]) * (1.0 + random.below(1 << 20) as f64 / 1e6));
        let pivot = Number::Integer(1 + random.below(side) as i128);
        let value = if dtype.is_integer() { pivot } else { Number::Complex(re, im) };
        bytes.extend_from_slice(Scalar::new(dtype, value).bytes());
    }
    Memory { dtype, bytes }
}

pub fn eliminations() -> impl Iterator<Item = Case> {
    let solves = [Form::Plain, Form::Transposed, Form::Adjoint].map(Routine::LuSolve);
    let routines = [Routine::Lu].into_iter().chain(solves);
    let kinds = routines.flat_map(|routine| [DType::DFloat, DType::DComplex].map(|dtype| (routine, dtype)));
    kinds.flat_map(|(routine, dtype)| {
        (1..=4).map(move |m| {
            let (n, operands) = if routine.is_solve() { (3, 3) } else { (m, 1) };
            let inputs = (0..operands).map(|slot| Dense { slot, offset: 0 }).collect();
            let plan = Linalg { routine, dtype, batch: 301, m, n, inputs };
            let parts = plan.input_parts().into_iter().chain(plan.output_parts());
            let memory = parts.map(|part| filled(part.dtype, plan.batch * part.size(), m)).collect();
            Case { plan: Plan::Linalg(plan), memory, tolerance: 4096.0 }
        })
    })
}

pub fn transforms() -> impl Iterator<Item = Case> {
    (1..=8).flat_map(|len| [(len, Transform::FromReal), (len, Transform::ToReal)]).flat_map(|(len, transform)| {
        [(DType::SFloat, 701, 1), (DType::DFloat, 701, 1), (DType::SFloat, 9, 31)].map(|(precision, outer, inner)| {
            let [from, to] = [0, 1].map(|slot| Dense { slot, offset: 0 });
            let lengths = Dims::from_slice(&[len]);
            let plan = Fft { transform, precision, outer, lengths, inner, from, to };
            let sides = transform.dtypes(precision).into_iter().zip(plan.points());
            let memory = sides.map(|(dtype, points)| filled(dtype, outer * points * inner + 1, 1)).collect();
            Case { plan: Plan::Fft(plan), memory, tolerance: 64.0 }
        })
    })
}
