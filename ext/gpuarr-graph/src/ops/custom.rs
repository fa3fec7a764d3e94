//! The user's own kernels. They run at once, on the GPU.
//!
//! A loop's results are always new arrays, which the caller may store wherever it likes. Only an array that is lent
//! by address is changed in place.

use gpuarr_core::layout::{checked_size, row_major_strides};
use gpuarr_core::ndloop::{Nest, plan_nest};
use gpuarr_core::plan::{Code, Custom, Dense, Raw, Slot, Strided};
use gpuarr_core::{DType, Device, Dims, Error, Plan, Program, Reduction, Result, Scalar, Step, StepKind, Value};

use super::call::{Outline, Results};
use super::write::Claim;
use crate::devices::Mode;
use crate::engine::Engine;
use crate::ir::argument::Arg;
use crate::ir::array::Array;
use crate::ir::op::{Call, Operand, Operands};
use crate::ir::statistic::Reducer;
use crate::ir::uses::Hold;
use crate::ir::view::in_bytes;
use crate::placement::Placed;

const OP: &str = "kernel";

/// The arrays that a kernel has been lent.
struct Lent {
    /// Where each lies among a plan's buffers. An empty one lies nowhere.
    places: Vec<Option<Dense>>,
    /// The first of the slots that are written, which are the last operands.
    first_written: Slot,
    _claims: Vec<Claim>,
}

/// An array that a kernel reaches by its address. It [is addressable](Array::is_addressable).
#[derive(Clone)]
pub struct Loan {
    pub array: Array,
    pub is_written: bool,
}

pub enum Argument {
    Scalar(Scalar),
    /// One element for each turn of the loop, broadcast.
    Elements(Array),
    /// Two values: the address of the [`Loan`] with this number, and its size.
    Address(usize),
}

/// A call of an elementwise or reduction kernel.
pub struct KernelCall<'a> {
    /// As [`Code::text`].
    pub text: &'a str,
    pub arguments: &'a [Argument],
    pub loans: &'a [Loan],
    pub outputs: &'a [DType],
    /// What the arguments broadcast to.
    pub shape: &'a [usize],
    pub reduced: Option<Reduced>,
}

#[derive(Clone, Copy)]
pub struct Reduced {
    pub axes: u64,
    pub keepdims: bool,
    /// Whether the code needs to know where in its row each element is.
    pub counts_positions: bool,
}

/// A call as a loop. Its slots are `nodes`, then the loans, then the results.
struct Lowered {
    nest: Nest,
    code: Code,
    nodes: Vec<Hold>,
    /// The scalars that are to be addresses, with their loans.
    addresses: Vec<(usize, usize)>,
}

impl Array {
    /// Whether the elements lie in order in their cell, from an address that is a multiple of `alignment`.
    pub fn is_addressable(&self, alignment: usize) -> bool {
        self.is_typed() && self.is_contiguous() && (self.view.layout.offset as usize).is_multiple_of(alignment)
    }
}

impl KernelCall<'_> {
    fn result_shape(&self) -> Dims {
        let kept = |Reduced { axes, keepdims, .. }| Reducer::kept_shape(self.shape, axes, keepdims);
        self.reduced.map_or_else(|| self.shape.into(), kept)
    }
}

impl Lowered {
    fn step(&mut self, kind: StepKind, dtype: DType) -> Value {
        self.nest.program.steps.push(Step { kind, dtype });
        Value(self.nest.program.steps.len() as u32 - 1)
    }

    fn scalar(&mut self, scalar: Scalar) -> Value {
        self.nest.scalars.push(scalar);
        self.step(StepKind::Scalar(self.nest.scalars.len() as u32 - 1), scalar.dtype())
    }

    fn size(&mut self, size: usize) -> Value {
        self.scalar(Scalar::integer(DType::Int64, size as i128))
    }

    /// Stand-ins for what the code computes.
    fn add_outputs(&mut self, call: &KernelCall) {
        let axes = call.reduced.map_or(0, |reduced| reduced.axes);
        let total = call.reduced.map(|reduced| {
            let zero = Scalar::integer(call.outputs[0].computed(), 0);
            let position = Reduction::Position { highest: true, propagate_nan: false };
            let reduction = if reduced.counts_positions { position } else { Reduction::Product };
            let element = self.step(StepKind::Constant(zero), zero.dtype());
            self.step(StepKind::Reduce(reduction, element), zero.dtype())
        });
        for (number, &dtype) in call.outputs.iter().enumerate() {
            let value = self.step(total.map_or(StepKind::Constant(Scalar::integer(dtype, 0)), StepKind::Cast), dtype);
            let mut strides = row_major_strides(&Reducer::kept_shape(call.shape, axes, true), dtype.size());
            (0..strides.len()).filter(|axis| axes >> axis & 1 == 1).for_each(|axis| strides[axis] = 0);
            self.nest.program.stores.push(value);
            self.nest.outputs.push(Strided { slot: self.nodes.len() + number, offset: 0, strides });
        }
    }

