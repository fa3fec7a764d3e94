//! A few programs over shapes and views that reach every strategy.

use gpuarr_core::{DType, Number, Op, Plan, Program, Reduction};

use crate::case::{Case, Random, Setting, View, whole};
use crate::ops::{program, rankings};
use View::*;

/// A shape, the order of its axes in memory, and how many are reduced.
type Nest = (&'static [usize], &'static [usize], usize);

/// A tolerance that admits nothing but the other sign of a zero.
const EITHER_ZERO: f64 = 1e-100;

const MAPS: &[Nest] = &[
    (&[1], &[0], 0),
    (&[1025], &[0], 0),
    (&[65536], &[0], 0),
    (&[40003], &[0], 0),
    (&[12001, 3], &[0, 1], 0),
    (&[700, 50], &[0, 1], 0),
    (&[33, 1024], &[0, 1], 0),
    (&[5, 70, 3, 32], &[0, 1, 2, 3], 0),
];

const MAPPED: &[DType] = {
    use DType::*;
    &[SFloat, DFloat, UInt8, Int16, SComplex, HFloat, DComplex]
};

pub const ROWS: &[Nest] = &[
    (&[1], &[0], 1),
    (&[1000], &[0], 1),
    (&[600_003], &[0], 1),
    (&[300, 400], &[0, 1], 2),
    (&[3, 50000], &[0, 1], 1),
    (&[150, 1001], &[0, 1], 1),
    (&[40001, 1], &[0, 1], 1),
    (&[20001, 2], &[0, 1], 1),
    (&[12001, 3], &[0, 1], 1),
    (&[9001, 4], &[0, 1], 1),
    (&[5001, 7], &[0, 1], 1),
    (&[301, 130], &[0, 1], 1),
    (&[67, 32, 16], &[0, 1, 2], 1),
    (&[3, 5, 70, 36], &[2, 0, 1, 3], 2),
];

pub const COLUMNS: &[Nest] = &[
    (&[2, 5], &[1, 0], 1),
    (&[3, 120_001], &[1, 0], 1),
    (&[4, 30001], &[1, 0], 1),
    (&[64, 9001], &[1, 0], 1),
    (&[50, 3001], &[1, 0], 1),
    (&[1027, 300], &[1, 0], 1),
    (&[20000, 3], &[1, 0], 1),
    (&[9, 8, 700], &[0, 2, 1], 1),
    (&[700, 3, 20], &[0, 2, 1], 1),
    (&[3, 100, 11, 13], &[2, 0, 3, 1], 2),
];

/// Every nest under several sets of views, with the dtypes in turn.
fn sweep(nests: &'static [Nest], dtypes: &'static [DType]) -> impl Iterator<Item = (Setting<'static>, DType)> {
    const VIEWS: &[&[View]] = &[
        &[Dense],
        &[Padded, Broadcast(1)],
        &[Dense, Broadcast(2), Broadcast(15)],
        &[Shifted, Dense],
        &[Reversed, Stepped],
    ];
    nests.iter().enumerate().flat_map(move |(turn, &(shape, order, reduced))| {
        let settings = VIEWS.iter().map(move |&views| Setting { shape, order, reduced, views });
        let dense = Setting { shape, order, reduced, views: VIEWS[0] };
        settings.zip(dtypes.iter().copied().cycle().skip(turn + 1)).chain([(dense, dtypes[0])])
    })
}

fn scaled_sum(dtype: DType) -> Program {
    program(|builder| vec![builder.load(0, dtype) * builder.scalar(0, dtype) + builder.load(1, dtype)])
}

fn inner_product(dtype: DType) -> Program {
    program(|builder| vec![(builder.load(0, dtype) * builder.load(1, dtype)).reduce(Reduction::Sum)])
}

pub fn maps() -> impl Iterator<Item = Case> {
    sweep(MAPS, MAPPED).flat_map(map_cases)
}

