//! A verdict in words. It names each side by what it is, and the faster one first. "Faster with the options" would be
//! read backwards whenever an option turns something off.

use super::ratio::{Interval, NEGLIGIBLE, Ratio, Verdict};
use super::sides::Sides;
use reprise_vm::config::Config;

/// Names the sides by the values that `options` have on each, as in `inline=true` and `inline=false`.
pub fn names_by_options(base: &Config, options: &[String]) -> Sides<String> {
    let mut settings = base.defaults.settings();
    settings.extend(base.tuning.settings());
    let in_base = |item: &str| {
        let name = item.split_once('=').map_or(item, |(name, _)| name).replace('_', "-");
        match settings.iter().find(|setting| setting.name == name) {
            Some(setting) => format!("{name}={}", setting.value),
            // It is a condition.
            None => item.to_owned(),
        }
    };
    let mut without = Vec::new();
    for spec in options {
        let items: Vec<String> = reprise_dump::agent::split(spec).into_iter().map(in_base).collect();
        without.push(items.join(","));
    }
    Sides { without: without.join(" "), with: options.join(" ") }
}

pub fn names_by_build(options: &[String]) -> Sides<String> {
    let mut with = String::from("this build");
    if !options.is_empty() {
        with += &format!(" with {}", options.join(" "));
    }
    Sides { without: "the other build".into(), with }
}

pub fn in_words(ratio: Ratio, names: &Sides<String>) -> String {
    let Some(Interval { low, high }) = ratio.interval() else {
        return "too few runs: one pair says nothing about the noise".into();
    };
    match ratio.verdict() {
        Verdict::Faster => faster(&names.with, &names.without, Interval { low, high }),
        Verdict::Slower => faster(&names.without, &names.with, Interval { low: 1.0 / high, high: 1.0 / low }),
        Verdict::NoEffect => format!("no effect, within {}%", 100.0 * NEGLIGIBLE),
        Verdict::TooFewRuns => too_few_runs(ratio),
    }
}

/// The verdict on run time. A side that wins there and loses in total time is not simply called faster.
pub fn on_speed(run_time: Ratio, total_time: Option<Ratio>, names: &Sides<String>) -> String {
    let words = in_words(run_time, names);
    let winner_in_total = match total_time.map(Ratio::verdict) {
        Some(Verdict::Faster) if run_time.verdict() != Verdict::Faster => &names.with,
        Some(Verdict::Slower) if run_time.verdict() != Verdict::Slower => &names.without,
        _ => return words,
    };
    format!("{words}; but with loading and compiling, {winner_in_total} is faster")
}

/// `ratio` is the winner's time divided by the loser's.
fn faster(winner: &str, loser: &str, ratio: Interval) -> String {
    let least = 100.0 * (1.0 - ratio.high);
    let most = 100.0 * (1.0 - ratio.low);
    format!("{winner} is faster than {loser}, and takes {least:.1}% to {most:.1}% less time")
}

fn too_few_runs(ratio: Ratio) -> String {
    let pairs_to_show = |difference| ratio.pairs_to_show(difference).expect("it has an interval");
    let negligible = 100.0 * NEGLIGIBLE;
    let enough = pairs_to_show(NEGLIGIBLE);
    let seen = (100.0 * (ratio.value() - 1.0).abs()).round();
    if seen <= negligible {
        return format!("too few runs: about {enough} would show a difference of {negligible}%");
    }
    let fewer = pairs_to_show(seen / 100.0);
    format!("too few runs: about {fewer} would show a difference of {seen}%, and {enough} one of {negligible}%")
}
