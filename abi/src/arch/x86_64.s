# The trampolines. `trampolines.rs` declares them, and supplies the constants in braces. rdi is the context pointer.
#
# Like every compiled body, `enter` and `exit` begin with `push rbp; mov rbp, rsp` and restore rbp just before `ret`,
# so the walker finds their callers by the same rules at every instruction.

.pushsection .text.reprise_trampolines, "ax", @progbits

.macro reprise_label name
    .globl \name
    .hidden \name
    .type \name, @function
\name:
.endm

# enter(ctx, args: rsi, entry: rdx, kind: ecx): from Rust into guest code.
#
#            | return address |
#     rbp -> | caller's rbp   |
#            | rbx, r12..r15  |  saved here, so that `abandon` can drop the frames that changed them
#            | ctx            |
#            | kind           |  \ the record
#     rsp -> | previous       |  /
.p2align 4
reprise_label reprise_enter
    push rbp
    mov rbp, rsp
    push rbx
    push r12
    push r13
    push r14
    push r15
    push rdi
    mov ecx, ecx                        # clears the record's callee
    push rcx
    push qword ptr [rdi + {top}]
    mov [rdi + {top}], rsp              # publishes the record
    mov rax, rdx
    mov rdx, [rsi + 8]
    mov rcx, [rsi + 16]
    mov r8, [rsi + 24]
    mov r9, [rsi + 32]
    mov rsi, [rsi]
    call rax
    xor edx, edx                        # not abandoned
.Lreprise_leave_enter:
    mov rdi, [rsp + 16]
    mov rcx, [rsp]
    mov [rdi + {top}], rcx              # unlinks the record
    add rsp, 24
    pop r15
    pop r14
    pop r13
    pop r12
    pop rbx
    pop rbp
    ret
reprise_label reprise_enter_end

# abandon(record: rdi): returns from the `enter` that pushed the record.
reprise_label reprise_abandon
    mov rsp, rdi
    mov edx, 1
    jmp .Lreprise_leave_enter

# land(ctx, record: rsi, pad: rdx, preserved: rcx): goes on in the frame that the context's `stop` describes.
reprise_label reprise_land
    mov rbx, [rcx]
    mov r12, [rcx + 8]
    mov r13, [rcx + 16]
    mov r14, [rcx + 24]
    mov r15, [rcx + 32]
    mov [rdi + {top}], rsi
    mov rbp, [rdi + {stop_fp}]
    mov rsp, [rdi + {stop_sp}]
    jmp rdx
reprise_label reprise_land_end

# exit: from guest code into Rust. A thunk has put the cell's slot in eax. The arguments pass through untouched.
#
#            | return address |
#     rbp -> | caller's rbp   |
#            | kind, slot     |  \ the record
#            | previous       |  /
#            | r15..r12, rbx  |  as the caller has them, for an exception that drops the Rust frames
#     rsp -> | ctx            |
.p2align 4
reprise_label reprise_exit
    push rbp
    mov rbp, rsp
    mov r10, rax
    shl r10, 32
    or r10, {exit_kind}
    push r10
    push qword ptr [rdi + {top}]
    mov [rdi + {top}], rsp              # publishes the record
    cmp rsp, [rdi + {stack_limit}]
    jb .Lreprise_exhausted
    push r15
    push r14
    push r13
    push r12
    push rbx
    push rdi
    imul eax, eax, {cell_size}
    mov eax, [rdi + rax + {cell_native}]
    call [rdi + 8 * rax + {natives}]
reprise_label reprise_exit_returned
    mov rdi, [rsp]
    mov rcx, [rbp - 16]
    mov [rdi + {top}], rcx              # unlinks the record
    cmp qword ptr [rdi + {tail_call}], 0
    je .Lreprise_return
    cmp dword ptr [rbp - 8], {deoptimised_kind}
    je .Lreprise_return                 # the body that called has a frame to drop first, and makes the tail call itself
    mov r11, [rdi + {tail_call}]
    mov qword ptr [rdi + {tail_call}], 0
    mov rsi, [rdi + {transfer}]
    mov rdx, [rdi + {transfer} + 8]
    mov rcx, [rdi + {transfer} + 16]
    mov r8, [rdi + {transfer} + 24]
    mov r9, [rdi + {transfer} + 32]
    jmp reprise_exit_by_jump
.Lreprise_return:
    leave
    ret
reprise_label reprise_exit_end
reprise_label reprise_exit_by_jump
    leave
    jmp r11
reprise_label reprise_exit_by_jump_end
.Lreprise_exhausted:
    mov qword ptr [rdi + {stop_trap}], {exhausted}
    jmp reprise_unwind

# run(ctx, args: rsi, entry: rdx, stack: rcx): `enter`, on the guest's stack.
reprise_label reprise_run
    .cfi_startproc
    .cfi_undefined rip                  # a debugger's backtrace ends here, with the guest's stack
    push rbp
    push rbx
    push r12
    push r13
    push r14
    push r15
    mov [rdi + {host_stack}], rsp
    mov rsp, rcx
    mov rbx, rdi
    mov ecx, {entry_kind}
    call reprise_enter
    mov rdi, rbx
    .cfi_endproc
# unwind(ctx): returns from `run`, from any depth.
reprise_label reprise_unwind
    mov rsp, [rdi + {host_stack}]
    pop r15
    pop r14
    pop r13
    pop r12
    pop rbx
    pop rbp
    ret

.purgem reprise_label
.popsection
