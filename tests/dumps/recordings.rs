//! The two commands that write a baseline: `vm record` and `vm replay --accept`.

use crate::common::dumps::valid;
use crate::common::{Sandbox, Xml, in_project};
use reprise_dump::format::{Dump, Node};
use serde_json::Value;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

fn xml(sandbox: &Sandbox, name: &str) -> Xml {
    Xml { name: name.into(), text: sandbox.read(name) }
}

/// Has the recording `a.xml`.
fn recorded(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.vm(&format!("record programs/surprise.bc -o a.xml {flags}")).exits(0);
    sandbox
}

fn dump_every_body(sandbox: &Sandbox, keys: &str) {
    sandbox.vm(&format!("run programs/surprise.bc --sync --dump events=vmstop,methods=*,{keys}")).exits(0);
}

#[test]
fn a_recording_has_the_code_of_a_plain_run_and_counts_that_repeat_and_add_up() {
    let sandbox = recorded("");
    let recording = valid(xml(&sandbox, "a.xml"));
    dump_every_body(&sandbox, "file=plain.xml");
    assert_eq!(recording.texts("body"), xml(&sandbox, "plain.xml").texts("body"));
    sandbox.vm("replay a.xml").exits(0);

    let counts = recording.all("body", "operations");
    sandbox.vm("record programs/surprise.bc -o again.xml").exits(0).prints("4078962500\n");
    assert_eq!(xml(&sandbox, "again.xml").all("body", "operations"), counts);
    for (level, count) in recording.all("request", "level").iter().zip(&counts) {
        assert_eq!(level == "profiling", count.is_empty());
    }

    sandbox.vm("record programs/sort.bc --tier hot -o hot.xml").exits(0);
    let counts = xml(&sandbox, "hot.xml").all("body", "operations");
    let total: u64 = counts.iter().map(|count| count.parse::<u64>().unwrap()).sum();
    sandbox.vm("run programs/sort.bc --tier hot -O count-operations=true --stats stats.json").exits(0);
    let stats: Value = serde_json::from_str(&sandbox.read("stats.json")).unwrap();
    assert_eq!(stats["executed_operations"], total);
}

#[test]
fn recording_again_replaces_a_recording_and_nothing_else() {
    let sandbox = Sandbox::new();
    dump_every_body(&sandbox, "file=all/a.xml");
    sandbox.vm("record programs/fib.bc -o all/a.xml").exits(0);
    assert_eq!(xml(&sandbox, "all/a.xml").first("vm", "program"), "programs/fib.bc");
    assert_eq!(sandbox.path("all").read_dir().unwrap().count(), 1);
    assert_eq!(sandbox.path("all/a.xml").metadata().unwrap().mode() & 0o777, 0o600);

    sandbox.vm("run programs/fib.bc --crash-in regalloc:Fib.fib --sync --dump file=crash.xml");
    sandbox.vm("run programs/trap.bc --dump events=trap,file=trap.xml").exits(3);
    for name in ["crash.xml", "trap.xml", "mine.xml"] {
        let earlier = sandbox.write("mine.xml", "<mine/>").read(name);
        let refused = sandbox.vm(&format!("record programs/fib.bc -o {name}")).exits(2).says("will not replace");
        assert_eq!(refused.stdout, "");
        assert_eq!(sandbox.read(name), earlier);
    }
}

#[test]
fn a_run_that_crashes_or_compiles_nothing_leaves_the_earlier_recording() {
    let sandbox = recorded("");
    let earlier = sandbox.read("a.xml");
    sandbox.vm("record programs/hello.bc -o a.xml").exits(1).says("a.xml is not written: nothing ran");
    sandbox.vm("record missing.bc -o a.xml").exits(1);
    sandbox.vm("record programs/fib.bc -o a.xml --aot-cache cache").exits(2);
    sandbox.vm("record programs/fib.bc -o a.xml --tier hot --crash-in Fib.fib").dies_by(libc::SIGSEGV);
    sandbox.vm(&format!("replay {}", sandbox.dump().name)).exits(0).prints("identical");
    assert_eq!(sandbox.read("a.xml"), earlier);

    sandbox.vm("record programs/trap.bc -o a.xml --tier hot").exits(3).says("recorded ");
}

