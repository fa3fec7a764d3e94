//! CUDA does not survive `fork`, so the child gets host copies of what is on the GPU.

use gpuarr_core::{Device, Result};

use super::Memory;
use crate::ir::uses::Hold;

impl Memory {
    pub fn gpu_only(&self) -> Vec<Hold> {
        let is_copied = |node: &Hold| self.devices.started_gpu().is_none() || node.is_stored_on(Device::Cpu);
        self.on_gpu().map(Hold::from).filter(|node| !is_copied(node)).collect()
    }

    /// Gives everything on the GPU a host copy, which is kept until it is written.
    pub fn before_fork(&self) -> Result<()> {
        self.gpu_only().iter().try_for_each(|node| self.make_resident(node, Device::Cpu))
    }

    /// Called in the child, after the CUDA back end has been told.
    pub fn after_fork(&self) {
        for node in self.on_gpu().filter(|node| node.is_stored_on(Device::Cpu)) {
            node.stored_mut().take(Device::Cuda);
            node.whereabouts.move_to(Device::Cpu);
        }
    }
}
