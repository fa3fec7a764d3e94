//! A small loop over contiguous operands, which is one tile and needs no plan.

use std::slice;
use std::sync::Arc;

use gpuarr_core::backend::{Flat, FlatProgram, SMALL};
use gpuarr_core::{Program, Result};

use super::WHOLE_ROW;
use super::cache::Cache;
use super::machine::{execute, set_up};
use super::prepare::Prepared;
use super::tiling::Tile;

pub struct OneTile(Arc<Prepared>);

impl OneTile {
    pub fn new(program: &Program) -> Result<OneTile> {
        assert_eq!(program.stores.len(), 1, "a flat program has one store");
        Cache::shared().get(program).map(OneTile)
    }
}

impl FlatProgram for OneTile {
    fn run(&self, rows: usize, len: usize, operands: &[Flat], to: &mut [u8]) -> bool {
        let (prepared, size) = (&*self.0, rows * len);
        let store = &prepared.stores[0];
        if size > if store.per_row && rows == 1 { WHOLE_ROW } else { SMALL } {
            return false;
        }
        assert_eq!(to.len(), store.unit * if store.per_row { rows } else { size }, "the result fills its place");
        let scalar = |number: usize| match operands[number] {
            Flat::Scalar(scalar) => scalar,
            Flat::Elements(..) => panic!("operand {number} is no scalar"),
        };
        let (_registers, mut slots) = set_up(prepared, size, 0, scalar);
        for load in &prepared.loads {
            let slot = &mut slots[load.slot as usize];
            if load.counts {
                // SAFETY: the slot is a register of its own, with room for `size` of the widest value.
                let counts = unsafe { slice::from_raw_parts_mut(slot.cast::<i64>(), size) };
                counts.iter_mut().zip(0..).for_each(|(place, count)| *place = count);
                continue;
            }
            let Flat::Elements(buffer, offset) = operands[load.input] else { panic!("an input has no elements") };
            assert!(offset.is_multiple_of(load.unit), "an input is aligned");
            *slot = buffer.with_bytes(offset, size * load.unit, |bytes| bytes.as_ptr().cast_mut());
        }
        let tile = Tile { index: Default::default(), rows, depth: len };
        // SAFETY: the tile holds whole rows, and their results go to a register.
        let reduce = |number: usize, to, from| unsafe { (prepared.reducers[number].0.rows)(rows, to, from, len, ()) };
        prepared.body.iter().chain(&prepared.epilogue).for_each(|step| execute(step, &slots, &tile, &reduce));
        // SAFETY: the slot holds as many values as `to` has room for, and is a register or an input.
        to.copy_from_slice(unsafe { slice::from_raw_parts(slots[store.slot as usize], to.len()) });
        true
    }
}
