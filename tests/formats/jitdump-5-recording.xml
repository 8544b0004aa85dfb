<?xml version="1.0" encoding="UTF-8"?>
<jitDump version="5">
<event kind="vmstop" threadKind="application" thread="29466"/>
<vm build="0.1.0+f43c34770e6748ec cranelift-0.135.11 libraries-0a8bf053" target="x86_64" cpu="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx_vnni has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" pid="29466" time="2027-01-01T05:09:57+0000" program="programs/fib.bc" acceptedBuild="0.1.0+f43c34770e6748ec cranelift-0.135.11 libraries-0a8bf053"/>
<stack depth="0"/>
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
<log now="1991218" missing="0">
  <entry time="170414" kind="interpreted" method="Fib.fib" index="0" source="programs/fib.bc:8"/>
  <entry time="203513" kind="compiling" method="Fib.fib" index="0" source="programs/fib.bc:8" level="profiling" compilation="1"/>
  <entry time="362631" kind="installed" method="Fib.fib" index="0" source="programs/fib.bc:8" body="0" level="profiling" size="289" guards="0"/>
  <entry time="373026" kind="queued" method="Fib.fib" index="0" source="programs/fib.bc:8"/>
  <entry time="445144" kind="compiling" method="Fib.fib" index="0" source="programs/fib.bc:8" thread="29469" level="hot" compilation="2"/>
  <entry time="1586044" kind="installed" method="Fib.fib" index="0" source="programs/fib.bc:8" body="1" thread="29469" level="hot" size="690" guards="0">
  <inlined method="Fib.fib"/>
</entry>
  <entry time="1586485" kind="replaced" method="Fib.fib" index="0" source="programs/fib.bc:8" body="0" thread="29469" by="1"/>
</log>
<request method="Fib.fib" level="profiling" hooks="false" architecture="x86_64" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx_vnni has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="1">
  <options snapshot="0"/>
  <unit index="0" method="Fib.fib" traced="false"/>
  <numbering methods="0" signatures="0" globals="" tables="" tags="" data="" elements="" classes=""/>
  <bytecode>version 3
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
  <body number="0" size="289" hash="e4ec8c21832fc3406dc462e6b1159fd0" aot="false" remote="false">554889e54883ec504c8b9f300c00fd48897c24004c895c240848895df84c8965f04889b728d6ffff488b9f28d6ffff41ff430041f74300ff0000000f8511000000b800000000488d1505000000e95d0000004883fb027d0941ff4304e94100000041ff43084c8be34983ec01498bf4ff97200c00fd488b7c24004c8b5c24084c8be0488bf34883ee02ff97200c00fd488b7c24004c8b5c2408488bf0498bdc4803de488bc3488b5df84c8b65f0c9c3488955e0488975d84c8945c88bd0be00000000ff97a00900fd488b7c24004c8b5c2408488b75d84c8b45c883f8ff7503ff65e048895dc04c8965d08945e0488d45c0488975d84c8945c8488bd08b75e0ff97200800fd488b7c24004c8b5c2408488b75d84c8b45c8488b5df84c8b65f0c9c3</body>
</request>
<request method="Fib.fib" level="hot" hooks="false" architecture="x86_64" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx_vnni has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="2">
  <options/>
  <unit index="0" method="Fib.fib" traced="false">
  <seen bci="0" kind="call" key="0" times="3328"/>
  <seen bci="1" kind="branch" key="0" times="1655"/>
  <seen bci="1" kind="branch" key="1" times="1672"/>
