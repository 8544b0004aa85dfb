//! Files in the folders that a program is given.

use super::calls::{Calls, text};
use crate::common::Sandbox;
use reprise::{Error, Program, Vm};
use std::os::unix::fs::symlink;
use std::time::{Duration, UNIX_EPOCH};

/// With a folder `work`, in which `old` says `0123456789`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("work")).unwrap();
    sandbox.write("work/old", "0123456789");
    sandbox
}

#[test]
fn a_program_finds_its_folders_by_the_names_that_they_are_given() {
    let calls = format!(
        "fd_prestat_get 3 0 -> ok
         load 0 -> {}
         fd_prestat_dir_name 3 8 4 -> ok
         load 8 -> {}
         fd_prestat_dir_name 4 16 5 -> ok
         load 16 -> {}
         fd_prestat_get 5 0 -> BADF",
        4_u64 << 32,
        text("work"),
        text("/data")
    );
    Calls::new(&calls).run(&sandbox(), "--dir work --read-only-dir programs::/data");
}

/// Go cleans `./notes.txt` to `notes.txt`, and then looks for a folder whose name begins that path.
#[test]
fn the_current_folder_is_the_root_unless_it_is_given_a_name() {
    for (spec, name) in [(".", "/"), ("./", "/"), (".::.", ".")] {
        let calls = format!(
            "fd_prestat_dir_name 3 8 1 -> ok
             load 8 -> {}",
            text(name)
        );
        Calls::new(&calls).run(&sandbox(), &format!("--dir {spec}"));
    }
}

#[test]
fn a_folder_that_is_not_there_is_an_error() {
    sandbox().vm("run programs/hello.bc --dir gone").exits(1).says("cannot open the folder gone: No such file");
    sandbox().vm("run programs/hello.bc --dir work/old").exits(1).says("Not a directory");
}

#[test]
fn files_are_read_written_and_sought() {
    let sandbox = sandbox();
    let calls = format!(
        "path_open 3 0 'old' READ 0 -> ok
         fd_seek @0 -3L 2 8 -> ok
         load 8 -> 7
         fd_read @0 [16,8] 8 -> ok
         load 16 -> {}
         fd_pread @0 [24,2] 1L 8 -> ok
         load 24 -> {}
         fd_tell @0 8 -> ok
         load 8 -> 10
         fd_write @0 ['no'] 8 -> BADF
         fd_close @0 -> ok
         fd_close @0 -> BADF
         path_open 3 0 'old' CREATE_NEW 0 -> EXIST
         path_open 3 0 'gone' READ 0 -> NOENT
         path_open 3 0 'old' APPEND 0 -> ok
         fd_write @0 ['a'] 8 -> ok
         fd_fdstat_set_flags @0 0 -> ok
         fd_pwrite @0 ['b'] 0L 8 -> ok
         path_open 3 0 'new' CREATE 4 -> ok
         fd_renumber @4 @0 -> ok
         fd_write @0 ['größer'] 8 -> ok
         fd_write @4 ['no'] 8 -> BADF
         fd_filestat_set_size @0 4L -> ok
         fd_filestat_set_times @0 0L 5000000001L 4 -> ok
         fd_sync @0 -> ok
         path_open 3 0 'never' CREATE 65535 -> FAULT",
        text("789"),
        text("12")
    );
    Calls::new(&calls).run(&sandbox, "--dir work");
    assert_eq!(sandbox.read("work/old"), "b123456789a");
    assert_eq!(sandbox.read("work/new"), "grö");
    assert_eq!(sandbox.path("work/new").metadata().unwrap().modified().unwrap(), UNIX_EPOCH + Duration::new(5, 1));
    assert!(!sandbox.path("work/never").exists());
}