    /// The plans, and the sizes of the staging buffers whose slots start at `slots`.
    fn schedule(self, slots: usize, loans: &[Option<Dense>]) -> (Vec<Plan>, Vec<usize>) {
        let Lowered { nest, code, addresses, .. } = self;
        let addresses = addresses.into_iter().filter_map(|(scalar, loan)| Some((scalar, (*loans.get(loan)?)?)));
        let (schedule, mut own) = (plan_nest(nest, slots, Device::Cuda), Some((code, addresses.collect())));
        let plans = schedule.plans.into_iter().map(|plan| match plan {
            Plan::Loop(nest) => {
                let (code, addresses) = own.take().expect("a schedule has one loop");
                Plan::Custom(Box::new(Custom { nest, code, addresses }))
            }
            copy => copy,
        });
        (plans.collect(), schedule.temporaries)
    }
}

impl Engine {
    /// Fails, naming the kernel, unless the GPU may be used.
    pub fn require_gpu(&mut self, name: &str) -> Result<()> {
        let why = match self.mode() {
            Mode::Only(Device::Cpu) => "GPUARR_DEVICE or Gpuarr.with_device has chosen the CPU",
            _ if self.memory().devices.take_gpu(self.memory().call)?.is_some() => return Ok(()),
            _ => "none was found: check the NVIDIA driver and CUDA_VISIBLE_DEVICES",
        };
        Err(Error::Unavailable(format!(
            "{name} is CUDA code and needs a GPU, but {why}. A Ruby lambda over arrays runs on either device"
        )))
    }

    /// Runs an elementwise or reduction kernel, and gives its results.
    pub fn run_custom(&mut self, call: &KernelCall) -> Result<Vec<Array>> {
        let shape = call.result_shape();
        if checked_size(call.shape)? == 0 && call.reduced.is_none() {
            return call.outputs.iter().map(|&dtype| self.full(Scalar::integer(dtype, 0), &shape)).collect();
        }
        let (mut lowered, size) = (self.lower_custom(call)?, checked_size(&shape)?);
        let mut nodes = std::mem::take(&mut lowered.nodes);
        let lent = self.lend(call.loans, &mut nodes)?;
        lowered.nest.outputs.iter_mut().zip(nodes.len()..).for_each(|(output, slot)| output.slot = slot);
        // As arguments, they leave the plan the same from call to call.
        let blank = |scalar: &mut Scalar| std::mem::replace(scalar, Scalar::integer(scalar.dtype(), 0));
        let scalars: Vec<Scalar> = lowered.nest.scalars.iter_mut().map(blank).collect();
        let (plans, temporaries) = lowered.schedule(nodes.len() + call.outputs.len(), &lent.places);
        let results: Vec<_> = call.outputs.iter().map(|&dtype| (dtype, size)).collect();
        self.run_kernel(Call::new(plans, results.len()).with_temporaries(temporaries), &nodes, scalars, lent, &results)
            .map(|nodes| nodes.into_iter().take(results.len()).map(|node| Array::of(node, &shape)).collect())
    }

    fn run_kernel(
        &mut self,
        call: Call,
        nodes: &[Hold],
        scalars: Vec<Scalar>,
        lent: Lent,
        results: &[Outline],
    ) -> Result<Results> {
        let operands: Operands =
            nodes.iter().cloned().map(Operand::whole).chain(scalars.into_iter().map(Operand::Scalar)).collect();
        let call = call.writing(lent.first_written..nodes.len());
        let results = self.run_call(call, operands, Placed::on(Device::Cuda), results)?;
        nodes[lent.first_written..].iter().for_each(|node| node.keep_only(Device::Cuda));
        Ok(results)
    }

    /// The plan that would run a call's code. It needs no GPU.
    pub fn plan_custom(&mut self, call: &KernelCall) -> Result<Plan> {
        let (plans, _) = self.lower_custom(call)?.schedule(0, &[]);
        Ok(plans.into_iter().find(|plan| matches!(plan, Plan::Custom(_))).expect("a schedule has one loop"))
    }

    /// Launches a whole kernel. Each loan comes with the offset of its parameter, which stays null if it is empty.
    pub fn run_raw(&mut self, plan: &Raw, loans: &[Loan], offsets: &[usize]) -> Result<()> {
        let mut nodes = Vec::new();
        let lent = self.lend(loans, &mut nodes)?;
        let addresses =
            offsets.iter().zip(&lent.places).filter_map(|(&offset, &place)| Some((offset, place?))).collect();
        let call = Call::new([Plan::Raw(Box::new(Raw { addresses, ..plan.clone() }))], 0);
        self.run_kernel(call, &nodes, Vec::new(), lent, &[]).map(drop)
    }

