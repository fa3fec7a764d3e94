//! The order of rows and columns in which a reducible matrix is block upper triangular.
//!
//! Its eigenvalues are those of the diagonal blocks. An iteration over the whole matrix in any other order mixes the
//! blocks, and the rounding of that moves a value that `k` blocks share by its `k`th root.

use std::ops::Range;

use faer::MatRef;

use crate::task::Field;

pub struct Blocks {
    /// The row and column that comes at each place.
    pub order: Vec<usize>,
    /// The places of each block.
    pub ranges: Vec<Range<usize>>,
}

const UNSEEN: usize = 0;
const PLACED: usize = usize::MAX;

impl Blocks {
    /// The strongly connected components of the graph in which a column leads to the rows where it is not zero, by
    /// Tarjan's search. A matrix that already has the form keeps its order. `None` if there is only one block.
    pub fn of<T: Field>(matrix: MatRef<T>) -> Option<Blocks> {
        if matrix.col_iter().all(|column| column.iter().all(|element| *element != T::zero_impl())) {
            return None;
        }
        let n = matrix.nrows();
        let (mut order, mut ranges) = (Vec::with_capacity(n), Vec::new());
        // `heights` gives a column's place in `open`, from 1.
        let (mut open, mut heights) = (Vec::with_capacity(n), vec![UNSEEN; n]);
        // For each column on the path: the next row to look at, and the lowest height that it is known to reach.
        let mut path: Vec<(usize, usize, usize)> = Vec::with_capacity(n);
        for root in 0..n {
            let mut next = (heights[root] == UNSEEN).then_some(root);
            loop {
                if let Some(column) = next.take() {
                    open.push(column);
                    heights[column] = open.len();
                    path.push((column, 0, open.len()));
                }
                let Some((column, from, lowest)) = path.last_mut() else { break };
                let mut linked = (*from..n).filter(|&row| matrix[(row, *column)] != T::zero_impl());
                next = linked.find(|&row| {
                    *lowest = if heights[row] == UNSEEN { *lowest } else { heights[row].min(*lowest) };
                    heights[row] == UNSEEN
                });
                if let Some(row) = next {
                    // The row is looked at again on the way back, when its height says how far down it reaches.
                    *from = row;
                    continue;
                }
                if *lowest == heights[*column] {
                    let start = order.len();
                    order.extend(open.drain(*lowest - 1..).inspect(|&member| heights[member] = PLACED));
                    order[start..].sort_unstable();
                    ranges.push(start..order.len());
                } else {
                    heights[*column] = *lowest;
                }
                path.pop();
            }
        }
        (ranges.len() > 1).then_some(Blocks { order, ranges })
    }
}
