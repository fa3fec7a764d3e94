//! The handle that a Ruby array wraps.

use std::cell::{Ref, RefCell};
use std::rc::Rc;

use gpuarr_core::layout::{checked_size, is_same_shape, row_major_strides};
use gpuarr_core::{DType, Device, Error, Layout, Result, Scalar, dims};

use crate::ir::node::{Expression, Node, Operand, Recipe};
use crate::ir::view::View;

/// What an array and all views of it share. Writing means giving it another node, or changing one that it alone holds.
pub(crate) struct Cell {
    pub dtype: DType,
    pub size: usize,
    node: RefCell<Option<Rc<Node>>>,
}

impl Cell {
    #[inline]
    fn holding(node: Rc<Node>) -> Cell {
        node.cells.set(node.cells.get() + 1);
        Cell { dtype: node.dtype, size: node.size, node: RefCell::new(Some(node)) }
    }

    #[inline]
    pub fn peek(&self) -> Option<Ref<'_, Rc<Node>>> {
        Ref::filter_map(self.node.borrow(), Option::as_ref).ok()
    }

    #[inline]
    pub fn node(&self) -> Result<Rc<Node>> {
        match &*self.node.borrow() {
            Some(node) => Ok(node.clone()),
            None => Err(Error::Unfilled),
        }
    }

    /// Whether the host buffer may be changed directly, because it is the only copy and nothing else holds the node.
    #[inline]
    pub fn claim_on_host(&self) -> bool {
        let is_alone = |node: &Ref<Rc<Node>>| {
            Rc::strong_count(node) == 1 && node.stored().is_some_and(|stored| stored.buffer(Device::Cuda).is_none())
        };
        self.peek().filter(is_alone).map(|node| node.checks.take()).is_some()
    }

    #[inline]
    pub fn bind(&self, node: Option<Rc<Node>>) {
        if let Some(node) = &node {
            node.cells.set(node.cells.get() + 1);
        }
        if let Some(old) = self.node.replace(node) {
            old.cells.set(old.cells.get() - 1);
            old.wanted.set(old.wanted.get() && old.cells.get() > 0);
        }
    }
}

impl Drop for Cell {
    #[inline]
    fn drop(&mut self) {
        self.bind(None);
    }
}

/// A view of a storage cell. A clone is another view of the same elements.
///
/// Its own methods need no engine, and may be called while another thread waits inside it.
#[derive(Clone)]
pub struct Array {
    pub(crate) cell: Rc<Cell>,
    /// Elementwise results share it with their operands.
    pub(crate) view: Rc<View>,
    /// Whether the view is still the row-major one that the cell was made with.
    is_fresh: bool,
}

impl Array {
    /// An array with no memory yet. Reading it is an error; what a first write leaves out is zero.
    #[inline]
    pub fn unfilled(dtype: DType, shape: &[usize]) -> Result<Array> {
        Ok(Array::with_cell(Cell { dtype, size: checked_size(shape)?, node: RefCell::new(None) }, shape))
    }

    /// A new cell that holds `node`, which has as many elements as `shape`.
    #[inline]
    pub(crate) fn of(node: Rc<Node>, shape: &[usize]) -> Array {
        Array::with_cell(Cell::holding(node), shape)
    }

    /// [`of`](Array::of), in the shape of `self`.
    #[inline]
    pub(crate) fn alike(&self, node: Rc<Node>) -> Array {
        if self.is_fresh && self.cell.dtype == node.dtype {
            Array { cell: Rc::new(Cell::holding(node)), view: self.view.clone(), is_fresh: true }
        } else {
            Array::of(node, self.shape())
        }
    }

    fn with_cell(cell: Cell, shape: &[usize]) -> Array {
        let strides = row_major_strides(shape, cell.dtype.size());
        let view = Rc::new(View::new(cell.dtype, Layout { shape: dims(shape), strides, offset: 0 }));
        Array { cell: Rc::new(cell), view, is_fresh: true }
    }

