//! Embeds the VM: loads a program, gives it a host function, calls it, holds its objects, and counts its calls
//! through hooks.
//!
//!     cargo run --release --example embed

use reprise::{Error, HookSlot, Hooks, Program, Type, Value, Vm};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// With this allocator, even a crash inside `malloc` is dumped.
#[global_allocator]
static ALLOCATOR: reprise::Allocator = reprise::Allocator;

const SOURCE: &str = "
import report(total: i64)

method square(n: i64) -> i64
    n = mul n, n
    ret n

method sum_of_squares(n: i64) -> i64
    local total: i64
next:
    square = call square(n)
    total = add total, square
    n = sub n, 1
    more = gt n, 0
    br_if more, next
    call report(total)
    ret total

method share(total: i64, parts: i64) -> i64
    total = div total, parts
    ret total

struct Account(balance: i64)

method open(balance: i64) -> ref Account
    account = struct.new Account, balance
    ret account

method together(one: ref Account, other: ref Account) -> i64
    first = struct.get Account.balance, one
    second = struct.get Account.balance, other
    sum = add first, second
    ret sum
";

#[derive(Default)]
struct CallCounter(Mutex<BTreeMap<String, u64>>);

impl Hooks for CallCounter {
    fn enter(&self, method: &str, _args: &[Value]) {
        *self.0.lock().unwrap().entry(method.into()).or_default() += 1;
    }

    fn exit(&self, _method: &str, _results: Option<&[Value]>) {}
}

pub fn main() -> Result<(), Error> {
    // From here on, a crash in the VM leaves a jitdump in the current folder.
    reprise::dump_agents(".", &[])?;

    let hooks = HookSlot::default();
    let mut vm = Vm::builder()
        .hooks(&hooks)
        .host("reprise", "report", &[Type::I64], &[], |_, args| {
            println!("the program reports {}", args[0]);
            Ok(Vec::new())
        })
        .build(&Program::from_text(SOURCE)?)?;

    // This is long enough to be compiled, with `square` inlined. Hooks that come later still see every call.
    vm.call("sum_of_squares", &[1_000_000_i64.into()])?;
    let counter = Arc::new(CallCounter::default());
    hooks.attach(counter.clone());
    let total = vm.call("sum_of_squares", &[1000_i64.into()])?[0];
    hooks.detach();
    println!("calls: {:?}", counter.0.lock().unwrap());

    // A trap is an error like any other, and the VM can be used again.
    if let Err(trap) = vm.call("share", &[total, 0_i64.into()]) {
        println!("{trap}");
    }
    println!("a seventh is {}", vm.call("share", &[total, 7_i64.into()])?[0]);

    // A reference is good until the next call that is not given it. To keep it for longer, hold it.
    let savings = vm.call("open", &[total])?[0];
    let savings = vm.hold(savings)?;
    let current = vm.call("open", &[500_i64.into()])?[0];
    println!("together: {}", vm.call("together", &[savings.value(), current])?[0]);
    Ok(())
}
