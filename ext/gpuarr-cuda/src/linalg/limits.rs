//! What fits in cuSOLVER's 32-bit sizes: how long a workspace is, how much of a batch one call takes, and which
//! matrices none does.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::ops::Range;

use gpuarr_core::plan::linalg::{Linalg, Routine, Vectors};
use gpuarr_core::{Error, Result};

use super::LOWER;
use super::library::{Solver, call, data_type, either, mode};
use crate::runtime::Gpu;

/// Jacobi's method takes over a thousand elements of workspace for each matrix, however small, so some two million
/// overflow its size. This many fill a GPU, and also fit along any axis of a grid.
const MOST_PER_CALL: usize = 65_535;
/// No workspace for a matrix with shorter sides comes near the limit, so cuSOLVER need not be asked beforehand.
const LONGEST_SAFE_SIDE: usize = 8192;
/// Eigenvalues and singular values take up to four squares of workspace. Past this side its size could wrap right
/// round, and look valid.
const LONGEST_ITERATED_SIDE: usize = 32_767;

/// Fails with `Unavailable` unless cuSOLVER is there, has the plan's routine and takes its matrices.
pub fn supports(gpu: &Gpu, plan: &Linalg) -> Result<()> {
    let refuse = |why: &str| Err(Error::Unavailable(why.into()));
    let is_iterated = matches!(plan.routine, Routine::Svd(_) | Routine::Eigh { .. });
    if largest_part(plan) > c_int::MAX as usize || (is_iterated && plan.n > LONGEST_ITERATED_SIDE) {
        return Err(too_large(plan));
    }
    match (plan.routine, Solver::of(gpu)?) {
        (Routine::Eig { left: true, .. }, _) => refuse("cuSOLVER computes no left eigenvectors"),
        (Routine::Eig { .. }, Solver { has_geev: false, .. }) => {
            refuse("this cuSOLVER finds no eigenvalues of general matrices: install that of CUDA 12.6.2 or later")
        }
        (_, solver) if plan.m.max(plan.n) > LONGEST_SAFE_SIDE => workspaces(gpu, solver, plan).map(drop),
        _ => Ok(()),
    }
}

fn too_large(&Linalg { m, n, .. }: &Linalg) -> Error {
    Error::Unavailable(format!("a matrix of {m} by {n} is too large for cuSOLVER's 32-bit sizes"))
}

fn largest_part(plan: &Linalg) -> usize {
    plan.input_parts().iter().chain(&plan.output_parts()).map(|part| part.size()).max().unwrap_or(0)
}

/// The matrices that each call takes. The shares are even, so that none is a lone matrix, which has another routine.
pub fn shares(plan: &Linalg) -> impl Iterator<Item = Range<usize>> {
    let batch = plan.batch;
    let most = if plan.is_batched() { MOST_PER_CALL.min(c_int::MAX as usize / largest_part(plan)) } else { batch };
    let calls = batch.div_ceil(most);
    let start = move |call: usize| call * (batch / calls) + call.min(batch % calls);
    (0..calls).map(move |call| start(call)..start(call + 1))
}

/// The elements of workspace that the plan's routine needs, and for QR also those for forming Q. For `Eig` they are the
/// bytes on the GPU and on the host.
#[rustfmt::skip]
pub fn workspaces(gpu: &Gpu, solver: &Solver, plan: &Linalg) -> Result<[usize; 2]> {
    let (&Linalg { dtype, routine, .. }, handle) = (plan, solver.handle);
    let [batch, m, n] = [plan.batch, plan.m, plan.n].map(|len| len as c_int);
    let sizing = |real, complex| format!("{}_bufferSize", either(dtype, real, complex));
    // Sizing reads no operand, so any address on the GPU stands for them all.
    let any = gpu.counters();
    let (mut len, mut second): (c_int, c_int) = (0, 0);
    // SAFETY: the arguments are those of cusolverDn.h.
    let mut ask = || unsafe {
        match (routine, plan.is_batched()) {
            (Routine::Lu, false) => call!(@here solver, sizing("getrf", "getrf"), handle, m, n, any, m, &mut len)?,
            (Routine::Cholesky, false) => call!(@here solver, sizing("potrf", "potrf"),
                handle, LOWER, n, any, n, &mut len)?,
            (Routine::Lu | Routine::Cholesky, true) | (Routine::LuSolve(_) | Routine::Triangular { .. }, _) => {}
            (Routine::Qr(vectors), _) => {
                call!(@here solver, sizing("geqrf", "geqrf"), handle, m, n, any, m, &mut len)?;
                if vectors != Vectors::None {
                    let columns = vectors.columns(plan.m, plan.n) as c_int;
                    call!(@here solver, sizing("orgqr", "ungqr"),
                        handle, m, columns, m.min(n), any, m, any, &mut second)?;
                }
            }
            (Routine::Svd(_), false) => call!(@here solver, sizing("gesvd", "gesvd"), handle, m, n, &mut len)?,
            (Routine::Svd(vectors), true) => call!(@here solver, sizing("gesvdjBatched", "gesvdjBatched"),
                handle, mode(vectors != Vectors::None), m, n, any, m, any, any, m, any, n, &mut len, solver.gesvdj,
                batch)?,
            (Routine::Eigh { vectors }, false) => call!(@here solver, sizing("syevd", "heevd"),
                handle, mode(vectors), LOWER, n, any, n, any, &mut len)?,
            (Routine::Eigh { vectors }, true) => call!(@here solver, sizing("syevjBatched", "heevjBatched"),
                handle, mode(vectors), LOWER, n, any, n, any, &mut len, solver.syevj, batch)?,
            (Routine::Eig { right, .. }, _) => {
                let (own, complex, n) = (data_type(dtype), data_type(dtype.complex()), i64::from(n));
                let (mut on_gpu, mut on_host) = (0usize, 0usize);
                call!(@here solver, "cusolverDnXgeev_bufferSize",
                    handle, solver.generic, mode(false), mode(right), n, own, any, n, complex, any, own, 0usize, n,
                    own, any, n, own, &mut on_gpu, &mut on_host)?;
                return Ok([on_gpu, on_host]);
            }
        }
        if len.min(second) < 0 { Err(too_large(plan)) } else { Ok([len as usize, second as usize]) }
    };
    ask().map_err(|error| match error {
        Error::Fault { reason, .. } => Error::Unavailable(format!("{} ({reason})", too_large(plan))),
        other => other,
    })
}

#[cfg(test)]
mod tests {
    use gpuarr_core::DType;

    use super::*;

    #[test]
    fn shares_cover_a_batch_in_calls_that_fit() {
        for (side, batch, calls) in
            [(4, 65_535, 1), (4, 65_536, 2), (2, 2_100_001, 33), (256, 65_535, 3), (300, 1 << 20, 1)]
        {
            let inputs = Default::default();
            let plan = Linalg { routine: Routine::Cholesky, dtype: DType::SFloat, batch, m: side, n: side, inputs };
            let shares: Vec<_> = shares(&plan).collect();
            assert_eq!(shares.len(), calls);
            assert!(shares.iter().cloned().flatten().eq(0..batch));
            assert!(shares.iter().all(|share| share.len() >= batch / calls && share.len() <= batch / calls + 1));
        }
    }
}
