//! A wrong stack map or a missed barrier, and what the dump says of it.

use crate::common::cores::crash;
use crate::common::dumps::{side_by_side, wait_until_it_says, whole_dump, whole_dumps};
use crate::common::{Running, Sandbox, Xml, eventually};
use libc::{SIGABRT, SIGSEGV};
use nix::sys::signal::Signal;
use reprise_dump::format::Dump;

const VERIFY: &str = "-O collect-every=1,verify-heap=true";
const EVERY_OBJECT: &str = "-O replace-objects=false,batch-objects=false";
const NO_INLINING: &str = "--tier warm -O inline-depth=0";

/// `keep` holds a reference across an allocation, and then `main` does something with it.
fn program(then: &str) -> String {
    format!(
        "
struct Box(secret: i64, inner: ref Box)
struct Crate(secret: i64, inner: ref Box, label: i32) extends Box
array Boxes(ref Box)
global kept: ref Box = null
table shelf 4 of ref Box

method keep(box: ref Box) -> ref Box
    other = struct.new Box, 1, null
    struct.set Box.secret, other, 2
    ret box

method link(outer: ref Box)
    inner = struct.new Box, 3, null
    struct.set Box.inner, outer, inner

method put(boxes: ref Boxes)
    box = struct.new Box, 4, null
    array.set Boxes, boxes, 2, box

method churn()
    box = struct.new Box, 5, null
    struct.set Box.inner, box, null

method main()
    local secret: i64
    secret = add secret, 1234567
    secret = mul secret, 7654321
    boxes = array.new Boxes, null, 3
    crate = struct.new Crate, secret, null, 0
    first = struct.new Box, secret, null
    box = call keep(first)
    {then}
"
    )
}

const READ_IT: &str = "value = struct.get Box.secret, box\n call print_i64(value)";
const HOLD_IT: &str = "call churn()\n value = struct.get Box.secret, box\n call print_i64(value)";

/// Returns the dump, and what standard error was told.
#[track_caller]
fn dies(signal: i32, then: &str, flags: &str) -> (Xml, String) {
    let sandbox = Sandbox::new();
    let run = sandbox.write("a.bc", program(then)).vm(&format!("run a.bc {flags}")).dies_by(signal);
    let dump = whole_dump(&sandbox);
    assert_eq!(dump.first("event", "kind"), if signal == SIGABRT { "abort" } else { "gpf" });
    assert_eq!(dump.first("event", "cause"), "bad reference");
    assert!(dump.results().iter().all(|result| result == "identical") && dump.all("lost", "item").is_empty());
    for line in dump.texts("says") {
        assert!(run.stderr.contains(&line), "{}", run.stderr);
    }
    (dump, run.stderr)
}

fn maps_of_first_rerun(dump: &Xml) -> String {
    let dump = Dump::parse(dump.text.as_bytes()).unwrap();
    let mut passes = dump.root.child("recompilation").unwrap().all("pass");
    passes.find(|pass| pass.get("name") == Some("stack-maps")).unwrap().text.clone()
}

#[test]
fn a_wrong_map_is_named_wherever_its_reference_turns_up() {
    let cases = [
        (READ_IT, "access", ""),
        (HOLD_IT, "slot", ""),
        ("global.set kept, box\n call churn()", "global", "kept"),
        ("table.set shelf, 1, box\n call churn()", "table", "shelf"),
        ("struct.set Box.inner, crate, box\n call churn()", "field", "Crate"),
        ("array.set Boxes, boxes, 1, box\n call churn()", "element", "Boxes"),
    ];
    side_by_side(cases, |(then, kind, name)| {
        for tier in ["warm", "profiling"] {
            let flags = format!("--tier {tier} -O inline-depth=0 {VERIFY} --miscompile-in stack-map:keep");
            let (dump, said) = dies(SIGABRT, then, &flags);
            assert_eq!(dump.first("badReference", "problem"), "wrong-map");
            assert_eq!([dump.first("holder", "kind"), dump.first("holder", "name")], [kind, name]);
            let [body, slot, safepoint] = ["body", "slot", "safepoint"].map(|name| dump.first("leftOut", name));
            assert_eq!([dump.first("leftOut", "method"), dump.first("leftOut", "source")], ["keep", "a.bc:9"]);
            assert!(
                said.contains(&format!("body {body} (keep, {tier}) leaves out slot {slot} at safepoint {safepoint}"))
            );

            // It has returned, and is re-run first all the same.
            assert_eq!([dump.first("leftOut", "frame"), dump.first("body", "number")], ["", &body]);
            let maps = maps_of_first_rerun(&dump);
            assert!(maps.contains(&format!("slot {slot}: box")), "{maps}");
            assert!(maps.contains(&format!("@0000 safepoint {safepoint}: none")), "{maps}");
        }
    });
}

