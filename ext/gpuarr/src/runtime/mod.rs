//! What every method stands on: the classes, the exceptions and the way into the engine.

pub mod classes;
pub mod device_scopes;
pub mod engine_lock;
pub mod error;
pub mod guard;
pub mod resumable_call;
