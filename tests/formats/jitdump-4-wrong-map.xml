<?xml version="1.0" encoding="UTF-8"?>
<jitDump version="4">
<event kind="abort" signal="SIGABRT" threadKind="application" thread="21912" pc="0x7f260bf63421" address="0x7f2607e00018" cause="bad reference" phase="body" method="List.append">
  <badReference problem="wrong-map" verified="true">
  <leftOut frame="0" method="List.append" bci="0" source="list.bc:16" tier="hot" body="0" bodyOf="main" offset="0x2c7" site="0017" safepoint="0x2c8" slot="48"/>
  <holder kind="access"/>
  <metIn frame="0" method="List.append" bci="1" source="list.bc:17" tier="hot" body="0" bodyOf="main" offset="0xe1" site="0018"/>
  <says>the stack map of body 0 (main, hot) leaves out slot 48 at safepoint 0x2c8, in List.append (list.bc:16)</says>
  <says>so the collector did not update that reference, which then turned up in an access by frame 0, List.append (list.bc:17) [body 0, hot]</says>
</badReference>
</event>
<vm build="0.1.0+efc86b3b408e56c3 cranelift-0.135.11 libraries-0a8bf053" target="x86_64" cpu="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx_vnni has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" pid="21912" time="2027-01-01T00:00:35+0000" program="list.bc"/>
<registers>
  <register name="r8" value="0x00007f262bffbdb0"/>
  <register name="r9" value="0x000055b57755af98"/>
  <register name="r10" value="0x0000000000000001"/>
  <register name="r11" value="0x0000000000000206"/>
  <register name="r12" value="0x0000000000000000"/>
  <register name="r13" value="0x0000000000061a80"/>
  <register name="r14" value="0x0000000000000000"/>
  <register name="r15" value="0x00007f260bf62328"/>
  <register name="rdi" value="0x00000000fc000010"/>
  <register name="rsi" value="0x000055b58fbe9e70"/>
  <register name="rbp" value="0x00007f262bffbfa0"/>
  <register name="rbx" value="0x0000000000000001"/>
  <register name="rdx" value="0x00007f250be00000"/>
  <register name="rax" value="0x0000000000210000"/>
  <register name="rcx" value="0x00000000fc000010"/>
  <register name="rsp" value="0x00007f262bffbf70"/>
  <register name="rip" value="0x00007f260bf63421"/>
  <register name="eflags" value="0x0000000000010202"/>
</registers>
<stack depth="3">
  <frame kind="inlined" method="List.append" bci="1" source="list.bc:17" tier="hot" body="0" offset="0xe1" site="0018"/>
  <frame kind="inlined" method="List.serve" bci="2" source="list.bc:57" tier="hot" body="0" offset="0xe1" site="0007"/>
  <frame kind="compiled" method="main" bci="0" source="list.bc:68" tier="hot" body="0" offset="0xe1" site="0000"/>
</stack>
<codeAtPc body="0" offset="0xe1" site="0018" method="List.append" bci="1" bytecode="last = struct.get List.last, list">   @0017     a4  mov [rdx-0x29f0], ecx
   @0017     aa  mov rcx, [rdx-0x29f8]
   @0017     b1  mov edx, eax
   @0017     b3  mov dword ptr [rcx+rdx], 1
   @0017     ba  mov ecx, 0x40000000
   @0017     bf  mov rdx, [rcx-0x29f8]
   @0017     c6  add rbx, 1
   @0017     cd  mov ecx, eax
   @0017     cf  mov [rdx+rcx+4], rbx
   @0017     d4  mov dword ptr [rdx+rcx+0xc], 0
   @0018     dc  mov ecx, [rsp]
   @0018     df  mov edi, ecx
