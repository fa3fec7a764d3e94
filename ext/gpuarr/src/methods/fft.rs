//! Fourier transforms over neighbouring axes, from which the Ruby side composes the rest.

use gpuarr_core::plan::{Fft, Transform};
use magnus::Value;

use crate::convert::arguments::{self, exactly, narray, with_name};
use crate::methods::instance::wrap;
use crate::ruby::entry::method;
use crate::ruby::value::coerce_float;
use crate::runtime::classes::Registry;
use crate::runtime::error::{Result, refuse};
use crate::runtime::guard::with_engine;

fn fft(_: Value, arguments: &[Value]) -> Result<Value> {
    let [source, transform, first, lengths, scale] = exactly(arguments)?;
    let transform = with_name(transform, |name| match name {
        "inverse" => Transform::Inverse,
        "from_real" => Transform::FromReal,
        "to_real" => Transform::ToReal,
        _ => Transform::Forward,
    });
    let (lengths, scale, array) = (arguments::shape(&[lengths])?, coerce_float(scale)?, narray(source)?.array());
    let first = arguments::axis(first, array.rank())?;
    if !(1..=Fft::MOST_AXES.min(array.rank() - first)).contains(&lengths.len()) || lengths.contains(&0) {
        refuse!(Argument, "cannot transform the lengths {lengths:?} from axis {first} of {:?}", array.shape());
    }
    with_engine(|engine| engine.fft(&array, transform, first, &lengths, scale)).map(wrap)
}

pub fn define(registry: &Registry) -> Result<()> {
    registry.primitives([("fft", method(fft))])
}