</unit>
  <numbering methods="0" signatures="0" globals="" tables="" tags="" data="" elements="" classes=""/>
  <bytecode>version 3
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
  <body number="1" size="474" hash="b4302a0b843afb04263daed04cb1953a" aot="false" remote="false" replaced="0" operations="1117725">554889e54883ec3048891c244c896424084c896c24104c897424184c897c24204989f64883fe020f8d080000004c89f0e9840100004c89f64989f54983ed014983fd020f8d080000004c89f6e9a30000004c89f64989f44983ec024983fc020f8d080000004c89f6e93b000000bb00000040488b8b200c00fd4c89f64883ee034889dfffd14989c4488b8b200c00fd4c89f74889fe4883ee044889dfffd14c89e14c8d24014c89f64889f14883e9034883f9020f8c34000000bb00000040488b83200c00fd4c89f64883ee044889dfffd04989c5488b8b200c00fd4c89f64883ee054889dfffd14c89e94803c84d8d2c0c4c89f64c89f64889f14883e9024883f9020f8cac0000004c89f64889f34883eb034883fb020f8d080000004c89f6e93d00000041bc000000404d8b8424200c00fd4c89f64883ee044c89e741ffd04989c74d8b8424200c00fd4c89f64883ee054c89e741ffd04c89fa488d1c024c89f64c89f64889f14883e9044883f9020f8c3c00000041bc000000404d8b9c24200c00fd4c89f64883ee054c89e741ffd34989c74d8b9c24200c00fd4c89f64883ee064c89e74989f641ffd34c89f94803c84803cb498d440d00488b1c244c8b6424084c8b6c24104c8b7424184c8b7c24204883c4304889ec5dc3</body>
</request>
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
<sources request="2">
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
<result is="identical" hash="e4ec8c21832fc3406dc462e6b1159fd0"/>
</recompilation>
<recompilation request="2" method="Fib.fib" level="hot" profiling="false" aot="false">
<decisions>
  <decision number="1" pass="egraph" action="egraph" site="0000" method="Fib.fib" bci="0" inlinedAt="" reason="opt-level" option="opt-level" value="speed"/>
  <decision number="2" pass="inline" action="inline" callee="Fib.fib" site="0003" method="Fib.fib" bci="3" inlinedAt="" reason="tiny" option="inline-tiny" value="12">
  <fact name="size" value="8"/>
  <fact name="calls" value="1672"/>
</decision>
  <decision number="3" pass="inline" action="inline" callee="Fib.fib" site="0005" method="Fib.fib" bci="5" inlinedAt="" reason="tiny" option="inline-tiny" value="12">
  <fact name="size" value="8"/>
  <fact name="calls" value="1672"/>
</decision>
  <decision number="4" pass="inline" action="inline" callee="Fib.fib" site="000b" method="Fib.fib" bci="3" inlinedAt="3" reason="tiny" option="inline-tiny" value="12">
  <fact name="size" value="8"/>
  <fact name="calls" value="840"/>
</decision>
  <decision number="5" pass="inline" action="inline" callee="Fib.fib" site="000d" method="Fib.fib" bci="5" inlinedAt="3" reason="tiny" option="inline-tiny" value="12">
  <fact name="size" value="8"/>
  <fact name="calls" value="840"/>
</decision>
  <decision number="6" pass="inline" action="inline" callee="Fib.fib" site="0013" method="Fib.fib" bci="3" inlinedAt="5" reason="tiny" option="inline-tiny" value="12">
  <fact name="size" value="8"/>
  <fact name="calls" value="840"/>
</decision>
  <decision number="7" pass="inline" action="inline" callee="Fib.fib" site="0015" method="Fib.fib" bci="5" inlinedAt="5" reason="tiny" option="inline-tiny" value="12">
  <fact name="size" value="8"/>
  <fact name="calls" value="840"/>
</decision>
  <decision pass="inline" action="inline" callee="Fib.fib" site="001b" method="Fib.fib" bci="3" inlinedAt="3 3" reason="too-recursive" option="inline-recursion" value="2">
  <fact name="copies" value="3"/>
</decision>
  <decision pass="inline" action="inline" callee="Fib.fib" site="001d" method="Fib.fib" bci="5" inlinedAt="3 3" reason="too-recursive" option="inline-recursion" value="2">
  <fact name="copies" value="3"/>
</decision>
  <decision pass="inline" action="inline" callee="Fib.fib" site="0023" method="Fib.fib" bci="3" inlinedAt="3 5" reason="too-recursive" option="inline-recursion" value="2">
  <fact name="copies" value="3"/>
