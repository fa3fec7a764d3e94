//! Arrays, deferred expressions, fusion and placement.
