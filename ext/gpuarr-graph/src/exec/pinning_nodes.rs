//! Pending values that alone keep larger buffers alive. Computing them lets those go.
//!
//! Which buffers no array holds is known only after a collection, or when one is freed.

use std::cmp::Reverse;
use std::rc::Rc;

use gpuarr_core::{Error, Result};

use super::Executor;
use crate::ir::lists::Visits;
use crate::ir::node::Node;
use crate::schedule::bounds::PINNED_BYTES;

/// How many of the newest pending values are taken to be the variables of a running loop.
const MOST_CARRIED: usize = 16;
/// Together they may keep this many times their largest input alive.
const CARRIED_INPUTS: usize = 2;
/// A value that keeps this many times its own size alive is never worth waiting for.
const FAR_SMALLER: usize = 64;
/// The search takes time for each watched input, so after a minor collection it waits until this many bytes for each
/// have been allocated. What they keep meanwhile brings on a full one.
const BYTES_PER_SEARCHED_INPUT: u64 = 16 << 10;
/// Freeing less than this is not worth a collection.
const LEAST_COLLECTED: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spare {
    /// The newest values, within an allowance. Those are what a loop carries, and cutting them wherever a collection
    /// happens to fall would compile a new kernel each time.
    Carried,
    Nothing,
}

impl Executor {
    pub fn is_search_due(&self) -> bool {
        self.memory.ledger.budgets.bytes_allocated() >= self.caches.next_search.get()
    }

    /// Evaluates the pending values of live arrays that alone keep more bytes alive than they would take themselves.
    pub fn evaluate_pinning_nodes(&mut self, spare: Spare) -> Result<()> {
        let ledger = self.memory.ledger;
        let inputs = ledger.inputs.borrow_mut().survivors(|_| true);
        self.caches.next_search.set(ledger.budgets.bytes_allocated() + inputs.len() as u64 * BYTES_PER_SEARCHED_INPUT);
        let mut readers = live_readers(inputs.into_iter().filter(|node| node.uses.cells.get() == 0).collect());
        if spare == Spare::Carried {
            readers = without_carried(readers);
        }
        readers.into_iter().try_for_each(|node| {
            if pinned_bytes(&node) > node.bytes() { self.evaluate_unless_busy(&node) } else { Ok(()) }
        })
    }

    /// Lets go of a stored node that its last array has given up.
    pub fn release(&mut self, node: Rc<Node>) -> Result<()> {
        if node.uses.cells.get() > 0 || node.uses.holds.get() == 0 {
            return Ok(());
        }
        // Those that are no smaller may be dead temporaries, which only a collection can tell.
        for reader in live_readers(vec![node.clone()]).iter().filter(|reader| 2 * reader.bytes() <= node.bytes()) {
            self.evaluate_unless_busy(reader)?;
        }
        if node.uses.holds.get() > 0 && node.bytes() >= LEAST_COLLECTED {
            self.memory.ledger.budgets.request_collection();
        }
        Ok(())
    }

    /// What another call is working on will be stored soon anyway.
    pub fn evaluate_unless_busy(&mut self, node: &Rc<Node>) -> Result<()> {
        self.evaluate(node).or_else(|error| if matches!(error, Error::Busy) { Ok(()) } else { Err(error) })
    }
}

/// The pending values of live arrays that depend on any of these nodes, newest first.
fn live_readers(mut open: Vec<Rc<Node>>) -> Vec<Rc<Node>> {
    let (mut seen, mut found) = (Visits::<()>::new(), Vec::new());
    while let Some(node) = open.pop() {
        let readers = node.readers.borrow_mut().survivors(Node::is_pending);
        open.extend(readers.into_iter().filter(|reader| seen.enter(reader).1));
        if node.uses.cells.get() > 0 {
            found.push(node);
        }
    }
    found.sort_by_key(|node| Reverse(node.expression().map(|expression| expression.extent.born)));
    found
}

fn without_carried(readers: Vec<Rc<Node>>) -> Vec<Rc<Node>> {
    let (far_smaller, others): (Vec<_>, Vec<_>) =
        readers.into_iter().partition(|node| pinned_bytes(node) > FAR_SMALLER * node.bytes());
    let (mut kept, mut largest, mut count, mut seen) = (0, 0, 0, Visits::new());
    let is_within_allowance = |node: &&Rc<Node>| {
        let before = kept;
        orphans(node, &mut seen, &mut |bytes| (kept, largest) = (kept + bytes, largest.max(bytes)));
        // An earlier step of a spared value keeps nothing more alive.
        count += usize::from(kept > before);
        count <= MOST_CARRIED && kept <= PINNED_BYTES.max(CARRIED_INPUTS * largest)
    };
    let carried = others.iter().take_while(is_within_allowance).count();
    far_smaller.into_iter().chain(others.into_iter().skip(carried)).collect()
}

fn pinned_bytes(node: &Rc<Node>) -> usize {
    let mut pinned = 0;
    orphans(node, &mut Visits::new(), &mut |bytes| pinned += bytes);
    pinned
}

/// Reports the size of each buffer under `node` that no array holds, unless `seen` has met it already.
fn orphans(node: &Rc<Node>, seen: &mut Visits<()>, report: &mut impl FnMut(usize)) {
    if seen.enter(node).1 {
        match node.expression() {
            Some(expression) => expression.nodes().for_each(|operand| orphans(operand, seen, report)),
            None if node.uses.cells.get() == 0 => report(node.bytes()),
            None => {}
        }
    }
}
