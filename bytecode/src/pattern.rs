//! How patterns select methods.

use crate::{Declarations, MethodId, demangle};
use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use wildmatch::WildMatch;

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

impl Hash for Pattern {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
