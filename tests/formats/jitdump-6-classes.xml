<?xml version="1.0" encoding="UTF-8"?>
<jitDump version="6">
<event kind="gpf" signal="SIGSEGV" threadKind="compile" thread="11582" pc="0x55723dfcae00" address="0x8" phase="regalloc" method="main"/>
<vm build="0.1.0+4c79d32df875b03d cranelift-0.135.11 libraries-0a8bf053" target="x86_64" cpu="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx_vnni has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" pid="11580" time="2027-01-01T10:32:12+0000" program="version4.bc" modified="1798799501"/>
<registers>
  <register name="r8" value="0x0000000000000000"/>
  <register name="r9" value="0x0000557263ea0080"/>
  <register name="r10" value="0x4398aba6e830be98"/>
  <register name="r11" value="0x0000000000000001"/>
  <register name="r12" value="0x0000557263ea0a40"/>
  <register name="r13" value="0x0000000000000000"/>
  <register name="r14" value="0x0000000000000004"/>
  <register name="r15" value="0x0000000000000001"/>
  <register name="rdi" value="0x0000000000000000"/>
  <register name="rsi" value="0x0000000000000014"/>
  <register name="rbp" value="0x0000000000000014"/>
  <register name="rbx" value="0x0000000000000014"/>
  <register name="rdx" value="0x00007f9b5ac53710"/>
  <register name="rax" value="0x0000000000000008"/>
  <register name="rcx" value="0x000055723d32f440"/>
  <register name="rsp" value="0x00007f9b5ac508f0"/>
  <register name="rip" value="0x000055723dfcae00"/>
  <register name="eflags" value="0x0000000000010293"/>
</registers>
<stack depth="0"/>
<nativeCodeAtPc module="vm" offset="0xeffe00">=&gt;            0  mov byte ptr [rax], 0
              3  call qword ptr [0x8b8288]
              9  xor ecx, ecx
              b  xor edx, edx
</nativeCodeAtPc>
<defaults>
  <option name="profiling-period" value="256"/>
  <option name="opt-level" value="speed"/>
  <option name="regalloc" value="backtracking"/>
  <option name="licm" value="true"/>
  <option name="exact-nans" value="false"/>
  <option name="fixed-context" value="true"/>
  <option name="count-operations" value="false"/>
  <option name="body-counter" value="none"/>
  <option name="verify" value="false"/>
  <option name="transform-limit" value="4294967295"/>
  <option name="frugal-live" value="100"/>
  <option name="frugal-blocks" value="6000"/>
  <option name="frugal-depth" value="128"/>
  <option name="growth-limit" value="50000"/>
  <option name="speculate" value="true"/>
  <option name="prune-size" value="4"/>
  <option name="cold-ratio" value="200"/>
  <option name="detour-ratio" value="20"/>
  <option name="guard-share" value="30"/>
  <option name="divisor-share" value="5"/>
  <option name="inline-tiny" value="12"/>
  <option name="inline-gain" value="20"/>
  <option name="inline-size" value="150"/>
  <option name="inline-budget" value="600"/>
  <option name="inline-depth" value="8"/>
  <option name="inline-recursion" value="2"/>
  <option name="inline-copy" value="128"/>
  <option name="thread-size" value="8"/>
  <option name="escape-sites" value="24"/>
  <option name="peel-size" value="16"/>
  <option name="peel-trips" value="4"/>
  <option name="bounds-size" value="16"/>
  <option name="bounds-trips" value="16"/>
  <option name="vector-elements" value="32"/>
  <option name="unroll-size" value="24"/>
  <option name="unroll-trips" value="8"/>
  <option name="select-share" value="25"/>
  <option name="select-size" value="8"/>
  <option name="stress" value="0"/>
  <option name="prune" value="true"/>
  <option name="guard-targets" value="true"/>
  <option name="inline" value="true"/>
  <option name="stress-guards" value="true"/>
  <option name="fold" value="true"/>
  <option name="guard-divisors" value="true"/>
  <option name="short-copies" value="true"/>
  <option name="thread-jumps" value="true"/>
  <option name="guard-classes" value="true"/>
  <option name="split-headers" value="true"/>
  <option name="forward" value="true"/>
  <option name="drop-casts" value="true"/>
  <option name="merge-objects" value="true"/>
  <option name="replace-objects" value="true"/>
  <option name="drop-checks" value="true"/>
  <option name="hoist" value="true"/>
  <option name="peel" value="true"/>
  <option name="hoist-bounds" value="true"/>
  <option name="fold-offsets" value="true"/>
  <option name="dead-code" value="true"/>
  <option name="merge-blocks" value="true"/>
  <option name="if-convert" value="true"/>
  <option name="vectorise" value="true"/>
  <option name="pin-steps" value="true"/>
  <option name="unroll" value="true"/>
  <option name="batch-objects" value="true"/>
  <option name="move-away" value="true"/>
  <option name="order-blocks" value="true"/>
