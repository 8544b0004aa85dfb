//! Dumps of every released version stay readable, and the schema describes them.

use crate::common::dumps;
use crate::common::{self, Sandbox, in_project};
use reprise_bytecode::Count;
use reprise_dump::format::{Dump, Node, ReadError};

/// The samples of each version, with the methods of their requests.
const SAMPLES: [(&str, &[&str]); 11] = [
    ("tests/formats/jitdump-1-compile-crash.xml", &["Fib.fib"]),
    ("tests/formats/jitdump-1-deopt-crash.xml", &["Shop.takings"]),
    ("tests/formats/jitdump-1-indirect-call.xml", &["Far.loop"]),
    ("tests/formats/jitdump-1-trap.xml", &["Trap.share", "Trap.party", "main"]),
    ("tests/formats/jitdump-2-deopt-crash.xml", &["Shop.takings"]),
    ("tests/formats/jitdump-2-source-lines.xml", &["party"]),
    ("tests/formats/jitdump-3-each-kind.xml", &["main", "main"]),
    ("tests/formats/jitdump-2-profiling-crash.xml", &["Fib.fib"]),
    ("tests/formats/jitdump-4-wrong-map.xml", &["main"]),
    ("tests/formats/jitdump-5-recording.xml", &["Fib.fib", "Fib.fib"]),
    ("tests/formats/jitdump-6-classes.xml", &["main"]),
];

fn read(sample: &str) -> String {
    std::fs::read_to_string(in_project(sample)).unwrap()
}

#[test]
fn the_samples_open_whole_and_replay() {
    for (sample, methods) in SAMPLES {
        let dump = Dump::open(&in_project(sample)).unwrap();
        assert_eq!(dump.torn, None);
        let names = dump.requests().map(|node| dump.compilation(node).unwrap().request.name().into_owned());
        assert_eq!(names.collect::<Vec<String>>(), methods);
        // A later build may make other code, but it must make some, or meet the same fault.
        let printed = Sandbox::new().vm(&format!("replay {sample}")).stdout;
        for (id, method) in (1..).zip(methods) {
            let line =
                printed.lines().find(|line| line.starts_with(&format!("request {id}: {method} "))).expect(&printed);
            assert!(["identical", "diverged", "crash-reproduced"].iter().any(|result| line.contains(result)), "{line}");
        }
    }
}

#[test]
fn a_dump_reads_the_same_with_crlf_and_a_bom() {
    for (sample, _) in SAMPLES {
        let saved = format!("\u{feff}{}", read(sample).replace('\n', "\r\n"));
        assert_eq!(Dump::parse(saved.as_bytes()).unwrap().root, Dump::open(&in_project(sample)).unwrap().root);
    }
}

#[test]
fn a_dump_that_is_cut_anywhere_is_torn_and_keeps_its_whole_requests() {
    let text = read(SAMPLES[2].0);
    for end in (text.find("<event").unwrap()..text.trim_end().len()).step_by(7) {
        let dump = Dump::parse(&text.as_bytes()[..end]).unwrap();
        assert!(dump.torn.is_some(), "at {end}");
        assert_eq!(dump.requests().count(), text[..end].matches("</request>").count(), "at {end}");
    }
}

#[test]
fn a_later_version_is_refused_and_unknown_parts_of_this_one_are_passed_over() {
    let text = read(SAMPLES[0].0);
    let later = text.replace("<jitDump version=\"1\"", "<jitDump version=\"7\"");
    assert!(matches!(Dump::parse(later.as_bytes()), Err(ReadError::TooNew(7))));
    let richer = text.replace("<defaults>", "<weather sky=\"blue\"/><defaults><option name=\"new\" value=\"1\"/>");
    let dump = Dump::parse(richer.as_bytes()).unwrap();
    assert!(dump.torn.is_none() && dump.compilation(dump.requests().next().unwrap()).is_ok());
}

/// The profile of the last request's own method, as its `profile` lines would have it.
fn last_profile(text: &str) -> Result<Vec<String>, ReadError> {
    let dump = Dump::parse(text.as_bytes())?;
    let request = dump.compilation(dump.requests().last().unwrap())?.request;
    let code = &request.root().code;
    let words = |count: &Count| {
        count.words(&code.insts, &code.regs, |space, index| request.declarations.shown_name(space, index).into())
    };
    Ok(request.root().profile.iter().map(|count| format!("{} {}", count.times, words(count))).collect())
}

#[test]
fn a_profile_of_bare_numbers_gets_its_sites_and_kinds() {
    let text = read(SAMPLES[2].0);
    assert_eq!(last_profile(&text).unwrap(), ["1 calls", "2944 to Far.step", "2944 taken"]);
    assert_eq!(last_profile(&read(SAMPLES[4].0)).unwrap(), ["1 calls", "1920 taken"]);
    for wrong in [" 2944</unit>", " 2944 0 0</unit>"] {
        assert!(matches!(last_profile(&text.replace(" 2944 0</unit>", wrong)), Err(ReadError::Damaged(_))));
    }
}

