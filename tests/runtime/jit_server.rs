//! `vm jit-server` and its clients, as real processes. Servers that misbehave are played by threads of the test.

use crate::common::sharing::{DUMP_ALL, bodies, code_in, server_counter, start_server, stat, take_dump};
use crate::common::{Finished, Running, Sandbox, Xml, eventually};
use nix::sys::signal::Signal;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Stdio;

const FIB: &str = "run programs/fib.bc 24 --sync --stats -";
const FIB_24: &str = "46368\n";
const SHOP: &str = "run programs/surprise.bc --sync --stats -";
const TAKINGS: &str = "4078962500\n";

#[track_caller]
fn assert_all_remote(run: &Finished) {
    assert!(bodies(run) > 0 && stat(run, "remote_bodies") == bodies(run), "{}", run.stderr);
}

/// The client has said `why` once, and has compiled for itself.
#[track_caller]
fn assert_fell_back(run: Finished, output: &str, why: &str) {
    let run = run.exits(0).says(why);
    assert_eq!((&*run.stdout, run.stderr.matches("JIT server").count()), (output, 1), "{}", run.stderr);
    assert!(bodies(&run) > stat(&run, "remote_bodies"));
}

fn server_dumps(sandbox: &Sandbox) -> Vec<Xml> {
    let files = sandbox.path("server").read_dir().into_iter().flatten();
    let names = files.map(|file| format!("server/{}", file.unwrap().file_name().display()));
    names.map(|name| Xml { text: sandbox.read(&name), name }).collect()
}

/// The processes that the server has started.
fn workers(server: &Running) -> Vec<i32> {
    let child = |entry: std::io::Result<std::fs::DirEntry>| {
        let stat = std::fs::read_to_string(entry.ok()?.path().join("stat")).ok()?;
        let parent = stat.rsplit(") ").next()?.split(' ').nth(1)?.parse();
        (parent == Ok(server.child.id())).then(|| stat.split(' ').next()?.parse().ok())?
    };
    std::fs::read_dir("/proc").unwrap().filter_map(child).collect()
}

#[test]
fn the_server_makes_the_bytes_that_the_client_would() {
    let sandbox = Sandbox::new();
    let _server = start_server(&sandbox, "");
    for words in [
        &format!("{SHOP} -O baseline=false"),
        "run programs/sort.bc 40 --stress --stats - --trace-methods main -O licm=false",
    ] {
        let local = sandbox.vm(&format!("{words} {DUMP_ALL}")).exits(0);
        let expected = take_dump(&sandbox);
        assert_all_remote(&sandbox.vm(&format!("{words} {DUMP_ALL} --jit-server jit.sock")).prints(&local.stdout));
        let remote = take_dump(&sandbox);
        assert_eq!(code_in(&remote), code_in(&expected));
        assert!(remote.all("body", "remote").iter().all(|remote| remote == "true"));
    }
}

#[test]
fn clients_at_once_share_workers_and_a_cache() {
    let sandbox = Sandbox::new();
    let _server = start_server(&sandbox, "--workers 2");
    let start = |words: &str| Running::start(&mut sandbox.command(&format!("{words} --jit-server jit.sock")));
    for (client, output) in
        [(SHOP, TAKINGS), (FIB, FIB_24)].repeat(3).iter().map(|it| (start(it.0), it.1)).collect::<Vec<_>>()
    {
        assert_all_remote(&client.finish().exits(0).prints(output));
    }
    assert!(server_counter(&sandbox, "workers_started") <= 2);
    let [compilations, hits] = ["compilations", "cache_hits"].map(|name| server_counter(&sandbox, name));
    let again = start(SHOP).finish().prints(TAKINGS);
    assert_eq!(server_counter(&sandbox, "compilations"), compilations);
    assert_eq!(server_counter(&sandbox, "cache_hits"), hits + bodies(&again));
}

#[test]
fn the_shared_cache_is_bounded() {
    let sandbox = Sandbox::new();
    let _server = start_server(&sandbox, "--cache-size 1");
    assert_all_remote(&sandbox.vm("run programs/chain.bc 3 --tier profiling --stats - --jit-server jit.sock").exits(0));
    assert!((1..=1024).contains(&server_counter(&sandbox, "cached_bytes")));
    assert!(server_counter(&sandbox, "cached_bodies") < server_counter(&sandbox, "compilations"));
}

