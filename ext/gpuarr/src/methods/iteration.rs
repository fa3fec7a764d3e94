//! `each` and `map`. Every element is read when its turn comes, since the block may write the array.

use gpuarr_core::{DType, Dims, Number, with_dtype};
use gpuarr_graph::Array;
use magnus::Value;
use magnus::prelude::*;
use smallvec::{SmallVec, smallvec};

use crate::convert::arguments::{exactly, list, narray};
use crate::convert::bytes;
use crate::convert::number::to_element;
use crate::methods::elements::get;
use crate::methods::instance::{check_writable, is_writable, wrap};
use crate::ruby::block::yield_times;
use crate::ruby::entry::method;
use crate::ruby::object::NArray;
use crate::ruby::value::{fixnum, float, from_number, from_size};
use crate::runtime::classes::Registry;
use crate::runtime::error::Result;
use crate::runtime::guard::with_engine;

/// The bytes of an element as a Ruby number and back, with no dispatch on the dtype. `None` asks for the general way.
trait Element<const SIZE: usize> {
    fn to_value(bytes: [u8; SIZE]) -> Option<Value>;
    fn from_value(value: Value) -> Option<[u8; SIZE]>;
}

macro_rules! elements {
    ($variant:ident, $convert:expr, $($type:ty),+) => {$(
        impl Element<{ size_of::<$type>() }> for $type {
            #[inline(always)]
            fn to_value(bytes: [u8; size_of::<$type>()]) -> Option<Value> {
                Some(from_number(Number::$variant(<$type>::from_ne_bytes(bytes).into())))
            }

            #[inline(always)]
            #[allow(clippy::unnecessary_cast)]
            fn from_value(value: Value) -> Option<[u8; size_of::<$type>()]> {
                $convert(value).map(|number| (number as $type).to_ne_bytes())
            }
        }
    )+};
}

elements!(Float, float, f32, f64);
// Every integer dtype takes these Integers, and wraps them.
elements!(Integer, |value| fixnum(value).and_then(|whole| i32::try_from(whole).ok()), i8, i16, i32, u8, u16, u32);
elements!(Integer, fixnum, i64, u64);

/// Bits, half floats and complex numbers.
struct Other;

impl Element<0> for Other {
    fn to_value(_: [u8; 0]) -> Option<Value> {
        None
    }

    fn from_value(_: Value) -> Option<[u8; 0]> {
        None
    }
}

/// A position that goes through an array in row-major order.
struct Cursor<'a> {
    array: &'a Array,
    /// As in Numo, an array with no axes has the index 0.
    index: &'a mut [usize],
    /// In bytes, unless index arrays take part.
    offset: Option<isize>,
    row_len: usize,
    stride: isize,
}

impl Cursor<'_> {
    fn index(&self) -> &[usize] {
        &self.index[..self.array.rank()]
    }

    /// Where the element is in the host's buffer, unless index arrays take part.
    #[inline(always)]
    fn direct_offset(&self) -> Option<usize> {
        self.offset.map(|offset| offset as usize)
    }

    #[inline(always)]
    fn advance(&mut self) {
        match self.index.last_mut() {
            Some(column) if *column + 1 < self.row_len => {
                *column += 1;
                self.offset = self.offset.map(|offset| offset + self.stride);
            }
            _ => self.next_row(),
        }
    }

    #[inline(never)]
    fn next_row(&mut self) {
        for (at, &len) in self.index.iter_mut().zip(self.array.shape()).rev() {
            *at = if *at + 1 < len { *at + 1 } else { 0 };
            if *at > 0 {
                break;
            }
        }
        self.offset = self.array.layout().map(|layout| layout.offset_of(self.index));
    }

    #[inline(always)]
    fn read<T: Element<SIZE>, const SIZE: usize>(&self) -> Result<Value> {
        if let Some(offset) = self.direct_offset()
            && let Some(bytes) = self.array.read_on_host(offset)
            && let Some(element) = T::to_value(bytes)
        {
            return Ok(element);
        }
        self.read_any()
    }

    #[inline(never)]
    fn read_any(&self) -> Result<Value> {
        get(self.array, self.index())
    }

    /// An Array of the element and its index.
    #[inline(always)]
    fn beside_index(&self, element: Value) -> Value {
        match *self.index {
            [at] => list(&[element, from_size(at)]),
            [row, column] => list(&[element, from_size(row), from_size(column)]),
            _ => {
                let mut values: SmallVec<[Value; 8]> = smallvec![element];
                values.extend(self.index.iter().map(|&at| from_size(at)));
                let row = list(&values);
                // The stack keeps the element alive, should `values` have spilled to the heap.
                std::hint::black_box(element);
                row
            }
        }
        .as_value()
    }
}

