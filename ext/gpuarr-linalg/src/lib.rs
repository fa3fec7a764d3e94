//! Dense linear algebra on the CPU, through faer.
