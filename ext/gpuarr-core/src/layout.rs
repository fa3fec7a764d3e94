//! Where the elements of an array lie in its buffer.

use smallvec::{SmallVec, smallvec};

use crate::{Error, Result};

/// One number per axis, outermost first.
pub type Dims<T = usize> = SmallVec<[T; 4]>;

/// A copy that calls neither `memcpy`, as `from_slice` does, nor `push`, as `clone` does.
#[inline]
pub fn dims<T: Copy + Default>(values: &[T]) -> Dims<T> {
    let zero = T::default();
    match *values {
        [] => Dims::new(),
        [a] => Dims::from_buf_and_len([a, zero, zero, zero], 1),
        [a, b] => Dims::from_buf_and_len([a, b, zero, zero], 2),
        _ => many_dims(values),
    }
}

/// `SmallVec::remove`, with no call to `memmove` for a matrix.
#[inline]
fn remove<T: Copy + Default>(values: &mut Dims<T>, axis: usize) {
    match values[..] {
        [a, b] => *values = dims(&[if axis == 0 { b } else { a }]),
        _ => _ = values.remove(axis),
    }
}

#[inline(never)]
fn many_dims<T: Copy>(values: &[T]) -> Dims<T> {
    Dims::from_slice(values)
}

/// The most axes an array can have, as in Numo. A set of axes fits in a `u64`.
pub const MAX_RANK: usize = 62;

/// The most elements an array can have, so that byte offsets, and sums of two of them, fit in an `isize`.
pub const MAX_SIZE: usize = 1 << 56;

/// An empty array reaches no memory, so its other axes may be as long as Numo lets them be. Its strides may wrap.
const MAX_EMPTY_SIZE: usize = 1 << 62;

/// Maps an index to `offset + Σ index[axis] * strides[axis]`: in bytes for a view or a plan, and in elements for
/// the operand of an expression.
///
/// Invariants:
/// 1. There is one stride per axis, and at most [`MAX_RANK`] axes.
/// 2. The size is at most [`MAX_SIZE`], and the product of the lengths that are not 0 fits in an `isize`.
/// 3. A layout derived by the methods here reaches only offsets that the original reaches.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub shape: Dims,
    pub strides: Dims<isize>,
    pub offset: isize,
}

impl Clone for Layout {
    #[inline]
    fn clone(&self) -> Layout {
        Layout { shape: dims(&self.shape), strides: dims(&self.strides), offset: self.offset }
    }
}

/// The number of elements in a shape. A plain product is unrolled for long slices, at a cost to short ones.
#[inline]
pub fn size_of_shape(shape: &[usize]) -> usize {
    match *shape {
        [len] => len,
        [rows, columns] => rows * columns,
        _ => shape.iter().product(),
    }
}

/// The number of elements in a shape, which is checked against the limits.
#[inline]
pub fn checked_size(shape: &[usize]) -> Result<usize> {
    if let [len @ ..=MAX_SIZE] = *shape {
        return Ok(len);
    } else if shape.len() > MAX_RANK {
        return Err(Error::TooManyAxes { rank: shape.len() });
    }
    match shape.iter().try_fold(1usize, |size, &len| size.checked_mul(len.max(1))) {
        Some(size) if size <= MAX_EMPTY_SIZE && shape.contains(&0) => Ok(0),
        Some(size) if size <= MAX_SIZE => Ok(size),
        _ => Err(Error::TooLarge { shape: shape.to_vec() }),
    }
}

/// Shapes are so short that `==`, which calls `memcmp`, takes several times as long.
#[inline]
pub fn is_same_shape(left: &[usize], right: &[usize]) -> bool {
    match (left, right) {
        ([left], [right]) => left == right,
        _ => left.len() == right.len() && left.iter().zip(right).all(|(left, right)| left == right),
    }
}

/// The shape that two shapes broadcast to.
pub fn broadcast_shapes(op: &'static str, left: &[usize], right: &[usize]) -> Result<Dims> {
    let (long, short) = if left.len() >= right.len() { (left, right) } else { (right, left) };
    let mut shape = dims(long);
    for (len, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *len == 1 {
            *len = other;
        } else if other != 1 && other != *len {
            return Err(Error::Broadcast { op, left: left.to_vec(), right: right.to_vec() });
        }
    }
    checked_size(&shape)?;
    Ok(shape)
}

