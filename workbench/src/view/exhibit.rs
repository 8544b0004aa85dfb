//! All that the page shows of one compilation.

use super::graph;
use super::listing::{Language, Listing};
use super::plan::{self, Decision, Profile};
use super::summary::{Brief, Record};
use reprise_bytecode::text::CodePrinter;
use reprise_dump::format::{Compilation, Dump, Node, Original};
use reprise_dump::rerun::replay;
use reprise_jit::{Detail, Stage, disassemble};
use serde::Serialize;
use std::borrow::Cow;
use std::time::Duration;

/// The time that the viewer gives a compilation of its own.
const REPLAY_TIME: Duration = Duration::from_secs(10);

/// The passes that are code, in order.
const STEPS: [(Stage, Language); 8] = [
    (Stage::Ilgen, Language::Clif),
    (Stage::UnreachableCode, Language::Clif),
    (Stage::ConstantPhis, Language::Clif),
    (Stage::Egraph, Language::Clif),
    (Stage::Lower, Language::Vcode),
    (Stage::Regalloc, Language::Vcode),
    (Stage::Disassembly, Language::Assembly),
    (Stage::AllocatorLog, Language::Text),
];

#[derive(Serialize)]
pub struct Exhibit {
    /// The bytecode, then the code after each pass.
    listings: Vec<Listing>,
    decisions: Vec<Decision>,
    profiles: Vec<Profile>,
    options: Vec<Setting>,
    target: String,
    /// What a reader must know before trusting the listings.
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Setting {
    name: String,
    value: String,
    /// The value for the VM as a whole.
    default: String,
    meaning: &'static str,
}

/// The text of each pass, by name.
struct Passes<'a>(Vec<(&'a str, Cow<'a, str>)>);

impl Passes<'_> {
    fn get(&self, pass: Stage) -> Option<&str> {
        self.0.iter().find(|(name, _)| *name == pass.name()).map(|(_, text)| &**text)
    }
}

impl Exhibit {
    /// Passes that the dump lacks are made by a replay, until they have used up `room` bytes.
    pub fn new(dump: &Dump, record: &Record, room: &mut usize) -> Exhibit {
        let mut notes = Vec::new();
        let compilation = dump.compilation(record.request).inspect_err(|error| notes.push(error.to_string())).ok();
        let passes = passes(record, compilation.as_ref(), room, &mut notes);
        let request = compilation.as_ref().map(|compilation| &compilation.request);

        let mut listings = vec![bytecode(&passes, compilation.as_ref())];
        let step = |&(pass, language): &(Stage, _)| Some(Listing::new(pass.name(), language, passes.get(pass)?));
        listings.extend(STEPS.iter().filter_map(step));
        if let Some(remains) = record.remains {
            add_remains(remains, &mut listings);
        }
        if let Some(Original::Body { code, .. }) = compilation.as_ref().map(|compilation| &compilation.original) {
            add_installed(code, &mut listings);
        }
        for index in 1..listings.len() {
            let (before, after) = listings.split_at_mut(index);
            after[0].compare_with(&before[index - 1]);
        }
        Exhibit {
            listings,
            decisions: plan::decisions(passes.get(Stage::Plan).unwrap_or_default()),
            profiles: plan::profiles(passes.get(Stage::Profile).unwrap_or_default(), request),
            options: options(dump, record.request),
            target: record.request.get("target").unwrap_or_default().into(),
            notes,
        }
    }
}

