//! Makes a module of a list of WASI calls, each with the result that it must give.
//!
//! A line is `NAME ARGS -> RESULT`. An argument is a number, which is an `i64` if it ends in `L`; `@N`, the `i32` at
//! address N; `'text'`, an address and a length; or `[N,LEN]` or `['text']`, a list of one buffer. Beside WASI's own
//! there are `load N` and `store N VALUE`, of 64 bits.

use crate::common::{Finished, Sandbox};
use std::fmt::Write;

const NAMED: &[(&str, &str)] = &[
    ("ok", "0"),
    ("AGAIN", "6"),
    ("BADF", "8"),
    ("EXIST", "20"),
    ("FAULT", "21"),
    ("INVAL", "28"),
    ("ISDIR", "31"),
    ("LOOP", "32"),
    ("NOENT", "44"),
    ("NOTDIR", "54"),
    ("NOTEMPTY", "55"),
    ("PERM", "63"),
    ("ROFS", "69"),
    ("NOTCAPABLE", "76"),
    // The flags, rights and descriptor flags of `path_open`.
    ("READ", "0 2L 0L 0"),
    ("WRITE", "0 64L 0L 0"),
    ("APPEND", "0 64L 0L 1"),
    ("CREATE", "1 66L 0L 0"),
    ("CREATE_NEW", "5 66L 0L 0"),
    ("TRUNCATE", "8 0L 0L 0"),
    ("FOLDER", "2 0L 0L 0"),
];

pub struct Calls {
    pub module: String,
    /// Each line, with the number that it must give.
    expected: Vec<(String, String)>,
}

fn expand(word: &str) -> &str {
    NAMED.iter().find(|(name, _)| *name == word).map_or(word, |(_, meaning)| meaning)
}

/// The module's memory from this address on.
#[derive(Default)]
struct Data(Vec<u8>);

impl Data {
    const START: usize = 32 << 10;

    fn add(&mut self, bytes: &[u8]) -> [usize; 2] {
        self.0.extend(bytes);
        [Data::START + self.0.len() - bytes.len(), bytes.len()]
    }

    /// The type and the code of each value that an argument stands for.
    fn argument(&mut self, word: &str) -> Vec<(&'static str, String)> {
        let int = |number: usize| ("i32", format!("(i32.const {number})"));
        let inside = word.trim_matches(['[', ']']);
        if word.starts_with('[') {
            let buffer = match inside.split_once(',') {
                Some((address, len)) => [address, len].map(|number| number.parse().unwrap()),
                None => self.add(inside.trim_matches('\'').as_bytes()),
            };
            let [list, _] = self.add(buffer.map(|number| (number as u32).to_le_bytes()).as_flattened());
            vec![int(list), int(1)]
        } else if word.starts_with('\'') {
            self.add(word.trim_matches('\'').as_bytes()).map(int).into()
        } else if let Some(address) = word.strip_prefix('@') {
            vec![("i32", format!("(i32.load (i32.const {address}))"))]
        } else if let Some(number) = word.strip_suffix('L') {
            vec![("i64", format!("(i64.const {number})"))]
        } else {
            vec![("i32", format!("(i32.const {word})"))]
        }
    }
}

impl Calls {
    pub fn new(lines: &str) -> Calls {
        Calls::from_module("wasi_snapshot_preview1", lines)
    }

    pub fn from_module(wasi: &str, lines: &str) -> Calls {
        let mut imports = String::new();
        let mut code = String::new();
        let mut data = Data::default();
        let mut expected = Vec::new();
        for (index, line) in lines.lines().map(str::trim).filter(|line| !line.is_empty()).enumerate() {
            let (call, result) = line.split_once(" -> ").unwrap_or((line, ""));
            let (name, args) = call.split_once(' ').unwrap();
            let words = args.split(' ').flat_map(|word| expand(word).split(' '));
            let (types, args): (Vec<&str>, String) = words.flat_map(|word| data.argument(word)).unzip();
            match name {
                "load" => writeln!(code, "(i64.load {args})").unwrap(),
                "store" => writeln!(code, "(i64.store {args})").unwrap(),
                _ => {
                    let signature = format!("(param {}) (result i32)", types.join(" "));
                    writeln!(imports, r#"(import "{wasi}" "{name}" (func $f{index} {signature}))"#).unwrap();
                    writeln!(code, "(i64.extend_i32_u (call $f{index} {args}))").unwrap();
                }
            }
            if name != "store" {
                expected.push((line.to_owned(), expand(result).to_owned()));
            }
        }
        let bytes: String = data.0.iter().map(|byte| format!("\\{byte:02x}")).collect();
        let results = "i64 ".repeat(expected.len());
        let module = format!(
            r#"(module {imports} (memory 1) (data (i32.const {}) "{bytes}")
                 (func (export "_start") (result {results}) {code}))"#,
            Data::START
        );
        Calls { module, expected }
    }

    #[track_caller]
    pub fn run(&self, sandbox: &Sandbox, flags: &str) {
        self.check(sandbox.write("calls.wat", &self.module).vm(&format!("run calls.wat {flags}")));
    }

    #[track_caller]
    pub fn check(&self, run: Finished) {
        let printed = run.exits(0).stdout;
        assert_eq!(printed.lines().count(), self.expected.len(), "{printed}");
        for (seen, (line, expected)) in printed.lines().zip(&self.expected) {
            assert_eq!(seen, expected, "{line}");
        }
    }
}

/// What `load` gives for up to eight bytes of text.
pub fn text(bytes: &str) -> u64 {
    bytes.bytes().rev().fold(0, |word, byte| word << 8 | u64::from(byte))
}
