//! `vm dump --core`, and the tools that take a core in place of a dump.

use crate::common::cores::{crash, open_core};
use crate::common::dumps::{side_by_side, whole_dump};
use crate::common::{Sandbox, Xml};
use reprise_bytecode::{BinaryOp, Builtin, FrozenProfile, LoadOp, StoreOp, UnaryOp, VectorOp};
use reprise_dump::format::{Dump, Node};
use std::os::unix::fs::{FileExt, MetadataExt};

/// With no agent's dump in the sandbox.
fn dump_of_core(sandbox: &Sandbox, flags: &str) -> Xml {
    sandbox.vm(&format!("dump --core core {flags}")).exits(0).says("dump written to jitdump.");
    whole_dump(sandbox)
}

/// The elements with these names, without the attributes that are `left_out`.
fn parts(dump: &Xml, names: &[&str], left_out: &[&str]) -> String {
    fn strip(node: &mut Node, left_out: &[&str]) {
        node.attributes.retain(|(name, _)| !left_out.contains(&name.as_str()));
        if node.name == "unit" && left_out.contains(&"profile") {
            node.text.clear();
            node.children.clear();
        }
        node.children.iter_mut().for_each(|child| strip(child, left_out));
    }
    let mut root = Dump::parse(dump.text.as_bytes()).unwrap().root;
    root.children.retain(|node| names.contains(&node.name.as_str()));
    strip(&mut root, left_out);
    root.to_string()
}

fn profiles(dump: &Xml) -> Vec<FrozenProfile> {
    let dump = Dump::parse(dump.text.as_bytes()).unwrap();
    let units = dump.requests().flat_map(|node| dump.compilation(node).unwrap().request.units);
    units.map(|unit| unit.profile).collect()
}

const SECTIONS: [&str; 7] = ["event", "stack", "codeAtPc", "defaults", "request", "sources", "recompilation"];

