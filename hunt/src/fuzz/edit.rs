//! Adds instructions to every method of a program.

use reprise_bytecode::{Bci, Code, Inst, MethodId, Parts, Program, Reg, Type};

/// The program with other `parts`, and with each method's code as `edit` leaves it.
pub fn rebuild(
    program: &Program,
    parts: Parts,
    mut edit: impl FnMut(MethodId, &mut Code),
) -> Result<Program, reprise_bytecode::Error> {
    let mut methods = Vec::new();
    for method in program.declarations().method_ids() {
        let mut code = program.code(method).map(|code| Code::clone(code));
        if let Some(code) = &mut code {
            edit(method, code);
        }
        methods.push(code);
    }
    Program::new(parts, methods)
}

pub fn add_register(code: &mut Code, name: &str, ty: Type) -> Reg {
    if !code.reg_names.is_empty() {
        code.reg_names.push(name.into());
    }
    code.regs.push(ty);
    Reg::new(code.regs.len() - 1)
}

/// Puts the instructions that `expand` gives in the place of each one. Their targets are still those of the old code,
/// and come to mean the start of an expansion.
pub fn expand(code: &mut Code, mut expand: impl FnMut(Bci, Inst) -> Vec<Inst>) {
    let mut starts = Vec::new();
    for (bci, inst) in (0..).zip(std::mem::take(&mut code.insts)) {
        starts.push(code.insts.len() as Bci);
        code.insts.extend(expand(bci, inst));
    }
    for target in code.insts.iter_mut().flat_map(Inst::targets_mut) {
        *target = starts[*target as usize];
    }
    code.lines = vec![0; code.insts.len()];
    code.labels.clear();
}
