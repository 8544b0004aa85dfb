//! Runs each stage of the test's one compilation, and finds the first that no longer does what the bytecode does.
//!
//! ```text
//!   bytecode --build--> IR --each pass--> IR --ilgen--> CLIF --egraph--> CLIF --back end--> machine code
//!            '------ our evaluator ------'             '-- Cranelift's interpreter --'       a real VM
//! ```
//!
//! The compiler is known to be faulty, so all this runs on a diagnostic thread, in attempts that survive a crash.

use crate::evaluate::{Activation, Body, ClifBody, Frame, GraphBody, Machine, Outcome, State, Stop, Watcher};
use crate::reduce::draft::{Draft, OnlyBody};
use cranelift_codegen::ir::Function;
use reprise_abi::Level;
use reprise_bytecode::{Bci, MethodId, Program};
use reprise_dump::{Failure, attempt};
use reprise_ir::passes::inline;
use reprise_ir::{BUILD, Graph, PASSES};
use reprise_jit::tuning::Options;
use reprise_jit::{Clif, NoTrace, Request, Snapshot, Target, Unit};
use std::cell::{Cell, RefCell};
use std::time::Duration;

const ATTEMPT_TIME: Duration = Duration::from_secs(20);
/// One instruction of the bytecode can be many of CLIF.
const FUEL_FACTOR: u64 = 200;
/// So many frame states are tried as ways out.
const MOST_FORCED_EXITS: u64 = 1_000;

pub enum Stage {
    /// The builder or a pass, with what shows that it is guilty.
    Ours(&'static str, String),
    Lowering,
    Optimiser,
    /// The optimised CLIF is right. It says whether the body ever called the runtime or another method.
    Later {
        is_self_contained: bool,
    },
    /// The IR is right, and Cranelift's interpreter cannot run the CLIF.
    BelowTheIr,
}

pub struct Stages<'a> {
    pub draft: &'a Draft,
    pub program: &'a Program,
    pub body: OnlyBody,
    pub truth: &'a Outcome,
    pub fuel: u64,
}

/// How a run of the IR went.
struct Evaluated {
    is_right: bool,
    has_deoptimised: bool,
}

