//! Runs a `.wast` script in this process, and sends the test runner a verdict for each assertion.

use super::script_values::{Stop, arguments, check, seen_text};
use super::verdict::{Transfers, Verdict};
use reprise_abi::Trap;
use reprise_bytecode::wasm::{self, Supplied, UNSUPPORTED};
use reprise_bytecode::{Export, Limits, Location, MethodId, Program, References};
use reprise_dump::agent::{self, Settings};
use reprise_harness::child::Channel;
use reprise_harness::error::Exit;
use reprise_vm::config::Config;
use reprise_vm::hosts::{HostSignature, Hosts};
use reprise_vm::runtime::Runtime;
use reprise_vm::{Error, Value};
use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use wast::parser::{self, ParseBuffer};
use wast::token::Id;
use wast::{QuoteWat, Wast, WastDirective, WastExecute, WastInvoke};

/// `channel` is the folder in which the test runner listens.
pub fn run(path: &Path, mut config: Config, channel: &Path) -> Exit {
    let mut verdicts = Channel::connect(channel)?.create_verdicts()?;
    let mut send = |verdict: Verdict| verdicts.write_all((serde_json::to_string(&verdict)? + "\n").as_bytes());
    agent::configure(Settings { owns_process: true, ..Settings::new([]).map_err(anyhow::Error::msg)? })?;
    let bytes = reprise_vm::program::read(path)?;
    let text = reprise_bytecode::decode(&bytes);
    let located = |mut error: wast::Error| {
        error.set_path(path);
        error.set_text(&text);
        error
    };
    let mut lexer = wast::lexer::Lexer::new(&text);
    lexer.allow_confusing_unicode(true);
    let buffer = ParseBuffer::new_with_lexer(lexer).map_err(located)?;
    let directives = parser::parse::<Wast>(&buffer).map_err(located)?.directives;

    // No verdict may depend on whether a compilation lands in time.
    config.sync = true;
    let mut script = Script { config, ..Script::default() };
    let newlines: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    for directive in directives {
        let line = newlines.partition_point(|&newline| newline < directive.span().offset()) + 1;
        let asserts =
            !matches!(directive, WastDirective::Module(_) | WastDirective::Register { .. } | WastDirective::Invoke(_));
        let verdict = match script.directive(directive) {
            Ok(()) | Err(Stop::Unsupported(_)) if !asserts => continue,
            Ok(()) => Verdict::Passed,
            Err(Stop::Unsupported(feature)) => Verdict::Skipped(format!("{UNSUPPORTED}{feature}")),
            Err(stop) => Verdict::Failed(format!("line {line}: {stop}")),
        };
        send(verdict)?;
    }
    send(Verdict::Saw(script.transfers))?;
    Ok(0)
}

type Instance = Result<Rc<Runtime>, Stop>;

#[derive(Default)]
struct Script<'a> {
    config: Config,
    /// The latest is under `None`.
    instances: HashMap<Option<&'a str>, Instance>,
    /// By the name that other modules import them by.
    registered: HashMap<&'a str, Instance>,
    /// The modules whose state might differ if one that imports from them had been in our scope.
    stale: Vec<Rc<Runtime>>,
    /// Each module that imports functions, with one that it has them from.
    links: Vec<(Rc<Runtime>, Rc<Runtime>)>,
    transfers: Transfers,
}

impl<'a> Script<'a> {
    fn directive(&mut self, directive: WastDirective<'a>) -> Result<(), Stop> {
        match directive {
            WastDirective::Module(mut module) => {
                let instance = self.instantiate(module.encode());
                self.instances.insert(module.name().map(|id| id.name()), instance.clone());
                self.instances.insert(None, instance.clone());
                instance.map(drop)
            }
            WastDirective::Register { name, module, .. } => {
                self.registered.insert(name, self.instance(module));
                Ok(())
            }
            WastDirective::Invoke(call) => self.invoke(&call).map(drop),
            WastDirective::AssertReturn { exec, results, .. } => {
                let module = match &exec {
                    WastExecute::Invoke(WastInvoke { module, .. }) | WastExecute::Get { module, .. } => *module,
                    WastExecute::Wat(_) => return self.execute(exec).map(drop),
                };
                let runtime = self.instance(module)?;
                check(&results, &self.execute(exec)?, &runtime)
            }
            WastDirective::AssertTrap { exec, message, .. } => traps(self.execute(exec), message),
            WastDirective::AssertExhaustion { call, message, .. } => traps(self.invoke(&call), message),
            WastDirective::AssertInvalid { module, message, .. }
            | WastDirective::AssertMalformed { module, message, .. } => is_refused(module, message),
            WastDirective::AssertUnlinkable { mut module, message, .. } => match self.instantiate(module.encode()) {
                Err(Stop::Unlinkable(_)) => Ok(()),
                other => other.and(Err(Stop::Wrong(format!("the module links, but should not: {message}")))),
            },
            WastDirective::AssertException { exec, .. } => {
                traps(self.execute(exec), &Trap::UncaughtException.to_string())
            }
            WastDirective::Thread(_) | WastDirective::Wait { .. } => Err(Stop::Unsupported("threads".into())),
            _ => Err(Stop::Unsupported("script commands from after WebAssembly 2.0".into())),
        }
    }