=&gt; @0018     e1  mov esi, [rdx+rdi+8]
   @0018     e5  mov [rdx+rdi+8], eax
   @0019     e9  lea edi, [rcx+8]
   @0019     ec  shr edi, 8
   @0019     ef  movzx r8, byte ptr [rdx+rdi-0x1000000]
   @0019     f8  cmp eax, 0x8000000
   @0019     fd  setb cl
   @0019    100  or r8d, ecx
   @0019    103  mov [rdx+rdi-0x1000000], r8b
   @001b    10b  test esi, esi
   @001b    10d  je 0x143
   @001c    113  mov edx, 0x40000000
   @001c    118  mov rdx, [rdx-0x29f8]
</codeAtPc>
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
<log now="15449781" missing="0">
  <entry time="1348661" kind="queued" method="main" index="4" source="list.bc:68"/>
  <entry time="1473897" kind="compiling" method="main" index="4" source="list.bc:68" thread="21914" level="hot" compilation="1"/>
  <entry time="15087922" kind="installed" method="main" index="4" source="list.bc:68" body="0" thread="21914" level="hot" size="717" guards="0">
  <inlined method="List.serve"/>
  <inlined method="List.sum"/>
  <inlined method="List.append"/>
  <inlined method="List.removeFirst"/>
</entry>
  <collections missing="0">
  <collection number="1" time="15129204" kind="young" pause="12248" before="0" after="0"/>
  <collection number="2" time="15157146" kind="full" pause="8973" before="0" after="0"/>
  <collection number="3" time="15177866" kind="young" pause="8663" before="12" after="0"/>
  <collection number="4" time="15186809" kind="full" pause="8413" before="0" after="0"/>
</collections>
</log>
<request method="main" level="hot" hooks="false" architecture="x86_64" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx_vnni has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="1">
  <options snapshot="0"/>
  <unit index="4" method="main" traced="false"/>
  <unit index="3" method="List.serve" traced="false"/>
  <unit index="2" method="List.sum" traced="false"/>
  <unit index="0" method="List.append" traced="false" miscompile="stack-map"/>
  <unit index="1" method="List.removeFirst" traced="false"/>
  <numbering methods="0 1 2 3 4 5" signatures="0 1 2 3" globals="" tables="" tags="" data="" elements="" classes="0 1"/>
  <bytecode>version 3
type sig0(ref List, i64)
type sig1(ref List) -&gt; i64
type sig2(i64) -&gt; i64, ref List
type sig3(i64)
struct Node(const value: i64, next: ref Node)
struct List(first: ref Node, last: ref Node)
method List.append(list: ref List, value: i64)
    local node: ref Node, last: ref Node, empty: i32
    node = struct.new Node, value, null
    last = struct.get List.last, list
    struct.set List.last, list, node
    empty = ref.is_null last
    br_if empty, only
    struct.set Node.next, last, node
    ret
only:
    struct.set List.first, list, node
    ret
method List.removeFirst(list: ref List) -&gt; i64
    local first: ref Node, second: ref Node, empty: i32, value: i64
    first = struct.get List.first, list
    second = struct.get Node.next, first
    struct.set List.first, list, second
    struct.set Node.next, first, null
    empty = ref.is_null second
    br_unless empty, done
    struct.set List.last, list, null
done:
    value = struct.get Node.value, first
    ret value
method List.sum(list: ref List) -&gt; i64
    local sum: i64, node: ref Node, ended: i32, value: i64
    node = struct.get List.first, list
next:
    ended = ref.is_null node
    br_if ended, done
    value = struct.get Node.value, node
    sum = add sum, value
    node = struct.get Node.next, node
    br next
done:
    ret sum
method List.serve(count: i64) -&gt; i64, ref List
    local number: i64, served: i64, list: ref List, full: i32, value: i64, more: i32
    list = struct.new List, null, null
next:
    number = add number, 1
    call List.append(list, number)
    full = gt number, 1000
    br_unless full, go_on
    value = call List.removeFirst(list)
    served = add served, value
go_on:
    more = lt number, count
    br_if more, next
    ret served, list
method main(count: i64)
    local served: i64, list: ref List, waiting: i64
    served, list = call List.serve(count)
    call print_i64(served)
    waiting = call List.sum(list)
    call print_i64(waiting)
    ret