/// Crosswise inputs and outputs beside every other view, with and without batch axes and partly filled tiles.
pub fn tiled() -> impl Iterator<Item = Case> {
    const SHAPES: &[&[usize]] = &[&[257, 320], &[1031, 33], &[67, 515], &[70, 5, 97], &[65, 3, 2, 100]];
    const VIEWS: &[&[View]] = &[
        &[Dense, Crosswise(0)],
        &[Crosswise(0), Reversed],
        &[Crosswise(0), Broadcast(1)],
        &[Crosswise(0), Broadcast(14)],
        &[Crosswise(0)],
        &[Stepped, Crosswise(0)],
    ];
    let batched = Setting { shape: &[3, 130, 90], order: &[0, 1, 2], reduced: 0, views: &[Crosswise(1), Shifted] };
    let settings = SHAPES.iter().flat_map(|&shape| {
        VIEWS.iter().map(move |&views| Setting { shape, order: &[0, 1, 2, 3][..shape.len()], reduced: 0, views })
    });
    settings.chain([batched]).zip(MAPPED.iter().copied().cycle()).enumerate().flat_map(|(turn, (setting, dtype))| {
        let [in_place, mixed] = map_cases((setting, dtype));
        // The costlier a program, the less of a tile a thread takes.
        let costly = program(|builder| {
            let sum = builder.load(0, DType::DFloat) + builder.load(1, DType::Int8).cast(DType::DFloat);
            vec![(0..=turn % 5).fold(sum, |value, _| value.unary(Op::Cos))]
        });
        let turns_outputs = matches!(setting.views[0], Crosswise(_));
        [in_place, setting.case(costly, whole, 64.0)].into_iter().chain(turns_outputs.then_some(mixed))
    })
}

/// The same for narrow elements, in shapes that let them be turned in packs.
pub fn packed_tiles() -> impl Iterator<Item = Case> {
    const SHAPES: &[&[usize]] = &[&[256, 320], &[68, 516], &[100, 5, 72]];
    const VIEWS: &[&[View]] = &[&[Dense, Crosswise(0)], &[Crosswise(0), Broadcast(1)], &[Crosswise(0), Padded]];
    let settings = SHAPES.iter().flat_map(|&shape| {
        VIEWS.iter().map(move |&views| Setting { shape, order: &[0, 1, 2][..shape.len()], reduced: 0, views })
    });
    settings.flat_map(|setting| {
        let mixed = program(|builder| {
            let (first, second) = (builder.load(0, DType::Int16), builder.load(1, DType::UInt8));
            vec![first + builder.offset(2).cast(DType::Int16), second.binary(Op::Less, 2.0)]
        });
        [scaled_sum(DType::UInt8), scaled_sum(DType::HFloat), mixed].map(|program| setting.case(program, whole, 0.0))
    })
}

fn map_cases((setting, dtype): (Setting, DType)) -> [Case; 2] {
    use DType::*;
    let mixed = program(|builder| {
        let value = builder.load(0, dtype);
        vec![builder.offset(1).cast(Int32), value.binary(Op::Equal, 1.0), builder.scalar(0, Int16)]
    });
    let mut in_place = setting.case(scaled_sum(dtype), whole, 0.0);
    if let (Plan::Loop(plan), true) = (&mut in_place.plan, dtype.is_float()) {
        plan.outputs[0] = plan.inputs[0].clone();
    }
    [in_place, setting.case(mixed, whole, 0.0)]
}

/// Inner products of all pairs of rows from two sets, enough for a thread to take several turns.
pub fn pairs() -> impl Iterator<Item = Case> {
    let shapes: [&[usize]; 5] = [&[80_003, 31, 4], &[12_001, 10, 130], &[7, 3001, 16], &[901, 3, 11], &[90, 5, 9, 20]];
    shapes.into_iter().map(|shape| {
        let views = [Broadcast(1 << (shape.len() - 2)), Broadcast(1)];
        let setting = Setting { shape, order: &[0, 1, 2, 3][..shape.len()], reduced: 1, views: &views };
        setting.case(inner_product(DType::SFloat), whole, EITHER_ZERO)
    })
}

