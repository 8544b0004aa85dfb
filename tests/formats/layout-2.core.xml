<?xml version="1.0" encoding="UTF-8"?>
<jitDump version="2">
<event kind="gpf" signal="SIGSEGV" threadKind="application" thread="21374" pc="0x7fdf8ff663aa" address="0x8" phase="body" method="finish"/>
<vm build="0.1.0+b64876b7f42b1d13 cranelift-0.135.11" cpu="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_popcnt has_bmi1 has_bmi2 has_lzcnt" pid="21374" time="2026-12-29T11:01:09+0000" program="version2.bc"/>
<registers>
  <register name="r8" value="0x0000000000000000"/>
  <register name="r9" value="0x0000000000000000"/>
  <register name="r10" value="0x0000000000000000"/>
  <register name="r11" value="0x00007fdf8ff66340"/>
  <register name="r12" value="0x0000000040000000"/>
  <register name="r13" value="0x0000559ab1ebb7e0"/>
  <register name="r14" value="0x0000559ab1ebb850"/>
  <register name="r15" value="0x0000000000000000"/>
  <register name="rdi" value="0x0000000000000001"/>
  <register name="rsi" value="0x0000000400000005"/>
  <register name="rbp" value="0x00007fdfafffbf90"/>
  <register name="rbx" value="0x0000000040000000"/>
  <register name="rdx" value="0x0000000200000003"/>
  <register name="rax" value="0x0000000000000008"/>
  <register name="rcx" value="0x0000000000000007"/>
  <register name="rsp" value="0x00007fdfafffbf80"/>
  <register name="rip" value="0x00007fdf8ff663aa"/>
  <register name="eflags" value="0x0000000000010246"/>
</registers>
<stack depth="2">
  <frame kind="compiled" method="finish" bci="0" source="version2.bc:32" tier="hot" body="3" offset="0x6a" site="0000"/>
  <frame kind="compiled" method="main" bci="1" source="version2.bc:39" tier="hot" body="0" offset="0x2a" site="0001"/>
</stack>
<codeAtPc body="3" offset="0x6a" site="0000" method="finish" bci="0" bytecode="throw Done(v, n) catch again">   @0000     27  vmovq xmm0, rsi
   @0000     2c  vpinsrq xmm0, xmm0, rdx, 1
   @0000     32  mov edi, 0x40000000
   @0000     37  vpextrq [rdi-0x27b8], xmm0, 0
   @0000     41  vpextrq [rdi-0x27b0], xmm0, 1
   @0000     4b  mov [rdi-0x27a8], ecx
   @0000     51  mov rax, [rdi-0x2fffd20]
   @0000     58  xor esi, esi
   @0000     5a  call rax
   @0000     5c  jmp 0x72
   @0000     61  mov eax, 0x40000000
   @0000     66  mov rax, [rax-0x48]
=&gt; @0000     6a  mov [rax], rax
   @0000     6d  jmp 0x27
   @0000     72  ud2
   @0001     74  mov ebx, 0x40000000
   @0001     79  mov rcx, [rbx-0x2fffce0]
   @0001     80  mov esi, 0xffffffff
   @0001     85  mov edx, 1
   @0001     8a  mov rdi, rbx
   @0001     8d  call rcx
   @0002     8f  mov rcx, [rbx-0x2fffd00]
   @0002     96  mov rsi, rax
   @0002     99  mov rdi, rbx
   @0002     9c  call rcx
