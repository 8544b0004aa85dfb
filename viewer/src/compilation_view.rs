//! All that the page shows of one compilation.

use crate::estimates;
use crate::graph;
use crate::line::{Language, Line};
use crate::listing::Listing;
use crate::names;
use crate::options::{self, Setting};
use crate::origins::Origins;
use crate::reasons::{Decision, Profile};
use crate::source_files::SourceFiles;
use crate::summary::Record;
use crate::trace::{PassTrace, ReplayBudget, is_baseline};
use reprise_bytecode::text::CodePrinter;
use reprise_dump::format::{Compilation, Dump, Node, Original};
use reprise_jit::{Architecture, PASSES, Phase, Stage, UNCHANGED};
use serde::Serialize;

/// The listings that follow our own IR, in the order in which they are shown.
const BACK_END: [(Stage, Language); 8] = [
    (Stage::Ilgen, Language::Clif),
    (Stage::UnreachableCode, Language::Clif),
    (Stage::ConstantPhis, Language::Clif),
    (Stage::Egraph, Language::Clif),
    (Stage::Lower, Language::Vcode),
    (Stage::Regalloc, Language::Vcode),
    (Stage::Disassembly, Language::Assembly),
    (Stage::AllocatorLog, Language::Text),
];

/// Any other name is that of one of our passes, which this build need not have.
const NOT_IR: [Stage; 5] = [Stage::Bytecode, Stage::Profile, Stage::Plan, Stage::Inlined, Stage::StackMaps];

#[derive(Serialize)]
pub struct CompilationView {
    /// The bytecode, then the code after each pass.
    listings: Vec<Listing>,
    /// The stack maps, if it has any.
    maps: Option<Listing>,
    decisions: Vec<Decision>,
    profiles: Vec<Profile>,
    options: Vec<Setting>,
    target: String,
    /// Whether the baseline compiler made it, which has no IR.
    baseline: bool,
    origins: Origins,
    /// The samples in the body: an offset, and how many.
    pub heat: Vec<(u32, u64)>,
    /// What a reader must know before trusting the listings.
    notes: Vec<String>,
}

impl CompilationView {
    /// Passes that the dump lacks are made by a replay, as far as `budget` lasts.
    pub fn new(dump: &Dump, record: &Record, budget: &mut ReplayBudget, files: &mut SourceFiles) -> CompilationView {
        let mut notes = Vec::new();
        let compilation = dump.compilation(record.request).inspect_err(|error| notes.push(error.to_string())).ok();
        let architecture = compilation.as_ref().map_or(Architecture::UNNAMED, |it| it.request.target.architecture);
        let mut trace = PassTrace::find(record, compilation.as_ref(), budget);

        let mut listings = vec![bytecode(&trace, compilation.as_ref())];
        add_our_passes(&trace, &mut listings);
        for (stage, language) in BACK_END {
            if let Some(text) = trace.text(stage) {
                listings.push(Listing::new(stage.name(), language, text));
            }
        }
        if let Some(stopped) = record.stopped {
            add_stopped(stopped, &mut listings);
        }
        if let Some(Compilation { original: Original::Body { code, .. }, .. }) = &compilation {
            add_installed(code, architecture, &mut listings);
        }
        compare_neighbours(&mut listings, architecture);
        let own_instructions = compilation.as_ref().map_or(0, |it| it.request.root().code.insts.len());
        estimates::mark(&mut listings, &mut trace, own_instructions);

        let origins = match &compilation {
            Some(Compilation { id, request, .. }) => {
                Origins::new(&listings[0].lines, request, &dump.sources(*id), files)
            }
            None => Origins::default(),
        };
        if let Some(compilation) = &compilation {
            names::shorten_in(&mut listings, &compilation.request.declarations);
        }
        let maps = trace.text(Stage::StackMaps).map(|text| Listing::new(Stage::StackMaps.name(), Language::Text, text));
        notes.extend(trace.note);
        CompilationView {
            listings,
            maps,
            decisions: trace.decisions,
            profiles: trace.profiles,
            options: options::settings(dump, record),
            baseline: compilation.as_ref().is_some_and(|compilation| is_baseline(compilation, record)),
            origins,
            heat: Vec::new(),
            target: format!("{architecture} {}", record.request.get("target").unwrap_or_default()),
            notes,
        }
    }
}

