//! The sampling profiler.