#[test]
fn a_second_dump_under_one_name_is_pointed_out() {
    let sandbox = Sandbox::new();
    dump_every_body(&sandbox, "file=all/a.v2.xml");
    dump_every_body(&sandbox, "file=all/b.1.xml");
    assert_eq!(sandbox.vm("replay all").exits(0).stderr, "");
    dump_every_body(&sandbox, "file=all/a.v2.xml");
    sandbox.vm("replay all").exits(0).says("all/a.v2.xml and all/a.v2.1.xml were recorded under one name");
}

/// The dump without what accepting may change.
fn the_rest(text: &str) -> Node {
    let mut root = Dump::parse(text.as_bytes()).unwrap().root;
    root.children.retain(|section| section.name != "recompilation");
    for section in &mut root.children {
        section.set("acceptedBuild", None);
        section.children.retain(|child| child.name != "options");
        for body in section.children.iter_mut().filter(|child| child.name == "body") {
            body.text.clear();
            body.attributes.retain(|(name, _)| !["size", "hash", "mapsHash"].contains(&name.as_str()));
        }
    }
    root
}

#[test]
fn what_is_accepted_replays_as_identical_and_all_else_stays() {
    let sandbox = Sandbox::new();
    sandbox.vm("record programs/list.bc --tier hot -o real.xml").exits(0);
    let unknown = "<option name=\"of-a-later-build\" value=\"1\"/>";
    let earlier = sandbox.read("real.xml").replace("<options/>", &format!("<options>{unknown}</options>"));
    let earlier = earlier.replace("<end/>", "<weather sky=\"blue\"/><end/>").replace("<body ", "<body age=\"3\" ");
    sandbox.write("real.xml", format!("\u{feff}{}", earlier.replace('\n', "\r\n")));
    std::fs::set_permissions(sandbox.path("real.xml"), PermissionsExt::from_mode(0o664)).unwrap();
    symlink("real.xml", sandbox.path("a.xml")).unwrap();

    let accepting = sandbox.vm("replay a.xml --accept -O inline=false --junit junit.xml").exits(0);
    accepting.prints(" diverged").prints("accepted a.xml: new code for ");
    assert_eq!(xml(&sandbox, "junit.xml").first("testsuite", "failures"), "0");
    let accepted = sandbox.read("real.xml");
    assert!(the_rest(&accepted) == the_rest(&earlier));
    assert!(accepted.contains(unknown) && accepted.matches(unknown).count() == earlier.matches(unknown).count());
    assert!(sandbox.path("a.xml").is_symlink());
    assert_eq!(sandbox.path("real.xml").metadata().unwrap().mode() & 0o777, 0o664);
    sandbox.vm("replay a.xml").exits(0);

    // The accepted decisions are the old ones now.
    sandbox.vm("replay a.xml --diff -O inline=true").exits(1).prints("declined: left-out (inline=false)  made: ");
}

#[test]
fn accepting_no_change_touches_no_file() {
    let sandbox = recorded("");
    let inode = || sandbox.path("a.xml").metadata().unwrap().ino();
    let earlier = inode();
    assert!(!sandbox.vm("replay a.xml --accept").exits(0).stdout.contains("accepted"));
    assert_eq!(inode(), earlier);
}

#[test]
fn only_the_chosen_requests_are_accepted() {
    let sandbox = recorded("");
    let methods = xml(&sandbox, "a.xml").all("request", "method");
    let changed_by = |choice: &str| {
        let earlier = xml(&sandbox, "a.xml").texts("body");
        sandbox.vm(&format!("replay a.xml --accept -O regalloc=single-pass {choice}")).exits(0);
        sandbox.vm("replay a.xml").exits(0);
        let now = valid(xml(&sandbox, "a.xml")).texts("body");
        (0..now.len()).filter(|&index| now[index] != earlier[index]).collect::<Vec<usize>>()
    };
    assert_eq!(changed_by("--request 4"), [3]);
    let changed = changed_by("--methods Shop.price");
    assert!(!changed.is_empty() && changed.iter().all(|&index| methods[index] == "Shop.price"));
}