#[test]
fn a_crash_of_any_kind_is_dumped_on_both_sides_and_costs_others_nothing() {
    let sandbox = Sandbox::new();
    let _server = start_server(&sandbox, "--workers 2");
    let kinds = ["segv", "ill", "fpe", "bus", "trap", "abort", "panic", "stack-overflow", "heap"];
    let places = ["ilgen", "optimize", "lower", "regalloc", "emit", "install"];
    for (index, (kind, place)) in kinds.into_iter().zip(places.into_iter().cycle()).enumerate() {
        // The option keeps the other client's requests out of the cache.
        let other = format!("{SHOP} --jit-server jit.sock -O inline-budget={}", 500 + index);
        let other = Running::start(&mut sandbox.command(&other));
        let run = sandbox.vm(&format!("{FIB} --jit-server jit.sock --crash-in {place}:Fib.fib --crash-kind {kind}"));
        assert_eq!(bodies(&run.exits(0).prints(FIB_24).says("the JIT server crashed compiling Fib.fib")), 0);
        assert_all_remote(&other.finish().exits(0).prints(TAKINGS));

        let kept = take_dump(&sandbox);
        assert_eq!(["phase", "method", "server"].map(|name| kept.first("event", name)), [place, "Fib.fib", "jit.sock"]);
        assert_eq!(kept.texts("end").len(), 1);
        let [there] = &server_dumps(&sandbox)[..] else { panic!("expected one dump on the server") };
        assert_eq!((there.first("event", "phase"), there.results()), (place.into(), vec!["crash-reproduced".into()]));
        assert!(there.texts("clif")[0].contains("function"), "{kind}");
        let counters: Vec<_> = there.all("counter", "name").into_iter().zip(there.all("counter", "value")).collect();
        assert!(counters.contains(&("crashes".into(), index.to_string())), "{counters:?}");
        std::fs::remove_file(sandbox.path(&there.name)).unwrap();
    }
}

#[test]
fn a_hang_is_ended_by_the_servers_limit() {
    let sandbox = Sandbox::new();
    let _server = start_server(&sandbox, "--timeout 1 --dump step-time=0.5");
    let hang = "--crash-in lower:Fib.fib --crash-kind hang -O compile-timeout=600000";
    sandbox.vm(&format!("{FIB} --jit-server jit.sock {hang}")).exits(0).prints(FIB_24).says("hang in lower");
    assert_eq!(sandbox.dump().first("crash", "cause"), "hang");
    assert_eq!(server_dumps(&sandbox).len(), 1);
    assert_all_remote(&sandbox.vm(&format!("{FIB} --jit-server jit.sock")));
}

#[test]
fn a_crash_in_a_remote_body_replays_identical_on_the_client() {
    let sandbox = Sandbox::new();
    let _server = start_server(&sandbox, "");
    sandbox
        .vm(&format!("{FIB} --jit-server jit.sock -O baseline=false --crash-in body:Fib.fib"))
        .dies_by(libc::SIGSEGV);
    let dump = take_dump(&sandbox);
    assert_eq!((dump.first("body", "remote"), dump.results()), ("true".into(), vec!["identical".into()]));
    assert!(server_dumps(&sandbox).is_empty());
}

#[test]
fn the_server_dumps_its_statistics_when_asked() {
    let sandbox = Sandbox::new();
    let server = start_server(&sandbox, "--dump events=user");
    let run = sandbox.vm(&format!("{FIB} --jit-server jit.sock"));
    server.signal(Signal::SIGQUIT);
    eventually("the dump", || server.output()[1].contains("dump written").then_some(()));
    let dump = server_dumps(&sandbox).remove(0);
    let index = dump.all("counter", "name").iter().position(|name| name == "compilations").unwrap();
    assert_eq!(dump.all("counter", "value")[index], bodies(&run).to_string());
    assert_eq!(server_counter(&sandbox, "requests"), bodies(&run));
}

