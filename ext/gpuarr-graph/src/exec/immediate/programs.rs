//! The programs of single ops, each lowered once from its recipe.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};

use gpuarr_core::backend::{Flat, FlatProgram};
use gpuarr_core::{Builder, DType, HostBackend, Program};
use rustc_hash::FxHashMap;

use crate::ir::op::{Operand, Recipe};
use crate::ir::statistic::{Reducer, Second};
use crate::schedule::lower::follow_recipe;

/// What a program needs to know of an operand.
#[derive(Clone, Copy)]
pub enum Kind {
    Scalar(DType),
    Position,
    Elements(DType),
}

/// One op on some kinds of operand, with the dtype of its result.
pub struct Single<'a> {
    pub recipe: &'a Recipe,
    pub dtype: DType,
    pub kinds: &'a [Kind],
}

/// It is plain numbers, since a lookup must take far less than the op.
#[derive(PartialEq, Eq)]
struct Key {
    recipe: (u8, usize),
    /// A byte for the result's dtype, and one for each operand's kind.
    kinds: u128,
}

/// There are only so many ops and dtypes, so it needs no limit.
#[derive(Default)]
pub struct Programs(RefCell<FxHashMap<Key, Option<Box<dyn FlatProgram>>>>);

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.recipe.1 as u64 ^ (self.kinds as u64).rotate_left(24));
    }
}

impl Kind {
    #[inline]
    pub fn of(operand: &Operand) -> Kind {
        match operand {
            Operand::Scalar(scalar) => Kind::Scalar(scalar.dtype()),
            Operand::Position | Operand::Ramp(_) => Kind::Position,
            Operand::Elements(node, _) => Kind::Elements(node.dtype),
        }
    }

    #[inline]
    pub fn of_flat(flat: &Flat, dtype: DType) -> Kind {
        if let Flat::Scalar(_) = flat { Kind::Scalar(dtype) } else { Kind::Elements(dtype) }
    }

    #[inline]
    fn byte(self) -> u8 {
        match self {
            Kind::Position => 1,
            Kind::Scalar(dtype) => 0x40 | dtype as u8,
            Kind::Elements(dtype) => 0x80 | dtype as u8,
        }
    }
}

impl Single<'_> {
    #[inline]
    fn key(&self) -> Key {
        let recipe = match *self.recipe {
            Recipe::Apply(op, common) => (0, (op as usize) << 8 | common as usize),
            Recipe::Power(exponent) => (1, exponent as usize),
            Recipe::Formula(formula) => (2, formula as usize),
            // Its rows are contiguous, whatever its axes.
            Recipe::Reduce(Reducer { statistic, nan, second, .. }) => {
                let second = if let Second::Factor(dtype) = second {
                    2 + dtype as usize
                } else {
                    (second == Second::Mask).into()
                };
                (3, second << 16 | (statistic as usize) << 8 | usize::from(nan))
            }
            Recipe::Cast => (4, 0),
            _ => unreachable!("no loop computes {:?}", self.recipe),
        };
        Key {
            recipe,
            kinds: self.kinds.iter().fold(self.dtype as u128, |bytes, kind| bytes << 8 | u128::from(kind.byte())),
        }
    }
}

impl Programs {
    /// Runs an op over `rows` rows of `len` elements, unless the host declines.
    #[inline]
    pub fn run(
        &self,
        host: &dyn HostBackend,
        op: Single,
        [rows, len]: [usize; 2],
        operands: &[Flat],
        to: &mut [u8],
    ) -> bool {
        let mut programs = self.0.borrow_mut();
        let program = programs.entry(op.key()).or_insert_with(|| host.prepare_flat(&lower(op)).ok());
        program.as_ref().is_some_and(|program| program.run(rows, len, operands, to))
    }
}

#[cold]
fn lower(Single { recipe, dtype, kinds }: Single) -> Program {
    let builder = Builder::new();
    let term = |(number, kind): (usize, &Kind)| match *kind {
        Kind::Scalar(dtype) => builder.scalar(number, dtype),
        Kind::Position => builder.offset(number),
        Kind::Elements(dtype) => builder.load(number, dtype),
    };
    let mut terms: Vec<_> = kinds.iter().enumerate().map(term).collect();
    let row_len = |dtype| builder.scalar(kinds.len(), DType::Int64).cast(dtype);
    let value = follow_recipe(&builder, recipe, dtype, &mut terms, row_len).value();
    builder.finish(vec![value])
}
