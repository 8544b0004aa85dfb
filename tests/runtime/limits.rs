//! A correct program runs to its end under the limits that a user sets, or is told which limit is in the way.

use crate::common::{Finished, Running, Sandbox, VM, eventually, is_alone, is_alone_under};
use reprise::{Error, Program, Tier, Value, Vm};
use std::process::Command;

/// The smallest frame of native code has 16 bytes, and its usual stack 8 MiB.
const NATIVE_DEPTH: u32 = (8 << 20) / 16;

/// `even` and `odd` call each other to the given depth. `odd` has a loop for OSR, and a rare arm for a guard.
const DEEP: &str = "
method even(n: i32) -> i32
    br_unless n, done
    m = sub n, 1
    n = call odd(m)
    n = add n, 1
done:
    ret n
method odd(n: i32) -> i32
    br_unless n, done
    turns: i32 = 2
again:
    turns = sub turns, 1
    br_if turns, again
    rare = remu n, 1001
    br_if rare, usual
    turns = mul turns, n
usual:
    m = sub n, 1
    n = call even(m)
    n = add n, 1
    n = add n, turns
done:
    ret n
method main(n: i32)
    n = call even(n)
    call print_i32(n)";

const MIXES: [&str; 7] = [
    "--tier interp",
    "--tier profiling",
    "--tier hot",
    "--sync",
    "--tier warm --compile-only even",
    "--stress -O recompile-limit=1000,deopt-limit=1000000000,stress=1",
    "--stress --compile-only odd -O osr-heat=0,osr-entries=1000000000",
];

const RUNAWAY: &str = "method main()\ncall main()";

/// Runs `vm` after `ulimit` with these arguments.
fn under_limit(sandbox: &Sandbox, limit: &str, line: &str) -> Finished {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("ulimit {limit} && exec \"$0\" {line}"), VM]).current_dir(sandbox.path(""));
    Running::start(&mut shell).finish()
}

fn resident_mib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/statm").unwrap();
    let pages: u64 = status.split(' ').nth(1).unwrap().parse().unwrap();
    (pages * region::page::size() as u64) >> 20
}

fn mappings() -> Vec<String> {
    std::fs::read_to_string("/proc/self/maps").unwrap().lines().map(String::from).collect()
}

#[test]
fn the_stack_is_as_deep_as_native_code_s_at_any_mix_of_tiers() {
    let sandbox = Sandbox::new();
    sandbox.write("deep.bc", DEEP);
    for flags in MIXES {
        sandbox.vm(&format!("run deep.bc {flags} -- {NATIVE_DEPTH}")).exits(0).prints(&NATIVE_DEPTH.to_string());
    }
}

/// Such a frame is larger than the guard at the stack's end, and must not step over it.
#[test]
fn a_runaway_recursion_with_huge_frames_traps() {
    const VECTORS: usize = 9000;
    let loads: String = (0..VECTORS).map(|index| format!("v{index} = load.v128 [{}]\n", index % 1000 * 16)).collect();
    let stores: String = (0..VECTORS).map(|index| format!("store.v128 [{}], v{index}\n", index % 999 * 16)).collect();
    let sandbox = Sandbox::new();
    sandbox.write("huge.bc", format!("memory 1\nmethod main()\n{loads}call main()\n{stores}"));
    for tier in ["profiling", "warm"] {
        for kib in [1024, 1088, 1152] {
            let run = sandbox.vm(&format!("run huge.bc --tier {tier} --verbose -O stack={kib}")).exits(3);
            run.says(&format!("{tier} main: body 0")).says("call stack exhausted\n    at main (huge.bc:");
        }
    }
}

#[test]
fn a_runaway_recursion_traps_with_a_short_trace_and_its_memory_comes_back() {
    if !is_alone() {
        return;
    }
    let before = resident_mib();
    let mut vm = Vm::builder().build(&Program::from_text(RUNAWAY).unwrap()).unwrap();
    assert!(resident_mib() < before + 16);
    let Err(Error::Trap { message, stack, .. }) = vm.call("main", &[]) else { panic!("it should trap") };
    assert_eq!((&*message, stack.len()), ("call stack exhausted", 34));
    assert!(resident_mib() < before + 64);
}

#[test]
fn the_trace_of_a_runaway_recursion_has_both_its_ends_at_any_mix_of_tiers() {
    let sandbox = Sandbox::new();
    sandbox.write("deep.bc", DEEP);
    let even_and_odd = "    at even (deep.bc:5)\n    at odd (deep.bc:20)\n".repeat(15);
    let expected = format!("the outermost\n{even_and_odd}    at even (deep.bc:5)\n    at main (deep.bc:26)\n");
    for flags in MIXES {
        let run = sandbox.vm(&format!("run deep.bc {flags} -O stack=1024 -- -1")).exits(3);
        assert!(run.stderr.ends_with(&expected), "{flags}\n{}", run.stderr);
        run.says("exhausted\n    at even (deep.bc:5)\n    at odd (deep.bc:20)\n    ... many more frames");
    }
}