#[test]
fn the_socket_is_private_and_replaces_only_a_dead_one() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "mine").vm("jit-server file").exits(1).says("no socket");
    assert_eq!(sandbox.read("file"), "mine");
    sandbox.vm("jit-server jit.sock --stats").exits(1).says("cannot use the JIT server jit.sock");

    let killed = start_server(&sandbox, "");
    assert_eq!(sandbox.path("jit.sock").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    sandbox.vm("jit-server jit.sock").exits(1).says("listening there already");
    drop(killed);
    assert_fell_back(sandbox.vm(&format!("{FIB} --jit-server jit.sock")), FIB_24, "refused");

    let server = start_server(&sandbox, "");
    assert_all_remote(&sandbox.vm(&format!("{FIB} --jit-server jit.sock")));
    let [worker] = workers(&server)[..] else { panic!("expected one worker") };
    server.signal(Signal::SIGTERM);
    server.finish().exits(0);
    assert!(!sandbox.path("jit.sock").exists());
    let state = || std::fs::read_to_string(format!("/proc/{worker}/stat"));
    eventually("the worker to end", || (!state().is_ok_and(|state| !state.contains(") Z"))).then_some(()));
    assert_fell_back(sandbox.vm(&format!("{FIB} --jit-server jit.sock")), FIB_24, "No such file");
}

#[test]
fn a_killed_worker_is_replaced_and_a_killed_server_is_done_without() {
    let sandbox = Sandbox::new();
    let program = "method a()\n ret\nmethod b()\n ret\nmethod main()\n call a()\n c = call read_byte()\n call b()\n";
    let server = start_server(sandbox.write("waits.bc", program), "--cache-size 0");
    let start = |compiled: u64| {
        let mut command = sandbox.command("run waits.bc --tier warm -v --stats - --jit-server jit.sock");
        let client = Running::start(command.stdin(Stdio::piped()));
        eventually("two bodies", || client.output()[1].contains("warm a:").then_some(()));
        assert_eq!(server_counter(&sandbox, "compilations"), compiled);
        client
    };
    let client = start(2);
    let [worker] = workers(&server)[..] else { panic!("expected one worker") };
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(worker), Signal::SIGKILL).unwrap();
    assert_all_remote(&client.finish().exits(0));

    let client = start(5);
    drop(server);
    assert_fell_back(client.finish(), "", "it has hung up");
}

#[test]
fn a_stopped_server_is_too_slow() {
    let sandbox = Sandbox::new();
    let server = start_server(&sandbox, "");
    server.signal(Signal::SIGSTOP);
    assert_fell_back(sandbox.vm(&format!("{FIB} --jit-server jit.sock")), FIB_24, "it is too slow");
}

fn greeting() -> String {
    format!("reprise-jit 1 {}\n", reprise_jit::sources())
}

fn frame(message: &[u8]) -> Vec<u8> {
    [&(message.len() as u32).to_le_bytes()[..], &reprise_jit::code_hash(message).to_le_bytes(), message].concat()
}

fn read_frame(stream: &mut impl Read) -> std::io::Result<Vec<u8>> {
    let mut header = [0; 20];
    stream.read_exact(&mut header)?;
    let mut message = vec![0; u32::from_le_bytes(header[..4].try_into().unwrap()) as usize];
    stream.read_exact(&mut message).map(|()| message)
}

/// Runs a client against a server that `play` acts.
fn against(sandbox: &Sandbox, words: &str, play: impl FnOnce(UnixStream) -> std::io::Result<()> + Send) -> Finished {
    let _ = std::fs::remove_file(sandbox.path("mock.sock"));
    let listener = UnixListener::bind(sandbox.path("mock.sock")).unwrap();
    let client = Running::start(&mut sandbox.command(&format!("{words} --jit-server mock.sock")));
    listener.set_nonblocking(true).unwrap();
    // The play ends with an error when the client hangs up.
    let _ = play(eventually("the client", || listener.accept().ok()).0);
    client.finish()
}

#[test]
fn nonsense_from_a_server_is_not_run() {
    let sandbox = Sandbox::new();
    let after_greeting = |bytes: &[u8]| [greeting().as_bytes(), bytes].concat();
    let mut flipped = frame(&[0]);
    flipped[20] = 1;
    for (bytes, why) in [
        (b"HTTP/1.1 400 Bad Request\r\n".to_vec(), "that is no greeting"),
        (b"reprise-jit ".repeat(100), "that is no greeting"),
        (b"reprise-jit 2 0.2.0\n".to_vec(), "another version: reprise-jit 2 0.2.0"),
        (after_greeting(&[0xff; 64]), "over the limit"),
        (after_greeting(&flipped), "a message is damaged"),
        (after_greeting(&frame(&[99])), "it talks nonsense"),
        (after_greeting(&frame(&[2, 0])), "it answers another question"),
        (after_greeting(&frame(&[0; 100])[..50]), "it has hung up"),
    ] {
        let run = against(&sandbox, FIB, |mut client| {
            client.write_all(&bytes)?;
            client.shutdown(std::net::Shutdown::Write)?;
            client.read_to_end(&mut Vec::new()).map(drop)
        });
        assert_fell_back(run, FIB_24, why);
    }
}

