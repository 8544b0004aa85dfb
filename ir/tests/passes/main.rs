//! The tests of the passes. They link no Cranelift, so they build in a moment.

mod files;
mod verifier;
