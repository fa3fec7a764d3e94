//! NVRTC. cudarc's binding always takes the newest version it can find, which an older driver cannot run.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use gpuarr_core::{Error, Result};
use libloading::Library;

use super::library;

type Handle = *mut c_void;
type Texts = *const *const c_char;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type GetBytes = unsafe extern "C" fn(Handle, *mut u8) -> c_int;

/// CUDA 13 dropped the GPUs before this architecture.
const OLDEST_FOR_13: u32 = 75;
/// From this version on, NVRTC can leave out textures and the device runtime, and starts sooner.
const MINIMAL_VERSION: (c_int, c_int) = (12, 4);
/// From this version on, NVRTC keeps a cache of its own unless told not to.
const CACHING_VERSION: (c_int, c_int) = (12, 9);
/// From this version on, the kernels of one source are compiled side by side.
const SPLITTING_VERSION: (c_int, c_int) = (13, 0);

/// Turns CUDA source into machine code for one GPU architecture. It needs no GPU.
pub struct Compiler {
    version: (c_int, c_int),
    options: Vec<CString>,
    create: unsafe extern "C" fn(*mut Handle, *const c_char, *const c_char, c_int, Texts, Texts) -> c_int,
    compile: unsafe extern "C" fn(Handle, c_int, Texts) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    log: (GetSize, GetBytes),
    cubin: (GetSize, GetBytes),
}

impl Compiler {
    /// An NVRTC whose code runs on `architecture` (90 for sm_90) under a driver for CUDA `driver_major`.
    pub fn find(architecture: u32, driver_major: u32) -> Result<Compiler> {
        let majors: &[u32] = if driver_major >= 13 && architecture >= OLDEST_FOR_13 { &[13, 12] } else { &[12] };
        let mut found_any = false;
        let usable = library::candidates("nvrtc", majors).inspect(|_| found_any = true).find_map(|library| {
            // SAFETY: `candidates` loaded NVRTC 12 or 13.
            unsafe { Compiler::bind(library, architecture) }
        });
        usable.ok_or_else(|| Error::Unavailable(why_none(architecture, majors[0], found_any)))
    }

    /// Everything besides the source that decides what [`compile`](Compiler::compile) gives.
    pub fn identity(&self) -> String {
        format!("NVRTC {}.{} {:?}", self.version.0, self.version.1, self.options)
    }

    /// The CUBIN for self-contained source.
    pub fn compile(&self, source: &str) -> Result<Vec<u8>> {
        let failure = |log| Error::Compile { log, listing: listing(source) };
        let text = CString::new(source).map_err(|_| failure("the source contains a NUL byte".into()))?;
        let mut options: Vec<_> = self.options.iter().map(|option| option.as_ptr()).collect();
        if self.version >= SPLITTING_VERSION && source.matches("__global__").count() > 1 {
            options.extend([c"--split-compile=4", c"-Xptxas=--split-compile=4"].map(CStr::as_ptr));
        }
        let mut program = null_mut();
        // SAFETY: the strings outlive the calls, and the program is used only between its creation and destruction.
        unsafe {
            let status = (self.create)(&mut program, text.as_ptr(), c"kernel.cu".as_ptr(), 0, null(), null());
            if status != 0 {
                return Err(failure(format!("NVRTC failed with status {status}")));
            }
            let status = (self.compile)(program, options.len() as c_int, options.as_ptr());
            let cubin = if status == 0 { fetch(program, self.cubin) } else { None };
            let outcome = cubin.ok_or_else(|| {
                let log = fetch(program, self.log).unwrap_or_else(|| format!("NVRTC status {status}").into());
                failure(String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']).into())
            });
            (self.destroy)(&mut program);
            outcome
        }
    }

    /// `None` if the library does not know the architecture.
    ///
    /// # Safety
    /// `library` is NVRTC 12 or 13, whose header declares the signatures used here.
    unsafe fn bind(library: &'static Library, architecture: u32) -> Option<Compiler> {
        type GetNumbers = unsafe extern "C" fn(*mut c_int) -> c_int;
        type GetVersion = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
        // SAFETY: the caller vouches for the signatures, and the library stays loaded.
        unsafe {
            let (mut count, mut version) = (0, (0, 0));
            library.get::<GetVersion>("nvrtcVersion").ok()?(&mut version.0, &mut version.1);
            library.get::<GetNumbers>("nvrtcGetNumSupportedArchs").ok()?(&mut count);
            let mut architectures = vec![0; count as usize];
            library.get::<GetNumbers>("nvrtcGetSupportedArchs").ok()?(architectures.as_mut_ptr());
            architectures.contains(&(architecture as c_int)).then_some(())?;

            // Contracting a * b + c would make fused and unfused results differ.
            let mut options = vec![c"--fmad=false".into(), c"--std=c++17".into(), c"-default-device".into()];
            options.push(CString::new(format!("-arch=sm_{architecture}")).ok()?);
            options.extend((version >= MINIMAL_VERSION).then(|| c"--minimal".into()));
            options.extend((version >= CACHING_VERSION).then(|| c"--no-cache".into()));
            Some(Compiler {
                version,
                options,
                create: *library.get("nvrtcCreateProgram").ok()?,
                compile: *library.get("nvrtcCompileProgram").ok()?,
                destroy: *library.get("nvrtcDestroyProgram").ok()?,
                log: (*library.get("nvrtcGetProgramLogSize").ok()?, *library.get("nvrtcGetProgramLog").ok()?),
                cubin: (*library.get("nvrtcGetCUBINSize").ok()?, *library.get("nvrtcGetCUBIN").ok()?),
            })
        }
    }
}

/// # Safety
/// `program` is live, and the two functions give the size and the bytes of the same output.
unsafe fn fetch(program: Handle, (get_size, get_bytes): (GetSize, GetBytes)) -> Option<Vec<u8>> {
    let mut len = 0;
    // SAFETY: the vector has the size that NVRTC asked for.
    unsafe {
        (get_size(program, &mut len) == 0 && len > 0).then_some(())?;
        let mut bytes = vec![0; len];
        (get_bytes(program, bytes.as_mut_ptr()) == 0).then_some(bytes)
    }
}

fn why_none(architecture: u32, major: u32, found_any: bool) -> String {
    let package = if major == 13 { "nvidia-cuda-nvrtc" } else { "nvidia-cuda-nvrtc-cu12" };
    let fix = format!(
        "install the CUDA {major} toolkit (or the {package} wheel) and set CUDA_PATH to the folder that holds its lib/"
    );
    if found_any {
        format!("the installed NVRTC does not know this GPU (sm_{architecture}): for a current one, {fix}")
    } else if major == 13 || library::candidates("nvrtc", &[13]).next().is_none() {
        format!("NVRTC, which compiles gpuarr's kernels, was not found {}: {fix}", library::SEARCHED)
    } else if architecture < OLDEST_FOR_13 {
        format!("the installed NVRTC 13 no longer supports this GPU (sm_{architecture}): {fix}")
    } else {
        format!("the installed NVRTC 13 is newer than the NVIDIA driver: update the driver to 580 or later, or {fix}")
    }
}

fn listing(source: &str) -> String {
    source.lines().zip(1..).map(|(line, number)| format!("{number:4} | {line}\n")).collect()
}