#[test]
fn a_body_that_does_not_fit_its_request_is_not_run() {
    let sandbox = Sandbox::new();
    let _server = start_server(&sandbox, "");
    // An answer is a tag, the digest of the request as a varint, and the body.
    fn body_start(answer: &[u8]) -> usize {
        2 + answer[1..].iter().position(|byte| byte & 0x80 == 0).unwrap()
    }
    // Each gets the first answer, for `Shop.price`, and the second, for the loop with a guard.
    type Tamper = fn(&[u8], &[u8]) -> Vec<u8>;
    let tampers: [(Tamper, &str); 5] = [
        (|first, _| first.to_vec(), "it answers another question"),
        (
            |first, second| [&second[..body_start(second)], &first[body_start(first)..]].concat(),
            "methods are not those",
        ),
        // A body ends with its last exit's counter, its landing pads, three lists of stack maps, and its unrecorded callees.
        (|_, second| [&second[..second.len() - 6], &[127, 0, 0, 0, 0, 0]].concat(), "frame states are out of range"),
        (
            |_, second| [&second[..second.len() - 5], &[1, 0, 255, 127, 0, 0, 0, 0]].concat(),
            "landing pads are out of range",
        ),
        (|_, second| [&second[..second.len() - 4], &[0, 1, 8, 0, 0]].concat(), "stack maps are out of range"),
    ];
    for (tamper, why) in tampers {
        // The first answer is a body of `Shop.price`, and the second one of the loop.
        let words = format!("{SHOP} -O baseline=false,compile-heat-per-size=150");
        let run = against(&sandbox, &words, |client| {
            let server = UnixStream::connect(sandbox.path("jit.sock"))?;
            let [mut client, mut server] = [client, server].map(BufReader::new);
            for side in [&mut client, &mut server] {
                side.get_mut().write_all(greeting().as_bytes())?;
                side.read_line(&mut String::new())?;
            }
            let mut answers: Vec<Vec<u8>> = Vec::new();
            loop {
                server.get_mut().write_all(&frame(&read_frame(&mut client)?))?;
                let mut frames = std::iter::repeat_with(|| read_frame(&mut server).unwrap());
                answers.extend(frames.find(|answer| answer != &[0]));
                let answer =
                    if let [first, second] = &answers[..] { tamper(first, second) } else { answers[0].clone() };
                client.get_mut().write_all(&frame(&answer))?;
            }
        });
        assert_fell_back(run, TAKINGS, why);
    }
}

#[test]
fn nonsense_from_a_client_ends_only_its_connection() {
    let sandbox = Sandbox::new();
    let _server = start_server(&sandbox, "");
    let _idle = UnixStream::connect(sandbox.path("jit.sock")).unwrap();
    let say = |bytes: &[u8]| {
        let (mut stream, mut heard) = (UnixStream::connect(sandbox.path("jit.sock")).unwrap(), Vec::new());
        stream.write_all(bytes).unwrap();
        stream.shutdown(std::net::Shutdown::Write).unwrap();
        // The server may hang up with our bytes unread, which is an error here.
        let _ = stream.read_to_end(&mut heard);
        String::from_utf8_lossy(&heard).into_owned()
    };
    let after_greeting = |bytes: &[u8]| [greeting().as_bytes(), bytes].concat();
    for bytes in [b"GET /\r\n".to_vec(), b"reprise-jit 0 old\n".to_vec(), after_greeting(&[0xff; 32])] {
        assert_eq!(say(&bytes), greeting());
    }
    let task = [&[0, 10][..], b"<request/>", &[9, 0]].concat();
    assert!(say(&after_greeting(&frame(&task))).contains("the request cannot be read"));
    assert!(server_counter(&sandbox, "dropped_connections") >= 3);
    assert_all_remote(&sandbox.vm(&format!("{FIB} --jit-server jit.sock")).prints(FIB_24));
}
