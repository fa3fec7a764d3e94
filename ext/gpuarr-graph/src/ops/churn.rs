//! Giving up on fusing a loop whose structure never repeats.
//!
//! A loop that mixes many arrays and reads none of them is cut into ever new expressions. On a GPU each is a compile,
//! which takes as long as thousands of launches. So once cuts keep compiling, work on their results runs op by op.

use std::rc::Rc;

use gpuarr_core::{Backend, Result};

use crate::engine::{Engine, Fusion};
use crate::exec::run::Purpose;
use crate::ir::node::Node;

/// A new kernel is forgiven after this many launches,
const LAUNCHES_PER_COMPILE: u64 = 256;
/// and this many may wait for that. A loop that would settle only after more is given up too.
const MOST_COMPILES: u64 = 48;
/// Fusion is tried again after this many launches, which take several times as long as those compiles.
const EAGER_LAUNCHES: u64 = 1 << 21;

/// Both are counts of the engine's launches, so a program is treated the same way on every run.
#[derive(Default)]
pub struct Churn {
    forgiven_at: u64,
    eager_until: u64,
}

impl Engine {
    /// Evaluates a node whose expression has grown too large.
    pub(crate) fn cut(&mut self, node: &Rc<Node>) -> Result<()> {
        let compiles = |engine: &Engine| engine.placement.started().map_or(0, Backend::compiles);
        let before = compiles(self);
        self.evaluate_for(node, &[], Purpose::Cut)?;
        let (new, churn) = (compiles(self) - before, &mut self.churn);
        churn.forgiven_at = churn.forgiven_at.max(self.launches) + new * LAUNCHES_PER_COMPILE;
        if new > 0 && churn.forgiven_at - self.launches > MOST_COMPILES * LAUNCHES_PER_COMPILE {
            churn.eager_until = self.launches + EAGER_LAUNCHES;
            node.churns.set(true);
        }
        Ok(())
    }

    /// Whether a node that has just been recorded reads one that churns. If so, it churns too, and should run at once.
    #[inline]
    pub(crate) fn inherits_churn(&self, node: &Node) -> bool {
        if self.launches >= self.churn.eager_until || self.fusion != Fusion::On {
            return false;
        }
        node.churns.set(node.expression().is_some_and(|it| it.nodes().any(|operand| operand.churns.get())));
        node.churns.get()
    }
}
