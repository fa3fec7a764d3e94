//! The handle that a Ruby array wraps, and the views that need no computing.

use std::cell::{Ref, RefCell};
use std::rc::Rc;

use gpuarr_core::layout::{checked_size, is_same_shape, row_major_strides};
use gpuarr_core::{DType, Device, Dims, Error, Layout, Result, Scalar, dims};

use crate::node::{Expression, Node, Operand, Recipe};
use crate::reduce::check_axes;
use crate::view::View;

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
        self.peek().filter(is_alone).map(|node| node.facts.take()).is_some()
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
/// The methods here need no engine, and may be called while another thread waits inside it. Those that change the view
/// change only this handle, and take axes that the caller has checked.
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
    fn view_mut(&mut self) -> &mut View {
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

    /// Keeps `len` elements of an axis, from `start` on, `step` apart. `step` is not 0.
    #[inline]
    pub fn slice(&mut self, axis: usize, start: usize, len: usize, step: isize) -> Result<()> {
        self.view_mut().change(|layout| layout.slice(axis, start, len, step))
    }

    pub fn reverse(&mut self, axis: usize) -> Result<()> {
        let len = self.shape()[axis];
        self.slice(axis, len.saturating_sub(1), len, -1)
    }

    /// Keeps one position of an axis, and drops the axis.
    #[inline]
    pub fn select(&mut self, axis: usize, index: usize) -> Result<()> {
        self.view_mut().change(|layout| layout.select(axis, index))
    }

    /// Adds an axis of length 1.
    pub fn insert_axis(&mut self, axis: usize) -> Result<()> {
        self.view_mut().change(|layout| layout.insert_axis(axis))
    }

    /// Makes `order[i]` the new axis `i`, or fails if `order` is not a permutation of the axes.
    pub fn permute(&mut self, order: &[usize]) -> Result<()> {
        let (rank, mut seen) = (self.rank(), 0u64);
        for &axis in order {
            if axis >= rank || seen >> axis & 1 == 1 {
                return Err(Error::Axis { axis: axis as isize, rank });
            }
            seen |= 1 << axis;
        }
        if order.len() != rank {
            return Err(Error::Mismatch { op: "transpose", left: self.shape().to_vec(), right: order.to_vec() });
        }
        self.view_mut().change(|layout| {
            layout.permute(order);
            Ok(())
        })
    }

    /// A view with a set of axes moved to the end, and the permutation that gives it.
    pub(crate) fn with_axes_last(&self, axes: u64) -> Result<(Array, Dims)> {
        check_axes(axes, self.rank())?;
        let (last, mut order): (Dims, Dims) = (0..self.rank()).partition(|axis| axes >> axis & 1 == 1);
        order.extend_from_slice(&last);
        let mut moved = self.clone();
        moved.permute(&order)?;
        Ok((moved, order))
    }

    /// Replaces two different axes with the diagonal that lies `offset` above the main one, as the last axis.
    pub fn diagonal(&mut self, first: usize, second: usize, offset: isize) -> Result<()> {
        if first == second {
            return Err(Error::Axis { axis: second as isize, rank: self.rank() });
        }
        let (down, across) = (offset.min(0).unsigned_abs(), offset.max(0).unsigned_abs());
        let len = self.shape()[first].saturating_sub(down).min(self.shape()[second].saturating_sub(across));
        self.view_mut().change(|layout| {
            layout.slice(first, down, len, 1)?;
            layout.slice(second, across, len, 1)?;
            layout.join_diagonal(first, second);
            Ok(())
        })
    }

    /// Repeats the elements to fill `shape`.
    pub fn broadcast(&mut self, shape: &[usize]) -> Result<()> {
        let repeats = checked_size(shape)? > self.size();
        self.view_mut().change(|layout| {
            let mismatch = || Error::Broadcast { op: "broadcast", left: layout.shape.to_vec(), right: shape.to_vec() };
            *layout = layout.broadcast(shape).ok_or_else(mismatch)?;
            Ok(())
        })?;
        self.view_mut().repeats |= repeats;
        Ok(())
    }

    /// Takes each element as the start of a record, and views the field that lies `offset` bytes into it: a contiguous
    /// array of `dtype` and `shape`, whose axes are added at the end. It need not be aligned.
    ///
    /// The cell must hold `UInt8`. Fails unless the field lies inside it for every element that the view can reach.
    pub fn field(&mut self, dtype: DType, offset: usize, shape: &[usize]) -> Result<()> {
        if self.cell.dtype != DType::UInt8 || dtype == DType::Bit {
            return Err(Error::Unsupported { op: "field", dtype: self.cell.dtype });
        }
        let inner = Layout::contiguous(shape, dtype.size())?;
        let whole: Dims = self.shape().iter().chain(shape).copied().collect();
        let end = self.view.reach().saturating_add(offset).saturating_add(inner.size() * dtype.size());
        if checked_size(&whole)? > 0 && end > self.cell.size {
            return Err(Error::Index { index: end as i128 - 1, len: self.cell.size });
        }
        self.view_mut().change(|layout| {
            layout.shape.extend_from_slice(shape);
            layout.strides.resize(layout.shape.len(), 0);
            Ok(())
        })?;
        let (offset, view) = (offset.min(self.cell.size), self.view_mut());
        view.layout.strides[whole.len() - shape.len()..].copy_from_slice(&inner.strides);
        view.layout.offset += offset as isize;
        view.dtype = dtype;
        Ok(())
    }
}
