//! Fused maps and reductions: an interpreter that runs each step over a tile small enough to stay in the L1 cache.
//!
//! Its safety rests on three facts. `Plan::check` keeps every operand inside its buffer. Each register has room for a
//! full tile of the widest value. And tiles are disjoint, so threads never write the same element.
#![allow(unsafe_code)]

mod cache;
mod chains;
mod flat;
mod machine;
mod mosaic;
mod operand;
mod piecewise;
mod prepare;
mod rejoin;
mod stream;
mod tiling;

use std::sync::Arc;

use gpuarr_core::backend::SMALL;
use gpuarr_core::plan::{Loop, MAX_LOOP_RANK, Order, Strided};
use gpuarr_core::{Buffer, Error, Launch, Result, Scalar};
use smallvec::SmallVec;

use crate::moves::PICOS_PER_ELEMENT;
use crate::moves::cache::STREAMED_BYTES;
use crate::{jit, threads};
use cache::Cache;
use chains::Traversal;
pub use flat::FlatLoop;
use machine::Machine;
use mosaic::Mosaic;
use operand::{Operand, Role};
use piecewise::Piecewise;
use prepare::{Load, Prepared};
use tiling::Tiling;
pub use tiling::WHOLE_ROW;

/// The longest row that takes several passes. Its values then stay in the L2 cache.
pub const LONGEST_ROW: usize = 1 << 16;

/// Operands larger than this together come from main memory. Prefetching from a cache costs more than it saves.
const CACHED_BYTES: usize = 12 << 20;

/// About how long a task takes, up to [`MOST_TASKS`]: short enough for threads to finish together.
const TASK_NANOS: usize = 3_000;
/// Past this many, tasks grow instead, up to [`LONGEST_TASK_NANOS`].
const MOST_TASKS: usize = 256;
const LONGEST_TASK_NANOS: usize = 200_000;

/// A plan bound to its buffers: all that the threads share.
struct Job<'a> {
    prepared: &'a Prepared,
    tiling: &'a Tiling,
    /// The longest row that a chain takes.
    columns: usize,
    order: Option<Order>,
    scalars: &'a [Scalar],
    /// One per load. The operand of a piecewise one is its largest piece.
    inputs: SmallVec<[Operand; 4]>,
    /// For the piecewise loads, whose inputs are the loop's last, from this number on.
    mosaics: (usize, &'a [Mosaic]),
    /// The address and the last position of each table.
    tables: SmallVec<[[usize; 2]; 1]>,
    /// One per store, with whether its kernel writes to it directly.
    outputs: SmallVec<[(Operand, bool); 2]>,
    /// Whether the operands are too large for the caches.
    uncached: bool,
    /// Whether outputs go around the caches.
    bypasses: bool,
    nanos: usize,
}

pub fn compiles() -> u64 {
    Cache::shared().misses
}

pub struct PreparedLoop {
    general: Version,
    /// The same with loads in place of gathers, for as long as the scalars allow that.
    piecewise: Option<Box<(Piecewise, Version)>>,
}

/// A loop, or the two into which its ragged edge splits it.
struct Version(SmallVec<[Part; 1]>);

struct Part {
    plan: Loop,
    tiling: Tiling,
    prepared: Arc<Prepared>,
    /// Whether chains take its tiles row by row.
    is_by_rows: bool,
}

impl PreparedLoop {
    pub fn new(plan: Loop) -> Result<PreparedLoop> {
        let known = plan.inputs.len();
        let piecewise = match Piecewise::of(&plan) {
            Some((piecewise, loading)) => Some(Box::new((piecewise, Version::new(loading, known)?))),
            None => None,
        };
        Ok(PreparedLoop { general: Version::new(plan, known)?, piecewise })
    }
}

