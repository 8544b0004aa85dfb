//! Files that are wrong get a cause and a place. Files that are only saved differently change nothing.

use crate::common::Sandbox;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn an_error_gives_the_file_line_column_the_line_itself_and_the_cause() {
    let cases = [
        ("method main()\n  x = frob 1, 2", "2:7", "there is no instruction `frob`"),
        ("method main()\n  x = add y, 2", "2:11", "`y` is neither a constant nor a register"),
        ("method main()\n  x = 1\n  y = add x, 0.5", "3:14", "`0.5` is not a number that fits in i64"),
        ("method main()\n  x = 1\n  br_if x, main", "3:9", "expected i32, but `x` is i64"),
        ("method main()\n  br nowhere", "2:6", "there is no label `nowhere`"),
        ("method main()\n  call f(1)\nmethod f()", "2:8", "`f` takes (), but is given 1"),
        ("method f() -> i32\n  x = 1", "1:8", "it needs a `ret` of i32"),
        ("method f()\nmethod f()", "2:8", "`f` is defined twice"),
        ("method f()\n  x = load.i32 [0]", "2:3", "the program has no memory"),
        ("memory 1\ndata d at 0 \"é", "2:13", "this quote is not closed"),
        ("memory 70000", "1:8", "the limit is 65536"),
        ("global g: i64\nmethod f()\n  g = 5", "3:3", "`global.set g, x`"),
        ("global g: i64\nmethod f()\n  x = add g, 1", "3:11", "`x = global.get g`"),
        ("const N = 3\nmethod f()\n  N = 5", "3:3", "`N` is a constant"),
        ("data d \"hi\"\nmethod f()\n  x = d.at", "3:7", "declare it with `at ADDRESS`"),
        ("method f(x: i64)\n  y = x + 1", "2:7", "write `add a, b`"),
        ("method f()\n  print_i64(3)", "2:3", "`call print_i64(...)`"),
        ("method f()\n  call print(3)", "2:8", "write `call print_i64(3)`"),
        ("method f()\n  return", "2:3", "did you mean `ret`?"),
        ("method f()\n  x = ADD 1, 2", "2:7", "did you mean `add`?"),
        ("version 5", "1:9", "up to version 4"),
        ("  ret", "1:3", "expected a declaration"),
    ];
    let sandbox = Sandbox::new();
    for (text, place, cause) in cases {
        let line = text.lines().nth(place[..1].parse::<usize>().unwrap() - 1).unwrap();
        for command in ["run", "check"] {
            let refusal = sandbox.write("bad.bc", text).vm(&format!("{command} bad.bc")).exits(1);
            assert_eq!(refusal.says(&format!("bad.bc:{place}: ")).says(cause).says(line).stdout, "");
        }
    }
}

#[test]
fn how_a_file_is_saved_changes_nothing() {
    let sandbox = Sandbox::new();
    let clean = sandbox.read("programs/trap.bc");
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        clean.replace('\n', "\r\n").into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        format!("\u{feff}{clean}").into_bytes(),
        clean.replace("    ", "\t").replace(", ", ",\t").into_bytes(),
        clean.replace("\n\n", "\n \t\n").trim_end().into(),
        clean.replace("again\n", "again ; größe 大きさ\n").into_bytes(),
        [b"; gr\xf6\xdfe ", clean.as_bytes()].concat(),
        utf16,
    ];
    let expected = sandbox.write("trap.bc", &clean).vm("run trap.bc").exits(3);
    for variant in variants {
        let run = sandbox.write("trap.bc", variant).vm("run trap.bc").exits(3);
        assert_eq!((&run.stdout, &run.stderr), (&expected.stdout, &expected.stderr));
        sandbox.vm("test --tier interp trap.bc").exits(0).prints("1 passed");
    }
}

#[test]
fn what_is_no_program_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.vm("run missing.bc").exits(1).says("missing.bc: No such file");
    sandbox.vm("run programs").exits(1).says("Is a directory");
    sandbox.write("empty.bc", "").vm("run empty.bc").exits(1).says("there is no `main`");
    sandbox.write("two.bc", "method A.main()\nmethod B.main()").vm("run two.bc").exits(1).says("--invoke");
    sandbox.write("binary.bc", b"\0\x01\x02").vm("run binary.bc").exits(1).says("not text, and no WebAssembly module");
    sandbox.write("link.bc", "import frob()\nmethod main()").vm("run link.bc").exits(1).says("unknown import");
    std::fs::File::create(sandbox.path("huge.bc")).unwrap().set_len(1 << 40).unwrap();
    sandbox.vm("run huge.bc").exits(1).says("the limit is 512 MiB");
}

#[test]
fn wrong_usage_has_status_2() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/fib.bc -- ten").exits(2).says("`ten` is not a number");
    sandbox.vm("run programs/fib.bc -- 1 2").exits(2).says("takes 1 argument");
    sandbox.vm("run programs/fib.bc --tier cold").exits(2).says("interp");
    sandbox.vm("run").exits(2).says("name a program");
    let fib = sandbox.read("programs/fib.bc");
    sandbox.write("fib.bc", &fib).vm("import fib.bc -o ./fib.bc").exits(2).says("would overwrite the input");
    assert_eq!(sandbox.read("fib.bc"), fib);
}

#[test]
fn colour_respects_pipes_and_no_color() {
    let is_coloured = |variables: &[(&str, &str)]| {
        let mut command = Sandbox::new().command("check missing.bc");
        let output = command.current_dir("/").env_clear().envs(variables.iter().copied()).output().unwrap();
        output.stderr.contains(&0x1b)
    };
    assert!(is_coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!is_coloured(&[]) && !is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn every_command_has_examples_and_completions() {
    let sandbox = Sandbox::new();
    let completions = sandbox.vm("completions bash").exits(0).stdout;
    for command in ["run", "check", "import", "test", "replay", "view", "bisect", "reduce", "core", "jit-server"] {
        sandbox.vm(&format!("{command} --help")).exits(0).prints("Example");
        assert!(completions.contains(&format!("vm,{command})")), "{command}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_program_with_words_out_of_place_is_refused_or_prints_back(moves: [(prop::sample::Index, prop::sample::Index); 2]) {
        let text = include_str!("../formats/version1.bc");
        let mut words: Vec<&str> = text.split_inclusive([' ', '\n', '(', ',']).collect();
        for (from, to) in moves {
            let (word, to) = (*from.get(&words), to.index(words.len()));
            words[to] = word;
        }
        let text = words.concat();
        match reprise_bytecode::text::parse(&text) {
            Ok(program) => {
                let printed = reprise_bytecode::text::print(&program).to_string();
                let again = reprise_bytecode::text::parse(&printed).unwrap();
                prop_assert_eq!(reprise_bytecode::text::print(&again).to_string(), printed);
            }
            Err(_) => prop_assert!(matches!(reprise::Program::from_text(&text), Err(reprise::Error::Load(_)))),
        }
    }
}
