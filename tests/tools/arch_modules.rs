//! Only an `arch` module names a register or a calling convention, or asks which CPU it is on, so that a port to another CPU only adds files.
//! A picture in a comment may show one CPU's code as an example.

use crate::common::in_project;
use std::path::Path;

const NAMES: &str = "rax rbx rcx rdx rsi rdi rsp rbp rip eax ebx ecx edx esi edi esp ebp eflags r8 r9 r10 r11 r12 r13 \
    r14 r15 xmm0 xmm1 xmm15 gregs sysv64 systemv x16 x17 x19 x27 x28 x29 x30 xzr wzr stp ldp blr pstate mcontext";

#[test]
fn no_source_outside_arch_names_a_register() {
    let mut folders = vec![in_project("src")];
    folders.extend(in_project("").read_dir().unwrap().map(|entry| entry.unwrap().path().join("src")));
    folders.retain(|folder| folder.is_dir());
    assert!(folders.len() > 5, "{folders:?}");
    let mut found = Vec::new();
    for folder in folders {
        search(&folder, &mut found);
    }
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

#[test]
fn a_name_is_seen_in_code_in_comments_and_in_constants() {
    for line in [
        "mov [rbp-16], 1",
        "// linked by rbp.",
        "libc::REG_RIP",
        "Gpr::Rax",
        "extern \"sysv64\" fn",
        "blr x16",
        "#[cfg(target_arch = \"aarch64\")]",
    ] {
        assert!(names_the_cpu(line), "{line}");
    }
    assert!(!names_the_cpu("let trip = edit(r1, response);"));
}

fn search(path: &Path, found: &mut Vec<String>) {
    if path.file_stem().is_some_and(|name| name == "arch") {
        return;
    }
    if path.is_dir() {
        for entry in path.read_dir().unwrap() {
            search(&entry.unwrap().path(), found);
        }
        return;
    }
    let mut is_in_picture = false;
    for (number, line) in (1..).zip(std::fs::read_to_string(path).unwrap().lines()) {
        let is_comment = line.trim_start().starts_with("//");
        is_in_picture = is_comment && (is_in_picture != line.contains("```"));
        if !is_in_picture && names_the_cpu(line) {
            found.push(format!("{}:{number}: {line}", path.display()));
        }
    }
}

fn names_the_cpu(line: &str) -> bool {
    let mut words = line.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    line.contains("target_arch") || words.any(|word| NAMES.split(' ').any(|name| name.eq_ignore_ascii_case(word)))
}
