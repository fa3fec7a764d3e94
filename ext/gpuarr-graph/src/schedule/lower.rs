//! Fusion: turns as much of a pending expression as is worthwhile into one program.
//!
//! A view of a pending node is pushed down to the stored leaves. Each node is visited with a *map*: a layout over the
//! loop's shape that gives, for each turn of the loop, the position of the node's element.

use std::rc::Rc;

use gpuarr_core::formula::integer_power;
use gpuarr_core::layout::is_same_shape;
use gpuarr_core::ndloop::Nest;
use gpuarr_core::plan::{MAX_LOOP_RANK, Strided};
use gpuarr_core::{Builder, DType, Device, Dims, Layout, Scalar, Term, Value, dims};
use smallvec::SmallVec;

use crate::ir::lists::Visits;
use crate::ir::node::{Expression, Node, Operand, Recipe};
use crate::ir::statistic::Reducer;
use crate::ir::view::{in_bytes, strided};

/// Recomputing an expression this cheap costs less than a kernel and a buffer for it.
const CHEAP: u32 = 4;
/// Even a cheap expression is stored once this many kernels have computed it.
const MOST_RECOMPUTES: u8 = 4;

/// A position in [`Lowering::maps`].
type Map = u32;
const IDENTITY: Map = 0;

/// The loop to be filled.
pub struct Frame {
    pub shape: Dims,
    /// The set of reduced axes, if the loop reduces.
    pub reduced: Option<u64>,
    pub device: Device,
    /// Row reductions up to this length may be computed inside the loop that broadcasts them back.
    pub longest_row: usize,
}

#[derive(Default)]
pub struct Visit {
    /// The node's value, if the loop goes through its elements in order.
    pub in_order: Option<Value>,
    /// Its value under each other map that it was reached by.
    viewed: SmallVec<[(Map, Value); 2]>,
    /// Its buffer's slot, if it is loaded.
    pub slot: Option<usize>,
    /// Whether the loop computes it.
    pub is_fused: bool,
    /// Whether an earlier kernel computed it, and new work now needs it again.
    pub is_reused: bool,
    /// Its value, if it is a reduction that the loop computes.
    pub row_value: Option<Value>,
}

impl Visit {
    pub fn is_only_in_order(&self) -> bool {
        self.viewed.is_empty() && self.in_order.is_some()
    }

    fn has_values(&self) -> bool {
        self.in_order.is_some() || !self.viewed.is_empty()
    }

    fn value(&self, map: Map) -> Option<Value> {
        if map == IDENTITY { self.in_order } else { self.viewed.iter().find(|it| it.0 == map).map(|it| it.1) }
    }

    fn set_value(&mut self, map: Map, value: Value) {
        if map == IDENTITY { self.in_order = Some(value) } else { self.viewed.push((map, value)) }
    }
}

pub struct Lowering<'b> {
    builder: &'b Builder,
    pub frame: Frame,
    /// How many turns the loop takes.
    pub work: usize,
    /// Whether it computes a reduction that is broadcast back over its row.
    pub has_row_values: bool,
    maps: Vec<Layout>,
    pub visits: Visits<Visit>,
    /// Positions in `visits`: of the node behind each slot, and of the fused nodes, operands before their readers.
    pub sources: SmallVec<[usize; 8]>,
    pub fused: Vec<usize>,
    /// Pending nodes that the loop loads, and so must be evaluated first.
    pub prerequisites: Vec<Rc<Node>>,
    inputs: Vec<Strided>,
    scalars: Vec<Scalar>,
}

/// Whether an expression is one cheap op over stored arrays.
fn is_trivial(expression: &Expression) -> bool {
    expression.weight.own <= CHEAP && expression.nodes().all(|operand| !operand.is_pending())
}

/// Whether a pending node that earlier kernels computed should be stored, now that new work needs it again.
fn is_worth_storing(node: &Node) -> bool {
    node.expression().is_some_and(|expression| {
        !is_trivial(&expression) || (node.computed.get() >= MOST_RECOMPUTES && expression.nodes().next().is_some())
    })
}

