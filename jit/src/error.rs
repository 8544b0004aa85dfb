//! Why a method has to stay as it is. A crash is not an error: it goes to the dump agent.

use cranelift_codegen::CodegenError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("this CPU needs a library call for one of the instructions")]
    NeedsLibrary,
    #[error("Cranelift refused: {0}")]
    Backend(String),
}

impl From<CodegenError> for Error {
    fn from(error: CodegenError) -> Error {
        match error {
            CodegenError::Verifier(errors) => panic!("the CLIF is invalid: {errors}"),
            other => Error::Backend(other.to_string()),
        }
    }
}
