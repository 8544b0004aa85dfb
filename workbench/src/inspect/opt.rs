//! Shows what the passes make of a program's methods, without running it. So the only profiles are those that the
//! program states.

use reprise_abi::Level;
use reprise_bytecode::{MethodId, Pattern, printable};
use reprise_harness::error::{Exit, usage};
use reprise_ir::{BUILD, PASSES};
use reprise_jit::{Request, Snapshot, Stage, Target, Trace, UNCHANGED, stated_request};
use reprise_vm::Program;
use reprise_vm::config::Config;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

pub struct Opt {
    pub file: PathBuf,
    /// It gives each method its options.
    pub config: Config,
    pub level: Level,
    pub methods: Option<Pattern>,
    pub listings: Listings,
    pub with_decisions: bool,
}

/// Which IR is printed.
pub enum Listings {
    Last,
    /// The builder counts as a pass.
    AfterPass(String),
    AfterEachPass,
}

impl Opt {
    pub fn execute(&self) -> Exit {
        if let Listings::AfterPass(name) = &self.listings
            && name != BUILD
            && PASSES.iter().all(|pass| pass.name != name)
        {
            return Err(usage(format!("there is no pass `{name}`; `vm passes` lists them")));
        }
        let program = Program::load(&self.file)?;
        let mut patterns = self.config.patterns();
        patterns.extend(self.methods.iter().map(|pattern| ("--methods", pattern)));
        crate::patterns::check(&patterns, &program)?;

        let program = &*program.verified;
        let declarations = program.declarations();
        let mut methods: Vec<MethodId> = declarations.method_ids().collect();
        methods.retain(|&method| program.code(method).is_some());
        if let Some(pattern) = &self.methods {
            methods.retain(|&method| pattern.matches(declarations, method));
        }
        let target = Target::host();
        for (index, method) in methods.into_iter().enumerate() {
            if index > 0 {
                writeln!(io::stdout())?;
            }
            self.show(&self.request(program, method, &target))?;
        }
        Ok(0)
    }

    fn show(&self, request: &Request) -> anyhow::Result<()> {
        if let Listings::AfterPass(name) = &self.listings
            && request.options.left_out.contains(name.as_str())
        {
            return Err(usage(format!("the pass `{name}` is left out, so there is no IR after it")));
        }
        let mut printer = Printer { listings: &self.listings, latest: String::new(), result: Ok(()) };
        let preview = reprise_jit::preview(request, &mut printer);
        printer.result?;
        if let Listings::Last = self.listings {
            io::stdout().write_all(preview.graph.to_string().as_bytes())?;
        }
        if !matches!(self.listings, Listings::AfterPass(_)) {
            show_stack_maps(request)?;
        }
        if self.with_decisions {
            for decision in &preview.decisions {
                writeln!(io::stdout(), "; {}", printable(&decision.to_string()))?;
            }
        }
        Ok(())
    }

    fn request(&self, program: &reprise_bytecode::Program, method: MethodId, target: &Target) -> Request {
        // As for a compilation long after start-up.
        let options = self.config.options(program.declarations(), method, self.level, u32::MAX);
        stated_request(program, method, self.level, Snapshot::of(&options), target.clone())
    }
}

/// Maps name places in the machine code, so it takes the whole compilation to get them.
fn show_stack_maps(request: &Request) -> anyhow::Result<()> {
    let has_references = request.units.iter().any(|unit| unit.code.regs.iter().any(|ty| ty.is_traced()));
    if !has_references {
        return Ok(());
    }
    let mut maps = StackMapsText::default();
    reprise_jit::compile(request, &mut maps)?;
    if !maps.0.is_empty() {
        writeln!(io::stdout(), "; ---- stack maps ----")?;
    }
    for line in maps.0.lines() {
        writeln!(io::stdout(), "; {line}")?;
    }
    Ok(())
}

#[derive(Default)]
struct StackMapsText(String);

impl Trace for StackMapsText {
    fn wants(&self, stage: Stage) -> bool {
        stage == Stage::StackMaps
    }

    fn record(&mut self, _: Stage, text: &dyn Display) {
        self.0 = text.to_string();
    }
}

/// Prints the IR as soon as a pass has ended, so that it is there to see if the verifier or the next pass panics.
struct Printer<'a> {
    listings: &'a Listings,
    /// The IR after the last pass that changed it.
    latest: String,
    result: io::Result<()>,
}

impl Trace for Printer<'_> {
    fn wants(&self, stage: Stage) -> bool {
        matches!(stage, Stage::Ir(_)) && !matches!(self.listings, Listings::Last) && self.result.is_ok()
    }

    fn record(&mut self, stage: Stage, text: &dyn Display) {
        let text = text.to_string();
        if let Listings::AfterEachPass = self.listings {
            self.result = write!(io::stdout(), "; ---- after {stage} ----\n{text}");
        }
        if text != UNCHANGED {
            self.latest = text;
        }
        if let Listings::AfterPass(name) = self.listings
            && name == stage.name()
        {
            self.result = io::stdout().write_all(self.latest.as_bytes());
        }
    }
}
