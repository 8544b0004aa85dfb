<?xml version="1.0" encoding="UTF-8"?>
<jitDump version="1">
<event kind="vmstop" threadKind="application" thread="26881"/>
<vm build="0.1.0+6de1dc6e0401cbfc cranelift-0.135.12" cpu="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" pid="26881" time="2026-12-26T12:49:32+0000" program="far.bc"/>
<stack depth="0"/>
<defaults>
  <option name="opt-level" value="speed"/>
  <option name="regalloc" value="backtracking"/>
  <option name="licm" value="true"/>
  <option name="verify" value="false"/>
  <option name="speculate" value="true"/>
  <option name="prune-size" value="4"/>
  <option name="cold-ratio" value="200"/>
  <option name="order-blocks" value="true"/>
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
  <option name="transform-limit" value="4294967295"/>
</defaults>
<request method="Far.loop" level="hot" osr="0" hooks="false" target="has_sse3 has_ssse3 has_cmpxchg16b has_sse41 has_sse42 has_avx has_avx2 has_fma has_avx512bitalg has_avx512dq has_avx512vl has_avx512vbmi has_avx512f has_avx512vnni has_popcnt has_bmi1 has_bmi2 has_lzcnt" id="1">
  <options snapshot="0"/>
  <unit index="1" method="Far.loop" traced="false">1 0 0 1 2944 0 0 0 0 2944 0</unit>
  <unit index="0" method="Far.step" traced="false">2944</unit>
  <numbering methods="0 1" signatures="0 1" globals="" tables="0" data="" elements=""/>
  <bytecode>version 1
type sig0(i64) -&gt; i64
type sig1(i64)
table steps 1 max 1
method Far.step(n: i64) -&gt; i64
    n = sub n, 1
    ret n
method Far.loop(n: i64)
    local more: i32
next:
    n = call_indirect steps[0](n) as sig0
    more = gt n, 0
    br_if more, next
    ret
</bytecode>
  <body number="0" size="73" hash="7002fbedf81dda246760eff3152912ce" aot="false" remote="false">554889e5488b364c8b9f90f8ffff458b1b4183fb010f85120000004883ee014885f60f8e1c000000e9daffffff4889b790d8ffff488b87e00100fd33f6ffd04889ec5dc34889ec5dc3</body>
</request>
<recompilation request="1" method="Far.loop" level="hot" profiling="false" aot="false" osr="0">
<pass name="bytecode">method Far.loop(n: i64)
    local more: i32
