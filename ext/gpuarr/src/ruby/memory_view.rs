//! Ruby's MemoryView protocol: lending memory to other extensions, and borrowing theirs.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::ptr::null;

use gpuarr_core::layout::{MAX_RANK, checked_size, row_major_strides};
use gpuarr_core::{Dims, Layout};
use gpuarr_graph::{Array, Pin};
use magnus::prelude::*;
use magnus::rb_sys::{AsRawValue, protect};
use magnus::{RClass, Value};
use rb_sys::ruby_memory_view_flags::*;
use rb_sys::{VALUE, rb_memory_view_entry_t, rb_memory_view_t};

use super::entry::raising;
use super::object::drop_later;
use super::value::{class_name, from_raw, nil, ruby};
use crate::methods::memory_view::{can_export, export};
use crate::runtime::error::{OrRaise, Result, refuse};

/// What a consumer asks of a view.
pub struct Request {
    pub writable: bool,
    /// Whether it follows strides. If not, the elements must be in row-major order.
    pub strides: bool,
    /// If either is set, the elements must be contiguous in an order that is.
    pub row_major: bool,
    pub column_major: bool,
}

pub struct Export {
    /// It has a layout, inside the pinned memory.
    pub array: Array,
    pub pin: Pin,
    pub format: &'static CStr,
    pub read_only: bool,
}

/// Makes the instances of a numeric class, and of its subclasses, export their memory.
pub fn register(class: RClass) {
    static ENTRY: rb_memory_view_entry_t = rb_memory_view_entry_t {
        get_func: Some(get),
        release_func: Some(release),
        available_p_func: Some(is_available),
    };
    // SAFETY: the entry lasts for good, and its functions have the signatures that Ruby asks for.
    unsafe { rb_sys::rb_memory_view_register(class.as_raw(), &raw const ENTRY) };
}

unsafe extern "C" fn is_available(object: VALUE) -> bool {
    can_export(from_raw(object))
}

unsafe extern "C" fn get(object: VALUE, view: *mut rb_memory_view_t, flags: c_int) -> bool {
    let asks = |flag| flags & flag as c_int == flag as c_int;
    let request = Request {
        writable: asks(RUBY_MEMORY_VIEW_WRITABLE),
        strides: asks(RUBY_MEMORY_VIEW_STRIDES),
        row_major: asks(RUBY_MEMORY_VIEW_ROW_MAJOR),
        column_major: asks(RUBY_MEMORY_VIEW_COLUMN_MAJOR),
    };
    // SAFETY: Ruby called this frame, which owns nothing yet.
    let Some(export) = (unsafe { raising(|| export(from_raw(object), &request)) }) else { return false };
    let export = Box::into_raw(Box::new(export));
    // SAFETY: Ruby passes a view to be filled in, for which all zeros are valid. What it points to lies in the box or
    // is pinned by it, and `release` alone frees the box. Lengths are far below `isize::MAX`.
    unsafe {
        let Export { array, pin, format, read_only } = &*export;
        let (layout, item_size) = (array.layout().unwrap_unchecked(), array.dtype().size());
        view.write(rb_memory_view_t {
            obj: object,
            data: pin.address().wrapping_add_signed(if array.size() > 0 { layout.offset } else { 0 }) as *mut _,
            byte_size: (array.size() * item_size) as _,
            readonly: *read_only,
            format: format.as_ptr(),
            item_size: item_size as _,
            ndim: layout.rank() as _,
            shape: layout.shape.as_ptr().cast(),
            strides: layout.strides.as_ptr().cast(),
            sub_offsets: null(),
            private_data: export.cast(),
            ..std::mem::zeroed()
        });
    }
    true
}

/// The collector may call this, on any thread.
unsafe extern "C" fn release(_: VALUE, view: *mut rb_memory_view_t) -> bool {
    // SAFETY: `get` put the box there, and a view is released once.
    let Export { array, pin, .. } = *unsafe { Box::from_raw((*view).private_data.cast::<Export>()) };
    drop_later(array, pin);
    true
}

