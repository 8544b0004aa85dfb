<?xml version="1.0" encoding="UTF-8"?>
<jitDump version="6">
<event kind="gpf" signal="SIGSEGV" threadKind="application" thread="112" pc="0xffff9ff6b6e0" address="0x8" phase="body" method="Shop.price"/>
<vm build="0.1.0+82b292b49b9c4c20 cranelift-0.135.11 libraries-0f8705d8" target="aarch64" cpu="has_lse has_fp16 has_dotprod" pid="112" time="2027-01-02T07:59:39+0000" program="programs/surprise.bc" modified="1798860376"/>
<registers>
  <register name="x0" value="0xfffffffffd000000"/>
  <register name="x1" value="0x0000000000000000"/>
  <register name="x2" value="0x0000000000000008"/>
  <register name="x3" value="0x000000000000002e"/>
  <register name="x4" value="0x00000000000000c7"/>
  <register name="x5" value="0x00000000000022fb"/>
  <register name="x6" value="0x0000000000000000"/>
  <register name="x7" value="0x0000000000000000"/>
  <register name="x8" value="0x0000ffffcfffc100"/>
  <register name="x9" value="0x0000ffff9ff6b680"/>
  <register name="x10" value="0x0000aaaaac14ec18"/>
  <register name="x11" value="0x000000000000002e"/>
  <register name="x12" value="0x0000000000000000"/>
  <register name="x13" value="0x0000000000000000"/>
  <register name="x14" value="0x0000000000000001"/>
  <register name="x15" value="0x00000000000000c7"/>
  <register name="x16" value="0x000000003fffd000"/>
  <register name="x17" value="0x0000000000000000"/>
  <register name="x18" value="0x0000000000082000"/>
  <register name="x19" value="0x0000ffffcfffb2f0"/>
  <register name="x20" value="0x0000000040000000"/>
  <register name="x21" value="0x0000ffffcfffc0b0"/>
  <register name="x22" value="0x0000aaaaac14ec18"/>
  <register name="x23" value="0x0000000040000000"/>
  <register name="x24" value="0x0000000000000018"/>
  <register name="x25" value="0x0000aaaaac14d320"/>
  <register name="x26" value="0x0000aaaaac14d190"/>
  <register name="x27" value="0x0000000040000000"/>
  <register name="x28" value="0x0000aaaaac14ece0"/>
  <register name="x29" value="0x0000ffffcfffb9f0"/>
  <register name="x30" value="0x0000aaaaab9a97d0"/>
  <register name="sp" value="0x0000ffffcfffb990"/>
  <register name="pc" value="0x0000ffff9ff6b6e0"/>
  <register name="pstate" value="0x0000000060001000"/>
</registers>
<stack depth="4">
  <frame kind="compiled" method="Shop.price" bci="0" source="programs/surprise.bc:10" tier="profiling" body="0" offset="0x60" site="0000"/>
  <frame kind="interpreted" method="Shop.order" bci="1" source="programs/surprise.bc:28" tier="interp"/>
  <frame kind="interpreted" method="Shop.takings" bci="3" source="programs/surprise.bc:38" tier="interp"/>
  <frame kind="interpreted" method="main" bci="0" source="programs/surprise.bc:46" tier="interp"/>
