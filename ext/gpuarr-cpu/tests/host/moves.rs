use gpuarr_core::plan::{Copy, Lookup, Place, Strided, Swap};
use gpuarr_core::{DType, Dims, Plan, Scalar};

use crate::reference::offset;
use crate::support::{Random, packed, run};

const UNITS: [usize; 5] = [1, 2, 4, 8, 16];

fn random_shape(random: &mut Random) -> Dims {
    let mut shape = Dims::new();
    for _ in 0..=random.below(6) {
        let len = random.pick(&[2, 3, 4, 7, 16, 35, 150, 1000, 20_000]);
        if len * shape.iter().product::<usize>() <= 60_000 {
            shape.insert(random.below(shape.len() + 1), len);
        }
    }
    shape
}

/// Adds a buffer of noise, and gives a view of it.
fn add_view(random: &mut Random, memory: &mut Vec<Vec<u8>>, shape: &[usize], unit: usize, awkward: bool) -> Place {
    let (view, len) = random.view(memory.len(), shape, unit, awkward, false);
    memory.push((0..len).map(|_| random.bits() as u8).collect());
    view.into()
}

/// Reaches some axes through index arrays: permutations, unless they may repeat.
fn index(random: &mut Random, memory: &mut Vec<Vec<u8>>, shape: &[usize], place: &mut Place, repeats: bool) {
    for (axis, &len) in shape.iter().enumerate() {
        if random.below(2) == 0 {
            let mut entries: Vec<usize> = (0..len).map(|at| if repeats { random.below(len) } else { at }).collect();
            (1..len).for_each(|at| entries.swap(at, random.below(at + 1)));
            let dtype = random.pick(&[DType::Int32, DType::Int64]);
            let strides = (0..shape.len()).map(|other| if other == axis { dtype.size() as isize } else { 0 }).collect();
            let scale = std::mem::take(&mut place.strided.strides[axis]);
            place.lookups.push(Lookup { table: Strided { slot: memory.len(), offset: 0, strides }, dtype, scale });
            memory.push(packed(entries.into_iter().map(|entry| Scalar::integer(dtype, entry as i128))));
        }
    }
}

fn address(place: &Place, shape: &[usize], number: usize, memory: &[Vec<u8>]) -> usize {
    let terms = place.lookups.iter().map(|Lookup { table, dtype, scale }| {
        let entry = &memory[table.slot][offset(table, shape, number) as usize..][..dtype.size()];
        scale * Scalar::from_bytes(*dtype, entry).number().truncate(*dtype) as isize
    });
    (offset(&place.strided, shape, number) + terms.sum::<isize>()) as usize
}

/// Copies, in row-major order, from `memory` to `results`.
fn transfer(
    from: (&[usize], &Place),
    to: (&[usize], &Place),
    unit: usize,
    memory: &[Vec<u8>],
    results: &mut [Vec<u8>],
) {
    for number in 0..from.0.iter().product() {
        let source = &memory[from.1.strided.slot][address(from.1, from.0, number, memory)..][..unit];
        results[to.1.strided.slot][address(to.1, to.0, number, memory)..][..unit].copy_from_slice(source);
    }
}

fn check(plan: Copy, memory: &[Vec<u8>]) {
    let mut expected = memory.to_vec();
    transfer((&plan.shape, &plan.from), (&plan.shape, &plan.to), plan.unit, memory, &mut expected);
    assert!(run(&Plan::Copy(plan.clone()), memory) == expected, "{plan:?}");
}

#[test]
fn copies_follow_any_strides_and_index_arrays() {
    let random = &mut Random(30);
    for turn in 0..1500 {
        let (shape, unit, memory) = (random_shape(random), random.pick(&UNITS), &mut Vec::new());
        let mut from = add_view(random, memory, &shape, unit, true);
        let mut to = add_view(random, memory, &shape, unit, turn % 3 == 0);
        match turn % 8 {
            0 => from.strided.strides[random.below(shape.len())] = 0,
            1 | 2 => index(random, memory, &shape, &mut from, true),
            3 | 4 => index(random, memory, &shape, &mut to, turn % 8 == 4),
            _ => {}
        }
        check(Copy { unit, shape, from, to, repeats: turn % 8 == 4 }, memory);
    }
}

#[test]
fn transposes_are_right_at_every_edge() {
    let random = &mut Random(31);
    let lens = [2, 3, 4, 5, 15, 16, 17, 64, 301];
    let small = lens.iter().flat_map(|&rows| lens.map(|columns| [rows, columns]));
    let large = [([1900, 1801], 4), ([3, 600_001], 8), ([600_001, 3], 8), ([1024, 1024], 16)];
    for (shape, unit) in small.flat_map(|shape| UNITS.map(|unit| (shape, unit))).chain(large) {
        let memory = &mut Vec::new();
        let [mut from, to] = [(); 2].map(|()| add_view(random, memory, &shape, unit, false));
        from.strided.strides = [unit as isize, (unit * shape[0]) as isize][..].into();
        check(Copy { unit, shape: shape[..].into(), from, to, repeats: false }, memory);
    }
}

#[test]
fn gathers_far_larger_than_the_caches_are_complete() {
    let random = &mut Random(32);
    for shape in [[9000, 101], [9, 100_001]].into_iter().cycle().take(8) {
        let memory = &mut Vec::new();
        let [mut from, to] = [(); 2].map(|()| add_view(random, memory, &shape, 16, false));
        index(random, memory, &shape, &mut from, true);
        check(Copy { unit: 16, shape: shape[..].into(), from, to, repeats: false }, memory);
    }
}

#[test]
fn swaps_pair_elements_of_different_shapes() {
    let random = &mut Random(33);
    for turn in 0..400 {
        let (shape, unit, memory) = (random_shape(random), random.pick(&UNITS), &mut Vec::new());
        let other: Dims =
            if turn % 2 == 0 { shape.iter().rev().copied().collect() } else { [shape.iter().product()][..].into() };
        let mut left = add_view(random, memory, &shape, unit, turn % 3 > 0);
        let right = add_view(random, memory, &other, unit, turn % 3 > 1);
        if turn % 5 == 0 {
            index(random, memory, &shape, &mut left, false);
        }
        let mut expected = memory.clone();
        transfer((&shape, &left), (&other, &right), unit, memory, &mut expected);
        transfer((&other, &right), (&shape, &left), unit, memory, &mut expected);
        let plan = Plan::Swap(Swap { unit, sides: [(shape, left), (other, right)] });
        assert!(run(&plan, memory) == expected, "{plan:?}");
    }
}
