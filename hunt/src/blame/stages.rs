//! Runs each stage of the test's one compilation, and finds the first that no longer does what the bytecode does.
//!
//! ```text
//!   bytecode --build--> IR --each pass--> IR --ilgen--> CLIF --egraph--> CLIF --back end--> machine code
//!            '------ our evaluator ------'             '-- Cranelift's interpreter --'       a real VM
//! ```
//!
//! The compiler is known to be faulty, so all this runs on a diagnostic thread, in attempts that survive a crash.

use super::rewrites::{graphs_after, steps, with_options};
use super::step::{Blame, Step};
use crate::edit::{OnlyBody, TestCase};
use crate::evaluate::{Activation, Body, Checked, ClifBody, GraphBody, Machine, State, compare_frame_states};
use crate::lift::Mismatch;
use crate::shrink::Facts;
use cranelift_codegen::ir::Function;
use reprise_bytecode::{MethodId, Program};
use reprise_dump::{Failure, attempt, on_diagnostic_thread};
use reprise_harness::child::Symptom;
use reprise_ir::BUILD;
use reprise_ir::passes::inline;
use reprise_jit::{Clif, NoTrace, Phase, Request};
use std::cell::RefCell;
use std::time::Duration;

pub const ATTEMPT_TIME: Duration = Duration::from_secs(20);
const TIME_PER_FUEL: Duration = Duration::from_micros(20);
/// One instruction of the bytecode can be many of CLIF.
const FUEL_FACTOR: u64 = 200;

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
    /// The test must have just one body.
    pub fn new(case: &'a TestCase, mismatch: &'a Mismatch) -> Option<Stages<'a>> {
        Some(Stages { case, program: case.program().ok()?, body: case.setup.body?, mismatch })
    }

    fn first_wrong(&self) -> Stage {
        let root = self.request();
        let needs_collections = !self.case.setup.collector.is_empty();
        if let Some(blame) = baseline(&root) {
            return if needs_collections { Stage::Collections } else { Stage::Ours(blame) };
        }
        let last_step = steps(&root).pop().expect("the builder always runs");
        let whole = self.evaluate_ir(std::slice::from_ref(&root), last_step);
        if !whole.is_ok_and(|evaluated| evaluated.is_right) {
            return Stage::Ours(self.first_wrong_pass(root));
        }
        if let Symptom::TrapPlace(_) = self.mismatch.symptom {
            let otherwise =
                Blame::new(Step::LOWERING, "that leaves the places that we give to CLIF and to machine code");
            return Stage::Later { evidence: "the IR has the trap in the right place", otherwise };
        }
        let wrong_lowering = Blame::new(Step::LOWERING, "the IR is right, and the CLIF that we lower it to is wrong");
        let Ok(Ok(clif)) = attempt(ATTEMPT_TIME, || reprise_jit::preview_clif(&root)) else { return Stage::Unknown };
        let lowered = self.evaluate_clif(&root, &clif, &clif.lowered);
        let optimised = self.evaluate_clif(&root, &clif, &clif.optimised);
        match (lowered, optimised) {
            (Ok((false, _)), _) => Stage::Ours(wrong_lowering),
            (_, Ok((false, _)))
                if matches!(self.evaluate_clif(&root, &clif, &clif.optimised_warily), Ok((true, _))) =>
            {
                let evidence = "Cranelift's optimiser goes wrong only if it believes the flags of our loads and stores";
                Stage::Ours(Blame::new(Step::LOWERING, evidence))
            }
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

    fn fuel(&self) -> u64 {
        (self.mismatch.fuel + 1).saturating_mul(FUEL_FACTOR)
    }

    /// Fuel is what ends an evaluation. Time runs out only if a pass hangs, however slow the machine is.
    fn time_to_evaluate(&self) -> Duration {
        ATTEMPT_TIME + TIME_PER_FUEL.mul_f64(self.mismatch.fuel as f64)
    }

    /// Runs the test with these bodies.
    fn run(&self, bodies: Vec<&dyn Body>) -> Evaluated {
        let mut machine = Machine::new(&self.program, State::new(&self.program), self.fuel());
        machine.bodies = bodies;
        let mut is_right = machine.run_program().is_some_and(|seen| seen.departure(&self.mismatch.truth).is_none());
        let plain = || {
            let mut plain = Machine::new(&self.program, State::new(&self.program), self.fuel());
            plain.run_program();
            plain
        };
        match self.mismatch.symptom {
            Symptom::TrapState(_) => is_right &= machine.state.agrees_with(&plain().state, &self.program),
            Symptom::TrapPlace(_) => is_right &= machine.trap_stack == plain().trap_stack,
            Symptom::Hang | Symptom::Stderr(_) | Symptom::Other(_) => {}
        }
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

        let steps = steps(&requests[0]);
        for (index, &step) in steps.iter().enumerate() {
            let evaluated = match self.evaluate_ir(&requests, step) {
                Ok(evaluated) if evaluated.is_right => continue,
                Ok(evaluated) => evaluated,
                Err(failure) => {
                    return Blame::new(Step::pass(step), format!("the IR is right before {step}, and then: {failure}"));
                }
            };
            // These two make the frame states that other passes only use.
            for &maker in steps[..index].iter().filter(|earlier| [BUILD, inline::PASS.name].contains(earlier)) {
                if evaluated.has_deoptimised && self.has_wrong_frame_state(&requests, maker) {
                    let evidence = format!("a frame state is wrong after {maker}; it shows when {step} uses it");
                    return Blame::new(Step::pass(maker), evidence);
                }
            }
            if step == inline::PASS.name
                && !self.has_wrong_frame_state(&requests, step)
                && let Some(helper) = self.first_wrong_rewrite(&requests[0], step).filter(|&pass| pass != step)
            {
                return Blame::new(
                    Step::pass(helper),
                    format!("the IR goes wrong as {helper} works on an inlined copy"),
                );
            }
            if step == BUILD {
                return Blame::new(Step::pass(step), "the IR is wrong as soon as it is built");
            }
            return Blame::new(Step::pass(step), format!("the IR is right before {step}, and wrong after it"));
        }
        Blame::new(Step::pass(steps[steps.len() - 1]), "the IR is wrong after the last pass")
    }

    /// The inliner lets other passes work on each copy. This names the pass of the rewrite at which the IR goes wrong.
    fn first_wrong_rewrite(&self, request: &Request, step: &str) -> Option<&'static str> {
        let decisions = attempt(ATTEMPT_TIME, || reprise_jit::decisions(request)).ok()?;
        let is_wrong_with = |rewrites: u32| {
            let limited = with_options(request, |options| options.passes.transform_limit = rewrites);
            !self.evaluate_ir(&[limited], step).is_ok_and(|evaluated| evaluated.is_right)
        };
        decisions.into_iter().find(|decision| decision.number.is_some_and(is_wrong_with)).map(|decision| decision.pass)
    }

    fn has_wrong_frame_state(&self, requests: &[Request], step: &str) -> bool {
        let calls = Vec::from_iter(self.program.entry().map(|entry| (entry, Vec::new())));
        let check = || {
            let graphs = graphs_after(step, requests);
            compare_frame_states(&self.program, &graphs, Checked::AllStates, &calls, self.fuel())
        };
        matches!(attempt(self.time_to_evaluate(), check), Ok(Err(_)))
    }

    /// As it is after this step.
    fn evaluate_ir(&self, requests: &[Request], step: &str) -> Result<Evaluated, Failure> {
        attempt(self.time_to_evaluate(), || {
            let graphs = graphs_after(step, requests);
            for graph in &graphs {
                if let Err(problem) = reprise_ir::verify(graph) {
                    panic!("the IR is invalid: {problem}");
                }
            }
            let bodies: Vec<GraphBody> = graphs.iter().map(|graph| GraphBody { graph, claims: None }).collect();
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
        attempt(self.time_to_evaluate(), || {
            let mut body = ClifBody {
                architecture: request.target.architecture,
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
