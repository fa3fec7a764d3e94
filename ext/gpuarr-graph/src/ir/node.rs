//! Values: each is stored in a buffer, or is still the expression that will compute it.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::rc::Rc;

use gpuarr_core::layout::size_of_shape;
use gpuarr_core::{Buffer, DType, Device, Dims, Layout, Op, Scalar, Term};
use smallvec::SmallVec;

use crate::ir::lists::Watchlist;
use crate::ir::statistic::Reducer;
use crate::ir::view::View;
use crate::memory::residence::Stored;
use crate::ops::value_checks::ValueChecks;
use crate::schedule::bounds::Weight;

/// A sequence of elements. It changes only when one cell alone holds it, and nothing pending reads it.
pub struct Node {
    pub dtype: DType,
    pub size: usize,
    state: RefCell<State>,
    /// The pending nodes that have this one as an operand, once per operand.
    pub readers: RefCell<Watchlist>,
    pub checks: RefCell<Option<Box<ValueChecks>>>,
    /// How many storage cells hold this node. With none, only expressions and index views keep it alive.
    pub cells: Cell<u32>,
    /// How many foreign pointers lead into its host buffer: see [`Pin`](crate::Pin).
    pub pins: Cell<u32>,
    /// Whether any kernel that computes this node should store it too.
    pub wanted: Cell<bool>,
    /// Whether the engine lists this node as one that expressions may keep alive.
    pub is_watched: Cell<bool>,
    /// Whether it lists this node as one that may be on the GPU. An array can go there any number of times.
    pub is_listed_on_gpu: Cell<bool>,
    /// Whether it comes from a loop that kept compiling: see [`churn`](crate::ops::churn).
    pub churns: Cell<bool>,
    /// How many kernels have computed this node without storing it.
    pub computed: Cell<u8>,
    /// How many small ops in a row have led to this node, or used it, on the GPU.
    pub small_streak: Cell<u8>,
    /// The estimated CPU time, in nanoseconds, spent on this data and what it came from.
    pub rent: Cell<f32>,
    /// This node's position in the list of the traversal that last met it.
    pub mark: Cell<u32>,
}

enum State {
    Pending(Box<Expression>),
    Stored(Stored),
}

pub struct Expression {
    pub recipe: Recipe,
    /// The shape that the operands have: the result's, or for a reduction its input's.
    pub shape: Dims,
    pub operands: Operands,
    /// `None` for a generator that gives the same bits on either device.
    pub device: Option<Device>,
    /// Whether every operand is a scalar, or all the elements of a node in order.
    pub is_plain: bool,
    pub weight: Weight,
}

pub type Operands = SmallVec<[Operand; 2]>;

/// Builds a value of the given dtype from the terms of a node's operands.
pub type Formula = for<'b> fn(&[Term<'b>], DType) -> Term<'b>;

pub enum Recipe {
    /// An op on the operands, cast to this dtype.
    Apply(Op, DType),
    /// A small integer power of the operand.
    Power(i32),
    /// The operand, cast to the node's dtype: a copy, a conversion or a fill.
    Cast,
    Formula(Formula),
    Reduce(Reducer),
    /// A view of the operand that only the staging copy can read.
    Gather(Box<View>),
}

#[derive(Clone)]
pub enum Operand {
    Scalar(Scalar),
    /// Each element's own position in row-major order, as an `Int64`.
    Position,
    /// Elements of a node, through a layout that counts elements; with no layout, all of them in order.
    Elements(Rc<Node>, Option<Box<Layout>>),
}

impl Recipe {
    /// Whether it usually needs a kernel of its own.
    pub fn is_barrier(&self) -> bool {
        matches!(self, Recipe::Reduce(_) | Recipe::Gather(_))
    }
}

impl Operand {
    pub fn node(&self) -> Option<&Rc<Node>> {
        match self {
            Operand::Elements(node, _) => Some(node),
            _ => None,
        }
    }

    pub fn dtype(&self) -> DType {
        match self {
            Operand::Scalar(scalar) => scalar.dtype(),
            Operand::Position => DType::Int64,
            Operand::Elements(node, _) => node.dtype,
        }
    }

    /// Whether both are the same elements of the same node.
    #[inline]
    pub fn is_same(&self, other: &Operand) -> bool {
        matches!((self, other), (Operand::Elements(a, left), Operand::Elements(b, right))
            if Rc::ptr_eq(a, b) && left == right)
    }
}

impl Expression {
    pub fn nodes(&self) -> impl Iterator<Item = &Rc<Node>> + Clone {
        self.operands.iter().filter_map(Operand::node)
    }

    /// How many elements evaluating it goes through.
    pub fn work(&self) -> usize {
        size_of_shape(&self.shape)
    }
}

impl Node {
    #[inline]
    fn new(dtype: DType, size: usize, state: State) -> Rc<Node> {
        Rc::new(Node {
            dtype,
            size,
            state: RefCell::new(state),
            readers: RefCell::default(),
            checks: RefCell::default(),
            cells: Cell::new(0),
            pins: Cell::new(0),
            wanted: Cell::new(false),
            is_watched: Cell::new(false),
            is_listed_on_gpu: Cell::new(false),
            churns: Cell::new(false),
            computed: Cell::new(0),
            small_streak: Cell::new(0),
            rent: Cell::new(0.0),
            mark: Cell::new(0),
        })
    }

    #[inline]
    pub fn pending(dtype: DType, size: usize, expression: Box<Expression>) -> Rc<Node> {
        Node::new(dtype, size, State::Pending(expression))
    }

    #[inline]
    pub fn holding(dtype: DType, size: usize, buffer: Buffer) -> Rc<Node> {
        Node::new(dtype, size, State::Stored(Stored::new(buffer)))
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.size * self.dtype.size()
    }

    #[inline]
    pub fn is_pending(&self) -> bool {
        matches!(*self.state.borrow(), State::Pending(_))
    }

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

    /// The storage of a node that has been evaluated. It must not be held while a back end works, since Ruby's other
    /// threads may then look at the node.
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

    /// Replaces the expression with its result, which lets go of the operands.
    pub fn store(&self, buffer: Buffer) {
        self.state.replace(State::Stored(Stored::new(buffer)));
    }

    /// Settles where a generator that is still pending will be evaluated.
    pub fn prefer(&self, device: Device) {
        if let State::Pending(expression) = &mut *self.state.borrow_mut() {
            expression.device.get_or_insert(device);
        }
    }

    /// Whether the node is on a device, or will be when it is evaluated. A generator can be on either.
    #[inline]
    pub fn is_on(&self, device: Device) -> bool {
        match &*self.state.borrow() {
            State::Pending(expression) => expression.device.is_none_or(|own| own == device),
            State::Stored(stored) => stored.buffer(device).is_some(),
        }
    }
}