#[test]
fn names_are_made_moved_and_removed() {
    let sandbox = sandbox();
    let calls = format!(
        "path_create_directory 3 'sub' -> ok
         path_open 3 0 'sub' FOLDER 0 -> ok
         path_rename 3 'old' @0 'moved' -> ok
         path_symlink 'sub/moved' 3 'soft' -> ok
         path_readlink 3 'soft' 8 5 16 -> ok
         load 8 -> {}
         path_open 3 0 'soft' READ 4 -> LOOP
         path_open 3 1 'soft' FOLDER 4 -> NOTDIR
         path_link 3 1 'soft' 3 'hard' -> ok
         path_filestat_get 3 1 'soft' 64 -> ok
         load 88 -> 2
         load 96 -> 10
         path_remove_directory 3 'sub' -> NOTEMPTY
         path_unlink_file 3 'sub' -> ISDIR
         path_unlink_file @0 'moved' -> ok
         path_remove_directory 3 'sub/' -> ok",
        text("sub/m")
    );
    Calls::new(&calls).run(&sandbox, "--dir work");
    assert_eq!(sandbox.read("work/hard"), "0123456789");
    assert!(!sandbox.path("work/sub").exists());
}

#[test]
fn a_folder_is_listed_in_order_and_in_parts() {
    let sandbox = sandbox();
    sandbox.write("work/a", "").write("work/z", "");
    // An entry is 24 bytes and its name, and `.` and `..` come first.
    let calls = format!(
        "fd_readdir 3 1000 999 0L 0 -> ok
         load 0 -> {}
         path_unlink_file 3 'a' -> ok
         fd_readdir 3 100 26 3L 0 -> ok
         load 0 -> 26
         load 100 -> 4
         load 124 -> {}
         fd_readdir 3 100 26 5L 0 -> ok
         load 0 -> 0",
        5 * 24 + "...aoldz".len(),
        text("ol")
    );
    Calls::new(&calls).run(&sandbox, "--dir work");
}

#[test]
fn a_right_that_is_given_up_is_gone() {
    let calls = "path_open 3 0 'old' CREATE 0 -> ok
        fd_fdstat_set_rights @0 2L 0L -> ok
        fd_read @0 [16,1] 8 -> ok
        fd_write @0 ['no'] 8 -> BADF
        fd_seek @0 0L 0 8 -> NOTCAPABLE
        fd_fdstat_set_rights @0 66L 0L -> NOTCAPABLE";
    Calls::new(calls).run(&sandbox(), "--dir work");
}

#[test]
fn the_older_name_has_its_own_numbers_and_layouts() {
    let calls = "path_open 3 0 'old' READ 0 -> ok
        fd_seek @0 4L 2 8 -> ok
        fd_seek @0 1L 0 8 -> ok
        load 8 -> 5
        fd_seek @0 -1L 1 8 -> ok
        load 8 -> 9
        store 120 77L
        fd_filestat_get @0 64 -> ok
        load 88 -> 10
        load 120 -> 77
        store 200 42L
        store 216 9L
        store 224 1L
        store 232 1000L
        poll_oneoff 200 300 1 8 -> ok
        load 300 -> 42
        load 308 -> 0";
    Calls::from_module("wasi_unstable", calls).run(&sandbox(), "--dir work");
}

#[test]
fn a_run_that_fails_after_looking_for_a_folder_suggests_one() {
    let hints = |looks: bool, ending: &str, flags: &str| {
        let look = if looks { "(drop (call $find (i32.const 3) (i32.const 0)))" } else { "" };
        let module = format!(
            r#"(module (import "wasi_snapshot_preview1" "fd_prestat_get" (func $find (param i32 i32) (result i32)))
                 (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
                 (memory 1) (func (export "_start") {look} {ending}))"#
        );
        sandbox().write("m.wat", module).vm(&format!("run m.wat {flags}")).stderr.matches("`--dir .`").count()
    };
    assert_eq!(hints(true, "(call $exit (i32.const 1))", ""), 1);
    assert_eq!(hints(true, "unreachable", ""), 1);
    assert_eq!(hints(true, "(call $exit (i32.const 0))", ""), 0);
    assert_eq!(hints(false, "unreachable", ""), 0);
    assert_eq!(hints(true, "unreachable", "--dir work"), 0);
}

