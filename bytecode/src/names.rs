//! Method names: how they are shown, and how patterns select them.

use crate::{Declarations, MethodId};
use std::borrow::Cow;
use std::fmt;
use wildmatch::WildMatch;

/// A Rust or C++ symbol as its author wrote it. Any other name is returned as it is.
pub fn demangle(name: &str) -> Cow<'_, str> {
    if !name.starts_with("_Z") && !name.starts_with("_R") {
        return name.into();
    }
    if let Ok(rust) = rustc_demangle::try_demangle(name) {
        return format!("{rust:#}").into();
    }
    let cpp = cpp_demangle::Symbol::new(name).ok().and_then(|symbol| symbol.demangle().ok());
    cpp.map_or(name.into(), Cow::from)
}

/// Text that is safe on one line of a terminal: control characters become their pictures, as in `␛`.
pub fn printable(text: &str) -> String {
    let picture = |c: char| if c < ' ' { char::from_u32(0x2400 + c as u32) } else { None };
    text.chars().map(|c| if c.is_control() { picture(c).unwrap_or(char::REPLACEMENT_CHARACTER) } else { c }).collect()
}

/// `; did you mean X?` for the name that is most like `word`, or nothing if none is.
pub fn suggestion<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    const LONGEST: usize = 100;
    let word = word.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let last_part = name.rsplit(['.', ':']).next().unwrap_or(&name);
        strsim::jaro_winkler(&word, &name).max(0.99 * strsim::jaro_winkler(&word, last_part))
    };
    let names = names.into_iter().filter(|name| word.len().max(name.len()) <= LONGEST);
    let best = names.map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)));
    best.filter(|&(likeness, _)| likeness > 0.8)
        .map(|(_, name)| format!("; did you mean `{}`?", printable(name)))
        .unwrap_or_default()
}

/// A glob (`*`, `?`) on a method's name, raw or demangled, with an optional signature: `Fib.*`, `fib(i64)`,
/// `*(i32,*)->f64`. `|` separates alternatives. A name always matches itself, whatever characters it holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    text: String,
    alternatives: Vec<Alternative>,
}

#[derive(Clone, Debug, PartialEq)]
struct Alternative {
    whole: WildMatch,
    /// The name and the signature, if the text can be read as those.
    split: Option<(WildMatch, WildMatch)>,
}

impl Pattern {
    pub fn new(text: &str) -> Pattern {
        let alternative = |text: &str| Alternative {
            whole: WildMatch::new(text),
            split: text.rfind('(').map(|open| {
                let any_results = if text.ends_with(')') { "*" } else { "" };
                (WildMatch::new(&text[..open]), WildMatch::new(&(text[open..].replace(' ', "") + any_results)))
            }),
        };
        Pattern { text: text.to_owned(), alternatives: text.split('|').map(alternative).collect() }
    }

    /// What any of `patterns` matches, if there are some.
    pub fn any_of(patterns: &[Pattern]) -> Option<Pattern> {
        patterns.iter().cloned().reduce(|all, next| Pattern::new(&format!("{all}|{next}")))
    }

    pub fn matches(&self, declarations: &Declarations, method: MethodId) -> bool {
        let signature = || declarations.signature(method).to_string().replace(' ', "");
        let matches = |name: &str| {
            self.text == name
                || self.alternatives.iter().any(|Alternative { whole, split }| {
                    whole.matches(name)
                        || split.as_ref().is_some_and(|(stem, rest)| stem.matches(name) && rest.matches(&signature()))
                })
        };
        let name = &declarations.method(method).name;
        matches(name) || matches!(demangle(name), Cow::Owned(shown) if matches(&shown))
    }

    pub fn matches_any(&self, declarations: &Declarations) -> bool {
        declarations.method_ids().any(|method| self.matches(declarations, method))
    }
}

impl std::str::FromStr for Pattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Pattern, &'static str> {
        if text.is_empty() { Err("the pattern is empty; `*` matches every method") } else { Ok(Pattern::new(text)) }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
