//! The prepared programs that were used lately.

use std::num::NonZero;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use gpuarr_core::{Program, Result};
use lru::LruCache;
use rustc_hash::FxBuildHasher;

use super::prepare::Prepared;

const MOST_PROGRAMS: NonZero<usize> = NonZero::new(1024).unwrap();

pub struct Cache {
    programs: LruCache<Program, Arc<Prepared>, FxBuildHasher>,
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
            Prepared::new(program).map(Arc::new)
        };
        self.programs.try_get_or_insert_ref(program, prepare).cloned()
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
