//! What a core shows, as text.

use super::report::{Body, Compilation, Fault, FrameReport, Report, Thread};
use reprise_bytecode::printable;
use reprise_harness::terminal::BOLD;
use std::io::{Result, Write};

pub fn print(report: &Report, out: &mut impl Write) -> Result<()> {
    if let (Some(pid), Some(command)) = (report.pid, &report.command) {
        writeln!(out, "{BOLD}process {pid}:{BOLD:#} {}", printable(command))?;
    }
    writeln!(out, "{BOLD}fault:{BOLD:#} {}", report.fault.as_ref().map_or("none".into(), fault_line))?;
    for explanation in report.threads.iter().filter_map(|thread| thread.bad_reference.as_ref()) {
        for line in explanation.lines() {
            writeln!(out, "  {}", printable(&line))?;
        }
    }
    let several = report.threads.iter().any(|thread| thread.vm > Some(0));
    let of_vm = |vm: Option<usize>| part(vm.filter(|_| several), |vm| format!(" of VM {vm}"));
    for thread in &report.threads {
        let Thread { id, kind, .. } = thread;
        let vm = of_vm(thread.vm);
        let crashed = if thread.crashed { ", crashed" } else { "" };
        writeln!(out, "\n{BOLD}thread {id} ({kind}{vm}{crashed}){BOLD:#}")?;
        print_thread(thread, out)?;
    }
    for bodies in report.bodies.chunk_by(|a, b| a.vm == b.vm) {
        writeln!(out, "\n{BOLD}bodies{}{BOLD:#}", of_vm(Some(bodies[0].vm)))?;
        for body in bodies {
            writeln!(out, "{}", body_line(body))?;
        }
    }
    Ok(())
}

/// The text for something that may be missing.
fn part<T>(value: Option<T>, text: impl Fn(T) -> String) -> String {
    value.map(|value| printable(&text(value))).unwrap_or_default()
}

fn fault_line(Fault { signal, thread, pc, address, cause }: &Fault) -> String {
    let pc = part(pc.as_ref(), |pc| format!(" at pc {pc}"));
    let address = part(address.as_ref(), |address| format!(", address {address}"));
    format!("{signal} in thread {thread}{pc}{address}{}", part(cause.as_ref(), |cause| format!(": {cause}")))
}

fn print_thread(thread: &Thread, out: &mut impl Write) -> Result<()> {
    if let Some(Compilation { method, level, phase }) = &thread.compiling {
        writeln!(out, "  compiling {} at level {level}, in {phase}", printable(method))?;
    }
    for (index, FrameReport { kind, method, bci, source, lines, tier, body, offset }) in
        thread.frames.iter().enumerate()
    {
        // What the source's own compiler has inlined has no frame, and so no number.
        let mut source = source.clone();
        if let Some((own, inlined)) = lines.split_last() {
            for line in inlined {
                writeln!(out, "{:31}{}", "", printable(&format!("{} ({})", line.function, line.place())))?;
            }
            source = Some(own.place());
        }
        let source = part(source.as_ref(), |source| format!(" ({source})"));
        let code = part(body.zip(offset.as_ref()), |(body, offset)| format!(", body {body}+{offset}"));
        let tier = if tier == kind { "" } else { tier };
        let bci = part(*bci, |bci| format!(" bci {bci}"));
        writeln!(out, "{:>5}  {kind:11}  {tier:9}  {}{source}{bci}{code}", format!("#{index}"), printable(method))?;
    }
    if thread.depth > thread.frames.len() {
        writeln!(out, "  ... and {} more; see --frames", thread.depth - thread.frames.len())?;
    }
    match &thread.problem {
        Some(problem) => writeln!(out, "  [unknown: {problem}]"),
        None if thread.depth > 0 || thread.compiling.is_some() => Ok(()),
        None if thread.kind == "compile" => writeln!(out, "  idle"),
        None => writeln!(out, "  no guest frames"),
    }
}

fn body_line(Body { number, method, level, osr, aot, inlined, options, address, bytes, .. }: &Body) -> String {
    let mut notes = String::new();
    if *osr {
        notes += ", osr";
    }
    if *aot {
        notes += ", aot";
    }
    if *inlined > 0 {
        notes += &format!(", {inlined} inlined");
    }
    if !options.is_empty() {
        notes += &format!(", {}", printable(options));
    }
    format!("{number:5}  {level:9}  {}: {bytes} bytes at {address}{notes}", printable(method))
}
