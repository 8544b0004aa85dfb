//! Importing WebAssembly: names, scope, damage and size. `tests/cases` has scripts for what the code means.

use crate::common::Sandbox;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn binary(text: &str) -> Vec<u8> {
    let buffer = wast::parser::ParseBuffer::new(text).unwrap();
    wast::parser::parse::<wast::Wat>(&buffer).unwrap().encode().unwrap()
}

const NAMED: &str = r#"(module
  (memory 1) (data (i32.const 8) "\2a") (table funcref (elem $rust $cpp))
  (func $rust (@name "_ZN4demo5inner17h0123456789abcdefE") (param i32) (result i32)
    (i32.div_u (i32.load8_u (i32.const 8)) (local.get 0)))
  (func $cpp (@name "_ZN4demo5outerEi") (param i32) (result i32)
    (call_indirect (param i32) (result i32) (local.get 0) (i32.const 0)))
  (func $odd (@name "a \"b\" <&]]> ;c\n") (param i32) (result i32) (call $cpp (local.get 0)))
  (func (export "main") (param i32) (result i32) (call $odd (local.get 0))))"#;

#[test]
fn text_binary_and_imported_forms_run_alike_and_keep_their_names() {
    let sandbox = Sandbox::new();
    sandbox.write("named.wat", NAMED).write("named.wasm", binary(NAMED)).vm("import named.wasm -o named.bc").exits(0);
    for file in ["named.wat", "named.wasm", "named.bc"] {
        assert_eq!(sandbox.vm(&format!("run {file} -- 2")).exits(0).stdout, "21\n");
        let trap = sandbox.vm(&format!("run {file} -- 0")).exits(3);
        trap.says("at demo::inner (").says("at demo::outer(int) (").says("at a \"b\" <&]]> ;c␊ (");
    }
    sandbox.vm("run named.wat -- 0").says("demo::inner (named.wat:4)");
    sandbox.vm("run named.bc --tier warm --crash-in demo::inner -- 2").dies_by(libc::SIGSEGV);
    let names = ["demo::inner", "demo::outer(int)", "a \"b\" <&]]> ;c\n", "main"];
    assert_eq!(sandbox.dump().all("recompilation", "method"), names);
    sandbox.vm(&format!("replay {}", sandbox.dump().name)).exits(0).prints("4 identical");
}

#[test]
fn what_is_out_of_scope_is_refused_by_one_name_and_with_advice() {
    let cases = [
        ("(memory 1 1 shared)", "threads (build it without -pthread"),
        ("(memory i64 1)", "64-bit memories (build it for wasm32"),
        ("(memory 1) (memory 1)", "several memories (merge them"),
        ("(type (struct)) (memory i64 1)", "64-bit memories (build it for"),
    ];
    let sandbox = Sandbox::new();
    for (field, refusal) in cases {
        let run = sandbox.write("m.wasm", binary(&format!("(module {field})"))).vm("run m.wasm").exits(1);
        run.says(&format!("unsupported WebAssembly feature: {refusal}"));
    }
    sandbox.write("c.wasm", b"\0asm\x0d\0\x01\0").vm("run c.wasm").exits(1).says("components (build a plain module");
}

/// The sections of a large module are read while its bodies are still being validated.
#[test]
fn the_size_of_a_module_does_not_change_what_becomes_of_it() {
    let sandbox = Sandbox::new();
    for nops in [0, 100_000] {
        let run = |fields: &str| {
            let module = binary(&format!("(module {fields} (func {}))", "nop ".repeat(nops)));
            sandbox.write("m.wasm", module).vm("run m.wasm")
        };
        // Only a body shows that this one needs objects, and so that its global holds a reference.
        let global = "(global $g (mut externref) (ref.null extern))";
        let set = "(global.set $g (extern.convert_any (ref.i31 (i32.const 7))))";
        let get = "(i31.get_u (ref.cast (ref i31) (any.convert_extern (global.get $g))))";
        assert_eq!(run(&format!("{global} (func (export \"main\") (result i32) {set} {get})")).exits(0).stdout, "7\n");
        run("(memory 1 1 shared)").exits(1).says("unsupported WebAssembly feature: threads");
        run("(memory 1 1 shared) (func (result i32))").exits(1).says("type mismatch");
    }
}

#[test]
fn a_module_is_known_by_its_first_bytes() {
    let sandbox = Sandbox::new();
    for name in ["a.out", "module", "m.bc", "m.wat", "m.wasm"] {
        for contents in [binary(NAMED), format!("\u{feff};; A comment.\n\n  {NAMED}").into()] {
            assert_eq!(sandbox.write(name, contents).vm(&format!("run {name} -- 2")).exits(0).stdout, "21\n");
        }
    }
}

