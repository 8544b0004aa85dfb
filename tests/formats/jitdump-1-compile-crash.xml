<?xml version="1.0" encoding="UTF-8"?>
<jitDump version="1">
<event kind="abort" signal="SIGABRT" threadKind="compile" thread="4045" pc="0x7f7def6b160c" cause="panic: injected fault" panicAt="jit/src/fault.rs:158:32" phase="regalloc" method="Fib.fib"/>
<vm build="0.1.0+1b1379691664d54a cranelift-0.135.12" cpu="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" pid="4043" time="2026-12-25T21:13:52+0000" program="programs/fib.bc"/>
<registers>
  <register name="r8" value="0x0000000000000000"/>
  <register name="r9" value="0x0000000000000002"/>
  <register name="r10" value="0x0000000000000008"/>
  <register name="r11" value="0x0000000000000246"/>
  <register name="r12" value="0x0000000000000006"/>
  <register name="r13" value="0x0000000000000000"/>
  <register name="r14" value="0x00007f7def793f00"/>
  <register name="r15" value="0x00007f77d4dee2d0"/>
  <register name="rdi" value="0x0000000000000fcb"/>
  <register name="rsi" value="0x0000000000000fcd"/>
  <register name="rbp" value="0x00007f77d4dee6c0"/>
  <register name="rbx" value="0x0000000000000fcd"/>
  <register name="rdx" value="0x0000000000000006"/>
  <register name="rax" value="0x0000000000000000"/>
  <register name="rcx" value="0x00007f7def6b160c"/>
  <register name="rsp" value="0x00007f77d4ddf870"/>
  <register name="rip" value="0x00007f7def6b160c"/>
  <register name="eflags" value="0x0000000000000246"/>
</registers>
<stack depth="0"/>
<nativeCodeAtPc module="libc.so.6" offset="0x8a60c">=&gt;            0  mov ebp, eax
              2  neg ebp
              4  cmp eax, 0xfffff000
              9  mov eax, 0
</nativeCodeAtPc>
<defaults>
  <option name="opt-level" value="speed"/>
  <option name="regalloc" value="backtracking"/>
  <option name="licm" value="true"/>
  <option name="verify" value="false"/>
  <option name="speculate" value="true"/>
  <option name="prune-size" value="4"/>
  <option name="cold-ratio" value="200"/>
  <option name="guard-share" value="30"/>
  <option name="inline-tiny" value="12"/>
  <option name="inline-gain" value="20"/>
  <option name="inline-size" value="150"/>
  <option name="inline-budget" value="600"/>
  <option name="inline-depth" value="5"/>
  <option name="inline-recursion" value="2"/>
  <option name="inline-copy" value="128"/>
  <option name="profiling-period" value="256"/>
  <option name="stress" value="0"/>
  <option name="transform-limit" value="4294967295"/>
</defaults>
<request method="Fib.fib" level="warm" hooks="false" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="1">
  <options snapshot="0"/>
  <unit index="0" method="Fib.fib" traced="false" faults="regalloc=panic"/>
  <numbering methods="0" signatures="0" globals="" tables="" data="" elements=""/>
  <bytecode>version 1
type sig0(i64) -&gt; i64
method Fib.fib(n: i64) -&gt; i64
    local small: i32, a: i64, b: i64
    small = lt n, 2
    br_if small, done
    a = sub n, 1
    a = call Fib.fib(a)
    b = sub n, 2
    b = call Fib.fib(b)
    n = add a, b
done:
    ret n
</bytecode>
  <crash phase="regalloc" signal="SIGABRT" cause="panic: injected fault"/>
</request>
<ilOfCrashedThread phase="regalloc">
<bytecode>method Fib.fib(n: i64) -&gt; i64
    local small: i32, a: i64, b: i64
@0000    0    small = lt n, 2
@0001    1    br_if small, done
@0002    2    a = sub n, 1
@0003    3    a = call Fib.fib(a)
@0004    4    b = sub n, 2
@0005    5    b = call Fib.fib(b)
@0006    6    n = add a, b
done:
@0007    7    ret n
</bytecode>
<clif>function u0:0(i64, i64) -&gt; i64 system_v {
    region0 = 0 "heap"
    region1 = 1 "state"
    region2 = 2 "links"
    sig0 = (i64, i64) -&gt; i64 system_v

                                block0(v0: i64, v1: i64):
@0000                               jump block1

                                block1:
@0000                               v2 = iconst.i64 2
@0000                               v3 = icmp.i64 slt v1, v2  ; v2 = 2
@0001                               brif v3, block3(v1), block2

                                block2:
@0003                               v7 = load.i64 notrap aligned region2 v0-0x02ff_fd60
@40000000                           v5 = iconst.i64 1
@40000001                           v6 = isub.i64 v1, v5  ; v5 = 1
@40000002                           v8 = call_indirect sig0, v7(v0, v6)
@0005                               v11 = load.i64 notrap aligned region2 v0-0x02ff_fd60
@40000003                           v15 = iconst.i64 2
@40000004                           v16 = isub.i64 v1, v15  ; v15 = 2
@40000005                           v12 = call_indirect sig0, v11(v0, v16)
@0006                               v13 = iadd v8, v12
@0006                               jump block3(v13)

                                block3(v14: i64):
@0007                               return v14
}
</clif>
<machine>no registers were assigned yet
</machine>
</ilOfCrashedThread>
<recompilation request="1" method="Fib.fib" level="warm" profiling="false" aot="false">
<pass name="bytecode">method Fib.fib(n: i64) -&gt; i64
    local small: i32, a: i64, b: i64
@0000    0    small = lt n, 2
@0001    1    br_if small, done
@0002    2    a = sub n, 1
@0003    3    a = call Fib.fib(a)
@0004    4    b = sub n, 2
@0005    5    b = call Fib.fib(b)
@0006    6    n = add a, b
done:
@0007    7    ret n
</pass>
<pass name="plan">@0000 #1 egraph in Fib.fib at 0: opt-level
</pass>
<result is="crash-reproduced" detail="panic: injected fault in regalloc"/>
</recompilation>
<end/>
</jitDump>
