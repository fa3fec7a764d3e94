//! Reading and making Ruby values without a method call, and without the `rb_protect` that magnus puts around each.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use gpuarr_core::Number;
use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::value::ReprValue;
use magnus::{RArray, RClass, RString, Ruby, Value};
use rb_sys::VALUE;

use crate::runtime::classes::known;
use crate::runtime::error::Result;

#[inline]
pub fn ruby() -> Ruby {
    // SAFETY: the crate runs only inside calls from Ruby, with the GVL held.
    unsafe { Ruby::get_unchecked() }
}

/// `raw` has just come from Ruby, or from a live object that marks it.
#[inline]
pub(super) fn from_raw(raw: VALUE) -> Value {
    // SAFETY: the callers, all in this folder, pass nothing else.
    unsafe { Value::from_raw(raw) }
}

#[inline]
pub fn nil() -> Value {
    ruby().qnil().as_value()
}

#[inline]
pub fn boolean(truth: bool) -> Value {
    ruby().into_value(truth)
}

/// Whether two values are one object.
#[inline]
pub fn same(left: impl ReprValue, right: impl ReprValue) -> bool {
    left.as_raw() == right.as_raw()
}

/// The class, skipping a singleton class.
#[inline]
pub fn class_of(value: Value) -> RClass {
    // SAFETY: every value has a class, and asking does not raise.
    RClass::from_value(from_raw(unsafe { rb_sys::rb_obj_class(value.as_raw()) })).expect("a class")
}

pub fn class_name(value: Value) -> String {
    // SAFETY: the name is copied before any Ruby code can run.
    unsafe { value.classname() }.into_owned()
}

/// A value for a message. It is brief however large or deep the value is, which `inspect` is not.
pub fn describe(value: impl ReprValue) -> Result<String> {
    describe_within(value.as_value(), 2)
}

fn describe_within(value: Value, levels: usize) -> Result<String> {
    const MOST_ITEMS: usize = 8;
    const MOST_CHARACTERS: usize = 80;
    let ruby = ruby();
    if let Some(list) = RArray::from_value(value) {
        let shown = if levels == 0 { 0 } else { MOST_ITEMS };
        let items = (0..shown).map_while(|index| element(list, index)).map(|item| describe_within(item, levels - 1));
        let items: Vec<_> = items.chain((list.len() > shown).then(|| Ok("...".into()))).collect::<Result<_>>()?;
        return Ok(format!("[{}]", items.join(", ")));
    }
    let plain =
        [ruby.class_numeric(), ruby.class_symbol(), ruby.class_string(), ruby.class_range(), ruby.class_module()];
    if value.to_bool() && !same(value, boolean(true)) && !plain.into_iter().any(|class| value.is_kind_of(class)) {
        return Ok(format!("#<{}>", class_name(value)));
    }
    // SAFETY: `protect` catches every jump. magnus's own `inspect` would swallow an interrupt that came meanwhile.
    let text = protect(|| unsafe { rb_sys::rb_inspect(value.as_raw()) }).map(from_raw)?;
    let text = RString::from_value(text).expect("`rb_inspect` gives a String");
    let text = with_string(text, |bytes| String::from_utf8_lossy(bytes).into_owned());
    Ok(match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    })
}

#[inline]
pub fn fixnum(value: Value) -> Option<i64> {
    let raw = value.as_raw();
    // SAFETY: it was just checked to be a Fixnum.
    rb_sys::FIXNUM_P(raw).then(|| unsafe { rb_sys::FIX2LONG(raw) })
}

#[inline]
pub fn float(value: Value) -> Option<f64> {
    let raw = value.as_raw();
    // SAFETY: any value can be asked its type, and converting a Float neither calls nor raises.
    unsafe { rb_sys::RB_FLOAT_TYPE_P(raw).then(|| rb_sys::NUM2DBL(raw)) }
}

/// Converts as Ruby's own methods do when they want a Float, with their errors.
pub fn coerce_float(value: Value) -> Result<f64> {
    let mut float = 0.0;
    protect(|| {
        // SAFETY: `protect` catches what it raises, and no frame between owns anything.
        float = unsafe { rb_sys::rb_num2dbl(value.as_raw()) };
        nil().as_raw()
    })?;
    Ok(float)
}

#[inline]
pub fn from_size(size: usize) -> Value {
    from_raw(rb_sys::ULONG2NUM(size as u64))
}

#[inline(always)]
pub fn from_number(number: Number) -> Value {
    from_raw(match number {
        Number::Integer(value) => {
            i64::try_from(value).map_or_else(|_| rb_sys::ULONG2NUM(value as u64), rb_sys::LONG2NUM)
        }
        Number::Float(value) => rb_sys::DBL2NUM(value),
        // SAFETY: both parts are Floats, and are on the stack while the next object is made.
        Number::Complex(re, im) => unsafe { rb_sys::rb_complex_raw(rb_sys::DBL2NUM(re), rb_sys::DBL2NUM(im)) },
    })
}

