//! What a run tells of injected faults: where they can go, and why one came to nothing.

use reprise_bytecode::{Bci, Inst, Pattern};
use reprise_dump::agent::DumpStep;
use reprise_dump::say;
use reprise_harness::error::Exit;
use reprise_jit::Runs;
use reprise_jit::fault::{Kind, Miscompile, Place};
use reprise_stack::Installed;
use reprise_vm::Tier;
use reprise_vm::engine::Engine;
use reprise_vm::injection::Injection;
use std::io::Write;
use strum::{EnumMessage, IntoEnumIterator, VariantNames};

pub fn list_places() -> Exit {
    let mut out = std::io::stdout().lock();
    writeln!(out, "--crash-in PLACE[:METHOD] crashes")?;
    for place in Place::iter() {
        let name = if let Place::Pass(_) = place { "PASS".into() } else { place.to_string() };
        writeln!(out, "  {name:10} {}", place.get_documentation().unwrap_or_default())?;
    }
    writeln!(out, "\nA place in the compiler may wait for an instruction: lower/div:Fib.fib")?;
    writeln!(out, "dump/STEP picks another step of the dump: {}", DumpStep::VARIANTS.join(", "))?;
    writeln!(out, "--crash-kind is one of {}", Kind::VARIANTS.join(", "))?;
    writeln!(out, "\n--miscompile-in PLACE:METHOD plants wrong code")?;
    for place in Miscompile::places() {
        writeln!(out, "  {place:10} {}", place.get_documentation().unwrap_or_default())?;
    }
    writeln!(out, "--miscompile-in PLACE@N:METHOD plants it in instruction N alone, counted from 0")?;
    for place in Miscompile::places_at(Bci::ENTRY) {
        writeln!(
            out,
            "  {:10} {}",
            place.to_string().replace("@0", "@N"),
            place.get_documentation().unwrap_or_default()
        )?;
    }
    writeln!(
        out,
        "--miscompile-in hidden-CODE plants one of those without showing where; `vm homework` makes the code"
    )?;
    Ok(0)
}

/// At the end of a run, says which faults did not fire.
pub fn report_misses(engine: &Engine) {
    for injection in engine.config.faults.iter().filter(|injection| injection.is_to_come()) {
        say(format_args!("the fault `--crash-in {}` never fired: {}", injection.spec, cause(injection, engine)));
    }
    for (how, methods) in &engine.config.miscompiles {
        if !is_planted(*how, methods, engine) {
            let lack = match how {
                Miscompile::Ilgen | Miscompile::Clif | Miscompile::Optimize | Miscompile::Emit => {
                    "was compiled; try `--tier warm`, or `--sync`"
                }
                Miscompile::Inline => "was inlined; try `--tier hot`",
                Miscompile::Guard | Miscompile::Deopt => "was compiled with a guard",
                Miscompile::StackMap => "was compiled with a reference that lives across a call or an allocation",
                Miscompile::Barrier => "was compiled with a store of a reference in an object",
                Miscompile::IlgenAt(_) => "was compiled that computes or loads a number at that index",
                Miscompile::ClifAt(_) | Miscompile::OptimizeAt(_) => {
                    "was compiled with an operation on two numbers at that index"
                }
                Miscompile::Hidden(_) => "is in this program; check the code",
            };
            say(format_args!("the fault `--miscompile-in {how}:{methods}` was never planted: no such method {lack}"));
        }
    }
}

/// To say that a hidden one was not compiled would give away where it is. So for that it is enough to be in the program.
fn is_planted(how: Miscompile, methods: &Pattern, engine: &Engine) -> bool {
    if let Miscompile::Hidden(_) = how {
        return how.in_program(&engine.program).is_some();
    }
    let reaches_baseline = matches!(how, Miscompile::StackMap | Miscompile::Barrier);
    let mut bodies =
        engine.catalog.bodies().filter(|(_, installed)| reaches_baseline || !installed.request.is_baseline());
    bodies.any(|(_, installed)| could_hold(installed, how, methods, engine))
}

/// Whether the body has the part of such a method that this miscompile spoils.
fn could_hold(
    Installed { request, body, .. }: &Installed,
    how: Miscompile,
    methods: &Pattern,
    engine: &Engine,
) -> bool {
    let matches = |method| methods.matches(engine.program.declarations(), method);
    match how {
        Miscompile::Ilgen | Miscompile::Clif | Miscompile::Optimize | Miscompile::Emit => {
            body.scopes.iter().any(|scope| matches(scope.method))
        }
        Miscompile::IlgenAt(_) | Miscompile::ClifAt(_) | Miscompile::OptimizeAt(_) => {
            let fits = |method| engine.program.code(method).is_some_and(|code| how.fits(code));
            body.scopes.iter().any(|scope| matches(scope.method) && fits(scope.method))
        }
        Miscompile::Hidden(_) => false,
        Miscompile::Inline => body.scopes[1..].iter().any(|scope| matches(scope.method)),
        // A guard that is dropped leaves no exit in the body.
        Miscompile::Guard => {
            body.scopes.iter().any(|scope| matches(scope.method))
                && reprise_jit::decisions(request)
                    .iter()
                    .any(|decision| decision.speculates() && matches(decision.method))
        }
        Miscompile::Deopt => body.exits.iter().flat_map(|exit| &exit.frames).any(|frame| matches(frame.method)),
        Miscompile::StackMap => {
            !body.stack_maps.slots.is_empty() && body.scopes.iter().any(|scope| matches(scope.method))
        }
        Miscompile::Barrier => {
            let has_barrier =
                |inst: &Inst| matches!(inst, Inst::Object { op, .. } if op.needs_barrier(&request.declarations));
            request.units.iter().any(|unit| {
                let method = request.method_number(unit.method);
                matches(method) && body.has_code_of(method) && unit.code.insts.iter().any(has_barrier)
            })
        }
    }
}

fn cause(injection: &Injection, engine: &Engine) -> &'static str {
    let place = &injection.fault.place;
    let runs = place.pass().map(|pass| pass.runs);
    let is_left_out = place.pass().is_some_and(|pass| engine.config.defaults.left_out.contains(pass.name));
    match place {
        _ if injection.after > 1 => "the run did not reach that place often enough",
        Place::Dump => "no dump got that far; it needs another fault or event to begin one",
        Place::Host => "no such host function was called",
        Place::Interp => "no such method was interpreted",
        _ if engine.config.tier == Tier::Interp => "`--tier interp` compiles nothing",
        _ if injection.fault.instruction.is_some() => "no such method was compiled with that instruction",
        Place::Osr => "no loop of such a method was entered by OSR; try `--stress`",
        Place::Deopt => "no guard failed in such a method; try `--stress`",
        Place::Baseline => "no such method got a baseline body",
        _ if engine.config.tier == Tier::Profiling && place.is_in_compiler() => {
            "`--tier profiling` uses only the baseline compiler; try `--tier warm`"
        }
        _ if is_left_out => "an option leaves that pass out",
        _ if runs == Some(Runs::InHotBodies) => "no such method was in a hot body; try `--tier hot`",
        _ if engine.config.tier != Tier::Auto => "no such method was compiled and run",
        _ => "no such method was hot enough to be compiled and run; try `--tier warm`",
    }
}
