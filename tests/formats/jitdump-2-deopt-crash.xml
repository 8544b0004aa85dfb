<?xml version="1.0" encoding="UTF-8"?>
<jitDump version="2">
<event kind="gpf" signal="SIGSEGV" threadKind="application" thread="19760" pc="0x5628c4f01e81" address="0x8" phase="deopt" method="Shop.price"/>
<vm build="0.1.0+6b2aadfcc2700fc9 cranelift-0.135.11" cpu="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" pid="19760" time="2026-12-26T12:40:28+0000" program="programs/surprise.bc"/>
<registers>
  <register name="r8" value="0x00005628c5768f60"/>
  <register name="r9" value="0x0000000000000190"/>
  <register name="r10" value="0x0000000f00000004"/>
  <register name="r11" value="0x0000000000000246"/>
  <register name="r12" value="0x0000000000000002"/>
  <register name="r13" value="0x00007f3cb4400000"/>
  <register name="r14" value="0x00007f3ca13fc038"/>
  <register name="r15" value="0x0000000000000001"/>
  <register name="rdi" value="0x0000000000000008"/>
  <register name="rsi" value="0x00005628c4343144"/>
  <register name="rbp" value="0x00007f3ca13fb800"/>
  <register name="rbx" value="0x00007f3cb4400000"/>
  <register name="rdx" value="0x00005628d6e2dae0"/>
  <register name="rax" value="0x0000000000000008"/>
  <register name="rcx" value="0x00005628c4ef6b00"/>
  <register name="rsp" value="0x00007f3ca13fb470"/>
  <register name="rip" value="0x00005628c4f01e81"/>
  <register name="eflags" value="0x0000000000010206"/>
</registers>
<stack depth="5">
  <frame kind="deopt" method="vm.deopt" tier="deopt"/>
  <frame kind="inlined" method="Shop.price" bci="3" source="programs/surprise.bc:13" tier="hot" body="1" offset="0xc3" site="0010"/>
  <frame kind="inlined" method="Shop.order" bci="1" source="programs/surprise.bc:28" tier="hot" body="1" offset="0xc3" site="000a"/>
  <frame kind="osr" method="Shop.takings" bci="3" source="programs/surprise.bc:38" tier="hot" body="1" offset="0xc3" site="0003"/>
  <frame kind="interpreted" method="main" bci="0" source="programs/surprise.bc:46" tier="interp"/>
</stack>
<codeAtPc body="1" offset="0xc2" site="0010" method="Shop.price" bci="3" bytecode="rate = div quantity, 20">   @0008     83  pop rbp
   @0008     84  ret
   @0010     85  mov rax, r10
   @0010     88  mov [rdi-0x2770], rcx
   @0010     8f  mov [rdi-0x2768], rsi
   @0010     96  mov [rdi-0x2760], rax
   @0010     9d  mov [rdi-0x2758], r8
   @0010     a4  mov [rdi-0x2750], rdx
   @0010     ab  imul rax, rdx, 0xc7
   @0010     b2  mov [rdi-0x2748], rax
   @0010     b9  mov rax, [rdi-0x2fffe20]
   @0010     c0  xor esi, esi
=&gt; @0010     c2  call rax
   @0003     c4  mov rsp, rbp
   @0003     c7  pop rbp
   @0003     c8  ret
             c9  .bytes [00, 00, 00, 00, 00, 00, 00]
             d0  .bytes [90, 01, 00, 00, 00, 00, 00, 00]
</codeAtPc>
<nativeCodeAtPc module="vm" offset="0xda7e81">=&gt;            0  mov byte ptr [rdi], 0
              3  pop rax
              4  ret
              5  int3
</nativeCodeAtPc>
<defaults>
  <option name="opt-level" value="speed"/>
  <option name="regalloc" value="backtracking"/>
  <option name="licm" value="true"/>
  <option name="count-operations" value="false"/>
  <option name="verify" value="false"/>
  <option name="transform-limit" value="4294967295"/>
  <option name="frugal-live" value="64"/>
  <option name="frugal-depth" value="128"/>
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
  <option name="guard-targets" value="true"/>
  <option name="inline" value="true"/>
  <option name="prune" value="true"/>
  <option name="stress-guards" value="true"/>
  <option name="fold" value="true"/>
  <option name="short-copies" value="true"/>
  <option name="forward" value="true"/>
  <option name="dead-code" value="true"/>
  <option name="merge-blocks" value="true"/>
  <option name="move-away" value="true"/>
  <option name="order-blocks" value="true"/>
</defaults>
<request method="Shop.takings" level="hot" osr="1" hooks="false" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="1">
  <options snapshot="1"/>
  <unit index="2" method="Shop.takings" traced="false">1 1920 0</unit>
  <unit index="1" method="Shop.order" traced="false">1920</unit>
  <unit index="0" method="Shop.price" traced="false">1920 1920 0</unit>
  <numbering methods="0 1 2" signatures="0 1" globals="" tables="" data="" elements=""/>
  <bytecode>version 2
