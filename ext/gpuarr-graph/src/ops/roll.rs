//! Moving elements round in a circle.

use gpuarr_core::Result;

use crate::engine::Engine;
use crate::ir::array::Array;

/// This many elements of an indexed view are gathered sooner all at once than block by block.
const FEW: usize = 1 << 13;

impl Engine {
    /// A copy with each axis moved on by its shift, which is at most its length.
    pub fn roll(&mut self, array: &Array, shifts: &[usize]) -> Result<Array> {
        if array.size() == 0 || shifts.iter().all(|&shift| shift == 0) {
            return self.copy(array);
        }
        let source = if array.is_typed() || array.size() > FEW { array.clone() } else { self.copy(array)? };
        let rolled = self.blank(array, array.shape())?;
        self.move_blocks(&rolled, &source, shifts).map(|()| rolled)
    }

    /// Each shifted axis moves as two blocks.
    fn move_blocks(&mut self, to: &Array, from: &Array, shifts: &[usize]) -> Result<()> {
        let Some(axis) = shifts.iter().rposition(|&shift| shift > 0) else { return self.store(to, from.into()) };
        let (shift, rest) = (shifts[axis], from.shape()[axis] - shifts[axis]);
        [(shift, 0, rest), (0, rest, shift)].into_iter().try_for_each(|(target, source, len)| {
            let (mut to, mut from) = (to.clone(), from.clone());
            to.slice(axis, target, len, 1)?;
            from.slice(axis, source, len, 1)?;
            self.move_blocks(&to, &from, &shifts[..axis])
        })
    }
}
