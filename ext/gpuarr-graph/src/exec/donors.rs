//! A result may overwrite an input that nothing will hold afterwards.
//!
//! That depends on which of Ruby's temporaries have been collected, so it is settled at each run and is no part of a
//! schedule. It changes where a result lies, never what it is.

use std::rc::Rc;

use gpuarr_core::plan::Slot;
use smallvec::{SmallVec, smallvec};

use crate::schedule::graph::Id;
use crate::schedule::key::Walk;
use crate::schedule::step::{Content, Step};

/// Smaller buffers are not worth the search for one to reuse.
const LEAST_BYTES: usize = 64 << 10;

pub struct Donation {
    pub donor: Id,
    /// The result's slot.
    pub to: Slot,
}

#[inline]
pub fn donations(step: &Step, walk: &Walk) -> SmallVec<[Donation; 2]> {
    let is_candidate = |&id: &Id| {
        let node = walk.node(id);
        node.uses.cells.get() == 0 && node.bytes() >= LEAST_BYTES && walk.bound[id].start == 0 && !node.uses.is_pinned()
    };
    let candidates = step.overwritable.iter().map(|&slot| step.input(slot)).filter(is_candidate);
    // A step that overwrites an input cannot be interrupted.
    if step.is_long || candidates.clone().next().is_none() { SmallVec::new() } else { pair(step, walk, candidates) }
}

fn pair(step: &Step, walk: &Walk, candidates: impl Iterator<Item = Id>) -> SmallVec<[Donation; 2]> {
    // How many of each entry's holds end with this step. One is the walk's own.
    let mut ending: SmallVec<[usize; 32]> = smallvec![1; walk.bound.len()];
    // Any other reference counts, since whoever has it may yet evaluate the node.
    let is_doomed = |id: Id, ending: &[usize]| {
        Rc::strong_count(walk.node(id)) == ending[id] && step.expired.binary_search_by(|at| id.cmp(at)).is_ok()
    };
    for &id in step.computed.iter().rev().filter(|&&id| walk.node(id).is_pending()) {
        if is_doomed(id, &ending) || step.results().any(|result| result == id) {
            walk.graph.operands(id).for_each(|operand| ending[operand] += 1);
        }
    }
    let mut donations = SmallVec::<[Donation; 2]>::new();
    let size_of = |id: Id| (walk.node(id).size, walk.node(id).dtype.size());
    for donor in candidates.filter(|&id| is_doomed(id, &ending)) {
        let fits = |&slot: &Slot| {
            matches!(step.slots[slot], Content::Result(id) if size_of(id) == size_of(donor))
                && donations.iter().all(|donation| donation.to != slot)
        };
        if let Some(to) = (0..step.slots.len()).find(fits) {
            donations.push(Donation { donor, to });
        }
    }
    donations
}
