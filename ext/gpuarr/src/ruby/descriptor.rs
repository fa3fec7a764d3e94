//! Ruby's open files as Rust's.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::FromRawFd;

use magnus::Value;
use magnus::prelude::*;

use crate::runtime::error::Result;

/// Another descriptor for an open IO, which stays valid if Ruby closes the first.
pub fn duplicate(io: Value) -> Result<std::io::Result<File>> {
    let descriptor: i32 = io.funcall("fileno", ())?;
    // SAFETY: duplicating takes any number, and touches no memory.
    Ok(match unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0) } {
        -1 => Err(std::io::Error::last_os_error()),
        // SAFETY: the new descriptor is open, and nothing else knows of it.
        copy => Ok(unsafe { File::from_raw_fd(copy) }),
    })
}
