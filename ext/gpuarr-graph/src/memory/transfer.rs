//! Bytes into and out of arrays, and arrays from one device to the other. A `Bit` is a byte that holds 0 or 1.

use std::rc::Rc;

use gpuarr_core::layout::checked_size;
use gpuarr_core::{Buffer, DType, Device, Error, Result};

use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::node::Node;
use crate::memory::residence::SMALL_DATA;
use crate::placement::{Mode, Placed};

/// An array's elements on the host, in row-major order, as they were when it was taken.
pub struct Snapshot {
    node: Rc<Node>,
    offset: usize,
    len: usize,
}

impl Snapshot {
    /// Lends the bytes. This needs no engine, and `read` may allocate Ruby objects, but must not run Ruby code.
    #[inline]
    pub fn with_bytes<T>(&self, read: impl FnOnce(&[u8]) -> T) -> T {
        self.node.buffer(Device::Cpu).expect("a node that is held keeps its copies").with_bytes(
            self.offset,
            self.len,
            read,
        )
    }
}

impl Engine {
    /// An array of the elements in `bytes`, which must be exactly as many as `shape` has.
    pub fn from_bytes(&mut self, dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<Array> {
        let size = checked_size(shape)?;
        if bytes.len() != size * dtype.size() {
            return Err(Error::Mismatch {
                op: "from_binary",
                left: shape.to_vec(),
                right: vec![bytes.len() / dtype.size()],
            });
        }
        let is_direct = self.mode() == Mode::Only(Device::Cuda) && bytes.len() > SMALL_DATA;
        let device = if is_direct { Device::Cuda } else { Device::Cpu };
        let buffer = self.allocate(device, bytes.len())?;
        self.backend(device)?.upload(bytes, &buffer, 0)?;
        self.bytes_transferred += if is_direct { bytes.len() as u64 } else { 0 };
        self.adopt(dtype, shape, buffer)
    }

    /// A host buffer with arbitrary contents, to be filled whole outside the engine and passed to [`Engine::adopt`].
    #[inline]
    pub fn host_buffer(&mut self, dtype: DType, shape: &[usize]) -> Result<Buffer> {
        self.allocate(Device::Cpu, checked_size(shape)? * dtype.size())
    }

    /// An array that owns a buffer of exactly its size.
    #[inline]
    pub fn adopt(&mut self, dtype: DType, shape: &[usize], buffer: Buffer) -> Result<Array> {
        let size = checked_size(shape)?;
        assert_eq!(buffer.len(), size * dtype.size(), "the buffer has the size of the array");
        let node = Node::holding(dtype, size, buffer);
        self.watch_residence(&node);
        if self.mode() == Mode::Only(Device::Cuda) && size > 0 {
            self.make_resident(&node, Device::Cuda)?;
        }
        Ok(Array::of(node, shape))
    }

    /// Copies the elements, in row-major order, to `bytes`, which must be exactly their size.
    pub fn read(&mut self, array: &Array, bytes: &mut [u8]) -> Result<()> {
        assert_eq!(bytes.len(), array.size() * array.dtype().size(), "the destination has the size of the array");
        if bytes.is_empty() {
            return Ok(());
        }
        let (node, offset) = self.dense(array, array.dtype())?;
        self.evaluate_node(&node)?;
        self.download(&node, offset, bytes)
    }

    pub(crate) fn download(&mut self, node: &Rc<Node>, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let device = if node.bytes() <= SMALL_DATA || node.is_on(Device::Cpu) { Device::Cpu } else { Device::Cuda };
        self.make_resident(node, device)?;
        self.bytes_transferred += if device == Device::Cuda { bytes.len() as u64 } else { 0 };
        self.backend(device)?.download(&node.buffer(device).expect("made resident above"), offset, bytes)
    }

    /// The elements on the host. Those of a contiguous host array are not copied.
    pub fn snapshot(&mut self, array: &Array) -> Result<Snapshot> {
        let len = array.size() * array.dtype().size();
        if len > 0 {
            let (node, offset) = self.dense(array, array.dtype())?;
            self.evaluate_node(&node)?;
            if node.is_on(Device::Cpu) && !node.is_pinned() {
                return Ok(Snapshot { node, offset, len });
            }
            let copy = self.allocate(Device::Cpu, len)?;
            copy.with_bytes_mut(0, len, |bytes| self.download(&node, offset, bytes))?;
            return Ok(Snapshot { node: Node::holding(array.dtype(), array.size(), copy), offset: 0, len });
        }
        Ok(Snapshot { node: Node::holding(array.dtype(), 0, self.allocate(Device::Cpu, 0)?), offset: 0, len })
    }

    /// A copy that is stored on `device` alone, so that work on it tends to stay there.
    pub fn to_device(&mut self, array: &Array, device: Device) -> Result<Array> {
        let (backend, dtype, len) = (self.backend(device)?, array.dtype(), array.size() * array.dtype().size());
        if len == 0 {
            return self.copy(array);
        }
        let node = self.value_of(array, dtype)?;
        self.evaluate_near(&node, device)?;
        let copy = match device {
            Device::Cpu if node.is_on(Device::Cuda) => {
                let buffer = self.allocate(device, len)?;
                buffer.with_bytes_mut(0, len, |bytes| self.download(&node, 0, bytes))?;
                buffer
            }
            Device::Cuda if node.is_on(Device::Cpu) => {
                let buffer = self.allocate(device, len)?;
                let from = node.buffer(Device::Cpu).expect("the node is stored on the host");
                from.with_bytes(0, len, |bytes| backend.upload(bytes, &buffer, 0))?;
                self.bytes_transferred += len as u64;
                buffer
            }
            _ => return Ok(Array::of(node, array.shape())),
        };
        Ok(self.placed_array(Placed::on(device), dtype, array.shape(), copy))
    }

    /// A node, perhaps pending, that has the elements in order as `dtype` from the returned byte offset on.
    pub(crate) fn dense(&mut self, array: &Array, dtype: DType) -> Result<(Rc<Node>, usize)> {
        if array.dtype() == dtype && array.is_typed() && array.is_contiguous() {
            Ok((array.cell.node()?, array.view.layout.offset as usize))
        } else if let Some(small) = self.cast_small(array, dtype) {
            Ok((small, 0))
        } else {
            Ok((self.value_of(array, dtype)?, 0))
        }
    }
}
