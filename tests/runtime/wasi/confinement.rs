//! No call reaches past the folders that a program is given, or changes one that is read-only.

use super::calls::Calls;
use crate::common::{self, Sandbox};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

/// `given` has a file, a folder, and links to what is in `outside`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    for folder in ["given/sub", "outside/empty", "other"] {
        std::fs::create_dir_all(sandbox.path(folder)).unwrap();
    }
    sandbox.write("given/file", "ours").write("outside/file", "not theirs");
    symlink("file", sandbox.path("outside/link")).unwrap();
    symlink("../outside", sandbox.path("given/up")).unwrap();
    symlink("../outside/file", sandbox.path("given/to_file")).unwrap();
    symlink("../outside/new", sandbox.path("given/to_nothing")).unwrap();
    symlink(sandbox.path("outside"), sandbox.path("given/absolute")).unwrap();
    sandbox
}

/// All that a call could change in a folder.
fn state(path: &Path) -> Vec<String> {
    let about = path.symlink_metadata().unwrap();
    let mut lines = vec![format!("{} {} {} {:?}", path.display(), about.len(), about.nlink(), about.modified())];
    if about.is_dir() {
        lines.extend(path.read_dir().unwrap().flat_map(|entry| state(&entry.unwrap().path())));
    }
    lines.sort();
    lines
}

/// Each call that takes a path, on what is in the folder `way`.
fn every_call_through(way: &str) -> String {
    let calls = [
        "path_open 3 1 'WAY/file' READ 0",
        "path_open 3 0 'WAY/file' TRUNCATE 0",
        "path_open 3 0 'WAY/new' CREATE 0",
        "path_open 3 1 'WAY' FOLDER 0",
        "path_open 3 0 'WAY/' FOLDER 0",
        "path_filestat_get 3 0 'WAY/file' 64",
        "path_filestat_get 3 1 'WAY' 64",
        "path_filestat_set_times 3 0 'WAY/file' 1L 1L 5",
        "path_filestat_set_times 3 0 'WAY/' 1L 1L 5",
        "path_filestat_set_times 3 1 'WAY/file' 1L 1L 5",
        "path_create_directory 3 'WAY/new'",
        "path_remove_directory 3 'WAY/empty'",
        "path_unlink_file 3 'WAY/file'",
        "path_rename 3 'WAY/file' 3 'taken'",
        "path_rename 3 'file' 3 'WAY/new'",
        "path_link 3 0 'WAY/file' 3 'taken'",
        "path_link 3 0 'file' 3 'WAY/new'",
        "path_symlink 'file' 3 'WAY/new'",
        "path_readlink 3 'WAY/link' 64 64 0",
    ];
    calls.map(|call| call.replace("WAY", way) + " -> PERM\n").concat()
}

#[track_caller]
fn leaves_unchanged(folder: &str, sandbox: &Sandbox, calls: &str, flags: &str) {
    let before = state(&sandbox.path(folder));
    Calls::new(calls).run(sandbox, flags);
    assert_eq!(state(&sandbox.path(folder)), before);
}

#[test]
fn no_path_leads_out() {
    let sandbox = sandbox();
    let absolute = sandbox.path("outside").display().to_string();
    for way in ["../outside", "sub/../../outside", "./..//outside", "up", "sub/../up", "absolute", &absolute] {
        leaves_unchanged("outside", &sandbox, &every_call_through(way), "--dir given");
    }
}

#[test]
fn no_symlink_at_the_end_of_a_path_leads_out() {
    let calls = "path_open 3 1 'to_file' READ 0 -> PERM
        path_open 3 0 'to_file' READ 0 -> LOOP
        path_open 3 1 'to_nothing' CREATE 0 -> PERM
        path_filestat_get 3 1 'to_file' 64 -> PERM
        path_filestat_set_times 3 1 'to_file' 1L 1L 5 -> PERM
        path_filestat_set_times 3 0 'to_file' 1L 1L 5 -> ok
        path_link 3 1 'to_file' 3 'taken' -> PERM
        path_link 3 0 'to_file' 3 'second' -> ok
        path_open 3 1 'second' READ 0 -> PERM
        path_readlink 3 'absolute' 64 64 0 -> PERM
        path_rename 3 'up/' 3 'taken' -> NOTDIR
        path_rename 3 'file' 3 'to_file' -> ok";
    leaves_unchanged("outside", &sandbox(), calls, "--dir given");
}

