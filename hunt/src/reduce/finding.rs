//! What a reduction leaves.

use crate::blame::Step;

pub struct Finding {
    /// The text of a `.bc` test.
    pub test: String,
    pub instructions: usize,
    /// The guilty method, as people are shown it.
    pub method: String,
    pub step: Step,
    /// Lines for people, each as `name: text`.
    pub verdict: String,
    /// A test for Cranelift's own tools.
    pub clif: Option<String>,
}
