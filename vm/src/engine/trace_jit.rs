//! `--trace-jit`: prints the compilations of the bodies that hold a watched method, and says so if there were none.

use super::shared::Shared;
use crate::entrance::Entrance;
use reprise_bytecode::{MethodId, printable};
use reprise_dump::say;
use reprise_jit::{Body, Detail, Request, Stage, Trace};
use reprise_stack::watchdog::excused;
use std::fmt::Display;
use std::io::Write;

/// Compiles, and prints each pass as it goes.
pub fn compile(request: &Request) -> Result<Body, reprise_jit::Error> {
    let title = format!("{} ({})", printable(&request.name()), request.level);
    reprise_jit::compile(request, &mut TextTrace { title })
}

/// Only the finished body tells what was inlined. A second compilation of its request gives the same body, traced.
pub fn show_if_it_inlines_watched(shared: &Shared, request: &Request, body: &Body) {
    let Some(inlined) = watched_in(shared, body) else {
        return;
    };
    excused(|| say(format_args!("--trace-jit: {} is inlined into {}", shared.name(inlined), holder(request))));
    let _ = compile(request);
}

/// At the end of a run, explains why no watched method had a trace of its own.
pub fn explain_silence(shared: &Shared) {
    let Some(pattern) = &shared.config.trace_jit else {
        return;
    };
    let mut holders = Vec::new();
    for (_, installed) in shared.catalog.bodies() {
        if shared.is_watched(installed.request.root().method) {
            return;
        }
        if watched_in(shared, &installed.body).is_some() {
            holders.push(holder(&installed.request));
        }
    }
    if holders.is_empty() {
        say(format_args!("--trace-jit: `{pattern}` was never compiled or inlined; try `--tier warm`, or `--sync`"));
    } else {
        say(format_args!("--trace-jit: `{pattern}` was only inlined, into {}", holders.join(", ")));
    }
}

/// The first watched method that the body holds.
pub fn watched_in(shared: &Shared, body: &Body) -> Option<MethodId> {
    body.scopes.iter().map(|scope| scope.method).find(|&method| shared.is_watched(method))
}

/// `hot Shop.takings (OSR at 1)`
fn holder(request: &Request) -> String {
    format!("{} {}{}", request.level, request.name(), Entrance::from_osr(request.osr).suffix())
}

/// Prints each pass under a heading, to standard error.
struct TextTrace {
    title: String,
}

impl Trace for TextTrace {
    fn wants(&self, stage: Stage) -> bool {
        Detail::Full.shows(stage)
    }

    fn record(&mut self, stage: Stage, text: &dyn Display) {
        let section = format!("=== {}: {stage} ===\n{text}\n", self.title);
        let _ = excused(|| std::io::stderr().write_all(section.as_bytes()));
    }
}
