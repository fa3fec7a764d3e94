//! Adding a node to the graph: placing it, keeping its expression within bounds, and deciding whether it can wait.

use std::cmp::max_by_key;
use std::rc::Rc;

use gpuarr_core::layout::{checked_size, is_same_shape, size_of_shape};
use gpuarr_core::{DType, Device, Error, Layout, Result, Scalar, dims};
use smallvec::smallvec;

use crate::engine::{Engine, Fusion};
use crate::exec::immediate::SMALL;
use crate::ir::array::Array;
use crate::ir::node::{Expression, Node, Operand, Operands, Recipe};
use crate::ir::view::View;
use crate::ops::elementwise::Arg;
use crate::placement::{Mode, Placed, Work};
use crate::schedule::bounds::{Weight, heaviness};

/// How many reductions and gathers may be pending at once.
pub const MOST_WAITING: usize = 6;

/// A node that has yet to be recorded.
pub struct Draft<'a> {
    pub recipe: Recipe,
    pub dtype: DType,
    /// As [`Expression::shape`].
    pub shape: &'a [usize],
    pub operands: Operands,
    /// Per element, in the op table's units.
    pub cost: u32,
    /// Whether it gives the same bits on every device. If it also reads no array, it goes wherever it is needed.
    pub is_exact: bool,
}

