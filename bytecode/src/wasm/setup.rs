//! A module's globals, tables and segments may begin with objects, and only running code can make those. Such a module
//! gets one more method, which does that and then calls the module's own start function.

use super::translate::Translator;
use crate::{
    Builtin, Callee, Code, Declarations, Error, GlobalId, IndexSpaces, Inst, Method, MethodId, Operand, Parts,
    Signature, SignatureId, TableId,
};
use wasmparser::ConstExpr;

/// The first values that are more than constants, in the order of the module.
#[derive(Default)]
pub(super) struct Setup<'a> {
    pub globals: Vec<(GlobalId, ConstExpr<'a>)>,
    /// For all the entries that the table begins with.
    pub tables: Vec<(TableId, ConstExpr<'a>)>,
}

impl Setup<'_> {
    /// Makes the method the program's last and its start, if it has anything to do. Returns its code.
    pub fn finish(
        self,
        declared: &mut Declarations,
        parts: &mut Parts,
        spaces: &IndexSpaces,
    ) -> Result<Option<Code>, Error> {
        if self.globals.is_empty() && self.tables.is_empty() {
            return Ok(None);
        }
        let method = declare(declared);
        let mut translator = Translator::new(declared, spaces, &[], Code::default());
        translator.line = 1;
        for (global, expression) in &self.globals {
            translator.constant_expression(expression)?;
            let value = translator.pop();
            translator.emit(Inst::GlobalSet { global: *global, value });
        }
        for (table, expression) in &self.tables {
            translator.push(number(0));
            translator.constant_expression(expression)?;
            translator.push(number(declared.tables[table.index()].limits.min));
            translator.builtin(Builtin::TableFill, [table.0, 0]);
        }
        // The segments must wait for all that, so they are copied here too.
        for (segment, element) in (0..).zip(&mut parts.elements) {
            let Some((table, at)) = element.at.take() else { continue };
            for operand in [at, 0, element.items.len() as u32] {
                translator.push(number(operand));
            }
            translator.builtin(Builtin::TableInit, [table.0, segment]);
            translator.builtin(Builtin::ElemDrop, [segment, 0]);
        }
        match parts.start.replace(method) {
            Some(start) => translator.tail_call(Callee::Direct(start)),
            None => translator.ret(),
        }
        Ok(Some(translator.code))
    }
}

fn declare(declared: &mut Declarations) -> MethodId {
    let mut name = "setup".to_owned();
    while declared.methods.iter().any(|method| method.name.given() == name) {
        name.push('_');
    }
    let signature = SignatureId::new(declared.signatures.len());
    declared.signatures.push(Signature::default());
    declared.distinct.push(signature);
    declared.methods.push(Method { name: name.into(), signature, import: None });
    MethodId::new(declared.methods.len() - 1)
}

fn number(value: u32) -> Operand {
    Operand::Const((value as i32).into())
}
