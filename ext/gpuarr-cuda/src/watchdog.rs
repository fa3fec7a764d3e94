//! Splits plans that could outlast a display's watchdog, which would end the kernel and the context with it.
//!
//! A split never changes a result's bits. So a plan stays whole where its halves would add in another order, and so
//! does a product for cuBLAS, which picks its algorithm by shape. Other kinds of plan make a few passes over memory, and
//! no GPU has enough of that for them to take long.

use std::env;

use gpuarr_core::plan::{Correlate, Custom, Dense, Loop, Matmul, Strided};
use gpuarr_core::{DType, Error, Plan, Result, StepKind};

use crate::runtime::Driver;
use crate::{blas, fused};

/// The strictest watchdog, that of Windows under WSL, allows two seconds.
const LAUNCH_MS: f32 = 500.0;
/// A low estimate for one multiprocessor, in additions of single floats.
const STEPS_PER_MS: f32 = 2.5e7;
/// A cut after a multiple of this many elements keeps the alignment of the whole, and so its kernel.
const ALIGNED_CUT: usize = 64;
/// A load, a store or a cast, or a multiply-add with its share of loads.
const PLAIN_STEPS: u32 = 2;

/// How much one launch may do on some GPU.
#[derive(Clone, Copy, Debug)]
pub struct Watchdog {
    /// In the units of [`Op::cost`](gpuarr_core::Op::cost).
    pub most_steps: f32,
    pub multiprocessors: usize,
    pub single_to_double_ratio: u32,
}

impl Watchdog {
    /// `None` for a GPU that has none, unless `GPUARR_LAUNCH_MS` sets a limit.
    pub fn of(driver: &Driver) -> Result<Option<Watchdog>> {
        let limit = match env::var("GPUARR_LAUNCH_MS").ok().filter(|text| !text.is_empty()) {
            None => driver.has_watchdog.then_some(LAUNCH_MS),
            Some(text) => Some(text.parse().ok().filter(|&limit: &f32| limit > 0.0).ok_or_else(|| {
                Error::Unavailable(format!("GPUARR_LAUNCH_MS must be a positive number, not {text:?}"))
            })?),
        };
        let &Driver { multiprocessors, single_to_double_ratio, .. } = driver;
        let most_steps = |limit| limit * STEPS_PER_MS * multiprocessors as f32;
        Ok(limit.map(|limit| Watchdog { most_steps: most_steps(limit), multiprocessors, single_to_double_ratio }))
    }

    /// Plans over the same buffers that together do what this one does. `None` if it is short, or cannot be split.
    pub fn split(&self, plan: &Plan) -> Option<Vec<Plan>> {
        let halves = (self.steps(plan) > self.most_steps).then(|| self.halves(plan))??;
        Some(halves.into_iter().flat_map(|half| self.split(&half).unwrap_or_else(|| vec![half])).collect())
    }

    /// 0 for the kinds that are never split.
    fn steps(&self, plan: &Plan) -> f32 {
        let count = |lengths: &[usize]| lengths.iter().map(|&len| len as f32).product::<f32>();
        let in_loop = |nest: &Loop| {
            let each = nest.program.steps.iter().map(|step| match step.kind {
                StepKind::Apply(op, _) => self.weigh(op.cost(step.dtype), step.dtype),
                StepKind::Scalar(_) | StepKind::Constant(_) => 0.0,
                _ => self.weigh(PLAIN_STEPS, step.dtype),
            });
            count(&nest.shape) * each.sum::<f32>().max(1.0)
        };
        match plan {
            Plan::Loop(nest) => in_loop(nest),
            // Nothing is known of the user's code but its length.
            Plan::Custom(plan) => in_loop(&plan.nest) * (1 + plan.code.text.lines().count()) as f32,
            &Plan::Matmul(Matmul { dtype, batch, m, k, n, .. }) if dtype.is_integer() => {
                count(&[batch, m, k, n]) * self.weigh(PLAIN_STEPS, dtype)
            }
            Plan::Correlate(plan) => count(&[plan.rows, plan.count, plan.taps]) * self.weigh(PLAIN_STEPS, plan.dtype),
            _ => 0.0,
        }
    }

    fn weigh(&self, steps: u32, dtype: DType) -> f32 {
        let factor = match dtype {
            DType::DFloat | DType::DComplex => self.single_to_double_ratio,
            DType::Int64 | DType::UInt64 => 4,
            _ => 1,
        };
        steps as f32 * factor as f32
    }