type sig0(i64, i64) -&gt; i64
type sig1(i64) -&gt; i64
method Shop.price(quantity: i64, unit: i64) -&gt; i64
    local price: i64, large: i32, rate: i64, capped: i32, discount: i64, odd: i64
    price = mul quantity, unit
    large = ge quantity, 100
    br_unless large, done
    rate = div quantity, 20
    capped = gt rate, 15
    rate = select capped, 15, rate
    discount = mul price, rate
    discount = add discount, 50
    discount = div discount, 100
    price = sub price, discount
    odd = rem price, 10
    price = sub price, odd
    price = add price, 500
done:
    ret price
method Shop.order(number: i64, largest: i64) -&gt; i64
    local quantity: i64, price: i64
    quantity = rem number, largest
    price = call Shop.price(quantity, 199)
    price = add price, 250
    ret price
method Shop.takings(orders: i64) -&gt; i64
    local number: i64, total: i64, half: i64, late: i32, largest: i64, price: i64, more: i32
    half = div orders, 2
next:
    late = ge number, half
    largest = select late, 400, 50
    price = call Shop.order(number, largest)
    total = add total, price
    number = add number, 1
    more = lt number, orders
    br_if more, next
    ret total
</bytecode>
  <body number="1" size="216" hash="21073f7f2c2b17ac40e94b82320ed7a3" aot="false" remote="false">554889e5488b0e488b46084889c2488b46104989c24c8b461841b9320000004889d0493bc04c0f4d0da300000048994889c64983f9ff0f850a000000ba00000000e90300000049f7f94883fa640f8d320000004881c6010000004869d2c70000004c89d0488d8410fa000000483bf10f8d0b0000004889f24989c2e999ffffff4889ec5dc34c89d048898f90d8ffff4889b798d8ffff488987a0d8ffff4c8987a8d8ffff488997b0d8ffff4869c2c7000000488987b8d8ffff488b87e00100fd33f6ffd04889ec5dc3000000000000009001000000000000</body>
</request>
<recompilation request="1" method="Shop.takings" level="hot" profiling="false" aot="false" osr="1">
<pass name="bytecode">method Shop.takings(orders: i64) -&gt; i64
    local number: i64, total: i64, half: i64, late: i32, largest: i64, price: i64, more: i32
@0000    0    half = div orders, 2
next:
@0001    1    late = ge number, half
@0002    2    largest = select late, 400, 50
@0003    3    price = call Shop.order(number, largest)
@0004    4    total = add total, price
@0005    5    number = add number, 1
@0006    6    more = lt number, orders
@0007    7    br_if more, next
@0008    8    ret total
</pass>
<pass name="plan">@0000 #1 egraph in Shop.takings at 0: opt-level (opt-level=speed)
@0003 #2 inline Shop.order in Shop.takings at 3: tiny (size 4, calls 1921; inline-tiny=12)
@000a #3 inline Shop.price in Shop.order at 1: tiny (size 6, calls 1921; inline-tiny=12)
@0010 #4 prune in Shop.price at 3: never-ran (saved 11, state 6; prune-size=4)
@0008 declined prune in Shop.takings at 8: smaller-than-guard (saved 1, state 1; prune-size=4)
@0000 #5 drop-states in Shop.takings at 0: no-guard-uses-them (states 6; dead-code=true)
@0003 #6 merge in Shop.takings at 3: only-way-in (merge-blocks=true)
@0009 #7 merge in Shop.order at 0: only-way-in (merge-blocks=true)
@000a #8 merge in Shop.order at 1: only-way-in (merge-blocks=true)
@000d #9 merge in Shop.price at 0: only-way-in (merge-blocks=true)
@001a #10 merge in Shop.price at 13: only-way-in (merge-blocks=true)
@000c #11 merge in Shop.order at 3: only-way-in (merge-blocks=true)
@0008 #12 move-away in Shop.takings at 8: never-ran (move-away=true)
@000f #13 invert in Shop.price at 2: mostly-taken (taken 1921, not-taken 0; order-blocks=true)
@0007 #14 invert in Shop.takings at 7: mostly-taken (taken 1920, not-taken 0; order-blocks=true)
</pass>
<decisions>
  <decision number="1" pass="egraph" action="egraph" site="0000" method="Shop.takings" bci="0" reason="opt-level" option="opt-level" value="speed"/>
  <decision number="2" pass="inline" action="inline" callee="Shop.order" site="0003" method="Shop.takings" bci="3" reason="tiny" option="inline-tiny" value="12">
  <fact name="size" value="4"/>
  <fact name="calls" value="1921"/>
</decision>
  <decision number="3" pass="inline" action="inline" callee="Shop.price" site="000a" method="Shop.order" bci="1" reason="tiny" option="inline-tiny" value="12">
  <fact name="size" value="6"/>
  <fact name="calls" value="1921"/>
</decision>
  <decision number="4" pass="prune" action="prune" site="0010" method="Shop.price" bci="3" reason="never-ran" option="prune-size" value="4">
  <fact name="saved" value="11"/>
  <fact name="state" value="6"/>
