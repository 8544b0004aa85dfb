//! What a reduction leaves.

pub struct Finding {
    /// The text of a `.bc` test.
    pub test: String,
    pub instructions: usize,
    /// The guilty method, as people are shown it.
    pub method: String,
    /// A pass's name, or another step of the compiler.
    pub step: String,
    /// Of the first instruction that goes wrong.
    pub mnemonic: Option<&'static str>,
    /// Lines for people, each as `name: text`.
    pub verdict: String,
    /// A test for Cranelift's own tools.
    pub clif: Option<String>,
}
