<?xml version="1.0" encoding="UTF-8"?>
<jitDump version="1">
<event kind="trap" threadKind="application" thread="4051" cause="integer divide by zero" phase="body" method="Trap.share"/>
<vm build="0.1.0+1b1379691664d54a cranelift-0.135.12" cpu="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" pid="4051" time="2026-12-25T21:13:52+0000" program="programs/trap.bc"/>
<stack depth="3">
  <frame kind="compiled" method="Trap.share" bci="0" source="programs/trap.bc:10" tier="warm" body="2" offset="0x1d" site="0000"/>
  <frame kind="compiled" method="Trap.party" bci="1" source="programs/trap.bc:16" tier="warm" body="1" offset="0x35" site="0001"/>
  <frame kind="compiled" method="main" bci="1" source="programs/trap.bc:23" tier="warm" body="0" offset="0x34" site="0001"/>
</stack>
<codeAtPc body="2" offset="0x1d" site="0000" method="Trap.share" bci="0" bytecode="slice = div cake, guests">              0  push rbp
              1  mov rbp, rsp
              4  mov rcx, rdx
              7  mov rax, rsi
   @0000      a  cqo
   @0000      c  test rcx, rcx
   @0000      f  je 0x1d
   @0000     15  idiv rcx
   @0001     18  mov rsp, rbp
   @0001     1b  pop rbp
   @0001     1c  ret
=&gt; @0000     1d  ud2
</codeAtPc>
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
  <option name="inline-depth" value="0"/>
  <option name="inline-recursion" value="2"/>
  <option name="inline-copy" value="128"/>
  <option name="profiling-period" value="256"/>
  <option name="stress" value="0"/>
  <option name="transform-limit" value="4294967295"/>
</defaults>
<request method="Trap.share" level="warm" hooks="false" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="1">
  <options snapshot="0"/>
  <unit index="0" method="Trap.share" traced="false"/>
  <numbering methods="0" signatures="0" globals="" tables="" data="" elements=""/>
  <bytecode>version 1
type sig0(i64, i64) -&gt; i64
method Trap.share(cake: i64, guests: i64) -&gt; i64
    local slice: i64
    slice = div cake, guests
    ret slice
</bytecode>
  <body number="2" size="31" hash="89686dc3b50f70937793723b432bc4ba" aot="false" remote="false">554889e54889d14889f048994885c90f840800000048f7f94889ec5dc30f0b</body>
</request>
<request method="Trap.party" level="warm" hooks="false" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="2">
  <options snapshot="0"/>
  <unit index="1" method="Trap.party" traced="false"/>
  <numbering methods="0 1" signatures="0 1" globals="" tables="" data="" elements=""/>
  <bytecode>version 1
type sig0(i64, i64) -&gt; i64
type sig1(i64) -&gt; i64
method Trap.share(r0: i64, r1: i64) -&gt; i64
    unreachable
method Trap.party(guests: i64) -&gt; i64
    local eaten: i64, slice: i64
    eaten = 0
again:
    slice = call Trap.share(1000000, guests)
    eaten = add eaten, slice
    guests = sub guests, 1
    br again
</bytecode>
  <body number="1" size="69" hash="37c699f0f3e2cf2463dbe45b6e23c8e0" aot="false" remote="false">554889e54883ec2048891c244c896424084c896c24104889f04d33ed4889fb488b8ba00200fdbe40420f004989c44c89e24889dfffd14983ec014c03e84c89e0e9daffffff</body>
</request>
<request method="main" level="warm" hooks="false" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="3">
  <options snapshot="0"/>
  <unit index="1" method="main" traced="false"/>
  <numbering methods="1 2 3" signatures="1 2" globals="" tables="" data="" elements=""/>
  <bytecode>version 1
type sig1(i64) -&gt; i64
type sig2(i64)
method Trap.party(r0: i64) -&gt; i64
    unreachable
method main(guests: i64)
    local eaten: i64
    call print_i64(guests)
    eaten = call Trap.party(guests)
    call print_i64(eaten)
    ret
import print_i64(i64) from reprise print_i64
</bytecode>
  <body number="0" size="88" hash="75ac14d7bde49267f23f8f8be425661f" aot="false" remote="false">554889e54883ec104c8924244c896c24084989f54c8b87000300fd4989fc4c89ee41ffd04d8b8424c00200fd4c89ee4c89e741ffd04d8b8424000300fd4889c64c89e741ffd04c8b24244c8b6c24084883c4104889ec5dc3</body>
</request>
<recompilation request="1" method="Trap.share" level="warm" profiling="false" aot="false">
<result is="identical" hash="89686dc3b50f70937793723b432bc4ba"/>
</recompilation>
<recompilation request="2" method="Trap.party" level="warm" profiling="false" aot="false">
<result is="identical" hash="37c699f0f3e2cf2463dbe45b6e23c8e0"/>
</recompilation>
<recompilation request="3" method="main" level="warm" profiling="false" aot="false">
<result is="identical" hash="75ac14d7bde49267f23f8f8be425661f"/>
</recompilation>
<end/>
</jitDump>
