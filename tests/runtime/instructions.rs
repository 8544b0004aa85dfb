//! What instructions say of themselves, and the liveness of registers, tried on every sample program.

use crate::common::{in_project, samples};
use reprise_bytecode::{Bci, Block, Code, Inst, Liveness, MethodId, Operand, Program, Reg, Verified, text};

fn for_each_method(mut visit: impl FnMut(&Program, MethodId, &Verified)) {
    let mut files = samples();
    files.extend([1, 2, 3].map(|version| format!("tests/formats/version{version}.bc")));
    for file in files {
        let program = text::parse(&std::fs::read_to_string(in_project(&file)).unwrap()).unwrap();
        for method in program.declarations().method_ids() {
            if let Some(code) = program.code(method) {
                visit(&program, method, code);
            }
        }
    }
}

/// A copy for each item, result, operand and target, in which that one does not exist.
fn spoiled(inst: &Inst) -> Vec<Inst> {
    const MISSING: u32 = 1 << 30;
    let mut items = 0;
    inst.for_each_item(|_, _| items += 1);
    let mut operands = 0;
    inst.for_each_operand(|_| operands += 1);

    let mut copies = Vec::new();
    let mut spoil_each = |count: usize, spoil: fn(&mut Inst, usize)| {
        for index in 0..count {
            let mut copy = inst.clone();
            spoil(&mut copy, index);
            copies.push(copy);
        }
    };
    spoil_each(items, |inst, index| *inst.items_mut()[index].1 = MISSING);
    spoil_each(inst.defs().len(), |inst, index| inst.defs_mut()[index] = Reg(MISSING));
    spoil_each(operands, |inst, index| *inst.operands_mut()[index] = Operand::Reg(Reg(MISSING)));
    spoil_each(inst.targets().len(), |inst, index| inst.targets_mut()[index] = Bci(MISSING));
    copies
}

#[test]
fn the_verifier_refuses_any_part_that_does_not_exist() {
    let mut refused = 0;
    for_each_method(|program, method, code| {
        for (index, inst) in code.insts.iter().enumerate() {
            for wrong in spoiled(inst) {
                let mut code = Code::clone(code);
                code.insts[index] = wrong.clone();
                let problem = Verified::new(program.declarations(), method, code).unwrap_err();
                assert!(problem.contains("there is no") || problem.contains("branches past"), "{wrong:?}: {problem}");
                refused += 1;
            }
        }
    });
    assert!(refused > 1000, "{refused}");
}

/// The definition: some way from `start` reads the register before it is written.
fn may_be_read(code: &Code, start: Bci, reg: Reg) -> bool {
    let mut seen = vec![false; code.insts.len()];
    let mut work = vec![start];
    while let Some(bci) = work.pop() {
        if std::mem::replace(&mut seen[bci.index()], true) {
            continue;
        }
        let inst = code.inst(bci);
        let mut is_read = false;
        inst.for_each_use(|read| is_read |= read == reg);
        if is_read {
            return true;
        }
        work.extend(inst.targets());
        if inst.falls_through() && !inst.defs().contains(&reg) {
            work.push(bci.next());
        }
    }
    false
}

#[test]
fn a_register_is_live_just_where_it_may_be_read() {
    for_each_method(|_, _, code| {
        let flow = code.flow();
        let order: Vec<Block> = flow.blocks().collect();
        let regs: Vec<Reg> = (0..code.regs.len().min(128)).map(Reg::new).collect();
        let wide: Liveness = Liveness::new(code, flow, &order, &regs, usize::MAX).unwrap();
        let narrow: Liveness<u128> = Liveness::new(code, flow, &order, &regs, usize::MAX).unwrap();
        for block in flow.blocks() {
            for &reg in &regs {
                let expected = may_be_read(code, flow.first(block), reg);
                assert_eq!(wide.may_have(wide.at_start(block), reg), expected);
                assert_eq!(narrow.may_have(narrow.at_start(block), reg), expected);
            }
        }
    });
}

#[test]
fn a_handler_keeps_the_old_value_of_a_result_alive_and_a_loop_needs_more_rounds() {
    let program = "method f(old: i32, new: i32, n: i32) -> i32\nagain:\nold, new = call g() catch failed\n\
                   br_if new, again\nret n\nfailed:\ncatch_all\nret old\nmethod g() -> i32, i32\nret 1, 2";
    let program = text::parse(program).unwrap();
    let code = program.code(MethodId(0)).unwrap();
    let flow = code.flow();
    let order: Vec<Block> = flow.blocks().collect();
    let analyse = |rounds| Liveness::<u128>::new(code, flow, &order, &[Reg(0), Reg(1), Reg(2)], rounds);
    assert!(analyse(1).is_none());
    let liveness = analyse(3).unwrap();
    assert_eq!(*liveness.at_start(0), 0b101);
    assert_eq!(*liveness.across_calls(), 0b101);
}
