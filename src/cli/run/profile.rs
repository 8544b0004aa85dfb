//! Puts names to the samples, and shows them as folded stacks, a flame graph and a table.

use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{Options, TextTruncateDirection};
use reprise_abi::Slot;
use reprise_bytecode::printable;
use reprise_dump::Catalog;
use reprise_dump::sampler::{Entry, Tree};
use reprise_dump::walk::FrameKind;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{BufWriter, Result, Write};
use std::path::Path;

const METHODS_SHOWN: usize = 10;
const GREY: Color = Color { r: 195, g: 195, b: 195 };

/// inferno draws no graph without samples.
const EMPTY_GRAPH: &str =
    r#"<svg xmlns="http://www.w3.org/2000/svg" width="400" height="40"><text x="10" y="25">No samples</text></svg>"#;

#[derive(Clone, Copy)]
pub enum Format {
    Folded,
    Svg,
}

impl Format {
    pub fn of(path: &Path) -> Option<Format> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "folded" => Some(Format::Folded),
            "svg" => Some(Format::Svg),
            _ => None,
        }
    }
}

/// An entry as people see it.
struct Label {
    name: String,
    /// Missing in what is no frame.
    tier: Option<String>,
    inlined: bool,
}

impl Label {
    fn new(entry: Entry, catalog: &Catalog) -> Label {
        let note = |name: String| Label { name, tier: None, inlined: false };
        match entry {
            Entry::Frame { kind, callee, level } => Label {
                name: printable(&catalog.symbols().name(Slot(callee))),
                tier: Some(kind.tier(level)),
                inlined: kind == FrameKind::Inlined,
            },
            Entry::Unknown(problem) => note(format!("[unknown: {problem}]")),
            Entry::Dropped => note("[unknown: profile-full]".into()),
            Entry::Runtime => note("[vm]".into()),
        }
    }

    /// The folded format has no escapes: a semicolon parts two frames, and `# ` begins a comment.
    fn text(&self, format: Format) -> String {
        let name = self.name.replace(';', ",").replace("# ", "#_");
        match (&self.tier, format) {
            (None, _) => name,
            (Some(tier), Format::Svg) if self.inlined => format!("{name}_[{tier}] (inlined)"),
            (Some(tier), _) => format!("{name}_[{tier}]"),
        }
    }

    fn colour(&self) -> Color {
        let (r, g, b) = match self.tier.as_deref() {
            _ if self.inlined => (255, 190, 150),
            Some("hot") => (250, 125, 90),
            Some("profiling") => (205, 165, 235),
            Some("warm") => (250, 215, 100),
            Some("interp") => (135, 185, 240),
            Some("host") => (140, 210, 150),
            _ => return GREY,
        };
        Color { r, g, b }
    }
}

pub struct Profile<'a> {
    tree: &'a Tree,
    labels: HashMap<Entry, Label>,
    source: String,
    rate: u32,
    samples: u64,
}

/// One method's line of the table.
#[derive(Default)]
struct Row<'a> {
    /// The samples in which it is the innermost frame, by tier.
    own: BTreeMap<&'a str, u64>,
    /// The samples in which it is on the stack.
    total: u64,
}