</decision>
  <decision pass="prune" action="prune" site="0008" method="Shop.takings" bci="8" reason="smaller-than-guard" option="prune-size" value="4">
  <fact name="saved" value="1"/>
  <fact name="state" value="1"/>
</decision>
  <decision number="5" pass="dead-code" action="drop-states" site="0000" method="Shop.takings" bci="0" reason="no-guard-uses-them" option="dead-code" value="true">
  <fact name="states" value="6"/>
</decision>
  <decision number="6" pass="merge-blocks" action="merge" site="0003" method="Shop.takings" bci="3" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="7" pass="merge-blocks" action="merge" site="0009" method="Shop.order" bci="0" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="8" pass="merge-blocks" action="merge" site="000a" method="Shop.order" bci="1" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="9" pass="merge-blocks" action="merge" site="000d" method="Shop.price" bci="0" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="10" pass="merge-blocks" action="merge" site="001a" method="Shop.price" bci="13" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="11" pass="merge-blocks" action="merge" site="000c" method="Shop.order" bci="3" reason="only-way-in" option="merge-blocks" value="true"/>
  <decision number="12" pass="move-away" action="move-away" site="0008" method="Shop.takings" bci="8" reason="never-ran" option="move-away" value="true"/>
  <decision number="13" pass="order-blocks" action="invert" site="000f" method="Shop.price" bci="2" reason="mostly-taken" option="order-blocks" value="true">
  <fact name="taken" value="1921"/>
  <fact name="not-taken" value="0"/>
</decision>
  <decision number="14" pass="order-blocks" action="invert" site="0007" method="Shop.takings" bci="7" reason="mostly-taken" option="order-blocks" value="true">
  <fact name="taken" value="1920"/>
  <fact name="not-taken" value="0"/>
</decision>
</decisions>
<pass name="inlined">; inlined at @0003
method Shop.order(number: i64, largest: i64) -&gt; i64
    local quantity: i64, price: i64
@0009    0    quantity = rem number, largest
@000a    1    price = call Shop.price(quantity, 199)
@000b    2    price = add price, 250
@000c    3    ret price
; inlined at @000a
method Shop.price(quantity: i64, unit: i64) -&gt; i64
    local price: i64, large: i32, rate: i64, capped: i32, discount: i64, odd: i64
@000d    0    price = mul quantity, unit
@000e    1    large = ge quantity, 100
@000f    2    br_unless large, done
@0010    3    rate = div quantity, 20
@0011    4    capped = gt rate, 15
@0012    5    rate = select capped, 15, rate
@0013    6    discount = mul price, rate
@0014    7    discount = add discount, 50
@0015    8    discount = div discount, 100
@0016    9    price = sub price, discount
@0017   10    odd = rem price, 10
@0018   11    price = sub price, odd
@0019   12    price = add price, 500
done:
@001a   13    ret price
</pass>
<pass name="disassembly">@0001      0  push rbp
@0001      1  mov rbp, rsp
@0001      4  mov rcx, [rsi]
@0001      7  mov rax, [rsi+8]
@0001      b  mov rdx, rax
@0001      e  mov rax, [rsi+0x10]
@0001     12  mov r10, rax
@0001     15  mov r8, [rsi+0x18]
@0009     19  mov r9d, 0x32
@0009     1f  mov rax, rdx
@0009     22  cmp rax, r8
@0009     25  cmovge r9, [0xd0]
@0009     2d  cqo
@0009     2f  mov rsi, rax
@0009     32  cmp r9, 0xffffffffffffffff
@0009     36  jne 0x46
@0009     3c  mov edx, 0
@0009     41  jmp 0x49
@0009     46  idiv r9
@000f     49  cmp rdx, 0x64
@000f     4d  jge 0x85
@0004     53  add rsi, 1
@0004     5a  imul rdx, 0xc7
@0004     61  mov rax, r10
@0004     64  lea rax, [rax+rdx+0xfa]
@0007     6c  cmp rsi, rcx
@0007     6f  jge 0x80
@0008     75  mov rdx, rsi
@0008     78  mov r10, rax
@0008     7b  jmp 0x19
@0008     80  mov rsp, rbp
@0008     83  pop rbp
@0008     84  ret
@0010     85  mov rax, r10
@0010     88  mov [rdi-0x2770], rcx
@0010     8f  mov [rdi-0x2768], rsi
@0010     96  mov [rdi-0x2760], rax
@0010     9d  mov [rdi-0x2758], r8
@0010     a4  mov [rdi-0x2750], rdx
@0010     ab  imul rax, rdx, 0xc7
@0010     b2  mov [rdi-0x2748], rax
@0010     b9  mov rax, [rdi-0x2fffe20]
@0010     c0  xor esi, esi
@0010     c2  call rax
@0003     c4  mov rsp, rbp
@0003     c7  pop rbp
@0003     c8  ret
          c9  .bytes [00, 00, 00, 00, 00, 00, 00]
          d0  .bytes [90, 01, 00, 00, 00, 00, 00, 00]
</pass>
<result is="identical" hash="21073f7f2c2b17ac40e94b82320ed7a3"/>
</recompilation>
<end/>
</jitDump>