/// Crashes twice: once with the agent, and once with nothing but a core.
#[track_caller]
fn check_against_the_agent(line: &str) -> Xml {
    let with_agent = Sandbox::new();
    with_agent.vm(line);
    let expected = whole_dump(&with_agent);
    let found = dump_of_core(&crash(&line.replacen("run ", "run --dump none ", 1)), "");
    // These are numbers that one process has given out.
    let by_chance = ["thread", "pc", "address", "snapshot"];
    assert_eq!(parts(&found, &SECTIONS, &by_chance), parts(&expected, &SECTIONS, &by_chance), "{line}");
    assert!(found.all("lost", "item").is_empty(), "{line}");
    found
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn a_core_gives_the_dump_of_the_agent_at_each_place_in_the_compiler() {
    side_by_side(["ilgen", "inline", "optimize", "lower", "regalloc", "emit", "install"], |place| {
        let dump = check_against_the_agent(&format!("run programs/surprise.bc --sync --crash-in {place}:Shop.takings"));
        assert_eq!(dump.results(), ["crash-reproduced"]);
    });
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn a_core_gives_the_dump_of_the_agent_at_each_place_in_a_run() {
    let places = ["body:Shop.price", "host", "interp:Shop.price -O compile-limit=0", "osr", "deopt:Shop.price"];
    side_by_side(places, |place| {
        let dump =
            check_against_the_agent(&format!("run programs/surprise.bc --sync -O licm=false --crash-in {place}"));
        assert!(!dump.all("frame", "method").is_empty() && dump.results().iter().all(|result| result == "identical"));
    });
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn a_core_gives_the_dump_of_the_agent_for_each_kind() {
    side_by_side(["ill", "fpe", "bus", "trap", "abort", "panic", "heap"], |kind| {
        for place in ["body", "regalloc"] {
            check_against_the_agent(&format!(
                "run programs/fib.bc --tier warm --crash-in {place}:Fib.fib --crash-kind {kind}"
            ));
        }
    });
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn a_core_gives_the_dump_of_the_agent_for_every_sort_of_program() {
    let lines = [
        "programs/exceptions.bc --tier hot --crash-in host",
        "programs/vectors.bc --tier profiling --crash-in host",
        "programs/tail-calls.bc --tier warm --crash-in host",
        "programs/hello.bc --tier profiling --crash-in host",
        "tools/soak/throwing.wat --tier hot --crash-in count-down -- 1",
        "tests/lines/divides-O0.wasm --tier warm --crash-in share -- 9",
    ];
    side_by_side(lines, |line| {
        let line = line.replace("tools/", &format!("{}/tools/", shlex::try_quote(env!("CARGO_MANIFEST_DIR")).unwrap()));
        assert_eq!(check_against_the_agent(&format!("run {line}")).first("result", "is"), "identical");
    });
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn the_registers_and_the_log_are_those_that_the_agent_saw() {
    let sandbox = crash("run programs/surprise.bc --crash-in deopt --dump file=agent.xml,methods=*");
    let expected = Xml { name: "agent.xml".into(), text: sandbox.read("agent.xml") };
    let found = dump_of_core(&sandbox, "--methods '*'");
    let sections = ["event", "registers", "log", "request"];
    assert_eq!(parts(&found, &sections, &["now", "snapshot"]), parts(&expected, &sections, &["now", "snapshot"]));
    for (element, attribute) in [("vm", "build"), ("vm", "pid"), ("nativeCodeAtPc", "offset")] {
        assert_eq!(found.first(element, attribute), expected.first(element, attribute));
    }
    assert_eq!(found.first("vm", "from"), "core");
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn bodies_from_the_aot_cache_have_their_requests_too() {
    let cache = Sandbox::new();
    let run = format!("run programs/surprise.bc --sync --aot-cache {}", cache.path("cache").display());
    cache.vm(&run).exits(0);
    let dump = dump_of_core(&crash(&format!("{run} --crash-in osr:Shop.takings --dump none")), "");
    assert_eq!([dump.first("body", "aot"), dump.first("result", "is")], ["true", "identical"]);
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn the_other_tools_take_a_core() {
    let sandbox = crash("run programs/surprise.bc --sync --crash-in lower/div:Shop.takings --dump none");
    sandbox.vm("view core").exits(0).prints("in lower while compiling Shop.takings").prints("vm reduce core");
    sandbox.vm("view core -o page.html").exits(0);
    sandbox.vm("replay core").exits(0).prints("crash-reproduced");
    sandbox.vm("reduce core -o case.bc").exits(0);
    sandbox.vm("test case.bc").exits(1).prints("+; dump: crash-reproduced");
    assert!(sandbox.read("page.html").contains("Shop.takings") && sandbox.dumps().is_empty());
}

/// Flips a bit wherever the core has `text`.
fn damage(sandbox: &Sandbox, text: &[u8]) {
    let bytes = std::fs::read(sandbox.path("core")).unwrap();
    for (offset, _) in bytes.windows(text.len()).enumerate().filter(|(_, window)| *window == text) {
        open_core(sandbox).write_all_at(&[text[0] ^ 1], offset as u64).unwrap();
    }
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn a_damaged_request_costs_that_request_alone() {
    let program = "method inner()\n call print_i32(1)\n\
                   method middle()\n only_here = add 1, 2\n call inner()\n\
                   method main()\n call middle()\n";
    let source = Sandbox::new();
    let path = source.write("p.bc", program).path("p.bc");
    let sandbox = crash(&format!("run {} --tier warm --crash-in host --dump none", path.display()));
    drop(source);
    damage(&sandbox, b"only_here");
    let dump = dump_of_core(&sandbox, "");
    assert_eq!(dump.all("frame", "method"), ["print_i32", "inner", "middle", "main"]);
    assert_eq!(dump.all("lost", "reason"), ["a method's bytecode has been overwritten"]);
    assert_eq!(dump.all("recompilation", "method"), ["inner", "main"]);
    assert_eq!(dump.results(), ["identical"; 2]);
}

#[test]
fn a_core_of_layout_1_gives_its_stack() {
    let sandbox = Sandbox::new();
    sandbox.vm("dump --core tests/formats/layout-1.core").exits(0).says("that VM's build is unknown").says("is lost");
    let dump = whole_dump(&sandbox);
    let report: serde_json::Value = serde_json::from_str(include_str!("../formats/layout-1.core.json")).unwrap();
    let frames = report["threads"][0]["frames"].as_array().unwrap();
    assert_eq!(
        dump.all("frame", "method"),
        frames.iter().map(|frame| frame["method"].as_str().unwrap()).collect::<Vec<_>>()
    );
    assert!(dump.results().is_empty() && dump.all("lost", "item").iter().all(|item| item == "request"));
}

/// The sample has the pages of a kernel's core that the writer needs, and beside it what its own agent wrote.
#[test]
fn a_core_of_layout_2_gives_the_requests_that_it_did() {
    let sandbox = Sandbox::new();
    sandbox.vm("dump --core tests/formats/layout-2.core --methods '*' --trace none").exits(0);
    let found = whole_dump(&sandbox);
    let expected = Xml { name: "sample".into(), text: include_str!("../formats/layout-2.core.xml").into() };
    let sections = ["event", "registers", "stack", "request"];
    // That build named no architecture and no classes. It wrote profiles in another way, so those are compared as they are read.
    let ignored = ["version", "snapshot", "architecture", "profile", "classes"];
    let as_text_of_today = parts(&expected, &sections, &ignored).replace("<bytecode>version 2", "<bytecode>version 4");
    assert_eq!(parts(&found, &sections, &ignored), as_text_of_today);
    assert_eq!(found.all("request", "architecture"), ["x86_64"; 4]);
    assert_eq!(profiles(&found), profiles(&expected));
    assert_eq!(found.all("seen", "times"), ["100", "100"]);
    assert_eq!(
        [found.first("vm", "build"), found.first("vm", "rerunBuild")],
        [expected.first("vm", "build"), reprise_jit::build()]
    );
    sandbox.vm(&format!("view {}", found.name)).exits(0).prints(", re-run by ");
}

/// Both stopped in the eighth pass, with the program waiting in a helper. Later passes and helpers must not change that.
#[test]
fn the_samples_name_their_pass_and_their_helper() {
    for sample in ["layout-2-in-a-pass", "layout-3"] {
        let sandbox = Sandbox::new();
        let core = format!("tests/formats/{sample}.core");
        let shown = sandbox.vm(&format!("core {core}")).exits(0).prints("Shop.takings at level hot, in forward");
        shown.prints("vm.tick\n").prints("Shop.takings (surprise.bc:36)").prints("main (surprise.bc:46)");
        sandbox.vm(&format!("dump --core {core} --trace none")).exits(0);
        let dump = whole_dump(&sandbox);
        assert_eq!([dump.first("event", "phase"), dump.first("request", "method")], ["forward", "Shop.takings"]);
        assert!(dump.all("lost", "item").is_empty(), "{sample}");
    }
}

/// A core holds a kind's place in its table, so a new one goes after these.
#[test]
fn the_kinds_of_profile_of_layout_4_keep_their_numbers() {
    let sandbox = Sandbox::new();
    sandbox.vm("dump --core tests/formats/layout-4.core --trace none").exits(0);
    let dump = whole_dump(&sandbox);
    assert!(dump.all("lost", "item").is_empty());
    let kinds = "call case case target target branch call divisor call divisor divisor";
    assert_eq!(dump.all("seen", "kind").join(" "), kinds);
    assert!(dump.all("seen", "key").contains(&"5000000029".into()));
    assert!(dump.text.contains("profile 1000 divisor -2, 7 divisor_changes"));
}

/// The sample ran `version3.bc` with one more call, so it has every instruction on objects.
#[test]
fn a_core_of_layout_5_keeps_its_bad_reference_and_its_instructions() {
    let sandbox = Sandbox::new();
    let run = sandbox.vm("dump --core tests/formats/layout-5.core --methods '*' --trace none").exits(0);
    run.says("body 1 (main, profiling) leaves out slot 80 at safepoint 0x43d, in main (objects.bc:72)")
        .says("element 1 of the Squares at 0x230000");
    let dump = whole_dump(&sandbox);
    assert!(dump.all("lost", "item").is_empty() && !dump.all("collection", "kind").is_empty());
    assert_eq!(dump.all("request", "method"), ["main", "prepare", "measure", "side"]);
    assert_eq!([dump.first("event", "phase"), dump.first("unit", "miscompile")], ["collector", "stack-map"]);
    assert_eq!(dump.first("body", "mapsHash"), "88af5ae66bcdfd36");
    for line in include_str!("../formats/version3.bc").lines() {
        if ["struct.", "array.", "ref.", "i31."].iter().any(|prefix| line.contains(prefix)) {
            assert!(dump.text.contains(line), "{line}");
        }
    }
}

#[test]
fn a_core_of_layout_6_keeps_its_classes_and_its_const_globals() {
    let sandbox = Sandbox::new();
    sandbox.vm("dump --core tests/formats/layout-6.core --trace none").exits(0);
    let dump = whole_dump(&sandbox);
    assert!(dump.all("lost", "item").is_empty());
    assert_eq!(dump.all("seen", "kind"), ["call", "class", "class", "class"]);
    assert!(dump.text.contains("global const shared: ref Shape") && dump.text.contains("profile 1000 class Ball"));
}

/// A core holds an operation's place in its list, so a new one goes after these.
#[test]
fn the_operations_of_layout_2_keep_their_numbers() {
    let last = [
        UnaryOp::ALL[59].mnemonic(),
        BinaryOp::ALL[75].mnemonic(),
        VectorOp::ALL[219].mnemonic(),
        LoadOp::ALL[14].mnemonic(),
        StoreOp::ALL[9].mnemonic(),
        Builtin::ALL[15].mnemonic(),
    ];
    assert_eq!(last, ["from_bits", "ge", "to_f64.f32x4", "load.v128", "store.v128", "trap.unshared"]);
}

#[test]
fn a_dump_has_a_place_of_its_own() {
    const OLD_DUMP: &str = "<jitDump version=\"1\"/>";
    let sandbox = Sandbox::new();
    let core = std::fs::read(sandbox.path("tests/formats/layout-2.core")).unwrap();
    sandbox.write("core", &core).write("old.xml", OLD_DUMP).write("core.zst", [0x28, 0xb5, 0x2f, 0xfd, 0]);
    sandbox.vm("dump --core core -o ./core").exits(2).says("would overwrite the input");
    sandbox.vm("dump --core core -o nowhere/x.xml").exits(1).says("cannot write nowhere/x.xml");
    sandbox.vm("dump --core programs/fib.bc -o old.xml").exits(1).says("not an ELF core file");
    sandbox.vm("view core.zst").exits(1).says("unpack it first");
    sandbox.vm("dump -o old.xml").exits(2).says("--core");
    sandbox.vm("dump --core core --pid 1").exits(2).says("cannot be used with");
    assert!(sandbox.read("old.xml") == OLD_DUMP && std::fs::read(sandbox.path("core")).unwrap() == core);
    sandbox.vm("dump --core core -o old.xml").exits(0).says("dump written to old.xml");
    assert!(sandbox.read("old.xml").ends_with("<end/>\n</jitDump>\n"));
    assert_eq!(sandbox.path("old.xml").metadata().unwrap().mode() & 0o777, 0o600);
}

#[test]
fn headers_that_name_the_same_bytes_many_times_are_not_read_many_times() {
    const HEADERS: u16 = 60_000;
    const LOAD: u64 = 1 | 6 << 32;
    const NOTE: u64 = 4;
    const HALF: u64 = 4 << 20;
    let sandbox = Sandbox::new();
    for kind in [LOAD, NOTE] {
        let mut core = std::fs::read(sandbox.path("tests/formats/layout-2.core")).unwrap()[..64].to_vec();
        core[56..58].copy_from_slice(&HEADERS.to_le_bytes());
        for index in 0..u64::from(HEADERS) {
            core.extend([kind, HALF, 0x10000, 0, HALF - 4 * index, HALF, 4].map(u64::to_le_bytes).concat());
        }
        core.resize(2 * HALF as usize, 0);
        sandbox.write("core", core).vm("dump --core core").exits(1).says("no Reprise VM");
    }
}
