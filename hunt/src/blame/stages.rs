//! Runs each stage of the test's one compilation, and finds the first that no longer does what the bytecode does.
//!
//! ```text
//!   bytecode --build--> IR --each pass--> IR --ilgen--> CLIF --egraph--> CLIF --back end--> machine code
//!            '------ our evaluator ------'             '-- Cranelift's interpreter --'       a real VM
//! ```
//!
//! The compiler is known to be faulty, so all this runs on a diagnostic thread, in attempts that survive a crash.

use super::rewrites::with_options;
use super::step::{Blame, Step};
use crate::edit::{OnlyBody, TestCase};
use crate::evaluate::{Activation, Body, ClifBody, GraphBody, Machine, State};
use crate::lift::Mismatch;
use crate::shrink::Facts;
use cranelift_codegen::ir::Function;
use reprise_bytecode::{MethodId, Program};
use reprise_dump::{Failure, attempt, on_diagnostic_thread};
use reprise_harness::child::Symptom;
use reprise_ir::passes::inline;
use reprise_ir::{BUILD, Graph, PASSES};
use reprise_jit::{Clif, NoTrace, Phase, Request};
use std::cell::{Cell, RefCell};
use std::time::Duration;

pub const ATTEMPT_TIME: Duration = Duration::from_secs(20);
/// One instruction of the bytecode can be many of CLIF.
const FUEL_FACTOR: u64 = 200;
/// So many frame states are tried as ways out.
const MOST_FORCED_EXITS: u64 = 1_000;

/// Where a compilation first goes wrong.
pub enum Stage {
    /// In a step of ours.
    Ours(Blame),
    /// Our IR is right. Runs may yet single out a part of Cranelift, and `otherwise` is for when they do not.
    Later { evidence: &'static str, otherwise: Blame },
    /// No value is wrong at any stage, and the test needs collections to go wrong.
    Collections,
    /// There is no test that can be evaluated.
    Unknown,
}

pub struct Stages<'a> {
    case: &'a TestCase,
    program: Program,
    body: OnlyBody,
    mismatch: &'a Mismatch,
}

/// How a run of the IR went.
struct Evaluated {
    is_right: bool,
    has_deoptimised: bool,
}

pub fn baseline(request: &Request) -> Option<Blame> {
    let blame = Blame::new(Step::Phase(Phase::Baseline), "the body is from the baseline compiler, which has no passes");
    request.is_baseline().then_some(blame)
}

pub fn first_wrong_stage(case: &TestCase, mismatch: &Mismatch) -> anyhow::Result<Stage> {
    match Stages::new(case, mismatch) {
        Some(stages) => Ok(on_diagnostic_thread(|| stages.first_wrong())?),
        None => Ok(Stage::Unknown),
    }
}

