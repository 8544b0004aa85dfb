//! Translates the stack code of one validated function to register code, in one pass and without recursion.

mod atomic;
mod control;
mod exceptions;
mod objects;
mod operators;
mod stack;
mod state;
mod vector;

pub(super) use state::Translator;

use crate::{Code, Declarations, IndexSpaces, Inst, MethodId, limits};
use wasmparser::FunctionBody;

/// Where `lines` has none for an operator, its offset in the module stands in. `names` is given the numbers of locals and
/// of registers, and names the registers.
pub(super) fn translate(
    declared: &Declarations,
    spaces: &IndexSpaces,
    method: MethodId,
    body: FunctionBody,
    lines: &[u32],
    names: impl FnOnce(usize, usize) -> Vec<String>,
) -> wasmparser::Result<Code> {
    let signature = declared.signature(method);
    let expected_insts = body.as_bytes().len() / 4;
    let mut code = Code { regs: signature.params.clone(), ..Code::default() };
    code.insts.reserve_exact(expected_insts);
    code.lines.reserve_exact(expected_insts);
    for locals in body.get_locals_reader()? {
        let (count, ty) = locals?;
        code.regs.extend(std::iter::repeat_n(spaces.value_type(ty), count as usize));
    }
    let locals = code.regs.len();

    let mut translator = Translator::new(declared, spaces, &signature.results, code);
    translator.open(0, &signature.results, false);
    let mut operators = body.get_operators_reader()?;
    let mut lines = lines.iter();
    // Code that is over a limit is left unfinished, for the verifier to refuse.
    while !operators.eof() && translator.weight <= limits::WEIGHT && translator.code.regs.len() <= limits::REGISTERS {
        translator.line = lines.next().copied().unwrap_or(operators.original_position() as u32);
        operators.visit_operator(&mut translator)?;
    }

    let Translator { mut code, labels, .. } = translator;
    for target in code.insts.iter_mut().flat_map(Inst::targets_mut) {
        *target = labels[target.index()];
    }
    code.insts.shrink_to_fit();
    code.lines.shrink_to_fit();
    code.reg_names = names(locals, code.regs.len());
    Ok(code)
}
