//! Reading and writing one element.

use gpuarr_core::{DType, Device, Error, Result, Scalar};

use crate::devices::Mode;
use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::uses::Hold;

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
        if array.write_on_host(offset, value.bytes()) { Ok(()) } else { self.write_element(array, offset, value) }
    }

    fn write_element(&mut self, array: &Array, offset: usize, value: Scalar) -> Result<()> {
        let is_placed = array.cell.peek().is_some_and(|node| !node.whereabouts.is_open());
        let device = if is_placed { self.device_of(array) } else { self.write_device(array, 1, None)? };
        let (claim, bytes) = (self.claim(&array.cell, device)?, &mut [0; 16][..value.bytes().len()]);
        value.write_to(bytes);
        self.memory().write_element(&claim.node, offset, bytes, self.mode() != Mode::Only(Device::Cpu))
    }

    fn read_element(&mut self, node: &Hold, offset: usize, dtype: DType) -> Result<Scalar> {
        self.evaluate_node(node)?;
        let bytes = &mut [0; 16][..dtype.size()];
        self.memory().read_element(node, offset, bytes).map(|()| Scalar::from_bytes(dtype, bytes))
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