/// Whether a node is a pending reduction, or made from nothing but those and scalars, and so is computed once per row.
fn is_per_row(node: &Node, depth: usize) -> bool {
    node.expression().is_some_and(|expression| {
        let is_operand_per_row = |operand: &Operand| match operand {
            Operand::Elements(node, None) => depth > 0 && is_per_row(node, depth - 1),
            other => matches!(other, Operand::Scalar(_)),
        };
        matches!(expression.recipe, Recipe::Reduce(_)) || expression.operands.iter().all(is_operand_per_row)
    })
}

impl<'b> Lowering<'b> {
    /// For an expression of about this many nodes.
    #[inline]
    pub fn new(builder: &'b Builder, frame: Frame, nodes: usize) -> Lowering<'b> {
        let identity = Layout::contiguous(&frame.shape, 1).expect("the shape of an array is within the limits");
        let (work, mut maps) = (identity.size(), Vec::with_capacity(4));
        maps.push(identity);
        Lowering {
            builder,
            frame,
            work,
            has_row_values: false,
            maps,
            visits: Visits::with_capacity(nodes),
            sources: SmallVec::new(),
            fused: Vec::with_capacity(nodes),
            prerequisites: Vec::new(),
            inputs: Vec::with_capacity(8),
            scalars: Vec::new(),
        }
    }

    /// Lowers a pending node whose expression has the loop's shape, and returns its position in `visits`.
    pub fn root(&mut self, node: &Rc<Node>) -> usize {
        let (position, _) = self.visits.enter(node);
        let expression = node.expression().expect("a root is pending");
        if !self.visits[position].is_fused {
            let value = self.fuse(position, node, &expression, IDENTITY).value();
            if self.visits[position].row_value.is_none() {
                self.visits[position].in_order = Some(value);
            }
        }
        position
    }

    /// Lowers an operand that has the loop's shape.
    pub fn source(&mut self, operand: &Operand) -> Term<'b> {
        let map = match operand {
            Operand::Elements(_, Some(layout)) => self.intern(layout),
            _ => IDENTITY,
        };
        self.operand(operand, map, true)
    }

    /// The slot of a node's buffer.
    pub fn slot(&mut self, node: &Rc<Node>) -> usize {
        let (position, _) = self.visits.enter(node);
        *self.visits[position].slot.get_or_insert_with(|| {
            self.sources.push(position);
            self.sources.len() - 1
        })
    }

    /// Where a result with one element per turn, or one per row, goes in a buffer of its own.
    pub fn output(&self, slot: usize, dtype: DType, is_per_row: bool) -> Strided {
        match self.frame.reduced {
            Some(axes) if is_per_row => in_bytes(slot, &self.row_map(axes), dtype),
            _ => in_bytes(slot, self.map(IDENTITY), dtype),
        }
    }

    /// The nest so far, with no program or outputs yet.
    pub fn take_nest(&mut self) -> Nest {
        Nest {
            program: Default::default(),
            shape: dims(&self.frame.shape),
            reduced: self.frame.reduced,
            ordered_unit: None,
            inputs: std::mem::take(&mut self.inputs),
            outputs: Vec::new(),
            scalars: std::mem::take(&mut self.scalars),
        }
    }

    fn map(&self, map: Map) -> &Layout {
        &self.maps[map as usize]
    }

    fn intern(&mut self, layout: &Layout) -> Map {
        let (shape, strides) = (&self.frame.shape[..], &layout.strides[..]);
        // The stride of an axis of length 1 means nothing, and must not tell two maps apart.
        let is_same = |map: &Layout| {
            map.offset == layout.offset
                && shape.iter().zip(&map.strides).zip(strides).all(|((&len, a), b)| len == 1 || a == b)
        };
        self.maps.iter().position(is_same).unwrap_or_else(|| {
            self.maps.push(layout.clone());
            self.maps.len() - 1
        }) as Map
    }

