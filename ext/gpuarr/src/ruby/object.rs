//! The Ruby object around an engine array.
#![allow(unsafe_code)]

use std::cell::{OnceCell, Ref, RefCell, RefMut};

use gpuarr_core::DType;
use gpuarr_graph::{Array, Pin, Selection};
use magnus::prelude::*;
use magnus::rb_sys::AsRawValue;
use magnus::{DataType, DataTypeFunctions, RClass, Value, gc};
use rb_sys::{VALUE, rb_data_type_t};

use super::garbage;
pub use super::header::Flags;
use super::header::{Header, tagged};
use super::value::from_raw;
use crate::runtime::error::{Result, refuse};

#[repr(C)]
pub(super) struct State {
    header: Header,
    array: RefCell<Array>,
    rare: OnceCell<Box<RefCell<Rare>>>,
}

/// What few objects have.
#[derive(Default)]
struct Rare {
    /// The mask that chose the elements. Reductions go by it even once it has been counted, and so keep their bits.
    selection: Option<Selection>,
    /// For a pointer that C was given, or for the state that stands for a released MemoryView.
    pin: Option<Pin>,
    /// What C was given a pointer to, if the elements are bits.
    packed_bits: Vec<u32>,
    /// The strides that the header has no room for.
    strides: Box<[isize]>,
}

impl State {
    #[inline(always)]
    fn new(array: Array, base: Option<Value>, flags: Flags) -> Box<State> {
        // Allocating first spares a copy from the stack.
        let (room, rare) = (Box::new_uninit(), OnceCell::new());
        let state = Box::write(room, State { header: Header::new(base, flags), array: array.into(), rare });
        state.describe();
        state
    }

    #[inline(always)]
    fn describe(&self) {
        if let Some(strides) = self.header.describe(&self.array.borrow()) {
            self.keep_strides(strides);
        }
    }

    #[cold]
    fn keep_strides(&self, strides: &[isize]) {
        let kept = &mut self.rare().strides;
        *kept = strides.iter().copied().map(tagged).collect();
        self.header.set_strides(kept.as_ptr());
    }

    fn rare(&self) -> RefMut<'_, Rare> {
        self.rare.get_or_init(Box::default).borrow_mut()
    }

    #[inline]
    pub(super) fn is_borrowed(&self) -> bool {
        self.array.try_borrow_mut().is_err()
    }

    /// See [`Array::visit_memory`].
    #[inline]
    pub(super) fn visit_memory(&self, links: usize, visit: impl Fn(usize, usize)) {
        _ = self.array.try_borrow().inspect(|array| array.visit_memory(links, visit));
    }
}

// SAFETY: the collector only reads the base, with the world stopped, and queues the state. All else happens under the
// main Ractor's GVL, since the methods are not declared safe for Ractors.
unsafe impl Send for State {}

static mut TYPE: DataType =
    DataType::builder::<State>(c"Gpuarr::NArray").mark().free_immediately().wb_protected().build();

impl DataTypeFunctions for State {
    fn mark(&self, marker: &gc::Marker) {
        if let Some(base) = self.header.base() {
            marker.mark(base);
        }
    }

    fn free(self: Box<Self>) {
        garbage::queue(self, false);
    }
}

/// Queues what a released MemoryView held. It touches no reference count, so any thread may call it.
pub fn drop_later(array: Array, pin: Pin) {
    let state = State::new(array, None, Flags::default());
    state.rare().pin = Some(pin);
    garbage::queue(state, true);
}

#[inline]
fn data_type() -> *const rb_data_type_t {
    // `DataType` is a transparent wrapper.
    (&raw const TYPE).cast()
}

/// Makes every array pass Ruby's checks for Numo's data type.
///
/// # Safety
/// `numo_type` is a data type that lasts for good.
pub unsafe fn inherit_from(numo_type: *const rb_data_type_t) {
    // SAFETY: the parent is read only under the GVL, which the caller has.
    unsafe { (*(&raw mut TYPE).cast::<rb_data_type_t>()).parent = numo_type }
}

/// An instance of a numeric class, or of a user's subclass of one.
#[derive(Clone, Copy)]
pub struct NArray(Value);

impl NArray {
    /// Callers that will look at the array want [`settled`](crate::convert::arguments::settled) instead.
    #[inline]
    pub fn of(value: Value) -> Option<NArray> {
        let raw = value.as_raw();
        // SAFETY: each test establishes what the next one needs.
        let ours = unsafe {
            rb_sys::RB_TYPE_P(raw, rb_sys::ruby_value_type::RUBY_T_DATA)
                && rb_sys::RTYPEDDATA_P(raw)
                && rb_sys::RTYPEDDATA_TYPE(raw) == data_type()
        };
        ours.then_some(NArray(value))
    }

