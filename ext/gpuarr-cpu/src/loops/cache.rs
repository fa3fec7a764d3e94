//! The prepared programs that were used lately.

use std::num::NonZero;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use gpuarr_core::{Program, Result};
use lru::LruCache;
use rustc_hash::FxBuildHasher;

use super::chains::Traversal;
use super::prepare::Prepared;

const MOST_PROGRAMS: NonZero<usize> = NonZero::new(1024).unwrap();
/// For each program.
const MOST_TRAVERSALS: usize = 4;

struct Entry {
    plain: Arc<Prepared>,
    /// The newest first.
    compiled: Vec<(Traversal, Arc<Prepared>)>,
}

pub struct Cache {
    programs: LruCache<Program, Entry, FxBuildHasher>,
    pub misses: u64,
}

impl Default for Cache {
    fn default() -> Cache {
        Cache { programs: LruCache::with_hasher(MOST_PROGRAMS, FxBuildHasher), misses: 0 }
    }
}

impl Cache {
    pub fn shared() -> MutexGuard<'static, Cache> {
        static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
        CACHE.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&mut self, program: &Program) -> Result<Arc<Prepared>> {
        let prepare = || {
            self.misses += 1;
            Ok(Entry { plain: Arc::new(Prepared::new(program, None)?), compiled: Vec::new() })
        };
        self.programs.try_get_or_insert_ref(program, prepare).map(|entry| entry.plain.clone())
    }

    pub fn compiled(&mut self, program: &Program, traversal: Traversal) -> Result<Arc<Prepared>> {
        let mut unlisted = Vec::new();
        let all = self.programs.get_mut(program).map_or(&mut unlisted, |entry| &mut entry.compiled);
        if let Some((_, known)) = all.iter().find(|(own, _)| *own == traversal) {
            return Ok(known.clone());
        }
        all.truncate(MOST_TRAVERSALS - 1);
        all.insert(0, (traversal, Arc::new(Prepared::new(program, Some(traversal))?)));
        Ok(all[0].1.clone())
    }
}

#[cfg(test)]
mod tests {
    use gpuarr_core::{Builder, DType};

    use super::*;

    #[test]
    fn a_program_in_use_outlives_any_number_of_others() {
        let program = |constant: usize| {
            let builder = Builder::new();
            let sum = (builder.load(0, DType::DFloat) + constant as f64).value();
            builder.finish(vec![sum])
        };
        let mut cache = Cache::default();
        for constant in 1..=3 * MOST_PROGRAMS.get() {
            cache.get(&program(0)).unwrap();
            cache.get(&program(constant)).unwrap();
        }
        assert_eq!(cache.misses, 3 * MOST_PROGRAMS.get() as u64 + 1);
        assert_eq!(cache.programs.len(), MOST_PROGRAMS.get());
    }
}
