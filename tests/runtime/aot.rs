//! `--aot-cache`, across processes.

use crate::common::sharing::{DUMP_ALL, bodies, code_in, stat, take_dump};
use crate::common::{self, Finished, Running, Sandbox, eventually};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const FIB: &str = "programs/fib.bc 24";
const FIB_24: &str = "46368\n";

#[track_caller]
fn run(sandbox: &Sandbox, words: &str) -> Finished {
    sandbox.vm(&format!("run --aot-cache cache --verbose --stats - {words}")).exits(0)
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else { return vec![path.into()] };
    let mut files: Vec<PathBuf> = entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect();
    files.sort();
    files
}

fn entries(sandbox: &Sandbox) -> Vec<PathBuf> {
    let is_entry = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "aot");
    files_under(&sandbox.path("cache")).into_iter().filter(is_entry).collect()
}

#[track_caller]
fn assert_all_loaded(run: &Finished) {
    assert!(bodies(run) > 0 && stat(run, "aot_loaded") == bodies(run), "{}", run.stderr);
}

#[test]
fn a_later_run_loads_the_bytes_that_the_jit_makes() {
    for flags in ["--tier warm", "--tier profiling", "--tier hot", "--tier hot --trace-methods Shop.price"] {
        let (sandbox, words) = (Sandbox::new(), format!("programs/surprise.bc 20 {flags} {DUMP_ALL}"));
        let plain = sandbox.vm(&format!("run {words}")).exits(0);
        let compiled = take_dump(&sandbox);
        assert_eq!(stat(&run(&sandbox, &words), "aot_loaded"), 0);
        take_dump(&sandbox);
        assert_all_loaded(&run(&sandbox, &words).prints(&plain.stdout));
        let loaded = take_dump(&sandbox);
        assert_eq!(code_in(&loaded), code_in(&compiled), "{flags}");
        assert!(loaded.all("recompilation", "aot").iter().all(|aot| aot == "true"));
        assert!(loaded.results().iter().all(|result| result == "identical"));
    }
}

#[test]
fn hot_and_osr_bodies_load_without_waiting_for_heat() {
    let sandbox = Sandbox::new();
    run(&sandbox, &format!("{FIB} --sync"));
    let tiny = run(&sandbox, "programs/fib.bc 2").says("hot Fib.fib: body 0");
    assert_all_loaded(&tiny);
    assert_eq!(stat(&tiny, "methods_interpreted"), 1);

    run(&sandbox, "programs/surprise.bc --sync");
    let short = run(&sandbox, &format!("programs/surprise.bc 500 {DUMP_ALL}"));
    assert_all_loaded(&short);
    assert_eq!(stat(&short, "osr_entries"), 1);
    assert!(take_dump(&sandbox).results().iter().all(|result| result == "identical"));
}

/// `Rare.step` has a large block that runs once `n` is past `from`.
fn rare(increment: i32) -> String {
    let block = "    x = mul x, 3\n    x = xor x, n\n".repeat(12);
    format!(
        "
method Rare.step(n: i64, from: i64) -> i64
    x = add n, {increment}
    late = gt n, from
    br_unless late, done
{block}done:
    ret x
method Other.same(n: i64) -> i64
    n = add n, 1
    ret n
method Rare.sum(count: i64, from: i64) -> i64
    local n: i64, sum: i64
next:
    x = call Rare.step(n, from)
    sum = add sum, x
    n = add n, 1
    more = lt n, count
    br_if more, next
    ret sum
method main(count: i64, from: i64)
    sum = call Rare.sum(count, from)
    call print_i64(sum)
    one = call Other.same(0)
"
    )
}

#[track_caller]
fn run_rare(sandbox: &Sandbox, args: &str, flags: &str) -> Finished {
    let expected = sandbox.vm(&format!("run rare.bc {args} --tier interp")).exits(0).stdout;
    let finished = run(sandbox, &format!("rare.bc {args} {flags}"));
    assert_eq!(finished.stdout, expected);
    finished
}

