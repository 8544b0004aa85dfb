//! What an output may take the place of, and how.

use super::support::{WRONG_RUN, make_folder, mode, names_in, set_mode, shell, with_dump};
use crate::common::Sandbox;
use std::os::unix::fs::{FileTypeExt, symlink};

const PROGRAM: &str = "; expect: 1\nmethod main()\n";
const CORE: &str = "tests/formats/layout-2.core";

/// Each way to name an output, and a name for it.
fn commands() -> Vec<(String, &'static str)> {
    vec![
        ("test programs/hello.bc --tier interp --junit".into(), "junit.xml"),
        ("replay crash.xml --junit".into(), "replay.xml"),
        ("run programs/hello.bc --stats".into(), "stats.json"),
        ("run programs/fib.bc --tier interp 32 --profile".into(), "fib.svg"),
        ("run programs/fib.bc --tier interp 32 --profile".into(), "fib.folded"),
        ("run programs/hello.bc --profile-rate 1 --profile".into(), "empty.svg"),
        ("view crash.xml -o".into(), "view.html"),
        ("explore programs/hello.bc -o".into(), "explore.html"),
        ("import tests/modules/appends.wat -o".into(), "imported.bc"),
        (format!("dump --core {CORE} -o"), "dump.xml"),
        ("reduce crash.xml -o".into(), "crash.bc"),
        ("reduce programs/hello.bc --test true -o".into(), "small.bc"),
        (format!("reduce {WRONG_RUN} 5 -o"), "wrong.bc"),
    ]
}

#[test]
fn a_file_of_another_kind_is_refused_before_the_work() {
    let sandbox = with_dump();
    for (command, name) in commands() {
        for own in [PROGRAM, "int main() {}\n", "<!doctype html>\n<p>mine", "<?xml version=\"1.0\"?>\n<svg/>", "{}"] {
            let run = sandbox.write(name, own).vm(&format!("{command} {name}")).exits(2);
            assert_eq!(run.says(&format!("will not replace {name}")).stdout, "", "{command}");
            assert_eq!(sandbox.read(name), own, "{command}");
        }
    }
}

#[test]
fn a_report_whose_name_is_forgotten_does_not_take_the_first_program() {
    let sandbox = Sandbox::new();
    sandbox.write("a.bc", PROGRAM).write("b.bc", PROGRAM);
    shell(&sandbox, "vm test --junit *.bc").exits(2).says("will not replace a.bc");
    assert_eq!(sandbox.read("a.bc"), PROGRAM);
}

