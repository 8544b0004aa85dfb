//! Short forms of long names. One of C++ may fill a screen, and what tells it from others is in its middle:
//!
//! ```text
//!   std::pair<iterator<T>, bool> std::__2::__tree<T, less<T>>::__emplace_unique<T const&>(T const&)
//!                                          __tree<…>::__emplace_unique<…>(…)
//! ```

use crate::line::Language;
use crate::listing::Listing;
use reprise_bytecode::Declarations;
use std::cmp::Reverse;

const LONGEST: usize = 60;

pub fn short(name: &str) -> String {
    if fits(name) {
        return name.into();
    }
    let folded = fold_brackets(name);
    let mut path = without_return_type(&folded);
    // The function and what it belongs to stay.
    while !path.starts_with('<')
        && let Some((_, rest)) = path.split_once("::")
        && rest.contains("::")
    {
        path = rest;
    }
    without_middle(path)
}

/// Only the bytecode's heading of a method keeps its whole name.
pub fn shorten_in(listings: &mut [Listing], declarations: &Declarations) {
    let mut long = Vec::new();
    for method in declarations.method_ids() {
        let shown = declarations.display_name(method);
        // The IR has the name as people are shown it, and the bytecode as it is declared.
        let declared = declarations.methods[method.index()].name.to_string();
        for name in [shown.to_string(), declared].into_iter().filter(|name| !fits(name)) {
            long.push((short(&shown), name));
        }
    }
    // One name may be part of another.
    long.sort_by_key(|(_, name)| Reverse(name.len()));
    for listing in listings {
        for line in listing.lines.iter_mut().filter(|line| line.text.len() > LONGEST) {
            if listing.language == Language::Bytecode && line.text.starts_with("method ") {
                continue;
            }
            for (short, name) in &long {
                if line.text.contains(name) {
                    line.text = line.text.replace(name, short);
                }
            }
        }
    }
}

fn fits(name: &str) -> bool {
    name.chars().count() <= LONGEST
}

/// Puts `…` in place of the arguments of templates and functions. A bracket that follows no name, as in Rust's
/// `<T as Trait>::f`, holds the name itself.
fn fold_brackets(name: &str) -> String {
    let mut folded = String::new();
    let mut depth = 0;
    let mut previous = ' ';
    for c in name.chars() {
        let is_operator = depth == 0 && folded.trim_end_matches('<').ends_with("operator");
        let follows_name = previous.is_alphanumeric() || "_>)]=".contains(previous);
        match c {
            '<' | '(' if depth > 0 => depth += 1,
            '<' | '(' if follows_name && !is_operator => {
                folded.extend([c, '…']);
                depth = 1;
            }
            '>' | ')' if depth > 0 && previous != '-' => {
                depth -= 1;
                if depth == 0 {
                    folded.push(c);
                }
            }
            _ if depth == 0 => folded.push(c),
            _ => {}
        }
        previous = c;
    }
    folded
}

/// Only a template's name has one, which ends at the last space before the function's own name.
fn without_return_type(folded: &str) -> &str {
    let Some(template) = folded.find(">(…)") else { return folded };
    let own_name = folded[..template].find("operator").unwrap_or(template);
    let mut spaces = folded[..own_name].rmatch_indices(' ').map(|(index, _)| index);
    let space = spaces.find(|&index| !folded[..index].ends_with("(anonymous"));
    space.map_or(folded, |index| &folded[index + 1..])
}

fn without_middle(name: &str) -> String {
    if fits(name) {
        return name.into();
    }
    let characters: Vec<char> = name.chars().collect();
    let start = &characters[..LONGEST / 3];
    let end = &characters[characters.len() - (LONGEST - start.len() - 1)..];
    start.iter().chain(&['…']).chain(end).collect()
}
