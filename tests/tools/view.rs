//! `vm view`, in the terminal and as a page. `viewer/browser-tests` has the tests that need a browser.

use crate::common::Sandbox;
use crate::common::page::data;
use serde_json::{Value, json};

const IN_INLINED_CODE: &str = "run programs/surprise.bc --crash-in Shop.price --crash-after 5000";
const HOSTILE: &str = "</script><!--<img src=x onerror=document.title=1>&amp;";

/// Runs a command that leaves the dump `a.xml`, and makes `a.html` of it.
fn dumped(sandbox: Sandbox, command: &str) -> Sandbox {
    sandbox.vm(&format!("{command} --dump file=a.xml"));
    sandbox.vm("view a.xml -o a.html").exits(0);
    sandbox
}

fn with_hostile_name() -> Sandbox {
    let sandbox = Sandbox::new();
    let name = format!("\"{HOSTILE}\\1b[2J\"");
    sandbox.write("a.wat", format!("(module (func ${name} (export \"_start\")))"));
    dumped(sandbox, "run a.wat --tier warm --crash-in body:*")
}

fn listings(sandbox: &Sandbox) -> Vec<String> {
    let compilation = data(sandbox, "compilation-0");
    compilation["listings"].as_array().unwrap().iter().map(|listing| listing["name"].as_str().unwrap().into()).collect()
}

#[test]
fn the_summary_names_the_place_the_stack_and_the_verdict() {
    let sandbox = dumped(Sandbox::new(), IN_INLINED_CODE);
    let view = sandbox.vm("view a.xml").exits(0).prints("SIGSEGV on the application thread, in the compiled code of");
    let view = view.prints("Shop.price at 0  programs/surprise.bc:10").prints("from `price = mul quantity, unit`");
    assert!(!view.prints("=> @").prints("bytes: identical").stdout.contains('\x1b'));
}

#[test]
fn a_deep_stack_and_many_bodies_still_fit_on_a_screen() {
    let deep = "run programs/fib.bc --tier warm --crash-in Fib.fib --crash-after 25";
    let many = "run programs/chain.bc --tier warm --dump events=vmstop,methods=*";
    for (command, sign) in [(deep, " times"), (many, " more")] {
        let view = dumped(Sandbox::new(), command).vm("view a.xml").exits(0).prints(sign);
        assert!(view.stdout.lines().count() <= 40, "{}", view.stdout);
    }
}

#[test]
fn a_frame_that_the_dump_lost_keeps_its_place() {
    let sandbox = dumped(Sandbox::new(), &format!("{IN_INLINED_CODE} --crash-in dump/frame --crash-after 1"));
    sandbox.vm("view a.xml").exits(0).prints("the dump lost its frame").prints("Stack\n  lost ");
}

#[test]
fn a_compiler_crash_shows_the_passes_before_it() {
    let sandbox = dumped(Sandbox::new(), "run programs/fib.bc --tier warm --crash-in regalloc:Fib.fib");
    sandbox.vm("view a.xml").prints("in regalloc while compiling Fib.fib").prints("vm reduce a.xml");
    let names = listings(&sandbox);
    assert!(["egraph", "crashed-clif", "lower"].iter().all(|name| names.contains(&name.to_string())), "{names:?}");
    assert!(!names.contains(&"disassembly".into()));
}

#[test]
fn a_crash_in_a_pass_shows_what_the_pass_had_done() {
    let sandbox = dumped(Sandbox::new(), "run programs/surprise.bc --sync --crash-in inline:Shop.price");
    assert!(listings(&sandbox).ends_with(&["guard-targets", "crashed-ir", "verifier"].map(String::from)));
    let compilation = data(&sandbox, "compilation-0");
    let crashed = compilation["listings"].as_array().unwrap().iter().find(|listing| listing["name"] == "crashed-ir");
    let edits = crashed.unwrap()["edits"].as_array().unwrap();
    let lines = |part: usize| edits.iter().map(|edit| edit[part].as_u64().unwrap()).sum::<u64>();
    let (kept, added) = (lines(0), lines(2));
    assert!(kept > 5 && added > 10, "{edits:?}");
}