import print_i64(i64) from reprise print_i64
</bytecode>
  <body number="0" size="717" hash="02a5f6b19878ca158f0792121b2556e6" mapsHash="228ddeb06cf36540" aot="false" remote="false">554889e54883ec3048895c24104c896424184c896c24204c897424284989f5b9000000408b8110d6ffff8b8914d6ffff8d500c3bd10f875d0200008d480cba00000040898a10d6ffff488b8a08d6ffff8bd0c7041109000000b900000040488b8908d6ffff4533e48bd0c744110400000000c7441108000000008904244833db4989deb9000000408b8110d6ffff8b9114d6ffff8d48103bca0f8713020000ba00000040898a10d6ffff488b8a08d6ffff8bd0c7041101000000b900000040488b9108d6ffff4881c3010000008bc848895c0a04c7440a0c000000008b0c248bf98b743a0889443a088d7908c1ef084c0fb6843a000000ff3d000000080f92c1440bc14488843a000000ff85f60f8430000000ba00000040488b9208d6ffff8bfe89443a0c8d460cc1e808480fb6b402000000ff0bf14088b402000000ffe92e0000008b3424ba00000040488b9208d6ffff8bfe89443a048d4604c1e808480fb6b402000000ff0bf14088b402000000ff4881fbe80300000f8f0b0000004c89e84c89f6e991000000448b0c24be00000040488bbe08d6ffff418bf1448b443704458bd0468b44170c44894437044181c10400000041c1e9084a0fb6b40f000000ff4181f800000008410f92c3410bf34288b40f000000ff42c744170c000000004585c00f85190000008b0424b900000040488b8908d6ffff8bc0c744010800000000b800000040488b8008d6ffff4c89f64a037410044c89e8483bd80f8d0b0000004989c54989f6e955feffffbb00000040488b83c00c00fd4889dfffd08b0c24488b8308d6ffff8bc98b4c08044833f685c90f84130000008bc9488b5408048b4c080c4803f2e9e5ffffffbf00000040488b87c00c00fdffd0488b5c24104c8b6424184c8b6c24204c8b7424284883c4304889ec5dc3bf00000040488b87c00900fdbe0900000033d2ffd0e9a7fdffffbf00000040488b87c00900fdbe010000004c89e2ffd0e9edfdffff</body>
</request>
<sources request="1">
  <file name="list.bc"/>
  <place function="main" file="0" line="68"/>
  <place function="main" file="0" line="69"/>
  <place function="main" file="0" line="70"/>
  <place function="main" file="0" line="71"/>
  <place function="List.serve" file="0" line="54"/>
  <place function="List.serve" file="0" line="56"/>
  <place function="List.serve" file="0" line="57"/>
  <place function="List.serve" file="0" line="58"/>
  <place function="List.serve" file="0" line="59"/>
  <place function="List.serve" file="0" line="60"/>
  <place function="List.serve" file="0" line="61"/>
  <place function="List.serve" file="0" line="63"/>
  <place function="List.serve" file="0" line="64"/>
  <place function="List.serve" file="0" line="65"/>
  <place function="List.sum" file="0" line="40"/>
  <place function="List.sum" file="0" line="42"/>
  <place function="List.sum" file="0" line="43"/>
  <place function="List.sum" file="0" line="44"/>
  <place function="List.sum" file="0" line="45"/>
  <place function="List.sum" file="0" line="46"/>
  <place function="List.sum" file="0" line="47"/>
  <place function="List.sum" file="0" line="49"/>
  <place function="List.append" file="0" line="16"/>
  <place function="List.append" file="0" line="17"/>
  <place function="List.append" file="0" line="18"/>
  <place function="List.append" file="0" line="19"/>
  <place function="List.append" file="0" line="20"/>
  <place function="List.append" file="0" line="21"/>
  <place function="List.append" file="0" line="22"/>
  <place function="List.append" file="0" line="24"/>
  <place function="List.removeFirst" file="0" line="27"/>
  <place function="List.removeFirst" file="0" line="28"/>
  <place function="List.removeFirst" file="0" line="29"/>
  <place function="List.removeFirst" file="0" line="30"/>
  <place function="List.removeFirst" file="0" line="31"/>
  <place function="List.removeFirst" file="0" line="32"/>
  <place function="List.removeFirst" file="0" line="33"/>
  <place function="List.removeFirst" file="0" line="35"/>
  <place function="List.removeFirst" file="0" line="36"/>
  <lines unit="0">0 1 2 3 3</lines>
  <lines unit="1">4 5 6 7 8 9 10 11 12 13</lines>
  <lines unit="2">14 15 16 17 18 19 20 21</lines>
  <lines unit="3">22 23 24 25 26 27 28 29 29</lines>
  <lines unit="4">30 31 32 33 34 35 36 37 38</lines>
