//! The user's own CUDA code. Only the GPU runs these plans, and what the code does with an address is its own affair.

use std::ffi::CString;

use super::{Dense, Loop};
use crate::Value;

/// A map or a one-pass reduction whose arithmetic is the user's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Custom {
    /// Its program has the real loads and scalars. The steps that it stores or reduces are stand-ins, which give only
    /// the dtypes of the outputs and the kind of loop.
    pub nest: Loop,
    pub code: Code,
    /// The scalars that are to be addresses, by their numbers.
    pub addresses: Vec<(usize, Dense)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Code {
    /// Defines the functions that `kernels/custom.cuh` lists.
    pub text: String,
    /// What they are given for each element.
    pub arguments: Vec<Value>,
    /// The scalars that a reduction is given for each row.
    pub row_arguments: Vec<Value>,
}

/// One launch of an `extern "C"` kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Raw {
    pub source: String,
    pub name: CString,
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    /// Bytes of dynamic shared memory per block.
    pub shared: u32,
    /// Laid out as a C struct of them would be.
    pub parameters: Vec<u8>,
    /// The parameters that are to be addresses, by their offsets.
    pub addresses: Vec<(usize, Dense)>,
}
