//! Plans that change a stored value on the host must not stop halfway, yet an interrupt should not wait long for them.
//! So those that may take long write to copies, which take the place of the old buffers once all is done.

use std::rc::Rc;

use gpuarr_core::ndloop::plan_copy;
use gpuarr_core::plan::Strided;
use gpuarr_core::{Buffer, Device, Plan, Result, blocking};
use smallvec::smallvec;

use super::Executor;
use crate::ir::uses::Hold;
use crate::memory::lease::Lease;
use crate::schedule::cost::outlasts_copy;
use crate::schedule::step::Step;

pub type Copies<'a> = Vec<(&'a Hold, Buffer)>;

impl Executor {
    /// A copy of each node that a long step writes, or none if those would cost too much.
    #[cold]
    pub(super) fn copy_targets<'a>(&self, step: &Step, written: impl Iterator<Item = &'a Hold>) -> Result<Copies<'a>> {
        let mut targets: Vec<&Hold> = written.collect();
        targets.dedup_by(|a, b| Rc::ptr_eq(a, b));
        let (host, bytes) = (self.memory.devices.host, targets.iter().map(|target| target.bytes()).sum::<usize>());
        let is_affordable = 2 * bytes <= host.capacity().saturating_sub(host.bytes_in_use());
        if !is_affordable || !outlasts_copy(&step.plans, bytes, host.threads()) {
            return Ok(Vec::new());
        }
        let copy_of = |target: &'a Hold| {
            let copy = self.memory.allocate(Device::Cpu, target.bytes())?;
            self.copy_bytes(&Lease::of(target).window(Device::Cpu, 0), &copy).map(|()| (target, copy))
        };
        targets.into_iter().map(copy_of).collect()
    }

    #[inline]
    pub(super) fn replace_targets(&self, copies: Copies) -> Result<()> {
        for (target, copy) in copies {
            match target.uses.is_pinned() {
                true => blocking::shielded(|| self.copy_bytes(&copy, &Lease::of(target).window(Device::Cpu, 0)))?,
                false => target.stored_mut().put(copy),
            }
        }
        Ok(())
    }

    fn copy_bytes(&self, from: &Buffer, to: &Buffer) -> Result<()> {
        let side = |slot| Strided { slot, offset: 0, strides: smallvec![1] }.into();
        self.memory.devices.host.run(&Plan::Copy(plan_copy(1, &[to.len()], side(0), side(1), false)), &[from, to])
    }
}
