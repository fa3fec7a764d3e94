//! Reading and writing one element.

use std::rc::Rc;

use gpuarr_core::{DType, Device, Error, Result, Scalar};

use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::node::Node;

impl Array {
    /// The element at an index that is in range, if reading it needs no engine. No engine call may be under way.
    #[inline(always)]
    pub fn on_host(&self, index: &[usize]) -> Option<Scalar> {
        self.on_host_at(self.layout()?.offset_of(index) as usize)
    }

    /// As [`on_host`](Array::on_host), for the bytes of the element at an offset of the layout.
    #[inline(always)]
    pub fn read_on_host<const SIZE: usize>(&self, offset: usize) -> Option<[u8; SIZE]> {
        self.cell.peek()?.buffer(Device::Cpu)?.with_bytes(offset, SIZE, |bytes| bytes.try_into().ok())
    }

    /// Writes the element at an offset of the layout, and returns true, if that needs no engine.
    #[inline(always)]
    pub fn write_on_host(&self, offset: usize, element: &[u8]) -> bool {
        if self.cell.claim_on_host()
            && let Some(buffer) = self.cell.peek().as_ref().and_then(|node| node.buffer(Device::Cpu))
        {
            buffer.with_bytes_mut(offset, element.len(), |bytes| bytes.copy_from_slice(element));
            return true;
        }
        false
    }

    #[inline(always)]
    fn on_host_at(&self, offset: usize) -> Option<Scalar> {
        let (node, dtype) = (self.cell.peek()?, self.dtype());
        let buffer = node.buffer(Device::Cpu)?;
        Some(buffer.with_bytes(offset, dtype.size(), |bytes| Scalar::from_bytes(dtype, bytes)))
    }
}

impl Engine {
    /// The element at `index`, which has one entry per axis.
    #[inline]
    pub fn get(&mut self, array: &Array, index: &[usize]) -> Result<Scalar> {
        let (offset, dtype) = (self.offset_of(array, index)?, array.dtype());
        match array.on_host_at(offset) {
            Some(element) => Ok(element),
            None => self.read_element(&array.cell.node()?, offset, dtype),
        }
    }

    /// Casts a value and writes it at `index`, which has one entry per axis.
    #[inline]
    pub fn set(&mut self, array: &Array, index: &[usize], value: Scalar) -> Result<()> {
        let (offset, value) = (self.offset_of(array, index)?, value.cast(array.dtype()));
        if array.cell.claim_on_host()
            && let Some(buffer) = array.cell.peek().as_ref().and_then(|node| node.buffer(Device::Cpu))
        {
            buffer.with_bytes_mut(offset, value.bytes().len(), |bytes| value.write_to(bytes));
            return Ok(());
        }
        self.write_element(array, offset, value)
    }

    fn write_element(&mut self, array: &Array, offset: usize, value: Scalar) -> Result<()> {
        let device = match array.cell.peek().filter(|node| !node.is_pending()) {
            Some(_) => self.device_of(array),
            None => self.write_device(array, 1, None)?,
        };
        let (node, len) = (self.claim(&array.cell, device)?, value.bytes().len());
        let mut bytes = [0; 16];
        bytes[..len].copy_from_slice(value.bytes());
        self.exchange_element(&node, offset, &mut bytes[..len], true)
    }

    fn read_element(&mut self, node: &Rc<Node>, offset: usize, dtype: DType) -> Result<Scalar> {
        self.evaluate_node(node)?;
        let bytes = &mut [0; 16][..dtype.size()];
        self.exchange_element(node, offset, bytes, false)?;
        Ok(Scalar::from_bytes(dtype, bytes))
    }

    #[inline]
    fn offset_of(&mut self, array: &Array, index: &[usize]) -> Result<usize> {
        assert_eq!(index.len(), array.rank(), "an element has one index per axis");
        if let Some((&at, &len)) = index.iter().zip(array.shape()).find(|(at, len)| at >= len) {
            return Err(Error::Index { index: at as i128, len });
        }
        let mut offset = array.view.layout.offset_of(index);
        for pick in &array.view.picks {
            let entry = self.read_element(&pick.table, pick.layout.offset_of(index) as usize, pick.table.dtype)?;
            offset += pick.scale * entry.number().truncate(DType::Int64) as isize;
        }
        Ok(offset as usize)
    }
}
