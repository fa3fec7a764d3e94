//! Runs plans on threads and SIMD.
