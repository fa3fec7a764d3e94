//! When each value of a schedule can be let go.

use super::graph::Graph;
use super::step::Step;

/// Gives each step the entries that it is the last to need.
pub fn note_expiries(graph: &Graph, steps: &mut [Step]) {
    let mut last_step = vec![None; graph.entries.len()];
    for (number, step) in steps.iter().enumerate() {
        let needed = step.inputs().chain(step.results()).chain(step.computed.iter().copied());
        needed.for_each(|id| last_step[id] = Some(number));
    }
    for (id, number) in last_step.into_iter().enumerate().rev() {
        number.inspect(|&number| steps[number].expired.push(id));
    }
}
