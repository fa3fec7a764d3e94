//! Elementwise operations, casts and copies.

use std::rc::Rc;

use gpuarr_core::layout::{broadcast_shapes, checked_size, is_same_shape};
use gpuarr_core::{DType, Dims, Error, Family, Op, Result, Scalar, Term, dims};

use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::node::{Node, Operands, Recipe};
use crate::ops::record::Draft;

/// Powers up to these are multiplied out, each in a kernel of its own. The general complex power is inexact.
const SMALL_POWER: f64 = 8.0;
const SMALL_COMPLEX_POWER: f64 = 64.0;

/// An argument of an elementwise operation.
#[derive(Clone, Copy)]
pub enum Arg<'a> {
    Array(&'a Array),
    Scalar(Scalar),
}

impl<'a> From<&'a Array> for Arg<'a> {
    #[inline]
    fn from(array: &'a Array) -> Arg<'a> {
        Arg::Array(array)
    }
}

impl From<Scalar> for Arg<'_> {
    #[inline]
    fn from(scalar: Scalar) -> Self {
        Arg::Scalar(scalar)
    }
}

impl Arg<'_> {
    #[inline]
    pub fn shape(&self) -> &[usize] {
        match self {
            Arg::Array(array) => array.shape(),
            Arg::Scalar(_) => &[],
        }
    }

    /// Scalars are converted on the host, once.
    #[inline]
    pub(crate) fn prepared(self, dtype: DType) -> Self {
        if let Arg::Scalar(scalar) = self { Arg::Scalar(scalar.cast(dtype)) } else { self }
    }
}

#[inline]
pub(crate) fn common_shape(op: &'static str, arguments: &[Arg]) -> Result<Dims> {
    let mut shapes = arguments.iter().map(Arg::shape).filter(|shape| !shape.is_empty());
    let mut common = dims(shapes.next().unwrap_or(&[]));
    for shape in shapes {
        if !is_same_shape(shape, &common) {
            common = broadcast_shapes(op, &common, shape)?;
        }
    }
    Ok(common)
}

/// The shape of an elementwise result.
enum Outline<'a> {
    /// That of an argument, whose view the result can share. All that have axes are alike.
    Like(&'a Array),
    Broadcast(Dims),
}

impl<'a> Outline<'a> {
    #[inline(always)]
    fn of(op: &'static str, arguments: &[Arg<'a>]) -> Result<Outline<'a>> {
        let mut model: Option<&Array> = None;
        for argument in arguments {
            match (*argument, model) {
                (Arg::Array(array), Some(known)) if array.is_shaped_like(known) || array.rank() == 0 => {}
                (Arg::Array(_), Some(known)) if known.rank() > 0 => {
                    return common_shape(op, arguments).map(Outline::Broadcast);
                }
                (Arg::Array(array), _) => model = Some(array),
                (Arg::Scalar(_), _) => {}
            }
        }
        Ok(model.map_or(Outline::Broadcast(Dims::new()), Outline::Like))
    }

    #[inline(always)]
    fn shape(&self) -> &[usize] {
        match self {
            Outline::Like(model) => model.shape(),
            Outline::Broadcast(shape) => shape,
        }
    }

    #[inline(always)]
    fn around(&self, node: Rc<Node>) -> Array {
        match self {
            Outline::Like(model) => model.alike(node),
            Outline::Broadcast(shape) => Array::of(node, shape),
        }
    }
}

fn small_exponent(exponent: Arg, dtype: DType) -> Option<i32> {
    let Arg::Scalar(scalar) = exponent else { return None };
    let (value, imaginary) = scalar.cast(dtype.computed()).number().parts();
    let highest = if dtype.is_complex() { SMALL_COMPLEX_POWER } else { SMALL_POWER };
    let lowest = if dtype.is_integer() { 0.0 } else { -highest };
    (imaginary == 0.0 && value.fract() == 0.0 && (lowest..=highest).contains(&value)).then_some(value as i32)
}

