//! Follows the lessons as a reader would: runs each command of their `console` blocks in a shell, and looks for the
//! lines that stand under it. A command with no lines under it must succeed.

mod common;

use common::{Running, Sandbox, VM, in_project};
use std::path::Path;
use std::process::{Command, Stdio};

struct Step {
    command: String,
    expected: Vec<String>,
}

fn steps(page: &str) -> Vec<Step> {
    let text = std::fs::read_to_string(in_project("docs").join(page)).unwrap();
    let blocks = text.split("```console").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let mut steps: Vec<Step> = Vec::new();
    for line in blocks.flat_map(str::lines).filter(|line| !line.is_empty()) {
        match line.strip_prefix("$ ") {
            Some(command) => steps.push(Step { command: command.into(), expected: Vec::new() }),
            None => steps.last_mut().unwrap().expected.push(line.into()),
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
    assert!(!steps.is_empty());
    let sandbox = Sandbox::new();
    let path = format!("{}:{}", Path::new(VM).parent().unwrap().display(), std::env::var("PATH").unwrap());
    for Step { command, expected } in steps {
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("exec 2>&1; {command}")).current_dir(sandbox.path("")).stdin(Stdio::null());
        // With that variable, gdb would fetch symbols from the network.
        let finished = Running::start(shell.env("PATH", &path).env_remove("DEBUGINFOD_URLS")).finish();
        let output = &finished.stdout;
        assert!(!expected.is_empty() || finished.status.success(), "`{command}` failed:\n{output}");
        let mut lines = output.lines();
        for pattern in expected {
            assert!(lines.any(|line| matches(pattern, line)), "`{command}` should print\n{pattern}\nin\n{output}");
        }
    }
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
    viewer: "viewer.md",
    regression_testing: "regression-testing.md",
    testing: "testing.md",
    command_line: "command-line.md",
    bisect_and_reduce: "bisect-and-reduce.md",
}

/// The steps of the last lesson before the first that needs gdb, and the rest.
fn stack_steps() -> (Vec<Step>, Vec<Step>) {
    let mut steps = steps("lessons/6-stacks.md");
    let with_gdb = steps.split_off(steps.iter().position(|step| step.command.starts_with("gdb ")).unwrap());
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