impl Launch for PreparedLoop {
    fn launch(&self, buffers: &[&Buffer], scalars: &[Scalar]) -> Result<()> {
        if let Some((piecewise, version)) = self.piecewise.as_deref() {
            let of_part = |part: &Part| Mosaic::all(piecewise, &part.plan, &part.tiling, buffers, scalars);
            if let Some(mosaics) = version.0.iter().map(of_part).collect::<Option<SmallVec<[_; 1]>>>() {
                return version.launch(buffers, scalars, &mosaics);
            }
        }
        self.general.launch(buffers, scalars, &[])
    }
}

impl Part {
    fn new(plan: Loop, prepared: &Arc<Prepared>, known: usize) -> Result<Part> {
        let tiling = Tiling::new(&plan, prepared, None);
        if jit::is_available() && plan.shape.iter().product::<usize>() > SMALL {
            let traversal = Traversal::of(&plan, prepared, &tiling, known);
            let compiled = Cache::shared().compiled(&plan.program, traversal)?;
            if !compiled.chains.is_empty() {
                let tiling = Tiling::new(&plan, prepared, Some(&compiled));
                return Ok(Part { plan, tiling, prepared: compiled, is_by_rows: traversal.is_by_rows });
            }
        }
        Ok(Part { plan, tiling, prepared: prepared.clone(), is_by_rows: false })
    }
}

impl Version {
    /// The inputs from `known` on are piecewise.
    fn new(plan: Loop, known: usize) -> Result<Version> {
        let prepared = Cache::shared().get(&plan.program)?;
        if plan.shape.len() > MAX_LOOP_RANK || (plan.reduced == 0) != prepared.reducers.is_empty() {
            return Err(Error::Internal(format!("{plan:?} is no loop")));
        }
        let (mut open, mut parts) = (vec![plan], SmallVec::new());
        while let Some(plan) = open.pop() {
            match tiling::split_ragged(&plan, &prepared) {
                Some([left, right]) => open.extend([right, left]),
                None => parts.push(Part::new(plan, &prepared, known)?),
            }
        }
        Ok(Version(parts))
    }

    /// Each part's `mosaics` stand for its last inputs.
    fn launch(&self, buffers: &[&Buffer], scalars: &[Scalar], mosaics: &[Vec<Mosaic>]) -> Result<()> {
        self.0.iter().enumerate().try_for_each(|(part, Part { plan, tiling, prepared, is_by_rows })| {
            let mosaics = mosaics.get(part).map_or(&[][..], Vec::as_slice);
            let mut job = Job {
                prepared,
                tiling,
                columns: if *is_by_rows { tiling.extents[tiling.innermost()] } else { usize::MAX },
                order: plan.order,
                scalars,
                inputs: SmallVec::new(),
                mosaics: (plan.inputs.len() - mosaics.len(), mosaics),
                tables: SmallVec::new(),
                outputs: SmallVec::new(),
                uncached: false,
                bypasses: false,
                nanos: 0,
            };
            job.bind(plan, buffers);
            if tiling.streams { stream::run(&job) } else { job.run_whole_rows() }
        })
    }
}