</sources>
<recompilation request="1" method="main" level="hot" profiling="false" aot="false">
<pass name="bytecode">method main(count: i64)
    local served: i64, list: ref List, waiting: i64
@0000    0    served, list = call List.serve(count)
@0001    1    call print_i64(served)
@0002    2    waiting = call List.sum(list)
@0003    3    call print_i64(waiting)
@0004    4    ret
</pass>
<pass name="plan">@0000 #1 egraph in main at 0: opt-level (opt-level=speed)
@0000 #2 inline List.serve in main at 0: tiny (size 10, calls 0; inline-tiny=12)
@0001 declined inline print_i64 in main at 1: host-function (inline=true)
@0002 #3 inline List.sum in main at 2: tiny (size 8, calls 0; inline-tiny=12)
@0003 declined inline print_i64 in main at 3: host-function (inline=true)
@0007 #4 inline List.append in List.serve at 2: tiny (size 9, calls 0; inline-tiny=12)
@000a #5 inline List.removeFirst in List.serve at 5: tiny (size 9, calls 0; inline-tiny=12)
@0000 #6 drop-states in main at 0: no-guard-uses-them (states 18; dead-code=true)
@0000 #7 merge in main at 0: only-way-in (merge-blocks=true)
@0000 #8 merge in main at 0: only-way-in (merge-blocks=true)
@0005 #9 merge in List.serve at 0: only-way-in (merge-blocks=true)
@0007 #10 merge in List.serve at 2: only-way-in (merge-blocks=true)
@0017 #11 merge in List.append at 0: only-way-in (merge-blocks=true)
@000a #12 merge in List.serve at 5: only-way-in (merge-blocks=true)
@0020 #13 merge in List.removeFirst at 0: only-way-in (merge-blocks=true)
@0028 #14 merge in List.removeFirst at 8: only-way-in (merge-blocks=true)
@000e #15 merge in List.serve at 9: only-way-in (merge-blocks=true)
@0002 #16 merge in main at 2: only-way-in (merge-blocks=true)
@000f #17 merge in List.sum at 0: only-way-in (merge-blocks=true)
@0016 #18 merge in List.sum at 7: only-way-in (merge-blocks=true)
</pass>
<decisions>
  <decision number="1" pass="egraph" action="egraph" site="0000" method="main" bci="0" reason="opt-level" option="opt-level" value="speed"/>
  <decision number="2" pass="inline" action="inline" callee="List.serve" site="0000" method="main" bci="0" reason="tiny" option="inline-tiny" value="12">
  <fact name="size" value="10"/>
  <fact name="calls" value="0"/>
</decision>
  <decision pass="inline" action="inline" callee="print_i64" site="0001" method="main" bci="1" reason="host-function" option="inline" value="true"/>
  <decision number="3" pass="inline" action="inline" callee="List.sum" site="0002" method="main" bci="2" reason="tiny" option="inline-tiny" value="12">
  <fact name="size" value="8"/>
  <fact name="calls" value="0"/>
