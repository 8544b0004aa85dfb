//! Follows the lessons as a reader would: runs each command of their `console` blocks in a shell, and looks for the
//! lines that stand under it. A command with no lines under it must succeed.

use crate::common::{Running, Sandbox, VM, in_project};
use std::path::Path;
use std::process::{Command, Stdio};

enum Step {
    Run {
        command: String,
        expected: Vec<String>,
    },
    /// A block that begins like ```` ```rust file=PATH ````.
    Write {
        path: String,
        text: String,
    },
    /// A block that begins like ```` ```diff file=PATH ````.
    Change {
        path: String,
        old: String,
        new: String,
    },
}

fn steps(page: &str) -> Vec<Step> {
    let text = std::fs::read_to_string(in_project("docs").join(page)).unwrap();
    let mut steps = Vec::new();
    for block in text.split("```").skip(1).step_by(2) {
        let (heading, body) = block.split_once('\n').unwrap();
        let side = |other: char| {
            body.lines().filter(|line| !line.starts_with(other)).map(|line| format!("{}\n", &line[1..])).collect()
        };
        match heading.split_once(" file=") {
            Some(("diff", path)) => steps.push(Step::Change { path: path.into(), old: side('+'), new: side('-') }),
            Some((_, path)) => steps.push(Step::Write { path: path.into(), text: body.into() }),
            None if heading == "console" => steps.extend(commands(body)),
            None => {}
        }
    }
    steps
}

fn commands(block: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    for line in block.lines().filter(|line| !line.is_empty()) {
        match (line.strip_prefix("$ "), steps.last_mut()) {
            (Some(command), _) => steps.push(Step::Run { command: command.into(), expected: Vec::new() }),
            (None, Some(Step::Run { expected, .. })) => expected.push(line.into()),
            (None, _) => panic!("`{line}` follows no command"),
        }
    }
    steps
}

/// Whether `line` is `pattern`, but for the width of spaces and with any text for each `...`.
fn matches(pattern: &str, line: &str) -> bool {
    fn fits(pattern: &str, line: &str) -> bool {
        let Some((start, more)) = pattern.split_once("...") else { return pattern == line };
        line.strip_prefix(start)
            .is_some_and(|rest| (0..=rest.len()).any(|at| rest.get(at..).is_some_and(|end| fits(more, end))))
    }
    let [pattern, line] = [pattern, line].map(|text| text.split_whitespace().collect::<Vec<&str>>().join(" "));
    fits(&pattern, &line)
}

fn follow(steps: &[Step]) {
    follow_in(&Sandbox::new().path(""), Path::new(VM).parent().unwrap(), steps);
}

/// `binaries` is the folder that has `vm`.
fn follow_in(folder: &Path, binaries: &Path, steps: &[Step]) {
    assert!(!steps.is_empty());
    for step in steps {
        match step {
            Step::Run { command, expected } => run(folder, binaries, command, expected),
            Step::Write { path, text } => {
                std::fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
                std::fs::write(folder.join(path), text).unwrap();
            }
            Step::Change { path, old, new } => {
                let text = std::fs::read_to_string(folder.join(path)).unwrap();
                assert_eq!(text.matches(old).count(), 1, "{path} should have, once:\n{old}");
                std::fs::write(folder.join(path), text.replace(old, new)).unwrap();
            }
        }
    }
}

fn run(folder: &Path, binaries: &Path, command: &str, expected: &[String]) {
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!("exec 2>&1; {command}")).current_dir(folder).stdin(Stdio::null());
    shell.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
    // With the first, gdb would fetch symbols from the network.
    shell.env_remove("DEBUGINFOD_URLS").env_remove("CARGO_TARGET_DIR");
    let (status, output) = if command.contains("cargo ") {
        // A build may take longer than `Running` waits.
        let built = shell.output().unwrap();
        (built.status, String::from_utf8_lossy(&built.stdout).into_owned())
    } else {
        let finished = Running::start(&mut shell).finish();
        (finished.status, finished.stdout)
    };
    assert!(!expected.is_empty() || status.success(), "`{command}` failed:\n{output}");
    let mut lines = output.lines();
    for pattern in expected.iter().map(|pattern| crate::common::arch::in_own_words(pattern)) {
        assert!(lines.any(|line| matches(&pattern, line)), "`{command}` should print\n{pattern}\nin\n{output}");
    }
}

