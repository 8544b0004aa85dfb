//! The comments that make a file a test: `; KEY: VALUE`, each on a line of its own. A `.wat` file has `;;`.

use anyhow::{Context, anyhow};
use reprise_vm::Tier;
use std::fmt;
use std::time::Duration;
use strum::VariantArray;

/// After this a diff is still right, but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// The first four say how to run the program, and the next four bound a count. The others say what comes of the run,
/// and are compared in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Key {
    Args,
    Flags,
    Input,
    Tiers,
    #[strum(to_string = "rewrites", serialize = "rewrite", ascii_case_insensitive)]
    Rewrites,
    #[strum(to_string = "deopts", serialize = "deopt", serialize = "deoptimisations", ascii_case_insensitive)]
    Deopts,
    #[strum(to_string = "operations", serialize = "operation", ascii_case_insensitive)]
    Operations,
    #[strum(to_string = "allocations", serialize = "allocation", ascii_case_insensitive)]
    Allocations,
    #[strum(to_string = "expect", serialize = "expected", ascii_case_insensitive)]
    Expect,
    Trap,
    Error,
    Status,
    Signal,
    Phase,
    Dump,
    Replay,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub key: Key,
    pub value: String,
}

impl Line {
    /// What a comparison may be made of, rightly or not.
    pub const SIGNS: [char; 6] = ['<', '>', '=', '!', '≤', '≥'];

    /// Space at the end of a value does not count, since editors remove it. At the start it counts only in text.
    pub fn new(key: Key, value: &str) -> Line {
        let value = if matches!(key, Key::Expect | Key::Input) { value.trim_end() } else { value.trim() };
        Line { key, value: value.into() }
    }

    /// Prose such as `; Input: a number` or `; phase: first we multiply` is an ordinary comment.
    pub fn parse(text: &str) -> Option<Line> {
        let comment = text.trim_start().strip_prefix(';')?.trim_start_matches(';');
        let (key, value) = comment.split_once(':')?;
        let key = key.trim().parse().ok()?;
        let line = Line::new(key, value.strip_prefix([' ', '\t']).unwrap_or(value));
        let takes_one_word = matches!(key, Key::Status | Key::Signal | Key::Phase | Key::Dump | Key::Replay);
        if takes_one_word && line.value.contains(char::is_whitespace) {
            return None;
        }
        if line.is_bound() && !line.is_meant_as_a_bound() {
            return None;
        }
        Some(line)
    }

    /// It is, if a word at most comes before a sign or a lone number. So `; deopts: 0` is a mistake that is reported,
    /// and `; allocations: 2 for each node` is prose.
    fn is_meant_as_a_bound(&self) -> bool {
        let text = Line::before_comment(&self.value);
        let is_digit = |c: char| c.is_ascii_digit() || c == '_';
        let name = match text.split_once(Line::SIGNS) {
            Some((name, _)) => name,
            None if text.ends_with(is_digit) => text.trim_end_matches(is_digit),
            None => return false,
        };
        name.split_whitespace().count() <= 1
    }

    pub fn before_comment(value: &str) -> &str {
        value.split(';').next().unwrap_or_default().trim_end()
    }

    pub fn is_bound(&self) -> bool {
        (Key::Rewrites..=Key::Allocations).contains(&self.key)
    }

    pub fn is_result(&self) -> bool {
        self.key >= Key::Expect
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let space = if self.value.is_empty() { "" } else { " " };
        write!(f, "; {}:{space}{}", self.key, self.value)
    }
}

#[derive(Default)]
pub struct Expectations(Vec<Line>);

impl Expectations {
    pub fn read(text: &str) -> Expectations {
        let mut lines: Vec<Line> = text.split(['\n', '\r']).filter_map(Line::parse).collect();
        lines.sort_by_key(|line| line.key);
        Expectations(lines)
    }

    pub fn values(&self, key: Key) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |line| line.key == key).map(|line| line.value.as_str())
    }

    pub fn has(&self, key: Key) -> bool {
        self.values(key).next().is_some()
    }

    pub fn has_results(&self) -> bool {
        self.0.iter().any(Line::is_result)
    }

    pub fn bounds(&self) -> impl Iterator<Item = &Line> {
        self.0.iter().filter(|line| line.is_bound())
    }

    /// The values of `key`, split as a shell would.
    pub fn words(&self, key: Key) -> anyhow::Result<Vec<String>> {
        let text = self.values(key).collect::<Vec<&str>>().join(" ");
        shlex::split(&text).with_context(|| format!("`; {key}: {text}` has a quote that is not closed"))
    }

    pub fn input(&self) -> String {
        self.values(Key::Input).flat_map(|line| [line, "\n"]).collect()
    }

    /// The tiers that the file is for. The interpreter comes first, as the one to believe.
    pub fn tiers(&self) -> anyhow::Result<Vec<Tier>> {
        let mut tiers = Vec::new();
        for name in self.values(Key::Tiers).flat_map(|names| names.split([' ', '\t', ','])) {
            if !name.is_empty() {
                let tier = name.to_lowercase().parse();
                tiers.push(tier.map_err(|_| anyhow!("`; tiers:` names `{name}`, which is no tier"))?);
            }
        }
        if tiers.is_empty() {
            tiers = Tier::VARIANTS.into();
        }
        tiers.sort_by_key(|&tier| tier != Tier::Interp);
        Ok(tiers)
    }

    /// A diff from the expected results to `seen`, if they differ.
    pub fn compare(&self, seen: &[Line]) -> Option<String> {
        let expected = self.comparable(&self.0);
        let seen = self.comparable(seen);
        if expected == seen {
            return None;
        }
        let diff = similar::TextDiff::configure().timeout(DIFF_TIME).diff_lines(&expected, &seen);
        Some(format!("the results are not those expected\n{}", diff.unified_diff().header("expected", "seen")))
    }

    /// The results among `lines` as text, without what need not be stated.
    fn comparable(&self, lines: &[Line]) -> String {
        let mut text = String::new();
        for line in lines.iter().filter(|line| line.is_result()) {
            let line = match line.key {
                Key::Status if line.value == "0" => continue,
                Key::Phase if !self.has(Key::Phase) => continue,
                Key::Error => &Line::new(Key::Error, self.expected_start_of(&line.value)),
                _ => line,
            };
            text += &format!("{line}\n");
        }
        text
    }

    /// An error may go on with advice after the words that are expected.
    fn expected_start_of<'a>(&'a self, error: &'a str) -> &'a str {
        self.values(Key::Error).find(|start| !start.is_empty() && error.starts_with(start)).unwrap_or(error)
    }
}

/// The comments of a file that `vm test` reads, as a `.bc` file has them.
pub fn comments_for_a_run(text: &str) -> String {
    Expectations::read(text).0.iter().map(|line| format!("{line}\n")).collect()
}