#[test]
fn a_loaded_body_deoptimises_and_its_replacement_serves_the_next_run() {
    let sandbox = Sandbox::new();
    sandbox.write("rare.bc", rare(1));
    assert_eq!(stat(&run_rare(&sandbox, "99000 99000", "--sync"), "invalidations"), 0);
    let surprised = run_rare(&sandbox, "99000 5000", "--sync").says("from aot").says("replaces");
    assert!(stat(&surprised, "invalidations") > 0);
    let learnt = run_rare(&sandbox, "99000 5000", "--sync");
    assert_all_loaded(&learnt);
    assert_eq!(stat(&learnt, "invalidations"), 0);
}

#[test]
fn a_changed_inlinee_is_stale_and_other_methods_are_not() {
    let sandbox = Sandbox::new();
    run_rare(sandbox.write("rare.bc", rare(1)), "9 5", "--tier hot -O inline-tiny=100,methods=Rare.sum");
    sandbox.write("rare.bc", rare(2));
    let flags = "--tier hot -O inline-tiny=100,methods=Rare.sum";
    run_rare(&sandbox, "9 5", flags).says("Rare.step has changed");
    assert_all_loaded(&run_rare(&sandbox, "9 5", flags));

    run_rare(&sandbox, "9 5", "--tier warm");
    let edited = run_rare(sandbox.write("rare.bc", rare(3)), "9 5", "--tier warm");
    assert_eq!((stat(&edited, "aot_loaded"), bodies(&edited)), (3, 4));

    // Every method now has another number.
    sandbox.write("rare.bc", format!("method first()\n    ret\n{}", rare(3)));
    assert_eq!(stat(&run_rare(&sandbox, "9 5", "--tier warm"), "aot_loaded"), 0);
}

#[test]
fn other_settings_get_their_own_code() {
    let sandbox = Sandbox::new();
    run(&sandbox, &format!("{FIB} --sync"));
    for (flags, reason) in [
        ("-O inline-depth=0", "rejected Fib.fib: it was compiled with other options"),
        ("-O licm=false,methods=Fib.*,level=hot", "rejected Fib.fib: it was compiled with other options"),
        ("--tier warm", "rejected Fib.fib: it was compiled for `--tier auto`"),
        ("--trace-jit Fib.fib", "rejected Fib.fib: this run is to see its compilation"),
        ("--tier interp", ""),
        ("--compile-only main", ""),
        ("-O compile-limit=0", ""),
    ] {
        let other = run(&sandbox, &format!("{FIB} --sync {flags}")).prints(FIB_24).says(reason);
        assert_eq!(stat(&other, "aot_loaded"), 0, "{flags}");
    }
    for flags in ["", "-O inline-depth=0", "--tier warm"] {
        assert_all_loaded(&run(&sandbox, &format!("{FIB} --sync {flags}")));
    }
}

#[test]
fn a_body_must_trace_what_the_run_traces_and_may_trace_more() {
    let (sandbox, shop) = (Sandbox::new(), "programs/surprise.bc 4 --tier hot");
    run(&sandbox, shop);
    let traced = run(&sandbox, &format!("{shop} --trace-methods Shop.order")).says("> Shop.order(3, 400)");
    traced.says("rejected main: it was built without tracing of Shop.order");

    let sandbox = Sandbox::new();
    run(&sandbox, &format!("{shop} --trace-methods '*'"));
    for (flags, events) in [("", 0), ("--trace-methods Shop.order", 8)] {
        let quieter = run(&sandbox, &format!("{shop} {flags}"));
        assert_all_loaded(&quieter);
        assert_eq!(quieter.stderr.lines().filter(|line| line.trim_start().starts_with(['<', '>'])).count(), events);
    }
}

#[test]
fn a_crash_in_a_loaded_body_replays_identical() {
    let crash = |sandbox: &Sandbox, flags: &str, signal: i32| {
        sandbox
            .vm(&format!("run {FIB} --aot-cache cache -O baseline=false --crash-in body:Fib.fib {flags}"))
            .dies_by(signal);
        let dump = take_dump(sandbox);
        assert_eq!((dump.first("event", "method"), dump.results()), ("Fib.fib".into(), vec!["identical".into()]));
        dump.first("recompilation", "aot")
    };
    let sandbox = Sandbox::new();
    assert_eq!(crash(&sandbox, "--crash-kind ill", libc::SIGILL), "false");
    assert_eq!(crash(&sandbox, "--crash-kind ill", libc::SIGILL), "true");
    assert_eq!(stat(&run(&sandbox, &format!("{FIB} --sync")).prints(FIB_24), "aot_loaded"), 0);

    // The body that the clean run has just stored has no fault in it.
    assert_eq!(crash(&sandbox, "", libc::SIGSEGV), "true");
    assert_eq!(crash(&sandbox, "--crash-after 3", libc::SIGSEGV), "false");
    assert_all_loaded(&run(&sandbox, FIB).prints(FIB_24));
}