    fn halves(&self, plan: &Plan) -> Option<[Plan; 2]> {
        match plan {
            Plan::Loop(nest) => self.loop_halves(nest, Plan::Loop),
            Plan::Custom(plan) => {
                self.loop_halves(&plan.nest, |nest| Plan::Custom(Box::new(Custom { nest, ..(**plan).clone() })))
            }
            Plan::Matmul(plan) => product_halves(plan).map(|halves| halves.map(Plan::Matmul)),
            Plan::Correlate(plan) => correlation_halves(plan).map(|halves| halves.map(Plan::Correlate)),
            _ => None,
        }
    }

    /// Cuts the outermost kept axis that leaves every row its order of additions, and no axis of length 1.
    fn loop_halves(&self, whole: &Loop, wrap: impl Fn(Loop) -> Plan) -> Option<[Plan; 2]> {
        let order = |plan: &Plan| fused::reduction_order(plan, self.multiprocessors).ok();
        let wanted = order(&wrap(whole.clone()))?;
        let kept = whole.split().0.iter().enumerate().filter(|(_, len)| **len >= 4);
        let cut = |(axis, &len): (usize, &usize)| {
            stretches(len, if len >= 2 * ALIGNED_CUT { ALIGNED_CUT } else { 1 }).map(|(start, len)| {
                let mut half = whole.clone();
                half.shape[axis] = len;
                let inner: usize = whole.split().0[axis + 1..].iter().product();
                half.order.iter_mut().filter(|order| order.line > inner).for_each(|order| order.line = len * inner);
                half.inputs.iter_mut().chain(&mut half.outputs).for_each(|operand| advance(operand, axis, start));
                wrap(half)
            })
        };
        kept.map(cut).find(|halves| halves.iter().all(|half| order(half) == Some(wanted)))
    }
}

/// The start and the length of each half, with the cut at a multiple of `unit`.
fn stretches(len: usize, unit: usize) -> [(usize, usize); 2] {
    let cut = len / 2 / unit * unit;
    [(0, cut), (cut, len - cut)]
}

/// The offset of an input with no buffer may be any number, and wraps.
fn advance(operand: &mut Strided, axis: usize, elements: usize) {
    operand.offset = operand.offset.wrapping_add(operand.strides[axis].wrapping_mul(elements as isize));
}

fn after(operand: Dense, elements: usize, dtype: DType) -> Dense {
    Dense { offset: operand.offset + elements * dtype.size(), ..operand }
}

/// By matrices, or else by rows. Integers add up to the same in any order.
fn product_halves(whole: &Matmul) -> Option<[Matmul; 2]> {
    let &Matmul { dtype, batch, m, n, to, .. } = whole;
    let halves = stretches(if batch > 1 { batch } else { m }, 1).map(|(start, len)| {
        let mut half = whole.clone();
        if batch > 1 {
            [&mut half.left, &mut half.right].into_iter().for_each(|operand| advance(operand, 0, start));
            Matmul { batch: len, to: after(to, start * m * n, dtype), ..half }
        } else {
            advance(&mut half.left, 1, start);
            Matmul { m: len, to: after(to, start * n, dtype), ..half }
        }
    });
    (batch * m > 1).then_some(halves)
}

/// By rows, or else by whole tiles of the results of one.
fn correlation_halves(whole: &Correlate) -> Option<[Correlate; 2]> {
    let &Correlate { dtype, rows, len, from, lead, count, to, .. } = whole;
    if rows > 1 {
        return Some(stretches(rows, 1).map(|(start, rows)| {
            let (from, to) = (after(from, start * len, dtype), after(to, start * whole.pieces() * count, dtype));
            Correlate { rows, from, to, ..whole.clone() }
        }));
    }
    let [_, (cut, _)] = stretches(count, blas::correlate::TILE);
    (whole.pieces() == 1 && cut > 0 && cut < len + lead).then(|| {
        [(0, cut), (cut, count - cut)].map(|(start, count)| {
            let unread = start.saturating_sub(lead);
            let (from, to) = (after(from, unread, dtype), after(to, start, dtype));
            Correlate { len: len - unread, from, lead: lead.saturating_sub(start), count, to, ..whole.clone() }
        })
    })
}
