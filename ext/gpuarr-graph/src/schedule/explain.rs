//! A schedule as text.

use std::fmt::Write;

use gpuarr_core::Plan;

use super::step::Step;

/// Each plan of the steps, with the CUDA source that `source` gives for it.
pub fn explain(steps: &[Step], source: fn(&Plan) -> String) -> String {
    let plans: Vec<_> = steps.iter().flat_map(|step| step.plans.iter().map(|plan| (step.device, plan))).collect();
    let mut text = format!("{} launch{}\n", plans.len(), if plans.len() == 1 { "" } else { "es" });
    for (number, (device, plan)) in (1..).zip(plans) {
        let _ = write!(text, "\nPlan {number}, on {device}: {}\nCUDA source:\n{}\n", describe(plan), source(plan));
    }
    text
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