    /// Another view of the same cell.
    pub(crate) fn viewed(&self, view: View) -> Array {
        Array { cell: self.cell.clone(), view: Rc::new(view), is_fresh: false }
    }

    #[inline]
    pub(crate) fn view_mut(&mut self) -> &mut View {
        self.is_fresh = false;
        // Quicker than `Rc::make_mut`.
        if Rc::strong_count(&self.view) > 1 {
            self.view = Rc::new(View::clone(&self.view));
        }
        Rc::get_mut(&mut self.view).expect("the view is not shared")
    }

    #[inline]
    pub fn dtype(&self) -> DType {
        self.view.dtype
    }

    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.view.layout.shape
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.view.layout.rank()
    }

    #[inline]
    pub fn size(&self) -> usize {
        if self.is_fresh { self.cell.size } else { self.view.layout.size() }
    }

    /// The strides and offset in bytes, unless index arrays take part.
    #[inline]
    pub fn layout(&self) -> Option<&Layout> {
        self.view.picks.is_empty().then_some(&self.view.layout)
    }

    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.is_fresh || self.layout().is_some_and(|layout| layout.is_contiguous(self.dtype().size()))
    }

    /// Whether this is all of its cell, in order.
    #[inline]
    pub fn is_whole(&self) -> bool {
        self.is_fresh || (self.size() == self.cell.size && self.dtype() == self.cell.dtype && self.is_contiguous())
    }

    /// Whether a typed kernel can read the view: it has strides only, and the dtype of its cell.
    #[inline]
    pub(crate) fn is_typed(&self) -> bool {
        self.is_fresh || (self.view.picks.is_empty() && self.dtype() == self.cell.dtype)
    }

    pub fn is_filled(&self) -> bool {
        self.cell.peek().is_some()
    }

    /// Whether the values have yet to be computed.
    pub fn is_pending(&self) -> bool {
        self.cell.peek().is_some_and(|node| node.is_pending())
    }

    /// The value of every element, if the array is a pending fill or a single element on the host. `2 * a` reaches the
    /// engine as the latter, and is better off as a kernel argument than as one more input.
    #[inline]
    pub(crate) fn uniform_value(&self) -> Option<Scalar> {
        let (node, dtype) = (self.cell.peek().filter(|_| self.is_typed())?, self.dtype());
        match node.expression().as_deref() {
            Some(Expression { recipe: Recipe::Cast, operands, .. }) => match operands[0] {
                Operand::Scalar(scalar) => Some(scalar.cast(dtype)),
                _ => None,
            },
            Some(_) => None,
            None => node.buffer(Device::Cpu).filter(|_| self.size() == 1).map(|buffer| {
                buffer.with_bytes(self.view.layout.offset as usize, dtype.size(), |bytes| {
                    Scalar::from_bytes(dtype, bytes)
                })
            }),
        }
    }

    /// Whether both have one shape.
    #[inline]
    pub(crate) fn is_shaped_like(&self, other: &Array) -> bool {
        Rc::ptr_eq(&self.view, &other.view) || is_same_shape(self.shape(), other.shape())
    }

    /// Reads what dropping the array will touch. Done for many in a row, their cache misses overlap.
    #[inline]
    pub fn fetch(&self) {
        let node = self.cell.peek();
        let expression = node.as_ref().and_then(|node| node.expression());
        std::hint::black_box(expression.map(|expression| (expression.operands.len(), expression.recipe.is_barrier())));
        std::hint::black_box(node.as_ref().map(|node| (node.cells.get(), node.readers.borrow().is_empty())));
    }

    pub fn shares_storage(&self, other: &Array) -> bool {
        Rc::ptr_eq(&self.cell, &other.cell)
    }

    /// Where the values are or will be computed; `None` if that is still open.
    pub(crate) fn device(&self) -> Option<Device> {
        let node = self.cell.peek()?;
        match node.expression() {
            Some(expression) => expression.device,
            None => Some(if node.is_on(Device::Cuda) { Device::Cuda } else { Device::Cpu }),
        }
    }
}
