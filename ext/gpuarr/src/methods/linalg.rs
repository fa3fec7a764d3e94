//! The factorisations and solves that `Gpuarr::Linalg` is composed from, and the host's whole answers.

use gpuarr_core::plan::Question;
use gpuarr_core::plan::linalg::{Form, Routine, Vectors};
use gpuarr_graph::{Array, Found};
use magnus::Value;
use magnus::prelude::*;
use smallvec::SmallVec;

use crate::convert::arguments::{list_of, narray, with_name};
use crate::methods::instance::wrap;
use crate::ruby::entry::method;
use crate::ruby::value::{float, from_number, nil};
use crate::runtime::classes::{Registry, numeric_class};
use crate::runtime::error::{Result, refuse};
use crate::runtime::guard::with_engine;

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
    let ((_, dtype), operands) = (numeric_class(*class)?, arrays(operands)?);
    list_of(with_engine(|engine| engine.linalg(routine, dtype, &operands))?.into_iter().map(wrap))
}

/// `option` is the cutoff of least squares. For the others that have one, it says whether they read the lower triangle.
fn question(name: Value, option: Value) -> Result<Question> {
    let (lower, cutoff) = (option.to_bool(), float(option));
    let question = with_name(name, |name| {
        Some(match name {
            "solve" => Question::Solve,
            "inv" => Question::Inverse,
            "det" => Question::Determinant,
            "slogdet" => Question::LogDeterminant,
            "cholesky" => Question::Cholesky { lower },
            "lstsq" => Question::LeastSquares { cutoff: cutoff? },
            _ => match routine(name)? {
                Routine::Eigh { vectors } => Question::Eigh { lower, vectors },
                Routine::Eig { left, right } => Question::Eig { left, right },
                Routine::Svd(vectors) => Question::Svd(vectors),
                _ => return None,
            },
        })
    });
    let Some(question) = question else { refuse!(Argument, "no such question") };
    Ok(question)
}

/// Takes a question's name, its option, a class and the operands. Gives its result or an Array of them, or `nil` if the
/// host declines.
fn answer(_: Value, arguments: &[Value]) -> Result<Value> {
    let [name, option, class, operands @ ..] = arguments else { refuse!(Argument, "expected a question and a class") };
    let (question, (_, dtype), operands) = (question(*name, *option)?, numeric_class(*class)?, arrays(operands)?);
    let Some(mut results) = with_engine(|engine| engine.answer(question, dtype, &operands))? else { return Ok(nil()) };
    let to_ruby = |found| match found {
        Found::Nothing => nil(),
        Found::Number(scalar) => from_number(scalar.number()),
        Found::Array(array) => wrap(array),
    };
    if results.len() == 1 { Ok(to_ruby(results.remove(0))) } else { list_of(results.into_iter().map(to_ruby)) }
}

fn arrays(operands: &[Value]) -> Result<SmallVec<[Array; 3]>> {
    operands.iter().map(|&operand| Ok(Array::clone(&narray(operand)?.array()))).collect()
}

pub fn define(registry: &Registry) -> Result<()> {
    registry.primitives([("linalg", method(linalg)), ("answer", method(answer))])
}
