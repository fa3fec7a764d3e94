//! How large a pending expression is, and how large it may get.
//!
//! Each node carries a cheap upper estimate. Only when that passes a bound is the expression walked and measured, so
//! where a loop is cut depends on its structure alone, and it keeps reusing the same kernels.

use std::cell::OnceCell;
use std::rc::Rc;

use gpuarr_core::Layout;
use smallvec::SmallVec;

use crate::ir::lists::Visits;
use crate::ir::node::{Expression, Node, Operand, Recipe};

/// In the op table's units. Compile time grows with it, up to three times that of one addition. The GPU also idles
/// while a long expression is recorded.
const MAX_COST: u32 = 320;
/// Walking and dropping an expression recurse this deep, on stacks as small as a Ruby fiber's.
const MAX_DEPTH: u32 = 128;
/// The depth of a step that may need a kernel and a buffer of its own, so that one evaluation runs only a few of those
/// before the garbage collector gets a turn.
const BARRIER_DEPTH: u32 = 14;
/// Each input is a memory stream and a few kernel parameters.
const MAX_INPUTS: usize = 16;

/// How many bytes of stored inputs one expression may keep alive, when the largest of them has `largest`.
pub fn pin_allowance(largest: usize) -> usize {
    (6 * largest).max(64 << 20)
}

pub struct Weight {
    /// The node's own cost.
    pub own: u32,
    /// The cost of all distinct pending nodes, this one included.
    pub cost: u32,
    depth: u32,
    /// The engine's clock when this node was recorded.
    pub born: u64,
    /// The same for its oldest pending node. No more can have been recorded since than the clock has advanced.
    oldest: u64,
    /// In each word, one bit per stored input, chosen by a hash.
    inputs: [u64; 2],
    /// The [keys](input_key) of inputs that were found to be within bounds together, and that include all of these.
    measured: OnceCell<Rc<Keys>>,
    largest_input: usize,
}

type Keys = SmallVec<[u64; MAX_INPUTS]>;