pub fn sums(nests: &'static [Nest]) -> impl Iterator<Item = Case> {
    use DType::*;
    sweep(nests, &[SFloat, DFloat, Int8, SComplex]).flat_map(|(setting, dtype)| {
        let total = if dtype.is_integer() { Int64 } else { dtype };
        let with_extras = program(|builder| {
            let sum = builder.load(0, dtype) + builder.load(1, dtype);
            let count = builder.scalar(0, Int64).reduce(Reduction::Sum);
            vec![sum, sum.cast(total).reduce(Reduction::Sum) * builder.scalar(1, total), count]
        });
        [inner_product(total), with_extras].map(|program| setting.case(program, whole, EITHER_ZERO))
    })
}

/// Far from zero, with ties and a rare NaN.
fn offset_values(random: &mut Random, _: DType) -> Number {
    Number::Float(if random.below(20000) == 0 { f64::NAN } else { 1e4 + random.below(5000) as f64 / 64.0 })
}

pub fn statistics(nests: &'static [Nest]) -> impl Iterator<Item = Case> {
    sweep(nests, &[DType::SFloat, DType::DFloat]).enumerate().map(|(turn, (setting, dtype))| {
        let program = program(|builder| {
            let value = builder.load(0, dtype);
            let deviations = Reduction::Deviations { skip_nan: turn % 4 < 2 };
            rankings().skip(turn / 6 % 4 * 2).take(2).chain([deviations]).map(|each| value.reduce(each)).collect()
        });
        setting.case(program, offset_values, 2000.0)
    })
}

pub fn passes() -> impl Iterator<Item = Case> {
    const NESTS: &[Nest] = &[
        (&[5], &[0], 1),
        (&[12001, 3], &[0, 1], 1),
        (&[3301, 10], &[0, 1], 1),
        (&[35, 1024], &[0, 1], 1),
        (&[3, 11, 1030], &[0, 1, 2], 1),
        (&[3, 16384], &[0, 1], 1),
    ];
    sweep(NESTS, &[DType::SFloat, DType::DFloat]).flat_map(|(setting, dtype)| {
        let softmax = program(|builder| {
            let value = builder.load(0, dtype);
            let top = value.reduce(Reduction::Extreme { highest: true, propagate_nan: false });
            let power = (value - top).unary(Op::Exp);
            vec![power / power.reduce(Reduction::Sum), top]
        });
        let norm = program(|builder| {
            let (value, gain) = (builder.load(0, dtype), builder.load(1, dtype));
            let spread = value.reduce(Reduction::Deviations { skip_nan: false }) + builder.scalar(0, dtype);
            let normal = (value - value.reduce(Reduction::Sum) / 16384.0) / spread.unary(Op::Sqrt) * gain;
            let costly = setting.views[0] == Shifted;
            let last = gain.reduce(Reduction::Position { highest: true, propagate_nan: true });
            vec![if costly { normal.unary(Op::Sin) } else { normal }, last, value * 2.0]
        });
        [softmax, norm].map(|program| setting.case(program, whole, 64.0))
    })
}

/// Runs of plans over slices of every length and alignment.
pub fn growing() -> [Vec<Plan>; 2] {
    [(scaled_sum(DType::SFloat), 0), (inner_product(DType::SFloat), 1)].map(|(program, reduced)| {
        let lengths = (2..1000).chain((1000..1 << 24).step_by(100_003));
        let plan = |len: usize| {
            let views = [if len.is_multiple_of(3) { Shifted } else { Dense }];
            Setting { shape: &[len], order: &[0], reduced, views: &views }.plan(program.clone()).0
        };
        lengths.map(plan).collect()
    })
}
