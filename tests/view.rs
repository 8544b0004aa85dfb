//! `vm view`, in the terminal and as a page.

mod common;

use common::{Running, Sandbox};
use serde_json::{Value, json};

const IN_INLINED_CODE: &str = "run programs/surprise.bc --crash-in Shop.price --crash-after 1000";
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

/// One of the page's JSON elements.
fn data(sandbox: &Sandbox, id: &str) -> Value {
    let page = sandbox.read("a.html");
    let json = page.split_once(&format!("id=\"{id}\">")).unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str(json).unwrap()
}

fn listings(sandbox: &Sandbox) -> Vec<String> {
    let exhibit = data(sandbox, "exhibit-0");
    exhibit["listings"].as_array().unwrap().iter().map(|listing| listing["name"].as_str().unwrap().into()).collect()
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
    assert!(["egraph", "crashed-ir", "lower"].iter().all(|name| names.contains(&name.to_string())), "{names:?}");
    assert!(!names.contains(&"disassembly".into()));
}

#[test]
fn edits_lead_from_each_pass_to_the_next() {
    let mut exhibit = data(&dumped(Sandbox::new(), IN_INLINED_CODE), "exhibit-0");
    exhibit["listings"].as_array_mut().unwrap().retain(|listing| listing["unchanged"] == false);
    let mut changed = Vec::new();
    for pair in exhibit["listings"].as_array().unwrap().windows(2).filter(|pair| pair[1]["edits"].is_array()) {
        let edits: Vec<[usize; 3]> = serde_json::from_value(pair[1]["edits"].clone()).unwrap();
        let [kept, removed, added] = [0, 1, 2].map(|part| edits.iter().map(|edit| edit[part]).sum::<usize>());
        assert_eq!([kept + removed, kept + added], [0, 1].map(|side| pair[side]["lines"].as_array().unwrap().len()));
        changed.extend((removed + added > 0).then(|| pair[1]["name"].as_str().unwrap()));
    }
    assert!(["inline", "merge-blocks", "egraph", "regalloc"].iter().all(|pass| changed.contains(pass)), "{changed:?}");
    assert!(!changed.contains(&"counters"));
}

#[test]
fn our_ir_is_shown_after_each_pass_with_its_graph() {
    let sandbox = dumped(Sandbox::new(), IN_INLINED_CODE);
    let passes = reprise_jit::PASSES.iter().map(|pass| pass.name);
    let expected: Vec<&str> = ["bytecode", "build"].into_iter().chain(passes).chain(["ilgen"]).collect();
    assert_eq!(listings(&sandbox)[..expected.len()], expected);

    let built = &data(&sandbox, "exhibit-0")["listings"][1];
    let blocks = built["blocks"].as_array().unwrap();
    let leads_back = |index: usize| {
        blocks[index]["successors"].as_array().unwrap().iter().any(|to| to.as_u64() <= Some(index as u64))
    };
    assert_eq!((0..blocks.len()).filter(|&index| leads_back(index)).count(), 1, "there is one loop in {built}");
}

#[test]
fn decisions_and_profiles_come_from_the_data_and_not_from_the_listings() {
    let sandbox = dumped(Sandbox::new(), IN_INLINED_CODE);
    let before = data(&sandbox, "exhibit-0");
    let inlined = before["decisions"].as_array().unwrap().iter().find(|decision| decision["pass"] == "inline").unwrap();
    assert_eq!(inlined["subject"], "Shop.order in Shop.takings at 3");
    assert_eq!(inlined["option"], "inline-tiny=12");
    assert!(inlined["facts"].to_string().contains("size"), "{inlined}");

    let reworded = sandbox.read("a.xml").replace(" in Shop.", " within Shop.").replace(" calls\n", " visits\n");
    sandbox.write("a.xml", reworded).vm("view a.xml -o a.html").exits(0);
    let after = data(&sandbox, "exhibit-0");
    assert_eq!([&after["decisions"], &after["profiles"]], [&before["decisions"], &before["profiles"]]);
}

#[test]
fn a_dump_of_version_1_shows_its_own_decisions_and_profiles() {
    let sandbox = Sandbox::new();
    sandbox.vm("view tests/formats/jitdump-1-deopt-crash.xml -o a.html").exits(0);
    let decisions = data(&sandbox, "exhibit-0")["decisions"].take();
    let inlined = json!({
        "site": 10, "number": 3, "pass": "inline", "action": "inline", "subject": "Shop.price in Shop.order at 1",
        "reason": "tiny", "option": "inline-tiny", "facts": [],
    });
    assert_eq!(decisions.as_array().unwrap().len(), 5);
    assert_eq!(decisions[3], inlined);

    sandbox.vm("view tests/formats/jitdump-1-indirect-call.xml -o a.html").exits(0);
    let profiles = data(&sandbox, "exhibit-0")["profiles"].to_string();
    assert!(profiles.contains("[\"to Far.step\",") && profiles.contains("[\"taken\","), "{profiles}");
}

#[test]
fn the_profile_names_the_targets_of_indirect_calls() {
    let sandbox = dumped(Sandbox::new(), "run programs/sort.bc --sync --dump events=vmstop,methods=*");
    let compilations = data(&sandbox, "summary")["compilations"].as_array().unwrap().len();
    let exhibits: Vec<Value> = (0..compilations).map(|index| data(&sandbox, &format!("exhibit-{index}"))).collect();
    let guards = |exhibit: &Value| {
        let decision = exhibit["decisions"].as_array()?.iter().find(|decision| decision["action"] == "guard")?;
        Some((decision["subject"].as_str()?.split(' ').next()?.to_owned(), exhibit["profiles"].to_string()))
    };
    let (target, profiles) = exhibits.iter().find_map(guards).unwrap();
    assert!(profiles.contains(&format!("[\"to {target}\",")), "no {target} in {profiles}");
}

