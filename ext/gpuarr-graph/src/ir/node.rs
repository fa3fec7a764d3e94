//! Values: each is stored in a buffer, or is still the expression that will compute it.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::rc::Rc;

use gpuarr_core::{Buffer, DType, Device};

use super::history::{ValueChecks, Whereabouts};
use super::lists::Watchlist;
use super::op::Expression;
use super::storage::Stored;
use super::uses::Uses;

/// A sequence of elements. It changes only when one cell alone holds it, and nothing pending reads it.
pub struct Node {
    pub dtype: DType,
    pub size: usize,
    state: RefCell<State>,
    pub uses: Uses,
    /// The pending nodes that have this one as an operand, once per operand.
    pub readers: RefCell<Watchlist>,
    pub checks: Cell<Option<Box<ValueChecks>>>,
    pub whereabouts: Whereabouts,
    /// This node's position in the list of the traversal that last met it.
    pub mark: Cell<u32>,
}

enum State {
    Pending(Box<Expression>),
    Stored(Stored),
}

impl Node {
    #[inline]
    fn new(dtype: DType, size: usize, device: Option<Device>, state: State) -> Rc<Node> {
        Rc::new(Node {
            dtype,
            size,
            state: RefCell::new(state),
            uses: Uses::default(),
            readers: RefCell::default(),
            checks: Cell::default(),
            whereabouts: Whereabouts::on(device),
            mark: Cell::new(0),
        })
    }

    #[inline]
    pub fn pending(dtype: DType, size: usize, expression: Box<Expression>) -> Rc<Node> {
        Node::new(dtype, size, expression.device, State::Pending(expression))
    }

    #[inline]
    pub fn holding(dtype: DType, size: usize, buffer: Buffer) -> Rc<Node> {
        Node::new(dtype, size, Some(buffer.device()), State::Stored(Stored::new(buffer)))
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.size * self.dtype.size()
    }

    #[inline]
    pub fn is_pending(&self) -> bool {
        matches!(*self.state.borrow(), State::Pending(_))
    }

    /// Like every borrow of a node, it must end before a back end works, since other threads may then use the node.
    #[inline]
    pub fn expression(&self) -> Option<Ref<'_, Expression>> {
        Ref::filter_map(self.state.borrow(), |state| match state {
            State::Pending(expression) => Some(&**expression),
            State::Stored(_) => None,
        })
        .ok()
    }

    #[inline]
    pub fn stored(&self) -> Option<Ref<'_, Stored>> {
        Ref::filter_map(self.state.borrow(), |state| match state {
            State::Stored(stored) => Some(stored),
            State::Pending(_) => None,
        })
        .ok()
    }

    /// The storage of a node that has been evaluated.
    #[inline]
    pub fn stored_mut(&self) -> RefMut<'_, Stored> {
        RefMut::map(self.state.borrow_mut(), |state| match state {
            State::Stored(stored) => stored,
            State::Pending(_) => unreachable!("the node was evaluated first"),
        })
    }

    /// The node's buffer on a device, if it has one there.
    #[inline]
    pub fn buffer(&self, device: Device) -> Option<Ref<'_, Buffer>> {
        Ref::filter_map(self.stored()?, |stored| stored.buffer(device)).ok()
    }

    /// Its buffer on the host, unless a write to that is under way.
    #[inline]
    pub fn on_host(&self) -> Option<Ref<'_, Buffer>> {
        if self.uses.is_fenced() { None } else { self.buffer(Device::Cpu) }
    }

    #[inline]
    pub fn is_stored_on(&self, device: Device) -> bool {
        self.buffer(device).is_some()
    }

    /// Replaces the expression with its result, which lets go of the operands.
    pub fn store(&self, buffer: Buffer) {
        self.state.replace(State::Stored(Stored::new(buffer)));
    }

    /// Forgets all that a write to the buffer on `device` has made stale.
    pub fn keep_only(&self, device: Device) {
        let device = if self.uses.is_pinned() { Device::Cpu } else { device };
        self.stored_mut().keep_only(device);
        self.whereabouts.move_to(device);
        self.checks.take();
    }

    /// The lowest and the highest element, if they have been found since the last write.
    pub fn known_range(&self) -> Option<(i128, i128)> {
        let checks = self.checks.take();
        let range = checks.as_ref().and_then(|checks| checks.whole.range);
        self.checks.set(checks);
        range
    }

    /// Settles where a generator that is still pending will be evaluated.
    pub fn prefer(&self, device: Device) {
        if let State::Pending(expression) = &mut *self.state.borrow_mut()
            && expression.device.is_none()
        {
            expression.device = Some(device);
            self.whereabouts.move_to(device);
        }
    }

    /// Says whether a kernel that computes this node on its way should store it too.
    #[inline]
    pub fn want(&self, wanted: bool) {
        self.expression().inspect(|expression| expression.reuse.is_wanted.set(wanted));
    }
}