#[test]
fn no_link_or_move_of_the_programs_own_leads_out() {
    let calls = "path_symlink '/' 3 'root' -> PERM
        path_symlink '../outside' 3 'sub/link' -> ok
        path_rename 3 'sub/link' 3 'moved' -> ok
        path_open 3 0 'sub' FOLDER 4 -> ok
        path_open @4 0 '..' FOLDER 0 -> PERM
        path_rename 3 'sub' 4 'sub' -> ok
        path_open @4 0 '../../outside/file' READ 0 -> PERM
        path_rename 3 '..' 3 'parent' -> PERM
        path_open 4 0 '../given/file' READ 0 -> PERM
    ";
    leaves_unchanged(
        "outside",
        &sandbox(),
        &(calls.to_owned() + &every_call_through("moved")),
        "--dir given --dir other",
    );
}

#[test]
fn without_the_flag_there_is_no_folder() {
    let calls = "path_open 3 0 'given/file' READ 0 -> BADF
        path_open -100 0 'given/file' READ 0 -> BADF
        path_open 0 0 'file' READ 0 -> NOTDIR
        fd_readdir 0 64 64 0L 0 -> NOTDIR";
    let calls = Calls::new(calls);
    let sandbox = sandbox();
    let mut command = sandbox.write("calls.wat", &calls.module).command("run calls.wat");
    command.stdin(std::fs::File::open(sandbox.path("given")).unwrap());
    calls.check(common::Running::start(&mut command).finish());
}

#[test]
fn a_read_only_folder_is_only_read() {
    let calls = "path_open 4 0 'file' READ 0 -> ok
        fd_read @0 [64,8] 8 -> ok
        load 8 -> 4
        fd_write @0 ['no'] 8 -> BADF
        fd_filestat_set_size @0 0L -> ROFS
        fd_allocate @0 0L 99L -> ROFS
        fd_filestat_set_times @0 1L 1L 5 -> ROFS
        fd_filestat_set_times 4 1L 1L 5 -> ROFS
        path_open 4 0 'file' WRITE 0 -> ROFS
        path_open 4 0 'file' TRUNCATE 0 -> ROFS
        path_open 4 0 'new' 1 2L 0L 0 0 -> ROFS
        path_filestat_set_times 4 0 'file' 1L 1L 5 -> ROFS
        path_create_directory 4 'new' -> ROFS
        path_remove_directory 4 'sub' -> ROFS
        path_unlink_file 4 'file' -> ROFS
        path_symlink 'file' 4 'new' -> ROFS
        path_open 3 0 'mine' CREATE 0 -> ok
        path_rename 4 'file' 3 'taken' -> ROFS
        path_rename 3 'mine' 4 'file' -> ROFS
        path_link 4 0 'file' 3 'taken' -> ROFS
        path_link 3 0 'mine' 4 'new' -> ROFS
        path_open 4 0 'sub' FOLDER 0 -> ok
        path_open @0 0 'new' CREATE 0 -> ROFS
        fd_renumber 4 3 -> ok
        path_unlink_file 3 'file' -> ROFS";
    leaves_unchanged("given", &sandbox(), calls, "--dir other --read-only-dir given");
}

#[test]
fn a_read_only_folder_within_a_writable_one_is_refused() {
    let sandbox = sandbox();
    symlink("../given/sub", sandbox.path("other/link")).unwrap();
    for flags in [
        "--dir given --read-only-dir given/sub",
        "--read-only-dir given/sub::/data --dir .",
        "--dir given --read-only-dir given::/data",
        "--dir given --read-only-dir other/link",
    ] {
        let run = sandbox.vm(&format!("run programs/hello.bc {flags}")).exits(1);
        assert_eq!(run.says("is within the writable folder").stdout, "");
    }
    sandbox.vm("bisect programs/hello.bc --dir given --read-only-dir given/sub").exits(1).says("is within");
    sandbox.vm("run programs/hello.bc --read-only-dir given --dir given/sub").exits(0);
}
