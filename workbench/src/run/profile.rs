//! Puts names to the samples, and shows them as folded stacks, a flame graph and a table.

use super::profile_lines::{self, SampledInstructions};
use crate::xml::legal_line;
use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{Options, TextTruncateDirection};
use reprise_abi::Slot;
use reprise_bytecode::Sources;
use reprise_harness::output::Output;
use reprise_harness::terminal::BOLD;
use reprise_stack::Catalog;
use reprise_stack::sampler::{Entry, Tree};
use reprise_stack::walk::FrameKind;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{Result, Write};
use std::path::Path;

const METHODS_SHOWN: usize = 10;
/// Fewer samples than this tell little: a method with a tenth of the time may easily have none.
const ENOUGH_SAMPLES: u64 = 30;
const GREY: Color = Color { r: 195, g: 195, b: 195 };

/// inferno draws no graph without samples.
const EMPTY_GRAPH: &str =
    r#"<svg xmlns="http://www.w3.org/2000/svg" width="400" height="40"><text x="10" y="25">No samples</text></svg>"#;

#[derive(Clone, Copy)]
pub enum Format {
    Folded,
    Svg,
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
                name: legal_line(&catalog.symbols().name(Slot(callee))),
                tier: Some(kind.tier(level)),
                inlined: kind == FrameKind::Inlined,
            },
            Entry::Collector => Label { name: "vm.collect".into(), tier: Some("gc".into()), inlined: false },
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
            Some("gc") => (110, 205, 205),
            _ => return GREY,
        };
        Color { r, g, b }
    }
}

pub struct Profile<'a> {
    tree: &'a Tree,
    labels: HashMap<Entry, Label>,
    instructions: SampledInstructions,
    source: String,
    sources: Sources,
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
        let mut labels = HashMap::new();
        let mut samples = 0;
        for (stack, count) in tree.stacks() {
            samples += count;
            for entry in stack {
                labels.entry(entry).or_insert_with(|| Label::new(entry, catalog));
            }
        }
        let instructions = profile_lines::sampled_instructions(tree, catalog);
        Profile {
            tree,
            labels,
            instructions,
            source: legal_line(&catalog.source),
            sources: catalog.sources(),
            rate,
            samples,
        }
    }

    pub fn save(&self, output: &Output, format: Format) -> anyhow::Result<()> {
        let lines = self.folded(format);
        let mut text = Vec::new();
        match format {
            Format::Folded => lines.iter().try_for_each(|line| writeln!(text, "{line}"))?,
            Format::Svg if lines.is_empty() => writeln!(text, "{EMPTY_GRAPH}")?,
            Format::Svg => self.flame_graph(&lines, &mut text)?,
        }
        output.write(text)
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

    fn flame_graph(&self, lines: &[String], out: impl Write) -> Result<()> {
        let mut colours = PaletteMap::default();
        for label in self.labels.values() {
            colours.insert(label.text(Format::Svg), label.colour());
        }
        // The frame under all others has no name.
        colours.insert("", GREY);
        let mut options = Options::default();
        options.title = format!("{}: {} samples at {} Hz", self.source, self.samples, self.rate);
        if self.samples < ENOUGH_SAMPLES {
            options.title += ", which is too few to go by";
        }
        options.subtitle = Some(
            "blue: interp, yellow: warm, purple: profiling, red: hot, pale red: inlined, green: host, teal: gc".into(),
        );
        options.palette_map = Some(&mut colours);
        options.bgcolors = Some(BackgroundColor::Grey);
        options.name_type = "Method:".into();
        options.text_truncate_direction = TextTruncateDirection::Right;
        inferno::flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), out)
    }

    /// Writes a table of the methods with the most samples of their own, and one of the lines.
    pub fn summarise(&self, path: &Path, out: &mut impl Write) -> Result<()> {
        let mut unknown = 0;
        for (stack, count) in self.tree.stacks() {
            if matches!(stack[0], Entry::Unknown(_) | Entry::Dropped) {
                unknown += count;
            }
        }
        let Profile { samples, rate, .. } = *self;
        let doubt = if (1..ENOUGH_SAMPLES).contains(&samples) { "; too few to go by, see --profile-rate" } else { "" };
        writeln!(out, "vm: profile {}: {samples} samples at {rate} Hz, {unknown} unknown{doubt}", path.display())?;
        if samples == 0 {
            return writeln!(out, "vm: the run was too short for a sample; see --profile-rate");
        }

        let mut rows: Vec<(&str, Row)> = self.rows().into_iter().collect();
        rows.sort_by_key(|(_, row)| Reverse((row.own_samples(), row.total)));
        rows.truncate(METHODS_SHOWN);
        let longest_name = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        let width = longest_name.clamp("method".len(), 60);
        writeln!(out, "{BOLD}   self   total  {:width$}  tiers of self{BOLD:#}", "method")?;
        for (name, row) in rows {
            let own = percent(row.own_samples(), samples);
            let total = percent(row.total, samples);
            let line = format!("{own:6.1}% {total:6.1}%  {name:width$}  {}", row.tiers());
            writeln!(out, "{}", line.trim_end())?;
        }
        profile_lines::summarise(&self.instructions, &self.sources, samples, out)
    }

    /// By the method's name.
    fn rows(&self) -> BTreeMap<&str, Row<'_>> {
        let mut rows: BTreeMap<&str, Row> = BTreeMap::new();
        for (stack, count) in self.tree.stacks() {
            // A recursive method counts once.
            let names: BTreeSet<&str> = stack.iter().map(|entry| self.labels[entry].name.as_str()).collect();
            for name in names {
                rows.entry(name).or_default().total += count;
            }
            let innermost = &self.labels[&stack[stack.len() - 1]];
            let tier = if innermost.inlined { "inlined" } else { innermost.tier.as_deref().unwrap_or("runtime") };
            *rows.entry(&innermost.name).or_default().own.entry(tier).or_default() += count;
        }
        rows
    }
}

impl Row<'_> {
    fn own_samples(&self) -> u64 {
        self.own.values().sum()
    }

    /// `hot 90.0%, interp 10.0%`
    fn tiers(&self) -> String {
        let mut tiers = Vec::from_iter(&self.own);
        tiers.sort_by_key(|&(_, &count)| Reverse(count));
        let shares = tiers.iter().map(|&(tier, &count)| format!("{tier} {:.1}%", percent(count, self.own_samples())));
        shares.collect::<Vec<String>>().join(", ")
    }
}

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole as f64
}
