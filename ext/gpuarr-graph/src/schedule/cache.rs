//! The schedules that were used lately, under their graphs.

use std::num::NonZero;
use std::rc::Rc;

use lru::LruCache;
use rustc_hash::FxBuildHasher;

use super::graph::Graph;

const MOST_SCHEDULES: NonZero<usize> = NonZero::new(512).unwrap();
/// Only a join of very many parts is larger, and keeping those would take more memory than their arrays.
const MOST_ENTRIES: usize = 512;

pub struct Cache<T> {
    schedules: LruCache<Graph, Rc<T>, FxBuildHasher>,
    /// How many graphs have had to be scheduled.
    pub misses: u64,
}

impl<T> Default for Cache<T> {
    fn default() -> Cache<T> {
        Cache { schedules: LruCache::with_hasher(MOST_SCHEDULES, FxBuildHasher), misses: 0 }
    }
}

impl<T> Cache<T> {
    #[inline]
    pub fn get(&mut self, graph: &Graph, make: impl FnOnce() -> T) -> Rc<T> {
        if let Some(known) = self.schedules.get(graph) {
            return known.clone();
        }
        let made = Rc::new(make());
        self.misses += 1;
        if graph.entries.len() <= MOST_ENTRIES && graph.edge_count() <= 2 * MOST_ENTRIES {
            self.schedules.put(graph.clone(), made.clone());
        }
        made
    }
}
