//! Householder QR, from faer's reflectors. faer's own driver drops a column whose remainder is below a threshold that
//! grows with the number of rows, which costs a tall matrix half of its digits.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::householder::{
    apply_block_householder_on_the_left_in_place_scratch as reflection_scratch,
    apply_block_householder_on_the_left_in_place_with_conj as reflect,
    apply_block_householder_transpose_on_the_left_in_place_with_conj as reflect_back, make_householder_in_place,
    upgrade_householder_factor,
};
use faer::linalg::matmul::dot::inner_prod;
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::math_utils::{add, from_f64, mul, mul_real, one, real, sub, zero};
use faer::traits::pulp::Arch;
use faer::{Accum, Conj, Mat, MatMut, MatRef, Par};

use crate::matrices::{column, shared_if_large, workspace, zeros};
use crate::task::{Field, Result};

/// Panels of at most this many columns are factored without products.
const PANEL: usize = 8;

/// The orthogonal factor of a matrix that holds its reflectors below its diagonal.
pub struct Reflectors<T> {
    /// The triangular factor of each block of reflectors, side by side.
    blocks: Mat<T>,
    memory: MemBuffer,
    par: Par,
}

impl<T: Field> Reflectors<T> {
    /// Factors `matrix` in place. Q will be applied to at most `columns` columns.
    pub fn of(mut matrix: MatMut<T>, columns: usize, par: Par) -> Result<Reflectors<T>> {
        let (m, n) = matrix.shape();
        let (count, width) = (m.min(n), (m.min(n) / 8).next_power_of_two().clamp(PANEL, 128).min(m.min(n)));
        let mut blocks = zeros(width, count)?;
        let mut memory = workspace(reflection_scratch::<T>(m, width, n.max(columns)))?;
        for start in (0..count).step_by(width) {
            let (width, stack) = (width.min(count - start), MemStack::new(&mut memory));
            let (mut panel, rest) = matrix.rb_mut().get_mut(start.., start..).split_at_col_mut(width);
            let mut block = blocks.get_mut(..width, start..start + width);
            factor(panel.rb_mut(), block.rb_mut(), par, stack);
            if rest.ncols() > 0 {
                let par = shared_if_large(rest.nrows() * rest.ncols() * width, par);
                reflect_back(panel.rb(), block.rb(), Conj::Yes, rest, par, stack);
            }
        }
        Ok(Reflectors { blocks, memory, par })
    }

    /// Multiplies `target` by Q. If it is the identity, the part that each block leaves alone is skipped.
    pub fn apply(&mut self, matrix: MatRef<T>, mut target: MatMut<T>, is_identity: bool) {
        let (width, count) = self.blocks.shape();
        for start in (0..count).step_by(width).rev() {
            let (end, stack) = (count.min(start + width), MemStack::new(&mut self.memory));
            let part = target.rb_mut().get_mut(start.., if is_identity { start } else { 0 }..);
            let par = shared_if_large(part.nrows() * part.ncols() * width, self.par);
            let block = self.blocks.get(..end - start, start..end);
            reflect(matrix.get(start.., start..end), block, Conj::No, part, par, stack);
        }
    }

    /// Multiplies `target` by the adjoint of Q.
    pub fn apply_adjoint(&mut self, matrix: MatRef<T>, mut target: MatMut<T>) {
        let (width, count) = self.blocks.shape();
        for start in (0..count).step_by(width) {
            let (end, stack) = (count.min(start + width), MemStack::new(&mut self.memory));
            let part = target.rb_mut().get_mut(start.., ..);
            let par = shared_if_large(part.nrows() * part.ncols() * width, self.par);
            let block = self.blocks.get(..end - start, start..end);
            reflect_back(matrix.get(start.., start..end), block, Conj::Yes, part, par, stack);
        }
    }
}

fn factor<T: Field>(mut panel: MatMut<T>, mut block: MatMut<T>, par: Par, stack: &mut MemStack) {
    let (m, n) = panel.shape();
    if n <= PANEL {
        Arch::new().dispatch(
            #[inline(always)]
            || factor_by_columns(panel.rb_mut(), block.rb_mut()),
        );
        return upgrade_householder_factor(block, panel.rb(), n, 1, Par::Seq);
    }
    let (half, par) = ((n / 2).next_multiple_of(PANEL), shared_if_large(m * n * n / 4, par));
    let (mut left, mut right) = panel.split_at_col_mut(half);
    let (mut first, mut between, _, second) = block.split_at_mut(half, half);
    factor(left.rb_mut(), first.rb_mut(), par, stack);
    reflect_back(left.rb(), first.rb(), Conj::Yes, right.rb_mut(), par, stack);
    factor(right.rb_mut().get_mut(half.., ..), second, par, stack);

    // Off its diagonal, a block's factor holds the inner products of the reflectors.
    let (whole, unit) = (BlockStructure::Rectangular, BlockStructure::UnitTriangularLower);
    let (beside, corner) = (left.rb().get(half..n, ..).adjoint(), right.rb().get(half..n, ..));
    triangular::matmul(between.rb_mut(), whole, Accum::Replace, beside, whole, corner, unit, one::<T>(), par);
    matmul(between, Accum::Add, left.rb().get(n.., ..).adjoint(), right.rb().get(n.., ..), one::<T>(), par);
}

#[inline(always)]
fn factor_by_columns<T: Field>(mut panel: MatMut<T>, mut block: MatMut<T>) {
    for step in 0..panel.ncols() {
        let (done, mut rest) = panel.rb_mut().get_mut(step.., ..).split_at_col_mut(step + 1);
        let (head, reflector) = column(done, step).split_first_mut().expect("the panel is not wide");
        let tau = make_householder_in_place(head, faer::ColMut::from_slice_mut(reflector)).tau;
        block[(step, step)] = from_f64(tau);
        for number in 0..rest.ncols() {
            let (top, lower) = column(rest.rb_mut(), number).split_first_mut().expect("as above");
            let (along, other) = (faer::RowRef::from_slice(&*reflector), faer::ColRef::from_slice(&*lower));
            let weight = mul_real(&add(top, &inner_prod(along, Conj::Yes, other, Conj::No)), &tau.recip());
            *top = sub(top, &weight);
            for (element, part) in lower.iter_mut().zip(&*reflector) {
                *element = sub(element, &mul(part, &weight));
            }
        }
    }
}

pub fn set_identity<T: Field>(mut matrix: MatMut<T>) {
    matrix.fill(zero());
    matrix.diagonal_mut().fill(one());
}

pub fn qr<T: Field>(mut matrix: MatMut<T>, factors: &mut [T], mut q: MatMut<T>, par: Par) -> Result<()> {
    let mut reflectors = Reflectors::of(matrix.rb_mut(), q.ncols(), par)?;
    let blocks = &reflectors.blocks;
    for (step, factor) in factors.iter_mut().enumerate() {
        *factor = from_f64(real(&blocks[(step % blocks.nrows(), step)]).recip());
    }
    if q.ncols() > 0 {
        set_identity(q.rb_mut());
        reflectors.apply(matrix.rb(), q, true);
    }
    Ok(())
}