    /// The map of a result that has one element per row.
    fn row_map(&self, axes: u64) -> Layout {
        let kept = Reducer::kept_shape(&self.frame.shape, axes, true);
        let rows = Layout::contiguous(&kept, 1).ok().and_then(|rows| rows.broadcast(&self.frame.shape));
        rows.expect("a reduced shape broadcasts back")
    }

    /// Whether an expression's own layouts are maps as they stand.
    fn is_direct(&self, expression: &Expression, map: Map) -> bool {
        map == IDENTITY && is_same_shape(&expression.shape, &self.frame.shape)
    }

    /// Whether strides can express the maps of all an expression's operands.
    fn can_map(&self, expression: &Expression, map: Map) -> bool {
        expression.operands.iter().all(|operand| match operand {
            Operand::Elements(_, Some(layout)) => {
                self.is_direct(expression, map) || layout.through(self.map(map)).is_some()
            }
            _ => true,
        })
    }

    #[inline(never)]
    fn map_through(&mut self, expression: &Expression, layout: &Layout, map: Map) -> Map {
        match self.is_direct(expression, map) {
            true => self.intern(layout),
            false => self.intern(&layout.through(self.map(map)).expect("`can_map` admitted the expression")),
        }
    }

    fn scalar(&mut self, scalar: Scalar) -> Term<'b> {
        self.scalars.push(scalar);
        self.builder.scalar(self.scalars.len() - 1, scalar.dtype())
    }

    #[inline(always)]
    fn operand(&mut self, operand: &Operand, map: Map, is_for_new_work: bool) -> Term<'b> {
        match operand {
            Operand::Scalar(scalar) => self.scalar(*scalar),
            Operand::Position => self.position(map),
            Operand::Elements(node, _) => self.node(node, map, is_for_new_work),
        }
    }

    #[inline(never)]
    fn position(&mut self, map: Map) -> Term<'b> {
        self.inputs.push(strided(0, self.map(map)));
        self.builder.offset(self.inputs.len() - 1)
    }

    #[inline(always)]
    fn node(&mut self, node: &Rc<Node>, map: Map, is_for_new_work: bool) -> Term<'b> {
        let (position, _) = self.visits.enter(node);
        if is_for_new_work && node.computed.get() > 0 {
            self.visits[position].is_reused |= is_worth_storing(node);
        }
        match self.visits[position].value(map) {
            Some(value) => self.builder.term(value),
            None => self.compute_or_load(position, node, map),
        }
    }

    #[inline(never)]
    fn compute_or_load(&mut self, position: usize, node: &Rc<Node>, map: Map) -> Term<'b> {
        let expression = node.expression();
        let term = match expression.as_ref().and_then(|it| Some((it, self.admit(position, node, it, map)?))) {
            Some((expression, map)) => self.fuse(position, node, expression, map),
            None => self.load(node, map),
        };
        self.visits[position].set_value(map, term.value());
        term
    }

    #[inline(never)]
    fn load(&mut self, node: &Rc<Node>, map: Map) -> Term<'b> {
        if node.is_pending() {
            self.prerequisites.push(node.clone());
        }
        let slot = self.slot(node);
        self.inputs.push(in_bytes(slot, self.map(map), node.dtype));
        self.builder.load(self.inputs.len() - 1, node.dtype)
    }

    /// Decides whether to compute a pending node inside this loop. If so, returns the map of its expression.
    #[inline]
    fn admit(&mut self, position: usize, node: &Node, expression: &Expression, map: Map) -> Option<Map> {
        let visit = &self.visits[position];
        if expression.device.is_some_and(|device| device != self.frame.device) || visit.slot.is_some() {
            return None;
        }
        let is_in_order = map == IDENTITY && self.work == node.size;
        match &expression.recipe {
            Recipe::Gather(_) => return None,
            Recipe::Reduce(reducer) => return self.admit_row_reduction(expression, reducer, map).then_some(IDENTITY),
            _ if !expression.is_plain && self.has_unstageable_position(expression) => return None,
            _ if is_in_order && !visit.has_values() => {}
            // Only a node that is met in order can be stored on the way.
            _ if visit.is_reused || node.wanted.get() && expression.nodes().next().is_some() => return None,
            _ if is_trivial(expression) => {}
            // Several views of one expression would multiply its cost, level by level.
            _ if visit.has_values() => return None,
            _ if self.repeats_elements(map) && expression.weight.cost > CHEAP && !is_per_row(node, 4) => return None,
            _ => {}
        }
        (expression.is_plain || self.can_map(expression, map)).then_some(map)
    }

    /// A loop with too many axes is staged down, which positions cannot be.
    fn has_unstageable_position(&self, expression: &Expression) -> bool {
        let spare = usize::from(self.frame.reduced.is_some() || self.frame.longest_row > 0);
        self.frame.shape.len() > 1
            && expression.operands.iter().any(|operand| matches!(operand, Operand::Position))
            && self.frame.shape.iter().filter(|len| **len > 1).count() + spare > MAX_LOOP_RANK
    }

    fn repeats_elements(&self, map: Map) -> bool {
        self.frame.shape.iter().zip(&self.map(map).strides).any(|(&len, &stride)| len > 1 && stride == 0)
    }

    /// A reduction joins the loop if it runs over the loop's own last axis and is broadcast back along it.
    #[inline(never)]
    fn admit_row_reduction(&mut self, expression: &Expression, reducer: &Reducer, map: Map) -> bool {
        let Some(last) = self.frame.shape.len().checked_sub(1) else { return false };
        let fits = expression.shape == self.frame.shape
            && reducer.axes == 1 << last
            && self.frame.reduced.is_none_or(|axes| axes == reducer.axes)
            && (2..=self.frame.longest_row).contains(&self.frame.shape[last]);
        if !fits || self.intern(&self.row_map(reducer.axes)) != map {
            return false;
        }
        (self.frame.reduced, self.has_row_values) = (Some(reducer.axes), true);
        true
    }

    #[inline(always)]
    fn fuse(&mut self, position: usize, node: &Node, expression: &Expression, map: Map) -> Term<'b> {
        let is_new_work = node.computed.get() == 0;
        let mut lower = |operand: &Operand| {
            let map = match operand {
                Operand::Elements(_, Some(layout)) => self.map_through(expression, layout, map),
                _ => map,
            };
            self.operand(operand, map, is_new_work)
        };
        let term = match (&expression.recipe, &expression.operands[..]) {
            (&Recipe::Apply(op, common), [first, second]) => {
                let first = lower(first).cast(common);
                first.binary(op, lower(second).cast(common))
            }
            (_, operands) => {
                let mut terms: SmallVec<[Term; 4]> = SmallVec::new();
                operands.iter().for_each(|operand| terms.push(lower(operand)));
                self.follow_recipe(position, node.dtype, expression, &mut terms)
            }
        };
        if !std::mem::replace(&mut self.visits[position].is_fused, true) {
            self.fused.push(position);
        }
        term
    }

    /// Kept out of line so that its locals are not part of the recursion's stack frames.
    #[inline(never)]
    fn follow_recipe(
        &mut self,
        position: usize,
        dtype: DType,
        expression: &Expression,
        terms: &mut [Term<'b>],
    ) -> Term<'b> {
        match &expression.recipe {
            Recipe::Apply(op, common) => {
                terms.iter_mut().for_each(|term| *term = term.cast(*common));
                self.builder.apply(*op, terms)
            }
            Recipe::Power(exponent) => integer_power(terms[0].cast(dtype), *exponent),
            Recipe::Cast => terms[0].cast(dtype),
            Recipe::Formula(formula) => formula(terms, dtype),
            Recipe::Reduce(reducer) => {
                let len = reducer.row_len(&expression.shape) as f64;
                let term = reducer.lower(terms, |dtype| self.scalar(Scalar::float(dtype, len))).cast(dtype);
                self.visits[position].row_value = Some(term.value());
                term
            }
            Recipe::Gather(_) => unreachable!("a gather is never fused"),
        }
    }
}
