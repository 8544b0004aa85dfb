//! From a request to a test case, and back.

use super::case::TestCase;
use super::setup::{Environment, OnlyBody, options_of};
use reprise_abi::Level;
use reprise_bytecode::{Bci, MethodId, Program};
use reprise_jit::tuning::Options;
use reprise_jit::{Request, Snapshot, Target, Unit};
use std::sync::Arc;

impl TestCase {
    /// It has no entry. The callees that the request has no code for are imports, so their calls stay calls.
    pub fn of_request(request: &Request) -> TestCase {
        let mut case = TestCase::outline(&request.declarations);
        for id in request.declarations.method_ids() {
            if let Some(unit) = request.unit(id) {
                let method = case.method_mut(id);
                method.take_code(id, &unit.code, &unit.profile);
                method.take_marks(&unit.marks, &request.declarations.method(id).name, &unit.code);
            } else if request.declarations.method(id).import.is_none() {
                case.make_import(id);
            }
        }
        let root = request.root().method;
        case.method_mut(root).osr_entry = request.osr;
        case.setup.body = Some(OnlyBody { method: root, level: request.level, by_osr: request.osr.is_some() });
        case.setup.options = options_of(request.options.changes());
        if !request.options.backend.exact_nans {
            case.setup.options.push("exact-nans=false".into());
        }
        case.setup.environment = Environment {
            hooks: request.hooks,
            target: Some(request.target.clone()),
            numbering: request.numbering.as_deref().cloned(),
        };
        case
    }

    /// As a VM would make it in a run of the test. `program` is made from this case.
    pub fn request(&self, program: &Program, method: MethodId, level: Level, osr: Option<Bci>) -> Request {
        let mut options = Options::default();
        options.backend.exact_nans = true;
        for (name, value) in self.setup.options.iter().filter_map(|option| option.split_once('=')) {
            options.set(name, value).expect("a VM has taken it");
        }
        let unit = |method: MethodId| {
            let code = program.code(method).expect("a unit has code").clone();
            let profile = if level == Level::Hot { code.profile.clone() } else { Vec::new() };
            let marks = self.methods[method.index()].as_ref().map(|method| method.current_marks());
            Unit { method, code, profile: profile.into(), marks: marks.unwrap_or_default() }
        };
        let Environment { hooks, target, mut numbering } = self.setup.environment.clone();
        if let Some(numbering) = &mut numbering {
            // An edit may have added signatures.
            let unused = numbering.signatures.iter().max().map_or(0, |last| last.saturating_add(1));
            numbering.signatures.resize(program.declarations().signatures.len(), unused);
        }
        let mut request = Request {
            declarations: program.declarations().clone(),
            numbering: numbering.map(Arc::new),
            units: vec![unit(method)],
            oversized: Vec::new(),
            level,
            osr,
            hooks,
            options: Snapshot::of(&options),
            target: target.unwrap_or_else(Target::host),
        };
        if request.check().is_ok() {
            reprise_jit::gather(&mut request, program, 0, &unit);
        }
        request
    }
}
