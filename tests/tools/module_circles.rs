//! Dependencies run one way between the modules of every crate, as Cargo sees to between the crates.
//!
//! A file depends on another if it names a path that leads there, through re-exports too. A folder counts as one module
//! to all that is outside it. Inside it, the code in its `mod.rs` is one more module beside the files.

use crate::common::crates;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Such as `["agent", "report"]`. That of a crate's root is empty.
type ModulePath = Vec<String>;

#[test]
fn no_modules_of_a_crate_form_a_circle() {
    let mut found = Vec::new();
    for folder in crates() {
        let mut sources = BTreeMap::new();
        read_sources(&folder.join("src"), &[], &mut sources);
        for circle in circles(&sources) {
            found.push(format!("{}: {}", folder.display(), describe(&circle)));
        }
    }
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

#[test]
fn each_way_to_name_a_module_is_seen() {
    let circles_of = |files: &[(&str, &str)]| {
        let path = |name: &str| name.split_terminator('/').map(String::from).collect();
        let sources = files.iter().map(|&(name, text)| (path(name), text.to_owned())).collect();
        circles(&sources).iter().map(|circle| describe(circle)).collect::<Vec<String>>()
    };
    let root = ("", "mod a; mod b; pub use a::{A, Other as Renamed};");
    let a = ("a", "use crate::b::B;");
    for back in ["use super::a::A;", "use crate::{A, b};", "fn f() { crate::Renamed::new() }", "use crate::a::{self};"]
    {
        assert_eq!(circles_of(&[root, a, ("b", back)]), ["a -> b -> a"], "{back}");
    }
    for harmless in ["// crate::a::A", "const TEXT: &str = \"crate::a\";", "mod tests { use super::*; }"] {
        assert_eq!(circles_of(&[root, a, ("b", harmless)]), [""; 0], "{harmless}");
    }
    assert_eq!(circles_of(&[root, a, ("b", "mod c;"), ("b/c", "use super::super::a;")]), ["a -> b -> a"]);
    let parent = ("b", "mod c; use c::C; struct B;");
    assert_eq!(circles_of(&[root, a, parent, ("b/c", "use super::B;")]), ["b -> b::c -> b"]);
}

fn read_sources(folder: &Path, module: &[String], sources: &mut BTreeMap<ModulePath, String>) {
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let inner = [module, &[name.to_owned()]].concat();
        if path.is_dir() {
            read_sources(&path, &inner, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") && name != "main" {
            let module = if matches!(name, "mod" | "lib") { module.to_owned() } else { inner };
            sources.insert(module, std::fs::read_to_string(&path).unwrap());
        }
    }
}

/// The shortest circle through each module that is on one and on none of those before.
fn circles(sources: &BTreeMap<ModulePath, String>) -> Vec<Vec<ModulePath>> {
    let files: Files = sources.iter().map(|(module, text)| (module.clone(), File::read(text))).collect();
    let mut edges: BTreeMap<ModulePath, BTreeSet<ModulePath>> = BTreeMap::new();
    for (from, file) in &files {
        for path in &file.paths {
            let Some(to) = resolve(&files, from, path) else { continue };
            // Each end stands for the child of the innermost folder that holds both.
            let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
            if *from != to {
                edges.entry(node(from, shared)).or_default().insert(node(&to, shared));
            }
        }
    }
    let mut seen = BTreeSet::new();
    let mut found = Vec::new();
    for start in edges.keys() {
        if !seen.contains(start)
            && let Some(circle) = shortest_circle(&edges, start)
        {
            seen.extend(circle.clone());
            found.push(circle);
        }
    }
    found
}

/// The child that holds `module`, of the folder that its first `shared` names lead to. The code in that folder's own
/// `mod.rs` is the child with an empty name.
fn node(module: &ModulePath, shared: usize) -> ModulePath {
    let child = module.get(shared).cloned().unwrap_or_default();
    [&module[..shared], &[child]].concat()
}

fn describe(circle: &[ModulePath]) -> String {
    circle.iter().map(name_of).collect::<Vec<String>>().join(" -> ")
}

fn name_of(node: &ModulePath) -> String {
    let name = node.join("::");
    if name.is_empty() { "crate".into() } else { name.trim_end_matches(':').into() }
}

fn shortest_circle(edges: &BTreeMap<ModulePath, BTreeSet<ModulePath>>, start: &ModulePath) -> Option<Vec<ModulePath>> {
    let mut ways = std::collections::VecDeque::from([vec![start.clone()]]);
    let mut reached = BTreeSet::new();
    while let Some(way) = ways.pop_front() {
        for next in edges.get(way.last()?).into_iter().flatten() {
            let longer = [&way[..], std::slice::from_ref(next)].concat();
            if next == start {
                return Some(longer);
            }
            if reached.insert(next) {
                ways.push_back(longer);
            }
        }
    }
    None
}

type Files = BTreeMap<ModulePath, File>;

/// The file that `path` leads to from the file `from`, or `None` if it leads out of the crate.
fn resolve(files: &Files, from: &ModulePath, path: &[String]) -> Option<ModulePath> {
    let mut module = from.clone();
    for (index, name) in path.iter().enumerate() {
        let child = [&module[..], std::slice::from_ref(name)].concat();
        match name.as_str() {
            "crate" => module.clear(),
            "super" => _ = module.pop(),
            "self" => {}
            _ if files.contains_key(&child) => module = child,
            _ if index == 0 => return None,
            _ => {
                let Some(origin) = files[&module].imports.get(name) else { break };
                return resolve(files, &module, &[origin, &path[index + 1..]].concat());
            }
        }
    }
    Some(module)
}

#[derive(Default)]
struct File {
    /// Every path that it names, but for those that it only re-exports.
    paths: Vec<Vec<String>>,
    /// Where each name that it imports comes from.
    imports: BTreeMap<String, Vec<String>>,
}

impl File {
    fn read(text: &str) -> File {
        let tokens = tokens(text);
        let mut file = File::default();
        // The depth of braces at which each module that is written inline has begun.
        let mut inline_modules = Vec::new();
        let mut depth = 0;
        let mut next = 0;
        while let Some(&token) = tokens.get(next) {
            let before = &tokens[..next];
            if before.ends_with(&["use"]) || tokens.get(next + 1) == Some(&"::") && is_name(token) {
                let is_import = before.ends_with(&["use"]);
                let is_export = before.ends_with(&["pub", "use"]) || before.ends_with(&[")", "use"]);
                for (mut path, name) in tree(&tokens, &mut next, Vec::new()) {
                    let within_file =
                        path.iter().take(inline_modules.len()).take_while(|name| *name == "super").count();
                    path.splice(..within_file, vec!["self".into(); within_file]);
                    if is_import && inline_modules.is_empty() {
                        file.imports.insert(name, path.clone());
                    }
                    if !is_export {
                        file.paths.push(path);
                    }
                }
                continue;
            }
            if token == "{" {
                if next >= 2 && tokens[next - 2] == "mod" {
                    inline_modules.push(depth);
                }
                depth += 1;
            } else if token == "}" {
                depth -= 1;
                inline_modules.pop_if(|start| *start == depth);
            }
            next += 1;
        }
        file
    }
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

/// Reads `a::{b, c::d as e}`. Returns each whole path, with the name that it goes by.
fn tree(tokens: &[&str], next: &mut usize, mut path: Vec<String>) -> Vec<(Vec<String>, String)> {
    if tokens[*next] == "{" {
        let mut paths = Vec::new();
        while tokens[*next] != "}" {
            *next += 1;
            if tokens[*next] != "}" {
                paths.extend(tree(tokens, next, path.clone()));
            }
        }
        *next += 1;
        return paths;
    }
    let mut name = tokens[*next];
    path.push(name.into());
    *next += 1;
    if tokens.get(*next) == Some(&"::") {
        *next += 1;
        return tree(tokens, next, path);
    }
    if tokens.get(*next) == Some(&"as") {
        name = tokens[*next + 1];
        *next += 2;
    }
    vec![(path, name.into())]
}

/// Words, `::` and single characters. Comments, strings and character literals are left out.
fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let skipped = comment_or_literal(text);
        let word = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        let len = skipped.unwrap_or(if text.starts_with("::") { 2 } else { word.max(first.len_utf8()) });
        if skipped.is_none() && !first.is_whitespace() {
            tokens.push(&text[..len]);
        }
        text = &text[len..];
    }
    tokens
}

/// The length of the one that `text` begins with.
fn comment_or_literal(text: &str) -> Option<usize> {
    for (start, end) in [("//", "\n"), ("/*", "*/"), ("r\"", "\""), ("r#\"", "\"#"), ("br#\"", "\"#")] {
        if let Some(rest) = text.strip_prefix(start) {
            return Some(rest.find(end).map_or(text.len(), |at| start.len() + at + end.len()));
        }
    }
    let mut chars = text.char_indices();
    let (_, quote) = chars.next()?;
    let is_character = quote == '\'' && (text[1..].starts_with('\\') || text.chars().nth(2) == Some('\''));
    if quote != '"' && !is_character {
        return None;
    }
    while let Some((at, c)) = chars.next() {
        if c == quote {
            return Some(at + 1);
        } else if c == '\\' {
            chars.next();
        }
    }
    None
}
