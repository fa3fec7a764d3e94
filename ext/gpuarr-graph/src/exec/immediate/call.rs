//! A call whose operands are all stored on the host has nothing to be scheduled with, whatever its size.

use gpuarr_core::{Buffer, Device, Plan, Result};
use smallvec::SmallVec;

use crate::exec::Executor;
use crate::ir::op::Operand;
use crate::ir::uses::Hold;
use crate::memory::lease::{Lease, Window};

impl Executor {
    pub fn can_call_now(&self, operands: &[Operand]) -> bool {
        let is_ready = |node: &Hold| node.is_stored_on(Device::Cpu) && node.uses.check_fence(self.memory.call).is_ok();
        self.computes_at_once() && operands.iter().filter_map(Operand::node).all(is_ready)
    }

    /// Gives `work` the buffers of a [`Call`](crate::ir::op::Call)'s operands, and then those of its `results`. The
    /// operands are on the host, and no other call is writing them.
    pub fn call_now<T>(
        &self,
        operands: &[Operand],
        results: &[Buffer],
        work: impl FnOnce(&[&Buffer]) -> Result<T>,
    ) -> Result<T> {
        let (mut leases, mut windows) = (SmallVec::<[Lease; 4]>::new(), SmallVec::<[Window; 4]>::new());
        operands.iter().filter_map(Operand::node).for_each(|node| leases.push(Lease::of(node)));
        let start = |operand: &Operand| match operand {
            Operand::Elements(node, Some(layout)) => layout.offset as usize * node.dtype.size(),
            _ => 0,
        };
        leases
            .iter()
            .zip(operands)
            .for_each(|(lease, operand)| windows.push(lease.window(Device::Cpu, start(operand))));
        let mut buffers = SmallVec::<[&Buffer; 8]>::new();
        windows.iter().map(|window| &**window).chain(results).for_each(|buffer| buffers.push(buffer));
        self.memory.devices.count_launches(1);
        work(&buffers)
    }

    pub fn run_now(&self, plan: &Plan, operands: &[Operand], results: &[Buffer]) -> Result<()> {
        self.call_now(operands, results, |all| plan.check(all).and_then(|()| self.memory.devices.host.run(plan, all)))
    }
}
