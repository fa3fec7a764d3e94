//! Bytes into and out of arrays, and arrays from one device to the other. A `Bit` is a byte that holds 0 or 1.

use gpuarr_core::layout::checked_size;
use gpuarr_core::{Buffer, DType, Device, Error, Result};

use crate::devices::Mode;
use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::uses::Hold;
use crate::memory::lease::{Lease, Snapshot};
use crate::memory::pin::Pin;
use crate::memory::residence::SMALL_DATA;
use crate::placement::Placed;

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
        let buffer = self.upload(bytes, device)?;
        self.adopt(dtype, shape, buffer)
    }

    fn upload(&self, bytes: &[u8], device: Device) -> Result<Buffer> {
        let buffer = self.memory().allocate(device, bytes.len())?;
        self.memory().backend(device)?.upload(bytes, &buffer, 0)?;
        self.memory().count_transfer(if device == Device::Cuda { bytes.len() } else { 0 });
        Ok(buffer)
    }

    /// A host buffer with arbitrary contents, to be filled whole outside the engine and passed to [`Engine::adopt`].
    #[inline]
    pub fn host_buffer(&mut self, dtype: DType, shape: &[usize]) -> Result<Buffer> {
        self.memory().allocate(Device::Cpu, checked_size(shape)? * dtype.size())
    }

    /// An array that owns a buffer of exactly its size.
    #[inline]
    pub fn adopt(&mut self, dtype: DType, shape: &[usize], buffer: Buffer) -> Result<Array> {
        assert_eq!(buffer.len(), checked_size(shape)? * dtype.size(), "the buffer has the size of the array");
        let node = self.placed_node(Placed::on(buffer.device()), dtype, buffer);
        if self.mode() == Mode::Only(Device::Cuda) && node.size > 0 {
            self.memory().make_resident(&node, Device::Cuda)?;
            node.whereabouts.copy_to(Device::Cuda);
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
        self.memory().download(&node, offset, bytes)
    }

    /// The elements on the host. Those of a contiguous host array are not copied.
    pub fn snapshot(&mut self, array: &Array) -> Result<Snapshot> {
        let len = array.size() * array.dtype().size();
        if len == 0 {
            return Ok(Snapshot { node: self.empty_node(array.dtype())?.into(), offset: 0, len });
        }
        let (node, offset) = self.dense(array, array.dtype())?;
        self.evaluate_node(&node)?;
        if node.is_stored_on(Device::Cpu) && !node.uses.is_pinned() {
            return Ok(Snapshot { node, offset, len });
        }
        let copy = self.host_copy(&node, offset, len)?;
        Ok(Snapshot { node: self.placed_node(Placed::on(Device::Cpu), array.dtype(), copy).into(), offset: 0, len })
    }

    fn host_copy(&self, node: &Hold, offset: usize, len: usize) -> Result<Buffer> {
        let copy = self.memory().allocate(Device::Cpu, len)?;
        copy.with_bytes_mut(0, len, |bytes| self.memory().download(node, offset, bytes)).map(|()| copy)
    }

    /// A copy that is stored on `device` alone, so that work on it tends to stay there.
    pub fn to_device(&mut self, array: &Array, device: Device) -> Result<Array> {
        self.memory().backend(device)?;
        if array.size() == 0 {
            return self.copy(array);
        }
        let node = self.value_of(array, array.dtype())?;
        self.evaluate_near(&node, device)?;
        let is_on = |device| node.whereabouts.is_on(device) || node.is_stored_on(device);
        let copy = match device {
            Device::Cpu if is_on(Device::Cuda) => self.host_copy(&node, 0, node.bytes())?,
            Device::Cuda if is_on(Device::Cpu) => {
                self.memory().make_resident(&node, Device::Cpu)?;
                Lease::of(&node).window(Device::Cpu, 0).with_bytes(0, node.bytes(), |all| self.upload(all, device))?
            }
            _ => return Ok(Array::of(node, array.shape())),
        };
        Ok(Array::of(self.placed_node(Placed::on(device), array.dtype(), copy), array.shape()))
    }

    /// Gives the array's cell host memory that no other value depends on. A cell that was never filled becomes zeros.
    pub fn pin(&mut self, array: &Array) -> Result<Pin> {
        if array.cell.size == 0 {
            array.cell.bind(Some(self.empty_node(array.cell.dtype)?));
        }
        // Other threads may take hold of the node while this one waits for a back end.
        loop {
            let claim = self.claim(&array.cell, Device::Cpu)?;
            self.memory().make_resident(&claim.node, Device::Cpu)?;
            if claim.node.uses.is_private(0) || claim.node.uses.is_pinned() {
                claim.node.keep_only(Device::Cpu);
                return Ok(Pin::of(claim.node.clone()));
            }
        }
    }
}