/// Tells a stored node, and each view of it that starts elsewhere, from the others. Its high bits serve as hashes.
fn input_key(node: &Rc<Node>, layout: &Option<Box<Layout>>) -> u64 {
    let offset = layout.as_ref().map_or(0, |layout| layout.offset as u64 + 1);
    (Rc::as_ptr(node) as u64 ^ offset.rotate_left(40)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// Whether every input under the operands is `known`. The pending nodes for which that holds remember it, so none is
/// gone through twice.
fn reads_only(known: &Rc<Keys>, operands: &[Operand]) -> bool {
    operands.iter().all(|operand| {
        let Operand::Elements(node, layout) = operand else { return true };
        let Some(expression) = node.expression() else { return known.contains(&input_key(node, layout)) };
        match expression.weight.measured.get() {
            Some(own) => Rc::ptr_eq(own, known) || own.iter().all(|key| known.contains(key)),
            None => reads_only(known, &expression.operands) && expression.weight.measured.set(known.clone()).is_ok(),
        }
    })
}

fn own_depth(recipe: &Recipe) -> u32 {
    if recipe.is_barrier() { BARRIER_DEPTH } else { 1 }
}

fn edge_depth(layout: &Option<Box<Layout>>) -> u32 {
    if layout.is_some() { BARRIER_DEPTH } else { 0 }
}

impl Weight {
    fn alone(own: u32, born: u64) -> Weight {
        Weight {
            own,
            cost: own,
            depth: 0,
            born,
            oldest: born,
            inputs: [0; 2],
            measured: OnceCell::new(),
            largest_input: 0,
        }
    }

    fn add_input(&mut self, node: &Rc<Node>, layout: &Option<Box<Layout>>) {
        let hash = input_key(node, layout);
        self.inputs[0] |= 1 << (hash >> 58);
        self.inputs[1] |= 1 << ((hash >> 52) % 64);
        self.largest_input = self.largest_input.max(node.bytes());
    }

    /// The weight of a new node, or `None` if that would pass a bound.
    #[inline(always)]
    pub fn within_bounds(recipe: &Recipe, own: u32, operands: &[Operand], born: u64) -> Option<Weight> {
        let estimate = Weight::estimate(recipe, own, operands, born);
        let inputs = estimate.most_inputs();
        match estimate.fits(inputs, inputs * estimate.largest_input) {
            true => Some(estimate),
            false => Weight::measure(recipe, own, operands, born),
        }
    }

    /// Looks closer where the estimate may pass a bound.
    #[inline(never)]
    fn measure(recipe: &Recipe, own: u32, operands: &[Operand], born: u64) -> Option<Weight> {
        // Passing it would keep the caller's out of registers.
        let estimate = Weight::estimate(recipe, own, operands, born);
        // An op that brings no new input is as far within their bounds as its operand was.
        let mut lists =
            operands.iter().filter_map(|operand| operand.node()?.expression()?.weight.measured.get().cloned());
        if estimate.fits(0, 0)
            && let Some(known) = lists.find(|known| reads_only(known, operands))
        {
            return Some(Weight { measured: known.into(), ..estimate });
        }
        let Scale { weight, inputs, pinned, .. } = Scale::of(recipe, own, operands, born);
        weight.fits(inputs.len(), pinned).then(|| Weight { measured: Rc::new(inputs).into(), ..weight })
    }

    #[inline(always)]
    pub fn estimate(recipe: &Recipe, own: u32, operands: &[Operand], born: u64) -> Weight {
        let mut weight = Weight::alone(own, born);
        let is_square = matches!(operands, [first, second] if first.is_same(second));
        for operand in &operands[usize::from(is_square)..] {
            let Operand::Elements(node, layout) = operand else { continue };
            match node.expression() {
                Some(expression) => {
                    let child = &expression.weight;
                    weight.cost += child.cost;
                    weight.depth = weight.depth.max(child.depth + edge_depth(layout));
                    weight.oldest = weight.oldest.min(child.oldest);
                    weight.largest_input = weight.largest_input.max(child.largest_input);
                    weight.inputs = [0, 1].map(|word| weight.inputs[word] | child.inputs[word]);
                }
                None => weight.add_input(node, layout),
            }
        }
        weight.depth += own_depth(recipe);
        weight.cost = u64::from(weight.cost).min(born - weight.oldest + u64::from(own)) as u32;
        weight
    }

    /// Hashes collide, so there may be a few more inputs than bits.
    fn most_inputs(&self) -> usize {
        self.inputs[0].count_ones().max(self.inputs[1].count_ones()) as usize * 3 / 2
    }

    fn fits(&self, inputs: usize, pinned: usize) -> bool {
        self.cost <= MAX_COST
            && self.depth <= MAX_DEPTH
            && inputs <= MAX_INPUTS
            && pinned <= pin_allowance(self.largest_input)
    }
}

/// Orders expressions by how near they are to any bound. Estimates would not do: that of a value which a heavier one
/// depends on can be just as high, and storing it first computes the two apart.
pub fn heaviness(expression: &Expression) -> u32 {
    let Expression { recipe, operands, weight, .. } = expression;
    let Scale { weight, inputs, .. } = Scale::of(recipe, weight.own, operands, weight.born);
    weight.cost.max(weight.depth * MAX_COST / MAX_DEPTH).max(inputs.len() as u32 * MAX_COST / MAX_INPUTS as u32)
}

/// Measures an expression exactly.
struct Scale {
    weight: Weight,
    inputs: Keys,
    pinned: usize,
    depths: Visits<u32>,
}

impl Scale {
    fn of(recipe: &Recipe, own: u32, operands: &[Operand], born: u64) -> Scale {
        let depths = Visits::with_capacity(MAX_COST as usize);
        let mut scale = Scale { weight: Weight::alone(own, born), inputs: SmallVec::new(), pinned: 0, depths };
        scale.weight.depth = scale.weigh(recipe, operands);
        scale
    }

    /// Adds the operands to the weight, and returns the depth of a node that has them.
    fn weigh(&mut self, recipe: &Recipe, operands: &[Operand]) -> u32 {
        let mut deepest = 0;
        for operand in operands {
            let Operand::Elements(node, layout) = operand else { continue };
            let (position, is_new) = self.depths.enter(node);
            let Some(expression) = node.expression() else {
                self.weight.add_input(node, layout);
                let input = input_key(node, layout);
                if !self.inputs.contains(&input) {
                    self.inputs.push(input);
                }
                self.pinned += if is_new { node.bytes() } else { 0 };
                continue;
            };
            if is_new {
                self.weight.cost += expression.weight.own;
                self.weight.oldest = self.weight.oldest.min(expression.weight.born);
                self.depths[position] = self.weigh(&expression.recipe, &expression.operands);
            }
            deepest = deepest.max(self.depths[position] + edge_depth(layout));
        }
        deepest + own_depth(recipe)
    }
}
