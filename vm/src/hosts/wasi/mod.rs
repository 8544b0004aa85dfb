//! WASI preview 1, without sockets. This file lists the functions and links them; each of the others has one group.

mod call;
mod descriptors;
mod errno;
mod listing;
mod paths;
mod poll;
mod process;
mod rights;
mod state;
mod status;
mod strings;
mod transfer;

pub use state::Wasi;

use super::HostFunction;
use call::{Call, Version};
use errno::{Code, Failure, Outcome};
use reprise_bytecode::{Signature, Type};
use std::cell::RefCell;
use std::rc::Rc;

type Body = fn(&mut Wasi, &mut Call) -> Outcome;

/// A function's parameters (`i` for i32, `I` for i64) and what it does. All but `proc_exit` return an error number.
fn definition(name: &str) -> Option<(&'static str, Body)> {
    Some(match name {
        "args_get" => ("ii", |wasi, call| strings::get(&wasi.args, call)),
        "args_sizes_get" => ("ii", |wasi, call| strings::sizes(&wasi.args, call)),
        "environ_get" => ("ii", |wasi, call| strings::get(&wasi.environment, call)),
        "environ_sizes_get" => ("ii", |wasi, call| strings::sizes(&wasi.environment, call)),
        "clock_res_get" => ("ii", process::clock_resolution),
        "clock_time_get" => ("iIi", process::clock_time),
        "random_get" => ("ii", process::random),
        "proc_exit" => ("i", process::exit),
        "proc_raise" => ("i", |_, _| Err(Code::NOSYS.into())),
        "sched_yield" => ("", |_, _| Ok(())),
        "poll_oneoff" => ("iiii", poll::poll),

        "fd_close" => ("i", |wasi, call| wasi.descriptors.close(call.int())),
        "fd_renumber" => ("ii", |wasi, call| wasi.descriptors.renumber(call.int(), call.int())),
        "fd_prestat_get" => ("ii", listing::given_folder),
        "fd_prestat_dir_name" => ("iii", listing::given_folder_name),
        "fd_readdir" => ("iiiIi", listing::read_folder),

        "fd_read" => ("iiii", transfer::read),
        "fd_pread" => ("iiiIi", transfer::read_at),
        "fd_write" => ("iiii", transfer::write),
        "fd_pwrite" => ("iiiIi", transfer::write_at),
        "fd_seek" => ("iIii", transfer::seek),
        "fd_tell" => ("ii", transfer::tell),
        "fd_advise" => ("iIIi", transfer::advise),
        "fd_allocate" => ("iII", transfer::allocate),
        "fd_sync" => ("i", transfer::sync),
        "fd_datasync" => ("i", transfer::sync_data),

        "fd_fdstat_get" => ("ii", status::of_descriptor),
        "fd_fdstat_set_flags" => ("ii", status::set_flags),
        "fd_fdstat_set_rights" => ("iII", status::set_rights),
        "fd_filestat_get" => ("ii", status::of_file),
        "fd_filestat_set_size" => ("iI", status::set_size),
        "fd_filestat_set_times" => ("iIIi", status::set_times_of_file),
        "path_filestat_get" => ("iiiii", status::of_path),
        "path_filestat_set_times" => ("iiiiIIi", status::set_times_of_path),

        "path_open" => ("iiiiiIIii", paths::open),
        "path_create_directory" => ("iii", paths::create_folder),
        "path_remove_directory" => ("iii", paths::remove_folder),
        "path_unlink_file" => ("iii", paths::remove_file),
        "path_rename" => ("iiiiii", paths::rename),
        "path_link" => ("iiiiiii", paths::hard_link),
        "path_symlink" => ("iiiii", paths::symlink),
        "path_readlink" => ("iiiiii", paths::read_link),

        "sock_accept" => ("iii", no_socket),
        "sock_recv" => ("iiiiii", no_socket),
        "sock_send" => ("iiiii", no_socket),
        "sock_shutdown" => ("ii", no_socket),
        _ => return None,
    })
}

fn no_socket(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    wasi.descriptors.get(call.int())?;
    Err(Code::NOTSOCK.into())
}

pub fn function(module: &str, name: &str, wasi: &Rc<RefCell<Wasi>>) -> Option<(Signature, HostFunction)> {
    let version = match module {
        "wasi_snapshot_preview1" => Version::Preview1,
        "wasi_unstable" => Version::Unstable,
        _ => return None,
    };
    let (letters, body) = definition(name)?;
    let params: Vec<Type> = letters.chars().map(|letter| if letter == 'I' { Type::I64 } else { Type::I32 }).collect();
    let results: &[Type] = if name == "proc_exit" { &[] } else { &[Type::I32] };

    let wasi = Rc::clone(wasi);
    let function: HostFunction = Box::new(move |caller, args| {
        let code = match body(&mut wasi.borrow_mut(), &mut Call::new(version, caller, args)) {
            Ok(()) => Code::SUCCESS,
            Err(Failure::Code(code)) => code,
            Err(Failure::Halt(error)) => return Err(error),
        };
        Ok(vec![i32::from(code.0).into()])
    });
    Some((Signature::new(&params, results), function))
}
