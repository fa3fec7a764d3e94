//! Loaded kernels: found in memory, else on disk, else compiled.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::hash::{Hash, Hasher};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use cudarc::driver::sys;
use gpuarr_core::{Result, blocking};
use rustc_hash::FxHashMap;

use super::compiler::Compiler;
use super::disk::DiskCache;
use super::driver::{Driver, check};
use super::launcher::Launch;
use super::{Arguments, Grid, lock};
use crate::headers;

/// Past this many, the half that was used longest ago is unloaded.
const MOST_MODULES: usize = 1024;

/// The kernels of one source text.
pub struct Module {
    handle: usize,
    kernels: Vec<Kernel>,
    last_use: AtomicU64,
}

pub struct Kernel {
    driver: &'static Driver,
    handle: usize,
}

/// Records what a key would hash, which identifies it without a copy of its parts.
#[derive(Default)]
struct Spelling(Vec<u8>);

impl Hasher for Spelling {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("a spelling is compared whole")
    }
}

#[derive(Default)]
struct Loaded {
    modules: FxHashMap<Vec<u8>, Arc<Module>>,
    key: Spelling,
    clock: u64,
}

pub struct Modules {
    driver: &'static Driver,
    compiler: Compiler,
    disk: Option<DiskCache>,
    loaded: Mutex<Loaded>,
    loads: AtomicU64,
}

impl Modules {
    pub fn new(driver: &'static Driver) -> Result<Modules> {
        let disk = DiskCache::for_user();
        let compiler = Compiler::proven(driver.platform, disk.as_ref())?;
        Ok(Modules { driver, compiler, disk, loaded: Mutex::default(), loads: 0.into() })
    }

    pub fn loads(&self) -> u64 {
        self.loads.load(Relaxed)
    }

    pub fn get(&self, key: impl Hash, names: &[&CStr], source: impl FnOnce() -> String) -> Result<Arc<Module>> {
        super::driver::ensure_not_forked()?;
        let loaded = &mut *lock(&self.loaded);
        loaded.key.0.clear();
        (names, key).hash(&mut loaded.key);
        loaded.clock += 1;
        let module = match loaded.modules.get(&loaded.key.0) {
            Some(module) => module.clone(),
            None => self.add(loaded, names, &source())?,
        };
        module.last_use.store(loaded.clock, Relaxed);
        Ok(module)
    }

    #[cold]
    fn add(&self, loaded: &mut Loaded, names: &[&CStr], source: &str) -> Result<Arc<Module>> {
        if loaded.modules.len() >= MOST_MODULES {
            self.evict(loaded)?;
        }
        let module = Arc::new(blocking::run(|| self.load(names, &self.code(&headers::expand(source))?))?);
        self.loads.fetch_add(1, Relaxed);
        loaded.modules.insert(loaded.key.0.clone(), module.clone());
        Ok(module)
    }

    fn code(&self, source: &str) -> Result<Vec<u8>> {
        let Some(disk) = &self.disk else { return self.compiler.compile(source) };
        let key = format!("{}\n{source}", self.compiler.identity());
        // A full or read-only disk costs only a compile next time.
        disk.get(&key).map_or_else(|| self.compiler.compile(source).inspect(|code| drop(disk.put(&key, code))), Ok)
    }

    fn load(&self, names: &[&CStr], code: &[u8]) -> Result<Module> {
        const ACTION: &str = "loading a kernel";
        let mut module = null_mut();
        self.driver.stream()?;
        // SAFETY: `code` is a whole CUBIN, from NVRTC or from a cache entry whose checksum matched.
        check(ACTION, unsafe { sys::cuModuleLoadData(&mut module, code.as_ptr().cast()) })?;
        let kernels = names.iter().map(|name| {
            let mut function = null_mut();
            // SAFETY: the module is loaded, and the pointers are to a local and a C string.
            check(ACTION, unsafe { sys::cuModuleGetFunction(&mut function, module, name.as_ptr()) })?;
            Ok(Kernel { driver: self.driver, handle: function as usize })
        });
        // SAFETY: nothing has been launched from the module, and it is not used again.
        let unload = |error| check(ACTION, unsafe { sys::cuModuleUnload(module) }).and(Err(error));
        Ok(Module {
            handle: module as usize,
            kernels: kernels.collect::<Result<_>>().or_else(unload)?,
            last_use: 0.into(),
        })
    }

    fn evict(&self, loaded: &mut Loaded) -> Result<()> {
        self.driver.synchronize()?;
        let mut uses: Vec<u64> = loaded.modules.values().map(|module| module.last_use.load(Relaxed)).collect();
        let median = *uses.select_nth_unstable(loaded.modules.len() / 2).1;
        let stale = loaded
            .modules
            .extract_if(|_, module| module.last_use.load(Relaxed) < median && Arc::strong_count(module) == 1);
        let handles: Vec<usize> = stale.map(|(_, module)| module.handle).collect();
        blocking::run(|| {
            // An idle stream was not asked, so this thread may not have the context yet.
            self.driver.stream()?;
            // SAFETY: the stream is idle, and the last reference to each module is gone.
            handles
                .iter()
                .try_for_each(|&handle| check("unloading a kernel", unsafe { sys::cuModuleUnload(handle as _) }))
        })
    }
}

impl Module {
    /// The kernel at this position in the list of names that the module was loaded with.
    pub fn kernel(&self, position: usize) -> &Kernel {
        &self.kernels[position]
    }
}

impl Kernel {
    /// Queues the kernel. A fault while it runs is reported by a later call.
    pub fn launch(&self, grid: Grid, arguments: &Arguments) -> Result<()> {
        self.driver.queue(&Launch { function: self.handle, grid, arguments: arguments.bytes() })
    }
}
