//! A program's own files, lines and names, in traps, dumps and profiles. `tests/lines` has the modules and their source.

use crate::common::{Running, Sandbox, in_project};
use reprise_bytecode::{Bci, Sources, wasm};
use reprise_dump::format::{Dump, source_line_node};
use reprise_vm::config::Config;
use reprise_vm::hosts::Hosts;
use reprise_vm::runtime::Runtime;
use reprise_vm::{Tier, Type, Value};
use std::process::Command;
use std::sync::Arc;

const MODULES: [&str; 3] = ["divides-O0.wasm", "divides-O2.wasm", "divides-dwarf5.wasm"];
const WAYS: [&str; 6] =
    ["--tier interp", "--tier warm", "--tier profiling", "--tier hot", "--tier auto --sync", "--stress --sync"];
const TRACE: &str = "vm: trap: integer divide by zero
    at share (divides.c:4)
    at party (divides.c:11)
    at feast (divides.c:16)
";

fn module(name: &str) -> Vec<u8> {
    std::fs::read(in_project("tests/lines").join(name)).unwrap()
}

/// Where the name of a custom section stands. Another letter there makes it a section that nobody knows.
fn section_name(module: &[u8], name: &str) -> usize {
    let prefixed = [&[name.len() as u8], name.as_bytes()].concat();
    module.windows(prefixed.len()).rposition(|window| window == prefixed).unwrap() + 1
}

fn without(mut module: Vec<u8>, section: &str) -> Vec<u8> {
    let start = section_name(&module, section);
    module[start] = b'x';
    module
}

#[test]
fn a_trap_names_the_same_lines_at_each_optimisation_and_in_every_tier() {
    let sandbox = Sandbox::new();
    for module in MODULES {
        for way in WAYS {
            let run = sandbox.vm(&format!("run tests/lines/{module} {way} -- 50000")).exits(3);
            assert_eq!(run.stderr, TRACE, "{module} {way}");
        }
    }
}

#[test]
fn without_a_name_section_methods_have_their_names_from_dwarf() {
    let sandbox = Sandbox::new();
    for name in MODULES {
        let nameless = without(module(name), "name");
        let run = sandbox.write("a.wasm", &nameless).vm("run a.wasm --compile-only party -- 9").exits(3);
        assert_eq!(run.stderr, TRACE, "{name}");
        sandbox.write("a.wasm", without(nameless, ".debug_info")).vm("run a.wasm -- 9").says("at func0 (a.wasm:0x");
    }
}

#[test]
fn a_run_that_shows_no_name_looks_none_up() {
    let nameless = without(module("divides-O0.wasm"), "name");
    let program = Arc::new(wasm::import(nameless).unwrap());
    let mut config = Config::default();
    config.tier = Tier::Hot;
    let runtime = Runtime::new(program.clone(), "a.wasm", config, Hosts::default()).unwrap();
    let main = program.entry().unwrap();
    let call = |guests| runtime.start(None).and_then(|()| runtime.call(main, &[Value::from_bits(Type::I32, guests)]));
    call(0).unwrap();
    assert!(runtime.engine.catalog.bodies().count() > 0);
    let name = &program.declarations().method(main).name;
    assert!(!name.is_known());
    assert!(call(9).unwrap_err().to_string().contains("at feast") && name.is_known());
}

#[test]
fn without_a_line_table_a_trap_gives_offsets() {
    let sandbox = Sandbox::new();
    sandbox.write("a.wasm", without(module("divides-O0.wasm"), ".debug_line"));
    sandbox.vm("run a.wasm -- 9").exits(3).says("at share (a.wasm:0x").says("at party (a.wasm:0x");
}

/// The number of instructions that have a line.
fn count_lines(module: Vec<u8>) -> Option<usize> {
    let program = Arc::new(wasm::import(module).ok()?);
    let sources = Sources::new(program.clone(), "a.wasm");
    let mut count = 0;
    for method in program.declarations().method_ids() {
        for bci in 0..program.code(method).unwrap().insts.len() as u32 {
            assert!(sources.place(method, Bci(bci)).is_some());
            count += usize::from(!sources.at(method, Bci(bci)).is_empty());
        }
    }
    Some(count)
}