fn passes<'a>(
    record: &Record<'a>,
    compilation: Option<&Compilation>,
    room: &mut usize,
    notes: &mut Vec<String>,
) -> Passes<'a> {
    let nodes = || record.recompilation.into_iter().flat_map(|node| node.all("pass"));
    let recorded = Passes(nodes().filter_map(|node| Some((node.get("name")?, node.text.as_str().into()))).collect());
    let brief = Brief::of(record);
    let finished = brief.result.as_ref().is_some_and(|result| result != "timeout");
    let in_detail = match brief.crashed.as_deref() {
        Some("inline" | "ilgen") => recorded.get(Stage::Bytecode).is_some(),
        Some(_) => recorded.get(Stage::Ilgen).is_some(),
        None => recorded.get(Stage::Ilgen).and(recorded.get(Stage::Disassembly)).is_some(),
    };
    // A re-run that went another way is evidence, which a replay must not replace.
    if finished && (!brief.faithful || in_detail && nodes().all(|node| node.get("cut").is_none())) {
        return recorded;
    }
    let hangs = |compilation: &&Compilation| matches!(&compilation.original, Original::Crash(how) if how.is_hang());
    let replayed = compilation
        .filter(|compilation| *room > 0 && !hangs(compilation))
        .and_then(|compilation| replay(compilation, Detail::Full, REPLAY_TIME).ok());
    match replayed {
        Some(replayed) if replayed.verdict.outcome.is_faithful() => {
            *room = room.saturating_sub(replayed.passes.iter().map(|(_, text)| text.len()).sum());
            notes.push(format!("The dump lacks some passes, so these are from a replay: {}.", replayed.verdict));
            return Passes(replayed.passes.into_iter().map(|(pass, text)| (pass.name(), text.into())).collect());
        }
        Some(replayed) => notes.push(format!("The dump lacks some passes, and a replay gave: {}.", replayed.verdict)),
        None => notes.push(format!("Some passes may be missing. Try `vm replay DUMP --request {} --trace`.", brief.id)),
    }
    recorded
}

/// The method, then each inlined copy of another.
fn bytecode(passes: &Passes, compilation: Option<&Compilation>) -> Listing {
    let root = compilation.map(|compilation| (&compilation.request.declarations, compilation.request.root()));
    let printed =
        || root.map(|(declared, unit)| CodePrinter::new(declared, unit.method, &unit.code).numbered(0).to_string());
    let own = passes.get(Stage::Bytecode).map(String::from).or_else(printed).unwrap_or_default();
    let text = own + passes.get(Stage::Inlined).unwrap_or_default();
    let mut listing = Listing::new(Stage::Bytecode.name(), Language::Bytecode, &text);
    listing.blocks = root.map(|(_, unit)| graph::of_bytecode(&unit.code, &listing.lines)).unwrap_or_default();
    listing
}

/// The crashed thread's own IR goes after the re-run's, so that any difference between the two shows.
fn add_remains(remains: &Node, listings: &mut Vec<Listing>) {
    if let Some(clif) = remains.child("clif") {
        let place = listings.iter().rposition(|listing| listing.language == Language::Clif).unwrap_or(0) + 1;
        listings.insert(place, Listing::new("crashed-ir", Language::Clif, &clif.text));
    }
    for (element, name) in [("verifier", "verifier"), ("machine", "crashed-machine")] {
        listings.extend(remains.child(element).map(|node| Listing::new(name, Language::Text, &node.text)));
    }
}

/// Adds the code that ran, unless the re-run's disassembly is that very code.
fn add_installed(code: &[u8], listings: &mut Vec<Listing>) {
    let text: String = disassemble(code, &[]).iter().map(|line| format!("{line}\n")).collect();
    let installed = Listing::new("installed", Language::Assembly, &text);
    let recompiled = listings.iter().position(|listing| listing.language == Language::Assembly);
    let same = |other: &Listing| {
        let [ours, theirs] = [&installed, other].map(|listing| listing.lines.iter().map(|line| (line.1, &line.2)));
        ours.eq(theirs)
    };
    if !recompiled.is_some_and(|index| same(&listings[index])) {
        listings.insert(recompiled.map_or(listings.len(), |index| index + 1), installed);
    }
}

/// The options as the dump names them, whether this build knows them or not.
fn options(dump: &Dump, request: &Node) -> Vec<Setting> {
    fn listed(parent: Option<&Node>) -> impl Iterator<Item = (&str, &str)> {
        parent
            .into_iter()
            .flat_map(|node| node.all("option"))
            .filter_map(|node| node.get("name").zip(node.get("value")))
    }
    let known = dump.defaults.settings();
    let setting = |(name, default): (&str, &str)| Setting {
        name: name.into(),
        value: listed(request.child("options")).find(|&(own, _)| own == name).map_or(default, |own| own.1).into(),
        default: default.into(),
        meaning: known.iter().find(|setting| setting.name == name).map_or("", |setting| setting.meaning),
    };
    listed(dump.root.child("defaults")).map(setting).collect()
}