#[test]
fn an_imported_memory_table_or_global_is_fresh_and_constants_are_computed() {
    let module = r#"(module
        (import "env" "memory" (memory 2)) (import "env" "table" (table 4 funcref))
        (import "env" "base" (global $base i32)) (import "env" "top" (global $top (mut i64)))
        (global $own i64 (i64.sub (i64.const 1) (i64.mul (i64.const 0x4000_0000_0000_0001) (i64.const 4))))
        (data (i32.add (global.get $base) (i32.const 100)) "\2a")
        (elem (i32.sub (i32.const 1) (i32.const -2)) $byte)
        (func $byte (result i32) (i32.load8_u (i32.const 100)))
        (func (export "main") (result i32 i32 i64 i64)
          (call_indirect (result i32) (i32.const 3)) (memory.size) (global.get $top) (global.get $own)))"#;
    assert_eq!(Sandbox::new().write("m.wat", module).vm("run m.wat").exits(0).stdout, "42\n2\n0\n-3\n");
}

#[test]
fn an_unknown_import_can_be_linked_all_the_same() {
    let module = r#"(module (import "env" "f" (func $f (result i32 f64))) (func (export "idle"))
        (func (export "main") (result i32 f64) (call $f)))"#;
    let sandbox = Sandbox::new();
    sandbox.write("m.wat", module).vm("run m.wat").exits(1).says("unknown import `env.f`").says("--unknown-imports");
    assert_eq!(sandbox.vm("run m.wat --unknown-imports zero").exits(0).stdout, "0\n0.0\n");
    sandbox.vm("run m.wat --unknown-imports trap").exits(3).says("trap: unknown import `env.f`").says("at main");
    sandbox.vm("run m.wat --unknown-imports trap --invoke idle").exits(0);
}

#[test]
fn a_damaged_module_gets_a_cause_and_a_place() {
    let sandbox = Sandbox::new();
    sandbox.write("cut.wasm", &binary(NAMED)[..70]).vm("run cut.wasm").exits(1).says("unexpected end").says("offset");
    sandbox.write("page.wasm", "<html></html>").vm("run page.wasm").exits(1).says("magic header");
    let ill_typed = NAMED.replace("i32.div_u", "i64.div_u");
    sandbox.write("m.wat", ill_typed).vm("run m.wat").exits(1).says("m.wat:4:6: ").says("type mismatch");
}

#[test]
fn a_small_module_whose_translation_would_be_huge_is_refused_when_it_loads() {
    let (results, values) = ("i32 ".repeat(1000), "i32.const 0 ".repeat(1000));
    let module = format!("(module (func $wide (result {results}) {values} {}))", "i32.const 0 br_if 0 ".repeat(17_000));
    Sandbox::new().write("m.wasm", binary(&module)).vm("check m.wasm").exits(1).says("`wide`: too many instructions");
}

#[test]
fn a_huge_method_and_deep_nesting_overflow_no_stack() {
    let long = "local.get 0 i32.const 3 i32.add local.set 0 ".repeat(100_000);
    let step = "local.get 0 i32.const 30 i32.add local.tee 0 i32.eqz br_if 0 ";
    let deep = format!("block {step} loop ").repeat(5_000) + &format!("end {step} end ").repeat(5_000);
    let sandbox = Sandbox::new();
    for body in [long, deep] {
        let module = format!(r#"(module (func (export "main") (param i32) (result i32) {body} local.get 0))"#);
        sandbox.write("m.wasm", binary(&module)).vm("import m.wasm -o m.bc").exits(0);
        for run in ["m.wasm --tier interp", "m.wasm --tier hot", "m.bc"] {
            assert_eq!(sandbox.vm(&format!("run {run} -- 1")).exits(0).stdout, "300001\n");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_module_with_a_changed_byte_is_refused_or_translates_to_valid_text(at: prop::sample::Index, byte: u8) {
        let mut bytes = binary(NAMED);
        *at.get_mut(&mut bytes) = byte;
        match reprise_bytecode::wasm::import(bytes) {
            Ok(program) => {
                let printed = reprise_bytecode::text::print(&program).to_string();
                prop_assert_eq!(reprise_bytecode::text::parse(&printed).err(), None, "{}", printed);
            }
            Err(error) => prop_assert!(error.message.contains("WebAssembly") || error.message.contains("limit"), "{error}"),
        }
    }
}