#[test]
fn passes_that_the_dump_lacks_come_from_a_replay() {
    let whole = dumped(Sandbox::new(), IN_INLINED_CODE);
    let expected = data(&whole, "exhibit-0")["listings"].take();
    let text = whole.read("a.xml");
    whole.write("a.xml", &text[..text.find("<pass name=\"egraph\"").unwrap() + 50]);
    whole.vm("view a.xml").exits(0).prints("this dump is torn").prints("not re-run");
    whole.vm("view a.xml -o a.html").exits(0).says("torn");
    for sandbox in [whole, dumped(Sandbox::new(), &format!("{IN_INLINED_CODE} --dump trace=none"))] {
        let exhibit = data(&sandbox, "exhibit-0");
        assert!(exhibit["listings"] == expected);
        assert!(exhibit["notes"][0].as_str().unwrap().ends_with("from a replay: identical."));
    }
}

#[test]
fn a_re_run_that_diverged_is_shown_beside_the_code_that_ran() {
    let sandbox =
        dumped(Sandbox::new(), "run programs/surprise.bc --sync --dump events=vmstop,methods=Shop.takings,replay=live");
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

/// Opens the page in a browser, and gives what `script`, the body of a function, returns there.
fn in_browser(sandbox: &Sandbox, script: &str) -> Value {
    const HELPERS: &str = "
        const all = selector => [...document.querySelectorAll(selector)];
        const texts = selector => all(selector).map(element => element.textContent.trim());
        const visit = address => { location.hash = address; route(); };
        const inPanes = selector => all('.pane').map(pane => pane.querySelectorAll(selector).length);";
    let probe = format!(
        "<script>{HELPERS} let answer; try {{ answer = (() => {{ {script} }})() }} catch (error) {{ answer = error.stack }}
         document.body.dataset.answer = encodeURIComponent(JSON.stringify(answer)).replace(/%(..)|./g,
             (whole, code) => code ?? whole.charCodeAt(0).toString(16));</script>"
    );
    sandbox.write("probe.html", sandbox.read("a.html") + &probe);
    let mut browser = std::process::Command::new("chromium");
    browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--window-size=1400,900"]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--disable-sync"]);
    browser
        .arg("--host-resolver-rules=MAP * ~NOTFOUND")
        .arg(format!("--user-data-dir={}", sandbox.path("profile").display()));
    // Chromium has no sandbox for root.
    browser.args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
    let document = Running::start(browser.arg("--dump-dom").arg(sandbox.path("probe.html"))).finish().exits(0).stdout;
    let digits = document.split_once("data-answer=\"").unwrap().1.split_once('"').unwrap().0;
    let bytes: Vec<u8> =
        (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect();
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
#[ignore = "needs chromium"]
fn the_page_marks_the_fault_and_links_the_panes() {
    let script = "
        const faults = texts('.row.fault code'), marked = inPanes('.row.fault').map(Boolean);
        const row = all('.row').find(row => row.textContent.includes('quantity = rem number'));
        row.click();
        const chosen = texts('.row.chosen code').join();
        row.dispatchEvent(new MouseEvent('mouseenter'));
        const hovered = inPanes('.row.hovered').map(Boolean);
        visit('#1/passes/constant-phis');
        dispatchEvent(new KeyboardEvent('keydown', { key: 'ArrowRight' }));
        route();
        const step = [texts('.pane h3')[1].startsWith('egraph'), inPanes('.removed')[0] > 0, inPanes('.added')[1] > 0];
        visit('#1/passes/counters');
        step.push(inPanes('.row').every(Boolean), all('.added').length === 0);
        visit('#1/passes/inline');
        step.push(texts('.row.added code').some(text => text.includes('= mul quantity')));
        visit('#1/graph/bytecode');
        const graph = ['.block', '.edge', '.edge.back'].map(selector => all(selector).length);
        visit('#1/decisions');
        const inlined = texts('tr').some(row => row.includes('inlineShop.price in Shop.order') && row.includes('inline-tiny'));
        return { faults: [faults[0], faults.at(-1)], marked, hovered, step, graph, inlined,
                 chosen: ['= rem number', 'idiv'].map(word => chosen.includes(word)) };";
    let expected = json!({
        "faults": ["price = mul quantity, unit", "mov [rax], rax"],
        "marked": [true, true, true],
        "chosen": [true, true],
        "hovered": [true, true, true],
        "step": [true, true, true, true, true, true],
        "graph": [3, 3, 1],
        "inlined": true,
    });
    assert_eq!(in_browser(&dumped(Sandbox::new(), IN_INLINED_CODE), script), expected);
}

#[test]
#[ignore = "needs chromium"]
fn every_tab_shows_a_hostile_name_as_text() {
    let script = "
        return ['overview', ...[...TABS.keys()].map(tab => `1/${tab}`)].map(address => {
            visit(address);
            return all('img').length ? 'markup' : texts('#main h2')[0];
        });";
    let headings = in_browser(&with_hostile_name(), script);
    let shown = |heading: &Value| heading.as_str().unwrap().contains(HOSTILE);
    assert!(headings.as_array().is_some_and(|all| all.len() == 7 && all.iter().all(shown)), "{headings}");
}