</stack>
<codeAtPc body="0" offset="0x60" site="0000" method="Shop.price" bci="0" bytecode="price = mul quantity, unit">   @0000     30  sub x16, x27, #0x3, lsl #12
   @0000     34  str x4, [x16, #0x630]
   @0000     38  sub x16, x27, #0x3, lsl #12
   @0000     3c  ldr x11, [x16, #0x628]
   @0000     40  sub x16, x27, #0x3, lsl #12
   @0000     44  ldr x15, [x16, #0x630]
   @0000     48  ldur x1, [x27, #-0x50]
   @0000     4c  sub x1, x1, #0x1
   @0000     50  stur x1, [x27, #-0x50]
   @0000     54  cmp x1, #0x0
   @0000     58  b.ne 0x64
   @0000     5c  ldur x2, [x27, #-0x48]
=&gt; @0000     60  str x2, [x2]
   @0000     64  ldr w17, [x28]
   @0000     68  add w17, w17, #0x1
   @0000     6c  str w17, [x28]
   @0000     70  ldr w0, [x28]
   @0000     74  mov x17, #0xff
   @0000     78  tst w0, w17
   @0000     7c  b.eq 0x84
   @0000     80  b 0x94
   @0000     84  mov x2, #0x0
   @0000     88  adr x1, 0x94
   @0000     8c  add x1, x1, #0x0, lsl #12
   @0000     90  b 0x140
</codeAtPc>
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
<log now="33530528" missing="0">
  <entry time="9884656" kind="interpreted" method="Shop.price" index="0" source="programs/surprise.bc:10"/>
  <entry time="11572384" kind="compiling" method="Shop.price" index="0" source="programs/surprise.bc:10" level="profiling" compilation="1"/>
  <entry time="26260304" kind="installed" method="Shop.price" index="0" source="programs/surprise.bc:10" body="0" level="profiling" size="568" guards="0"/>
</log>
<request method="Shop.price" level="profiling" hooks="false" architecture="aarch64" target="has_lse has_fp16 has_dotprod" id="1">
  <options snapshot="0"/>
  <unit index="0" method="Shop.price" traced="false" faults="body=segv"/>
  <numbering methods="0" signatures="0" globals="" tables="" tags="" data="" elements="" classes=""/>
  <bytecode>version 4
type sig0(i64, i64) -&gt; i64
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
</bytecode>
  <body number="0" size="568" hash="3b3c948190cb7a5806a9a315606b5770" aot="false" remote="false">fd7bbfa9fd030091ff8301d1bc831ff8bb031ff8fb0302aae0ff9f9200a0bff27063208b1c1a46f9700f40d1031603f9700f40d1041a03f9700f40d10b1643f9700f40d10f1a43f961035bf8210400d161031bf83f0000f16100005462835bf8420000f9910340b931060011910300b9800340b9f11f80d21f00116a4000005405000014020080d261000010210040912c000014e8030baa087d0f9b7f9101f1aa000054910740b931060011910700b91e000014910b40b931060011910b00b9e2030baa810280d2420cc19aea0302aa5f3d00f1edd79f1abf010071e2030aaaf10180d22212829aea0302aae90308aa297d0a9b29c90091e20309aa810c80d2420cc19ae90302aa080109cbe20308aa410180d2400cc19a0288019bee0302aa08010ecb08d10791e20308aabc835ff8bb035ff8bf030091fd7bc1a8c0035fd6e12300f9e80b00f9e91b00f9ea1300f9eb0300f9ec0f00f9ed1700f9ee1f00f9ef0700f9030080d2e403022ae0ff9f9200a0bff27063208b01d244f9e2031baa20003fd6e80b40f9e91b40f9ea1340f9eb0340f9ec0f40f9ed1740f9ee1f40f9ef0740f9f1ff9fd2f1ffbff25f00116b61000054f12340f920021fd6e24300b9e2030091e80b00f9e91b00f9ea1300f9eb0300f9ec0f00f9ed1700f9ee1f00f9ef0700f9e34340b9e40302aae0ff9f9200a0bff27063208b011244f9e2031baa20003fd6e80b40f9e91b40f9ea1340f9eb0340f9ec0f40f9ed1740f9ee1f40f9ef0740f9bc835ff8bb035ff8bf030091fd7bc1a8c0035fd6</body>
</request>
<sources request="1">
  <file name="programs/surprise.bc"/>
  <place function="Shop.price" file="0" line="10"/>
  <place function="Shop.price" file="0" line="11"/>
  <place function="Shop.price" file="0" line="12"/>
  <place function="Shop.price" file="0" line="13"/>
  <place function="Shop.price" file="0" line="14"/>
  <place function="Shop.price" file="0" line="15"/>
  <place function="Shop.price" file="0" line="16"/>
  <place function="Shop.price" file="0" line="17"/>
  <place function="Shop.price" file="0" line="18"/>
  <place function="Shop.price" file="0" line="19"/>
  <place function="Shop.price" file="0" line="20"/>
  <place function="Shop.price" file="0" line="21"/>
  <place function="Shop.price" file="0" line="22"/>
  <place function="Shop.price" file="0" line="24"/>
  <lines unit="0">0 1 2 3 4 5 6 7 8 9 10 11 12 13</lines>
</sources>
<recompilation request="1" method="Shop.price" level="profiling" profiling="true" aot="false">
<pass name="bytecode">method Shop.price(quantity: i64, unit: i64) -&gt; i64
    local price: i64, large: i32, rate: i64, capped: i32, discount: i64, odd: i64
@0000    0    price = mul quantity, unit
@0001    1    large = ge quantity, 100
@0002    2    br_unless large, done
@0003    3    rate = div quantity, 20
@0004    4    capped = gt rate, 15
@0005    5    rate = select capped, 15, rate
@0006    6    discount = mul price, rate
@0007    7    discount = add discount, 50
@0008    8    discount = div discount, 100
@0009    9    price = sub price, discount
@000a   10    odd = rem price, 10
@000b   11    price = sub price, odd
@000c   12    price = add price, 500
done:
@000d   13    ret price
</pass>
<pass name="disassembly">           0  stp x29, x30, [sp, #-0x10]!
           4  mov x29, sp
           8  sub sp, sp, #0x60
           c  stur x28, [x29, #-0x8]
          10  stur x27, [x29, #-0x10]
          14  mov x27, x2
          18  mov x0, #0xffffffffffff0000
          1c  movk x0, #0xfd00, lsl #16
          20  add x16, x27, x0
          24  ldr x28, [x16, #0xc30]
          28  sub x16, x27, #0x3, lsl #12
          2c  str x3, [x16, #0x628]
          30  sub x16, x27, #0x3, lsl #12
          34  str x4, [x16, #0x630]
          38  sub x16, x27, #0x3, lsl #12
          3c  ldr x11, [x16, #0x628]
          40  sub x16, x27, #0x3, lsl #12
          44  ldr x15, [x16, #0x630]
          48  ldur x1, [x27, #-0x50]
          4c  sub x1, x1, #0x1
          50  stur x1, [x27, #-0x50]
          54  cmp x1, #0x0
          58  b.ne 0x64
          5c  ldur x2, [x27, #-0x48]
          60  str x2, [x2]
          64  ldr w17, [x28]
          68  add w17, w17, #0x1
          6c  str w17, [x28]
          70  ldr w0, [x28]
          74  mov x17, #0xff
          78  tst w0, w17
          7c  b.eq 0x84
          80  b 0x94
          84  mov x2, #0x0
          88  adr x1, 0x94
          8c  add x1, x1, #0x0, lsl #12
          90  b 0x140
@0000     94  mov x8, x11
@0000     98  mul x8, x8, x15
@0001     9c  cmp x11, #0x64
@0002     a0  b.ge 0xb4
@0002     a4  ldr w17, [x28, #0x4]
@0002     a8  add w17, w17, #0x1
@0002     ac  str w17, [x28, #0x4]
@0002     b0  b 0x128
@0002     b4  ldr w17, [x28, #0x8]
@0002     b8  add w17, w17, #0x1
@0002     bc  str w17, [x28, #0x8]
@0003     c0  mov x2, x11
@0003     c4  mov x1, #0x14
@0003     c8  sdiv x2, x2, x1
@0003     cc  mov x10, x2
@0004     d0  cmp x10, #0xf
@0004     d4  cset w13, gt
@0005     d8  cmp w13, #0x0
@0005     dc  mov x2, x10
@0005     e0  mov x17, #0xf
@0005     e4  csel x2, x17, x2, ne
@0005     e8  mov x10, x2
@0006     ec  mov x9, x8
@0006     f0  mul x9, x9, x10
@0007     f4  add x9, x9, #0x32
@0008     f8  mov x2, x9
@0008     fc  mov x1, #0x64
@0008    100  sdiv x2, x2, x1
@0008    104  mov x9, x2
@0009    108  sub x8, x8, x9
@000a    10c  mov x2, x8
@000a    110  mov x1, #0xa
@000a    114  sdiv x0, x2, x1
@000a    118  msub x2, x0, x1, x2
@000a    11c  mov x14, x2
@000b    120  sub x8, x8, x14
@000c    124  add x8, x8, #0x1f4
@000d    128  mov x2, x8
@000d    12c  ldur x28, [x29, #-0x8]
@000d    130  ldur x27, [x29, #-0x10]
@000d    134  mov sp, x29
@000d    138  ldp x29, x30, [sp], #0x10
@000d    13c  ret
         140  str x1, [sp, #0x40]
         144  str x8, [sp, #0x10]
         148  str x9, [sp, #0x30]
         14c  str x10, [sp, #0x20]
         150  str x11, [sp]
         154  str x12, [sp, #0x18]
         158  str x13, [sp, #0x28]
         15c  str x14, [sp, #0x38]
         160  str x15, [sp, #0x8]
         164  mov x3, #0x0
         168  mov w4, w2
         16c  mov x0, #0xffffffffffff0000
         170  movk x0, #0xfd00, lsl #16
         174  add x16, x27, x0
         178  ldr x1, [x16, #0x9a0]
         17c  mov x2, x27
         180  blr x1
         184  ldr x8, [sp, #0x10]
         188  ldr x9, [sp, #0x30]
         18c  ldr x10, [sp, #0x20]
         190  ldr x11, [sp]
         194  ldr x12, [sp, #0x18]
         198  ldr x13, [sp, #0x28]
         19c  ldr x14, [sp, #0x38]
         1a0  ldr x15, [sp, #0x8]
         1a4  mov x17, #0xffff
         1a8  movk x17, #0xffff, lsl #16
         1ac  cmp w2, w17
         1b0  b.ne 0x1bc
         1b4  ldr x17, [sp, #0x40]
         1b8  br x17
         1bc  str w2, [sp, #0x40]
         1c0  mov x2, sp
         1c4  str x8, [sp, #0x10]
         1c8  str x9, [sp, #0x30]
         1cc  str x10, [sp, #0x20]
         1d0  str x11, [sp]
         1d4  str x12, [sp, #0x18]
         1d8  str x13, [sp, #0x28]
         1dc  str x14, [sp, #0x38]
         1e0  str x15, [sp, #0x8]
         1e4  ldr w3, [sp, #0x40]
         1e8  mov x4, x2
         1ec  mov x0, #0xffffffffffff0000
         1f0  movk x0, #0xfd00, lsl #16
         1f4  add x16, x27, x0
         1f8  ldr x1, [x16, #0x820]
         1fc  mov x2, x27
         200  blr x1
         204  ldr x8, [sp, #0x10]
         208  ldr x9, [sp, #0x30]
         20c  ldr x10, [sp, #0x20]
         210  ldr x11, [sp]
         214  ldr x12, [sp, #0x18]
         218  ldr x13, [sp, #0x28]
         21c  ldr x14, [sp, #0x38]
         220  ldr x15, [sp, #0x8]
         224  ldur x28, [x29, #-0x8]
         228  ldur x27, [x29, #-0x10]
         22c  mov sp, x29
         230  ldp x29, x30, [sp], #0x10
         234  ret
</pass>
<result is="identical" hash="3b3c948190cb7a5806a9a315606b5770"/>
</recompilation>
<end/>
</jitDump>
