//! The factorisations and solves that `Gpuarr::Linalg` is composed from.

use gpuarr_core::plan::linalg::{Form, Routine, Vectors};
use gpuarr_graph::Array;
use magnus::Value;
use magnus::prelude::*;
use smallvec::SmallVec;

use crate::arguments::{list, narray, with_name};
use crate::classes::{Registry, numeric_class};
use crate::error::{Result, refuse};
use crate::guard::with_engine;
use crate::instance::wrap;
use crate::ruby::entry::method;

fn routine(name: &str) -> Option<Routine> {
    let triangular = |lower, form| Routine::Triangular { lower, form };
    Some(match name {
        "lu" => Routine::Lu,
        "lu_solve" => Routine::LuSolve(Form::Plain),
        "lu_solve_transposed" => Routine::LuSolve(Form::Transposed),
        "lu_solve_adjoint" => Routine::LuSolve(Form::Adjoint),
        "cholesky" => Routine::Cholesky,
        "lower" => triangular(true, Form::Plain),
        "lower_adjoint" => triangular(true, Form::Adjoint),
        "lower_transposed" => triangular(true, Form::Transposed),
        "upper_transposed" => triangular(false, Form::Transposed),
        "r" => Routine::Qr(Vectors::None),
        "qr_thin" => Routine::Qr(Vectors::Thin),
        "qr_full" => Routine::Qr(Vectors::Full),
        "svdvals" => Routine::Svd(Vectors::None),
        "svd_thin" => Routine::Svd(Vectors::Thin),
        "svd_full" => Routine::Svd(Vectors::Full),
        "eigvalsh" => Routine::Eigh { vectors: false },
        "eigh" => Routine::Eigh { vectors: true },
        "eigvals" => Routine::Eig { left: false, right: false },
        "eig" => Routine::Eig { left: false, right: true },
        "eig_both" => Routine::Eig { left: true, right: true },
        _ => return None,
    })
}

/// Takes a routine's name, a class and the operands, and gives an Array of results.
fn linalg(_: Value, arguments: &[Value]) -> Result<Value> {
    let [name, class, operands @ ..] = arguments else { refuse!(Argument, "expected a routine and a class") };
    let Some(routine) = with_name(*name, routine) else { refuse!(Argument, "no such routine") };
    let (_, dtype) = numeric_class(*class)?;
    let operands = operands.iter().map(|&operand| Ok(Array::clone(&narray(operand)?.array())));
    let operands = operands.collect::<Result<SmallVec<[_; 3]>>>()?;
    let results = with_engine(|engine| engine.linalg(routine, dtype, &operands))?;
    let wrapped = list(&[]);
    results.into_iter().try_for_each(|result| wrapped.push(wrap(result)))?;
    Ok(wrapped.as_value())
}

pub fn define(registry: &Registry) -> Result<()> {
    registry.primitives([("linalg", method(linalg))])
}
