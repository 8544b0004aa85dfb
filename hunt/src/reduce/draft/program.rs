//! A whole program that can be edited.

use super::method::{Line, Method};
use super::setup::{Setup, eager_osr, marking};
use reprise_bytecode::{
    self as bytecode, Callee, Data, Declarations, Element, Export, HOST_MODULE, Import, Inst, MethodId, Parts, Program,
    Signature, SignatureId, StandardHost, text,
};
use reprise_harness::child::{Launcher, Setting, pattern_for};
use std::collections::BTreeSet;
use std::sync::Arc;

#[derive(Clone, PartialEq)]
pub struct Draft {
    /// A method's signature here is only a hint: its [`Method`] has the last word.
    pub declarations: Declarations,
    pub data: Vec<Data>,
    pub elements: Vec<Element>,
    pub exports: Vec<(String, Export)>,
    pub start: Option<MethodId>,
    pub default_args: Vec<String>,
    /// A host function has none. Any other method without one is a stub.
    pub methods: Vec<Option<Method>>,
    /// Where a run begins.
    pub entry: Option<MethodId>,
    pub setup: Setup,
}

impl Draft {
    /// It has the program's declarations, but no code, data or entry.
    pub fn outline(program: &Program) -> Draft {
        let declarations = Declarations::clone(program.declarations());
        Draft {
            data: vec![Data { at: None, bytes: Vec::new() }; declarations.data.len()],
            elements: vec![Element { at: None, items: Vec::new() }; declarations.elements.len()],
            exports: Vec::new(),
            start: None,
            default_args: Vec::new(),
            methods: vec![None; declarations.methods.len()],
            entry: None,
            setup: Setup::default(),
            declarations,
        }
    }

    pub fn copy_of(program: &Program) -> Draft {
        let Parts { data, elements, exports, start, default_args, .. } = program.parts().clone();
        let entry = program.entry();
        let mut draft = Draft { data, elements, exports, start, default_args, entry, ..Draft::outline(program) };
        for id in program.declarations().method_ids() {
            let Some(code) = program.code(id) else { continue };
            draft.method_mut(id).take_code(id, code, &code.profile);
        }
        draft
    }

    pub fn instructions(&self) -> usize {
        self.methods.iter().flatten().map(|method| method.lines.len()).sum()
    }

    /// The methods that have code.
    pub fn method_ids(&self) -> Vec<MethodId> {
        self.declarations.method_ids().filter(|id| self.methods[id.index()].is_some()).collect()
    }

    pub fn method(&self, id: MethodId) -> &Method {
        self.methods[id.index()].as_ref().expect("the method has code")
    }

    pub fn method_mut(&mut self, id: MethodId) -> &mut Method {
        let Signature { params, results } = self.declarations.signature(id);
        self.methods[id.index()].get_or_insert_with(|| Method::stub(params, results))
    }

    pub fn name(&self, id: MethodId) -> &str {
        &self.declarations.method(id).name
    }

    pub fn lines_mut(&mut self) -> impl Iterator<Item = &mut Line> {
        self.methods.iter_mut().flatten().flat_map(|method| &mut method.lines)
    }

    pub fn calls_to(&mut self, id: MethodId) -> impl Iterator<Item = &mut bytecode::Call> {
        self.lines_mut().filter_map(move |line| match &mut line.inst {
            Inst::Call(call) if call.callee == Callee::Direct(id) => Some(&mut **call),
            _ => None,
        })
    }

    /// If the name is taken, the method gets one like it.
    pub fn add_method(&mut self, name: &str, method: Method) -> MethodId {
        let id = self.declare(name, Signature::new(&method.param_types(), &method.results), None);
        self.methods[id.index()] = Some(method);
        id
    }

    pub fn host(&mut self, host: StandardHost) -> MethodId {
        let import = Some(Import { module: HOST_MODULE.into(), field: host.to_string() });
        match self.declarations.methods.iter().position(|method| method.import == import) {
            Some(index) => MethodId::new(index),
            None => self.declare(&host.to_string(), host.signature(), import),
        }
    }

