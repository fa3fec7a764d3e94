//! What the scheduler gives: plans, and the buffers and scalars that they take.

use gpuarr_core::plan::{Slot, Strided};
use gpuarr_core::{Device, Layout, Plan};

use super::graph::Id;

/// A fused loop with its staging copies, or a call.
#[derive(Debug)]
pub struct Step {
    pub device: Device,
    pub plans: Vec<Plan>,
    /// What each slot of the plans is.
    pub slots: Vec<Content>,
    /// For each scalar of the plans that is an argument: its position there, and the argument's number.
    pub scalars: Vec<(usize, usize)>,
    /// The inputs that it changes in place.
    pub written: Vec<Slot>,
    /// If it is a loop that does so, what may overlap.
    pub accesses: Option<Accesses>,
    /// Whether it runs on the host for longer than an interrupt should wait.
    pub is_long: bool,
    /// The entries that it computes, operands before their readers.
    pub computed: Vec<Id>,
    /// The inputs that it reads only in order, so that a result could take their place.
    pub overwritable: Vec<Slot>,
    /// The entries that no later step needs, readers before their operands.
    pub expired: Vec<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// An entry that is stored by now, from this byte on.
    Input(Id, usize),
    Result(Id),
    /// A result that several steps in a row each fill a part of.
    Part {
        id: Id,
        is_last: bool,
    },
    /// This many bytes, for this step alone.
    Temporary(usize),
}

#[derive(Debug)]
pub struct Accesses {
    /// In bytes, within the written slot.
    pub written: Layout,
    /// Over the same shape.
    pub loads: Vec<Strided>,
    /// The slots that it gathers from.
    pub tables: Vec<Slot>,
}

impl Step {
    pub fn new(device: Device, plans: Vec<Plan>, slots: Vec<Content>) -> Step {
        let (scalars, written, computed, overwritable, expired) = Default::default();
        Step { device, plans, slots, scalars, written, accesses: None, is_long: false, computed, overwritable, expired }
    }

    pub fn inputs(&self) -> impl Iterator<Item = Id> + Clone {
        self.slots.iter().filter_map(|slot| if let Content::Input(id, _) = *slot { Some(id) } else { None })
    }

    /// The entry in a slot that is an input.
    pub fn input(&self, slot: Slot) -> Id {
        if let Content::Input(id, _) = self.slots[slot] { id } else { panic!("slot {slot} is no input") }
    }

    /// The entries that are stored once it has run.
    pub fn results(&self) -> impl Iterator<Item = Id> + Clone {
        self.slots.iter().filter_map(|slot| match *slot {
            Content::Result(id) | Content::Part { id, is_last: true } => Some(id),
            _ => None,
        })
    }
}
