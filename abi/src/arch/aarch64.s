// The trampolines. `trampolines.rs` declares them, and supplies the constants in braces. The context pointer is x0 on
// the side of Rust, and x2 on the side of guest code.
//
// Like every compiled body, `enter` and `exit` begin with `stp fp, lr, [sp, -16]!; mov fp, sp` and restore both just
// before `ret`, so the walker finds their callers by the same rules at every instruction.

.pushsection .text.reprise_trampolines, "ax", @progbits

.macro reprise_label name
    .globl \name
    .hidden \name
    .type \name, @function
\name:
.endm

// `stp` or `ldp` for all the preserved registers, which take 144 bytes from `base + at` on.
.macro reprise_preserved op, base, at
    \op x19, x20, [\base, \at]
    \op x21, x22, [\base, \at + 16]
    \op x23, x24, [\base, \at + 32]
    \op x25, x26, [\base, \at + 48]
    \op x27, x28, [\base, \at + 64]
    \op d8, d9, [\base, \at + 80]
    \op d10, d11, [\base, \at + 96]
    \op d12, d13, [\base, \at + 112]
    \op d14, d15, [\base, \at + 128]
.endm

// enter(ctx, args: x1, entry: x2, kind: w3): from Rust into guest code.
//
//            | return address |
//      fp -> | caller's fp    |
//            | d15..d8        |  \ saved here, so that `abandon` can drop
//            | x28..x19       |  / the frames that changed them
//            | (padding)      |
//            | ctx            |
//            | kind           |  \ the record
//      sp -> | previous       |  /
.p2align 4
reprise_label reprise_enter
    stp fp, lr, [sp, -16]!
    mov fp, sp
    sub sp, sp, 176
    reprise_preserved stp, sp, 32
    str x0, [sp, 16]
    mov w3, w3                          // clears the record's callee
    ldur x9, [x0, {top}]
    stp x9, x3, [sp]
    mov x9, sp
    stur x9, [x0, {top}]                // publishes the record
    mov x9, x2
    mov x2, x0
    ldp x3, x4, [x1]
    ldp x5, x6, [x1, 16]
    ldr x7, [x1, 32]
    blr x9
    mov x0, x2
    mov x1, 0                           // not abandoned
.Lreprise_leave_enter:
    ldr x2, [sp, 16]
    ldr x9, [sp]
    stur x9, [x2, {top}]                // unlinks the record
    reprise_preserved ldp, sp, 32
    add sp, sp, 176
    ldp fp, lr, [sp], 16
    ret
reprise_label reprise_enter_end

// abandon(record: x0): returns from the `enter` that pushed the record.
reprise_label reprise_abandon
    mov sp, x0
    mov x1, 1
    b .Lreprise_leave_enter

// land(ctx, record: x1, pad: x2, preserved: x3): goes on in the frame that the context's `stop` describes.
reprise_label reprise_land
    reprise_preserved ldp, x3, 0
    stur x1, [x0, {top}]
    ldur fp, [x0, {stop_fp}]
    ldur x9, [x0, {stop_sp}]
    mov sp, x9
    br x2
reprise_label reprise_land_end

// exit: from guest code into Rust. A thunk has put the cell's slot in w9.
//
//            | return address |
//      fp -> | caller's fp    |
//            | kind, slot     |  \ the record
//            | previous       |  /
//            | d15..d8        |  \ as the caller has them, for an exception
//            | x28..x19       |  / that drops the Rust frames
//            | (padding)      |
//      sp -> | ctx            |
.p2align 4
reprise_label reprise_exit
    stp fp, lr, [sp, -16]!
    mov fp, sp
    mov x11, {exit_kind}
    orr x11, x11, x9, lsl 32
    ldur x10, [x2, {top}]
    stp x10, x11, [sp, -16]!
    mov x10, sp
    stur x10, [x2, {top}]               // publishes the record
    mov x0, x2
    ldur x10, [x0, {stack_limit}]
    cmp sp, x10
    b.lo .Lreprise_exhausted
    str x0, [sp, -160]!
    reprise_preserved stp, sp, 16
    mov x1, x3
    mov x2, x4
    mov x3, x5
    mov x4, x6
    mov x5, x7
    mov x10, {cell_size}
    madd x9, x9, x10, x0
    ldr x10, .Lreprise_cell_native
    ldr w9, [x9, x10]
    mov x10, {natives}
    add x10, x0, x10
    ldr x9, [x10, x9, lsl 3]
    blr x9
reprise_label reprise_exit_returned
    ldr x2, [sp]
    ldur x9, [fp, -16]
    stur x9, [x2, {top}]                // unlinks the record
    ldur x1, [x2, {tail_call}]
    cbz x1, .Lreprise_return
    ldur w9, [fp, -8]
    cmp w9, {deoptimised_kind}
    b.eq .Lreprise_return               // the body that called has a frame to drop first, and makes the tail call itself
    stur xzr, [x2, {tail_call}]
    mov x9, {transfer}
    add x9, x2, x9
    ldp x3, x4, [x9]
    ldp x5, x6, [x9, 16]
    ldr x7, [x9, 32]
    mov sp, fp
    b reprise_exit_by_jump
.Lreprise_return:
    mov x2, x0
    mov sp, fp
    ldp fp, lr, [sp], 16
    ret
reprise_label reprise_exit_end
reprise_label reprise_exit_by_jump
    ldp fp, lr, [sp], 16
    br x1
reprise_label reprise_exit_by_jump_end
.Lreprise_exhausted:
    mov x9, {exhausted}
    stur x9, [x0, {stop_trap}]
    b reprise_unwind
.p2align 3
.Lreprise_cell_native:
    .quad {cell_native}

// run(ctx, args: x1, entry: x2, stack: x3): `enter`, on the guest's stack.
reprise_label reprise_run
    .cfi_startproc
    .cfi_undefined lr                   // a debugger's backtrace ends here, with the guest's stack
    stp fp, lr, [sp, -160]!
    reprise_preserved stp, sp, 16
    mov x9, sp
    stur x9, [x0, {host_stack}]
    mov sp, x3
    mov x19, x0
    mov w3, {entry_kind}
    bl reprise_enter
    mov x1, x0
    mov x0, x19
    .cfi_endproc
// unwind(ctx): returns from `run`, from any depth. Its result is what x1 holds.
reprise_label reprise_unwind
    ldur x9, [x0, {host_stack}]
    mov sp, x9
    mov x0, x1
    reprise_preserved ldp, sp, 16
    ldp fp, lr, [sp], 160
    ret

.purgem reprise_preserved
.purgem reprise_label
.popsection
