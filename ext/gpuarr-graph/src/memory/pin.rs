//! Memory that foreign code holds a pointer to, and may change between any two calls.
//!
//! A pinned node stays in its cell, and its host buffer stays where it is:
//!
//! 1. Nothing else holds it between calls. Work that reads it runs at once, and a copy of it is a real one.
//! 2. Every write changes it in place.
//! 3. Nothing is remembered of its values, and a copy on the GPU lasts for one launch.

use std::rc::Rc;

use gpuarr_core::{Device, Result};

use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::node::Node;

/// Keeps the memory of a cell valid, even if the cell is freed or dropped.
pub struct Pin(Rc<Node>);

impl Pin {
    /// Where offset 0 of the cell's views lies on the host.
    pub fn address(&self) -> usize {
        self.0.buffer(Device::Cpu).expect("a pinned node is on the host").address()
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        self.0.pins.set(self.0.pins.get() - 1);
    }
}

impl Node {
    #[inline]
    pub fn is_pinned(&self) -> bool {
        self.pins.get() > 0
    }
}

impl Array {
    #[inline]
    pub(crate) fn is_pinned(&self) -> bool {
        self.cell.peek().is_some_and(|node| node.is_pinned())
    }
}

impl Engine {
    /// Gives the array's cell host memory that no other value depends on. A cell that was never filled becomes zeros.
    pub fn pin(&mut self, array: &Array) -> Result<Pin> {
        if array.cell.size == 0 {
            array.cell.bind(Some(Node::holding(array.cell.dtype, 0, self.allocate(Device::Cpu, 0)?)));
        }
        let node = self.claim(&array.cell, Device::Cpu)?;
        self.make_resident(&node, Device::Cpu)?;
        node.keep_only(Device::Cpu);
        node.pins.set(node.pins.get() + 1);
        Ok(Pin(node))
    }

    /// Drops the copy of a pinned node that a launch on the GPU has used, after bringing home what it may have written.
    #[cold]
    pub(crate) fn recall(&mut self, node: &Node, is_written: bool) -> Result<()> {
        let Some(copy) = node.stored_mut().take(Device::Cuda).filter(|_| is_written) else { return Ok(()) };
        let (gpu, home) = (self.gpu()?, node.buffer(Device::Cpu).expect("a pinned node is on the host"));
        self.bytes_transferred += home.len() as u64;
        gpuarr_core::blocking::shielded(|| home.with_bytes_mut(0, home.len(), |bytes| gpu.download(&copy, 0, bytes)))
    }
}
