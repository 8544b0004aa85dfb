//! A comparison as one JSON document. Scripts read this, so a field is only ever added.

use super::ratio::{CONFIDENCE, NEGLIGIBLE, Ratio, Verdict};
use super::results::{Measurements, Outcome, Results, Row, Time};
use super::sides::Sides;
use serde::Serialize;
use std::io::{self, Write};

const VERSION: u32 = 1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    version: u32,
    sides: &'a Sides<String>,
    confidence: f64,
    runs: usize,
    passed: bool,
    interrupted: bool,
    speed: Option<String>,
    #[serde(flatten)]
    means: Ratios,
    programs: Vec<ProgramEntry<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Ratios {
    run_time: Option<RatioEntry>,
    compile_time: Option<RatioEntry>,
    total_time: Option<RatioEntry>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RatioEntry {
    ratio: f64,
    low: Option<f64>,
    high: Option<f64>,
    verdict: Verdict,
    runs_needed: Option<usize>,
}

#[derive(Serialize)]
struct ProgramEntry<'a> {
    path: String,
    args: &'a [String],
    result: &'static str,
    detail: String,
    #[serde(flatten)]
    measured: Option<MeasuredEntry>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct MeasuredEntry {
    in_mean: bool,
    #[serde(flatten)]
    ratios: Ratios,
    run_milliseconds: Sides<f64>,
    compile_milliseconds: Sides<f64>,
    total_milliseconds: Sides<f64>,
    operations: Sides<u64>,
    code_bytes: Sides<u64>,
    bodies: Sides<u64>,
    deoptimisations: Sides<u64>,
}

pub fn write(out: &mut dyn Write, results: &Results) -> io::Result<()> {
    let document = Document {
        version: VERSION,
        sides: &results.names,
        confidence: CONFIDENCE,
        runs: results.pairs(),
        passed: results.has_passed(),
        interrupted: results.was_interrupted,
        speed: results.speed(),
        means: ratios(|time| results.geometric_mean(time)),
        programs: results.rows.iter().map(|row| program_entry(row, results)).collect(),
    };
    writeln!(out, "{}", serde_json::to_string_pretty(&document)?)
}

fn ratios(ratio_of: impl Fn(Time) -> Option<Ratio>) -> Ratios {
    Ratios {
        run_time: ratio_of(Time::Run).map(ratio_entry),
        compile_time: ratio_of(Time::Compile).map(ratio_entry),
        total_time: ratio_of(Time::Total).map(ratio_entry),
    }
}

fn ratio_entry(ratio: Ratio) -> RatioEntry {
    let interval = ratio.interval();
    let verdict = ratio.verdict();
    RatioEntry {
        ratio: ratio.value(),
        low: interval.map(|interval| interval.low),
        high: interval.map(|interval| interval.high),
        verdict,
        runs_needed: if verdict == Verdict::TooFewRuns { ratio.pairs_to_show(NEGLIGIBLE) } else { None },
    }
}

fn program_entry<'a>(row: &'a Row, results: &Results) -> ProgramEntry<'a> {
    let entry = |result, detail, measured| ProgramEntry {
        path: row.program.path.to_string_lossy().into(),
        args: &row.program.args,
        result,
        detail,
        measured,
    };
    match &row.outcome {
        Outcome::Same(measured) => entry("same", measured.notes.join("\n"), Some(measured_entry(measured, results))),
        Outcome::Differs(how) => entry("differs", how.clone(), None),
        Outcome::Failed(error) => entry("failed", format!("{error:#}"), None),
        Outcome::Skipped(why) => entry("skipped", why.clone(), None),
    }
}

fn measured_entry(measured: &Measurements, results: &Results) -> MeasuredEntry {
    MeasuredEntry {
        in_mean: results.is_in_mean(measured),
        ratios: ratios(|time| measured.ratio(time)),
        run_milliseconds: measured.median_milliseconds(Time::Run),
        compile_milliseconds: measured.median_milliseconds(Time::Compile),
        total_milliseconds: measured.median_milliseconds(Time::Total),
        operations: measured.counts.map(|counts| counts.operations),
        code_bytes: measured.counts.map(|counts| counts.code_bytes),
        bodies: measured.counts.map(|counts| counts.bodies),
        deoptimisations: measured.counts.map(|counts| counts.deoptimisations),
    }
}
