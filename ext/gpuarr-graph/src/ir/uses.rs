//! Who depends on a node, and which call is working on it.
//!
//! Several threads may be inside the engine, though only one runs its code at a time: the others are waiting for a back
//! end. These counts are all that they need to know of each other.

use std::cell::Cell;
use std::num::NonZero;
use std::ops::Deref;
use std::rc::Rc;

use gpuarr_core::{Error, Result};

use super::node::Node;

/// Tells one call into the engine from the others that are under way.
pub type CallId = NonZero<u32>;

#[derive(Default)]
pub struct Uses {
    /// The storage cells that hold the node.
    pub cells: Count,
    /// Its [`Hold`]s: operands, index tables and work under way.
    pub holds: Count,
    /// Its [leases](crate::memory::lease::Lease), during which it keeps its buffers.
    pub leases: Count,
    /// The foreign pointers into its host buffer: see [`Pin`](crate::Pin).
    pub pins: Count,
    /// The call that is computing or changing its elements.
    fence: Cell<Option<CallId>>,
}

#[derive(Default)]
pub struct Count(Cell<u32>);

impl Count {
    #[inline]
    pub fn get(&self) -> usize {
        self.0.get() as usize
    }

    #[inline]
    pub fn add(&self) {
        self.0.set(self.0.get() + 1);
    }

    #[inline]
    pub fn remove(&self) {
        self.0.set(self.0.get() - 1);
    }
}

impl Uses {
    #[inline]
    pub fn is_pinned(&self) -> bool {
        self.pins.get() > 0
    }

    /// Whether one cell and this many holds are all that depend on the node.
    #[inline]
    pub fn is_private(&self, holds: usize) -> bool {
        self.cells.get() == 1 && self.holds.get() == holds
    }

    #[inline]
    pub fn is_fenced(&self) -> bool {
        self.fence.get().is_some()
    }

    /// Fails if a call other than `own` is computing or changing the elements.
    #[inline]
    pub fn check_fence(&self, own: CallId) -> Result<()> {
        if self.fence.get().is_none_or(|call| call == own) { Ok(()) } else { Err(Error::Busy) }
    }

    /// Returns the fence as it was.
    #[inline]
    pub fn set_fence(&self, call: Option<CallId>) -> Option<CallId> {
        self.fence.replace(call)
    }
}

/// Keeps a node's values as they are: a write to its cell first computes what holds it, or else changes a copy.
pub struct Hold(Rc<Node>);

impl From<Rc<Node>> for Hold {
    #[inline]
    fn from(node: Rc<Node>) -> Hold {
        node.uses.holds.add();
        Hold(node)
    }
}

impl From<Hold> for Rc<Node> {
    #[inline]
    fn from(hold: Hold) -> Rc<Node> {
        hold.0.clone()
    }
}

impl Clone for Hold {
    #[inline]
    fn clone(&self) -> Hold {
        self.0.clone().into()
    }
}

impl Deref for Hold {
    type Target = Rc<Node>;

    #[inline]
    fn deref(&self) -> &Rc<Node> {
        &self.0
    }
}

impl Drop for Hold {
    #[inline]
    fn drop(&mut self) {
        self.0.uses.holds.remove();
    }
}
