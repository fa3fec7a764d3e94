//! Computing an array, letting go of it, and asking where and how it would be computed.

use std::rc::Rc;

use gpuarr_core::backend::SMALL;
use gpuarr_core::{Device, Plan, Result};

use super::record::Draft;
use crate::devices::Mode;
use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::node::Node;
use crate::ir::op::Operand;
use crate::placement::{Placed, Work};
use crate::schedule::explain::explain;

impl Engine {
    /// Computes and stores the values of the array's cell now.
    pub fn evaluate(&mut self, array: &Array) -> Result<()> {
        if array.size() == 0 { Ok(()) } else { self.evaluate_node(&*array.cell.values()?) }
    }

    /// A generator is placed only now that it is needed by itself.
    #[inline]
    pub(super) fn evaluate_node(&mut self, node: &Rc<Node>) -> Result<()> {
        let cost = node.expression().filter(|expression| expression.device.is_none()).map(|it| it.extent.own);
        if let Some(cost) = cost {
            let work = Work::of(node.size, node.dtype, cost);
            node.prefer(node.whereabouts.device().map_or_else(|| Ok(self.place(work, [].iter())?.device), Ok)?);
        }
        self.exec.evaluate(node)
    }

    /// Evaluates a node that work on `device` needs.
    pub(super) fn evaluate_near(&mut self, node: &Rc<Node>, device: Device) -> Result<()> {
        node.prefer(device);
        self.exec.evaluate(node)
    }

    /// Empties the array's cell, as if it had never been filled. Results that were computed from it keep their values.
    pub fn free(&mut self, array: &Array) -> Result<()> {
        array.cell.check_writer(self.memory().call)?;
        let values: Option<Rc<Node>> = array.cell.values().ok().map(Rc::from);
        array.cell.bind(None);
        if !self.runtime.recorder.mapped.is_empty() {
            self.memory().ledger.budgets.request_collection();
        }
        values.map_or(Ok(()), |node| self.exec.release(node))
    }

    /// Where an array is, or will be computed.
    pub fn device_of(&self, array: &Array) -> Device {
        let forced = if let Mode::Only(device) = self.mode() { device } else { Device::Cpu };
        self.exec.actual(array.cell.peek().and_then(|node| node.whereabouts.device()).unwrap_or(forced))
    }

    /// The schedule that would compute a contiguous copy of the array, each plan with the CUDA source that `source`
    /// gives for it. Nothing runs.
    pub fn explain(&mut self, array: &Array, source: fn(&Plan) -> String) -> Result<String> {
        let device = self.device_of(array);
        let node = if array.size() > 0 { Some(self.node_to_explain(array, device)?) } else { None };
        let state = match node.filter(|node| node.is_pending()) {
            Some(node) => explain(&self.exec.plan(&node, device)?, source),
            None if array.size() > SMALL => "stored, with nothing left to compute.\n".into(),
            None => {
                format!("stored. Host work on up to {SMALL} elements is not deferred unless Gpuarr.fusion = :always.\n")
            }
        };
        Ok(format!("{}{:?} on {device}: {state}", array.dtype(), array.shape()))
    }

    fn node_to_explain(&mut self, array: &Array, device: Device) -> Result<Rc<Node>> {
        let draft = if array.is_whole() {
            return array.cell.values().map(Rc::from);
        } else if array.is_typed() {
            let (node, layout) = array.strided_values()?;
            Draft::cast(Operand::Elements(node, Some(Box::new(layout))), array.dtype(), array.shape())
        } else {
            Draft::gather(array)?
        };
        self.new_node(draft, Some(Placed::on(device)))
    }
}