</decision>
  <decision pass="inline" action="inline" callee="Fib.fib" site="0025" method="Fib.fib" bci="5" inlinedAt="3 5" reason="too-recursive" option="inline-recursion" value="2">
  <fact name="copies" value="3"/>
</decision>
  <decision pass="inline" action="inline" callee="Fib.fib" site="002b" method="Fib.fib" bci="3" inlinedAt="5 3" reason="too-recursive" option="inline-recursion" value="2">
  <fact name="copies" value="3"/>
</decision>
  <decision pass="inline" action="inline" callee="Fib.fib" site="002d" method="Fib.fib" bci="5" inlinedAt="5 3" reason="too-recursive" option="inline-recursion" value="2">
  <fact name="copies" value="3"/>
</decision>
  <decision pass="inline" action="inline" callee="Fib.fib" site="0033" method="Fib.fib" bci="3" inlinedAt="5 5" reason="too-recursive" option="inline-recursion" value="2">
  <fact name="copies" value="3"/>
</decision>
  <decision pass="inline" action="inline" callee="Fib.fib" site="0035" method="Fib.fib" bci="5" inlinedAt="5 5" reason="too-recursive" option="inline-recursion" value="2">
  <fact name="copies" value="3"/>
</decision>
  <decision number="8" pass="dead-code" action="drop-states" site="0000" method="Fib.fib" bci="0" inlinedAt="" reason="no-guard-uses-them" option="dead-code" value="true">
  <fact name="states" value="29"/>
</decision>
  <decision number="9" pass="merge-blocks" action="merge" site="0000" method="Fib.fib" bci="0" inlinedAt="" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="10" pass="merge-blocks" action="merge" site="0003" method="Fib.fib" bci="3" inlinedAt="" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="11" pass="merge-blocks" action="merge" site="0008" method="Fib.fib" bci="0" inlinedAt="3" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="12" pass="merge-blocks" action="merge" site="000b" method="Fib.fib" bci="3" inlinedAt="3" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="13" pass="merge-blocks" action="merge" site="0018" method="Fib.fib" bci="0" inlinedAt="3 3" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="14" pass="merge-blocks" action="merge" site="001f" method="Fib.fib" bci="7" inlinedAt="3 3" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="15" pass="merge-blocks" action="merge" site="000d" method="Fib.fib" bci="5" inlinedAt="3" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="16" pass="merge-blocks" action="merge" site="0020" method="Fib.fib" bci="0" inlinedAt="3 5" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="17" pass="merge-blocks" action="merge" site="0027" method="Fib.fib" bci="7" inlinedAt="3 5" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="18" pass="merge-blocks" action="merge" site="000f" method="Fib.fib" bci="7" inlinedAt="3" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="19" pass="merge-blocks" action="merge" site="0005" method="Fib.fib" bci="5" inlinedAt="" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="20" pass="merge-blocks" action="merge" site="0010" method="Fib.fib" bci="0" inlinedAt="5" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="21" pass="merge-blocks" action="merge" site="0013" method="Fib.fib" bci="3" inlinedAt="5" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="22" pass="merge-blocks" action="merge" site="0028" method="Fib.fib" bci="0" inlinedAt="5 3" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="23" pass="merge-blocks" action="merge" site="002f" method="Fib.fib" bci="7" inlinedAt="5 3" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="24" pass="merge-blocks" action="merge" site="0015" method="Fib.fib" bci="5" inlinedAt="5" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="25" pass="merge-blocks" action="merge" site="0030" method="Fib.fib" bci="0" inlinedAt="5 5" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="26" pass="merge-blocks" action="merge" site="0037" method="Fib.fib" bci="7" inlinedAt="5 5" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="27" pass="merge-blocks" action="merge" site="0017" method="Fib.fib" bci="7" inlinedAt="5" reason="only-way-in" option="merge-blocks" value="true"/>
</decisions>
<result is="identical" hash="b4302a0b843afb04263daed04cb1953a"/>
</recompilation>
<end/>
</jitDump>