#[test]
fn an_empty_file_and_an_earlier_output_are_replaced() {
    let sandbox = with_dump();
    for (command, name) in commands() {
        sandbox.write(name, "").vm(&format!("{command} {name}")).exits(0);
        assert_ne!(sandbox.read(name), "", "{command}");
        sandbox.vm(&format!("{command} {name}")).exits(0);
    }
    assert!(sandbox.path("crash.clif").exists() && !sandbox.path("crash-2.clif").exists());
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_the_work() {
    let sandbox = with_dump();
    for (command, name) in commands() {
        let run = sandbox.vm(&format!("{command} nowhere/{name}")).exits(1).says("there is no such folder");
        assert_eq!(run.stdout, "", "{command}");
        set_mode(sandbox.write(name, ""), name, 0o444);
        assert_eq!(sandbox.vm(&format!("{command} {name}")).exits(1).says("it is read-only").stdout, "", "{command}");
    }
    for folder in ["programs", "new/"] {
        assert_eq!(sandbox.vm(&format!("run programs/hello.bc --stats {folder}")).exits(1).stdout, "");
    }
    set_mode(sandbox.write("t.bc", PROGRAM), "t.bc", 0o444);
    sandbox.vm("test --refresh t.bc").exits(1).says("it is read-only");
    assert_eq!(sandbox.read("t.bc"), PROGRAM);
}

#[test]
fn a_program_is_replaced_only_by_the_tool_that_wrote_it_and_only_unedited() {
    let sandbox = with_dump();
    let import = "import programs/hello.bc -o a.bc";
    let reduce = "reduce crash.xml -o a.bc";
    for (tool, other) in [(import, reduce), (reduce, import)] {
        sandbox.write("a.bc", "").vm(tool).exits(0);
        sandbox.vm(other).exits(2).says("will not replace a.bc");
        let written = sandbox.read("a.bc");
        for edited in [written.replacen("\nmethod", "\n; mine\nmethod", 1), format!("{written}; mine\n")] {
            sandbox.write("a.bc", &edited).vm(tool).exits(2).says("will not replace a.bc");
            assert_eq!(sandbox.read("a.bc"), edited);
        }
    }
}

#[test]
fn a_program_without_a_mark_is_replaced_only_by_the_same_text() {
    let sandbox = with_dump();
    let printed = sandbox.vm("import programs/hello.bc").exits(0).stdout;
    sandbox.write("a.bc", printed).vm("import programs/hello.bc -o a.bc").exits(0);
    for title in ["; The compiler fails on Fib.fib with SIGSEGV in emit.", "; Compiled, f goes wrong in step fold."] {
        let perhaps_edited = format!("{title}\n{PROGRAM}");
        sandbox.write("a.bc", &perhaps_edited).vm("reduce crash.xml -o a.bc").exits(2).says("will not replace");
        assert_eq!(sandbox.read("a.bc"), perhaps_edited);
    }
}

#[test]
fn a_clif_that_nobody_named_goes_to_a_free_name() {
    let own = "test compile\n; mine\n";
    let sandbox = with_dump();
    for _ in 0..2 {
        sandbox.write("a.clif", own).vm("reduce crash.xml -o a.bc").exits(0).prints("a-2.clif");
        assert_eq!(sandbox.read("a.clif"), own);
    }

    make_folder(&sandbox, "out");
    sandbox.write("out/regalloc.clif", own);
    sandbox.vm("fuzz -o out --seed 1 --programs 200 --first --crash-in regalloc").exits(1);
    assert_eq!(names_in(&sandbox, "out"), ["regalloc-2.bc", "regalloc-2.clif", "regalloc.clif"]);
    assert_eq!(sandbox.read("out/regalloc.clif"), own);
}

#[test]
fn a_failed_write_leaves_the_earlier_output_whole() {
    let sandbox = with_dump();
    let dump = format!("dump --core {CORE} -o a.xml");
    for line in ["view crash.xml -o a.html", "import programs/nbody.bc -o a.bc", &dump] {
        let name = line.rsplit(' ').next().unwrap();
        sandbox.vm(line).exits(0);
        let earlier = sandbox.read(name);
        let names = names_in(&sandbox, "");
        shell(&sandbox, &format!("ulimit -f 1; vm {line}")).exits(1).says(&format!("cannot write {name}"));
        assert!(sandbox.read(name) == earlier, "{line}");
        assert_eq!(names_in(&sandbox, ""), names);
    }
}

#[test]
fn a_failed_write_leaves_a_recording_whole() {
    let sandbox = Sandbox::new();
    sandbox.vm("record programs/fib.bc -o a.xml -- 25").exits(0);
    let earlier = sandbox.read("a.xml");
    let names = names_in(&sandbox, "");
    for line in ["replay a.xml --accept -O inline=false", "record programs/surprise.bc -o a.xml"] {
        shell(&sandbox, &format!("ulimit -f 1; vm {line}")).exits(1).says("a.xml is not ");
        assert!(sandbox.read("a.xml") == earlier, "{line}");
        assert_eq!(names_in(&sandbox, ""), names);
    }
}

#[test]
fn a_link_is_followed_and_a_mode_is_kept() {
    let sandbox = Sandbox::new();
    make_folder(&sandbox, "sub");
    symlink("real.json", sandbox.path("sub/link.json")).unwrap();
    sandbox.vm("run programs/hello.bc --stats sub/link.json").exits(0);
    set_mode(&sandbox, "sub/real.json", 0o664);
    std::fs::hard_link(sandbox.path("sub/real.json"), sandbox.path("backup.json")).unwrap();
    let earlier = sandbox.read("backup.json");

    shell(&sandbox, "vm run programs/fib.bc --tier warm --stats sub/link.json -- 5").exits(0);
    assert!(sandbox.path("sub/link.json").is_symlink());
    assert_ne!(sandbox.read("sub/real.json"), earlier);
    assert_eq!(sandbox.read("backup.json"), earlier);
    assert_eq!(mode(&sandbox, "sub/real.json"), 0o664);
}

#[test]
fn an_input_is_no_output_under_any_name() {
    let sandbox = Sandbox::new();
    sandbox.vm("import programs/hello.bc -o a.bc").exits(0);
    let program = sandbox.read("a.bc");
    symlink("a.bc", sandbox.path("soft.bc")).unwrap();
    std::fs::hard_link(sandbox.path("a.bc"), sandbox.path("hard.bc")).unwrap();
    for command in ["import a.bc -o", "run a.bc --stats", "test a.bc --junit"] {
        for name in ["a.bc", "soft.bc", "hard.bc"] {
            sandbox.vm(&format!("{command} {name}")).exits(2).says("would overwrite the input");
        }
    }
    assert_eq!(sandbox.read("a.bc"), program);
}

#[test]
fn a_fifo_and_standard_output_are_written_to_and_stay() {
    let sandbox = Sandbox::new();
    let line = "mkfifo pipe; vm run programs/hello.bc --stats pipe & cat pipe; wait $!";
    shell(&sandbox, line).exits(0).prints("\"methods_interpreted\"");
    assert!(sandbox.path("pipe").metadata().unwrap().file_type().is_fifo());

    shell(sandbox.write("log", "earlier\n"), "vm run programs/fib.bc --stats log -- 10 >> log").exits(0);
    assert!(sandbox.read("log").starts_with("earlier\n55\n{\n"), "{}", sandbox.read("log"));
}

#[test]
fn the_flags_for_the_tools_own_use_replace_nothing() {
    let sandbox = Sandbox::new();
    for (flag, name) in [("--record-to a", "a"), ("--moment-to a", "a"), ("--report-to .", "messages.txt")] {
        sandbox.write(name, "mine").vm(&format!("run programs/hello.bc {flag}")).exits(1);
        assert_eq!(sandbox.read(name), "mine");
    }
}
