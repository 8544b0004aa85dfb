//! Code that was written against all of release 1's public API. It must go on compiling and passing as it stands.

use reprise::{Allocator, Builder, Caller, Error, HookSlot, Hooks, Program, Tier, Type, Value, Vm, dump_agents};
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// These compile only if the types have their traits.
const _: () = {
    const fn plain<T: Copy + Debug + Display + Eq + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static>() {}
    const fn key<T: Hash>() {}
    const fn shared<T: Clone + Send + Sync + 'static>() {}
    const fn default<T: Default>() {}
    const fn error<T: std::error::Error + Eq>() {}
    plain::<Type>();
    plain::<Value>();
    plain::<Tier>();
    key::<Type>();
    key::<Value>();
    shared::<Program>();
    shared::<HookSlot>();
    shared::<Error>();
    default::<Tier>();
    default::<HookSlot>();
    default::<Builder>();
    error::<Error>();
};

#[test]
fn a_type_is_one_of_four_and_has_a_name() {
    let name = |ty: Type| match ty {
        Type::I32 => "i32",
        Type::I64 => "i64",
        Type::F32 => "f32",
        Type::F64 => "f64",
    };
    for (index, ty) in [Type::I32, Type::I64, Type::F32, Type::F64].into_iter().enumerate() {
        assert_eq!(ty as usize, index);
        assert_eq!(format!("{ty:>4}"), format!(" {}", name(ty)));
        assert_eq!(format!("{ty:?}"), name(ty).to_uppercase());
        assert_eq!(name(ty).parse(), Ok(ty));
        assert_eq!(Type::try_from(name(ty)), Ok(ty));
    }
    assert_eq!("v128".parse::<Type>(), Err(strum::ParseError::VariantNotFound));
}

#[test]
fn values_convert_and_print() {
    assert_eq!(i32::try_from(Value::from(-1_i32)), Ok(-1));
    assert_eq!(i64::try_from(Value::from(-1_i64)), Ok(-1));
    assert_eq!(f32::try_from(Value::from(0.5_f32)), Ok(0.5));
    assert_eq!(f64::try_from(Value::from(0.5_f64)), Ok(0.5));
    assert_eq!(i32::try_from(Value::from(0.5_f64)), Err(Type::F64));

    let low_half = Value::from_bits(Type::I32, u64::MAX);
    let bits: u64 = low_half.bits();
    assert_eq!((low_half.ty(), bits), (Type::I32, 0xffff_ffff));
    assert_eq!(format!("{low_half:?}"), "Value { ty: I32, bits: 4294967295 }");
    assert_eq!(Value::from(f64::NAN), Value::from(f64::NAN));
    assert_ne!(Value::from(0.0_f64), Value::from(-0.0_f64));

    let values = [low_half, 7_i64.into(), 1.0_f32.into(), f64::NAN.into(), Value::from_bits(Type::F32, 0xff80_0001)];
    assert_eq!(values.map(|value| value.to_string()), ["-1", "7", "1.0", "nan", "-nan.0x1"]);
}

#[test]
fn a_tier_has_a_name() {
    let tiers = [Tier::Auto, Tier::Interp, Tier::Warm, Tier::Profiling, Tier::Hot];
    assert_eq!(tiers.map(|tier| tier.to_string()), ["auto", "interp", "warm", "profiling", "hot"]);
    assert_eq!(Tier::default(), Tier::Auto);
    #[cfg(feature = "cli")]
    assert_eq!(<Tier as clap::ValueEnum>::value_variants(), tiers);
}

#[derive(Default)]
struct Log(Mutex<Vec<(String, Option<Vec<Value>>)>>);

impl Hooks for Log {
    fn enter(&self, method: &str, args: &[Value]) {
        self.0.lock().unwrap().push((format!("> {method}"), Some(args.to_vec())));
    }

    fn exit(&self, method: &str, results: Option<&[Value]>) {
        self.0.lock().unwrap().push((format!("< {method}"), results.map(<[Value]>::to_vec)));
    }
}

fn peek(caller: &mut Caller<'_>, args: &[Value]) -> Result<Vec<Value>, Error> {
    let memory: &mut [u8] = caller.memory();
    let byte = memory.get(args[0].bits() as usize).ok_or(Error::trap("no such byte"))?;
    Ok(vec![f64::from(*byte).into()])
}

#[test]
fn a_vm_is_built_with_every_setting_and_called() -> Result<(), Error> {
    let folder = tempfile::tempdir().unwrap();
    let text = "memory 1\nimport peek(at: i32) -> f64\n\
                method f(at: i32) -> f64\nstore.i32 [0], 9\nx = call peek(at)\nret x";
    let slot = HookSlot::default();
    let mut vm: Vm = Vm::builder()
        .tier(Tier::Hot)
        .sync()
        .stress()
        .option("inline-depth=0,methods=f")?
        .option("hot-calls=100")?
        .hooks(&slot)
        .aot_cache(folder.path().join("cache"))?
        .jit_server(folder.path().join("absent.sock"))
        .host("reprise", "peek", &[Type::I32], &[Type::F64], peek)
        .build(&Program::from_text(text)?)?;

    let log = Arc::new(Log::default());
    slot.attach(log.clone());
    assert_eq!(vm.call("f", &[0.into()])?, [Value::from(9.0)]);
    slot.detach();
    let events = [("> f".into(), Some(vec![0.into()])), ("< f".into(), Some(vec![9.0.into()]))];
    assert_eq!(*log.0.lock().unwrap(), events);

    let Err(Error::Trap { message, stack, .. }) = vm.call("f", &[(-1).into()]) else { panic!("it should trap") };
    assert_eq!(message, "no such byte");
    assert_eq!(stack, ["at peek", "at f (<text>:5)"]);
    assert_eq!(vm.call("g", &[]), Err(Error::Usage("there is no method `g`".into())));
    Ok(())
}

#[test]
fn programs_load_and_errors_print() {
    assert!(Program::load(Path::new(env!("CARGO_MANIFEST_DIR")).join("programs/fib.bc")).is_ok());
    assert!(Program::from_wasm(b"\0asm\x01\0\0\0").is_ok());
    assert!(matches!(Program::load("absent.bc"), Err(Error::Load(_))));
    assert!(matches!(dump_agents(PathBuf::from("dumps"), &["nonsense"]), Err(Error::Usage(_))));
    assert_eq!(Error::Exit(3).to_string(), "the program exited with status 3");
    assert_eq!(Error::OutputClosed.to_string(), "the output was closed");
    assert_eq!(Error::trap(String::from("why")).to_string(), "trap: why");
}
