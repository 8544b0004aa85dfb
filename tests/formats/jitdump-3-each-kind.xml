<?xml version="1.0" encoding="UTF-8"?>
<jitDump version="3">
<event kind="vmstop" threadKind="application" thread="21922"/>
<vm build="0.1.0+da09554d6412f1f3 cranelift-0.135.11 libraries-0a8bf053" target="x86_64" cpu="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx_vnni has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" pid="21922" time="2026-12-31T20:48:07+0000" program="kinds.bc"/>
<stack depth="0"/>
<defaults>
  <option name="profiling-period" value="256"/>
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
  <option name="divisor-share" value="5"/>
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
  <option name="stress" value="0"/>
  <option name="prune" value="true"/>
  <option name="guard-targets" value="true"/>
  <option name="inline" value="true"/>
  <option name="stress-guards" value="true"/>
  <option name="fold" value="true"/>
  <option name="guard-divisors" value="true"/>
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
<log now="6491387" missing="0">
  <entry time="230013" kind="interpreted" method="main" index="2" source="kinds.bc:15"/>
  <entry time="296722" kind="compiling" method="main" index="2" osr="1" source="kinds.bc:17" level="profiling" compilation="1"/>
  <entry time="540005" kind="installed" method="main" index="2" osr="1" source="kinds.bc:17" body="0" level="profiling" size="451" guards="0"/>
  <entry time="542699" kind="osr-entry" method="main" index="2" osr="1" source="kinds.bc:17" body="0"/>
  <entry time="602768" kind="queued" method="main" index="2" osr="1" source="kinds.bc:17"/>
  <entry time="4617443" kind="compiling" method="main" index="2" osr="1" source="kinds.bc:17" thread="21924" level="hot" compilation="2"/>
  <entry time="5648961" kind="installed" method="main" index="2" osr="1" source="kinds.bc:17" body="1" thread="21924" level="hot" size="344" guards="2">
  <inlined method="halve"/>
  <inlined method="wrap"/>
</entry>
  <entry time="5649261" kind="replaced" method="main" index="2" osr="1" source="kinds.bc:17" body="0" thread="21924" by="1"/>
  <entry time="5751354" kind="osr-entry" method="main" index="2" osr="1" source="kinds.bc:17" body="1"/>
</log>
<request method="main" level="profiling" osr="1" hooks="false" architecture="x86_64" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx_vnni has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="1">
  <options snapshot="0"/>
  <unit index="0" method="main" traced="false"/>
  <numbering methods="2 3" signatures="0 1" globals="" tables="0" tags="" data="" elements=""/>
  <bytecode>version 2
type sig0(i64, i64) -&gt; i64
type sig1(i64)
table steps 2 max 2
method main(modulus: i64)
    local i: i32, x: i64, which: i32, more: i32
    x = 1
again:
    which = and i, 1
    br_table which, step, step
step:
    x = call_indirect steps[which](x, modulus) as sig0
    i = add i, 1
    more = lt i, 100000
    br_if more, again
    call print_i64(x)
    ret
import print_i64(i64) from reprise print_i64
</bytecode>
  <body number="0" size="451" hash="757998f40f29bc1a5f018c5dd84ace65" aot="false" remote="false">554889e54883ec604c8b9f700c00fd48897c24004c895c240848895df84c8965f04889b728d6ffff488b8728d6ffff8b58084c8b40104c8b6000e90600000041b8010000008bf383e6018bc6ba010000003bc20f42d041ff449304488d050a00000048635490004803c2ffe00800000008000000483bb730f6ffff0f833c010000488b9728f6ffff8b44b20083f8000f842a0100008bd048c1e20583bc17180c00fd000f85180100008bd083e203413b44d30c741141837cd31000740441ff432c418944d30c41ff44d31048c1e005488b8407000c00fd498bd4498bf0ffd0488b7c24004c8b5c24084c8bc083c30181fba08601007d2341ff433041f74330ff0000000f853cffffffb80c000000488d1530ffffffe92100000041ff4334498bf0ff97800c00fd488b7c24004c8b5c2408488b5df84c8b65f0c9c3488955e0488975d04c8945c84c894dd88bd0be02000000ff97a00900fd488b7c24004c8b5c2408488b75d04c8b45c84c8b4dd883f8ff7503ff65e048895dc04c8965b88945e0488d45b8488975d04c8945c84c894dd8488bd08b75e0ff97200800fd488b7c24004c8b5c2408488b75d04c8b45c84c8b4dd8488b5df84c8b65f0c9c30f0b0f0b0f0b</body>