</decision>
  <decision pass="inline" action="inline" callee="print_i64" site="0003" method="main" bci="3" reason="host-function" option="inline" value="true"/>
  <decision number="4" pass="inline" action="inline" callee="List.append" site="0007" method="List.serve" bci="2" reason="tiny" option="inline-tiny" value="12">
  <fact name="size" value="9"/>
  <fact name="calls" value="0"/>
</decision>
  <decision number="5" pass="inline" action="inline" callee="List.removeFirst" site="000a" method="List.serve" bci="5" reason="tiny" option="inline-tiny" value="12">
  <fact name="size" value="9"/>
  <fact name="calls" value="0"/>
</decision>
  <decision number="6" pass="dead-code" action="drop-states" site="0000" method="main" bci="0" reason="no-guard-uses-them" option="dead-code" value="true">
  <fact name="states" value="18"/>
</decision>
  <decision number="7" pass="merge-blocks" action="merge" site="0000" method="main" bci="0" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="8" pass="merge-blocks" action="merge" site="0000" method="main" bci="0" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="9" pass="merge-blocks" action="merge" site="0005" method="List.serve" bci="0" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="10" pass="merge-blocks" action="merge" site="0007" method="List.serve" bci="2" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="11" pass="merge-blocks" action="merge" site="0017" method="List.append" bci="0" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="12" pass="merge-blocks" action="merge" site="000a" method="List.serve" bci="5" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="13" pass="merge-blocks" action="merge" site="0020" method="List.removeFirst" bci="0" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="14" pass="merge-blocks" action="merge" site="0028" method="List.removeFirst" bci="8" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="15" pass="merge-blocks" action="merge" site="000e" method="List.serve" bci="9" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="16" pass="merge-blocks" action="merge" site="0002" method="main" bci="2" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="17" pass="merge-blocks" action="merge" site="000f" method="List.sum" bci="0" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="18" pass="merge-blocks" action="merge" site="0016" method="List.sum" bci="7" reason="only-way-in" option="merge-blocks" value="true"/>
</decisions>
<pass name="inlined">; inlined at @0000
method List.serve(count: i64) -&gt; i64, ref List
    local number: i64, served: i64, list: ref List, full: i32, value: i64, more: i32
@0005    0    list = struct.new List, null, null
next:
@0006    1    number = add number, 1
@0007    2    call List.append(list, number)
@0008    3    full = gt number, 1000
@0009    4    br_unless full, go_on
@000a    5    value = call List.removeFirst(list)
@000b    6    served = add served, value
go_on:
@000c    7    more = lt number, count
@000d    8    br_if more, next
@000e    9    ret served, list
; inlined at @0002
method List.sum(list: ref List) -&gt; i64
    local sum: i64, node: ref Node, ended: i32, value: i64
@000f    0    node = struct.get List.first, list
next:
@0010    1    ended = ref.is_null node
@0011    2    br_if ended, done
@0012    3    value = struct.get Node.value, node
@0013    4    sum = add sum, value
@0014    5    node = struct.get Node.next, node
@0015    6    br next
done:
@0016    7    ret sum
; inlined at @0007
method List.append(list: ref List, value: i64)
    local node: ref Node, last: ref Node, empty: i32
@0017    0    node = struct.new Node, value, null
@0018    1    last = struct.get List.last, list
@0019    2    struct.set List.last, list, node
@001a    3    empty = ref.is_null last
@001b    4    br_if empty, only
@001c    5    struct.set Node.next, last, node
@001d    6    ret
only:
@001e    7    struct.set List.first, list, node
@001f    8    ret
; inlined at @000a
method List.removeFirst(list: ref List) -&gt; i64
    local first: ref Node, second: ref Node, empty: i32, value: i64