    /// `class` is the numeric class of the array's dtype, or a subclass.
    #[inline(always)]
    pub fn new(class: RClass, array: Array, base: Option<Value>, flags: Flags) -> NArray {
        garbage::drop_one();
        NArray::allocate(class, array, base, flags)
    }

    /// As [`new`](NArray::new), but any Ractor may call it.
    #[inline(always)]
    fn allocate(class: RClass, array: Array, base: Option<Value>, flags: Flags) -> NArray {
        let state = State::new(array, base, flags);
        // SAFETY: the type's functions are those of `State`.
        let raw =
            unsafe { rb_sys::rb_data_typed_object_wrap(class.as_raw(), Box::into_raw(state).cast(), data_type()) };
        // Making the object may collect, and until it exists only the stack marks the base.
        std::hint::black_box(base);
        NArray(from_raw(raw))
    }

    #[inline]
    fn state(self) -> &'static State {
        // SAFETY: `of` or `new` established the type. The reference is used at once, or else through a `Ref`, which
        // keeps a dead state from being dropped.
        unsafe { &*rb_sys::RTYPEDDATA_GET_DATA(self.0.as_raw()).cast::<State>() }
    }

    #[inline]
    pub fn value(self) -> Value {
        self.0
    }

    #[inline]
    pub fn array(self) -> Ref<'static, Array> {
        self.state().array.borrow()
    }

    /// Gives the object another layout, or other storage, of the same dtype. The first that a selection gets is its own.
    pub fn replace(self, array: Array) -> Result<()> {
        let state = self.state();
        match state.array.try_borrow_mut() {
            Ok(mut slot) => *slot = array,
            Err(_) => refuse!(Runtime, "cannot change the shape of an array while another call is using it"),
        }
        state.describe();
        let was_uncounted = state.header.is_uncounted.take();
        if let Some(rare) = state.rare.get() {
            rare.borrow_mut().selection.take_if(|selection| !was_uncounted || !selection.is_view());
        }
        Ok(())
    }

    #[inline]
    pub fn is_uncounted(self) -> bool {
        self.state().header.is_uncounted.get()
    }

    #[inline]
    pub fn selection(self) -> Option<Selection> {
        self.state().rare.get()?.borrow().selection.clone()
    }

    pub fn set_selection(self, selection: Selection) {
        self.state().rare().selection = Some(selection);
        self.state().header.describe_uncounted();
    }

    /// The object that this one is a view of.
    #[inline]
    pub fn base(self) -> Option<Value> {
        self.state().header.base()
    }

    pub fn forget_base(self) {
        self.state().header.forget_base();
    }

    #[inline]
    pub fn flags(self) -> Flags {
        self.state().header.flags()
    }

    #[inline]
    pub fn update_flags(self, change: impl FnOnce(&mut Flags)) {
        let mut flags = self.flags();
        change(&mut flags);
        self.state().header.set_flags(flags);
    }

    /// Keeps the elements where they are for as long as the object lives, and gives their address.
    pub fn keep_pin(self, pin: Pin) -> usize {
        let address = pin.address();
        self.state().rare().pin = Some(pin);
        self.state().header.set_address(address);
        address
    }

    /// As [`keep_pin`](NArray::keep_pin), for a copy of the elements as Numo keeps bits.
    pub fn keep_bits(self, words: &[u32]) -> usize {
        let kept = &mut self.state().rare().packed_bits;
        // Earlier pointers stay valid.
        kept.resize(words.len(), 0);
        kept.copy_from_slice(words);
        self.state().header.set_address(kept.as_ptr() as usize);
        kept.as_ptr() as usize
    }
}

/// Makes a numeric class, and its subclasses, allocate an unfilled array with no axes.
pub fn define_allocator(class: RClass) {
    unsafe extern "C" fn allocate(class: VALUE) -> VALUE {
        let class = RClass::from_value(from_raw(class)).expect("Ruby allocates for classes");
        // Only a copy of a numeric class, made by `Class#dup`, has no dtype of its own.
        let dtype = crate::runtime::classes::dtype_of(class).unwrap_or(DType::DFloat);
        let array = Array::unfilled(dtype, &[]).expect("one element is not too many");
        // Ruby lets any Ractor allocate, and refuses only the methods.
        NArray::allocate(class, array, None, Flags::default()).0.as_value().as_raw()
    }

    // SAFETY: `allocate` has the signature that Ruby asks for.
    unsafe { rb_sys::rb_define_alloc_func(class.as_raw(), Some(allocate)) }
}
