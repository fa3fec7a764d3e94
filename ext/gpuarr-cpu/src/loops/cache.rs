//! The prepared programs that were used lately.

use std::mem;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use gpuarr_core::{Program, Result};
use rustc_hash::FxHashMap;

use super::prepare::Prepared;

/// Programs per generation. One that goes unused for a whole generation is forgotten.
const GENERATION: usize = 512;

#[derive(Default)]
pub struct Cache {
    young: FxHashMap<Program, Arc<Prepared>>,
    old: FxHashMap<Program, Arc<Prepared>>,
    pub misses: u64,
}

impl Cache {
    pub fn shared() -> MutexGuard<'static, Cache> {
        static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
        CACHE.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&mut self, program: &Program) -> Result<Arc<Prepared>> {
        if let Some(prepared) = self.young.get(program) {
            return Ok(Arc::clone(prepared));
        }
        let prepared = match self.old.remove(program) {
            Some(prepared) => prepared,
            None => {
                self.misses += 1;
                Arc::new(Prepared::new(program)?)
            }
        };
        if self.young.len() == GENERATION {
            self.old = mem::take(&mut self.young);
        }
        self.young.insert(program.clone(), Arc::clone(&prepared));
        Ok(prepared)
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
        for constant in 1..=5 * GENERATION {
            cache.get(&program(0)).unwrap();
            cache.get(&program(constant)).unwrap();
        }
        assert_eq!(cache.misses, 5 * GENERATION as u64 + 1);
        assert!(cache.young.len() + cache.old.len() <= 2 * GENERATION);
    }
}