#[test]
fn the_sample_of_version_3_keeps_its_profile() {
    let expected = ["1 calls", "1408 case 0", "1408 case 1", "1408 to wrap", "1408 to halve", "2816 taken"];
    assert_eq!(last_profile(&read(SAMPLES[6].0)).unwrap(), expected);
}

#[test]
fn the_sample_of_version_4_keeps_its_bad_reference_and_its_map() {
    let viewed = Sandbox::new().vm(&format!("view {}", SAMPLES[8].0)).exits(0);
    viewed.prints("leaves out slot 48 at safepoint 0x2c8").prints("slot 48: list.").prints("safepoint 0x2c8: none");
}

#[test]
fn the_sample_of_version_6_keeps_its_classes_and_its_const_globals() {
    let replay = Sandbox::new().vm(&format!("replay {} --trace", SAMPLES[10].0));
    replay.prints("guard-class in measure at 0: only-class").prints("global.const shared");
}

#[test]
fn the_sample_of_version_5_keeps_its_count_and_its_decisions() {
    let replay = Sandbox::new().vm(&format!("replay {} --diff -O inline=false", SAMPLES[9].0)).exits(1);
    replay.prints(" 1117725 ").prints("inline Fib.fib in Fib.fib at 3: now declined: left-out");
}

#[test]
fn a_recording_that_lacks_a_kind_of_profile_or_has_an_unknown_one_replays() {
    let sandbox = Sandbox::new();
    let record = "run programs/modulus.bc --sync --dump events=vmstop,methods=*,trace=none";
    sandbox.vm(&format!("{record},file=guarded.xml")).exits(0);
    sandbox.vm(&format!("{record},file=plain.xml -O divisor-share=9999")).exits(0);
    sandbox.vm("replay guarded.xml").exits(0);

    let is_divisor = |line: &&str| line.contains("kind=\"divisor\"");
    let without = |text: &str| text.lines().filter(|line| !is_divisor(line)).collect::<Vec<_>>().join("\n");
    let plain = sandbox.read("plain.xml");
    assert!(plain.lines().any(|line| is_divisor(&line)));
    for text in [without(&plain), plain.replace("kind=\"divisor\"", "kind=\"weather\"")] {
        sandbox.write("other.xml", text).vm("replay other.xml").exits(0).prints("identical");
    }
    // Here the kind mattered.
    let guarded = sandbox.read("guarded.xml");
    sandbox.write("other.xml", without(&guarded)).vm("replay other.xml").exits(1).prints("diverged");
    let misplaced = guarded.replace("kind=\"branch\"", "kind=\"divisor\"");
    sandbox.write("other.xml", misplaced).vm("replay other.xml").exits(1).prints("a profile does not fit its method");
}

/// A dump with one pass of 12 MB, in which characters of every width in the file meet every boundary.
fn dump_with_long_pass() -> (String, String) {
    let text = "<é🙂\r\n&x".repeat(1_100_000);
    let pass = Node::new("pass").with("name", "ilgen").text(&text);
    (Node::new("jitDump").with("version", 1).children([pass]).to_string(), text)
}

#[test]
fn a_long_text_is_written_in_pieces_and_read_back_whole() {
    let (file, text) = dump_with_long_pass();
    assert!(Dump::parse(file.as_bytes()).unwrap().root.child("pass").unwrap().text == text);
    let document = roxmltree::Document::parse(&file).unwrap();
    let pieces = document.descendants().filter(|node| node.is_text());
    assert!(pieces.map(|piece| piece.text().unwrap().len()).max().unwrap() < 10_000_000);
}

#[test]
#[ignore = "needs xmllint"]
fn plain_xmllint_reads_a_long_text() {
    let (file, text) = dump_with_long_pass();
    let sandbox = Sandbox::new();
    let mut xmllint = std::process::Command::new("xmllint");
    xmllint.args(["--xpath", "string(//pass)"]).arg(sandbox.write("long.xml", file).path("long.xml"));
    assert!(common::Running::start(&mut xmllint).finish().exits(0).stdout.trim_end() == text);
}

#[test]
#[ignore = "needs xmllint"]
fn the_schema_accepts_dumps_and_nothing_like_them() {
    let is_valid = |text: &str| dumps::xmllint(text).unwrap().status.success();
    assert!(SAMPLES.iter().all(|(sample, _)| is_valid(&read(sample))));
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/surprise.bc --crash-in deopt --dump methods=*,trace=verbose,replay=live");
    let fresh = sandbox.dump().text;
    assert!(is_valid(&fresh));
    for (right, wrong) in [
        ("is=\"", "is=\"quite "),
        ("<stack ", "<stack size=\"1\" "),
        ("<end/>", "<end/><end/>"),
        (" id=\"2\"", " id=\"1\""),
    ] {
        assert!(!is_valid(&fresh.replace(right, wrong)), "{wrong}");
    }
}