impl<'a> Draft<'a> {
    pub fn new(recipe: Recipe, dtype: DType, shape: &'a [usize], operands: Operands, cost: u32) -> Draft<'a> {
        Draft { recipe, dtype, shape, operands, cost, is_exact: false }
    }

    pub fn cast(operand: Operand, dtype: DType, shape: &'a [usize]) -> Draft<'a> {
        Draft::new(Recipe::Cast, dtype, shape, smallvec![operand], 1).exact()
    }

    pub fn gather(node: Rc<Node>, view: &'a View) -> Draft<'a> {
        let (recipe, operands) = (Recipe::Gather(Box::new(view.clone())), smallvec![Operand::Elements(node, None)]);
        Draft::new(recipe, view.dtype, &view.layout.shape, operands, 2)
    }

    pub fn exact(self) -> Draft<'a> {
        Draft { is_exact: true, ..self }
    }
}

impl Engine {
    /// Records a node, and evaluates it unless it is worth deferring.
    pub(crate) fn record(&mut self, draft: Draft) -> Result<Rc<Node>> {
        self.record_inline(draft)
    }

    /// For elementwise ops, whose draft then never has to be put together in memory.
    #[inline(always)]
    pub(crate) fn record_inline(&mut self, draft: Draft) -> Result<Rc<Node>> {
        let work = checked_size(draft.shape)?;
        if work == 0 {
            return Ok(Node::holding(draft.dtype, 0, self.allocate(Device::Cpu, 0)?));
        }
        let (mut reads_pinned, mut is_small, is_barrier) = (false, work <= SMALL, draft.recipe.is_barrier());
        for operand in draft.operands.iter().filter_map(Operand::node) {
            reads_pinned |= operand.is_pinned();
            // Small work on a pending value may yet fuse with the large work around it, as in layer norm.
            is_small = is_small && !operand.is_pending();
        }
        let node = self.place_node(draft, work, None)?;
        let runs_now = match self.fusion {
            Fusion::On => is_small && self.mode() != Mode::Only(Device::Cuda) && node.is_on(Device::Cpu),
            Fusion::Off => true,
            Fusion::Always => false,
        };
        if self.inherits_churn(&node) || runs_now || reads_pinned {
            self.evaluate_node(&node)?;
            return Ok(node);
        }
        for operand in node.expression().expect("just recorded").nodes() {
            operand.readers.borrow_mut().push(&node, Node::is_pending);
            self.watch_input(operand);
        }
        if is_barrier {
            self.limit_waiting(&node)?;
        }
        Ok(node)
    }

    /// A reduction or a gather can pin an input far larger than itself, and gains from waiting only for the next few
    /// ops. So only the newest stay pending: `means << batch.mean(axis: 0)` must not keep every batch.
    fn limit_waiting(&mut self, node: &Rc<Node>) -> Result<()> {
        self.waiting.rotate_left(1);
        let oldest = std::mem::replace(&mut self.waiting[MOST_WAITING - 1], Rc::downgrade(node));
        oldest.upgrade().map_or(Ok(()), |oldest| self.evaluate_node(&oldest))
    }

    pub(crate) fn record_array(&mut self, draft: Draft) -> Result<Array> {
        let shape = draft.shape;
        Ok(Array::of(self.record(draft)?, shape))
    }

    /// Records a node on the given device and evaluates it.
    pub(crate) fn compute(&mut self, draft: Draft, device: Device) -> Result<Rc<Node>> {
        let node = self.pending_node(draft, Some(device))?;
        self.evaluate_node(&node)?;
        Ok(node)
    }

    /// A node that its operands do not list as a reader, so the caller must evaluate or drop it before any write.
    pub(crate) fn pending_node(&mut self, draft: Draft, device: Option<Device>) -> Result<Rc<Node>> {
        let work = size_of_shape(draft.shape);
        self.place_node(draft, work, device)
    }

    #[inline(always)]
    fn place_node(&mut self, draft: Draft, work: usize, device: Option<Device>) -> Result<Rc<Node>> {
        let (operands, mut widest, mut own) = (&draft.operands[..], draft.dtype, draft.cost.max(1));
        let (mut reads, mut is_plain) = (false, true);
        for operand in operands {
            match operand {
                // A scalar costs a kernel parameter and a register.
                Operand::Scalar(_) => own += 1,
                Operand::Position => is_plain = false,
                Operand::Elements(node, layout) => {
                    widest = max_by_key(widest, node.dtype, |dtype| dtype.size());
                    (reads, is_plain) = (true, is_plain && layout.is_none());
                }
            }
        }
        let placed = match (device, self.mode()) {
            (Some(device), _) => Some(Placed::on(device)),
            (None, Mode::Auto) if draft.is_exact && !reads => None,
            (None, _) => {
                let (nodes, work) = (operands.iter().filter_map(Operand::node), Work::of(work, widest, draft.cost));
                Some(match &draft.recipe {
                    Recipe::Gather(view) => self.place(work, nodes.chain(view.tables()))?,
                    _ => self.place(work, nodes)?,
                })
            }
        };
        let weight = match Weight::within_bounds(&draft.recipe, own, operands, self.clock) {
            Some(weight) => weight,
            None => self.lighten(&draft.recipe, own, operands)?,
        };
        self.clock += u64::from(own);
        let Draft { recipe, dtype, shape, operands, .. } = draft;
        let size = if let Recipe::Reduce(reducer) = &recipe { work / reducer.row_len(shape) } else { work };
        // Allocating first spares a copy from the stack.
        let (room, device) = (Box::new_uninit(), placed.map(|placed| placed.device));
        let expression =
            Box::write(room, Expression { recipe, shape: dims(shape), operands, device, is_plain, weight });
        let node = Node::pending(dtype, size, expression);
        placed.inspect(|placed| placed.bequeath(&node));
        Ok(node)
    }

    /// Evaluates operands, the heaviest first, until a node over them is within bounds.
    #[cold]
    fn lighten(&mut self, recipe: &Recipe, own: u32, operands: &[Operand]) -> Result<Weight> {
        loop {
            let pending = operands.iter().filter_map(Operand::node).filter(|node| node.is_pending());
            let heaviness = |node: &Rc<Node>| node.expression().as_deref().map(heaviness);
            match pending.max_by(|first, second| heaviness(first).cmp(&heaviness(second))) {
                Some(heaviest) => self.cut(heaviest)?,
                None => return Ok(Weight::estimate(recipe, own, operands, self.clock)),
            }
            if let Some(weight) = Weight::within_bounds(recipe, own, operands, self.clock) {
                return Ok(weight);
            }
        }
    }

    /// An argument as an operand over `shape`, to which it must broadcast.
    #[inline(always)]
    pub(crate) fn operand(&mut self, op: &'static str, argument: Arg, shape: &[usize]) -> Result<Operand> {
        match argument {
            Arg::Scalar(scalar) => Ok(Operand::Scalar(scalar)),
            Arg::Array(array) if array.is_whole() && is_same_shape(array.shape(), shape) && array.cell.size > 0 => {
                Ok(Operand::Elements(array.cell.node()?, None))
            }
            Arg::Array(array) => self.view_operand(op, array, shape),
        }
    }

    fn view_operand(&mut self, op: &'static str, array: &Array, shape: &[usize]) -> Result<Operand> {
        let is_broadcast = !is_same_shape(array.shape(), shape);
        let mismatch = || Error::Broadcast { op, left: shape.to_vec(), right: array.shape().to_vec() };
        if array.size() == 0 {
            array.view.layout.broadcast(shape).ok_or_else(mismatch)?;
            return Ok(Operand::Scalar(Scalar::integer(array.dtype(), 0)));
        }
        if self.fusion != Fusion::Off
            && is_broadcast
            && let Some(scalar) = array.uniform_value()
        {
            array.view.layout.broadcast(shape).ok_or_else(mismatch)?;
            return Ok(Operand::Scalar(scalar));
        }
        let node = array.cell.node()?;
        let (node, layout) = if array.is_whole() {
            (node, None)
        } else if array.is_typed() && self.fusion != Fusion::Off {
            (node, Some(array.view.in_elements()))
        } else {
            (self.gather(node, &array.view)?, None)
        };
        if !is_broadcast {
            return Ok(Operand::Elements(node, layout.map(Box::new)));
        }
        let own = layout.map_or_else(|| Layout::contiguous(array.shape(), 1), Ok)?;
        let layout = own.broadcast(shape).ok_or_else(mismatch)?;
        let is_whole = layout.size() == node.size && layout.is_contiguous(1);
        Ok(Operand::Elements(node, (!is_whole).then(|| Box::new(layout))))
    }

    /// Records a contiguous copy of any view of a node, unless the same one is still waiting, as in `x * x`.
    pub(crate) fn gather(&mut self, node: Rc<Node>, view: &View) -> Result<Rc<Node>> {
        let is_same = |expression: &Expression| {
            matches!(&expression.recipe, Recipe::Gather(other) if other.is_same(view))
                && [Some(Mode::Auto), expression.device.map(Mode::Only)].contains(&Some(self.mode()))
        };
        if let Some(twin) = node.readers.borrow().newest(1).find(|it| it.expression().is_some_and(|it| is_same(&it))) {
            return Ok(twin);
        }
        self.record(Draft::gather(node, view))
    }

    /// A node that has the operand's elements in order, as `dtype`. It is the operand's own where that will do.
    pub(crate) fn node_of(&mut self, operand: Operand, dtype: DType, shape: &[usize]) -> Result<Rc<Node>> {
        match operand {
            Operand::Elements(node, None) if node.dtype == dtype && !node.is_pinned() => Ok(node),
            operand => self.record(Draft::cast(operand, dtype, shape)),
        }
    }

    /// The array's present values, which later writes to it do not change.
    pub(crate) fn value_of(&mut self, array: &Array, dtype: DType) -> Result<Rc<Node>> {
        let operand = self.operand("copy", Arg::Array(array), array.shape())?;
        self.node_of(operand, dtype, array.shape())
    }
}