impl Stages<'_> {
    pub fn first_wrong(&self) -> Stage {
        let root = self.request(self.body.method);
        let whole = self.evaluate_ir(std::slice::from_ref(&root), None);
        if !whole.is_ok_and(|evaluated| evaluated.is_right) {
            return self.first_wrong_pass(root);
        }
        let Ok(Ok(clif)) = attempt(ATTEMPT_TIME, || reprise_jit::preview_clif(&root)) else { return Stage::Lowering };
        match self.evaluate_clif(&root, &clif, &clif.lowered) {
            Ok((false, _)) => return Stage::Lowering,
            Ok((true, _)) => {}
            Err(_) => return Stage::BelowTheIr,
        }
        match self.evaluate_clif(&root, &clif, &clif.optimised) {
            Ok((false, _)) => Stage::Optimiser,
            Ok((true, activations)) => Stage::Later { is_self_contained: !activations.is_empty() },
            Err(_) => Stage::BelowTheIr,
        }
    }

    /// As the VM makes it for the test, or would for another of its methods.
    pub fn request(&self, method: MethodId) -> Request {
        let mut options = Options::default();
        options.backend.exact_nans = true;
        for (name, value) in self.draft.setup.options.iter().filter_map(|option| option.split_once('=')) {
            options.set(name, value).expect("a VM has taken it");
        }
        let unit = |method: MethodId| {
            let code = self.program.code(method).expect("a unit has code").clone();
            let profile = if self.body.level == Level::Hot { code.profile.clone() } else { Vec::new() };
            let marks = self.draft.methods[method.index()].as_ref().map(|method| method.marks.clone());
            Unit { method, code, profile: profile.into(), marks: marks.unwrap_or_default() }
        };
        let mut request = Request {
            declarations: self.program.declarations().clone(),
            numbering: None,
            units: vec![unit(method)],
            oversized: Vec::new(),
            level: self.body.level,
            osr: if method == self.body.method && self.body.by_osr { self.osr_header() } else { None },
            hooks: false,
            options: Snapshot::of(&options),
            target: Target::host(),
        };
        reprise_jit::gather(&mut request, self.program, 0, &unit);
        request
    }

    fn osr_header(&self) -> Option<Bci> {
        let mut finder = FirstLoop { method: self.body.method, header: None };
        let mut machine = self.machine();
        machine.watcher = Some(&mut finder);
        machine.run_program();
        finder.header
    }

    fn machine<'m>(&'m self) -> Machine<'m> {
        Machine::new(self.program, State::new(self.program), self.fuel.saturating_mul(FUEL_FACTOR))
    }

    /// An inlined method gets a body of its own here too. What is wrong with that is not the inliner's fault.
    fn first_wrong_pass(&self, root: Request) -> Stage {
        let scopes = attempt(ATTEMPT_TIME, || {
            let graph = reprise_jit::preview(&root, &mut NoTrace).graph;
            graph.scopes.iter().map(|scope| scope.method.id()).collect::<Vec<MethodId>>()
        });
        let inlined = scopes.unwrap_or_default().into_iter().filter(|&method| method != self.body.method);
        let mut requests = vec![root];
        requests.extend(inlined.map(|method| self.request(method)));

        let mut steps = vec![BUILD];
        steps.extend(PASSES.iter().map(|pass| pass.name).filter(|name| !requests[0].options.left_out.contains(name)));
        let up_to =
            |index: usize| requests.iter().map(|request| without(request, &steps[index + 1..])).collect::<Vec<_>>();
        for (index, &step) in steps.iter().enumerate() {
            let evaluated = match self.evaluate_ir(&up_to(index), None) {
                Ok(evaluated) if evaluated.is_right => continue,
                Ok(evaluated) => evaluated,
                Err(failure) => {
                    return Stage::Ours(step, format!("the IR is right before {step}, and then: {failure}"));
                }
            };
            // These two make the frame states that other passes only use.
            for maker in (0..index).filter(|&earlier| [BUILD, inline::PASS.name].contains(&steps[earlier])) {
                if evaluated.has_deoptimised && self.has_wrong_frame_state(&up_to(maker)) {
                    let maker = steps[maker];
                    return Stage::Ours(
                        maker,
                        format!("a frame state is wrong after {maker}; it shows when {step} uses it"),
                    );
                }
            }
            if step == BUILD {
                return Stage::Ours(step, "the IR is wrong as soon as it is built".into());
            }
            return Stage::Ours(step, format!("the IR is right before {step}, and wrong after it"));
        }
        Stage::Ours(steps[steps.len() - 1], "the IR is wrong after the last pass".into())
    }

    fn has_wrong_frame_state(&self, requests: &[Request]) -> bool {
        for exit in 0..MOST_FORCED_EXITS {
            match self.evaluate_ir(requests, Some(exit)) {
                Ok(Evaluated { is_right: false, .. }) => return true,
                Ok(Evaluated { has_deoptimised: true, .. }) => {}
                Ok(_) | Err(_) => break,
            }
        }
        false
    }

    fn evaluate_ir(&self, requests: &[Request], forced_exit: Option<u64>) -> Result<Evaluated, Failure> {
        attempt(ATTEMPT_TIME, || {
            let graphs: Vec<Graph> =
                requests.iter().map(|request| reprise_jit::preview(request, &mut NoTrace).graph).collect();
            for graph in &graphs {
                if let Err(problem) = reprise_ir::verify(graph) {
                    panic!("the IR is invalid: {problem}");
                }
            }
            let until_forced_exit = &Cell::new(forced_exit);
            let bodies: Vec<GraphBody> = graphs.iter().map(|graph| GraphBody { graph, until_forced_exit }).collect();
            let mut machine = self.machine();
            machine.bodies = bodies.iter().map(|body| body as &dyn Body).collect();
            let is_right = machine.run_program().as_ref() == Some(self.truth);
            Evaluated { is_right, has_deoptimised: machine.deoptimisations > 0 }
        })
    }

    /// Whether it is right, and its activations that made no call.
    pub fn evaluate_clif(
        &self,
        request: &Request,
        clif: &Clif,
        function: &Function,
    ) -> Result<(bool, Vec<Activation>), Failure> {
        attempt(ATTEMPT_TIME, || {
            let method = self.body.method;
            let body =
                ClifBody { method, osr: request.osr, function, exits: &clif.exits, activations: RefCell::default() };
            let mut machine = self.machine();
            machine.bodies.push(&body);
            (machine.run_program().as_ref() == Some(self.truth), body.activations.take())
        })
    }
}

fn without(request: &Request, passes: &[&'static str]) -> Request {
    let mut options = Options::clone(&request.options);
    options.left_out.extend(passes);
    Request { options: Snapshot::of(&options), ..request.clone() }
}

/// Finds where a method first branches back to.
struct FirstLoop {
    method: MethodId,
    header: Option<Bci>,
}

impl Watcher for FirstLoop {
    fn before(&mut self, _: &Frame, _: u32, _: &State) -> Result<(), Stop> {
        if self.header.is_none() { Ok(()) } else { Err(Stop::GaveUp) }
    }

    fn after(&mut self, bci: Bci, frame: &Frame) {
        if frame.method == self.method && frame.bci <= bci {
            self.header = Some(frame.bci);
        }
    }
}
