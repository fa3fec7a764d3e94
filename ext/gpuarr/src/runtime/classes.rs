//! The modules and classes, and which dtype each class stands for.

use std::sync::OnceLock;

use gpuarr_core::DType;
use magnus::prelude::*;
use magnus::value::{Opaque, ReprValue};
use magnus::{ExceptionClass, RClass, RModule, Ruby, Value};

use crate::ruby::entry::Entry;
use crate::ruby::object::define_allocator;
use crate::ruby::value::{describe, ruby, same};
use crate::runtime::error::{NUMO_ERRORS, OWN_ERRORS, Result, refuse};

pub struct Known {
    native: Opaque<RModule>,
    narray: Opaque<RClass>,
    robject: Opaque<RClass>,
    arithmetic_sequence: Opaque<RClass>,
    /// At the position of each dtype's discriminant.
    numeric: Vec<Opaque<RClass>>,
    errors: Vec<Opaque<ExceptionClass>>,
}

static KNOWN: OnceLock<Known> = OnceLock::new();

#[inline]
pub fn known() -> &'static Known {
    KNOWN.get().expect("the classes are defined first")
}

impl Known {
    pub fn native(&self) -> RModule {
        ruby().get_inner(self.native)
    }

    pub fn narray(&self) -> RClass {
        ruby().get_inner(self.narray)
    }

    pub fn robject(&self) -> RClass {
        ruby().get_inner(self.robject)
    }

    pub fn arithmetic_sequence(&self) -> RClass {
        ruby().get_inner(self.arithmetic_sequence)
    }

    #[inline]
    pub fn class(&self, dtype: DType) -> RClass {
        ruby().get_inner(self.numeric[dtype as usize])
    }

    pub fn numeric_classes(&self) -> impl Iterator<Item = RClass> {
        DType::ALL.iter().map(|&dtype| self.class(dtype))
    }

    pub fn error(&self, position: usize) -> ExceptionClass {
        ruby().get_inner(self.errors[position])
    }
}

/// The dtype of a numeric class or a subclass of one.
pub fn dtype_of(class: RClass) -> Option<DType> {
    let dtypes = || DType::ALL.iter().copied();
    dtypes()
        .find(|&dtype| same(class, known().class(dtype)))
        .or_else(|| dtypes().find(|&dtype| class.is_inherited(known().class(dtype))))
}

/// An argument that must be a numeric class.
pub fn numeric_class(value: Value) -> Result<(RClass, DType)> {
    match RClass::from_value(value).and_then(|class| Some((class, dtype_of(class)?))) {
        Some(found) => Ok(found),
        None => refuse!(Type, "{} is not a numeric array class", describe(value)?),
    }
}

/// Where each family of methods defines itself.
pub struct Registry {
    narray: RClass,
    native: RModule,
}

impl Registry {
    /// Public methods of every array.
    pub fn methods<const N: usize>(&self, methods: [(&str, Entry); N]) -> Result<()> {
        methods.into_iter().try_for_each(|(name, entry)| self.narray.define_method(name, entry))
    }

    pub fn private_methods<const N: usize>(&self, methods: [(&str, Entry); N]) -> Result<()> {
        methods.into_iter().try_for_each(|(name, entry)| self.narray.define_private_method(name, entry))
    }

    pub fn class_methods<const N: usize>(&self, methods: [(&str, Entry); N]) -> Result<()> {
        methods.into_iter().try_for_each(|(name, entry)| self.narray.define_singleton_method(name, entry))
    }

    /// Functions of the private module `Native`, for the Ruby side to build on.
    pub fn primitives<const N: usize>(&self, functions: [(&str, Entry); N]) -> Result<()> {
        functions.into_iter().try_for_each(|(name, entry)| self.native.define_singleton_method(name, entry))
    }
}

/// Keeps an object alive and in place for good, whatever happens to its constant.
fn pinned<T: ReprValue>(ruby: &Ruby, object: T) -> Opaque<T> {
    ruby.gc_register_mark_object(object.as_value());
    object.into()
}

pub fn define(ruby: &Ruby) -> Result<Registry> {
    let root = ruby.define_module("Gpuarr")?;
    let narray = root.define_class("NArray", ruby.class_object())?;
    root.define_class("Struct", narray)?;

    let mut numeric = Vec::new();
    for dtype in DType::ALL {
        let class = root.define_class(dtype.name(), narray)?;
        define_allocator(class);
        numeric.push(pinned(ruby, class));
    }

    let mut errors = Vec::new();
    for name in NUMO_ERRORS {
        errors.push(pinned(ruby, narray.define_error(name, ruby.exception_standard_error())?));
    }
    let own_error = root.define_error("Error", ruby.exception_standard_error())?;
    for name in OWN_ERRORS {
        errors.push(pinned(ruby, root.define_error(name, own_error)?));
    }

    let robject = pinned(ruby, root.define_class("RObject", narray)?);
    let arithmetic_sequence = pinned(ruby, ruby.class_enumerator().const_get::<_, RClass>("ArithmeticSequence")?);
    let native = pinned(ruby, root.define_module("Native")?);
    KNOWN.get_or_init(|| Known { native, narray: pinned(ruby, narray), robject, arithmetic_sequence, numeric, errors });
    Ok(Registry { narray, native: known().native() })
}
