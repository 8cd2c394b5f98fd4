//! The ptrace back end, on a program that makes its life hard.

use std::process::Command;

use machine::gpu::{Access, Resume, Watch, WatchId};
use machine::{Address, Register};
use object::{Object, ObjectSymbol};
use rustix::event::{PollFd, PollFlags, poll};
use target::{Host, HostEvent, HostStop, Launch, Process, Tid};
use testkit::{Build, Compiler};

fn launch(arguments: &str) -> Launch {
    let program = Build::new(Compiler::Gcc, "tests/programs/target/busy.c").compile();
    Launch { program, arguments: arguments.into(), ..Launch::default() }
}

fn address_of(process: &mut Process, name: &str) -> u64 {
    let executable = process.executable().unwrap();
    let bytes = std::fs::read(executable.path).unwrap();
    object::File::parse(&*bytes).unwrap().symbol_by_name(name).unwrap().address()
        + executable.load_bias
}

/// Runs to the end, passing signals on, and returns the exit status.
fn run(process: &mut Process, mut on_stop: impl FnMut(&mut Process, Tid, &HostStop)) -> i32 {
    process.resume(&[(Tid(process.pid()), Resume::default())]).unwrap();
    loop {
        let (thread, how) = match process.next_event().unwrap() {
            Some(HostEvent::Exited(status)) => return status,
            Some(HostEvent::Killed(signal)) => panic!("killed by {signal}"),
            Some(HostEvent::ThreadCreated(thread)) => (thread, Resume::default()),
            Some(HostEvent::Stopped { thread, reason }) => {
                on_stop(process, thread, &reason);
                let signal =
                    if let HostStop::Signal(signal) = reason { Some(signal) } else { None };
                (
                    thread,
                    Resume { step: false, over_breakpoint: reason == HostStop::Breakpoint, signal },
                )
            }
            Some(HostEvent::ThreadExited(_) | HostEvent::Interrupted) => continue,
            None => {
                _ = poll(&mut [PollFd::new(&process.notifier(), PollFlags::IN)], None);
                continue;
            }
        };
        process.resume(&[(thread, how)]).unwrap();
    }
}

#[test]
fn every_hit_is_reported_once_among_threads_signals_and_children() {
    let mut process = Process::spawn(&launch("")).unwrap();
    let tick = address_of(&mut process, "tick");
    process.insert_breakpoint(tick).unwrap();
    let (mut hits, mut forks) = (0, 0);
    let status = run(&mut process, |process, thread, reason| match reason {
        HostStop::Breakpoint => {
            assert_eq!(process.read_register(thread, Register::Pc).unwrap(), tick.to_le_bytes());
            hits += 1;
        }
        HostStop::Forked { .. } => forks += 1,
        _ => {}
    });
    assert_eq!((status, hits, forks), (7, 1000, 2));
}

#[test]
fn watchpoints_reach_threads_made_later() {
    let mut process = Process::spawn(&launch("")).unwrap();
    for (id, name, bytes) in [(1, "ticks", 4), (2, "rounds", 2)] {
        let address = Address::global(address_of(&mut process, name));
        let watch = Watch { address, bytes, access: Access::Write, owner: None };
        process.insert_watch(WatchId(id), watch).unwrap();
    }
    let mut hits = [0; 2];
    run(&mut process, |_, _, reason| {
        if let HostStop::Watch(ids) = reason {
            hits[ids[0].0 as usize - 1] += 1;
        }
    });
    assert_eq!(hits, [1000, 4]);
}

#[test]
fn a_shell_expands_the_arguments_and_libraries_are_seen() {
    let mut process = Process::spawn(&launch("$(echo 42) >/dev/null")).unwrap();
    let main = address_of(&mut process, "main");
    process.insert_breakpoint(main).unwrap();
    let (mut has_libc, mut own) = (false, [0; 4]);
    let status = run(&mut process, |process, thread, reason| {
        if *reason == HostStop::LibrariesChanged {
            has_libc = process.libraries().unwrap().iter().any(|it| it.path.ends_with("libc.so.6"));
        } else if *reason == HostStop::Breakpoint {
            let executable = process.executable().unwrap();
            let address = process.thread_local(thread, &executable, 0).unwrap();
            process.read_memory(address, &mut own).unwrap();
        }
    });
    assert_eq!((status, has_libc, i32::from_le_bytes(own)), (42, true, 41));
}

#[test]
fn a_program_that_cannot_start_says_so() {
    let missing = Launch { program: "/no such/program".into(), ..Launch::default() };
    let error = Process::spawn(&missing).err().unwrap();
    assert_eq!(error.to_string(), "During startup program exited with code 127.");
}

#[test]
fn an_attached_process_goes_on_after_detach() {
    // Each round catches it at another point of its start, such as within an exec.
    for round in 0..200 {
        let mut command = Command::new("env");
        let mut child = command.arg("cat").stdin(std::process::Stdio::piped()).spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_micros(round * 5));
        let mut process = Process::attach(child.id() as i32).unwrap();
        let pc = process.read_register(Tid(process.pid()), Register::Pc).unwrap();
        process.insert_breakpoint(u64::from_le_bytes(pc.try_into().unwrap())).unwrap();
        Box::new(process).detach(Vec::new()).unwrap();
        let status = child.wait().unwrap();
        assert!(status.success(), "{status}");
    }
}