</defaults>
<log now="10971926" missing="0">
  <entry time="313617" kind="queued" method="fill" index="0" source="version4.bc:14"/>
  <entry time="426305" kind="compiling" method="fill" index="0" source="version4.bc:14" thread="11582" level="hot" compilation="1"/>
  <entry time="1374469" kind="installed" method="fill" index="0" source="version4.bc:14" body="0" thread="11582" level="hot" size="120" guards="0"/>
  <entry time="9615303" kind="queued" method="main" index="2" source="version4.bc:30"/>
  <entry time="9699278" kind="compiling" method="main" index="2" source="version4.bc:30" thread="11582" level="hot" compilation="2"/>
</log>
<request method="main" level="hot" hooks="false" architecture="x86_64" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx_vnni has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="1">
  <options snapshot="0"/>
  <unit index="1" method="main" traced="false" faults="regalloc=segv"/>
  <unit index="0" method="measure" traced="false">
  <seen bci="0" kind="call" key="0" times="1000"/>
  <seen bci="0" kind="class" key="1" times="1000"/>
  <seen bci="2" kind="class" key="1" times="990"/>
  <seen bci="2" kind="class" times="10"/>
</unit>
  <numbering methods="1 2 3" signatures="0 1 2" globals="0 1" tables="" tags="" data="" elements="" classes="0 1"/>
  <bytecode>version 4
type sig0()
type sig1(ref any) -&gt; i32
type sig2(i32)
struct Shape(x: i32)
struct Ball(radius: i32) extends Shape
global const more: i32 = 7
global const shared: ref Shape = null
method measure(thing: ref any) -&gt; i32
    local shape: ref Shape, x: i32, _is_shape: i32, ball: ref Ball, radius: i32
    profile 1000 calls
    shape = ref.cast Shape, thing
    profile 1000 class Ball
    x = struct.get Shape.x, shape
    _is_shape = ref.test Shape, shape
    profile 990 class Ball, 10 class_changes
    ball = ref.cast Ball, shape
    radius = struct.get Ball.radius, ball
    x = add x, radius
    ret x
method main()
    local shape: ref Shape, x: i32, n: i32
    shape = global.get shared
    x = call measure(shape)
    n = global.get more
    x = add x, n
    call print_i32(x)
    ret
import print_i32(i32) from reprise print_i32
</bytecode>
  <crash phase="regalloc" signal="SIGSEGV" cause=""/>
</request>
<ilOfCrashedThread phase="regalloc">
<bytecode>method main()
    local shape: ref Shape, x: i32, n: i32