next:
@0000    0    n = call_indirect steps[0](n) as sig0
@0001    1    more = gt n, 0
@0002    2    br_if more, next
@0003    3    ret
</pass>
<pass name="profile">Far.loop: 1 calls
@0000    0    call_indirect [0, 0, 1, 2944, 0, 0, 0, 0]
@0002    2    br_if [2944, 0]
Far.step: 2944 calls
</pass>
<pass name="plan">@0000 #1 egraph in Far.loop at 0: opt-level
@0003 declined prune in Far.loop at 3: smaller-than-guard
@0000 #2 guard Far.step in Far.loop at 0: common-target
@0000 #3 prune-targets in Far.loop at 0: no-other-target
@0000 #4 inline Far.step in Far.loop at 0: tiny
</pass>
<pass name="inlined">; inlined at @0000
method Far.step(n: i64) -&gt; i64
@0004    0    n = sub n, 1
@0005    1    ret n
</pass>
<pass name="ilgen">function u0:0(i64, i64) system_v {
    region0 = 0 "heap"
    region1 = 1 "state"
    region2 = 2 "links"
    sig0 = (i64, i32) system_v

                                block0(v0: i64, v1: i64):
@0000                               v2 = load.i64 notrap aligned region1 v1
@0000                               jump block1(v2)

                                block1(v3: i64):
@0000                               v4 = iconst.i32 0
@0000                               v5 = iconst.i32 1
@0000                               v6 = icmp uge v4, v5  ; v4 = 0, v5 = 1
@0000                               trapnz v6, user7
@0000                               v7 = load.i64 notrap aligned region2 v0-1904
@0000                               v8 = uextend.i64 v4  ; v4 = 0
@0000                               v9 = iconst.i64 2
@0000                               v10 = ishl v8, v9  ; v9 = 2
@0000                               v11 = iadd v7, v10
@0000                               v12 = load.i32 notrap aligned region2 v11
@0000                               v14 = iconst.i32 1
@0000                               v15 = icmp eq v12, v14  ; v14 = 1
@0000                               brif v15, block4, block5

                                block4:
@0004                               jump block7

                                block7:
@0004                               v17 = iconst.i64 1
@0004                               v18 = isub.i64 v3, v17  ; v17 = 1
@0005                               jump block6(v18)

                                block6(v16: i64):
@0000                               jump block3(v16)

                                block5 cold:
@0000                               store.i64 notrap aligned region1 v3, v0-0x2770
@0000                               v19 = iconst.i32 0
@0000                               v20 = load.i64 notrap aligned region2 v0-0x02ff_fe20
@0000                               call_indirect sig0, v20(v0, v19)  ; v19 = 0
@0000                               return

                                block3(v13: i64):
@0001                               v21 = iconst.i64 0
@0001                               v22 = icmp sgt v13, v21  ; v21 = 0
@0001                               v23 = uextend.i32 v22
@0002                               v24 = icmp sle v13, v21  ; v21 = 0
@0002                               brif v24, block2, block1(v13)

                                block2 cold:
@0003                               return
}
</pass>
<pass name="unreachable-code">function u0:0(i64, i64) system_v {
    region0 = 0 "heap"
    region1 = 1 "state"
    region2 = 2 "links"
    sig0 = (i64, i32) system_v

                                block0(v0: i64, v1: i64):
@0000                               v2 = load.i64 notrap aligned region1 v1
@0000                               jump block1(v2)

                                block1(v3: i64):
@0000                               v4 = iconst.i32 0
@0000                               v5 = iconst.i32 1
@0000                               v6 = icmp uge v4, v5  ; v4 = 0, v5 = 1
@0000                               trapnz v6, user7
@0000                               v7 = load.i64 notrap aligned region2 v0-1904
@0000                               v8 = uextend.i64 v4  ; v4 = 0
@0000                               v9 = iconst.i64 2
@0000                               v10 = ishl v8, v9  ; v9 = 2
@0000                               v11 = iadd v7, v10
@0000                               v12 = load.i32 notrap aligned region2 v11
@0000                               v14 = iconst.i32 1
@0000                               v15 = icmp eq v12, v14  ; v14 = 1
@0000                               brif v15, block4, block5

                                block4:
@0004                               jump block7

                                block7:
@0004                               v17 = iconst.i64 1
@0004                               v18 = isub.i64 v3, v17  ; v17 = 1
@0005                               jump block6(v18)

                                block6(v16: i64):
@0000                               jump block3(v16)

                                block5 cold:
@0000                               store.i64 notrap aligned region1 v3, v0-0x2770
@0000                               v19 = iconst.i32 0
@0000                               v20 = load.i64 notrap aligned region2 v0-0x02ff_fe20
@0000                               call_indirect sig0, v20(v0, v19)  ; v19 = 0
@0000                               return

                                block3(v13: i64):
@0001                               v21 = iconst.i64 0
@0001                               v22 = icmp sgt v13, v21  ; v21 = 0
@0001                               v23 = uextend.i32 v22
@0002                               v24 = icmp sle v13, v21  ; v21 = 0
@0002                               brif v24, block2, block1(v13)

                                block2 cold:
@0003                               return
}
</pass>
<pass name="constant-phis">function u0:0(i64, i64) system_v {
    region0 = 0 "heap"
    region1 = 1 "state"
    region2 = 2 "links"
    sig0 = (i64, i32) system_v

                                block0(v0: i64, v1: i64):
@0000                               v2 = load.i64 notrap aligned region1 v1
@0000                               jump block1(v2)

                                block1(v3: i64):
@0000                               v4 = iconst.i32 0
@0000                               v5 = iconst.i32 1
@0000                               v6 = icmp uge v4, v5  ; v4 = 0, v5 = 1
@0000                               trapnz v6, user7
@0000                               v7 = load.i64 notrap aligned region2 v0-1904
@0000                               v8 = uextend.i64 v4  ; v4 = 0
@0000                               v9 = iconst.i64 2
@0000                               v10 = ishl v8, v9  ; v9 = 2
@0000                               v11 = iadd v7, v10
@0000                               v12 = load.i32 notrap aligned region2 v11
@0000                               v14 = iconst.i32 1
@0000                               v15 = icmp eq v12, v14  ; v14 = 1
@0000                               brif v15, block4, block5

                                block4:
@0004                               jump block7

                                block7:
@0004                               v17 = iconst.i64 1
@0004                               v18 = isub.i64 v3, v17  ; v17 = 1
@0005                               jump block6

                                block6:
@0000                               jump block3

                                block5 cold:
@0000                               store.i64 notrap aligned region1 v3, v0-0x2770
@0000                               v19 = iconst.i32 0
@0000                               v20 = load.i64 notrap aligned region2 v0-0x02ff_fe20
@0000                               call_indirect sig0, v20(v0, v19)  ; v19 = 0
@0000                               return

                                block3:
@0001                               v21 = iconst.i64 0
@0001                               v22 = icmp.i64 sgt v18, v21  ; v21 = 0
@0001                               v23 = uextend.i32 v22
@0002                               v24 = icmp.i64 sle v18, v21  ; v21 = 0
@0002                               brif v24, block2, block1(v18)

                                block2 cold:
@0003                               return
}
</pass>
<pass name="egraph">function u0:0(i64, i64) system_v {
    region0 = 0 "heap"
    region1 = 1 "state"
    region2 = 2 "links"
    sig0 = (i64, i32) system_v

                                block0(v0: i64, v1: i64):
@0000                               v2 = load.i64 notrap aligned region1 v1
@0000                               v5 = iconst.i32 1
@0000                               jump block1(v2)

                                block1(v3: i64):
@0000                               v7 = load.i64 notrap aligned region2 v0-1904
@0000                               v12 = load.i32 notrap aligned region2 v7
                                    v41 = iconst.i32 1
                                    v42 = icmp eq v12, v41  ; v41 = 1
@0000                               brif v42, block4, block5

                                block4:
@0004                               jump block7

                                block7:
@0005                               jump block6

                                block6:
@0000                               jump block3

                                block5 cold:
@0000                               store.i64 notrap aligned region1 v3, v0-0x2770
@0000                               v20 = load.i64 notrap aligned region2 v0-0x02ff_fe20
@0000                               v4 = iconst.i32 0
@0000                               call_indirect sig0, v20(v0, v4)  ; v4 = 0
@0000                               return

                                block3:
@0004                               v17 = iconst.i64 1
@0004                               v18 = isub.i64 v3, v17  ; v17 = 1
                                    v40 = iconst.i64 0
@0002                               v24 = icmp sle v18, v40  ; v40 = 0
@0002                               brif v24, block2, block1(v18)

                                block2 cold:
@0003                               return
}
</pass>
<pass name="lower">VCode {
  Entry block: 0
Block 0([]):
    (original IR block: block0)
    (successor: Block 1([VReg(vreg = 213, class = Int)]))
  Inst 0: args %v192=%rdi %v193=%rsi
  Inst 1: movq (%v193), %v213
  Inst 2: jmp     label1
Block 1([VReg(vreg = 196, class = Int)]):
    (original IR block: block1)
    (successor: Block 3([]))
    (successor: Block 2([]))
  Inst 3: movq -0x770(%v192), %v212
  Inst 4: movl (%v212), %v211
  Inst 5: cmpl $0x1, %v211
  Inst 6: jz      label3; j label2
Block 2([]):
    (original IR block: block5)
  Inst 7: movq %v196, -0x2770(%v192)
  Inst 8: movq -0x2fffe20(%v192), %v210
  Inst 9: uninit  %v208
  Inst 10: xorl %v208, (%v209 &lt;- %v208)
  Inst 11: call    *%v210
  Inst 12: rets
Block 3([]):
    (original IR block: block4)
    (successor: Block 4([]))
  Inst 13: jmp     label4
Block 4([]):
    (original IR block: block7)
    (successor: Block 5([]))
  Inst 14: jmp     label5
Block 5([]):
    (original IR block: block6)
    (successor: Block 6([]))
  Inst 15: jmp     label6
Block 6([]):
    (original IR block: block3)
    (successor: Block 8([]))
    (successor: Block 7([]))
  Inst 16: subq $0x1, (%v207 &lt;- %v196)
  Inst 17: testq %v207, %v207
  Inst 18: jle     label8; j label7
Block 7([]):
    (successor: Block 1([VReg(vreg = 207, class = Int)]))
  Inst 19: jmp     label1
Block 8([]):
    (original IR block: block2)
  Inst 20: rets
}
</pass>
<pass name="regalloc">  pushq %rbp
  movq %rsp, %rbp
