//! Hints to Linux about a file that is being written. Any fault that they meet, the writes meet too.
#![allow(unsafe_code)]
#![cfg_attr(not(target_os = "linux"), allow(unused))]

use std::fs::File;
use std::os::fd::AsRawFd;

/// Has the file system find room for the first `len` bytes at once, rather than page by page. The length stays.
pub fn reserve(file: &File, len: usize) {
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes only numbers, and `file` keeps its descriptor open.
    unsafe {
        libc::fallocate(file.as_raw_fd(), libc::FALLOC_FL_KEEP_SIZE, 0, len as _);
    }
}

/// Starts sending a range to the disk, and does not wait for it.
pub fn send(file: &File, start: u64, len: usize) {
    #[cfg(target_os = "linux")]
    // SAFETY: as in `reserve`.
    unsafe {
        libc::sync_file_range(file.as_raw_fd(), start as _, len as _, libc::SYNC_FILE_RANGE_WRITE);
    }
}