#[test]
fn a_recursion_that_begins_far_from_main_is_named_in_the_trap_and_in_its_dump() {
    let chain: String = (0..60).map(|index| format!("method m{index}()\ncall m{}()\n", index + 1)).collect();
    let program = format!("method m60()\ncall m60()\n{chain}method main()\ncall m0()");
    for flags in ["--tier interp", "--sync"] {
        let sandbox = Sandbox::new();
        let run = sandbox.write("late.bc", &program).vm(&format!("run late.bc {flags} --dump events=trap")).exits(3);
        run.says("exhausted\n    at m60 (late.bc:2)\n    ...").says("only the innermost of over 100000 frames");
        let dump = sandbox.dump();
        assert_eq!([dump.first("stack", "depth"), dump.first("stack", "problem")], ["100000", "too-deep"]);
        assert_eq!(dump.all("frame", "method")[1..], ["m60"; 511]);
        assert!(dump.results().iter().all(|result| result == "identical"));
    }
}

/// Stores a byte in each 2 MiB of a memory of 512 MiB. That is there from the start, or grows in steps of so many pages.
fn sparse(step: Option<u32>) -> String {
    format!(
        "memory {}\nmethod main()\nlocal at: i32\nnext:\npages = memory.size\nend = shl pages, 16\n\
         fits = ltu at, end\nbr_if fits, store\n_old = memory.grow {}\n\
         store:\nstore.i32.8 [at], 1\nat = add at, 0x20_0000\nmore = ltu at, 0x2000_0000\nbr_if more, next",
        if step.is_some() { 0 } else { 8192 },
        step.unwrap_or(0)
    )
}

#[test]
fn a_memory_that_is_used_sparsely_costs_little() {
    if !is_alone() {
        return;
    }
    for (step, most_mib) in [(None, 8), (Some(8192), 8), (Some(32), 40), (Some(256), 40)] {
        let before = resident_mib();
        let mut vm = Vm::builder().build(&Program::from_text(&sparse(step)).unwrap()).unwrap();
        vm.call("main", &[]).unwrap();
        assert!(resident_mib() <= before + most_mib, "{step:?}: from {before} to {} MiB", resident_mib());
    }
}

#[test]
fn a_memory_that_is_used_densely_may_have_huge_pages_however_large_it_grows() {
    if !is_alone() {
        return;
    }
    let program = "memory 0\nmethod main()\nnext:\nold = memory.grow 64\nat = shl old, 16\n\
                   memory.fill at, 1, 0x40_0000\nmore = lt old, 1984\nbr_if more, next";
    let mut vm = Vm::builder().build(&Program::from_text(program).unwrap()).unwrap();
    vm.call("main", &[]).unwrap();
    let smaps = std::fs::read_to_string("/proc/self/smaps").unwrap();
    let memory = smaps.split("\nSize:").find(|mapping| mapping.trim_start().starts_with("131072 kB")).unwrap();
    let has_huge_pages = std::path::Path::new("/sys/kernel/mm/transparent_hugepage").exists();
    assert_eq!(memory.contains(" hg"), has_huge_pages, "{memory}");
}

#[test]
fn an_embedded_vm_takes_the_low_addresses_only_if_it_is_asked_to() {
    if !is_alone() {
        return;
    }
    let program = Program::from_text("memory 1\nmethod main()").unwrap();
    let is_taken = || mappings().iter().any(|mapping| mapping.starts_with("40000000-"));
    let _plain = Vm::builder().build(&program).unwrap();
    assert!(!is_taken());
    let _fixed = Vm::builder().option("fixed-context=true").unwrap().build(&program).unwrap();
    assert!(is_taken());
}