    fn instantiate(&mut self, bytes: Result<Vec<u8>, wast::Error>) -> Instance {
        let bytes = bytes.map_err(|error| Stop::Invalid(error.message()))?;
        let names: BTreeSet<&str> = wasm::imported_modules(&bytes).into_iter().collect();
        let sources: Vec<(&str, Instance)> =
            names.into_iter().filter_map(|name| Some((name, self.fresh(self.registered.get(name)?)))).collect();
        let supplied = import(bytes.clone()).and_then(|_| self.supply(bytes.clone()));
        let linked = supplied.and_then(|program| {
            check_types_can_link(&program, &sources)?;
            Ok((program, hosts(&sources)?))
        });
        if let Err(Stop::Unsupported(_)) = linked {
            self.stale.extend(sources.iter().flat_map(|(_, source)| source).cloned());
        }
        let (program, hosts) = linked?;
        let runtime = Runtime::new(Arc::new(program), "the module", self.config.clone(), hosts);
        let runtime = runtime.map_err(|error| Stop::Unlinkable(error.to_string()))?;
        self.links.extend(sources.into_iter().filter_map(|(_, source)| Some((Rc::clone(&runtime), source.ok()?))));
        runtime.start(None).map(|()| runtime).map_err(stopped)
    }

    /// Gives a valid module the memory, table and globals that it imports from `spectest`.
    fn supply(&self, bytes: Vec<u8>) -> Result<Program, Stop> {
        let refusal = |message: String| reprise_bytecode::Error { message, location: Location::Nowhere };
        let supplied = wasm::import_with(bytes, &|module, name| match (module, name) {
            ("spectest", "memory") => Ok(Supplied::Memory(Limits { min: 1, max: Some(2) })),
            ("spectest", "table") => Ok(Supplied::Table(Limits { min: 10, max: Some(20) })),
            ("spectest", "global_i32") => Ok(Supplied::Constant(666_i32.into())),
            ("spectest", "global_i64") => Ok(Supplied::Constant(666_i64.into())),
            ("spectest", "global_f32") => Ok(Supplied::Constant(666.6_f32.into())),
            ("spectest", "global_f64") => Ok(Supplied::Constant(666.6_f64.into())),
            _ if self.registered.contains_key(module) => Err(refusal(format!("{UNSUPPORTED}linking modules"))),
            _ => Err(refusal(format!("unknown import `{module}.{name}`"))),
        });
        supplied.map_err(|error| match error.message.strip_prefix(UNSUPPORTED) {
            Some(feature) => Stop::Unsupported(feature.into()),
            None => Stop::Unlinkable(error.message),
        })
    }

    fn instance(&self, id: Option<Id>) -> Instance {
        self.fresh(self.instances.get(&id.map(|id| id.name())).ok_or_else(|| Stop::Wrong("no such module".into()))?)
    }

    fn fresh(&self, instance: &Instance) -> Instance {
        let runtime = instance.clone()?;
        if self.is_stale(&runtime) { Err(Stop::Unsupported("linking modules".into())) } else { Ok(runtime) }
    }

    fn is_stale(&self, runtime: &Rc<Runtime>) -> bool {
        self.stale.iter().any(|stale| Rc::ptr_eq(stale, runtime))
            || self.links.iter().any(|(importer, source)| Rc::ptr_eq(importer, runtime) && self.is_stale(source))
    }

    fn execute(&mut self, exec: WastExecute) -> Result<Vec<Value>, Stop> {
        match exec {
            WastExecute::Invoke(call) => self.invoke(&call),
            WastExecute::Wat(mut module) => self.instantiate(module.encode()).map(|_| Vec::new()),
            WastExecute::Get { module, global, .. } => {
                let runtime = self.instance(module)?;
                match runtime.engine.program.export(global) {
                    Some(Export::Global(global)) => Ok(vec![runtime.global(global)]),
                    _ => Err(Stop::Wrong(format!("no global is exported as `{global}`"))),
                }
            }
        }
    }

