<?xml version="1.0" encoding="UTF-8"?>
<jitDump version="2">
<event kind="gpf" signal="SIGSEGV" threadKind="compile" thread="13912" pc="0x55699e2892c0" address="0x8" phase="regalloc" method="Fib.fib"/>
<vm build="0.1.0+3bc1f2a7a122e66b cranelift-0.135.11 libraries-0a8bf053" cpu="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx_vnni has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" pid="13907" time="2026-12-31T22:09:08+0000" program="programs/fib.bc"/>
<registers>
  <register name="r8" value="0x0000000000000000"/>
  <register name="r9" value="0x00005569da741030"/>
  <register name="r10" value="0x9b5a1b71bd88471d"/>
  <register name="r11" value="0x0000000000000001"/>
  <register name="r12" value="0x00005569da740230"/>
  <register name="r13" value="0x0000000000000000"/>
  <register name="r14" value="0x00007fd31795f6c0"/>
  <register name="r15" value="0x0000000000000002"/>
  <register name="rdi" value="0x0000000000000000"/>
  <register name="rsi" value="0x0000000000000014"/>
  <register name="rbp" value="0x0000000000000014"/>
  <register name="rbx" value="0x0000000000000014"/>
  <register name="rdx" value="0x00007fd317953980"/>
  <register name="rax" value="0x0000000000000008"/>
  <register name="rcx" value="0x000055699d76d460"/>
  <register name="rsp" value="0x00007fd317950b60"/>
  <register name="rip" value="0x000055699e2892c0"/>
  <register name="eflags" value="0x0000000000010293"/>
</registers>
<stack depth="0"/>
<nativeCodeAtPc module="vm-before" offset="0xd2f2c0">=&gt;            0  mov byte ptr [rax], 0
              3  call qword ptr [0x7ebd90]
              9  xor ecx, ecx
              b  xor edx, edx
</nativeCodeAtPc>
<defaults>
  <option name="baseline" value="true"/>
  <option name="opt-level" value="speed"/>
  <option name="regalloc" value="backtracking"/>
  <option name="licm" value="true"/>
  <option name="exact-nans" value="false"/>
  <option name="fixed-context" value="true"/>
  <option name="count-operations" value="false"/>
  <option name="verify" value="false"/>
  <option name="transform-limit" value="4294967295"/>
  <option name="frugal-live" value="100"/>
  <option name="frugal-blocks" value="6000"/>
  <option name="frugal-depth" value="128"/>
  <option name="growth-limit" value="50000"/>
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
  <option name="unroll-size" value="24"/>
  <option name="unroll-trips" value="8"/>
  <option name="select-share" value="25"/>
  <option name="select-size" value="8"/>
  <option name="profiling-period" value="256"/>
  <option name="stress" value="0"/>
  <option name="counters" value="true"/>
  <option name="prune" value="true"/>
  <option name="guard-targets" value="true"/>
  <option name="inline" value="true"/>
  <option name="stress-guards" value="true"/>
  <option name="fold" value="true"/>
  <option name="short-copies" value="true"/>
  <option name="forward" value="true"/>
  <option name="fold-offsets" value="true"/>
  <option name="pin-steps" value="true"/>
  <option name="unroll" value="true"/>
  <option name="dead-code" value="true"/>
  <option name="merge-blocks" value="true"/>
  <option name="if-convert" value="true"/>
  <option name="move-away" value="true"/>
  <option name="order-blocks" value="true"/>
</defaults>
<log now="2670501" missing="0">
  <entry time="258335" kind="interpreted" method="Fib.fib" index="0" source="programs/fib.bc:8"/>
  <entry time="331354" kind="queued" method="Fib.fib" index="0" source="programs/fib.bc:8"/>
  <entry time="1667025" kind="compiling" method="Fib.fib" index="0" source="programs/fib.bc:8" thread="13912" level="profiling" compilation="1"/>
</log>
<request method="Fib.fib" level="profiling" hooks="false" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx_vnni has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="1">
  <options snapshot="1">
  <option name="opt-level" value="none"/>
