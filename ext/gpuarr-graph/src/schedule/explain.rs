//! What evaluating an array would run, as text.

use std::fmt::Write;
use std::rc::Rc;

use gpuarr_core::ndloop::plan_nest;
use gpuarr_core::{Device, Plan, Result};

use crate::engine::Engine;
use crate::exec::immediate::SMALL;
use crate::exec::run::{Purpose, Task};
use crate::ir::array::Array;
use crate::ir::node::{Node, Operand};
use crate::ops::record::Draft;

impl Engine {
    /// The plans with which a GPU would compute a contiguous copy of the array, each with the CUDA source that `source`
    /// gives for it. Nothing runs.
    pub fn explain(&mut self, array: &Array, source: fn(&Plan) -> String) -> Result<String> {
        let device = self.device_of(array);
        let mut text = format!("{}{:?} on {device}: ", array.dtype(), array.shape());
        let mut plans = Vec::new();
        if array.size() > 0 {
            let node = self.node_to_explain(array, device)?;
            self.collect_plans(&node, &mut Vec::new(), &mut plans)?;
        }
        let _ = match plans.len() {
            0 if array.size() <= SMALL => {
                writeln!(
                    text,
                    "stored. Host work on up to {SMALL} elements is not deferred unless Gpuarr.fusion = :always."
                )
            }
            0 => writeln!(text, "stored, with nothing left to compute."),
            1 => writeln!(text, "1 launch"),
            count => writeln!(text, "{count} launches"),
        };
        for (number, plan) in plans.iter().enumerate() {
            let _ = write!(text, "\nPlan {}: {}\nCUDA source:\n{}\n", number + 1, describe(plan), source(plan));
        }
        Ok(text)
    }

    fn node_to_explain(&mut self, array: &Array, device: Device) -> Result<Rc<Node>> {
        let node = array.cell.node()?;
        let draft = if array.is_whole() {
            return Ok(node);
        } else if array.is_typed() {
            Draft::cast(Operand::Elements(node, Some(Box::new(array.view.in_elements()))), array.dtype(), array.shape())
        } else {
            Draft::gather(node, &array.view)
        };
        self.pending_node(draft, Some(device))
    }

    fn collect_plans(&mut self, node: &Rc<Node>, done: &mut Vec<Rc<Node>>, plans: &mut Vec<Plan>) -> Result<()> {
        let Some(recorded) = node.expression().map(|expression| expression.device) else { return Ok(()) };
        if done.iter().any(|done| Rc::ptr_eq(done, node)) {
            return Ok(());
        }
        let task = self.task(node, &[], self.placement.actual(recorded.unwrap_or(Device::Cpu)), Purpose::Keep)?;
        task.prerequisites().iter().try_for_each(|first| self.collect_plans(first, done, plans))?;
        done.push(node.clone());
        match task {
            Task::Gather(_, plan, _) => plans.push(*plan),
            Task::Loop(_, kernel) => {
                done.extend(kernel.nodes(&kernel.results).cloned());
                let slots = kernel.sources.len() + kernel.results.len();
                plans.extend(plan_nest(kernel.nest, slots, Device::Cuda).plans);
            }
        }
        Ok(())
    }
}

fn describe(plan: &Plan) -> String {
    match plan {
        Plan::Loop(plan) => {
            let mut text = match plan.split() {
                (shape, []) => format!("map over {shape:?}\n"),
                (rows, row) => format!("reduction of {rows:?} rows of {row:?}\n"),
            };
            for (role, operands) in [("input", &plan.inputs), ("output", &plan.outputs)] {
                for (number, operand) in operands.iter().enumerate() {
                    let _ =
                        writeln!(text, "  {role} {number}: offset {}, strides {:?}", operand.offset, operand.strides);
                }
            }
            text + &plan.program.to_string()
        }
        Plan::Copy(plan) => format!(
            "staging copy of {:?} units of {} bytes, from strides {:?} and {} index arrays to strides {:?}\n",
            plan.shape,
            plan.unit,
            plan.from.strided.strides,
            plan.from.lookups.len(),
            plan.to.strided.strides
        ),
        other => format!("{other:?}\n"),
    }
}
