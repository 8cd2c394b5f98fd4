//! Walks back and forth at random, and compares the whole device with what it was the first time.

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use machine::gpu::{Lane, Resume, WaveId};
use machine::{Address, Register, Space};
use target::{Config, Gpu, History, Launch, Moment, Simulated};
use testkit::{Build, Compiler};

const LIBRARY: device::Library = device::Library(&[
    ("runtime", include_bytes!(concat!(env!("OUT_DIR"), "/libhsa-runtime64.so.1"))),
    ("alias", include_bytes!(concat!(env!("OUT_DIR"), "/libhsa-runtime64.so"))),
]);
/// The size of the program's `numbers`, which is all the device memory that its waves change.
const DATA_BYTES: usize = 4096;

/// What the first way forward saw at a moment.
struct Seen {
    state: Vec<Vec<u8>>,
    /// The wave that was stepped from there.
    stepped: Option<WaveId>,
}

struct Walk {
    gpu: Simulated,
    host: Child,
    random: fastrand::Rng,
    data: Address,
    seen: BTreeMap<Moment, Seen>,
    comparisons: u32,
}

impl Walk {
    /// Runs the program until both its dispatches are there.
    fn start(program: &Path, rounds: u32, seed: u64, budget: u64, output: std::fs::File) -> Self {
        let config = Config { library: LIBRARY, seed, ..Config::default() };
        let environment = std::env::vars_os().collect();
        let mut launch = Launch { program: program.into(), environment, ..Launch::default() };
        let mut gpu = Simulated::for_program(&config, &mut launch).unwrap();
        let mut command = Command::new(program);
        command.args(["busy", &rounds.to_string()]).envs(launch.environment).stdout(output);
        let host = command.spawn().unwrap();
        gpu.follow(host.id() as i32);
        gpu.set_budget(budget);
        gpu.allow_new_waves(false).unwrap();
        let (random, data) = (fastrand::Rng::with_seed(seed), Address::default());
        let mut walk = Self { gpu, host, random, data, seen: BTreeMap::new(), comparisons: 0 };
        while walk.gpu.dispatches().unwrap().len() < 2 {
            assert!(walk.serve(), "the program has ended");
        }
        let (kernarg, mut data) = (walk.gpu.dispatches().unwrap()[0].kernarg, [0; 8]);
        walk.gpu.read_memory(None, Address::global(kernarg), &mut data).unwrap();
        walk.data = Address::global(u64::from_le_bytes(data));
        walk
    }