#[test]
fn the_frames_are_named_in_inlined_and_in_interpreted_code() {
    let flags = format!("--tier hot {VERIFY} --miscompile-in stack-map:List.append");
    let sandbox = Sandbox::new();
    sandbox.vm(&format!("run programs/list.bc {flags}")).dies_by(SIGABRT);
    let dump = whole_dump(&sandbox);
    assert_eq!(dump.first("leftOut", "method"), "List.append");
    assert_ne!(dump.first("leftOut", "bodyOf"), "List.append");
    let frame: usize = dump.first("leftOut", "frame").parse().unwrap();
    assert_eq!(dump.all("frame", "body")[frame], dump.first("leftOut", "body"));

    let flags = format!("{NO_INLINING} {VERIFY} --compile-only keep --miscompile-in stack-map:keep");
    let (dump, said) = dies(SIGABRT, HOLD_IT, &flags);
    assert!(said.contains("register box of frame 2, main (a.bc:33) [interp]"), "{said}");
    assert_eq!(dump.all("frame", "method")[2], "main");
    let (_, said) = dies(SIGABRT, READ_IT, &flags);
    assert!(said.contains("(keep, warm) leaves out") && said.contains("an access by frame 0, main"), "{said}");
}

#[test]
fn a_missed_barrier_names_the_field_and_the_bodies_that_store_to_it() {
    for tier in ["warm", "profiling"] {
        let flags = format!("--tier {tier} -O inline-depth=0 {VERIFY} --miscompile-in barrier:");
        let (dump, said) = dies(SIGABRT, "call churn()\n call link(crate)\n call put(boxes)", &format!("{flags}link"));
        assert!(said.contains("a write barrier is missing: field inner of the Crate at 0x"), "{said}");
        assert_eq!([dump.all("store", "method"), dump.all("store", "source")], [["link"], ["a.bc:15"]]);
        assert_eq!(dump.first("request", "method"), "link");

        let (dump, said) = dies(SIGABRT, "call put(boxes)\n call link(crate)", &format!("{flags}put"));
        assert!(said.contains("a write barrier is missing: element 2 of the Boxes at 0x"), "{said}");
        assert_eq!([dump.first("badReference", "problem"), dump.first("request", "method")], ["missed-barrier", "put"]);
    }
}

#[test]
fn a_missed_barrier_names_each_store_that_one_body_has() {
    let flags = format!("--tier hot {VERIFY} {EVERY_OBJECT} --miscompile-in barrier:link");
    let (dump, _) = dies(SIGABRT, "struct.set Box.inner, box, box\n call link(crate)\n call put(boxes)", &flags);
    assert_eq!(dump.all("store", "method"), ["main", "link"]);
    assert_eq!(dump.all("request", "method"), ["main"]);
}

#[test]
fn a_stale_reference_in_a_field_names_the_body_that_made_the_object() {
    let then = "outer = call wrap(box)\n call churn()\n global.set kept, outer\n\
        method wrap(inner: ref Box) -> ref Box\n outer = struct.new Crate, 0, inner, 0\n ret outer";
    let (dump, _) = dies(SIGABRT, then, &format!("{NO_INLINING} -O collect-every=1 --miscompile-in stack-map:wrap"));
    assert_eq!([dump.first("holder", "field"), dump.first("request", "method")], ["inner", "wrap"]);
}

#[test]
fn without_the_verifier_it_says_where_the_reference_was_met() {
    let flags = format!("{NO_INLINING} -O collect-every=1 --miscompile-in stack-map:keep");
    let (dump, said) = dies(SIGABRT, HOLD_IT, &flags);
    assert_eq!([dump.first("badReference", "problem"), dump.first("event", "phase")], ["stale", "collector"]);
    assert!(
        said.contains("of frame 2, main (a.bc:33) [body 0, warm] is stale") && said.contains("verify-heap"),
        "{said}"
    );
    assert_eq!(dump.first("request", "method"), "main");
    let safepoint = format!("safepoint {}: {}", dump.first("metIn", "safepoint"), dump.first("metIn", "slot"));
    assert!(maps_of_first_rerun(&dump).contains(&safepoint));

    let (_, said) = dies(SIGSEGV, READ_IT, &flags);
    assert!(said.contains("an access by frame 0, main (a.bc:33)") && said.contains("verify-heap"), "{said}");
}

#[test]
fn a_frame_is_counted_as_the_stack_shows_it_with_inlined_methods() {
    let flags =
        format!("--tier hot {EVERY_OBJECT} -O collect-every=1 --compile-only main --miscompile-in stack-map:keep");
    let (dump, _) = dies(SIGABRT, HOLD_IT, &flags);
    assert_eq!(dump.all("frame", "method"), ["vm.allocate", "churn", "main"]);
    assert_eq!([dump.first("metIn", "frame"), dump.first("metIn", "method")], ["1", "churn"]);
}