block0:
  movq (%rsi), %rsi
  jmp     label1
block1:
  movq -0x770(%rdi), %r11
  movl (%r11), %r11d
  cmpl $0x1, %r11d
  jz      label3; j label2
block3:
  jmp     label4
block4:
  jmp     label5
block5:
  jmp     label6
block6:
  subq $0x1, %rsi
  testq %rsi, %rsi
  jle     label8; j label7
block7:
  jmp     label1
block2:
  movq %rsi, -0x2770(%rdi)
  movq -0x2fffe20(%rdi), %rax
  uninit  %rsi
  xorl %esi, %esi
  call    *%rax
  movq %rbp, %rsp
  popq %rbp
  retq
block8:
  movq %rbp, %rsp
  popq %rbp
  retq
</pass>
<pass name="disassembly">@0000      0  push rbp
@0000      1  mov rbp, rsp
@0000      4  mov rsi, [rsi]
@0000      7  mov r11, [rdi-0x770]
@0000      e  mov r11d, [r11]
@0000     11  cmp r11d, 1
@0000     15  jne 0x2d
@0004     1b  sub rsi, 1
@0002     1f  test rsi, rsi
@0002     22  jle 0x44
@0000     28  jmp 7
@0000     2d  mov [rdi-0x2770], rsi
@0000     34  mov rax, [rdi-0x2fffe20]
@0000     3b  xor esi, esi
@0000     3d  call rax
@0000     3f  mov rsp, rbp
@0000     42  pop rbp
@0000     43  ret
@0003     44  mov rsp, rbp
@0003     47  pop rbp
@0003     48  ret
</pass>
<result is="identical" hash="7002fbedf81dda246760eff3152912ce"/>
</recompilation>
<end/>
</jitDump>