    fn declare(&mut self, name: &str, signature: Signature, import: Option<Import>) -> MethodId {
        let name = unused_name(name, self.declarations.methods.iter().map(|method| &*method.name));
        let signature = intern(&mut self.declarations, signature);
        self.declarations.methods.push(bytecode::Method { name: name.into(), signature, import });
        self.methods.push(None);
        MethodId::new(self.methods.len() - 1)
    }

    pub fn program(&self) -> Result<Program, bytecode::Error> {
        let mut declarations = self.declarations.clone();
        let mut code = Vec::new();
        for (id, method) in self.declarations.method_ids().zip(&self.methods) {
            let declared = self.declarations.signature(id);
            if let Some(method) = method {
                let signature = Signature::new(&method.param_types(), &method.results);
                if signature != *declared {
                    declarations.methods[id.index()].signature = intern(&mut declarations, signature);
                }
                code.push(Some(method.code()));
            } else {
                let is_host = self.declarations.method(id).import.is_some();
                code.push((!is_host).then(|| Method::stub(&declared.params, &declared.results).code()));
            }
        }
        let parts = Parts {
            declarations: Arc::new(declarations),
            data: self.data.clone(),
            elements: self.elements.clone(),
            exports: self.exports.clone(),
            start: self.start,
            default_args: self.default_args.clone(),
            ..Parts::default()
        };
        Program::new(parts, code)
    }

    /// The words of its `; flags:` line.
    pub fn flags(&self, launcher: &dyn Launcher) -> Vec<String> {
        let mut settings = Vec::new();
        if let Some(body) = self.setup.body {
            settings.push(Setting::CompileOnly(pattern_for(&self.declarations.display_name(body.method))));
            if body.by_osr {
                settings.push(Setting::Options(format!("{},compile-limit=1", eager_osr(body.level))));
            }
        }
        if !self.setup.options.is_empty() {
            settings.push(Setting::Options(self.setup.options.join(",")));
        }
        for id in self.method_ids() {
            settings.extend(marking(&self.declarations.display_name(id), &self.method(id).marks));
        }
        [self.setup.flags.concat(), launcher.spell(&settings)].concat()
    }
}

/// The program as text, without the types that nothing names.
pub fn text_of(program: &Program) -> String {
    let declared = program.declarations();
    let mut named = BTreeSet::new();
    for id in declared.method_ids() {
        named.extend(declared.distinct.iter().find(|&&distinct| distinct == declared.method(id).signature));
        for inst in program.code(id).into_iter().flat_map(|code| &code.insts) {
            if let Inst::Call(call) = inst
                && let Callee::Indirect { signature, .. } = &call.callee
            {
                named.insert(signature);
            }
        }
    }
    // The types follow the line with the version, one on each.
    let is_unnamed_type =
        |line: usize| (1..=declared.signatures.len()).contains(&line) && !named.contains(&SignatureId::new(line - 1));
    let whole = text::print(program).to_string();
    whole.split_inclusive('\n').enumerate().filter(|&(line, _)| !is_unnamed_type(line)).map(|(_, text)| text).collect()
}

pub fn unused_name<'a>(wish: &str, taken: impl Iterator<Item = &'a str> + Clone) -> String {
    let mut name = wish.to_owned();
    let mut number = 1;
    while taken.clone().any(|other| other == name) {
        number += 1;
        name = format!("{wish}{number}");
    }
    name
}

fn intern(declared: &mut Declarations, signature: Signature) -> SignatureId {
    let is_it = |&id: &SignatureId| declared.signatures[id.index()] == signature && !declared.distinct.contains(&id);
    (0..declared.signatures.len()).map(SignatureId::new).find(is_it).unwrap_or_else(|| {
        declared.signatures.push(signature);
        SignatureId::new(declared.signatures.len() - 1)
    })
}
