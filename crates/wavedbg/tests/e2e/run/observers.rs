//! What an observer of the simulator hears about the runtime.

use std::process::Command;

use device::{Config, Device, Event, Library};
use machine::gpu::DispatchId;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use sim::{Actor, AllocationKind, Observer, RuntimeEvent};
use testkit::{Build, Compiler};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libhsa-runtime64.so.1"));

/// A word for each event that the program's own calls explain.
#[derive(Default)]
struct Diary {
    words: Vec<&'static str>,
    pinned: u64,
}

impl Observer for Diary {
    fn runtime(&mut self, event: &RuntimeEvent) {
        self.words.push(match event {
            RuntimeEvent::Allocated(it) if it.kind == AllocationKind::Block && it.bytes == 100 => {
                "block"
            }
            RuntimeEvent::Allocated(it) if it.bytes == 44 && it.host_stack.len() > 2 => {
                self.pinned = it.address;
                "pinned"
            }
            RuntimeEvent::Freed { kind: AllocationKind::Block, by: Actor::Queue(_), .. } => {
                "freed-by-stream"
            }
            RuntimeEvent::Freed { address, by: Actor::Host, .. } if *address == self.pinned => {
                "unpinned"
            }
            RuntimeEvent::Copy { bytes: 4, to: Some(_), .. } => "copy",
            RuntimeEvent::Awaited { by: Actor::Host, .. } if self.pinned != 0 => "seen",
            _ => return,
        });
    }

    fn dispatch_ended(&mut self, id: DispatchId) {
        self.words.extend((id.0 == 1).then_some("kernel"));
    }
}

fn diary_of(compiler: Compiler) -> String {
    let build = Build::new(compiler, "tests/programs/run/ordered.hip").arch("gfx90a");
    let program = build.flags(&["-O1", "-g0"]).compile();
    let config = Config { library: Library(&[("runtime", LIBRARY)]), ..Config::default() };
    let mut device = Device::new(&config, &program).unwrap();
    let mut child = Command::new(&program).envs(device.environment(&|_| None)).spawn().unwrap();
    let mut words = 'serving: loop {
        if !device.advance().unwrap() {
            let (notifier, limit) = (device.notifier(), Timespec { tv_sec: 120, tv_nsec: 0 });
            assert_eq!(poll(&mut [PollFd::new(&notifier, PollFlags::IN)], Some(&limit)), Ok(1));
        }
        while let Some((pid, event)) = device.next_event() {
            let client = device.client(pid).unwrap();
            if event == Event::Connected {
                client.observe_host(true);
                client.simulator().add_observer(Diary::default());
            } else if event == Event::Disconnected {
                break 'serving client.simulator().remove_observer::<Diary>().unwrap().words;
            }
        }
    };
    assert!(child.wait().unwrap().success());
    words.dedup();
    words.join(" ")
}

#[test]
fn allocations_copies_and_waits_arrive_in_stream_order() {
    for compiler in [Compiler::Hipcc, Compiler::HipClang22] {
        let expected = "pinned block kernel freed-by-stream block seen copy seen unpinned";
        let diary = diary_of(compiler);
        assert!(diary.starts_with(expected), "{compiler:?}: {diary}");
    }
}