</options>
  <unit index="0" method="Fib.fib" traced="false" faults="regalloc=segv"/>
  <numbering methods="0" signatures="0" globals="" tables="" tags="" data="" elements=""/>
  <bytecode>version 2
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
  <crash phase="regalloc" signal="SIGSEGV" cause=""/>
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
<ir>method Fib.fib, profiling
b0(n.0: i64):
@0000     count.call 256
@0000     br b1
b1:
@0000     small.2 = lt n.0, 2
@0001     v11 = eq small.2, 0
@0001     count.edge 1, v11
@0001     br_if small.2, b3(n.0), b2
b2:
@0002     a.4 = sub n.0, 1
@0003     a.5 = call Fib.fib(a.4)
@0004     b.6 = sub n.0, 2
@0005     b.7 = call Fib.fib(b.6)
@0006     n.8 = add a.5, b.7
@0006     br b3(n.8)
b3(n.9: i64):
@0007     ret n.9
</ir>
<clif>function u0:0(i64, i64) -&gt; i64 tail {
    region0 = 0 "heap"
    region1 = 1 "state"
    region2 = 2 "links"
    sig0 = (i64, i32, i32) tail
    sig1 = (i64, i64) -&gt; i64 tail

                                block0(v0: i64, v1: i64):
@0000                               v3 = iconst.i64 0x4000_0000
@0000                               v4 = load.i64 notrap aligned region2 v3-0x02ff_f3d0  ; v3 = 0x4000_0000
@0000                               v5 = load.i32 notrap aligned region1 v4
@40000000                           v6 = iconst.i32 1
@40000001                           v7 = iadd v5, v6  ; v6 = 1
@40000002                           store notrap aligned region1 v7, v4
@0000                               v8 = iconst.i32 256
@0000                               v9 = urem v7, v8  ; v8 = 256
@0000                               v10 = iconst.i32 0
@0000                               v11 = icmp eq v9, v10  ; v10 = 0
@0000                               brif v11, block4, block5

                                block4 cold:
@0000                               v12 = iconst.i32 0
@0000                               v13 = iconst.i32 0
@0000                               v14 = iconst.i64 0x4000_0000
@0000                               v15 = load.i64 notrap aligned region2 v14-0x02ff_f800  ; v14 = 0x4000_0000
@40000003                           v16 = iconst.i64 0x4000_0000
@40000004                           call_indirect sig0, v15(v16, v12, v13)  ; v16 = 0x4000_0000, v12 = 0, v13 = 0
@0000                               jump block5

                                block5:
@0000                               jump block1

                                block1:
@0000                               v17 = iconst.i64 2
@0000                               v18 = icmp.i64 slt v1, v17  ; v17 = 2
@0000                               v19 = uextend.i32 v18
@0001                               v20 = iconst.i32 0
@0001                               v21 = icmp eq v19, v20  ; v20 = 0
@0001                               v22 = uextend.i32 v21
@0001                               v23 = iconst.i64 0x4000_0000
@0001                               v24 = load.i64 notrap aligned region2 v23-0x02ff_f3d0  ; v23 = 0x4000_0000
@40000005                           v25 = uextend.i64 v22
@40000006                           v26 = iconst.i64 2
@40000007                           v27 = ishl v25, v26  ; v26 = 2
@40000008                           v28 = iadd v24, v27
@0001                               v29 = load.i32 notrap aligned region1 v28+4
@40000009                           v30 = iconst.i32 1
@4000000a                           v31 = iadd v29, v30  ; v30 = 1
@4000000b                           store notrap aligned region1 v31, v28+4
@0001                               brif v18, block3(v1), block2

                                block2:
@0002                               v32 = iconst.i64 1
@0002                               v33 = isub.i64 v1, v32  ; v32 = 1
@0003                               v34 = iconst.i64 0x4000_0000
@0003                               v35 = load.i64 notrap aligned region2 v34-0x02ff_f3e0  ; v34 = 0x4000_0000
@4000000c                           v36 = iconst.i64 0x4000_0000
@4000000d                           v37 = call_indirect sig1, v35(v36, v33)  ; v36 = 0x4000_0000
@0004                               v38 = iconst.i64 2
@0004                               v39 = isub.i64 v1, v38  ; v38 = 2
@0005                               v40 = iconst.i64 0x4000_0000
@0005                               v41 = load.i64 notrap aligned region2 v40-0x02ff_f3e0  ; v40 = 0x4000_0000
@4000000e                           v42 = iconst.i64 0x4000_0000
@4000000f                           v43 = call_indirect sig1, v41(v42, v39)  ; v42 = 0x4000_0000
@0006                               v44 = iadd v37, v43
@0006                               jump block3(v44)

                                block3(v2: i64):
@0007                               return v2
}
</clif>
<verifier>no errors</verifier>
<machine>no registers were assigned yet
</machine>
</ilOfCrashedThread>
<sources request="1">
  <file name="programs/fib.bc"/>
  <place function="Fib.fib" file="0" line="8"/>
  <place function="Fib.fib" file="0" line="9"/>
  <place function="Fib.fib" file="0" line="10"/>
  <place function="Fib.fib" file="0" line="11"/>
  <place function="Fib.fib" file="0" line="12"/>
  <place function="Fib.fib" file="0" line="13"/>
  <place function="Fib.fib" file="0" line="14"/>
  <place function="Fib.fib" file="0" line="16"/>
  <lines unit="0">0 1 2 3 4 5 6 7</lines>
</sources>
<recompilation request="1" method="Fib.fib" level="profiling" profiling="true" aot="false">
<result is="crash-reproduced" detail="SIGSEGV in regalloc"/>
</recompilation>
<end/>
</jitDump>