impl<'a> Profile<'a> {
    pub fn new(tree: &'a Tree, catalog: &Catalog, rate: u32) -> Profile<'a> {
        let (mut labels, mut samples) = (HashMap::new(), 0);
        for (stack, count) in tree.stacks() {
            samples += count;
            stack.into_iter().for_each(|entry| _ = labels.entry(entry).or_insert_with(|| Label::new(entry, catalog)));
        }
        Profile { tree, labels, source: printable(&catalog.source), rate, samples }
    }

    pub fn save(&self, path: &Path, format: Format) -> Result<()> {
        let (lines, mut file) = (self.folded(format), BufWriter::new(std::fs::File::create(path)?));
        match format {
            Format::Folded => lines.iter().try_for_each(|line| writeln!(file, "{line}"))?,
            Format::Svg if lines.is_empty() => writeln!(file, "{EMPTY_GRAPH}")?,
            Format::Svg => self.flame_graph(lines, &mut file)?,
        }
        file.flush()
    }

    /// Sorted, with one line for all the stacks that read alike.
    fn folded(&self, format: Format) -> Vec<String> {
        let texts: HashMap<Entry, String> =
            self.labels.iter().map(|(&entry, label)| (entry, label.text(format))).collect();
        let mut counts: BTreeMap<String, u64> = BTreeMap::new();
        for (stack, count) in self.tree.stacks() {
            let frames: Vec<&str> = stack.iter().map(|entry| texts[entry].as_str()).collect();
            *counts.entry(frames.join(";")).or_default() += count;
        }
        counts.into_iter().map(|(stack, count)| format!("{stack} {count}")).collect()
    }

    fn flame_graph(&self, lines: Vec<String>, out: impl Write) -> Result<()> {
        let mut colours = PaletteMap::default();
        self.labels.values().for_each(|label| _ = colours.insert(label.text(Format::Svg), label.colour()));
        // The frame under all others has no name.
        colours.insert("", GREY);
        let mut options = Options::default();
        options.title = format!("{}: {} samples at {} Hz", self.source, self.samples, self.rate);
        options.subtitle =
            Some("blue: interp, yellow: warm, purple: profiling, red: hot, pale red: inlined, green: host".into());
        (options.palette_map, options.bgcolors) = (Some(&mut colours), Some(BackgroundColor::Grey));
        (options.name_type, options.text_truncate_direction) = ("Method:".into(), TextTruncateDirection::Right);
        inferno::flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), out)
    }

    /// Writes a table of the methods with the most samples of their own.
    pub fn summarise(&self, path: &Path, out: &mut impl Write) -> Result<()> {
        let (mut rows, mut unknown): (BTreeMap<&str, Row>, u64) = Default::default();
        for (stack, count) in self.tree.stacks() {
            let labels: Vec<&Label> = stack.iter().map(|entry| &self.labels[entry]).collect();
            let names: BTreeSet<&str> = labels.iter().map(|label| label.name.as_str()).collect();
            names.into_iter().for_each(|name| rows.entry(name).or_default().total += count);
            let Label { name, tier, inlined } = labels[labels.len() - 1];
            let tier = if *inlined { "inlined" } else { tier.as_deref().unwrap_or("runtime") };
            *rows.entry(name).or_default().own.entry(tier).or_default() += count;
            unknown += if matches!(stack[0], Entry::Unknown(_) | Entry::Dropped) { count } else { 0 };
        }
        let (samples, rate, path) = (self.samples, self.rate, path.display());
        writeln!(out, "vm: profile {path}: {samples} samples at {rate} Hz, {unknown} unknown")?;
        if samples == 0 {
            return writeln!(out, "vm: the run was too short for a sample; see --profile-rate");
        }

        let mut rows: Vec<(&str, u64, Row)> =
            rows.into_iter().map(|(name, row)| (name, row.own.values().sum(), row)).collect();
        rows.sort_by_key(|(_, own, row)| Reverse((*own, row.total)));
        rows.truncate(METHODS_SHOWN);
        let width = rows.iter().map(|(name, ..)| name.chars().count()).max().unwrap_or(0).clamp("method".len(), 60);
        let (bold, share) = (anstyle::Style::new().bold(), |part: u64, whole: u64| 100.0 * part as f64 / whole as f64);
        writeln!(out, "{bold}   self   total  {:width$}  tiers of self{bold:#}", "method")?;
        rows.into_iter().try_for_each(|(name, own, row)| {
            let mut tiers: Vec<(&str, u64)> = row.own.into_iter().collect();
            tiers.sort_by_key(|&(_, count)| Reverse(count));
            let tiers: Vec<String> =
                tiers.into_iter().map(|(tier, count)| format!("{tier} {:.1}%", share(count, own))).collect();
            let (own, total) = (share(own, samples), share(row.total, samples));
            writeln!(out, "{}", format!("{own:6.1}% {total:6.1}%  {name:width$}  {}", tiers.join(", ")).trim_end())
        })
    }
}