/// The strides of a row-major array whose elements take `unit` bytes.
#[inline]
pub fn row_major_strides(shape: &[usize], unit: usize) -> Dims<isize> {
    let mut stride = unit as isize;
    if let [_] = shape {
        return dims(&[stride]);
    }
    let mut strides: Dims<isize> = smallvec![0; shape.len()];
    for (slot, &len) in strides.iter_mut().zip(shape).rev() {
        *slot = stride;
        stride = stride.wrapping_mul(len.max(1) as isize);
    }
    strides
}

/// The lowest and highest offset reached in a shape that is not empty.
#[inline]
pub fn extent(shape: &[usize], strides: &[isize], offset: isize) -> (isize, isize) {
    shape.iter().zip(strides).fold((offset, offset), |(low, high), (&len, &stride)| {
        let reach = (len as isize - 1) * stride;
        (low + reach.min(0), high + reach.max(0))
    })
}

impl Layout {
    /// A row-major layout of elements that take `unit` bytes.
    #[inline]
    pub fn contiguous(shape: &[usize], unit: usize) -> Result<Layout> {
        checked_size(shape)?;
        Ok(Layout { shape: dims(shape), strides: row_major_strides(shape, unit), offset: 0 })
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    #[inline]
    pub fn size(&self) -> usize {
        size_of_shape(&self.shape)
    }

    /// Whether the elements follow each other in row-major order, `unit` bytes apart.
    #[inline]
    pub fn is_contiguous(&self, unit: usize) -> bool {
        let mut expected = unit as isize;
        self.shape.iter().zip(&self.strides).rev().all(|(&len, &stride)| {
            let follows = len == 1 || stride == expected;
            expected *= len as isize;
            follows || expected == 0
        })
    }

    /// Whether another layout of the same shape reaches the same elements in the same order.
    pub fn is_same_walk(&self, other: &Layout) -> bool {
        let mut axes = self.shape.iter().zip(&self.strides).zip(&other.strides);
        self.offset == other.offset && axes.all(|((&len, own), other)| len == 1 || own == other)
    }

    /// The offset of one element, whose index is in range.
    #[inline]
    pub fn offset_of(&self, index: &[usize]) -> isize {
        self.offset + index.iter().zip(&self.strides).map(|(&at, &stride)| at as isize * stride).sum::<isize>()
    }

    /// Keeps `len` elements of an axis, from `start` on, `step` apart.
    #[inline]
    pub fn slice(&mut self, axis: usize, start: usize, len: usize, step: isize) -> Result<()> {
        if len > 0 {
            let full = self.shape[axis];
            let last = start as i128 + (len as i128 - 1) * step as i128;
            if let Some(index) = [start as i128, last].into_iter().find(|index| !(0..full as i128).contains(index)) {
                return Err(Error::Index { index, len: full });
            }
            assert!(step != 0 || len == 1, "a slice does not repeat elements");
            self.offset += start as isize * self.strides[axis];
        }
        if len > 1 {
            self.strides[axis] *= step;
        }
        self.shape[axis] = len;
        Ok(())
    }

    /// Keeps one position of an axis, and drops the axis.
    #[inline]
    pub fn select(&mut self, axis: usize, index: usize) -> Result<()> {
        self.slice(axis, index, 1, 1)?;
        remove(&mut self.shape, axis);
        remove(&mut self.strides, axis);
        Ok(())
    }

    /// Adds an axis of length 1.
    pub fn insert_axis(&mut self, axis: usize) -> Result<()> {
        if self.rank() == MAX_RANK {
            return Err(Error::TooManyAxes { rank: MAX_RANK + 1 });
        }
        self.shape.insert(axis, 1);
        self.strides.insert(axis, 0);
        Ok(())
    }

    /// Makes `order[i]` the new axis `i`. `order` is a permutation.
    pub fn permute(&mut self, order: &[usize]) {
        self.shape = order.iter().map(|&axis| self.shape[axis]).collect();
        self.strides = order.iter().map(|&axis| self.strides[axis]).collect();
    }

    /// Replaces two axes of one length with their diagonal, as the last axis.
    pub fn join_diagonal(&mut self, first: usize, second: usize) {
        assert!(first != second && self.shape[first] == self.shape[second], "a diagonal needs two equal axes");
        let (len, stride) = (self.shape[first], self.strides[first] + self.strides[second]);
        for axis in [first.max(second), first.min(second)] {
            self.shape.remove(axis);
            self.strides.remove(axis);
        }
        self.shape.push(len);
        self.strides.push(stride);
    }

    /// Repeats the elements to fill `shape`, or gives `None` if they do not broadcast to it.
    pub fn broadcast(&self, shape: &[usize]) -> Option<Layout> {
        let added = shape.len().checked_sub(self.rank())?;
        let mut strides: Dims<isize> = smallvec![0; shape.len()];
        for (axis, (&len, &stride)) in self.shape.iter().zip(&self.strides).enumerate() {
            if len == shape[added + axis] {
                strides[added + axis] = stride;
            } else if len != 1 {
                return None;
            }
        }
        Some(Layout { shape: dims(shape), strides, offset: self.offset })
    }

    /// The same elements in the same order, in as few axes as possible.
    pub fn merged(&self) -> Layout {
        let mut merged = Layout { shape: Dims::new(), strides: Dims::new(), offset: self.offset };
        for (&len, &stride) in self.shape.iter().zip(&self.strides).filter(|(len, _)| **len != 1) {
            match (merged.shape.last_mut(), merged.strides.last_mut()) {
                (Some(outer), Some(outer_stride)) if *outer_stride == stride * len as isize => {
                    *outer *= len;
                    *outer_stride = stride;
                }
                _ => {
                    merged.shape.push(len);
                    merged.strides.push(stride);
                }
            }
        }
        merged
    }

    /// The same elements in the same order, in another shape of equal size, if strides can express that.
    pub fn reshaped(&self, shape: &[usize]) -> Option<Layout> {
        let order = Layout::contiguous(shape, 1).ok()?;
        if order.size() == 0 { Some(order) } else { self.through(&order) }
    }

    /// This layout as seen through a view of it, if strides can express that.
    ///
    /// `view` is not empty, and its offsets count this layout's elements in row-major order. The result has the shape
    /// of `view` and reaches the same elements directly.
    pub fn through(&self, view: &Layout) -> Option<Layout> {
        let base = self.merged();
        if base.rank() <= 1 {
            let stride = base.strides.first().copied().unwrap_or(0);
            let strides = view.strides.iter().map(|step| step * stride).collect();
            return Some(Layout { shape: view.shape.clone(), strides, offset: base.offset + view.offset * stride });
        }
        let index_of = |mut position: isize| {
            let mut index: Dims<isize> = smallvec![0; base.rank()];
            for (slot, &len) in index.iter_mut().zip(&base.shape).rev() {
                (*slot, position) = (position % len as isize, position / len as isize);
            }
            index
        };
        let dot = |index: &[isize]| index.iter().zip(&base.strides).map(|(at, stride)| at * stride).sum::<isize>();
        let first = index_of(view.offset);
        let (mut low, mut high) = (first.clone(), first.clone());
        let mut strides = Dims::new();
        for (&len, &step) in view.shape.iter().zip(&view.strides) {
            let second = index_of(view.offset + if len > 1 { step } else { 0 });
            let moves: Dims<isize> = second.iter().zip(&first).map(|(to, from)| to - from).collect();
            for (axis, step) in moves.iter().enumerate() {
                low[axis] += (len as isize - 1) * step.min(&0);
                high[axis] += (len as isize - 1) * step.max(&0);
            }
            strides.push(dot(&moves));
        }
        // Each step moves the index by the same amounts only while no axis runs over into its neighbour.
        let inside =
            low.iter().zip(&high).zip(&base.shape).all(|((&low, &high), &len)| low >= 0 && high < len as isize);
        inside.then(|| Layout { shape: view.shape.clone(), strides, offset: base.offset + dot(&first) })
    }
}
