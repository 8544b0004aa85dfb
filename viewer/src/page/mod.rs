//! A dump, or a whole run, as one HTML page that loads nothing.
//!
//! Text from the dump enters the page only as JSON, and the scripts put it into the document only as text nodes.
//! `types.d.ts` has the types of that JSON.

use super::compilation_view::CompilationView;
use super::fates::Fates;
use super::source_files::{SourceFile, SourceFiles, SourceFolders};
use super::summary::{Summary, records};
use super::timeline::Timeline;
use super::trace::ReplayBudget;
use base64::Engine;
use reprise_dump::format::Dump;
use reprise_workbench::recording::Recording;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::time::{Duration, SystemTime};

const SKELETON: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
/// Each imports only from those before it.
const MODULES: [&str; 28] = [
    include_str!("arch.js"),
    include_str!("dom.js"),
    include_str!("data.js"),
    include_str!("address.js"),
    include_str!("arrow-keys.js"),
    include_str!("split.js"),
    include_str!("colours.js"),
    include_str!("source.js"),
    include_str!("marks.js"),
    include_str!("subject.js"),
    include_str!("pane.js"),
    include_str!("code.js"),
    include_str!("maps.js"),
    include_str!("edits.js"),
    include_str!("diff.js"),
    include_str!("passes.js"),
    include_str!("scale.js"),
    include_str!("guards.js"),
    include_str!("compare.js"),
    include_str!("layout.js"),
    include_str!("graph.js"),
    include_str!("tables.js"),
    include_str!("overview.js"),
    include_str!("collections.js"),
    include_str!("flags.js"),
    include_str!("lane.js"),
    include_str!("timeline.js"),
    include_str!("app.js"),
];

/// Longer JSON is compressed, to about a tenth.
const LONGEST_PLAIN_DATA: usize = 256 << 10;
const LONGEST_PLAIN_PAGE: usize = 4 << 20;
const COMPRESSION_LEVEL: u8 = 3;

/// The samples in one body, by offset.
type Heat = BTreeMap<u32, u64>;

#[derive(Serialize)]
struct Contents<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    /// Whether the page is that of `vm explore`.
    explored: bool,
    /// Those of the whole run.
    samples: u64,
}

/// Returns the source files that the code came from.
pub fn write_page(
    dump: &Dump,
    recording: Option<&Recording>,
    folders: &SourceFolders,
    out: &mut impl Write,
) -> io::Result<Vec<SourceFile>> {
    writeln!(out, "{SKELETON}<style>\n{STYLE}</style>")?;
    let mut data = DataWriter { out, plain_room: LONGEST_PLAIN_PAGE };

    let mut heat = heat_by_body(recording);
    let mut summary = Summary::of(dump);
    for brief in &mut summary.compilations {
        brief.samples = brief.body.and_then(|body| heat.get(&body)).map_or(0, |heat| heat.values().sum());
    }
    let samples = recording.map_or(0, Recording::total);
    data.write("summary", &Contents { summary: &summary, explored: recording.is_some(), samples })?;
    data.write("timeline", &Timeline::of(dump, recording))?;
    data.write("fates", &Fates::of(dump))?;

    // One element each, so that the browser parses only the compilations that are looked at. Where the room for passes
    // does not last for all, it goes to the hottest.
    let records = records(dump);
    let mut order: Vec<usize> = (0..records.len()).collect();
    order.sort_by_key(|&index| Reverse(summary.compilations[index].samples));
    let mut budget = ReplayBudget::new(recording.is_some());
    let mut files = SourceFiles::default();
    for index in order {
        let mut compilation = CompilationView::new(dump, &records[index], &mut budget, &mut files);
        let own_heat = summary.compilations[index].body.and_then(|body| heat.remove(&body)).unwrap_or_default();
        compilation.heat = own_heat.into_iter().collect();
        data.write(&format!("compilation-{index}"), &compilation)?;
    }
    let files = files.read(folders, program_modified(dump));
    data.write("files", &files)?;

    writeln!(out, "<script type=\"module\">")?;
    for module in MODULES {
        write_module(out, module)?;
    }
    writeln!(out, "</script>")?;
    Ok(files)
}

fn program_modified(dump: &Dump) -> Option<SystemTime> {
    let seconds = dump.root.child("vm")?.required("modified").ok()?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds))
}

fn heat_by_body(recording: Option<&Recording>) -> HashMap<usize, Heat> {
    let mut heat: HashMap<usize, Heat> = HashMap::new();
    for sample in recording.iter().flat_map(|recording| &recording.samples) {
        if let Some(code) = sample.code {
            *heat.entry(code.body as usize).or_default().entry(code.offset).or_default() += sample.weight;
        }
    }
    heat
}

/// In the page the modules are one, so their imports go.
fn write_module(out: &mut impl Write, module: &str) -> io::Result<()> {
    let mut is_in_import = false;
    for line in module.lines() {
        if is_in_import || line.starts_with("import ") {
            is_in_import = !line.ends_with(';');
        } else {
            writeln!(out, "{line}")?;
        }
    }
    Ok(())
}

struct DataWriter<'a, W> {
    out: &'a mut W,
    /// How many more bytes may stay uncompressed.
    plain_room: usize,
}

impl<W: Write> DataWriter<'_, W> {
    fn write(&mut self, id: &str, data: &impl Serialize) -> io::Result<()> {
        let json = serde_json::to_string(data)?;
        if json.len() <= LONGEST_PLAIN_DATA.min(self.plain_room) {
            self.plain_room -= json.len();
            // Without `<` nothing can end the element or open a comment in it.
            let json = json.replace('<', "\\u003c");
            return writeln!(self.out, "<script type=\"application/json\" id=\"{id}\">{json}</script>");
        }
        let compressed = miniz_oxide::deflate::compress_to_vec_zlib(json.as_bytes(), COMPRESSION_LEVEL);
        let text = base64::engine::general_purpose::STANDARD.encode(compressed);
        writeln!(self.out, "<script type=\"application/zlib\" id=\"{id}\">{text}</script>")
    }
}