@0000    0    shape = global.get shared
@0001    1    x = call measure(shape)
@0002    2    n = global.get more
@0003    3    x = add x, n
@0004    4    call print_i32(x)
@0005    5    ret
</bytecode>
<ir>method main, hot
b0:
@0000     shape.0 = global.const shared
@0006     v10 = ref.test Ball, shape.0
@0006     br_unless v10, b5, b6
b6:                                                     ; runs 1000 times
@0007     x.5 = struct.get Shape.x, shape.0
@000a     radius.7 = struct.get Ball.radius, shape.0
@000b     x.8 = add x.5, radius.7
@0003     x.3 = add x.8, 7
@0004     call print_i32(x.3)
@0005     ret
b5:                                                     ; never ran, cold
@0006     deopt unseen-value [main:1 | measure:0 thing=shape.0]
</ir>
<clif>function u0:0(i64) tail {
    region0 = 0 "heap"
    region1 = 1 "state"
    region2 = 2 "links"
    region3 = 3 "objects"
    region4 = 4 "shapes"
    region5 = 5 "collector"
    region6 = 6 "roots"
    sig0 = (i64, i32) tail

                                block0(v0: i64):
@0006                               v1 = iconst.i64 0x4000_0000
@0006                               v2 = load.i32 notrap aligned region1 v1-0x2a18  ; v1 = 0x4000_0000
@0006                               v4 = load.i64 notrap aligned readonly can_move v1-0x29f8  ; v1 = 0x4000_0000
@40000000                           v5 = uextend.i64 v2
@40000001                           v6 = iadd v4, v5
@40000002                           v43 = iconst.i64 0x3fff_d618
@40000003                           v10 = select v2, v6, v43  ; v43 = 0x3fff_d618
@0006                               v11 = load.i32 notrap aligned region4 v10
@40000004                           v12 = iconst.i32 9
@40000005                           v15 = icmp ne v11, v12  ; v12 = 9
@40000006                           brif v15, block2, block1

                                block1:
@0007                               v22 = load.i32 user19 region3 v6+4
@40000007                           sequence_point 
@000a                               v29 = load.i32 user19 region3 v6+8
@40000008                           v49 = iconst.i64 0x4000_0000
@40000009                           sequence_point 
@0004                               v34 = load.i64 notrap aligned region2 v49-0x02ff_f380  ; v49 = 0x4000_0000
@4000000a                           v30 = iadd v22, v29
@4000000b                           v31 = iconst.i32 7
@4000000c                           v32 = iadd v30, v31  ; v31 = 7
@4000000d                           call_indirect sig0, v34(v49, v32)  ; v49 = 0x4000_0000
@0005                               return

                                block2 cold:
                                    v50 = iconst.i64 0x4000_0000
@0006                               store.i32 notrap aligned region1 v2, v50-0x29d8  ; v50 = 0x4000_0000
@0006                               v41 = load.i64 notrap aligned region2 v50-0x02ff_f7e0  ; v50 = 0x4000_0000
@4000000e                           v39 = iconst.i32 0
@4000000f                           call_indirect sig0, v41(v50, v39)  ; v50 = 0x4000_0000, v39 = 0
@0001                               return
}
</clif>
<verifier>no errors</verifier>
<machine>no registers were assigned yet
</machine>
</ilOfCrashedThread>
<sources request="1">
  <file name="version4.bc"/>
  <place function="main" file="0" line="30"/>
  <place function="main" file="0" line="31"/>
  <place function="main" file="0" line="32"/>
  <place function="main" file="0" line="33"/>
  <place function="main" file="0" line="34"/>
  <place function="measure" file="0" line="19"/>
  <place function="measure" file="0" line="21"/>
  <place function="measure" file="0" line="22"/>
  <place function="measure" file="0" line="24"/>
  <place function="measure" file="0" line="25"/>
  <place function="measure" file="0" line="26"/>
  <place function="measure" file="0" line="27"/>
  <lines unit="0">0 1 2 3 4 4</lines>
  <lines unit="1">5 6 7 8 9 10 11</lines>
</sources>
<recompilation request="1" method="main" level="hot" profiling="false" aot="false">
<decisions>
  <decision number="1" pass="egraph" action="egraph" site="0000" method="main" bci="0" inlinedAt="" reason="opt-level" option="opt-level" value="speed"/>
  <decision number="2" pass="inline" action="inline" callee="measure" site="0001" method="main" bci="1" inlinedAt="" reason="tiny" option="inline-tiny" value="12">
  <fact name="size" value="7"/>
  <fact name="calls" value="0"/>
</decision>
  <decision pass="inline" action="inline" callee="print_i32" site="0004" method="main" bci="4" inlinedAt="" reason="host-function" option="inline" value="true"/>
  <decision number="3" pass="guard-classes" action="guard-class" site="0006" method="measure" bci="0" inlinedAt="1" reason="only-class" option="guard-classes" value="true">
  <fact name="later-checks" value="1"/>
</decision>
  <decision number="4" pass="drop-casts" action="drop-cast" site="0006" method="measure" bci="0" inlinedAt="1" reason="type-known" option="drop-casts" value="true"/>
  <decision number="5" pass="drop-casts" action="answer-test" site="0008" method="measure" bci="2" inlinedAt="1" reason="type-known" option="drop-casts" value="true">
  <fact name="answer" value="1"/>
</decision>
  <decision number="6" pass="drop-casts" action="drop-cast" site="0009" method="measure" bci="3" inlinedAt="1" reason="type-known" option="drop-casts" value="true"/>
  <decision number="7" pass="dead-code" action="drop-states" site="0000" method="main" bci="0" inlinedAt="" reason="no-guard-uses-them" option="dead-code" value="true">
  <fact name="states" value="3"/>
</decision>
  <decision number="8" pass="merge-blocks" action="merge" site="0000" method="main" bci="0" inlinedAt="" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="9" pass="merge-blocks" action="merge" site="0001" method="main" bci="1" inlinedAt="" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="10" pass="merge-blocks" action="merge" site="0006" method="measure" bci="0" inlinedAt="1" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="11" pass="merge-blocks" action="merge" site="000c" method="measure" bci="6" inlinedAt="1" reason="only-way-in" option="merge-blocks" value="true"/>
</decisions>
<result is="crash-reproduced" detail="SIGSEGV in regalloc"/>
</recompilation>
<end/>
</jitDump>