    /// Says whether the program is still there.
    fn serve(&mut self) -> bool {
        if !self.advance() {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.host.try_wait().unwrap().is_none()
    }

    fn advance(&mut self) -> bool {
        let is_busy = self.gpu.advance().unwrap();
        while self.gpu.next_event().is_some() {}
        is_busy
    }

    fn waves(&mut self) -> Vec<WaveId> {
        self.gpu.waves().unwrap().iter().map(|wave| wave.id).collect()
    }

    /// Every wave's registers, LDS and scratch, and of global memory.
    fn state(&mut self) -> Vec<Vec<u8>> {
        let mut state = Vec::new();
        let mut ranges = vec![(None, self.data, DATA_BYTES)];
        for wave in self.gpu.waves().unwrap() {
            use Register::{Exec, M0, Mode, Pc, Scalar, Status, Vcc, Vector};
            state.push(wave.id.0.to_le_bytes().into());
            let registers = (0..wave.vector_registers).map(Vector);
            let registers = registers.chain((0..wave.scalar_registers).map(Scalar));
            for register in registers.chain([Pc, Exec, Vcc, M0, Mode, Status]) {
                state.push(self.gpu.read_register(wave.id, register).unwrap());
            }
            let (dispatch, lane) =
                (self.gpu.dispatch(wave.dispatch).unwrap(), |index| Lane { wave: wave.id, index });
            let [lds, scratch] = [Space::Local, Space::PrivateLane].map(|it| Address::new(it, 0));
            ranges.push((Some(lane(0)), lds, dispatch.lds_bytes as usize));
            let lanes = wave.used_lanes().iter();
            ranges
                .extend(lanes.map(|it| {
                    (Some(lane(it)), scratch, dispatch.private_bytes.min(1024) as usize)
                }));
        }
        for (lane, address, size) in ranges {
            let mut bytes = vec![0; size];
            self.gpu.read_memory(lane, address, &mut bytes).unwrap();
            state.push(bytes);
        }
        state
    }

    /// Notes the state at the present, and in the past compares it with what was noted.
    fn look(&mut self) {
        let Some(span) = self.gpu.span() else { return };
        if self.seen.contains_key(&span.now) != (span.now < span.present) {
            return;
        }
        let state = self.state();
        match self.seen.get(&span.now) {
            Some(seen) => assert!(seen.state == state, "the device differs at {span:?}"),
            None => _ = self.seen.insert(span.now, Seen { state, stepped: None }),
        }
        self.comparisons += u32::from(span.now < span.present);
    }

    /// Lets some waves go for a slice of time, or for one instruction.
    fn go(&mut self, waves: &[WaveId], step: bool) {
        let resume = Resume { step, over_breakpoint: true, signal: None };
        self.gpu.resume(&waves.iter().map(|wave| (*wave, resume)).collect::<Vec<_>>()).unwrap();
        self.gpu.allow_new_waves(!step).unwrap();
        self.advance();
        self.gpu.allow_new_waves(false).unwrap();
        let all = self.waves();
        self.gpu.stop(&all).unwrap();
        self.look();
    }

    /// Steps one wave a few times; in the past, the one that was stepped the first time.
    fn step(&mut self) {
        let waves = self.waves();
        let Some(chosen) = self.random.choice(waves) else { return };
        for _ in 0..self.random.u32(1..5) {
            let seen = self.gpu.span().and_then(|span| self.seen.get_mut(&span.now));
            let wave = seen.map_or(chosen, |seen| *seen.stepped.get_or_insert(chosen));
            self.go(&[wave], true);
        }
    }

    /// Runs most of the waves, perhaps to where one of them stands.
    fn run(&mut self) {
        let mut waves = self.waves();
        let marked = self.random.choice(&waves).filter(|_| self.random.bool());
        let pc = marked.map(|wave| self.gpu.read_register(*wave, Register::Pc).unwrap());
        let pc = pc.map(|bytes| u64::from_le_bytes(bytes.try_into().unwrap()));
        pc.inspect(|pc| self.gpu.insert_breakpoint(*pc).unwrap());
        waves.retain(|_| self.random.u32(..16) > 0);
        self.go(&waves, false);
        pc.inspect(|pc| self.gpu.remove_breakpoint(*pc).unwrap());
    }

    /// Goes to the present and on, by a few slices.
    fn press_on(&mut self, present: Moment) {
        self.travel(present);
        let resume = Resume { over_breakpoint: true, ..Resume::default() };
        let waves = self.waves();
        self.gpu.resume(&waves.iter().map(|wave| (*wave, resume)).collect::<Vec<_>>()).unwrap();
        self.gpu.allow_new_waves(true).unwrap();
        for _ in 0..self.random.u32(..4) {
            self.advance();
        }
        self.go(&[], false);
    }

    /// Undoes the last instruction of some wave.
    fn step_back(&mut self, now: Moment) {
        let earlier = self.seen.range(..now).next_back().and_then(|(_, seen)| seen.stepped);
        let Some(wave) = earlier else { return };
        let trail = self.gpu.trail(wave, now, 1).unwrap();
        self.travel(trail.last().map_or(now, |footprint| footprint.moment));
    }

    fn travel(&mut self, to: Moment) {
        self.gpu.travel(to).unwrap();
        self.look();
    }
}

/// Returns whether history was ever dropped.
fn walk(program: &Path, rounds: u32, seed: u64, budget: u64) -> bool {
    let mut output = tempfile::tempfile().unwrap();
    let mut walk = Walk::start(program, rounds, seed, budget, output.try_clone().unwrap());
    let mut was_dropped = false;
    while let Some(span) = walk.gpu.span() {
        assert!(span.bytes <= budget, "{span:?}");
        was_dropped |= span.dropped;
        match walk.random.u32(..10) {
            0..=1 => walk.step(),
            2..=3 => walk.run(),
            4 => walk.step_back(span.now),
            5..=6 => walk.press_on(span.present),
            _ => {
                let moments: Vec<_> = walk.seen.range(span.start..).map(|(at, _)| *at).collect();
                let moment = walk.random.choice(moments).unwrap_or(span.start);
                walk.travel(moment);
            }
        }
    }
    assert_eq!(walk.gpu.dispatches().unwrap(), [], "history has ended early");
    assert!(walk.comparisons > 20, "only {} comparisons", walk.comparisons);
    while walk.serve() {}

    let mut text = String::new();
    output.rewind().and_then(|()| output.read_to_string(&mut text)).unwrap();
    let mut printed: Vec<_> = text.lines().filter(|line| line.starts_with("round")).collect();
    let mut expected = Vec::new();
    for (rounds, group) in
        [rounds, rounds + 1].into_iter().flat_map(|it| [(it, 0), (it, 1), (it, 2)])
    {
        let line = |round| format!("round {round} of {rounds} in group {group}");
        expected.extend((1..rounds).step_by(50).map(line));
    }
    printed.sort_unstable();
    expected.sort_unstable();
    assert_eq!(printed, expected);
    was_dropped
}

#[test]
fn unoptimised_waves_are_as_they_were() {
    assert!(!walk(&super::program("-O0"), 60, 0, 1 << 30));
}

#[test]
fn optimised_waves_of_32_lanes_are_as_they_were_in_any_order() {
    let build = Build::new(Compiler::HipClang22, super::SOURCE).arch("gfx1100").flags(&["-O2"]);
    assert!(!walk(&build.compile(), 300, 1, 1 << 30));
}

#[test]
fn what_is_left_of_history_on_a_small_budget_is_exact() {
    assert!(walk(&super::program("-O2"), 900, 3, 960 << 10));
}