impl<'a> Stages<'a> {
    /// The test must have just one body. The evaluator knows no places, so a trap in the wrong one will not do.
    pub fn new(case: &'a TestCase, mismatch: &'a Mismatch) -> Option<Stages<'a>> {
        if let Symptom::TrapPlace(_) = mismatch.symptom {
            return None;
        }
        Some(Stages { case, program: case.program().ok()?, body: case.setup.body?, mismatch })
    }

    fn first_wrong(&self) -> Stage {
        let root = self.request();
        let needs_collections = !self.case.setup.collector.is_empty();
        if let Some(blame) = baseline(&root) {
            return if needs_collections { Stage::Collections } else { Stage::Ours(blame) };
        }
        let whole = self.evaluate_ir(std::slice::from_ref(&root), None);
        if !whole.is_ok_and(|evaluated| evaluated.is_right) {
            return Stage::Ours(self.first_wrong_pass(root));
        }
        let wrong_lowering = Blame::new(Step::LOWERING, "the IR is right, and the CLIF that we lower it to is wrong");
        let Ok(Ok(clif)) = attempt(ATTEMPT_TIME, || reprise_jit::preview_clif(&root)) else { return Stage::Unknown };
        let lowered = self.evaluate_clif(&root, &clif, &clif.lowered);
        let optimised = self.evaluate_clif(&root, &clif, &clif.optimised);
        match (lowered, optimised) {
            (Ok((false, _)), _) => Stage::Ours(wrong_lowering),
            (_, Ok((true, _)) | Err(_)) if needs_collections => Stage::Collections,
            (Err(_), _) | (_, Err(_)) => Stage::Later {
                evidence: "the IR is right, and Cranelift's interpreter cannot run the CLIF",
                otherwise: Blame::new(Step::LOWERING, "that leaves our lowering and Cranelift's back end"),
            },
            (_, Ok((false, _))) => Stage::Later {
                evidence: "our CLIF is right",
                otherwise: Blame::new(Step::Egraph, "it is wrong after Cranelift's optimiser"),
            },
            (_, Ok((true, self_contained))) => Stage::Later {
                evidence: "the CLIF is right after Cranelift's optimiser, and the machine code goes wrong",
                otherwise: if self_contained.is_empty() || self.body.by_osr {
                    Blame::new(Step::Runtime, "the body needs the runtime, so that or Cranelift's back end is wrong")
                } else {
                    Blame::new(Step::BackEnd, "the body needs nothing of the runtime")
                },
            },
        }
    }

    /// As the VM makes it for the test.
    pub fn request(&self) -> Request {
        let OnlyBody { method, level, by_osr } = self.body;
        let first_loop = Facts::gather(&self.program, self.mismatch.fuel).first_loops.remove(&method);
        self.case.request(&self.program, method, level, if by_osr { first_loop } else { None })
    }

    /// Runs the test with these bodies.
    fn run(&self, bodies: Vec<&dyn Body>) -> Evaluated {
        let fuel = (self.mismatch.fuel + 1).saturating_mul(FUEL_FACTOR);
        let mut machine = Machine::new(&self.program, State::new(&self.program), fuel);
        machine.bodies = bodies;
        let is_right = machine.run_program().is_some_and(|seen| seen.departure(&self.mismatch.truth).is_none());
        Evaluated { is_right, has_deoptimised: machine.deoptimisations > 0 }
    }

    /// An inlined method gets a body of its own here too. What is wrong with that is not the inliner's fault.
    fn first_wrong_pass(&self, root: Request) -> Blame {
        let scopes = attempt(ATTEMPT_TIME, || {
            let graph = reprise_jit::preview(&root, &mut NoTrace).graph;
            graph.scopes.iter().map(|scope| scope.method.id()).collect::<Vec<MethodId>>()
        });
        let inlined = scopes.unwrap_or_default().into_iter().filter(|&method| method != self.body.method);
        let mut requests = vec![root];
        requests.extend(inlined.map(|method| self.case.request(&self.program, method, self.body.level, None)));

        let mut steps = vec![BUILD];
        steps.extend(PASSES.iter().map(|pass| pass.name).filter(|name| !requests[0].options.left_out.contains(name)));
        let up_to = |index: usize| -> Vec<Request> {
            let cut_short = |request| with_options(request, |options| options.left_out.extend(&steps[index + 1..]));
            requests.iter().map(cut_short).collect()
        };
        for (index, &step) in steps.iter().enumerate() {
            let evaluated = match self.evaluate_ir(&up_to(index), None) {
                Ok(evaluated) if evaluated.is_right => continue,
                Ok(evaluated) => evaluated,
                Err(failure) => {
                    return Blame::new(Step::pass(step), format!("the IR is right before {step}, and then: {failure}"));
                }
            };
            // These two make the frame states that other passes only use.
            for maker in (0..index).filter(|&earlier| [BUILD, inline::PASS.name].contains(&steps[earlier])) {
                if evaluated.has_deoptimised && self.has_wrong_frame_state(&up_to(maker)) {
                    let maker = steps[maker];
                    let evidence = format!("a frame state is wrong after {maker}; it shows when {step} uses it");
                    return Blame::new(Step::pass(maker), evidence);
                }
            }
            if step == BUILD {
                return Blame::new(Step::pass(step), "the IR is wrong as soon as it is built");
            }
            return Blame::new(Step::pass(step), format!("the IR is right before {step}, and wrong after it"));
        }
        Blame::new(Step::pass(steps[steps.len() - 1]), "the IR is wrong after the last pass")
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
            self.run(bodies.iter().map(|body| body as &dyn Body).collect())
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
            let mut body = ClifBody {
                method: self.body.method,
                osr: request.osr,
                function,
                exits: &clif.exits,
                allocates_inline: true,
                activations: RefCell::default(),
            };
            let mut is_right = self.run(vec![&body]).is_right;
            let activations = body.activations.take();
            if is_right && !self.program.declarations().classes.is_empty() {
                body.allocates_inline = false;
                is_right = self.run(vec![&body]).is_right;
            }
            (is_right, activations)
        })
    }
}
