//! A stored value's bytes, for as long as a back end or foreign code works on them and other threads use the engine.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Deref;

use gpuarr_core::{Buffer, Device};

use crate::ir::node::Node;
use crate::ir::uses::Hold;

/// While it lasts, a node keeps the buffers that it has. The caller holds the node, or has claimed it for a write.
pub struct Lease<'a>(&'a Node);

/// Part of a buffer that something else owns.
pub struct Window<'a>(Buffer, PhantomData<&'a Buffer>);

/// An array's elements on the host, in row-major order, as they were when it was taken.
pub struct Snapshot {
    pub(crate) node: Hold,
    pub(crate) offset: usize,
    pub(crate) len: usize,
}

impl<'a> Lease<'a> {
    #[inline]
    pub fn of(node: &'a Node) -> Lease<'a> {
        node.uses.leases.add();
        Lease(node)
    }

    /// The node's buffer on a device where it is resident, from an aligned byte on.
    #[inline]
    pub fn window(&self, device: Device, start: usize) -> Window<'_> {
        let buffer = self.0.buffer(device).expect("a leased node is made resident first");
        // SAFETY: a buffer is dropped by a write or a donation, which both leave a held node alone, or else by a call
        // that has the GPU's turn. That is this one if the device is the GPU, and it spares what is leased.
        Window(unsafe { buffer.window(start) }, PhantomData)
    }
}

impl Drop for Lease<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.uses.leases.remove();
    }
}

impl<'a> Window<'a> {
    #[inline]
    pub fn of(buffer: &'a Buffer, start: usize) -> Window<'a> {
        // SAFETY: the window borrows the buffer.
        Window(unsafe { buffer.window(start) }, PhantomData)
    }
}

impl Deref for Window<'_> {
    type Target = Buffer;

    #[inline]
    fn deref(&self) -> &Buffer {
        &self.0
    }
}

impl Snapshot {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        let buffer = self.node.buffer(Device::Cpu).expect("a node that is held keeps its host copy");
        let start = buffer.with_bytes(self.offset, self.len, <[u8]>::as_ptr);
        // SAFETY: the snapshot holds the node, which is not pinned. Writes and pins leave a node that is held alone and
        // take a copy, and only they or a kernel that is its last holder change or drop its host buffer.
        unsafe { std::slice::from_raw_parts(start, self.len) }
    }
}