#[test]
fn faults_strike_in_spite_of_the_cache_and_leave_nothing_in_it() {
    let sandbox = Sandbox::new();
    let wrong = format!("{FIB} --tier warm --miscompile-in ilgen:Fib.fib");
    for _ in 0..2 {
        assert_ne!(run(&sandbox, &wrong).stdout, FIB_24);
        run(&sandbox, &format!("{FIB} --tier warm")).prints(FIB_24);
    }
    sandbox.vm(&format!("run {FIB} --tier warm --aot-cache cache --crash-in emit:Fib.fib")).dies_by(libc::SIGSEGV);
    assert_all_loaded(&run(&sandbox, &format!("{FIB} --tier warm")).prints(FIB_24));
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_mended() {
    let (sandbox, words) = (Sandbox::new(), format!("{FIB} --sync"));
    run(&sandbox, &words);
    let [path] = &entries(&sandbox)[..] else { panic!("expected one entry") };
    let (whole, mut random) = (std::fs::read(path).unwrap(), fastrand::Rng::with_seed(7));
    let mut damaged = vec![Vec::new(), [&whole[..], b"\0"].concat(), vec![0xff; whole.len()]];
    for at in [0, 12, 20, whole.len() - 1].into_iter().chain((0..8).map(|_| random.usize(..whole.len()))) {
        let mut flipped = whole.clone();
        flipped[at] ^= 0x10;
        damaged.extend([flipped, whole[..at].to_vec()]);
    }
    for bytes in damaged {
        std::fs::write(path, &bytes).unwrap();
        sandbox.write("cache/reprise-aot.size", &bytes);
        let missed = run(&sandbox, &words).prints(FIB_24).says("aot: rejected Fib.fib: its file");
        assert_eq!(stat(&missed, "aot_loaded"), 0);
        assert_eq!(std::fs::read(path).unwrap(), whole);
    }
}

#[test]
fn a_cache_of_version_1_from_another_build_is_rebuilt() {
    let (sandbox, words) = (Sandbox::new(), format!("{FIB} --sync"));
    run(&sandbox, &words);
    let sample = std::fs::read(common::in_project("tests/formats/aot-v1.aot")).unwrap();
    std::fs::write(&entries(&sandbox)[0], sample).unwrap();
    run(&sandbox, &words).prints(FIB_24).says("rejected Fib.fib: it is from another build (0.1.0+");
    assert_all_loaded(&run(&sandbox, &words));
}

#[test]
fn an_entry_for_another_cpu_or_program_is_not_run() {
    let (sandbox, words) = (Sandbox::new(), format!("{FIB} --sync"));
    run(&sandbox, &words);
    let path = entries(&sandbox).remove(0);
    // The first CPU feature gets another name, under a checksum that is right.
    let mut bytes = std::fs::read(&path).unwrap();
    let feature = bytes.windows(4).position(|window| window == b"has_").unwrap();
    bytes[feature] = b'w';
    let checksum = reprise_jit::code_hash(&bytes[32..]);
    bytes[16..32].copy_from_slice(&checksum.to_le_bytes());
    std::fs::write(&path, bytes).unwrap();
    run(&sandbox, &words).prints(FIB_24).says("it is for another CPU");

    run(&sandbox, "programs/surprise.bc --sync");
    for other in entries(&sandbox).into_iter().filter(|other| *other != path) {
        std::fs::copy(other, &path).unwrap();
        assert_eq!(stat(&run(&sandbox, &words).prints(FIB_24), "aot_loaded"), 0);
    }
}

#[test]
fn runs_at_once_and_kills_do_no_harm() {
    let (sandbox, words) = (Sandbox::new(), "programs/chain.bc 50 --tier warm");
    let expected = sandbox.vm(&format!("run {words}")).exits(0).stdout;
    let start = || Running::start(&mut sandbox.command(&format!("run {words} --aot-cache cache")));
    for stored in [1, 5, 10] {
        let _killed = start();
        eventually("bodies to be stored", || (entries(&sandbox).len() >= stored).then_some(()));
    }
    sandbox.write("cache/reprise-aot.incoming", "reprise aot\nhalf");
    for running in [(); 6].map(|()| start()) {
        assert_eq!(running.finish().exits(0).stdout, expected);
    }
    run(&sandbox, words);
    let last = run(&sandbox, words).prints(&expected);
    assert_all_loaded(&last);
    assert_eq!(stat(&last, "aot_rejected"), 0);
}

#[test]
fn what_a_run_had_no_time_to_compile_is_begun_at_once_by_the_next() {
    let sandbox = Sandbox::new();
    let waiting =
        sandbox.read("programs/fib.bc").replace("    call print_i64", "    c = call read_byte()\n    call print_i64");
    sandbox.write("waits.bc", &waiting);
    // A server that never answers keeps the compilation waiting until the run is over.
    let _silent = std::os::unix::net::UnixListener::bind(sandbox.path("silent.sock")).unwrap();
    assert_eq!(bodies(&run(&sandbox, "waits.bc 22 --jit-server silent.sock")), 0);

    // This run calls `Fib.fib` once, and then waits for input.
    let mut command = sandbox.command("run waits.bc 1 --aot-cache cache --verbose");
    let next = Running::start(command.stdin(std::process::Stdio::piped()));
    eventually("the compilation", || next.output()[1].contains("hot Fib.fib: body 0").then_some(()));
    next.finish().exits(0);
}

#[test]
fn the_size_is_bounded_and_only_entries_make_room() {
    let sandbox = Sandbox::new();
    run(&sandbox, &format!("{FIB} --tier warm"));
    let oldest = entries(&sandbox);
    let notes = oldest[0].with_file_name("notes.txt");
    std::fs::write(&notes, "mine").unwrap();
    sandbox.write("cache/mine.aot", "mine");
    for tier in ["warm", "profiling"] {
        run(&sandbox, &format!("programs/chain.bc 5 --tier {tier} --aot-cache-size 4"));
        let bytes: u64 = entries(&sandbox).iter().map(|path| path.metadata().unwrap().len()).sum();
        assert!((1024..=4096 + 4).contains(&bytes), "{bytes}");
    }
    assert!(!oldest[0].exists() && notes.exists() && sandbox.path("cache/mine.aot").exists());

    let full = run(&sandbox, &format!("{FIB} --tier warm --aot-cache-size 0")).prints(FIB_24);
    assert_eq!(full.stderr.matches("cannot store").count(), 1);
}

#[test]
fn what_others_can_write_to_is_refused() {
    let (sandbox, words) = (Sandbox::new(), format!("{FIB} --sync"));
    run(&sandbox, &words);
    let chmod = |path: &Path, mode| std::fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    let entry = entries(&sandbox).remove(0);
    for folder in [&sandbox.path("cache"), entry.parent().unwrap()] {
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
        for mode in [0o720, 0o702, 0o1777] {
            chmod(folder, mode);
            let refused = sandbox.vm(&format!("run {words} --aot-cache cache")).exits(1);
            assert_eq!(refused.says("others can write to it").stdout, "");
        }
        chmod(folder, 0o755);
    }
    chmod(&entry, 0o666);
    assert_eq!(stat(&run(&sandbox, &words).says("others can write to it"), "aot_loaded"), 0);
    sandbox.write("file", "mine").vm(&format!("run {FIB} --aot-cache file")).exits(1).says("not a directory");
}

#[test]
fn a_crash_on_entry_to_a_loaded_osr_body_is_at_the_head_of_its_loop() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/surprise.bc --sync --aot-cache cache").exits(0);
    sandbox.vm("run programs/surprise.bc --aot-cache cache --crash-in osr:Shop.takings").says("AOT): identical");
    let dump = sandbox.dump();
    assert_eq!(dump.first("frame", "bci"), dump.first("request", "osr"));
}