#[test]
fn a_run_that_fails_to_open_a_file_in_no_folder_suggests_one() {
    let module = r#"(module
        (import "wasi_snapshot_preview1" "path_open" (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
        (memory 1)
        (func (export "_start")
          (call $open (i32.const 3) (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 0)
            (i64.const 0) (i64.const 0) (i32.const 0) (i32.const 8))
          unreachable))"#;
    sandbox().write("m.wat", module).vm("run m.wat").exits(3).says("`--dir .`");
}

#[test]
fn an_embedder_gives_folders_too() {
    let sandbox = sandbox();
    let calls = Calls::new("path_create_directory 3 'made' -> ok\npath_create_directory 4 'refused' -> ROFS");
    let program = Program::load(sandbox.write("calls.wat", calls.module).path("calls.wat")).unwrap();
    let work = sandbox.path("work");
    let with_data = |data| Vm::builder().dir(&work, ".").unwrap().read_only_dir(data, "/data").unwrap();
    assert!(matches!(with_data(work.clone()).build(&program), Err(Error::Load(_))));
    let builder = with_data(sandbox.path("programs"));
    assert_eq!(builder.build(&program).unwrap().call("_start", &[]).unwrap(), [0_i64.into(), 69_i64.into()]);
    assert!(work.join("made").is_dir());
    assert!(matches!(Vm::builder().dir(work.join("gone"), "."), Err(Error::Load(_))));
}

#[test]
fn a_slash_at_the_end_of_a_name_means_a_folder() {
    let sandbox = sandbox();
    std::fs::create_dir(sandbox.path("work/folder")).unwrap();
    symlink("folder", sandbox.path("work/to-folder")).unwrap();
    symlink("old", sandbox.path("work/to-file")).unwrap();
    let calls = "path_rename 3 'new' 3 'old/' -> NOTDIR
        path_rename 3 'new' 3 'missing/' -> NOTDIR
        path_rename 3 'new' 3 'to-folder//' -> NOTDIR
        path_rename 3 'to-folder' 3 'missing/' -> NOTDIR
        path_filestat_get 3 0 'old/' 64 -> NOTDIR
        path_filestat_get 3 0 'old/.' 64 -> NOTDIR
        path_filestat_get 3 0 'to-file/' 64 -> NOTDIR
        path_filestat_get 3 0 'to-folder/' 64 -> ok
        load 80 -> 3
        path_filestat_get 3 0 'to-folder' 64 -> ok
        load 80 -> 7
        path_rename 3 'folder' 3 'moved/' -> ok";
    Calls::new(calls).run(sandbox.write("work/new", "new"), "--dir work");
    assert_eq!([sandbox.read("work/old"), sandbox.read("work/new")], ["0123456789", "new"]);
}

#[test]
fn the_times_of_a_fifo_are_set_without_waiting_for_a_reader() {
    let sandbox = sandbox();
    nix::unistd::mkfifo(&sandbox.path("work/pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    symlink("pipe", sandbox.path("work/link")).unwrap();
    let calls = "path_filestat_set_times 3 1 'pipe' 1L 1L 5 -> ok
        path_filestat_set_times 3 1 'link' 7L 7L 5 -> ok
        path_filestat_set_times 3 1 '.' 7L 7L 5 -> ok";
    Calls::new(calls).run(&sandbox, "--dir work");
    for name in ["work/pipe", "work"] {
        assert_eq!(sandbox.path(name).metadata().unwrap().modified().unwrap(), UNIX_EPOCH + Duration::from_nanos(7));
    }
}

#[test]
fn folders_are_numbered_in_the_order_of_their_flags() {
    let sandbox = sandbox();
    let mut calls = String::new();
    let mut expected = String::new();
    for (descriptor, name) in (3..).zip(["a", "b", "c", "d"]) {
        calls += &format!("fd_prestat_dir_name {descriptor} 8 1 -> ok\nload 8 -> {}\n", text(name));
        expected += &format!(";; expect: 0\n;; expect: {}\n", text(name));
    }
    let calls = Calls::new(&calls);
    std::fs::create_dir(sandbox.path("data")).unwrap();
    let flags = "--read-only-dir data::a --dir work::b --read-only-dir data::c --dir work::d";
    calls.run(&sandbox, flags);

    // The tools pass copies of the writable ones.
    sandbox.write("t.wat", format!("{expected}{}", calls.module)).vm(&format!("test t.wat {flags}")).exits(0);
    sandbox.write("t.wat", format!(";; flags: {flags}\n{expected}{}", calls.module)).vm("test t.wat").exits(0);
}
