//! The handle that a Ruby array wraps.

use std::rc::Rc;

use gpuarr_core::layout::{checked_size, is_same_shape, row_major_strides};
use gpuarr_core::{DType, Device, Dims, Layout, Result, Scalar, dims};

use super::cell::Cell;
use super::node::Node;
use super::op::{Expression, Operand, Recipe};
use super::uses::Hold;
use super::view::View;

/// A view of a storage cell. A clone is another view of the same elements.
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
        Ok(Array::with_cell(Cell::new(dtype, checked_size(shape)?, None), shape))
    }

    /// A new cell that holds `node`, which has as many elements as `shape`.
    #[inline]
    pub(crate) fn of(node: impl Into<Rc<Node>>, shape: &[usize]) -> Array {
        Array::with_cell(Cell::holding(node.into()), shape)
    }

    /// [`of`](Array::of), in the shape of `self`.
    #[inline]
    pub(crate) fn alike(&self, node: Rc<Node>) -> Array {
        if self.is_fresh && self.cell.dtype == node.dtype {
            Array { cell: Cell::holding(node), view: self.view.clone(), is_fresh: true }
        } else {
            Array::of(node, self.shape())
        }
    }

    fn with_cell(cell: Rc<Cell>, shape: &[usize]) -> Array {
        let strides = row_major_strides(shape, cell.dtype.size());
        let view = Rc::new(View::new(cell.dtype, Layout { shape: dims(shape), strides, offset: 0 }));
        Array { cell, view, is_fresh: true }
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
        self.cell.values().is_ok_and(|node| node.is_pending())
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
            None => node.on_host().filter(|_| self.size() == 1).map(|buffer| {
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

    /// Gives the address and the size of what dropping the array will touch, this many links from it. Only what is fewer
    /// links away is read, so a caller can fetch each in turn.
    #[inline]
    pub fn visit_memory(&self, links: usize, visit: impl Fn(usize, usize)) {
        /// With the counts before it, and to the end of its last cache line.
        fn span<T>(value: &T, visit: &impl Fn(usize, usize)) {
            let start = std::ptr::from_ref(value).addr() - 2 * size_of::<usize>();
            visit(start, size_of::<T>() + 2 * size_of::<usize>() + start % 64);
        }
        if links == 0 {
            span(&*self.cell, &visit);
            return span(&*self.view, &visit);
        }
        let Some(node) = self.cell.peek() else { return };
        if links == 1 {
            span(&**node, &visit);
        } else if let Some(expression) = node.expression() {
            span(&*expression, &visit);
        } else if let Some(gpu) = node.stored().as_ref().and_then(|stored| stored.gpu.as_deref()) {
            span(gpu, &visit);
        }
    }

    pub fn shares_storage(&self, other: &Array) -> bool {
        Rc::ptr_eq(&self.cell, &other.cell)
    }

    #[inline]
    pub(crate) fn is_pinned(&self) -> bool {
        self.cell.peek().is_some_and(|node| node.uses.is_pinned())
    }

    /// The same view of a new cell, which keeps the present values whatever is written to this one. Neither may be pinned.
    pub(crate) fn detached(&self) -> Result<Array> {
        let cell = Cell::holding(self.cell.node()?.into());
        cell.set_order(self.cell.order().as_deref().cloned());
        Ok(self.in_cell(cell))
    }

    /// The same view of another cell of the same dtype and size.
    #[inline]
    pub(super) fn in_cell(&self, cell: Rc<Cell>) -> Array {
        Array { cell, view: self.view.clone(), is_fresh: self.is_fresh }
    }

    /// The node to read a typed view from, and the layout in it, which counts elements.
    #[inline]
    pub(crate) fn strided_values(&self) -> Result<(Hold, Layout)> {
        let layout = self.view.in_elements();
        let direct = self.cell.in_own_order().and_then(|node| Some((node, self.cell.order()?.through(&layout)?)));
        direct.map_or_else(|| Ok((self.cell.node()?, layout)), Ok)
    }

    /// The axes from the outermost in memory to the innermost, unless that is their own order or there is none.
    /// It follows from how the array was made, never from what has been stored.
    #[inline]
    pub(crate) fn axis_order(&self) -> Option<Dims> {
        if self.is_row_major() || !self.is_typed() || self.size() == 0 { None } else { self.sorted_axes() }
    }

    /// Whether it plainly has no [`axis_order`](Array::axis_order).
    #[inline]
    pub(crate) fn is_row_major(&self) -> bool {
        (self.is_fresh && self.cell.order().is_none()) || self.rank() < 2
    }

    fn sorted_axes(&self) -> Option<Dims> {
        let ordered = self.cell.order().and_then(|order| order.through(&self.view.in_elements()));
        let Layout { shape, strides, .. } = ordered.as_ref().unwrap_or(&self.view.layout);
        let step = |axis: &usize| std::cmp::Reverse(strides[*axis].unsigned_abs());
        let long = (0..shape.len()).filter(|&axis| shape[axis] > 1);
        if long.clone().is_sorted_by_key(|axis| step(&axis)) || long.clone().any(|axis| strides[axis] == 0) {
            return None;
        }
        let mut sorted: Dims = long.collect();
        sorted.sort_by_key(step);
        // Axes of length 1 stay where they are.
        let mut sorted = sorted.into_iter();
        (0..shape.len()).map(|axis| if shape[axis] > 1 { sorted.next() } else { Some(axis) }).collect()
    }

    /// The element at an index that is in range, if reading it needs no engine.
    #[inline(always)]
    pub fn on_host(&self, index: &[usize]) -> Option<Scalar> {
        self.on_host_at(self.layout()?.offset_of(index) as usize)
    }

    /// As [`on_host`](Array::on_host), for the bytes of the element at an offset of the layout.
    #[inline(always)]
    pub fn read_on_host<const SIZE: usize>(&self, offset: usize) -> Option<[u8; SIZE]> {
        self.cell.peek()?.on_host()?.with_bytes(offset, SIZE, |bytes| bytes.try_into().ok())
    }

    /// Writes the element at an offset of the layout, and returns true, if that needs no engine.
    #[inline(always)]
    pub fn write_on_host(&self, offset: usize, element: &[u8]) -> bool {
        if self.cell.claim_on_host()
            && let Some(buffer) = self.cell.peek().as_ref().and_then(|node| node.buffer(Device::Cpu))
        {
            buffer.with_bytes_mut(offset, element.len(), |bytes| bytes.copy_from_slice(element));
            return true;
        }
        false
    }

    #[inline(always)]
    pub(crate) fn on_host_at(&self, offset: usize) -> Option<Scalar> {
        let (node, dtype) = (self.cell.peek()?, self.dtype());
        let buffer = node.on_host()?;
        Some(buffer.with_bytes(offset, dtype.size(), |bytes| Scalar::from_bytes(dtype, bytes)))
    }
}
