//! A whole program that can be edited, with the way in which it is run.

use super::method::{EditableMethod, Line};
use super::setup::{Setup, eager_osr, marking};
use reprise_bytecode::{
    self as bytecode, Callee, Data, Declarations, Element, Export, Global, GlobalId, HOST_MODULE, Import, Inst,
    MethodId, Parts, Program, Signature, SignatureId, StandardHost,
};
use reprise_harness::child::{Launcher, Setting, pattern_for};
use std::sync::Arc;

/// The module of the imports that stand for methods whose code is gone. No VM has it.
const UNRECORDED: &str = "unrecorded";

#[derive(Clone, Default, PartialEq)]
pub struct TestCase {
    /// A method's signature here is only a hint: its [`EditableMethod`] has the last word.
    pub declarations: Declarations,
    pub data: Vec<Data>,
    pub elements: Vec<Element>,
    pub exports: Vec<(String, Export)>,
    pub start: Option<MethodId>,
    pub default_args: Vec<String>,
    /// A host function has none. Any other method without one is a stub.
    pub methods: Vec<Option<EditableMethod>>,
    /// Where a run begins.
    pub entry: Option<MethodId>,
    pub setup: Setup,
}

impl TestCase {
    /// It has no code, data or entry.
    pub fn outline(declarations: &Declarations) -> TestCase {
        TestCase {
            data: vec![Data { at: None, bytes: Vec::new() }; declarations.data.len()],
            elements: vec![Element { at: None, items: Vec::new() }; declarations.elements.len()],
            methods: vec![None; declarations.methods.len()],
            declarations: declarations.clone(),
            ..TestCase::default()
        }
    }

    pub fn copy_of(program: &Program) -> TestCase {
        let Parts { data, elements, exports, start, default_args, .. } = program.parts().clone();
        let entry = program.entry();
        let mut case = TestCase {
            data,
            elements,
            exports,
            start,
            default_args,
            entry,
            ..TestCase::outline(program.declarations())
        };
        for id in program.declarations().method_ids() {
            let Some(code) = program.code(id) else { continue };
            case.method_mut(id).take_code(id, code, &code.profile);
        }
        case
    }

    pub fn instructions(&self) -> usize {
        self.methods.iter().flatten().map(|method| method.lines.len()).sum()
    }

    /// The methods that have code.
    pub fn method_ids(&self) -> Vec<MethodId> {
        self.declarations.method_ids().filter(|id| self.methods[id.index()].is_some()).collect()
    }

    pub fn method(&self, id: MethodId) -> &EditableMethod {
        self.methods[id.index()].as_ref().expect("the method has code")
    }

    pub fn method_mut(&mut self, id: MethodId) -> &mut EditableMethod {
        let Signature { params, results } = self.declarations.signature(id);
        self.methods[id.index()].get_or_insert_with(|| EditableMethod::stub(params, results))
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
    pub fn add_method(&mut self, name: &str, method: EditableMethod) -> MethodId {
        let id = self.declare(name, Signature::new(&method.param_types(), &method.results), None);
        self.methods[id.index()] = Some(method);
        id
    }

    /// Lets a run begin with this method.
    pub fn start_at(&mut self, id: MethodId) {
        let has_start = self.declarations.methods.iter().any(|method| method.name == "_start");
        let entry_name = if has_start { "_start" } else { "main" };
        if self.name(id) != entry_name {
            self.exports.push((entry_name.into(), Export::Method(id)));
        }
        self.entry = Some(id);
    }

    /// Adds an `i32` that starts at zero.
    pub fn add_counter(&mut self, name: &str) -> GlobalId {
        let globals = &mut self.declarations.globals;
        let name = unused_name(name, globals.iter().map(|global| &*global.name));
        globals.push(Global::new(name, 0_i32.into()));
        GlobalId::new(globals.len() - 1)
    }

    /// Takes a method's code away, and leaves a callee that cannot be inlined.
    pub fn make_import(&mut self, id: MethodId) {
        let import = Import { module: UNRECORDED.into(), field: format!("m{}", id.index()) };
        self.declarations.methods[id.index()].import = Some(import);
        self.methods[id.index()] = None;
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
        declare_signatures(&mut declarations, &self.methods);
        for (id, method) in self.declarations.method_ids().zip(&self.methods) {
            let declared = self.declarations.signature(id);
            if let Some(method) = method {
                code.push(Some(method.code()));
            } else {
                let is_host = self.declarations.method(id).import.is_some();
                code.push((!is_host).then(|| EditableMethod::stub(&declared.params, &declared.results).code()));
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
        for options in [&self.setup.options, &self.setup.collector] {
            if !options.is_empty() {
                settings.push(Setting::Options(options.join(",")));
            }
        }
        for id in self.method_ids() {
            settings.extend(marking(&self.declarations.display_name(id), &self.method(id).current_marks()));
        }
        let mut imports = self.declarations.methods.iter().flat_map(|method| &method.import);
        if imports.any(|import| import.module == UNRECORDED) {
            settings.push(Setting::TrappingImports);
        }
        [self.setup.flags.concat(), launcher.spell(&settings)].concat()
    }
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

/// Lets each declaration say what the method's code says.
pub(super) fn declare_signatures(declared: &mut Declarations, methods: &[Option<EditableMethod>]) {
    for (id, method) in declared.method_ids().zip(methods) {
        let Some(method) = method else { continue };
        let signature = Signature::new(&method.param_types(), &method.results);
        if signature != *declared.signature(id) {
            declared.methods[id.index()].signature = intern(declared, signature);
        }
    }
}

pub(super) fn intern(declared: &mut Declarations, signature: Signature) -> SignatureId {
    let is_it = |&id: &SignatureId| declared.signatures[id.index()] == signature && !declared.distinct.contains(&id);
    (0..declared.signatures.len()).map(SignatureId::new).find(is_it).unwrap_or_else(|| {
        declared.signatures.push(signature);
        SignatureId::new(declared.signatures.len() - 1)
    })
}
