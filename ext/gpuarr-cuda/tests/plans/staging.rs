//! Copies and swaps between seeded views.

use gpuarr_core::plan::{Copy, Lookup, Place, Swap};
use gpuarr_core::{DType, Dims, Plan, Scalar};

use crate::case::{Case, Memory, Random, View, lay_out};

const UNITS: [usize; 5] = [4, 1, 16, 2, 8];
const SHAPES: &[&[usize]] = &[
    &[1],
    &[5003],
    &[130, 257],
    &[3, 9001],
    &[9001, 2],
    &[2001, 3, 3],
    &[4, 1100, 4],
    &[3, 33, 5, 64],
    &[3, 4, 5, 6, 7, 8],
    &[2, 3, 2, 2, 3, 2, 2, 2, 3, 2, 2],
];

struct Maker {
    random: Random,
    unit: usize,
    memory: Vec<Memory>,
}

impl Maker {
    fn new(seed: usize) -> Maker {
        Maker { random: Random(seed as u64), unit: UNITS[seed % UNITS.len()], memory: Vec::new() }
    }

    fn shuffled(&mut self, len: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..len).collect();
        (1..len).for_each(|at| order.swap(at, self.random.below(at + 1)));
        order
    }

    fn place(&mut self, shape: &[usize], permuted: bool, view: View) -> Place {
        let order = if permuted { self.shuffled(shape.len()) } else { (0..shape.len()).collect() };
        let (strided, len) = lay_out(shape, &order, view, self.unit, self.memory.len());
        let bytes = (0..len * self.unit).map(|_| self.random.bits() as u8).collect();
        self.memory.push(Memory { dtype: DType::UInt8, bytes });
        strided.into()
    }

    /// Sends an axis through a table: a permutation, or else draws from the first `among` positions.
    fn index(&mut self, place: &mut Place, shape: &[usize], axis: usize, among: Option<usize>) {
        let dtype = self.random.pick(&[DType::Int32, DType::Int64]);
        let entries = match among {
            Some(among) => (0..shape[axis]).map(|_| self.random.below(among.min(shape[axis]))).collect(),
            None => self.shuffled(shape[axis]),
        };
        let table = lay_out(shape, &[axis], View::Dense, dtype.size(), self.memory.len()).0;
        let bytes = entries.into_iter().flat_map(|at| Scalar::integer(dtype, at as i128).bytes().to_vec()).collect();
        self.memory.push(Memory { dtype, bytes });
        place.lookups.push(Lookup { table, dtype, scale: std::mem::take(&mut place.strided.strides[axis]) });
    }

    /// A place with tables on up to `tables` axes.
    fn indexed(&mut self, shape: &[usize], permuted: bool, tables: usize, among: Option<usize>) -> Place {
        let view = self.random.pick(&[View::Dense, View::Dense, View::Shifted, View::Stepped, View::Reversed]);
        let mut place = self.place(shape, permuted, view);
        self.shuffled(shape.len()).into_iter().take(tables).for_each(|axis| self.index(&mut place, shape, axis, among));
        place
    }

    fn case(self, plan: Plan) -> Case {
        Case { plan, memory: self.memory, tolerance: 0.0 }
    }
}

fn turns(each: usize) -> impl Iterator<Item = (usize, &'static [usize])> {
    SHAPES.iter().flat_map(move |&shape| std::iter::repeat_n(shape, each)).enumerate()
}

pub fn copies() -> impl Iterator<Item = Case> {
    turns(12).map(|(turn, shape)| {
        let mut maker = Maker::new(turn);
        let from = match turn % 12 {
            0 => maker.place(shape, true, View::Broadcast(1)),
            kind => maker.indexed(shape, true, kind.saturating_sub(7), Some(usize::MAX)),
        };
        let to = maker.indexed(shape, false, usize::from(turn % 4 == 3), None);
        let unit = maker.unit;
        maker.case(Plan::Copy(Copy { unit, shape: shape.into(), from, to, repeats: false }))
    })
}

pub fn scatters() -> impl Iterator<Item = Case> {
    turns(3).map(|(turn, shape)| {
        let mut maker = Maker::new(turn);
        let from = maker.indexed(shape, true, turn % 2, Some(usize::MAX));
        let to = maker.indexed(shape, false, 1 + turn % 2, Some([1, 7, usize::MAX][turn % 3]));
        let unit = maker.unit;
        maker.case(Plan::Copy(Copy { unit, shape: shape.into(), from, to, repeats: true }))
    })
}

pub fn swaps() -> impl Iterator<Item = Case> {
    turns(2).map(|(turn, shape)| {
        let mut maker = Maker::new(turn);
        let other: Dims =
            if turn % 2 == 0 { shape.iter().rev().copied().collect() } else { vec![shape.iter().product()].into() };
        let sides = [Dims::from(shape), other].map(|shape| {
            let place = maker.indexed(&shape, true, turn % 3, None);
            (shape, place)
        });
        let unit = maker.unit;
        maker.case(Plan::Swap(Swap { unit, sides }))
    })
}
