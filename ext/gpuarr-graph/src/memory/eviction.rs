//! A full GPU gives up the arrays that it used longest ago.

use gpuarr_core::{Device, Error, Result};

use super::Memory;
use crate::ir::uses::Hold;
use crate::schedule::cost::Time;

/// An evicted array returns once the CPU has spent the time of this many transfers on it, since it will evict another.
const TRANSFERS_TO_RETURN: f32 = 64.0;

impl Memory {
    /// Runs work that allocates. If the call may evict, it makes room on the GPU and tries again for as long as it can.
    #[inline]
    pub fn with_room<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        loop {
            match work() {
                Err(Error::OutOfMemory { device: Device::Cuda, requested, .. })
                    if self.may_evict && self.evict(requested)? => {}
                outcome => return outcome,
            }
        }
    }

    /// Moves at least this many bytes to the host, or all that it can. Returns whether it moved any.
    #[cold]
    fn evict(&self, bytes: usize) -> Result<bool> {
        let is_idle = |node: &Hold| node.uses.leases.get() == 0 && node.uses.check_fence(self.call).is_ok();
        let mut idle: Vec<Hold> = self.on_gpu().map(Hold::from).filter(is_idle).collect();
        idle.sort_by_key(|node| node.stored_mut().on_gpu().last_use);
        let mut moved = 0;
        for node in idle {
            if moved >= bytes {
                break;
            }
            self.move_to_host(&node)?;
            node.whereabouts.cpu_time_spent.set(-TRANSFERS_TO_RETURN * Time::transferring(node.bytes()).0);
            moved += node.bytes().max(1);
        }
        Ok(moved > 0)
    }
}