    fn lower_custom(&mut self, call: &KernelCall) -> Result<Lowered> {
        let (shape, size) = (call.shape, checked_size(call.shape)?);
        if size == 0 {
            return Err(Error::EmptyReduction { op: OP, shape: shape.to_vec() });
        }
        let reduced = call.reduced.map(|reduced| reduced.axes);
        let [inputs, outputs] = [Vec::new(), Vec::new()];
        let nest = Nest {
            program: Program::default(),
            shape: shape.into(),
            reduced,
            ordered_unit: None,
            unrolled: 1,
            inputs,
            outputs,
            scalars: Vec::new(),
        };
        let code = Code { text: call.text.into(), arguments: Vec::new(), row_arguments: Vec::new() };
        let mut lowered = Lowered { nest, code, nodes: Vec::new(), addresses: Vec::new() };
        // As the first input, it keeps the loop in row-major order even if there is no output.
        let position = if reduced.is_some() {
            lowered.size(0)
        } else {
            lowered.nest.inputs.push(Strided { slot: 0, offset: 0, strides: row_major_strides(shape, 1) });
            lowered.step(StepKind::Offset(0), DType::Int64)
        };
        for argument in call.arguments {
            let value = match argument {
                Argument::Scalar(scalar) => {
                    let value = lowered.scalar(*scalar);
                    lowered.code.row_arguments.push(value);
                    value
                }
                Argument::Elements(array) => self.lower_elements(array, &mut lowered)?,
                Argument::Address(loan) => {
                    lowered.addresses.push((lowered.nest.scalars.len(), *loan));
                    let address = lowered.size(0);
                    lowered.code.arguments.push(address);
                    lowered.size(call.loans[*loan].array.size())
                }
            };
            lowered.code.arguments.push(value);
        }
        let len = lowered.size(if reduced.is_some() { size / checked_size(&call.result_shape())? } else { size });
        lowered.code.arguments.extend([position, len]);
        lowered.code.row_arguments.push(len);
        lowered.add_outputs(call);
        Ok(lowered)
    }

    fn lower_elements(&mut self, array: &Array, lowered: &mut Lowered) -> Result<Value> {
        let (shape, dtype) = (lowered.nest.shape.clone(), array.dtype());
        let (node, layout) = match self.operand(OP, Arg::Array(array), &shape)? {
            Operand::Elements(node, layout) => (node, layout),
            Operand::Scalar(scalar) => return Ok(lowered.scalar(scalar)),
            Operand::Position | Operand::Ramp(_) => unreachable!("an array is not a position"),
        };
        let slot = lowered.nodes.len();
        lowered.nest.inputs.push(match layout {
            Some(layout) => in_bytes(slot, &layout, dtype),
            None => Strided { slot, offset: 0, strides: row_major_strides(&shape, dtype.size()) },
        });
        lowered.nodes.push(node);
        Ok(lowered.step(StepKind::Load(lowered.nest.inputs.len() as u32 - 1), dtype))
    }

    /// Adds the loans' nodes to `nodes`. What is only read is taken first, so it keeps its values even if it is also
    /// written.
    fn lend(&mut self, loans: &[Loan], nodes: &mut Vec<Hold>) -> Result<Lent> {
        let mut places = vec![None; loans.len()];
        let those =
            |written| loans.iter().enumerate().filter(move |(_, it)| it.is_written == written && it.array.size() > 0);
        let mut add = |(number, Loan { array, .. }): (usize, &Loan), nodes: &mut Vec<Hold>| {
            places[number] = Some(Dense { slot: nodes.len(), offset: array.view.layout.offset as usize });
            array.cell.node().map(|node| nodes.push(node))
        };
        those(false).try_for_each(|loan| add(loan, nodes))?;
        if those(true).any(|(_, loan)| loan.array.is_pinned()) {
            // A pinned node is written where it is, so here the readers take the copy.
            for node in nodes.iter_mut().filter(|node| node.uses.is_pinned()) {
                *node = self.node_of(Operand::Elements(node.clone(), None), node.dtype, &[node.size])?;
            }
        }
        nodes.iter().try_for_each(|node| self.evaluate_near(node, Device::Cuda))?;
        let _claims = those(true).map(|(_, loan)| self.claim(&loan.array.cell, Device::Cuda)).collect::<Result<_>>()?;
        let first_written = nodes.len();
        those(true).try_for_each(|loan| add(loan, nodes))?;
        Ok(Lent { places, first_written, _claims })
    }
}