</codeAtPc>
<defaults>
  <option name="baseline" value="true"/>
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
  <option name="inline-depth" value="0"/>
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
<log now="2718539" missing="0">
  <entry time="192501" kind="queued" method="main" index="3" source="version2.bc:38"/>
  <entry time="377617" kind="compiling" method="main" index="3" source="version2.bc:38" thread="21377" level="hot" compilation="1"/>
  <entry time="1208512" kind="installed" method="main" index="3" source="version2.bc:38" body="0" thread="21377" level="hot" size="240" guards="0"/>
  <entry time="1246203" kind="queued" method="start" index="0" source="version2.bc:16"/>
  <entry time="1277552" kind="compiling" method="start" index="0" source="version2.bc:16" thread="21377" level="hot" compilation="2"/>
  <entry time="1587291" kind="installed" method="start" index="0" source="version2.bc:16" body="1" thread="21377" level="hot" size="113" guards="0"/>
  <entry time="1616366" kind="queued" method="middle" index="1" source="version2.bc:24"/>
  <entry time="1644468" kind="compiling" method="middle" index="1" source="version2.bc:24" thread="21377" level="hot" compilation="3"/>
  <entry time="1971961" kind="installed" method="middle" index="1" source="version2.bc:24" body="2" thread="21377" level="hot" size="109" guards="0"/>
  <entry time="2009081" kind="queued" method="finish" index="2" source="version2.bc:32"/>
  <entry time="2027656" kind="compiling" method="finish" index="2" source="version2.bc:32" thread="21377" level="hot" compilation="4"/>
  <entry time="2394071" kind="installed" method="finish" index="2" source="version2.bc:32" body="3" thread="21377" level="hot" size="160" guards="0"/>
</log>
<request method="main" level="hot" hooks="false" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="1">
  <options snapshot="0"/>
  <unit index="1" method="main" traced="false">0 0 0 0 0</unit>
  <numbering methods="0 3" signatures="0 1" globals="" tables="" tags="0" data="" elements=""/>
  <bytecode>version 2
type sig0(v128, i32)
type sig1() -&gt; i32, v128, v128
memory 1
tag Done(v128, i32)
method start(r0: v128, r1: i32)
    unreachable
method main() -&gt; i32, v128, v128
    local v: v128, n: i32, w: v128
    v = i32x4(1, 2, 3, 4)
    call start(v, 7) catch done
    unreachable
done:
    v, n = catch Done else other
    w = i32x4(-1, 0, 0, 0x01020304)
    w = replace.f32x4 w, 0.5, 1
    ret n, v, w
other:
    catch_all
    unreachable
</bytecode>
  <body number="0" size="240" hash="7165829daa6a6499be1707fc8457da1c" aot="false" remote="false">554889e5bf00000040488b87a00300fdc5fa6f05b8000000c4e3f916c600c4e3f916c201b907000000ffd0e97c000000bf00000040488b87200300fd33d24889d6ffd0ba00000040488b8a50d8ffff8b9258d8ffffc4e1f96ec0c4e3f922c101b900000040c4e3f9168150d8ffff00c4e3f9168158d8ffff01c5fa6f055f000000b80000003fc5f96ec8c4e37921c110c4e3f9168160d8ffff00c4e3f9168168d8ffff014889d04889ec5dc30f0be97dffffffbf00000040488b87200300fdbeffffffff33d2ffd00f0b00000000000001000000020000000300000004000000ffffffff000000000000000004030201</body>
</request>
<request method="start" level="hot" hooks="false" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="2">
  <options snapshot="0"/>
  <unit index="0" method="start" traced="false">100 0 100</unit>
  <numbering methods="0 1" signatures="0" globals="" tables="" tags="" data="" elements=""/>
  <bytecode>version 2
type sig0(v128, i32)
memory 1
method start(v: v128, n: i32)
    profile 100 calls
    br_unless n, never
    profile 0 taken, 100 not_taken
    return_call middle(v, n)
never:
    trap.unaligned
    trap.unshared
    ret
method middle(r0: v128, r1: i32)
    unreachable
</bytecode>
  <body number="1" size="113" hash="08b75fabfe19895738766f4a1e557c38" aot="false" remote="false">554889e54883ec104c893c2485c90f8432000000bf000000404c8b97c00300fdc4e1f96ec6c4e3f922c201c4e3f916c600c4e3f916c2014c8b3c244883c4104889ec5d41ffe241bf00000040498b87c00100fd4c89ffffd0498b87e00100fd4c89ffffd04c8b3c244883c4104889ec5dc3</body>
</request>
<request method="middle" level="hot" hooks="false" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="3">
  <options snapshot="0"/>
  <unit index="0" method="middle" traced="false">0 0 0 0 0 0 0 0 0 0</unit>
  <numbering methods="1" signatures="0" globals="0" tables="0" tags="" data="" elements=""/>
  <bytecode>version 2
