//! Ordering and merging the axes of operands that are walked together.

use smallvec::SmallVec;

use crate::Dims;

/// The strides of every operand of a loop, the one whose order matters most first.
pub type Operands<'a> = SmallVec<[&'a mut Dims<isize>; 8]>;

/// Sorts axes from the largest stride to the smallest. The first operand that moves along two axes decides their order.
pub fn sort(axes: &mut [usize], operands: &[&mut Dims<isize>]) {
    let is_outside = |axis: usize, other: usize| {
        let mut pairs = operands.iter().map(|strides| (strides[axis].abs(), strides[other].abs()));
        pairs.find(|&(a, b)| a != 0 && b != 0 && a != b).is_some_and(|(a, b)| a > b)
    };
    // The relation is not a total order, which the standard sorts demand.
    for next in 1..axes.len() {
        let mut at = next;
        while at > 0 && is_outside(axes[at], axes[at - 1]) {
            axes.swap(at, at - 1);
            at -= 1;
        }
    }
}

/// Rewrites `shape` and the operands to the axes of `groups`, in that order. Neighbours in a group become one axis
/// where every operand is contiguous across them, and an empty group becomes an axis of length 1.
/// Returns how many axes the last group has.
pub fn merge(shape: &mut Dims, groups: &[&[usize]], operands: &mut [&mut Dims<isize>]) -> usize {
    // Each new axis takes the strides of its innermost old one.
    let mut sources: Dims<Option<usize>> = Dims::new();
    let mut merged = Dims::new();
    let mut group_start = 0;
    for group in groups {
        group_start = merged.len();
        for &axis in *group {
            let len = shape[axis];
            match (sources[group_start..].last_mut(), merged.last_mut()) {
                (Some(Some(outer)), Some(outer_len))
                    if operands.iter().all(|strides| strides[*outer] == strides[axis] * len as isize) =>
                {
                    *outer = axis;
                    *outer_len *= len;
                }
                _ => {
                    sources.push(Some(axis));
                    merged.push(len);
                }
            }
        }
        if group.is_empty() {
            sources.push(None);
            merged.push(1);
        }
    }
    for strides in operands {
        **strides = sources.iter().map(|source| source.map_or(0, |axis| strides[axis])).collect();
    }
    *shape = merged;
    shape.len() - group_start
}