#[test]
fn damage_to_any_byte_of_dwarf_costs_only_lines() {
    for name in ["divides-O2.wasm", "divides-dwarf5.wasm"] {
        let whole = without(module(name), "name");
        let all = count_lines(whole.clone()).unwrap();
        let mut with_fewer_lines = 0;
        let mut rest = wasmparser::Parser::new(0).parse_all(&whole);
        while let Some(Ok(payload)) = rest.next() {
            let wasmparser::Payload::CustomSection(section) = payload else { continue };
            let start = section.data_offset() as usize;
            for at in start..start + section.data().len() {
                for byte in [0, 0x7f, 0xff, whole[at].wrapping_add(1)] {
                    let mut damaged = whole.clone();
                    damaged[at] = byte;
                    let lines = count_lines(damaged).expect("the module still loads");
                    with_fewer_lines += usize::from(lines < all);
                }
            }
        }
        assert!(with_fewer_lines > 100, "{name}: {with_fewer_lines}");
    }
}

fn custom_section(name: &str, contents: &[u8]) -> Vec<u8> {
    let size = 1 + name.len() + contents.len();
    let padded_size = [0, 7, 14, 21].map(|shift| (size >> shift) as u8 | 0x80);
    [&[0][..], &padded_size, &[0, name.len() as u8], name.as_bytes(), contents].concat()
}

#[test]
fn inlined_functions_that_nest_without_end_do_not_overflow_the_stack() {
    // A unit and a function that both cover all addresses, and an inlined call. Each has children.
    let with_range = |code: u8, tag: u8| [code, tag, 1, 0x11, 0x01, 0x12, 0x06, 0, 0];
    let abbreviations = [&with_range(1, 0x11)[..], &with_range(2, 0x2e), &[3, 0x1d, 1, 0, 0, 0]].concat();
    let everywhere = [1, 0, 0, 0, 0xff, 0xff, 0, 0];
    let header = [4, 0, 0, 0, 0, 0, 4];
    let unit = [&header[..], &[1], &everywhere, &[2], &everywhere, &vec![3; 1_000_000], &vec![0; 1_000_002]].concat();
    let info = [&(unit.len() as u32).to_le_bytes()[..], &unit].concat();
    let mut nested = without(without(module("divides-O2.wasm"), ".debug_info"), ".debug_abbrev");
    nested.extend(custom_section(".debug_abbrev", &abbreviations));
    nested.extend(custom_section(".debug_info", &info));
    Sandbox::new().write("a.wasm", nested).vm("run a.wasm -- 9").exits(3).says("at party (a.wasm:0x");
}

#[test]
fn a_dump_has_the_lines_of_its_frames_and_of_each_instruction_but_no_source_text() {
    let sandbox = Sandbox::new();
    let run = sandbox.vm("run tests/lines/divides-O2.wasm --tier hot --dump events=trap -- 9").exits(3);
    run.says("in share (divides.c:4), part of party [hot]").says("identical");
    let xml = sandbox.dump();
    assert_eq!(xml.all("frame", "source"), ["divides.c:4", "divides.c:16"]);
    assert_eq!(xml.all("line", "function"), ["share", "party", "feast"]);
    assert_eq!(xml.all("line", "line"), ["4", "11", "16"]);
    assert_eq!(xml.all("line", "folder"), ["/src"; 3]);
    assert!(!xml.text.contains("cake / guests"));

    let dump = Dump::open(&sandbox.path(&xml.name)).unwrap();
    let compilation = dump.compilation(dump.requests().next().unwrap()).unwrap();
    let party = compilation
        .request
        .declarations
        .method_ids()
        .find(|&id| compilation.request.declarations.method(id).name == "party");
    let table = dump.sources(compilation.id);
    let lines = table.at(party.unwrap(), Bci(xml.first("frame", "bci").parse().unwrap()));
    let places: Vec<String> = lines.iter().map(|line| format!("{} {}", line.function, line.place())).collect();
    assert_eq!(places, ["share divides.c:4", "party divides.c:11"]);
    assert_eq!(lines[0].path().to_str(), Some("/src/divides.c"));

    // A place that is its own caller would never end.
    let circular = Dump::parse(xml.text.replace("caller=\"", "caller=\"99").as_bytes()).unwrap();
    assert!(circular.sources(compilation.id).is_empty());
}

#[test]
fn the_sample_dump_keeps_its_lines() {
    let dump = Dump::open(&in_project("tests/formats/jitdump-2-source-lines.xml")).unwrap();
    let frame = dump.root.child("stack").unwrap().child("frame").unwrap();

    let party = dump.compilation(dump.requests().next().unwrap()).unwrap().request.root().method;
    let table = dump.sources(1);
    let lines = table.at(party, Bci(frame.required("bci").unwrap()));
    assert_eq!(lines[0].place(), "divides.c:4");
    assert_eq!(Vec::from_iter(lines.into_iter().map(source_line_node)), frame.children);
}

