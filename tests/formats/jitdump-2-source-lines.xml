<?xml version="1.0" encoding="UTF-8"?>
<jitDump version="2">
<event kind="trap" threadKind="application" thread="11256" cause="integer divide by zero" phase="body" method="party"/>
<vm build="0.1.0+51e384e004e6a55a cranelift-0.135.11" cpu="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" pid="11256" time="2026-12-26T21:00:00+0000" program="tests/lines/divides-O2.wasm"/>
<stack depth="2">
  <frame kind="compiled" method="party" bci="6" source="divides.c:4" tier="warm" body="0" offset="0x53" site="0006">
  <line function="share" file="divides.c" folder="/src" line="4" column="22"/>
  <line function="party" file="divides.c" folder="/src" line="11" column="18"/>
</frame>
  <frame kind="interpreted" method="feast" bci="0" source="divides.c:16" tier="interp">
  <line function="feast" file="divides.c" folder="/src" line="16" column="12"/>
</frame>
</stack>
<codeAtPc body="0" offset="0x53" site="0006" method="party" bci="6" bytecode="r5 = div 1000000, r0">   @0006     2d  idiv esi
   @0007     2f  add esi, 0xffffffff
   @0007     35  movsxd rdx, eax
   @0007     38  mov rax, rdi
   @0008     3b  add rax, rdx
   @000b     3e  cmp esi, ecx
   @000b     40  jle 0x4e
   @000c     46  mov rdi, rax
   @000c     49  jmp 0x1f
   @000c     4e  mov rsp, rbp
   @000c     51  pop rbp
   @000c     52  ret
=&gt; @0006     53  ud2
</codeAtPc>
<defaults>
  <option name="opt-level" value="speed"/>
  <option name="regalloc" value="backtracking"/>
  <option name="licm" value="true"/>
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
  <option name="dead-code" value="true"/>
  <option name="merge-blocks" value="true"/>
  <option name="move-away" value="true"/>
  <option name="order-blocks" value="true"/>
</defaults>
<request method="party" level="warm" hooks="false" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="1">
  <options snapshot="0"/>
  <unit index="0" method="party" traced="false"/>
  <numbering methods="0" signatures="0" globals="" tables="" tags="" data="" elements=""/>
  <bytecode>version 2
type sig0(i32) -&gt; i64
memory 2
method party(r0: i32) -&gt; i64
    local r1: i64, r2: i32, r3: i64, r4: i32, r5: i32, r6: i64, r7: i64
    r4 = ge r0, 1
    br_if r4, L4
    r1 = 0
    br L12
L4:
    r2 = sub 0, r0
    r1 = 0
L6:
    r5 = div 1000000, r0
    r6 = to_i64 r5
    r1 = add r1, r6
    r0 = add r0, -1
    r4 = gt r0, r2
    br_if r4, L6
L12:
    ret r1
</bytecode>
  <body number="0" size="85" hash="b1091490e1569c58858ce1533ed46d06" aot="false" remote="false">554889e585f60f8f080000004833c0e93a0000004833c04889c74889f1f7d9b840420f009985f60f8426000000f7fe81c6ffffffff4863d04889f84803c23bf10f8e080000004889c7e9d1ffffff4889ec5dc30f0b</body>
</request>
<sources request="1">
  <file name="divides.c" folder="/src"/>
  <place function="party" file="0" line="10" column="36"/>
  <place function="party" file="0" line="10" column="5"/>
  <place function="party" file="0"/>
  <place function="party" file="0" line="11" column="18"/>
  <place function="share" file="0" line="4" column="22" caller="3"/>
  <place function="party" file="0" line="11" column="15"/>
  <place function="party" file="0" line="10" column="51"/>
  <place function="party" file="0" line="12" column="5"/>
  <lines unit="0">0 1 2 2 2 2 4 3 5 6 0 1 7</lines>
</sources>
<recompilation request="1" method="party" level="warm" profiling="false" aot="false">
<pass name="bytecode">method party(r0: i32) -&gt; i64
    local r1: i64, r2: i32, r3: i64, r4: i32, r5: i32, r6: i64, r7: i64
@0000    0    r4 = ge r0, 1
@0001    1    br_if r4, L4
@0002    2    r1 = 0
@0003    3    br L12
L4:
@0004    4    r2 = sub 0, r0
@0005    5    r1 = 0
L6:
@0006    6    r5 = div 1000000, r0
@0007    7    r6 = to_i64 r5
@0008    8    r1 = add r1, r6
@0009    9    r0 = add r0, -1
@000a   10    r4 = gt r0, r2
@000b   11    br_if r4, L6
L12:
@000c   12    ret r1
</pass>
<pass name="plan">@0000 #1 egraph in party at 0: opt-level (opt-level=speed)
</pass>
<decisions>
  <decision number="1" pass="egraph" action="egraph" site="0000" method="party" bci="0" reason="opt-level" option="opt-level" value="speed"/>
</decisions>
<pass name="disassembly">           0  push rbp
           1  mov rbp, rsp
@0001      4  test esi, esi
@0001      6  jg 0x14
@0003      c  xor rax, rax
@0003      f  jmp 0x4e
@0006     14  xor rax, rax
@0006     17  mov rdi, rax
@0006     1a  mov rcx, rsi
@0006     1d  neg ecx
@0006     1f  mov eax, 0xf4240
@0006     24  cdq
@0006     25  test esi, esi
@0006     27  je 0x53
@0006     2d  idiv esi
@0007     2f  add esi, 0xffffffff
@0007     35  movsxd rdx, eax
@0007     38  mov rax, rdi
@0008     3b  add rax, rdx
@000b     3e  cmp esi, ecx
@000b     40  jle 0x4e
@000c     46  mov rdi, rax
@000c     49  jmp 0x1f
@000c     4e  mov rsp, rbp
@000c     51  pop rbp
@000c     52  ret
@0006     53  ud2
</pass>
<result is="identical" hash="b1091490e1569c58858ce1533ed46d06"/>
</recompilation>
<end/>
</jitDump>
