//! The recipes of `docs/webassembly.md`, run as they are printed there.

use crate::common::{self, Running, Sandbox, in_project};
use std::process::Command;

/// The text of each code block in the section that has this heading.
fn code_blocks(heading: &str) -> Vec<String> {
    let page = std::fs::read_to_string(in_project("docs/webassembly.md")).unwrap();
    let (_, rest) = page.split_once(&format!("# {heading}\n")).expect("the page has the section");
    let section = rest.split("\n## ").next().unwrap();
    // Every second piece is a block, whose first line names its language.
    let blocks = section.split("```").skip(1).step_by(2);
    blocks.map(|block| block.split_once('\n').unwrap().1.to_owned()).collect()
}

fn shell(sandbox: &Sandbox, script: &str) -> Command {
    let mut shell = Command::new("bash");
    shell.arg("-ec").arg(format!("vm() {{ \"$VM\" \"$@\"; }}\n{script}"));
    shell.env("VM", common::VM).current_dir(sandbox.path("."));
    shell
}

fn build_and_run(sandbox: &Sandbox, build: &str, run: &str) {
    // A first build compiles the standard library too, so this has no deadline.
    let built = shell(sandbox, build).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    assert_eq!(Running::start(&mut shell(sandbox, run)).finish().exits(0).stdout, "Hello, world\n");
}

fn follow_recipe(language: &str, source_file: &str) {
    let [source, build] = &code_blocks(language)[..] else { panic!("a recipe is a program and a command") };
    let [run] = &code_blocks("Languages")[..] else { panic!("the page opens with how to run a program") };
    let sandbox = Sandbox::new();
    sandbox.write(source_file, source);
    build_and_run(&sandbox, build, run);
    sandbox.vm("run hello.wasm -- name.txt").exits(1).says("`--dir .`");
}

#[test]
#[ignore = "needs clang with wasi-libc"]
fn the_c_recipe_works() {
    follow_recipe("C", "hello.c");
}

#[test]
#[ignore = "needs clang with libc++ for WASI"]
fn the_cpp_recipe_works() {
    follow_recipe("C++", "hello.cpp");
}

#[test]
#[ignore = "needs Rust's target wasm32-wasip1"]
fn the_rust_recipe_works() {
    follow_recipe("Rust", "hello.rs");
}

#[test]
#[ignore = "needs Zig 0.15"]
fn the_zig_recipe_works() {
    follow_recipe("Zig", "hello.zig");
}

#[test]
#[ignore = "needs Go"]
fn the_go_recipe_works() {
    follow_recipe("Go", "hello.go");
}

#[test]
#[ignore = "needs Java and npm"]
fn the_kotlin_recipe_works() {
    let [source, build, run] = &code_blocks("Kotlin")[..] else { panic!("the recipe says how to run its program") };
    let sandbox = Sandbox::new();
    sandbox.write("hello.kt", source);
    build_and_run(&sandbox, build, run);
}