@0020    0    first = struct.get List.first, list
@0021    1    second = struct.get Node.next, first
@0022    2    struct.set List.first, list, second
@0023    3    struct.set Node.next, first, null
@0024    4    empty = ref.is_null second
@0025    5    br_unless empty, done
@0026    6    struct.set List.last, list, null
done:
@0027    7    value = struct.get Node.value, first
@0028    8    ret value
</pass>
<pass name="disassembly">           0  push rbp
           1  mov rbp, rsp
           4  sub rsp, 0x30
           8  mov [rsp+0x10], rbx
           d  mov [rsp+0x18], r12
          12  mov [rsp+0x20], r13
          17  mov [rsp+0x28], r14
          1c  mov r13, rsi
@0005     1f  mov ecx, 0x40000000
@0005     24  mov eax, [rcx-0x29f0]
@0005     2a  mov ecx, [rcx-0x29ec]
@0005     30  lea edx, [rax+0xc]
@0005     33  cmp edx, ecx
@0005     35  ja 0x298
@0005     3b  lea ecx, [rax+0xc]
@0005     3e  mov edx, 0x40000000
@0005     43  mov [rdx-0x29f0], ecx
@0005     49  mov rcx, [rdx-0x29f8]
@0005     50  mov edx, eax
@0005     52  mov dword ptr [rcx+rdx], 9
@0005     59  mov ecx, 0x40000000
@0005     5e  mov rcx, [rcx-0x29f8]
@0005     65  xor r12d, r12d
@0005     68  mov edx, eax
@0005     6a  mov dword ptr [rcx+rdx+4], 0
@0005     72  mov dword ptr [rcx+rdx+8], 0
@0005     7a  mov [rsp], eax
@0005     7d  xor rbx, rbx
@0005     80  mov r14, rbx
@0017     83  mov ecx, 0x40000000
@0017     88  mov eax, [rcx-0x29f0]
@0017     8e  mov edx, [rcx-0x29ec]
@0017     94  lea ecx, [rax+0x10]
@0017     97  cmp ecx, edx
@0017     99  ja 0x2b2
@0017     9f  mov edx, 0x40000000
@0017     a4  mov [rdx-0x29f0], ecx
@0017     aa  mov rcx, [rdx-0x29f8]
@0017     b1  mov edx, eax
@0017     b3  mov dword ptr [rcx+rdx], 1
@0017     ba  mov ecx, 0x40000000
@0017     bf  mov rdx, [rcx-0x29f8]
@0017     c6  add rbx, 1
@0017     cd  mov ecx, eax
@0017     cf  mov [rdx+rcx+4], rbx
@0017     d4  mov dword ptr [rdx+rcx+0xc], 0
@0018     dc  mov ecx, [rsp]
@0018     df  mov edi, ecx
@0018     e1  mov esi, [rdx+rdi+8]
@0018     e5  mov [rdx+rdi+8], eax
@0019     e9  lea edi, [rcx+8]
@0019     ec  shr edi, 8
@0019     ef  movzx r8, byte ptr [rdx+rdi-0x1000000]
@0019     f8  cmp eax, 0x8000000
@0019     fd  setb cl
@0019    100  or r8d, ecx
@0019    103  mov [rdx+rdi-0x1000000], r8b
@001b    10b  test esi, esi
@001b    10d  je 0x143
@001c    113  mov edx, 0x40000000
@001c    118  mov rdx, [rdx-0x29f8]
@001c    11f  mov edi, esi
@001c    121  mov [rdx+rdi+0xc], eax
@001c    125  lea eax, [rsi+0xc]
@001c    128  shr eax, 8
@001c    12b  movzx rsi, byte ptr [rdx+rax-0x1000000]
@001c    134  or esi, ecx
@001c    136  mov [rdx+rax-0x1000000], sil
@001d    13e  jmp 0x171
@001e    143  mov esi, [rsp]
@001e    146  mov edx, 0x40000000
@001e    14b  mov rdx, [rdx-0x29f8]
@001e    152  mov edi, esi
@001e    154  mov [rdx+rdi+4], eax
@001e    158  lea eax, [rsi+4]
@001e    15b  shr eax, 8
@001e    15e  movzx rsi, byte ptr [rdx+rax-0x1000000]
@001e    167  or esi, ecx
@001e    169  mov [rdx+rax-0x1000000], sil
@0009    171  cmp rbx, 0x3e8
@0009    178  jg 0x189
@0020    17e  mov rax, r13
@0020    181  mov rsi, r14
@0020    184  jmp 0x21a
@0020    189  mov r9d, [rsp]
@0020    18d  mov esi, 0x40000000
@0020    192  mov rdi, [rsi-0x29f8]
@0020    199  mov esi, r9d
@0020    19c  mov r8d, [rdi+rsi+4]
@0021    1a1  mov r10d, r8d
@0021    1a4  mov r8d, [rdi+r10+0xc]
@0022    1a9  mov [rdi+rsi+4], r8d
@0022    1ae  add r9d, 4
@0022    1b5  shr r9d, 8
@0022    1b9  movzx rsi, byte ptr [rdi+r9-0x1000000]
@0022    1c2  cmp r8d, 0x8000000
@0022    1c9  setb r11b
@0022    1cd  or esi, r11d
@0022    1d0  mov [rdi+r9-0x1000000], sil
@0023    1d8  mov dword ptr [rdi+r10+0xc], 0
@0025    1e1  test r8d, r8d
@0025    1e4  jne 0x203
@0026    1ea  mov eax, [rsp]
@0026    1ed  mov ecx, 0x40000000
@0026    1f2  mov rcx, [rcx-0x29f8]
@0026    1f9  mov eax, eax
@0026    1fb  mov dword ptr [rcx+rax+8], 0
@0027    203  mov eax, 0x40000000
@0027    208  mov rax, [rax-0x29f8]
@0027    20f  mov rsi, r14
@0027    212  add rsi, [rax+r10+4]
@000b    217  mov rax, r13
@000d    21a  cmp rbx, rax
@000d    21d  jge 0x22e
@0001    223  mov r13, rax
@0001    226  mov r14, rsi
@0001    229  jmp 0x83
@0001    22e  mov ebx, 0x40000000
@0001    233  mov rax, [rbx-0x2fff340]
@0001    23a  mov rdi, rbx
@0001    23d  call rax
@000f    23f  mov ecx, [rsp]
@000f    242  mov rax, [rbx-0x29f8]
@000f    249  mov ecx, ecx
@000f    24b  mov ecx, [rax+rcx+4]
@000f    24f  xor rsi, rsi
@0011    252  test ecx, ecx
@0011    254  je 0x26d
@0012    25a  mov ecx, ecx
@0012    25c  mov rdx, [rax+rcx+4]
@0014    261  mov ecx, [rax+rcx+0xc]
@0013    265  add rsi, rdx
@0015    268  jmp 0x252
@0003    26d  mov edi, 0x40000000
@0003    272  mov rax, [rdi-0x2fff340]
@0003    279  call rax
@0004    27b  mov rbx, [rsp+0x10]
@0004    280  mov r12, [rsp+0x18]
@0004    285  mov r13, [rsp+0x20]
@0004    28a  mov r14, [rsp+0x28]
@0004    28f  add rsp, 0x30
@0004    293  mov rsp, rbp
@0004    296  pop rbp
@0004    297  ret
@0005    298  mov edi, 0x40000000
@0005    29d  mov rax, [rdi-0x2fff640]
@0005    2a4  mov esi, 9
@0005    2a9  xor edx, edx
@0005    2ab  call rax
@0005    2ad  jmp 0x59
@0017    2b2  mov edi, 0x40000000
@0017    2b7  mov rax, [rdi-0x2fff640]
@0017    2be  mov esi, 1
@0017    2c3  mov rdx, r12
@0017    2c6  call rax
@0017    2c8  jmp 0xba
</pass>
<pass name="stack-maps">slot 48: list.7
@0001 safepoint 0x23f: 48
@0017 safepoint 0x2c8: none
</pass>
<result is="identical" hash="02a5f6b19878ca158f0792121b2556e6"/>
</recompilation>
<end/>
</jitDump>
