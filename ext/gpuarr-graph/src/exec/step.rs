//! Running one step of a schedule: its buffers are found, its plans launched, and its results given to their nodes.

use std::cell::OnceCell;

use gpuarr_core::plan::Extents;
use gpuarr_core::{Backend, Buffer, Device, Launch, Plan, Result, Scalar, blocking};
use smallvec::SmallVec;

use super::Executor;
use super::donors::{Donation, donations};
use super::run::{Purpose, Run};
use crate::ir::history::count_one;
use crate::memory::lease::{Lease, Window};
use crate::schedule::graph::Role;
use crate::schedule::key::Walk;
use crate::schedule::step::{Content, Step};

/// One for each plan of a step.
pub type Prepared = Vec<(Box<dyn Launch>, Extents)>;

/// The buffers that a step has allocated, in the order of their slots.
type Fresh = SmallVec<[Buffer; 4]>;

impl Executor {
    pub(super) fn run_step(
        &self,
        run: &mut Run,
        step: &Step,
        cell: &OnceCell<Prepared>,
        purpose: Purpose,
    ) -> Result<()> {
        self.memory.backend(step.device)?;
        let donations = donations(step, &run.walk);
        let launched = self.launch(run, step, cell, &donations, purpose);
        let recalled = self.recall_pinned(step, &run.walk, launched.is_ok());
        let mut fresh = launched?.into_iter();

        let walk = &mut run.walk;
        for &id in &step.computed {
            walk.node(id).expression().inspect(|expression| count_one(&expression.reuse.times_computed));
        }
        for (slot, &content) in step.slots.iter().enumerate() {
            let buffer = match (content, donations.iter().find(|donation| donation.to == slot)) {
                (Content::Input(..), _) => continue,
                (_, Some(donation)) => walk.node(donation.donor).stored_mut().take(step.device),
                _ => fresh.next(),
            };
            match content {
                Content::Result(id) | Content::Part { id, is_last: true } => {
                    self.memory.settle(walk.node(id), buffer.expect("every result has a buffer"));
                    walk.node(id).uses.set_fence(None);
                }
                Content::Part { .. } => run.parts = buffer,
                _ => {}
            }
        }
        step.expired.iter().for_each(|&id| walk.bound[id].node = None);
        recalled
    }

    fn launch(
        &self,
        Run { walk, parts, .. }: &mut Run,
        step: &Step,
        cell: &OnceCell<Prepared>,
        donations: &[Donation],
        purpose: Purpose,
    ) -> Result<Fresh> {
        let (walk, device) = (&*walk, step.device);
        let mut leases: SmallVec<[Lease; 8]> = SmallVec::new();
        step.inputs().for_each(|id| leases.push(Lease::of(walk.node(id))));
        step.inputs().try_for_each(|id| self.memory.make_resident(walk.node(id), device))?;
        let donation_to = |slot: usize| donations.iter().find(|donation| donation.to == slot);
        let mut fresh = Fresh::new();
        for (slot, &content) in step.slots.iter().enumerate() {
            fresh.push(match content {
                Content::Input(..) => continue,
                Content::Result(_) if donation_to(slot).is_some() => continue,
                Content::Result(id) if purpose == Purpose::Read && walk.graph.entries[id].role == Role::Root => {
                    self.memory.backend(device)?.allocate_result(walk.graph.bytes(id))?
                }
                Content::Part { .. } if parts.is_some() => parts.take().expect("an earlier part was written"),
                Content::Result(id) | Content::Part { id, .. } => self.memory.allocate(device, walk.graph.bytes(id))?,
                Content::Temporary(bytes) => self.memory.allocate(device, bytes)?,
            });
        }
        // Work that has no room is refused as such, and is not compiled.
        let prepared = match cell.get() {
            Some(prepared) => prepared,
            None => prepare(self.memory.backend(device)?, &step.plans).map(|all| cell.get_or_init(|| all))?,
        };

        // A value that no cell holds yet is one that nobody would see torn.
        let written = || step.written.iter().map(|&slot| walk.node(step.input(slot)));
        let is_visible = written().any(|node| node.uses.cells.get() > 0);
        let copies = if is_visible && step.is_long { self.copy_targets(step, written())? } else { Vec::new() };
        {
            let (mut windows, mut owned) = (SmallVec::<[Window; 8]>::new(), fresh.iter());
            let lease_of = |input| &leases[step.inputs().position(|id| id == input).expect("an input is leased")];
            let mut next_lease = leases.iter();
            for (slot, &content) in step.slots.iter().enumerate() {
                windows.push(match (content, donation_to(slot)) {
                    (Content::Input(id, skipped), _) => {
                        let (lease, start) = (next_lease.next().expect("an input is leased"), walk.bound[id].start);
                        match copies.iter().find(|(target, _)| std::rc::Rc::ptr_eq(target, walk.node(id))) {
                            Some((_, copy)) => Window::of(copy, start + skipped),
                            None => lease.window(device, start + skipped),
                        }
                    }
                    (_, Some(donation)) => lease_of(donation.donor).window(device, 0),
                    _ => Window::of(owned.next().expect("it was allocated above"), 0),
                });
            }
            let buffers: SmallVec<[&Buffer; 8]> = windows.iter().map(|window| &**window).collect();
            let launch_all = || self.launch_plans(step, prepared, &buffers, walk);
            let must_finish = (is_visible && copies.is_empty()) || !donations.is_empty();
            if must_finish { blocking::shielded(launch_all) } else { launch_all() }?;
        }
        self.replace_targets(copies).map(|()| fresh)
    }

    #[inline]
    fn launch_plans(&self, step: &Step, prepared: &Prepared, buffers: &[&Buffer], walk: &Walk) -> Result<()> {
        prepared.iter().try_for_each(|(_, extents)| extents.check(buffers))?;
        for (plan, (launch, _)) in step.plans.iter().zip(prepared) {
            let mut scalars: SmallVec<[Scalar; 8]> = SmallVec::from_slice(plan.scalars());
            if !scalars.is_empty() {
                step.scalars.iter().for_each(|&(position, argument)| scalars[position] = walk.scalars[argument]);
            }
            self.memory.devices.count_launches(1);
            self.memory.with_room(|| launch.launch(buffers, &scalars))?;
        }
        Ok(())
    }

    /// Even a launch that failed may have made copies on the GPU, which foreign writes would leave stale.
    #[inline]
    fn recall_pinned(&self, step: &Step, walk: &Walk, has_run: bool) -> Result<()> {
        let pinned = step.inputs().map(|id| walk.node(id)).filter(|node| node.uses.is_pinned());
        let is_written = has_run && !step.written.is_empty();
        let recall = |outcome: Result<()>, node| outcome.and(self.memory.recall(node, is_written));
        if step.device == Device::Cpu { Ok(()) } else { pinned.map(|node| &***node).fold(Ok(()), recall) }
    }
}

#[cold]
fn prepare(backend: &'static dyn Backend, plans: &[Plan]) -> Result<Prepared> {
    plans.iter().map(|plan| Ok((backend.prepare(plan)?, plan.extents()?))).collect()
}