/// Yields each element, and passes on where it is and what the block gives.
#[inline(always)]
fn walk<T: Element<SIZE>, const SIZE: usize>(
    array: &Array,
    with_index: bool,
    mut take: impl FnMut(&Cursor, Value) -> Result<()>,
) -> Result<()> {
    let mut index: Dims = smallvec![0; array.rank().max(1)];
    let mut cursor = Cursor {
        array,
        index: &mut index,
        offset: array.layout().map(|layout| layout.offset),
        row_len: array.shape().last().copied().unwrap_or(1),
        stride: array.layout().and_then(|layout| layout.strides.last().copied()).unwrap_or(0),
    };
    yield_times(
        array.size(),
        &mut cursor,
        #[inline(always)]
        |cursor| {
            let element = cursor.read::<T, SIZE>()?;
            Ok(if with_index { cursor.beside_index(element) } else { element })
        },
        #[inline(always)]
        |cursor, result| {
            take(cursor, result)?;
            cursor.advance();
            Ok(())
        },
    )
}

fn each<T: Element<SIZE>, const SIZE: usize>(source: NArray, with_index: bool) -> Result<Value> {
    let array = source.array().clone();
    walk::<T, SIZE>(&array, with_index, |_, _| Ok(())).map(|()| source.value())
}

fn map<T: Element<SIZE>, const SIZE: usize>(source: NArray, with_index: bool) -> Result<Value> {
    let array = source.array().clone();
    let mapped = bytes::new_array(array.dtype(), array.shape(), |bytes| {
        let mut places = bytes.chunks_exact_mut(array.dtype().size());
        walk::<T, SIZE>(
            &array,
            with_index,
            #[inline(always)]
            |_, result| {
                let place = places.next().expect("there is a place for each element");
                match T::from_value(result) {
                    Some(element) => place[..SIZE].copy_from_slice(&element),
                    None => convert_into(array.dtype(), result, place)?,
                }
                Ok(())
            },
        )
    })?;
    Ok(wrap(mapped))
}

#[inline(never)]
fn convert_into(dtype: DType, value: Value, place: &mut [u8]) -> Result<()> {
    to_element(dtype, value).map(|element| element.write_to(place))
}

/// Each result is written at once, since the block may read it: that is how Numo code writes a recurrence.
fn map_in_place<T: Element<SIZE>, const SIZE: usize>(target: NArray, with_index: bool) -> Result<Value> {
    check_writable(target)?;
    let array = target.array().clone();
    walk::<T, SIZE>(
        &array,
        with_index,
        #[inline(always)]
        |cursor, result| {
            if let Some(offset) = cursor.direct_offset()
                && let Some(element) = T::from_value(result)
                && is_writable(target)
                && array.write_on_host(offset, &element)
            {
                return Ok(());
            }
            convert_and_set(target, cursor, result)
        },
    )?;
    Ok(target.value())
}

#[inline(never)]
fn convert_and_set(target: NArray, cursor: &Cursor, value: Value) -> Result<()> {
    let element = to_element(cursor.array.dtype(), value)?;
    check_writable(target)?;
    with_engine(|engine| engine.set(cursor.array, cursor.index(), element))
}

/// Calls the form of a function that suits the array's dtype.
macro_rules! by_dtype {
    ($function:ident($source:ident, $with_index:ident)) => {{
        let (dtype, with_index) = ($source.array().dtype(), $with_index.to_bool());
        with_dtype!(Floats, dtype, T => $function::<T, { size_of::<T>() }>($source, with_index),
            else with_dtype!(Integers, dtype, T => $function::<T, { size_of::<T>() }>($source, with_index),
                else $function::<Other, 0>($source, with_index)))
    }};
}

pub fn define(registry: &Registry) -> Result<()> {
    let each = method(|_, arguments| {
        let [source, with_index] = exactly(arguments)?;
        let source = narray(source)?;
        by_dtype!(each(source, with_index))
    });
    let map = method(|_, arguments| {
        let [source, with_index] = exactly(arguments)?;
        let source = narray(source)?;
        match source.flags().inplace {
            true => by_dtype!(map_in_place(source, with_index)),
            false => by_dtype!(map(source, with_index)),
        }
    });
    registry.primitives([("each", each), ("map", map)])
}
