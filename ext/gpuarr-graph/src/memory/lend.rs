//! A snapshot's bytes for as long as it lives, while other threads use the engine.
#![allow(unsafe_code)]

use crate::memory::transfer::Snapshot;

impl Snapshot {
    pub fn bytes(&self) -> &[u8] {
        let (start, len) = self.with_bytes(|bytes| (bytes.as_ptr(), bytes.len()));
        // SAFETY: the snapshot holds the node, which is not pinned. Writes and pins leave a node that another holds
        // alone and take a copy, and only they or a kernel that is its last holder change or drop its host buffer.
        unsafe { std::slice::from_raw_parts(start, len) }
    }
}