</request>
<request method="main" level="hot" osr="1" hooks="false" architecture="x86_64" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx_vnni has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="2">
  <options snapshot="0"/>
  <unit index="2" method="main" traced="false">
  <seen bci="0" kind="call" key="0" times="1"/>
  <seen bci="2" kind="case" key="0" times="1408"/>
  <seen bci="2" kind="case" key="1" times="1408"/>
  <seen bci="3" kind="target" key="0" times="1408"/>
  <seen bci="3" kind="target" key="1" times="1408"/>
  <seen bci="6" kind="branch" key="0" times="2816"/>
</unit>
  <unit index="0" method="wrap" traced="false">
  <seen bci="0" kind="call" key="0" times="1408"/>
  <seen bci="1" kind="divisor" key="5000000029" times="1408"/>
</unit>
  <unit index="1" method="halve" traced="false">
  <seen bci="0" kind="call" key="0" times="1000"/>
  <seen bci="0" kind="divisor" key="18446744073709551614" times="1000"/>
  <seen bci="0" kind="divisor" times="7"/>
</unit>
  <numbering methods="0 1 2 3" signatures="0 1" globals="" tables="0" tags="" data="" elements=""/>
  <bytecode>version 2
type sig0(i64, i64) -&gt; i64
type sig1(i64)
table steps 2 max 2
method wrap(x: i64, modulus: i64) -&gt; i64
    x = mul x, 48271
    x = remu x, modulus
    ret x
method halve(x: i64, modulus: i64) -&gt; i64
    profile 1000 calls
    x = div x, modulus
    profile 1000 divisor -2, 7 divisor_changes
    x = add x, 12345
    ret x
method main(modulus: i64)
    local i: i32, x: i64, which: i32, more: i32
    x = 1
again:
    which = and i, 1
    br_table which, step, step
step:
    x = call_indirect steps[which](x, modulus) as sig0
    i = add i, 1
    more = lt i, 100000
    br_if more, again
    call print_i64(x)
    ret
import print_i64(i64) from reprise print_i64
</bytecode>
  <body number="1" size="344" hash="d711eb956249890eea21430e4ac81fef" aot="false" remote="false" replaced="0">554889e5488b0e448b4608488b46104c89c283e201be010000003bd60f42f2488d3d09000000486334b74803feffe7080000000800000083fa020f8304010000be00000040488bb628f6ffff8b349683fe010f8534000000483b0de90000000f85610000004869d08fbc0000c4e2fbf605db00000048c1e81c480faf05c7000000482bd04889d6e91e00000083fe020f857c00000048994885c90f84a600000048f7f9488db0393000004181c0010000004181f8a08601000f8d400000004889f0e949ffffffbf0000004048898f28d6ffff44898730d6ffff4869c08fbc000048898738d6ffff48898f40d6ffff488b87200800fd33f6ffd04889ec5dc3bf00000040488b87800c00fdffd04889ec5dc3bf0000004048898f28d6ffff44898730d6ffff48898738d6ffff899740d6ffff488b8f200800fdbe01000000ffd14889ec5dc30f0b0f0b1df2052a0100000047be7f95eb6fbe0d</body>
</request>
<sources request="1">
  <file name="kinds.bc"/>
  <place function="main" file="0" line="15"/>
  <place function="main" file="0" line="17"/>
  <place function="main" file="0" line="18"/>
  <place function="main" file="0" line="20"/>
  <place function="main" file="0" line="21"/>
  <place function="main" file="0" line="22"/>
  <place function="main" file="0" line="23"/>
  <place function="main" file="0" line="24"/>
  <lines unit="0">0 1 2 3 4 5 6 7 7</lines>
</sources>
<sources request="2">
  <file name="kinds.bc"/>
  <place function="main" file="0" line="15"/>
  <place function="main" file="0" line="17"/>
  <place function="main" file="0" line="18"/>
  <place function="main" file="0" line="20"/>
  <place function="main" file="0" line="21"/>
  <place function="main" file="0" line="22"/>
  <place function="main" file="0" line="23"/>
  <place function="main" file="0" line="24"/>
  <place function="wrap" file="0" line="4"/>
  <place function="wrap" file="0" line="5"/>
  <place function="wrap" file="0" line="6"/>
  <place function="halve" file="0" line="9"/>
  <place function="halve" file="0" line="11"/>
  <place function="halve" file="0" line="12"/>
  <lines unit="0">0 1 2 3 4 5 6 7 7</lines>
  <lines unit="1">8 9 10</lines>
  <lines unit="2">11 12 13</lines>
</sources>
<recompilation request="1" method="main" level="profiling" profiling="true" aot="false" osr="1">
<result is="identical" hash="757998f40f29bc1a5f018c5dd84ace65"/>
</recompilation>
<recompilation request="2" method="main" level="hot" profiling="false" aot="false" osr="1">
<result is="identical" hash="d711eb956249890eea21430e4ac81fef"/>
</recompilation>
<end/>
</jitDump>