/// Another object's memory, until this is dropped.
pub struct Import(Box<rb_memory_view_t>);

impl Import {
    pub fn of(object: Value) -> Result<Import> {
        // SAFETY: all zeros are a valid view.
        let (mut view, mut is_lent) = (Box::new(unsafe { std::mem::zeroed::<rb_memory_view_t>() }), false);
        let flags = RUBY_MEMORY_VIEW_FORMAT as c_int | RUBY_MEMORY_VIEW_STRIDES as c_int;
        // Ruby looks for the protocol up to `Object`, and past the end for a class that is not under it.
        if object.is_kind_of(ruby().class_object()) {
            protect(|| {
                // SAFETY: any `Object` may be asked, and `protect` catches what the lender raises.
                is_lent = unsafe { rb_sys::rb_memory_view_get(object.as_raw(), &raw mut *view, flags) };
                nil().as_raw()
            })?;
        }
        if !is_lent {
            refuse!(Type, "this {} exports no MemoryView", class_name(object));
        }
        Ok(Import(view))
    }

    /// The elements' directive for `Array#pack`.
    pub fn format(&self) -> String {
        // SAFETY: the lender keeps a format valid until the view is released.
        let given = (!self.0.format.is_null()).then(|| unsafe { CStr::from_ptr(self.0.format) });
        given.unwrap_or(c"C").to_string_lossy().into_owned()
    }

    pub fn item_size(&self) -> usize {
        self.0.item_size as usize
    }

    /// The strides are in bytes, and the first element is at offset 0.
    pub fn layout(&self) -> Result<Layout> {
        let (view, rank) = (&*self.0, self.0.ndim as usize);
        if !view.sub_offsets.is_null() || rank > MAX_RANK || (view.shape.is_null() && rank > 1) {
            refuse!(Type, "a MemoryView must have a shape of at most {MAX_RANK} axes, and no sub-offsets");
        }
        // SAFETY: the lender keeps a list that is not null valid, with an entry for each axis.
        let list =
            |list: *const rb_sys::ssize_t| (!list.is_null()).then(|| unsafe { std::slice::from_raw_parts(list, rank) });
        let shape: Dims = match list(view.shape) {
            Some(shape) => shape.iter().map(|&len| len as usize).collect(),
            None => (0..rank).map(|_| view.byte_size as usize / self.item_size().max(1)).collect(),
        };
        checked_size(&shape).or_raise()?;
        let strides = match list(view.strides) {
            Some(strides) => strides.iter().map(|&stride| stride as isize).collect(),
            None => row_major_strides(&shape, self.item_size()),
        };
        Ok(Layout { shape, strides, offset: 0 })
    }

    /// Copies the elements, in row-major order, to exactly as many bytes.
    pub fn copy_to(&self, to: &mut [u8]) -> Result<()> {
        let (layout, size) = (self.layout()?.merged(), self.item_size());
        assert_eq!(to.len(), layout.size() * size, "the destination has the size of the view");
        let outer = layout.rank() - usize::from(layout.strides.last() == Some(&(size as isize)));
        let run = layout.shape[outer..].iter().product::<usize>() * size;
        let mut index: Dims = smallvec::smallvec![0; layout.rank()];
        for part in to.chunks_exact_mut(run.max(1)) {
            // SAFETY: the lender vouches for every element that its layout reaches, and `part` is new memory.
            unsafe { part.as_mut_ptr().copy_from(self.0.data.cast::<u8>().offset(layout.offset_of(&index)), run) };
            for axis in (0..outer).rev() {
                index[axis] += 1;
                if index[axis] < layout.shape[axis] {
                    break;
                }
                index[axis] = 0;
            }
        }
        Ok(())
    }
}

impl Drop for Import {
    fn drop(&mut self) {
        // SAFETY: `of` got the view, and this is its last use.
        unsafe { rb_sys::rb_memory_view_release(&raw mut *self.0) };
    }
}