type sig0(v128, i32)
memory 1
global ones: v128 = i32x4(1, 1, 1, 1)
table steps 1 max 1
method middle(v: v128, n: i32)
    local one: v128
    one = global.get ones
    v = add.i32x4 v, one
    store.v128 [3], v
    v = load.v128 [3]
    v = shuffle.i8x16 v, 0, i8x16(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3)
    return_call_indirect steps[0](v, n) as sig0
</bytecode>
  <body number="2" size="109" hash="6d712999f1feb4957104708de7220bb3" aot="false" remote="false">554889e5bf00000040c5fa6f8730d8ffffc4e1f96ecec4e3f122ca01c5f1fec0c5fa7f4703488b8748f8ffff8b0085c00f84330000008bc048c1e0058b909803003d85d20f85210000004c8b908003003dc5f970c01bc4e3f916c600c4e3f916c2014889ec5d41ffe20f0b0f0b</body>
</request>
<request method="finish" level="hot" hooks="false" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="4">
  <options snapshot="0"/>
  <unit index="0" method="finish" traced="false" faults="body=segv">0 0</unit>
  <numbering methods="2" signatures="0" globals="" tables="" tags="0" data="" elements=""/>
  <bytecode>version 2
type sig0(v128, i32)
memory 1
tag Done(v128, i32)
method finish(v: v128, n: i32)
    local exception: i32
    throw Done(v, n) catch again
again:
    exception = catch_all_ref
    throw_ref exception
</bytecode>
  <body number="3" size="160" hash="3b2c15a81fa3da3d92f00355c49a20eb" aot="false" remote="false">554889e54883ec1048891c24b800000040488b78b04c8d47ff4c8940b04883ff010f843a000000c4e1f96ec6c4e3f922c201bf00000040c4e3f9168748d8ffff00c4e3f9168750d8ffff01898f58d8ffff488b87e00200fd33f6ffd0e911000000b800000040488b40b8488900e9b5ffffff0f0bbb00000040488b8b200300fdbeffffffffba010000004889dfffd1488b8b000300fd4889c64889dfffd10f0b</body>
</request>
<sources request="1">
  <file name="version2.bc"/>
  <place function="main" file="0" line="38"/>
  <place function="main" file="0" line="39"/>
  <place function="main" file="0" line="40"/>
  <place function="main" file="0" line="42"/>
  <place function="main" file="0" line="43"/>
  <place function="main" file="0" line="44"/>
  <place function="main" file="0" line="45"/>
  <place function="main" file="0" line="47"/>
  <place function="main" file="0" line="48"/>
  <lines unit="0">0 1 2 3 4 5 6 7 8</lines>
</sources>
<sources request="2">
  <file name="version2.bc"/>
  <place function="start" file="0" line="16"/>
  <place function="start" file="0" line="18"/>
  <place function="start" file="0" line="20"/>
  <place function="start" file="0" line="21"/>
  <lines unit="0">0 1 2 3 3</lines>
</sources>
<sources request="3">
  <file name="version2.bc"/>
  <place function="middle" file="0" line="24"/>
  <place function="middle" file="0" line="25"/>
  <place function="middle" file="0" line="26"/>
  <place function="middle" file="0" line="27"/>
  <place function="middle" file="0" line="28"/>
  <place function="middle" file="0" line="29"/>
  <lines unit="0">0 1 2 3 4 5</lines>
</sources>
<sources request="4">
  <file name="version2.bc"/>
  <place function="finish" file="0" line="32"/>
  <place function="finish" file="0" line="34"/>
  <place function="finish" file="0" line="35"/>
  <lines unit="0">0 1 2</lines>
</sources>
<recompilation request="1" method="main" level="hot" profiling="false" aot="false">
<result is="identical" hash="7165829daa6a6499be1707fc8457da1c"/>
</recompilation>
<recompilation request="2" method="start" level="hot" profiling="false" aot="false">
<result is="identical" hash="08b75fabfe19895738766f4a1e557c38"/>
</recompilation>
<recompilation request="3" method="middle" level="hot" profiling="false" aot="false">
<result is="identical" hash="6d712999f1feb4957104708de7220bb3"/>
</recompilation>
<recompilation request="4" method="finish" level="hot" profiling="false" aot="false">
<result is="identical" hash="3b2c15a81fa3da3d92f00355c49a20eb"/>
</recompilation>
<end/>
</jitDump>
