//! Whether two layouts in one buffer share a byte.

use smallvec::SmallVec;

use crate::Layout;
use crate::layout::extent;

/// The problem is a bounded subset sum, so the search gives up after this many steps. Slices of one array need a few.
const SEARCH_STEPS: usize = 4096;

/// Whether the elements, of `size` bytes, of two layouts that are not empty meet; `None` if that is too hard to tell.
pub fn overlaps(first: &Layout, second: &Layout, size: usize) -> Option<bool> {
    let slack = size as isize - 1;
    let (first_low, first_high) = extent(&first.shape, &first.strides, first.offset);
    let (second_low, second_high) = extent(&second.shape, &second.strides, second.offset);
    if first_high + slack < second_low || second_high + slack < first_low {
        return Some(false);
    }
    // Walking up from the lowest byte of the first and down from the highest of the second, they meet when the steps
    // taken add up to the distance between those two.
    let axes = [first, second].into_iter().flat_map(|layout| layout.shape.iter().zip(&layout.strides));
    let mut steps: SmallVec<[(isize, isize); 8]> =
        axes.map(|(&len, stride)| (stride.abs(), len as isize - 1)).collect();
    steps.push((1, 2 * slack));
    steps.retain(|(stride, most)| *stride != 0 && *most != 0);
    steps.sort_unstable_by(|a, b| b.cmp(a));
    steps.dedup_by(|next, kept| {
        let equal = next.0 == kept.0;
        kept.1 += if equal { next.1 } else { 0 };
        equal
    });
    reaches(&steps, second_high + slack - first_low, &mut SEARCH_STEPS.clone())
}

/// Whether taking each `(stride, most)` up to `most` times can add up to `distance`.
fn reaches(steps: &[(isize, isize)], distance: isize, budget: &mut usize) -> Option<bool> {
    let Some((&(stride, most), rest)) = steps.split_first() else { return Some(distance == 0) };
    let rest_reach: isize = rest.iter().map(|(stride, most)| stride * most).sum();
    let fewest = ((distance - rest_reach).max(0) + stride - 1) / stride;
    for taken in fewest..=most.min(distance / stride) {
        *budget = budget.checked_sub(1)?;
        if reaches(rest, distance - taken * stride, budget)? {
            return Some(true);
        }
    }
    Some(false)
}