    fn invoke(&mut self, call: &WastInvoke) -> Result<Vec<Value>, Stop> {
        let runtime = self.instance(call.module)?;
        let Some(Export::Method(method)) = runtime.engine.program.export(call.name) else {
            return Err(Stop::Wrong(format!("no function is exported as `{}`", call.name)));
        };
        let args = arguments(&call.args, &runtime.engine.program.declarations().signature(method).params)?;
        let stats = &runtime.engine.stats;
        let entries_before = stats.osr_entries.get();
        let deoptimisations_before = stats.deoptimisations.get();
        let results = runtime.call(method, &args);
        self.transfers.osr_entries += stats.osr_entries.get() - entries_before;
        self.transfers.deoptimisations += stats.deoptimisations.get() - deoptimisations_before;
        results.map_err(stopped)
    }
}

fn import(bytes: Vec<u8>) -> Result<Program, Stop> {
    wasm::import(bytes).map_err(|error| match error.message.strip_prefix(UNSUPPORTED) {
        Some(feature) => Stop::Unsupported(feature.split(" (").next().unwrap_or(feature).into()),
        None => Stop::Invalid(error.message),
    })
}

/// A module that only a later WebAssembly allows is refused as unsupported, which is a refusal all the same.
fn is_refused(mut module: QuoteWat, message: &str) -> Result<(), Stop> {
    let Ok(bytes) = module.encode() else { return Ok(()) };
    if import(bytes.clone()).is_err() || is_from_before_gc(&bytes, message) {
        return Ok(());
    }
    Err(Stop::Wrong(format!("the module loads, but should not: {message}")))
}

/// Until GC, a constant expression could read only an imported global, and older scripts expect that.
fn is_from_before_gc(module: &[u8], message: &str) -> bool {
    let objection = wasm::objection_without_objects(module);
    message == "unknown global" && objection.is_some_and(|why| why.contains("locally defined global"))
}

/// Each module numbers its own types, so two cannot be linked where those matter.
fn check_types_can_link(program: &Program, sources: &[(&str, Instance)]) -> Result<(), Stop> {
    let has_own_types =
        |program: &Program| program.index_spaces().is_some_and(|spaces| spaces.references == References::All);
    for source in sources.iter().flat_map(|(_, source)| source) {
        if has_own_types(program) || has_own_types(&source.engine.program) {
            return Err(Stop::Unsupported("linking modules".into()));
        }
    }
    Ok(())
}

fn stopped(error: Error) -> Stop {
    match error {
        Error::Trap { message, .. } => Stop::Trap(message),
        Error::Usage(message) if message == EXCEPTION_ACROSS => Stop::Unsupported("linking modules".into()),
        other => Stop::Wrong(other.to_string()),
    }
}

/// Some of the suite's messages add an index to ours, and some stop short of it.
fn traps(result: Result<Vec<Value>, Stop>, expected: &str) -> Result<(), Stop> {
    match result {
        Err(Stop::Trap(seen)) if seen.starts_with(expected) || expected.starts_with(&seen) => Ok(()),
        Err(Stop::Trap(seen)) => Err(Stop::Wrong(format!("expected the trap `{expected}`, seen `{seen}`"))),
        other => Err(Stop::Wrong(format!("expected the trap `{expected}`, seen {}", seen_text(&other?)))),
    }
}

/// What a script's module may import: `spectest`'s functions, which do nothing, and those of registered modules.
/// The VM links no modules, so each of those is a host function that calls into the other's VM.
fn hosts(sources: &[(&str, Instance)]) -> Result<Hosts, Stop> {
    use reprise_vm::Type::{self, F32, F64, I32, I64};
    let mut hosts = Hosts::default();
    for params in [&[] as &[Type], &[I32], &[I64], &[F32], &[F64], &[I32, F32], &[F64, F64]] {
        let name = params.iter().fold("print".to_owned(), |name, ty| format!("{name}_{ty}"));
        let signature = HostSignature { params: params.into(), results: Vec::new() };
        hosts.add("spectest", &name, signature, Box::new(|_, _| Ok(Vec::new())));
    }
    for (module, source) in sources {
        let source = source.clone()?;
        for (name, export) in &source.engine.program.parts().exports {
            if let (Export::Method(method), callee) = (*export, Rc::clone(&source)) {
                let signature = source.engine.program.declarations().signature(method).into();
                hosts.add(module, name, signature, Box::new(move |_, args| call_across(&callee, method, args)));
            }
        }
    }
    Ok(hosts)
}

const EXCEPTION_ACROSS: &str = "an exception cannot pass from one VM to another";

fn call_across(callee: &Runtime, method: MethodId, args: &[Value]) -> Result<Vec<Value>, Error> {
    match callee.call(method, args) {
        Err(Error::Trap { message, .. }) if message.starts_with(&Trap::UncaughtException.to_string()) => {
            Err(Error::Usage(EXCEPTION_ACROSS.into()))
        }
        outcome => outcome,
    }
}
