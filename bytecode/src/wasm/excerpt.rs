//! One function of a module, which can be translated again without the rest.

use super::scope::FEATURES;
use super::translate::translate;
use crate::{Code, Declarations, IndexSpaces, MethodId, limits};
use wasmparser::{BinaryReader, FunctionBody};

/// Translates a body that was valid in its module, and may panic on any other. The result is still to be verified.
pub fn translate_excerpt(
    spaces: &IndexSpaces,
    declared: &Declarations,
    method: MethodId,
    body: &[u8],
) -> Result<Code, String> {
    let body = FunctionBody::new(BinaryReader::new_features(body, 0, FEATURES));
    let locals = count_locals(&body).map_err(|error| error.to_string())?;
    limits::check("registers in a method", locals, limits::REGISTERS)?;
    translate(declared, spaces, method, body, &[], |_, _| Vec::new()).map_err(|error| error.to_string())
}

fn count_locals(body: &FunctionBody) -> wasmparser::Result<usize> {
    let mut total = 0;
    for locals in body.get_locals_reader()? {
        let (count, _) = locals?;
        total += count as usize;
    }
    Ok(total)
}
