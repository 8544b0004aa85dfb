//! Every `vm` compiles for both CPUs, and reads the dumps and the cores of both. `.ci/arm short` has each of the two
//! replay what the other has just made.

use crate::common::dumps::whole_dump;
use crate::common::page::data;
use crate::common::{Sandbox, Xml, arch, samples};
use reprise_dump::format::Dump;
use reprise_jit::{Architecture, NoTrace, Request};

const ARM_DUMP: &str = "tests/formats/jitdump-6-aarch64.xml";
const ARM_CORE: &str = "tests/formats/layout-6-aarch64.core";

fn recording(sandbox: &Sandbox) -> String {
    sandbox.vm("record programs/surprise.bc -o run.xml").exits(0);
    sandbox.read("run.xml")
}

/// The first instruction of every body, as our disassembly spells it.
fn prologue(cpu: &str) -> &'static str {
    if cpu == "aarch64" { "stp x29, x30, [sp, #-0x10]!" } else { "push rbp" }
}

#[test]
fn a_recording_is_shown_as_the_code_of_either_cpu() {
    let (sandbox, own, other) = (Sandbox::new(), arch::NAME, arch::OTHER_NAME);
    let recorded = recording(&sandbox);
    let same = sandbox.vm(&format!("replay run.xml --target {own}")).exits(0);
    assert!(same.stdout.ends_with(" identical\n") && !same.stdout.contains("compiled"), "{}", same.stdout);

    let traced = sandbox.vm(&format!("replay run.xml --target {other} --trace")).exits(0);
    let traced = traced.prints(prologue(other)).prints(&format!(" bytes for {other}, and "));
    assert!(traced.stdout.ends_with(" compiled\n") && !traced.stdout.contains(prologue(own)));

    sandbox.vm(&format!("view run.xml --target {other}")).exits(0).prints(&format!(" on {other}"));
    sandbox.vm(&format!("view run.xml --target {other} -o a.html")).exits(0);
    let listings = data(&sandbox, "compilation-0")["listings"].to_string();
    assert!(listings.contains(prologue(other)) && !listings.contains(prologue(own)), "{listings}");
    assert!(sandbox.read("run.xml") == recorded);
}

#[test]
fn what_cannot_be_shown_for_another_cpu_is_refused() {
    let sandbox = Sandbox::new();
    let recorded = recording(&sandbox);
    sandbox.vm("replay run.xml --target vax").exits(2).says("aarch64, x86_64");
    sandbox.vm("replay run.xml --target aarch64 --accept").exits(2).says("cannot be used with");
    sandbox.vm(&format!("view {ARM_DUMP} --target x86_64")).exits(1).says("it is no recording");
    assert!(sandbox.read("run.xml") == recorded);
}

#[test]
fn a_crash_of_the_compiler_is_reproduced_and_reduced_for_the_other_cpu() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/sort.bc --sync --crash-in regalloc:Sort.partition").dies_by(libc::SIGSEGV);
    let dump = sandbox.dump();
    let other = arch::OTHER_NAME;
    sandbox.vm(&format!("replay {} --target {other}", dump.name)).exits(0).prints("crash-reproduced");

    let features = format!("target=\"{}\"", dump.first("request", "target"));
    let from_other = dump.text.replace(arch::NAME, other).replace(&features, "target=\"\"");
    sandbox.write("other.xml", from_other).vm("reduce other.xml -o small.bc").exits(0);
    sandbox.vm("test small.bc").exits(1).prints("SIGSEGV");
}

#[test]
fn the_dump_from_arm_opens_whole() {
    let sandbox = Sandbox::new();
    let shown = sandbox.vm(&format!("view {ARM_DUMP}")).exits(0).prints(" on aarch64");
    shown.prints("SIGSEGV on the application thread, in the compiled code of Shop.price");
    sandbox.vm(&format!("view {ARM_DUMP} -o crash.html")).exits(0);
    // Whether they are still `identical` is up to the passes of the day.
    let replayed = sandbox.vm(&format!("replay {ARM_DUMP} --trace=brief")).prints(prologue("aarch64"));
    assert!(replayed.stdout.contains("replayed 1: 1 identical") || replayed.stdout.contains("replayed 1: 1 diverged"));
}

/// The sample has the pages of a kernel's core that the writer needs. Its own agent wrote [`ARM_DUMP`].
#[test]
fn the_core_from_arm_gives_the_dump_that_its_agent_wrote() {
    let sandbox = Sandbox::new();
    sandbox.vm(&format!("core {ARM_CORE}")).exits(0).prints("Shop.price (programs/surprise.bc:");
    sandbox.vm(&format!("dump --core {ARM_CORE} --trace none")).exits(0);
    let found = whole_dump(&sandbox);
    let expected = Xml { name: ARM_DUMP.into(), text: sandbox.read(ARM_DUMP) };
    let facts = "vm:target event:pc register:name register:value frame:method frame:kind frame:bci request:architecture \
        body:hash";
    for (element, attribute) in facts.split(' ').filter_map(|fact| fact.split_once(':')) {
        assert!(!expected.first(element, attribute).is_empty());
        assert_eq!(found.all(element, attribute), expected.all(element, attribute), "{element} {attribute}");
    }
    assert_eq!(found.texts("codeAtPc"), expected.texts("codeAtPc"));
    assert!(found.all("lost", "item").is_empty());
}

fn requests_of(sample: &str, tier: &str) -> Vec<Request> {
    let sandbox = Sandbox::new();
    sandbox.vm(&format!("run {sample} --tier {tier} --dump events=vmstop,methods=*,trace=none"));
    let dump = Dump::open(&sandbox.path(&sandbox.dump().name)).unwrap();
    dump.requests().map(|node| dump.compilation(node).unwrap().request).collect()
}

#[test]
fn code_for_arm_has_its_tables_and_constants_told_from_its_instructions() {
    let mut kinds_of_data = Vec::new();
    for sample in samples().iter().filter(|sample| sample.contains("calculator") || sample.contains("vectors")) {
        for mut request in [requests_of(sample, "profiling"), requests_of(sample, "warm")].concat() {
            request.target = Architecture::Aarch64.into();
            let body = reprise_jit::compile(&request, &mut NoTrace).unwrap();
            let lines = Architecture::Aarch64.disassemble(&body.code, &body.positions);
            let line_at = |hex: &str| &lines[usize::from_str_radix(hex, 16).unwrap() / 4];
            for line in &lines {
                let Some((before, place)) = line.text.split_once(" 0x").filter(|_| !line.text.starts_with("adr"))
                else {
                    continue;
                };
                let is_data = line_at(place).text.starts_with('.');
                assert_eq!(is_data, before.starts_with("ldr"), "{line}");
                kinds_of_data.push(before.split(' ').next().unwrap().to_owned());
            }
        }
    }
    assert!(kinds_of_data.contains(&".case".into()) && kinds_of_data.contains(&"ldr".into()));
}