#[test]
#[ignore = "uses up `vm.max_map_count`, which some systems set to billions"]
fn at_the_limit_of_mappings_a_vm_is_refused_and_the_others_run_on() {
    if !is_alone() {
        return;
    }
    let limit: usize = std::fs::read_to_string("/proc/sys/vm/max_map_count").unwrap().trim().parse().unwrap();
    assert!(limit <= 1 << 20, "this test needs a lower `vm.max_map_count`");
    // Neighbours with the same protection would become one mapping.
    let protections = [region::Protection::NONE, region::Protection::READ].into_iter().cycle();
    let _filler: Vec<_> =
        protections.take(limit - 5000).map(|protection| region::alloc(1, protection).unwrap()).collect();

    let text = "memory 1\nstruct Box(n: i32)\nmethod seven() -> i32\nbox = struct.new Box, 7\nn = struct.get Box.n, box\nret n";
    let program = Program::from_text(text).unwrap();
    let mut vms = Vec::new();
    let refusal = loop {
        match Vm::builder().tier(Tier::Warm).option("collect-every=1").unwrap().build(&program) {
            Ok(vm) => vms.push(vm),
            Err(error) => break error.to_string(),
        }
    };
    assert!(refusal.contains("vm.max_map_count") && vms.len() > 50, "{refusal}, after {}", vms.len());
    for vm in &mut vms {
        assert_eq!(vm.call("seven", &[]).unwrap(), [Value::from(7)]);
    }
    vms.clear();
    eventually("room for a VM", || Vm::builder().build(&program).ok());
}

#[test]
fn a_program_without_a_memory_needs_no_room_for_one() {
    under_limit(&Sandbox::new(), "-v 2097152", "run programs/fib.bc --sync -- 25").exits(0).prints("75025");
}

#[test]
fn too_little_address_space_is_refused_with_an_amount_that_will_do() {
    let sandbox = Sandbox::new();
    sandbox.write("both.bc", "memory 1\nstruct Box(n: i64)\nmethod main(n: i64)\n_box = struct.new Box, n");
    for program in ["programs/sort.bc", "programs/list.bc", "both.bc"] {
        let line = &format!("run {program} --sync -- 1000");
        let refused = under_limit(&sandbox, "-v 4194304", line).exits(1).says("`ulimit -v` is 4194304");
        let advice = refused.stderr.split('`').find_map(|quoted| quoted.strip_prefix("ulimit -v ")).unwrap();
        under_limit(&sandbox, &format!("-v {advice}"), line).exits(0);
    }
}

/// How many `malloc` heaps a process has beside its first. Each starts at a multiple of its size, and is closed at its end.
fn further_heaps(pid: u32) -> usize {
    const HEAP: u64 = 64 << 20;
    let maps = std::fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
    let starts = maps.lines().filter(|line| line.contains(" rw-p ")).map(|line| line.split('-').next().unwrap());
    let starts = starts.map(|start| u64::from_str_radix(start, 16).unwrap());
    starts.filter(|start| start % HEAP == 0 && maps.contains(&format!("-{:x} ---p ", start + HEAP))).count()
}

#[test]
fn a_large_program_shares_no_heap_with_its_compiler() {
    let sandbox = Sandbox::new();
    let fib = include_str!("../../programs/fib.bc");
    sandbox.write("small.bc", fib).write("large.bc", fib.to_owned() + &"; more\n".repeat(10_000));
    let heaps_of = |file: &str| {
        let mut command = sandbox.command(&format!("run {file} 70 --sync --verbose -O compile-threads=1"));
        let running = Running::start(command.env_remove("MALLOC_ARENA_MAX"));
        eventually("the hot body", || running.output()[1].contains("hot Fib.fib").then_some(()));
        further_heaps(running.child.id())
    };
    // The diagnostic thread has one too.
    assert_eq!((heaps_of("small.bc"), heaps_of("large.bc")), (1, 2));
}

#[test]
fn a_limit_on_the_size_of_files_only_keeps_bodies_out_of_the_aot_cache() {
    if !is_alone_under("-f 0") {
        return;
    }
    let sandbox = Sandbox::new();
    let program = Program::from_text("method one() -> i32\nret 1").unwrap();
    let builder = Vm::builder().tier(reprise::Tier::Warm).aot_cache(sandbox.path("cache")).unwrap();
    assert_eq!(builder.build(&program).unwrap().call("one", &[]).unwrap(), [1.into()]);
    assert_eq!(sandbox.path("cache").read_dir().unwrap().count(), 0);
}

/// If each store waited for the lock, this would outlast the sandbox's patience.
#[test]
fn a_held_lock_on_the_aot_cache_is_waited_for_once() {
    const METHODS: usize = 300;
    let sandbox = Sandbox::new();
    let methods: String = (0..METHODS).map(|index| format!("method m{index}()\nret\n")).collect();
    let calls: String = (0..METHODS).map(|index| format!("call m{index}()\n")).collect();
    sandbox.write("many.bc", format!("{methods}method main()\n{calls}"));
    sandbox.vm("run programs/hello.bc --tier warm --aot-cache cache").exits(0);
    let ledger = std::fs::File::open(sandbox.path("cache/reprise-aot.size")).unwrap();
    ledger.lock().unwrap();
    let run = sandbox.vm("run many.bc --tier warm --aot-cache cache").exits(0);
    assert_eq!(run.stderr.matches("keeps the cache locked").count(), 1);
}