fn choose<'b>(terms: &[Term<'b>], dtype: DType) -> Term<'b> {
    terms[0].cast(DType::Bit).select(terms[1].cast(dtype), terms[2].cast(dtype))
}

impl Engine {
    /// Casts the arguments to `dtype`, broadcasts them and applies the op. An integer divisor of zero is an error.
    pub fn apply(&mut self, op: Op, dtype: DType, arguments: &[Arg]) -> Result<Array> {
        assert_eq!(arguments.len(), op.arity(), "wrong number of arguments to {op:?}");
        let result = op.result(dtype)?;
        let exponent = if op == Op::Power { small_exponent(arguments[1], dtype) } else { None };
        if (op == Op::Square || exponent == Some(2)) && Family::Reals.contains(dtype) {
            return self.apply(Op::Multiply, dtype, &[arguments[0]; 2]);
        }
        let outline = Outline::of(op.name(), arguments)?;
        let (shape, divides) = (outline.shape(), matches!(op, Op::Divide | Op::Remainder | Op::Reciprocal));
        if divides && dtype.is_integer() && !shape.contains(&0) && self.has_zero(arguments[op.arity() - 1], dtype)? {
            return Err(Error::ZeroDivision);
        }
        let (recipe, arguments, cost) = if let Some(exponent) = exponent {
            (Recipe::Power(exponent), &arguments[..1], 4 * Op::Multiply.cost(dtype))
        } else if let Some(node) = self.apply_small(op, dtype, result, arguments, shape) {
            return Ok(outline.around(node));
        } else {
            (Recipe::Apply(op, dtype), arguments, op.cost(dtype))
        };
        let draft = Draft::new(recipe, result, shape, Operands::new(), cost);
        Ok(outline.around(self.combine(op.name(), draft, arguments, dtype)?))
    }

    /// `chosen` where `condition` is not zero and `other` elsewhere, as `dtype`. All three broadcast.
    pub fn select(&mut self, dtype: DType, condition: Arg, chosen: Arg, other: Arg) -> Result<Array> {
        // As 0 or 1, a scalar condition survives the cast to `dtype`.
        let arguments = [condition.prepared(DType::Bit), chosen, other];
        let outline = Outline::of("where", &arguments)?;
        if let Some(node) = self.select_small(dtype, arguments, outline.shape()) {
            return Ok(outline.around(node));
        }
        let draft = Draft::new(Recipe::Formula(choose), dtype, outline.shape(), Operands::new(), 1);
        Ok(outline.around(self.combine("where", draft, &arguments, dtype)?))
    }

    /// Records a draft whose operands are to be the arguments, broadcast. Scalars are cast to `common`.
    #[inline(always)]
    fn combine(&mut self, op: &'static str, mut draft: Draft, arguments: &[Arg], common: DType) -> Result<Rc<Node>> {
        for argument in arguments {
            draft.operands.push(self.operand(op, argument.prepared(common), draft.shape)?);
        }
        self.record_inline(draft)
    }

    /// A contiguous copy as `dtype`. A complex number loses its imaginary part to a real type.
    pub fn cast(&mut self, array: &Array, dtype: DType) -> Result<Array> {
        Ok(array.alike(self.copy_as(array, dtype)?))
    }

    fn copy_as(&mut self, array: &Array, dtype: DType) -> Result<Rc<Node>> {
        self.cast_small(array, dtype).map_or_else(|| self.value_of(array, dtype), Ok)
    }

    /// A contiguous copy. One of a whole array shares its buffer until either is written.
    pub fn copy(&mut self, array: &Array) -> Result<Array> {
        self.cast(array, array.dtype())
    }

    /// A copy in another shape of the same size.
    pub fn reshape(&mut self, array: &Array, shape: &[usize]) -> Result<Array> {
        if checked_size(shape)? != array.size() {
            return Err(Error::Mismatch { op: "reshape", left: array.shape().to_vec(), right: shape.to_vec() });
        }
        Ok(Array::of(self.copy_as(array, array.dtype())?, shape))
    }
}