impl<'a> Job<'a> {
    #[inline]
    fn mosaic(&self, load: &Load) -> Option<&'a Mosaic> {
        self.mosaics.1.get(load.input.checked_sub(self.mosaics.0)?)
    }

    fn bind(&mut self, plan: &Loop, buffers: &[&Buffer]) {
        let Job { prepared, tiling, .. } = *self;
        let base = |operand: &Strided| buffers[operand.slot].address();
        let input =
            |load: &'a Load| (self.mosaic(load).map_or(&plan.inputs[load.input], |mosaic| &mosaic.largest), load);
        let loaded: SmallVec<[(&Strided, &Load); 8]> = prepared.loads.iter().map(input).collect();
        let read = loaded.iter().filter(|(_, load)| !load.counts).map(|&(input, load)| (input, load.unit));
        let written = plan.outputs.iter().zip(&prepared.stores);
        // Windows on one buffer start anywhere, but all end where it does.
        let end = |operand: &Strided| base(operand) + buffers[operand.slot].len();
        let is_read = |output| read.clone().any(|(input, _)| end(input) == end(output));
        let size: usize = plan.shape.iter().product();
        if size > tiling.len() {
            let bytes = |(operand, unit): (&Strided, usize)| {
                let lens = plan.shape.iter().zip(&operand.strides).filter(|(_, stride)| **stride != 0);
                lens.fold(unit, |bytes, (len, _)| bytes * len)
            };
            let stored = written.clone().map(|(output, store)| (output, store.unit));
            let footprint = read.clone().chain(stored).map(bytes).fold(0, usize::saturating_add);
            self.uncached = footprint > CACHED_BYTES;
            // An array that is updated in place is already in cache when it is written.
            self.bypasses = footprint > STREAMED_BYTES && !plan.outputs.iter().any(is_read);
        }
        for &(input, load) in &loaded {
            let (base, role) = if load.counts { (0, Role::Counter) } else { (base(input), Role::Input) };
            let mut operand = Operand::new(input, base, load.unit, role, tiling);
            if load.takes_rows && self.columns < usize::MAX {
                operand.take_rows(if load.repeats { 0 } else { load.unit }, tiling);
            }
            self.inputs.push(operand);
        }
        for table in &prepared.tables {
            let input = &plan.inputs[table.input];
            let start = base(input) + input.offset as usize;
            self.tables.push([start, (end(input) - start) / table.unit - 1]);
        }
        for (output, store) in written {
            let role = if store.per_row { Role::RowOutput } else { Role::Output };
            let mut operand = Operand::new(output, base(output), store.unit, role, tiling);
            let may_be_direct = store.computed && !self.bypasses && (store.follows_all_loads || !is_read(output));
            if may_be_direct && store.takes_rows && self.columns < usize::MAX {
                operand.take_rows(store.unit, tiling);
            }
            let direct = may_be_direct && (operand.walk.is_none() || operand.pitch.is_some());
            self.outputs.push((operand, direct));
        }
        let gathered = self.inputs.iter().filter(|input| input.walk.is_some() && input.pitch.is_none()).count();
        self.nanos = size.saturating_mul(prepared.picos + gathered * PICOS_PER_ELEMENT / 4) / 1000;
    }

    /// Runs a map, or a reduction whose rows each lie in one tile.
    fn run_whole_rows(&self) -> Result<()> {
        let tiles = self.tiling.blocks();
        let task_nanos = (self.nanos / MOST_TASKS).clamp(TASK_NANOS, LONGEST_TASK_NANOS);
        let per_task = tiles.div_ceil((self.nanos / task_nanos).max(1));
        let depth = self.tiling.tile(0).depth;
        let stretch = self.order.filter(|_| depth > WHOLE_ROW).map(|order| tiling::stretch_of_row(depth, order));
        threads::share(tiles.div_ceil(per_task), self.nanos, &|tasks| {
            let mut machine = Machine::new(self, 0);
            for first in tasks.map(|task| task * per_task) {
                let mut tile = self.tiling.tile(first);
                for _ in first..tiles.min(first + per_task) {
                    let next = self.tiling.after(&tile);
                    // SAFETY: the tile holds whole rows, and their results go to a register.
                    machine.run_body(&tile, &next, |number, to, from| unsafe {
                        let (reducer, len) = (&self.prepared.reducers[number].0, tile.depth);
                        let Some(stretch) = stretch else { return reducer.reduce_rows(tile.rows, to, from, len) };
                        for row in 0..tile.rows {
                            let (to, from) = (to.add(row * reducer.planes[0]), from[0].add(row * len * reducer.unit));
                            stream::reduce_in_stretches(reducer, to, from, len, stretch);
                        }
                    });
                    if !self.prepared.reducers.is_empty() {
                        machine.run_epilogue(&tile);
                    }
                    tile = next;
                }
            }
        })
    }
}