/// The method, then each inlined copy of another.
fn bytecode(trace: &PassTrace, compilation: Option<&Compilation>) -> Listing {
    let request = compilation.map(|compilation| &compilation.request);
    let mut text = match (trace.text(Stage::Bytecode), request) {
        (Some(recorded), _) => recorded.to_owned(),
        (None, Some(request)) => {
            let root = request.root();
            CodePrinter::new(&request.declarations, root.method, &root.code).numbered(0).to_string()
        }
        (None, None) => String::new(),
    };
    text += trace.text(Stage::Inlined).unwrap_or_default();
    let mut listing = Listing::new(Stage::Bytecode.name(), Language::Bytecode, &text);
    if let Some(request) = request {
        listing.blocks = graph::of_bytecode(&request.root().code, &listing.lines);
    }
    listing
}

fn add_our_passes(trace: &PassTrace, listings: &mut Vec<Listing>) {
    for (name, text) in &trace.passes {
        let mut others = NOT_IR.into_iter().chain(BACK_END.map(|(stage, _)| stage));
        if others.any(|stage| stage.name() == *name) {
            continue;
        }
        let mut listing =
            if text == UNCHANGED { Listing::unchanged(name) } else { Listing::new(name, Language::Ir, text) };
        listing.meaning = PASSES.iter().find(|pass| pass.name == *name).map(|pass| pass.summary);
        listings.push(listing);
    }
}

/// The crashed thread's own IR and CLIF each go after the re-run's, so that any difference between the two shows.
fn add_stopped(stopped: &Node, listings: &mut Vec<Listing>) {
    if let Some(ir) = stopped.child("ir") {
        let crashed = Listing::new("crashed-ir", Language::Ir, &ir.text);
        let last = listings.iter().rfind(|listing| listing.language == Language::Ir && !listing.unchanged);
        let is_past_it = stopped.child("clif").is_some();
        if !is_past_it || last.is_none_or(|last| !is_same_code(&last.lines, &crashed.lines)) {
            let place = listings.iter().rposition(|listing| listing.language == Language::Ir);
            listings.insert(place.unwrap_or(0) + 1, crashed);
        }
    }
    if let Some(clif) = stopped.child("clif") {
        let last_ir = listings.iter().rposition(|listing| matches!(listing.language, Language::Ir | Language::Clif));
        listings.insert(last_ir.unwrap_or(0) + 1, Listing::new("crashed-clif", Language::Clif, &clif.text));
    }
    // Cranelift prints the allocator's result only once it has emitted the code. Until then there is only the raw one.
    let has_only_raw_allocation = stopped.get("phase") == Some(Phase::Emit.name())
        && listings.iter().all(|listing| listing.name != Stage::Regalloc.name());
    if has_only_raw_allocation && let Some(node) = stopped.child("machine") {
        let mut listing = Listing::new(Stage::Regalloc.name(), Language::Text, &node.text);
        listing.meaning = Some("Assigned real registers. This is its raw result, as the crashed thread held it.");
        listings.push(listing);
        return;
    }
    for (element, name) in [("verifier", "verifier"), ("machine", "crashed-machine")] {
        if let Some(node) = stopped.child(element) {
            listings.push(Listing::new(name, Language::Text, &node.text));
        }
    }
}

/// Adds the code that ran, unless the re-run's disassembly is that very code.
fn add_installed(code: &[u8], architecture: Architecture, listings: &mut Vec<Listing>) {
    let text: String = architecture.disassemble(code, &[]).iter().map(|line| format!("{line}\n")).collect();
    let installed = Listing::new("installed", Language::Assembly, &text);
    match listings.iter().position(|listing| listing.language == Language::Assembly) {
        Some(recompiled) if is_same_code(&listings[recompiled].lines, &installed.lines) => {}
        Some(recompiled) => listings.insert(recompiled + 1, installed),
        None => listings.push(installed),
    }
}

/// Installed code has no sites, so those do not count.
fn is_same_code(a: &[Line], b: &[Line]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.number == b.number && a.text == b.text)
}

fn compare_neighbours(listings: &mut [Listing], architecture: Architecture) {
    let mut changed = listings.iter_mut().filter(|listing| !listing.unchanged);
    let Some(mut before) = changed.next() else { return };
    for listing in changed {
        listing.compare_with(before, architecture);
        before = listing;
    }
}