#[test]
fn a_dump_of_text_has_its_lines_too() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/fib.bc --sync --crash-in regalloc:Fib.fib");
    let xml = sandbox.dump();
    assert_eq!(xml.all("file", "name"), ["programs/fib.bc"]);
    let first_line: usize = xml.first("place", "line").parse().unwrap();
    assert!(sandbox.read("programs/fib.bc").lines().nth(first_line - 1).unwrap().contains("lt n, 2"));
}

#[test]
fn a_profile_lists_the_lines_that_took_the_time() {
    let line = "run tests/lines/divides-O2.wasm --tier hot --profile p.folded --profile-rate 10000 -- 30000000";
    let run = Sandbox::new().vm(line).exits(3);
    let (_, table) = run.stderr.split_once("self  line").expect(&run.stderr);
    // The processor may charge the division's time to the addition that waits for it.
    let first = table.lines().nth(1).unwrap();
    assert!(first.contains("divides.c:") && first.ends_with("party"), "{table}");
}

#[test]
fn a_verdict_of_bisect_has_its_line() {
    let sandbox = Sandbox::new();
    let pruned = sandbox.vm("bisect programs/surprise.bc --miscompile-in guard:Shop.price").exits(0);
    pruned.prints("source:     programs/surprise.bc:13 in Shop.price\n");
    let crashed = sandbox.vm("bisect tests/lines/divides-O0.wasm --tier warm --crash-in regalloc:party -- 9").exits(0);
    crashed.prints("source:     divides.c:8, where party begins\n");
}

#[test]
fn locals_give_their_names_to_registers() {
    let module = r#"(module (global $sum (mut i32) (i32.const 0))
        (func $share (export "main") (param $cake i32) (param $r3 i32) (result i32) (local $sum i32) (local i32) (local $a<b i32)
            (local.set $sum (i32.div_s (local.get $cake) (local.get $r3)))
            (local.set 3 (local.get $sum))
            (local.set $a<b (i32.add (local.get 3) (i32.const 1)))
            (i32.mul (local.get $a<b) (local.get $cake)))
        (memory 1)
        (func (export "pages") (param $memory.size i32) (result i32) (memory.size)))"#;
    let sandbox = Sandbox::new();
    sandbox.write("a.wat", module).vm("import a.wat -o a.bc").exits(0);
    let text = sandbox.read("a.bc");
    for line in ["method share(cake: i32, r3: i32)", "sum = div cake, r3", "r3_3 = sum", "\"a<b\" = add r3_3, 1"] {
        assert!(text.contains(line), "{text}");
    }
    sandbox.vm("run a.bc -- 12 4").exits(0).prints("48");
    sandbox.vm("run a.bc --invoke pages -- 7").exits(0).prints("1");
    sandbox.vm("opt a.wat").exits(0).prints("div cake.0, r3.1");
}

#[test]
#[ignore = "needs clang with wasi-libc, and xmllint"]
fn a_c_program_with_its_library_has_its_lines() {
    let sandbox = Sandbox::new();
    let main = "#include <stdio.h>\nint main(int argc, char **argv) { printf(\"%lld\", party(50000 + argc)); }\n";
    sandbox.write("divides.c", sandbox.read("tests/lines/divides.c").replace("export_name(\"main\")", "used") + main);
    for level in ["-O0", "-O2"] {
        let mut clang = Command::new("clang");
        clang.args(["-g", level, "--target=wasm32-wasi", "divides.c", "-o", "a.wasm"]).current_dir(sandbox.path("."));
        Running::start(&mut clang).finish().exits(0);
        for way in WAYS {
            let run = sandbox.vm(&format!("run a.wasm {way}")).exits(3);
            run.says("at share (divides.c:4)\n    at party (divides.c:11)\n").says("main (divides.c:19)\n");
        }
    }
    sandbox.vm("run a.wasm --tier hot --dump events=trap").exits(3);
    let mut xmllint = Command::new("xmllint");
    xmllint.args(["--noout", "--schema"]).arg(in_project("docs/jitdump.xsd")).arg(sandbox.path(&sandbox.dump().name));
    Running::start(&mut xmllint).finish().exits(0);
}