#[test]
fn right_maps_come_to_no_harm_and_other_crashes_are_no_bad_references() {
    let sandbox = Sandbox::new();
    sandbox.write("a.bc", program(HOLD_IT));
    for tier in ["warm", "profiling", "hot"] {
        sandbox.vm(&format!("run a.bc --tier {tier} {VERIFY}")).exits(0).prints("9449772114007");
    }
    sandbox.vm(&format!("run a.bc {NO_INLINING} {VERIFY} --crash-in churn")).dies_by(SIGSEGV);
    assert!(whole_dump(&sandbox).all("badReference", "problem").is_empty());
}

#[test]
fn the_dump_has_nothing_of_what_the_objects_hold() {
    let secret: u64 = 1234567 * 7654321;
    let flags = format!("--tier profiling {VERIFY} --miscompile-in barrier:link");
    let (dump, said) = dies(SIGABRT, "call link(crate)\n call churn()", &flags);
    let mut root = Dump::parse(dump.text.as_bytes()).unwrap().root;
    // As the manual says, these can show any value.
    root.children.retain(|node| node.name != "registers");
    let text = root.to_string() + &said;
    assert!(!text.contains(&secret.to_string()) && !text.contains(&format!("{secret:x}")));
}

#[test]
fn the_same_code_with_other_maps_is_not_identical() {
    let (dump, _) = dies(SIGABRT, READ_IT, &format!("{NO_INLINING} {VERIFY} --miscompile-in stack-map:keep"));
    let sandbox = Sandbox::new();
    sandbox.write("a.xml", &dump.text).vm("replay a.xml --trace").exits(0).prints("=== keep (warm): stack-maps ===");
    sandbox.vm("view a.xml").exits(0).prints("Bad reference").prints("leaves out slot").prints(": none");
    sandbox.write("a.xml", dump.text.replace(" miscompile=\"stack-map\"", ""));
    sandbox.vm("replay a.xml").exits(1).prints("diverged (the code is the same, but the stack maps differ)");
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn a_core_gives_the_same_explanation() {
    let explanation = |dump: &Xml| {
        let root = Dump::parse(dump.text.as_bytes()).unwrap().root;
        (root.child("event").unwrap().children.clone(), dump.all("request", "method"), dump.first("event", "kind"))
    };
    let cases =
        [(READ_IT, "stack-map:keep"), (HOLD_IT, "stack-map:keep"), ("call link(crate)\n call churn()", "barrier:link")];
    side_by_side(cases, |(then, fault)| {
        let flags = format!("{NO_INLINING} {VERIFY} --miscompile-in {fault}");
        let folder = Sandbox::new();
        let line = format!("run {} {flags}", folder.write("a.bc", program(then)).path("a.bc").display());
        folder.vm(&line).dies_by(SIGABRT);
        let expected = whole_dump(&folder);
        let words = &expected.texts("says")[0];

        let sandbox = crash(&format!("{line} --dump none"));
        sandbox.vm("dump --core core").exits(0).says(words);
        assert_eq!(explanation(&whole_dump(&sandbox)), explanation(&expected));
        sandbox.vm("core core").exits(0).prints(words);
        let json: serde_json::Value = serde_json::from_str(&sandbox.vm("core core --json").stdout).unwrap();
        assert_eq!(json["threads"][0]["badReference"]["problem"], expected.first("badReference", "problem"));
    });
}

/// It spends nearly all of its time in the collector.
#[test]
fn a_signal_in_mid_collection_gives_a_whole_dump_with_the_whole_stack() {
    let sandbox = Sandbox::new();
    let line =
        format!("run programs/list.bc 4000000000 {NO_INLINING} {VERIFY} --verbose --dump events=user,trace=none");
    let vm = Running::start(&mut sandbox.command(&line));
    wait_until_it_says(&vm, "List.removeFirst");
    let mut asked = 0;
    eventually("a dump in a collection", || {
        asked += 1;
        vm.signal(Signal::SIGQUIT);
        eventually("the dump", || (vm.output()[1].matches("next: ").count() == asked).then_some(()));
        whole_dumps(&sandbox).into_iter().find(|dump| dump.first("event", "phase") == "collector")
    });
    vm.signal(Signal::SIGSEGV);
    vm.finish().dies_by(SIGSEGV);
    for dump in whole_dumps(&sandbox) {
        assert!(dump.all("badReference", "problem").is_empty() && dump.first("stack", "problem").is_empty());
        if dump.first("event", "phase") == "collector" {
            assert_eq!(dump.all("frame", "method"), ["vm.allocate", "List.append", "List.serve", "main"]);
        }
    }
}
