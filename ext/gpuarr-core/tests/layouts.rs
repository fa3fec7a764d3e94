//! Layout algebra and the planner, checked by listing every offset.

use std::collections::HashSet;

use gpuarr_core::ndloop::plan_copy;
use gpuarr_core::overlap::overlaps;
use gpuarr_core::plan::Strided;
use gpuarr_core::{Layout, layout};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn offsets(shape: &[usize], strides: &[isize], offset: isize) -> Vec<isize> {
    shape.iter().zip(strides).fold(vec![offset], |offsets, (&len, &stride)| {
        offsets.iter().flat_map(|start| (0..len as isize).map(move |index| start + index * stride)).collect()
    })
}

fn all(layout: &Layout) -> Vec<isize> {
    offsets(&layout.shape, &layout.strides, layout.offset)
}

/// Slices, reverses and transposes a row-major layout, as `choices` say.
fn view_of(shape: &[usize], unit: usize, choices: &[usize]) -> Layout {
    let mut layout = Layout::contiguous(shape, unit).unwrap();
    let mut choices = choices.iter().cycle();
    let mut below = |limit: usize| choices.next().unwrap() % limit;
    for (axis, &len) in shape.iter().enumerate() {
        let (start, step) = (below(len), [1, 1, 2, 3, -1, -2][below(6)]);
        let room = if step > 0 { len - 1 - start } else { start } / isize::unsigned_abs(step) + 1;
        if below(3) > 0 {
            layout.slice(axis, start, 1 + below(room), step).unwrap();
        }
    }
    let mut order: Vec<usize> = (0..shape.len()).collect();
    order.swap(below(shape.len()), below(shape.len()));
    layout.permute(&order);
    layout
}

fn shapes() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(1..7usize, 1..5)
}

fn choices() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(0..720usize, 23)
}

proptest! {
    #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn merging_keeps_the_elements(shape in shapes(), choices in choices()) {
        let view = view_of(&shape, 4, &choices);
        prop_assert_eq!(all(&view.merged()), all(&view));
    }

    #[test]
    fn a_view_of_the_same_shape_always_composes(shape in shapes(), first in choices(), second in choices()) {
        let base = view_of(&shape, 4, &first);
        let (view, elements) = (view_of(&base.shape, 1, &second), all(&base));
        let expected: Vec<isize> = all(&view).into_iter().map(|position| elements[position as usize]).collect();
        prop_assert_eq!(base.through(&view).as_ref().map(all), Some(expected));
    }

    #[test]
    fn a_flat_view_composes_rightly_or_not_at_all(shape in shapes(), first in choices(), second in choices()) {
        let base = view_of(&shape, 4, &first);
        let (view, elements) = (view_of(&[base.size()], 1, &second), all(&base));
        if let Some(composed) = base.through(&view) {
            let expected: Vec<isize> = all(&view).into_iter().map(|position| elements[position as usize]).collect();
            prop_assert_eq!(all(&composed), expected);
        }
    }

    #[test]
    fn overlap_is_exact(shape in shapes(), first in choices(), second in choices(), shift in 0..6isize) {
        let (left, mut right) = (view_of(&shape, 8, &first), view_of(&shape, 8, &second));
        right.offset += shift;
        let bytes = |layout: &Layout| all(layout).into_iter().flat_map(|start| start..start + 4).collect::<HashSet<_>>();
        prop_assert_eq!(overlaps(&left, &right, 4), Some(!bytes(&left).is_disjoint(&bytes(&right))));
    }

    #[test]
    fn a_copy_moves_the_same_bytes_in_aligned_units(shape in shapes(), choices in choices(), shift in 0..9isize) {
        let mut from = view_of(&shape, 8, &choices);
        from.offset += shift;
        let to = Layout::contiguous(&from.shape, 8).unwrap();
        let place = |layout: &Layout| Strided { slot: 0, offset: layout.offset, strides: layout.strides.clone() }.into();
        let plan = plan_copy(8, &from.shape, place(&from), place(&to), false);
        let moves = |from: Vec<isize>, to: Vec<isize>, unit: isize| {
            let pairs = from.into_iter().zip(to).flat_map(|(from, to)| (0..unit).map(move |byte| (from + byte, to + byte)));
            pairs.collect::<HashSet<_>>()
        };
        let [read, written] = [&plan.from.strided, &plan.to.strided].map(|side| offsets(&plan.shape, &side.strides, side.offset));
        prop_assert!(read.iter().chain(&written).all(|offset| offset % plan.unit as isize == 0));
        prop_assert_eq!(moves(read, written, plan.unit as isize), moves(all(&from), all(&to), 8));
    }
}

#[test]
fn interleaved_halves_of_a_huge_array_are_disjoint() {
    let half = |start| {
        let mut layout = Layout::contiguous(&[1 << 20, 1 << 20], 4).unwrap();
        layout.slice(1, start, 1 << 19, 2).unwrap();
        layout
    };
    assert_eq!(overlaps(&half(0), &half(1), 4), Some(false));
}

#[test]
fn absurd_shapes_are_refused() {
    assert!(layout::checked_size(&[1 << 40, 1 << 40]).is_err());
    assert!(layout::checked_size(&[0, 1 << 40, 1 << 40]).is_err());
    assert!(layout::checked_size(&[1; 63]).is_err());
    assert_eq!(layout::checked_size(&[1 << 62, 0]).unwrap(), 0);
}
