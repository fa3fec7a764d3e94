//! Turns plans into CUDA source, then compiles, caches and launches them.
