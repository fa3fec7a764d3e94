//! Hints that keep the memory bus busy and the caches clean.

use std::ptr;

pub const LINE: usize = 64;

/// Work that touches more than this leaves nothing useful in the caches, so its results go around them. That also
/// saves reading each line before it is overwritten.
pub const STREAMED_BYTES: usize = 24 << 20;

/// How far ahead of itself a loop asks for memory. Left alone, the processor stops fetching whenever the loop pauses.
pub const AHEAD: usize = 4096;

/// Asks for the lines that hold `bytes` bytes. Any address will do.
#[inline(always)]
pub fn prefetch(address: usize, bytes: usize) {
    for offset in (0..bytes).step_by(LINE) {
        let line = address.wrapping_add(offset) as *const i8;
        // SAFETY: a prefetch never faults.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line);
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("prfm pldl1keep, [{}]", in(reg) line, options(nostack, preserves_flags, readonly));
        }
    }
}

/// Permission to write around the caches. Dropping it makes those writes visible to other threads.
pub struct Streaming(());

impl Streaming {
    /// ARM cores notice by themselves when whole lines are being overwritten.
    pub fn when(worthwhile: bool) -> Option<Streaming> {
        (worthwhile && cfg!(target_arch = "x86_64")).then(|| Streaming(()))
    }

    /// # Safety
    /// The ranges are valid and disjoint, and nothing touches `to` again before this is dropped.
    #[inline]
    pub unsafe fn copy(&self, from: *const u8, to: *mut u8, bytes: usize) {
        let head = to.align_offset(LINE).min(bytes);
        let end = head + (bytes - head) / LINE * LINE;
        // SAFETY: the three parts divide the caller's ranges, and the middle one is whole lines of `to`.
        unsafe {
            if head > 0 {
                ptr::copy_nonoverlapping(from, to, head);
            }
            stream_lines(from.add(head), to.add(head), end - head);
            if end < bytes {
                ptr::copy_nonoverlapping(from.add(end), to.add(end), bytes - end);
            }
        }
    }
}

impl Drop for Streaming {
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE.
        unsafe {
            std::arch::x86_64::_mm_sfence()
        };
    }
}

/// # Safety
/// The ranges are valid and disjoint, and `to` is whole lines.
#[inline]
unsafe fn stream_lines(from: *const u8, to: *mut u8, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    {
        use crate::simd::Isa;
        use std::arch::x86_64::*;
        macro_rules! stream {
            ($feature:literal, $vector:ty, $store:ident) => {{
                #[target_feature(enable = $feature)]
                unsafe fn run(from: *const $vector, to: *mut $vector, bytes: usize) {
                    for index in 0..bytes / size_of::<$vector>() {
                        // SAFETY: the vector lies in both ranges, and is aligned in `to`.
                        unsafe { $store(to.add(index), from.add(index).read_unaligned()) }
                    }
                }
                // SAFETY: `Isa::best` detected the feature, and the caller vouches for the ranges.
                unsafe { run(from.cast(), to.cast(), bytes) }
            }};
        }
        match Isa::best() {
            Isa::Baseline => stream!("sse2", __m128i, _mm_stream_si128),
            Isa::Avx2 => stream!("avx", __m256i, _mm256_stream_si256),
            Isa::Avx512 => stream!("avx512f", __m512i, _mm512_stream_si512),
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SAFETY: the caller vouches for the ranges.
    unsafe {
        ptr::copy_nonoverlapping(from, to, bytes)
    };
}
