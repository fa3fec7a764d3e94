//! Which exception each failure raises.

use std::any::Any;

use gpuarr_core::Error;
use magnus::ExceptionClass;

use crate::ruby::value::ruby;
use crate::runtime::classes::known;

pub type Result<T> = std::result::Result<T, magnus::Error>;

#[derive(Clone, Copy)]
pub enum Kind {
    // The classes that gpuarr defines come first, in the order of `NUMO_ERRORS` and `OWN_ERRORS`.
    Cast,
    Shape,
    Dimension,
    Value,
    OutOfMemory,
    Device,
    Compile,
    Internal,
    Format,
    Argument,
    Index,
    NoMethod,
    Range,
    Runtime,
    Standard,
    Type,
    ZeroDivision,
}

/// Under `NArray`, each a `StandardError`.
pub const NUMO_ERRORS: [&str; 4] = ["CastError", "ShapeError", "DimensionError", "ValueError"];
/// Under `Gpuarr`, each a `Gpuarr::Error`.
pub const OWN_ERRORS: [&str; 5] = ["OutOfMemoryError", "DeviceError", "CompileError", "InternalError", "FormatError"];

impl Kind {
    fn class(self) -> ExceptionClass {
        match self {
            Kind::Argument => ruby().exception_arg_error(),
            Kind::Index => ruby().exception_index_error(),
            Kind::NoMethod => ruby().exception_no_method_error(),
            Kind::Range => ruby().exception_range_error(),
            Kind::Runtime => ruby().exception_runtime_error(),
            Kind::Standard => ruby().exception_standard_error(),
            Kind::Type => ruby().exception_type_error(),
            Kind::ZeroDivision => ruby().exception_zero_div_error(),
            defined => known().error(defined as usize),
        }
    }

    #[cold]
    pub fn error(self, message: std::fmt::Arguments) -> magnus::Error {
        magnus::Error::new(self.class(), message.to_string())
    }
}

/// Returns an exception of this [`Kind`], with a formatted message.
macro_rules! refuse {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::runtime::error::Kind::$kind.error(format_args!($($message)+)))
    };
}
pub(crate) use refuse;

#[cold]
pub fn from_engine(error: Error) -> magnus::Error {
    let kind = match error {
        Error::Broadcast { .. } | Error::Mismatch { .. } | Error::EmptyReduction { .. } => Kind::Shape,
        Error::Unsupported { .. } => Kind::NoMethod,
        // As in Numo, only a count that overflows is out of range.
        Error::TooLarge { ref shape } => match shape.iter().try_fold(1usize, |size, &len| size.checked_mul(len)) {
            Some(_) => Kind::Argument,
            None => Kind::Range,
        },
        Error::TooManyAxes { .. } | Error::Axis { .. } => Kind::Dimension,
        Error::Index { .. } => Kind::Index,
        Error::Unfilled => Kind::Runtime,
        Error::ZeroDivision => Kind::ZeroDivision,
        Error::Overlap { .. } => Kind::Argument,
        Error::OutOfMemory { .. } => Kind::OutOfMemory,
        Error::Compile { .. } => Kind::Compile,
        Error::Unavailable(_) | Error::Fault { .. } => Kind::Device,
        Error::Interrupted | Error::Busy | Error::Internal(_) => Kind::Internal,
    };
    kind.error(format_args!("{error}"))
}

#[cold]
pub fn from_panic(panic: Box<dyn Any + Send>) -> magnus::Error {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    from_engine(Error::Internal(text.unwrap_or("a panic").to_owned()))
}

/// For the engine's pure functions, which need no guard.
pub trait OrRaise<T> {
    fn or_raise(self) -> Result<T>;
}

impl<T> OrRaise<T> for gpuarr_core::Result<T> {
    #[inline]
    fn or_raise(self) -> Result<T> {
        self.map_err(from_engine)
    }
}