/// An element of an Array whose length may have changed since it was last asked.
#[inline]
pub fn element(array: RArray, index: usize) -> Option<Value> {
    // SAFETY: the slice is gone before any Ruby code can run.
    unsafe { array.as_slice() }.get(index).copied()
}

/// How many elements an Array starts with that pass a test, which must run no Ruby code and make no objects.
#[inline(always)]
pub fn leading(array: RArray, mut test: impl FnMut(Value) -> bool) -> usize {
    // SAFETY: the callers' tests only read numbers, so nothing changes or moves the Array while the slice lives.
    unsafe { array.as_slice() }.iter().take_while(|&&item| test(item)).count()
}

/// The parts of a Range or an arithmetic sequence.
#[derive(Clone, Copy)]
pub struct Steps {
    pub begin: Value,
    pub end: Value,
    pub step: Value,
    pub exclusive: bool,
}

pub fn steps(value: Value) -> Option<Steps> {
    if !value.is_kind_of(ruby().class_range()) && !value.is_kind_of(known().arithmetic_sequence()) {
        return None;
    }
    let mut parts = MaybeUninit::uninit();
    // SAFETY: for these two classes it fills in `parts` from the object's fields, and calls no method.
    let parts = unsafe {
        (rb_sys::rb_arithmetic_sequence_extract(value.as_raw(), parts.as_mut_ptr()) != 0)
            .then(|| parts.assume_init())?
    };
    let [begin, end, step] = [parts.begin, parts.end, parts.step].map(from_raw);
    Some(Steps { begin, end, step, exclusive: parts.exclude_end != 0 })
}

/// Nested Arrays of `shape`, which has an axis. `number` gives the element at each row-major position, without panics.
/// Other Ruby code may run meanwhile.
pub fn nested_arrays(shape: &[usize], number: impl Fn(usize) -> Number) -> Result<Value> {
    /// New elements wait on the stack, where the garbage collector sees them.
    const CHUNK: usize = 64;

    /// A flat Array lets Ctrl-C and other threads in after this many elements.
    const BETWEEN_INTERRUPTS: usize = 1 << 16;

    /// May raise, so it owns nothing.
    fn build(shape: &[usize], first: usize, number: &impl Fn(usize) -> Number) -> VALUE {
        let (len, inner) = (shape[0], &shape[1..]);
        let stride: usize = inner.iter().product();
        let mut chunk = [nil().as_raw(); CHUNK];
        // SAFETY: `protect` below catches a raise.
        let array = unsafe { rb_sys::rb_ary_new_capa(len as i64) };
        for start in (0..len).step_by(CHUNK) {
            let chunk = &mut chunk[..CHUNK.min(len - start)];
            if inner.is_empty() {
                (first + start..).zip(&mut *chunk).for_each(|(at, slot)| *slot = from_number(number(at)).as_raw());
            } else {
                (start..).zip(&mut *chunk).for_each(|(at, slot)| *slot = build(inner, first + at * stride, number));
            }
            // SAFETY: `array` is an Array, and the chunk holds live values.
            unsafe { rb_sys::rb_ary_cat(array, chunk.as_ptr(), chunk.len() as i64) };
            if !inner.is_empty() || (start + CHUNK).is_multiple_of(BETWEEN_INTERRUPTS) {
                // SAFETY: `protect` below catches a raise.
                unsafe { rb_sys::rb_thread_check_ints() };
            }
        }
        array
    }

    protect(|| build(shape, 0, &number)).map(from_raw)
}

/// A binary String of `len` bytes, all of which `fill` writes. Nothing else can reach the String meanwhile.
pub fn new_string(len: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Value> {
    // SAFETY: `protect` catches `NoMemoryError`.
    let string = protect(|| unsafe { rb_sys::rb_str_buf_new(len as i64) })?;
    // SAFETY: the String has room for `len` bytes, of whatever values C left there. It is used below, so it stays on the
    // stack, alive and unmoved.
    unsafe {
        fill(std::slice::from_raw_parts_mut(rb_sys::RSTRING_PTR(string).cast_mut().cast(), len))?;
        rb_sys::rb_str_set_len(string, len as i64);
    }
    Ok(from_raw(string))
}

/// Lends the bytes that a String has now, which stay as they are whatever Ruby code runs meanwhile.
pub fn with_string<T>(string: RString, read: impl FnOnce(&[u8]) -> T) -> T {
    let frozen = RString::new_frozen(string);
    // SAFETY: a frozen String does not change, and `black_box` keeps it on the stack, alive and unmoved.
    let result = read(unsafe { frozen.as_slice() });
    std::hint::black_box(frozen);
    result
}

/// Yields one value to the method's block.
#[inline]
pub fn yield_value(value: Value) -> Result<Value> {
    // SAFETY: `protect` catches every jump out of the block.
    protect(|| unsafe { rb_sys::rb_yield(value.as_raw()) }).map(from_raw)
}