#[test]
fn edits_lead_from_each_pass_to_the_next() {
    let mut compilation = data(&dumped(Sandbox::new(), IN_INLINED_CODE), "compilation-0");
    compilation["listings"].as_array_mut().unwrap().retain(|listing| listing["unchanged"] == false);
    let mut changed = Vec::new();
    for pair in compilation["listings"].as_array().unwrap().windows(2).filter(|pair| pair[1]["edits"].is_array()) {
        let edits: Vec<[usize; 3]> = serde_json::from_value(pair[1]["edits"].clone()).unwrap();
        let [kept, removed, added] = [0, 1, 2].map(|part| edits.iter().map(|edit| edit[part]).sum::<usize>());
        assert_eq!([kept + removed, kept + added], [0, 1].map(|side| pair[side]["lines"].as_array().unwrap().len()));
        changed.extend((removed + added > 0).then(|| pair[1]["name"].as_str().unwrap()));
    }
    assert!(["inline", "merge-blocks", "egraph", "regalloc"].iter().all(|pass| changed.contains(pass)), "{changed:?}");
    assert!(!changed.contains(&"stress-guards"));
}

#[test]
fn our_ir_is_shown_after_each_pass_with_its_graph() {
    let sandbox = dumped(Sandbox::new(), IN_INLINED_CODE);
    let passes = reprise_jit::PASSES.iter().map(|pass| pass.name);
    let expected: Vec<&str> = ["bytecode", "build"].into_iter().chain(passes).chain(["ilgen"]).collect();
    assert_eq!(listings(&sandbox)[..expected.len()], expected);

    let built = &data(&sandbox, "compilation-0")["listings"][1];
    let blocks = built["blocks"].as_array().unwrap();
    let leads_back = |index: usize| {
        blocks[index]["successors"].as_array().unwrap().iter().any(|to| to.as_u64() <= Some(index as u64))
    };
    assert_eq!((0..blocks.len()).filter(|&index| leads_back(index)).count(), 1, "there is one loop in {built}");
}

#[test]
fn decisions_and_profiles_come_from_the_data_and_not_from_the_listings() {
    let sandbox = dumped(Sandbox::new(), IN_INLINED_CODE);
    let before = data(&sandbox, "compilation-0");
    let inlined = before["decisions"].as_array().unwrap().iter().find(|decision| decision["pass"] == "inline").unwrap();
    assert_eq!(inlined["subject"], "Shop.order in Shop.takings at 3");
    assert_eq!(inlined["option"], "inline-tiny=12");
    assert!(inlined["facts"].to_string().contains("size"), "{inlined}");

    let reworded = sandbox.read("a.xml").replace(" in Shop.", " within Shop.").replace(" calls\n", " visits\n");
    sandbox.write("a.xml", reworded).vm("view a.xml -o a.html").exits(0);
    let after = data(&sandbox, "compilation-0");
    assert_eq!([&after["decisions"], &after["profiles"]], [&before["decisions"], &before["profiles"]]);
}

#[test]
fn a_dump_of_version_1_shows_its_own_decisions_and_profiles() {
    let sandbox = Sandbox::new();
    sandbox.vm("view tests/formats/jitdump-1-deopt-crash.xml -o a.html").exits(0);
    let decisions = data(&sandbox, "compilation-0")["decisions"].take();
    let inlined = json!({
        "site": 10, "number": 3, "pass": "inline", "action": "inline", "subject": "Shop.price in Shop.order at 1",
        "reason": "tiny", "option": "inline-tiny", "facts": [],
    });
    assert_eq!(decisions.as_array().unwrap().len(), 5);
    assert_eq!(decisions[3], inlined);

    sandbox.vm("view tests/formats/jitdump-1-indirect-call.xml -o a.html").exits(0);
    let profiles = data(&sandbox, "compilation-0")["profiles"].to_string();
    assert!(profiles.contains("[\"to Far.step\",") && profiles.contains("[\"taken\","), "{profiles}");
}

#[test]
fn the_profile_names_the_targets_of_indirect_calls() {
    let sandbox = dumped(Sandbox::new(), "run programs/sort.bc --sync --dump events=vmstop,methods=*");
    let compilations = data(&sandbox, "summary")["compilations"].as_array().unwrap().len();
    let views: Vec<Value> = (0..compilations).map(|index| data(&sandbox, &format!("compilation-{index}"))).collect();
    let guards = |compilation: &Value| {
        let decision = compilation["decisions"].as_array()?.iter().find(|decision| decision["action"] == "guard")?;
        Some((decision["subject"].as_str()?.split(' ').next()?.to_owned(), compilation["profiles"].to_string()))
    };
    let (target, profiles) = views.iter().find_map(guards).unwrap();
    assert!(profiles.contains(&format!("[\"to {target}\",")), "no {target} in {profiles}");
}

