//! The comments of a `.bc` file that make it a test: `; KEY: VALUE`, each on a line of its own.

use std::fmt;

/// The first four say how to run the program. The others say what comes of it, and are compared in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Key {
    Args,
    Flags,
    Input,
    Tiers,
    #[strum(to_string = "expect", serialize = "expected", ascii_case_insensitive)]
    Expect,
    Trap,
    Error,
    Status,
    Signal,
    Phase,
    Dump,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub key: Key,
    pub value: String,
}

impl Line {
    /// Space at the end of a value does not count, since editors remove it. At the start it counts only in text.
    pub fn new(key: Key, value: &str) -> Line {
        let value = if matches!(key, Key::Expect | Key::Input) { value.trim_end() } else { value.trim() };
        Line { key, value: value.into() }
    }

    /// Prose such as `; Input: a number` or `; phase: first we multiply` is an ordinary comment.
    fn parse(line: &str) -> Option<Line> {
        let (key, value) = line.trim_start().strip_prefix(';')?.trim_start_matches(';').split_once(':')?;
        let line = Line::new(key.trim().parse().ok()?, value.strip_prefix([' ', '\t']).unwrap_or(value));
        let takes_one_word = matches!(line.key, Key::Status | Key::Signal | Key::Phase | Key::Dump);
        Some(line).filter(|line| !(takes_one_word && line.value.contains(char::is_whitespace)))
    }

    fn is_result(&self) -> bool {
        self.key >= Key::Expect
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "; {}:{}{}", self.key, if self.value.is_empty() { "" } else { " " }, self.value)
    }
}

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

    /// The values of `key`, split as a shell would.
    pub fn words(&self, key: Key) -> anyhow::Result<Vec<String>> {
        let text = self.values(key).collect::<Vec<&str>>().join(" ");
        shlex::split(&text).ok_or_else(|| anyhow::anyhow!("`; {key}: {text}` has a quote that is not closed"))
    }

    pub fn has_results(&self) -> bool {
        self.0.iter().any(Line::is_result)
    }

    pub fn has(&self, key: Key) -> bool {
        self.values(key).next().is_some()
    }

    /// A diff from the expected results to `seen`, if they differ. The phase counts only if one is expected, and an
    /// error may go on with advice.
    pub fn compare(&self, seen: &[Line]) -> Option<String> {
        let counts = |line: &&Line| match line.key {
            Key::Status => line.value != "0",
            Key::Phase => self.has(Key::Phase),
            _ => line.is_result(),
        };
        let shown = |line: &Line| match self
            .values(Key::Error)
            .find(|start| !start.is_empty() && line.value.starts_with(start))
        {
            Some(start) if line.key == Key::Error => Line::new(Key::Error, start).to_string(),
            _ => line.to_string(),
        };
        let [expected, seen]: [String; 2] =
            [&self.0, seen].map(|lines| lines.iter().filter(counts).map(shown).collect());
        (expected != seen).then(|| {
            let diff = similar::TextDiff::configure().timeout(DIFF_TIME).diff_lines(&expected, &seen);
            diff.unified_diff().header("expected", "seen").to_string()
        })
    }
}

/// After this a diff is still right, but no longer the shortest.
const DIFF_TIME: std::time::Duration = std::time::Duration::from_secs(1);

/// `text` with `results` where its first expected result was, or else after its opening comment.
pub fn refreshed(text: &str, results: &[Line]) -> String {
    let is_result = |line: &str| Line::parse(line).is_some_and(|line| line.is_result());
    let ending = ["\r\n", "\n", "\r"].into_iter().find(|&ending| text.contains(ending)).unwrap_or("\n");
    let mut lines: Vec<String> = text.split_inclusive(&ending[ending.len() - 1..]).map(String::from).collect();
    let first = lines.iter().position(|line| is_result(line));
    let at = first
        .unwrap_or_else(|| lines.iter().take_while(|line| line.starts_with(';') && line.ends_with(ending)).count());
    lines.retain(|line| !is_result(line));
    lines.splice(at..at, results.iter().map(|line| line.to_string().replace('\n', ending)));
    lines.concat()
}