/// Lessons 7 to 10 and 12 change the source, so they get a copy of the checkout and of its built dependencies. The copy's own
/// crates are not optimised, which builds them several times sooner.
#[test]
#[ignore = "builds the VM ten times"]
fn lessons_that_change_the_compiler() {
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let copy = scratch.path().join("reprise");
    let binaries = copy.join("target/release");
    std::fs::create_dir_all(&binaries).unwrap();
    let sources = in_project("").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let sources = sources.filter(|path| !path.ends_with("target") && !path.ends_with(".git"));
    assert!(Command::new("cp").arg("-r").args(sources).arg(&copy).status().unwrap().success());
    let built = ["deps", "build", ".fingerprint"].map(|folder| Path::new(VM).with_file_name(folder));
    assert!(Command::new("cp").arg("-a").args(built).arg(&binaries).status().unwrap().success());

    std::fs::copy(VM, binaries.join("vm")).unwrap();

    let mut config = std::fs::read_to_string(copy.join(".cargo/config.toml")).unwrap() + "[profile.release.package]\n";
    for name in ["", "-ir", "-jit", "-stack", "-dump", "-vm", "-harness", "-hunt", "-outside", "-viewer", "-workbench"]
    {
        config += &format!("reprise{name} = {{ opt-level = 0, incremental = true }}\n");
    }
    std::fs::write(copy.join(".cargo/config.toml"), config).unwrap();
    follow_in(&copy, &binaries, &steps("lessons/7-write-a-pass.md"));
    follow_in(&copy, &binaries, &steps("lessons/8-change-a-heuristic.md"));
    follow_in(&copy, &binaries, &steps("lessons/9-fuzz-your-pass.md"));
    follow_in(&copy, &binaries, &steps("lessons/12-loop-pass.md"));
    follow_in(&copy, &binaries, &collector_steps().1);
}

macro_rules! pages {
    ($($test:ident: $page:literal,)*) => {
        $(#[test]
        fn $test() {
            follow(&steps($page));
        })*
    };
}

pages! {
    tiering: "lessons/1-tiering.md",
    compiler_crash: "lessons/2-compiler-crash.md",
    pc_to_bytecode: "lessons/3-pc-to-bytecode.md",
    frozen_requests: "lessons/4-frozen-requests.md",
    miscompile: "lessons/5-miscompile.md",
    stack_map: "lessons/11-stack-map.md",
    escape_analysis: "lessons/13-escape-analysis.md",
    homework: "lessons/README.md",
    tour: "tour.md",
    viewer: "viewer.md",
    testing: "testing.md",
    command_line: "command-line.md",
    bisect_and_reduce: "bisect-and-reduce.md",
}

/// The page's own test runs the recipe where all is well.
#[test]
fn the_recipe_for_ci_fails_for_a_wrong_result_and_for_other_code() {
    let is_recipe = |step: &Step| matches!(step, Step::Write { path, .. } if path == "ci.sh");
    let recipe = steps("testing.md").into_iter().find(is_recipe).unwrap();
    let sandbox = Sandbox::new();
    std::fs::remove_file(sandbox.path("programs")).unwrap();
    let write = |path: &str, text: &str| Step::Write { path: path.into(), text: text.into() };
    let run = |command: &str, line: &str| Step::Run { command: command.into(), expected: vec![line.into()] };
    let ci = "sh ci.sh; echo status $?";
    let steps = [
        recipe,
        write("programs/a.bc", "; expect: 2\nmethod main()\n    call print_i32(1)\n"),
        run("vm record programs/a.bc --tier hot -o baseline/a.xml", "vm: recorded ..."),
        run(ci, "status 1"),
        run("grep -q '<failure' test.xml && echo failed", "failed"),
        run("vm test --refresh programs", "... 0 failed, ..."),
        run(&format!("sed -i 's/print_i32(1)/print_i32(3)/' baseline/a.xml; {ci}"), "status 1"),
        run("grep -c '<failure' replay.xml", "1"),
        run("grep -c '<failure' test.xml", "0"),
    ];
    follow_in(&sandbox.path(""), Path::new(VM).parent().unwrap(), &steps);
}

/// The steps of lesson 10 before the first that changes the source, and the rest.
fn collector_steps() -> (Vec<Step>, Vec<Step>) {
    let mut steps = steps("lessons/10-collector.md");
    let first_change = steps.iter().position(|step| matches!(step, Step::Change { .. })).unwrap();
    let with_changes = steps.split_off(first_change);
    (steps, with_changes)
}

#[test]
fn collector() {
    follow(&collector_steps().0);
}

/// The steps of lesson 6 before the first that needs gdb, and the rest.
fn stack_steps() -> (Vec<Step>, Vec<Step>) {
    let mut steps = steps("lessons/6-stacks.md");
    let needs_gdb = |step: &Step| matches!(step, Step::Run { command, .. } if command.starts_with("gdb "));
    let with_gdb = steps.split_off(steps.iter().position(needs_gdb).unwrap());
    (steps, with_gdb)
}

#[test]
fn stack_from_a_signal() {
    follow(&stack_steps().0);
}

#[test]
#[ignore = "needs gdb"]
fn stack_from_a_core() {
    follow(&stack_steps().1);
}

#[test]
fn a_line_must_match_as_a_whole() {
    assert!(matches("body ..., ... bytes", "  body 1,   216 bytes"));
    assert!(!matches("body ..., ... bytes", "body 1, 216 bytes, 1 guards"));
    assert!(!matches("4078962500", "14078962500"));
}