#[test]
fn passes_that_the_dump_lacks_come_from_a_replay() {
    let whole = dumped(Sandbox::new(), IN_INLINED_CODE);
    let expected = data(&whole, "compilation-0")["listings"].take();
    let text = whole.read("a.xml");
    whole.write("a.xml", &text[..text.find("<pass name=\"egraph\"").unwrap() + 50]);
    whole.vm("view a.xml").exits(0).prints("this dump is torn").prints("not re-run");
    whole.vm("view a.xml -o a.html").exits(0).says("torn");
    for sandbox in [whole, dumped(Sandbox::new(), &format!("{IN_INLINED_CODE} --dump trace=none"))] {
        let compilation = data(&sandbox, "compilation-0");
        assert!(compilation["listings"] == expected);
        assert!(compilation["notes"][0].as_str().unwrap().ends_with("from a replay: identical."));
    }
}

#[test]
fn a_re_run_that_diverged_is_shown_beside_the_code_that_ran() {
    let sandbox = dumped(
        Sandbox::new(),
        "run programs/surprise.bc --sync -O baseline=false --dump events=vmstop,methods=Shop.takings,replay=live",
    );
    sandbox.vm("view a.xml").prints("diverged").prints("with live options and profiles");
    assert!(listings(&sandbox).ends_with(&["disassembly".into(), "installed".into()]));
}

#[test]
fn a_dump_cut_anywhere_can_be_viewed() {
    let sandbox = dumped(Sandbox::new(), IN_INLINED_CODE);
    let text = sandbox.read("a.xml");
    for end in (100..text.find("<pass name=\"ilgen\"").unwrap()).step_by(499) {
        sandbox.write("b.xml", &text.as_bytes()[..end]).vm("view b.xml").exits(0).prints("torn");
        sandbox.vm("view b.xml -o b.html").exits(0);
    }
}

#[test]
fn wrong_files_are_refused_and_kept() {
    let sandbox = dumped(Sandbox::new(), IN_INLINED_CODE);
    sandbox.vm("view programs/fib.bc -o a.html").exits(1).says("not a jitdump");
    sandbox.vm("view a.xml -o ./a.xml").exits(2).says("would overwrite the input");
    sandbox.vm("view a.xml -o no/a.html").exits(1).says("no/a.html");
    assert!(sandbox.read("a.xml").starts_with("<?xml") && sandbox.read("a.html").starts_with("<!doctype"));
}

#[test]
fn names_stay_text() {
    let sandbox = with_hostile_name();
    assert!(!sandbox.vm("view a.xml").exits(0).prints(HOSTILE).stdout.contains('\x1b'));
    assert_eq!(data(&sandbox, "summary")["compilations"][0]["method"], format!("{HOSTILE}\x1b[2J"));
    assert!(!sandbox.read("a.html").contains("<img"));
}

#[test]
fn a_crash_in_emit_shows_that_registers_were_allocated() {
    let sandbox = dumped(Sandbox::new(), "run programs/fib.bc --tier warm --crash-in emit:Fib.fib");
    assert!(listings(&sandbox).ends_with(&["lower".into(), "regalloc".into()]), "{:?}", listings(&sandbox));
}

#[test]
fn a_live_re_run_shows_the_options_that_it_used() {
    let run = "run programs/fib.bc --tier warm -O inline-tiny=40 -O inline-gain=7,compilation=2";
    let sandbox = dumped(Sandbox::new(), &format!("{run} --dump events=vmstop,methods=Fib.fib,replay=live"));
    let options = data(&sandbox, "compilation-0")["options"].take();
    let values = |name: &str| {
        let option = options.as_array().unwrap().iter().find(|option| option["name"] == name).unwrap();
        ["value", "frozen", "default"].map(|field| option[field].as_str().unwrap())
    };
    assert_eq!(values("inline-tiny"), ["40", "40", "12"]);
    assert_eq!(values("inline-gain"), ["20", "7", "20"]);
}

#[test]
fn a_baseline_body_lacks_nothing_though_it_has_no_ir() {
    let sandbox = dumped(Sandbox::new(), "run programs/fib.bc 5 --tier profiling --dump events=vmstop,methods=Fib.fib");
    let compilation = data(&sandbox, "compilation-0");
    assert_eq!([&compilation["baseline"], &compilation["notes"]], [&json!(true), &json!([])]);
    assert_eq!(listings(&sandbox), ["bytecode", "disassembly"]);
}
