//! Giving a stored value a copy on the other device.

use std::rc::Rc;

use gpuarr_core::{Device, Result};

use super::Memory;
use super::blocks::BLOCK;
use super::lease::Lease;
use crate::ir::node::Node;

/// Up to this size, data is simply kept on the host once it has been read.
pub const SMALL_DATA: usize = 4 * BLOCK;

/// Where a small write goes if the node is large and on the GPU. Dropping a copy that the host has just needed would
/// make a loop of small reads and writes fetch all of it in every turn.
pub fn home(node: &Node) -> Option<Device> {
    let whereabouts = &node.whereabouts;
    let is_wanted_on_host = whereabouts.was_fetched.get() && whereabouts.is_on(Device::Cpu);
    let is_large_on_gpu = node.bytes() > SMALL_DATA && whereabouts.is_on(Device::Cuda);
    is_large_on_gpu.then_some(if is_wanted_on_host { Device::Cpu } else { Device::Cuda })
}

/// Whether a stored node belongs in the list of those on the GPU, which it is then taken to be in.
fn stays_listed(node: &Node) -> bool {
    let mut stored = node.stored_mut();
    stored.is_listed_on_gpu = stored.gpu.is_some();
    stored.is_listed_on_gpu
}

impl Memory {
    /// Gives a stored node that the caller holds an up-to-date buffer on a device.
    #[inline]
    pub fn make_resident(&self, node: &Rc<Node>, device: Device) -> Result<()> {
        let mut stored = node.stored_mut();
        let is_present = stored.buffer(device).is_some() && (device == Device::Cpu || !node.uses.is_pinned());
        let mut is_dirty = false;
        if let Some(gpu) = &mut stored.gpu {
            is_dirty = gpu.has_dirty_blocks;
            gpu.last_use = if device == Device::Cuda { self.devices.launches.get() } else { gpu.last_use };
        }
        drop(stored);
        if is_dirty {
            self.flush_blocks(node)?;
        }
        if is_present { Ok(()) } else { self.transfer(node, device) }
    }

    fn transfer(&self, node: &Rc<Node>, device: Device) -> Result<()> {
        let (gpu, len, lease) = (self.backend(Device::Cuda)?, node.bytes(), Lease::of(node));
        let to = self.allocate(device, len)?;
        match device {
            Device::Cuda => lease.window(Device::Cpu, 0).with_bytes(0, len, |bytes| gpu.upload(bytes, &to, 0))?,
            Device::Cpu => to.with_bytes_mut(0, len, |bytes| gpu.download(&lease.window(Device::Cuda, 0), 0, bytes))?,
        }
        self.count_transfer(len);
        node.stored_mut().put(to);
        if device == Device::Cuda {
            self.watch_residence(node);
        }
        Ok(())
    }

    /// Copies bytes out of a stored node that the caller holds.
    pub fn download(&self, node: &Rc<Node>, offset: usize, bytes: &mut [u8]) -> Result<()> {
        if node.bytes() <= SMALL_DATA {
            node.whereabouts.copy_to(Device::Cpu);
        }
        let device =
            if node.bytes() <= SMALL_DATA || node.is_stored_on(Device::Cpu) { Device::Cpu } else { Device::Cuda };
        let (backend, lease) = (self.backend(device)?, Lease::of(node));
        self.make_resident(node, device)?;
        self.count_transfer(if device == Device::Cuda { bytes.len() } else { 0 });
        backend.download(&lease.window(device, 0), offset, bytes)
    }

    /// Remembers a stored node if it has just come to the GPU.
    #[inline]
    pub fn watch_residence(&self, node: &Rc<Node>) {
        let mut stored = node.stored_mut();
        let Some(gpu) = &mut stored.gpu else { return };
        gpu.last_use = self.devices.launches.get();
        if !std::mem::replace(&mut stored.is_listed_on_gpu, true) {
            drop(stored);
            self.ledger.on_gpu.borrow_mut().push(node, stays_listed);
        }
    }

    /// The nodes that have a buffer on the GPU.
    pub(super) fn on_gpu(&self) -> impl Iterator<Item = Rc<Node>> + use<> {
        self.ledger.on_gpu.borrow_mut().survivors(stays_listed).into_iter()
    }

    /// Leaves a stored node on the host alone.
    pub(super) fn move_to_host(&self, node: &Rc<Node>) -> Result<()> {
        self.make_resident(node, Device::Cpu)?;
        node.stored_mut().take(Device::Cuda);
        node.whereabouts.move_to(Device::Cpu);
        Ok(())
    }
}
