//! Memory that foreign code holds a pointer to, and may change between any two calls.
//!
//! A pinned node stays in its cell, and its host buffer stays where it is:
//!
//! 1. Nothing else holds it between calls. Work that reads it runs at once, and a copy of it is a real one.
//! 2. Every write changes it in place.
//! 3. Nothing is remembered of its values, and a copy on the GPU lasts for one launch.

use std::rc::Rc;

use gpuarr_core::{Device, Result};

use super::Memory;
use super::lease::Lease;
use crate::ir::node::Node;

/// Keeps the memory of a cell valid, even if the cell is freed or dropped.
pub struct Pin(Rc<Node>);

impl Pin {
    /// The node is on the host alone, and its cell is all that depends on it.
    pub(crate) fn of(node: Rc<Node>) -> Pin {
        node.uses.pins.add();
        Pin(node)
    }

    /// Where offset 0 of the cell's views lies on the host.
    pub fn address(&self) -> usize {
        self.0.buffer(Device::Cpu).expect("a pinned node is on the host").address()
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        self.0.uses.pins.remove();
    }
}

impl Memory {
    /// Drops the copy of a pinned node that a launch on the GPU has used, after bringing home what it may have written.
    #[cold]
    pub fn recall(&self, node: &Node, is_written: bool) -> Result<()> {
        let Some(copy) = node.stored_mut().take(Device::Cuda).filter(|_| is_written) else { return Ok(()) };
        let (gpu, lease) = (self.backend(Device::Cuda)?, Lease::of(node));
        let home = lease.window(Device::Cpu, 0);
        self.count_transfer(home.len());
        gpuarr_core::blocking::shielded(|| home.with_bytes_mut(0, home.len(), |bytes| gpu.download(&copy, 0, bytes)))
    }
}