#[test]
fn the_passes_of_an_accepted_dump_are_those_of_its_new_code() {
    for detail in ["none", "brief", "full", "verbose"] {
        let sandbox = Sandbox::new();
        dump_every_body(&sandbox, &format!("trace={detail},file=a.xml"));
        sandbox.vm("replay a.xml --accept -O licm=false,order-blocks=false").exits(0).prints("accepted a.xml");
        dump_every_body(&sandbox, &format!("trace={detail},file=b.xml -O licm=false,order-blocks=false"));
        let [accepted, fresh] = ["a.xml", "b.xml"].map(|name| valid(xml(&sandbox, name)));
        assert_eq!(accepted.all("pass", "name"), fresh.all("pass", "name"));
        assert_eq!(accepted.all("decision", "site"), fresh.all("decision", "site"));
        assert_eq!(accepted.all("result", "hash"), fresh.all("result", "hash"));
    }
}

#[test]
fn an_older_recording_is_accepted_and_gains_its_decisions() {
    let sandbox = Sandbox::new();
    let sample = std::fs::read_to_string(in_project("tests/formats/jitdump-3-each-kind.xml")).unwrap();
    sandbox.write("a.xml", &sample).vm("replay a.xml --accept").exits(0).prints("accepted a.xml");
    assert!(the_rest(&sandbox.read("a.xml")) == the_rest(&sample));
    assert_eq!(sandbox.vm("replay a.xml --diff").exits(0).stdout.lines().last(), Some("replayed 2: 2 identical"));
    sandbox.vm("replay a.xml --diff -O inline=false").exits(1).prints("decisions that changed");
}

#[test]
fn what_cannot_be_accepted_stays_as_it_is_and_the_other_files_go_on() {
    let sandbox = recorded("");
    let whole = sandbox.read("a.xml");
    let sample = |name: &str| std::fs::read_to_string(in_project("tests/formats").join(name)).unwrap();
    sandbox.vm("run programs/fib.bc --tier hot --crash-in Fib.fib --dump file=crash.xml");
    sandbox.vm("record programs/surprise.bc -O inline-depth=0 -o flat.xml").exits(0);
    dump_every_body(&sandbox, "replay=live,file=live.xml");
    let crashing = whole.replace("traced=\"false\"", "traced=\"false\" faults=\"regalloc=segv\"");
    for (text, why) in [
        (sandbox.read("crash.xml"), "the dump of a crash"),
        (sandbox.read("flat.xml"), "is incomplete"),
        (sandbox.read("live.xml"), "live"),
        (sample("jitdump-1-indirect-call.xml"), "version 1"),
        (crashing, "is different-failure"),
        (whole.replace("<end/>", ""), "it is torn"),
        (whole.replace("<end/>", "<!-- mine --><end/>"), "XML comment"),
        (whole.replace("<end/>", "<lost item=\"request\" reason=\"hang\"/><end/>"), "lost a request"),
        (whole.replacen("<bytecode>version", "<bytecode>nonsense", 1), "its bytecode is invalid"),
        (whole.replace(" id=\"4\"", " id=\"8\""), "the same id"),
        (whole.replacen("</body>", "90</body>", 1), "does not have its hash"),
    ] {
        sandbox.write("bad.xml", &text).write("good.xml", &whole);
        let replay = sandbox.vm("replay bad.xml good.xml --accept -O regalloc=single-pass,inline-depth=5").exits(1);
        replay.says("bad.xml is not accepted").says(why).prints("accepted good.xml");
        assert!(sandbox.read("bad.xml") == text, "{why}");
    }

    std::fs::set_permissions(sandbox.path("a.xml"), PermissionsExt::from_mode(0o444)).unwrap();
    let replay = sandbox.vm("replay a.xml --accept --json -O inline=false").exits(1).says("it is read-only");
    let report: Value = serde_json::from_str(&replay.stdout).unwrap();
    assert!(report["dumps"][0]["accepted"] == false && report["dumps"][0]["refusal"].is_string(), "{report}");
    assert!(sandbox.read("a.xml") == whole);

    // It replays as it should, so there is nothing to refuse.
    let crash = sandbox.read("crash.xml");
    sandbox.vm("replay crash.xml --accept").exits(0);
    assert!(sandbox.read("crash.xml") == crash);
}
