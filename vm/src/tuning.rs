//! Every threshold of the VM, each settable with `--option NAME=VALUE`.
//!
//! Thresholds decide when the VM asks for which compilation. What a request compiles to is decided by the compiler's
//! own options, in `reprise_jit::tuning`. Sizes count bytecode instructions.

reprise_jit::settings! {
    /// When the runtime compiles. Heat estimates the instructions that a method has run.
    Tuning {
        /// The interpreter reports to the runtime once in this many times that a branch is taken or a method called.
        tick_period: u32 = 64,
        /// Whether methods get baseline bodies on their way up. Without, they wait in the interpreter for a hot one.
        baseline: bool = true,
        /// The heat at which an interpreted method gets a baseline body.
        baseline_heat: u32 = 10_000,
        /// What each instruction of the method adds to `baseline-heat`.
        baseline_heat_per_size: u32 = 20,
        /// The heat at which a method is compiled by Cranelift.
        compile_heat: u32 = 30_000,
        /// What each instruction of the method adds to `compile-heat`.
        compile_heat_per_size: u32 = 1_000,
        /// Without a spare core, a method with a baseline body needs this many times the heat, since it waits for Cranelift.
        one_core_factor: u32 = 16,
        /// A method is also compiled by Cranelift after this many calls, whatever its heat.
        hot_calls: u32 = u32::MAX,
        /// A loop gets an OSR body first if the method's heat for each call is above this.
        osr_heat: u32 = 75_000,
        /// OSR enters an outer loop rather than an inner one, if the outer one has gone round this often.
        osr_outer_trips: u32 = 4,
        /// A method that is called again and again gets a body of its own after this many OSR entries.
        osr_entries: u32 = 4,
        /// After this many OSR bodies a method's next ones leave no code out, and after twice as many it gets none.
        osr_limit: u32 = 12,
        /// After this many OSR bodies that came too late for their loops, one call waits for the next, which leaves no code out.
        osr_misses: u32 = 2,
        /// The failed guards after which a body is invalid and gets replaced.
        deopt_limit: u32 = 50,
        /// After this many invalid bodies, a method is compiled without speculation.
        recompile_limit: u32 = 4,
        /// Start-up ends, and the steady state begins, after this many compilations.
        startup_compilations: u32 = 16,
        /// Only this many compilations are made. Later ones leave their methods as they are.
        compile_limit: u32 = u32::MAX,
        /// The last body that `compile-limit` allows is entered only this many times. After that its method is interpreted.
        entry_limit: u32 = u32::MAX,
        /// Whether the run ends there instead, with status 0. A test of the compiler alone need then not run its code.
        exit_at_entry_limit: bool = false,
        /// Larger methods stay interpreted. Here each argument, result and case counts as an instruction too.
        compile_size: u32 = 300_000,
        /// The user is told of a method that the compiler has refused, once it has gained this much more heat.
        refusal_heat: u32 = 10_000_000,
        /// A hot request also records the methods up to this many calls away, for replays with other inlining options.
        record_depth: u32 = 0,
        /// A compilation that takes longer, in milliseconds, is ended as a crash. Zero means no limit.
        compile_timeout: u32 = 120_000,
        /// The number of compile threads. Zero means one for each spare core, from 1 to 8.
        compile_threads: u32 = 0,
        /// The size of the code cache in KiB, up to 4 GiB. When it is full, nothing more is compiled.
        code_cache: u32 = 256 << 10,
        /// At most this many MiB of the program's memory have huge pages before the program has been seen to use them.
        huge_pages: u32 = 32,
        /// The most MiB that the objects which can be reached may take. Past it, the trap is `out of memory`.
        heap: u32 = 1024,
        /// The nursery's first size in bytes. It grows while much survives, but not past 32 MiB or a quarter of `heap`.
        nursery: u32 = 2 << 20,
        /// If not zero, every this many allocations the collector moves all that can move.
        collect_every: u32 = 0,
        /// Whether `--stats` counts the objects that are allocated. Then every allocation calls the runtime.
        count_allocations: bool = false,
        /// Whether each collection checks the roots and the heap first. A bad reference is an `abort` event.
        verify_heap: bool = false,
        /// If not, a young collection looks through all old objects. That is slow, but a missed barrier does no harm.
        trust_barrier: bool = true,
        /// The log of events, which every dump has, keeps the latest this many, up to 1,048,576.
        log_size: u32 = 1024,
        /// The size in KiB of the native stack that programs run on, and of the interpreter's own.
        stack: u32 = reprise_abi::arch::STACK_KIB,
    }
}
