//! Plans that change a stored value on the host must not stop halfway, yet an interrupt should not wait long for them.
//! So those that may take long write to copies, which take the place of the old buffers once all is done.

use std::rc::Rc;

use gpuarr_core::ndloop::plan_copy;
use gpuarr_core::plan::{Place, Slot, Strided};
use gpuarr_core::{Buffer, Device, Plan, Result, Step, StepKind, blocking};
use smallvec::{SmallVec, smallvec};

use crate::engine::Engine;
use crate::ir::node::Node;

/// The longest that an interrupt waits. The other times are those of a slow core.
const PATIENCE_NS: f32 = 0.7e9;
/// For each unit of the op table's cost, and each byte of the operand.
const COMPUTE_NS: f32 = 0.02;
const BYTE_NS: f32 = 0.2;
const CACHE_MISS_NS: f32 = 10.0;
const CACHE_LINE: usize = 64;
/// More threads than this move memory no faster.
const MOST_MOVERS: usize = 8;

impl Engine {
    /// Runs plans on copies of the nodes that they write, if that is called for. Returns whether it did.
    #[inline]
    pub(crate) fn write_apart<'a>(
        &mut self,
        plans: &[Plan],
        nodes: impl Iterator<Item = &'a Rc<Node>>,
        fresh: &[Buffer],
    ) -> Result<bool> {
        let threads = self.host.threads();
        let nanos: f32 = plans.iter().map(|plan| duration(plan, threads)).sum();
        if nanos < PATIENCE_NS { Ok(false) } else { self.write_copies(plans, &nodes.collect::<Vec<_>>(), fresh, nanos) }
    }

    #[cold]
    fn write_copies(&mut self, plans: &[Plan], nodes: &[&Rc<Node>], fresh: &[Buffer], nanos: f32) -> Result<bool> {
        let mut targets: Vec<&Rc<Node>> =
            plans.iter().flat_map(written).filter_map(|at| nodes.get(at)).copied().collect();
        targets.sort_by_key(|target| Rc::as_ptr(target));
        targets.dedup_by_key(|target| Rc::as_ptr(target));
        let (host, bytes) = (self.host, targets.iter().map(|target| target.bytes()).sum::<usize>());
        // Copying must not take the last of the memory, nor much longer than the write itself.
        if 2 * bytes > host.capacity().saturating_sub(host.bytes_in_use())
            || bytes as f32 * BYTE_NS / host.threads().min(MOST_MOVERS) as f32 > nanos
        {
            return Ok(false);
        }
        let copies =
            targets.iter().map(|target| self.allocate(Device::Cpu, target.bytes())).collect::<Result<Vec<_>>>()?;
        let copy = |from: &Buffer, to: &Buffer, bytes: usize| {
            let side = |slot| Strided { slot, offset: 0, strides: smallvec![1] }.into();
            host.run(&Plan::Copy(plan_copy(1, &[bytes], side(0), side(1), false)), &[from, to])
        };
        {
            let held: Vec<_> = nodes.iter().map(|node| node.buffer(Device::Cpu).expect("it is resident")).collect();
            let mut buffers: Vec<&Buffer> = held.iter().map(|buffer| &**buffer).chain(fresh).collect();
            for (target, new) in targets.iter().zip(&copies) {
                copy(&target.buffer(Device::Cpu).expect("it is resident"), new, target.bytes())?;
                (0..nodes.len()).filter(|&slot| Rc::ptr_eq(nodes[slot], target)).for_each(|slot| buffers[slot] = new);
            }
            plans.iter().try_for_each(|plan| plan.check(&buffers).and_then(|()| host.run(plan, &buffers)))?;
        }
        for (target, new) in targets.into_iter().zip(copies) {
            if target.is_pinned() {
                blocking::shielded(|| {
                    copy(&new, &target.buffer(Device::Cpu).expect("it is resident"), target.bytes())
                })?;
            } else {
                target.stored_mut().put(new);
            }
        }
        Ok(true)
    }
}

fn written(plan: &Plan) -> SmallVec<[Slot; 4]> {
    match plan {
        Plan::Loop(plan) => plan.outputs.iter().map(|output| output.slot).collect(),
        Plan::Copy(plan) => smallvec![plan.to.strided.slot],
        Plan::Swap(plan) => plan.sides.iter().map(|(_, side)| side.strided.slot).collect(),
        _ => unreachable!("on the host, no other plan writes in place"),
    }
}

/// A high estimate, in nanoseconds.
fn duration(plan: &Plan, threads: usize) -> f32 {
    let movers = threads.min(MOST_MOVERS) as f32;
    match plan {
        Plan::Loop(plan) => {
            let cost = |step: &Step| match step.kind {
                StepKind::Apply(op, [operand, _]) => {
                    let dtype = plan.program.dtype(operand);
                    op.cost(dtype) as usize * dtype.size()
                }
                _ => step.dtype.size(),
            };
            let computing = plan.program.steps.iter().map(cost).sum::<usize>() as f32 * COMPUTE_NS / threads as f32;
            let moving: f32 = plan.inputs.iter().chain(&plan.outputs).map(step_duration).sum();
            count(&plan.shape) * (computing + moving / movers)
        }
        Plan::Copy(plan) => {
            let both = place_duration(&plan.shape, &plan.from) + place_duration(&plan.shape, &plan.to);
            if plan.repeats { both } else { both / movers }
        }
        Plan::Swap(plan) => plan.sides.iter().map(|(shape, side)| 2.0 * place_duration(shape, side) / movers).sum(),
        _ => 0.0,
    }
}

fn count(shape: &[usize]) -> f32 {
    shape.iter().product::<usize>() as f32
}

/// Of reaching an operand's next element.
fn step_duration(operand: &Strided) -> f32 {
    operand.strides.last().map_or(0, |stride| stride.unsigned_abs().clamp(1, CACHE_LINE)) as f32 * BYTE_NS
}

/// Each entry of a table may lead anywhere.
fn place_duration(shape: &[usize], place: &Place) -> f32 {
    let looked_up =
        place.lookups.iter().filter_map(|lookup| lookup.table.strides.iter().rposition(|&by| by != 0)).max();
    count(shape) * step_duration(&place.strided) + looked_up.map_or(0.0, |axis| count(&shape[..=axis]) * CACHE_MISS_NS)
}
