//! Looking values up in a sorted table.

use gpuarr_core::plan::{Search, Seek};
use gpuarr_core::{DType, Error, Plan, Result, Scalar};

use super::call::Inputs;
use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::statistic::index_dtype;
use crate::placement::Work;

impl Engine {
    /// Finds each of `values` in `sorted`, which is in the order that [`Engine::sort`] gives. The values, and the
    /// `heights` that [`Seek::Height`] alone takes, are cast to the table's dtype. The result has the values' shape.
    pub fn search(&mut self, sorted: &Array, values: &Array, seek: Seek, heights: Option<&Array>) -> Result<Array> {
        let dtype = match sorted.dtype().computed() {
            dtype @ (DType::SFloat | DType::DFloat) => dtype,
            dtype if dtype.is_complex() || seek == Seek::Height => {
                return Err(Error::Unsupported { op: "search", dtype });
            }
            DType::UInt64 => DType::UInt64,
            DType::UInt32 | DType::Int64 => DType::Int64,
            _ => DType::Int32,
        };
        let (entries, len) = (sorted.size(), values.size());
        if heights.map(Array::size) != (seek == Seek::Height).then_some(entries) {
            let right = heights.map_or(Vec::new(), |heights| heights.shape().to_vec());
            return Err(Error::Mismatch { op: "interp", left: sorted.shape().to_vec(), right });
        }
        let result = match seek {
            Seek::First | Seek::Last => index_dtype(entries + 1),
            Seek::Member => DType::Bit,
            Seek::Height => dtype,
        };
        if entries == 0 || len == 0 {
            return self.full(Scalar::integer(result, 0), values.shape());
        }
        let (shape, mut inputs) = (values.shape(), Inputs::default());
        let mut operand = |array: &Array| self.add_dense(&mut inputs, array, dtype);
        let (sorted, values, heights) = (operand(sorted)?, operand(values)?, heights.map(operand).transpose()?);
        let to = inputs.result();
        let plan = Plan::Search(Search { dtype, seek, entries, sorted, heights, len, values, result, to });
        self.call(plan, inputs, Work::of(len, dtype, 8 + 8 * entries.ilog2()), result, shape)
    }
}
