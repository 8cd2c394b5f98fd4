//! For tests: one wave, with some code, global memory, LDS and scratch.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use isa::Chip;
use machine::gpu::{AgentId, Dispatch, DispatchId, FenceScope, QueueId};

use crate::execute::{Context, Surroundings};
use crate::group::Group;
use crate::kernel::Kernel;
use crate::schedule::Dispatcher;
use crate::{Backing, Config, Launch, Mapping};

pub const CODE: u64 = 0x1000;
const DESCRIPTOR: u64 = 0x2000;
/// It spans a multiple of 4 GiB, so that pointers into it differ in their high words.
pub const DATA: u64 = (1 << 32) - BYTES as u64 / 2;
/// The size of the data, and of LDS.
pub const BYTES: u32 = 2048;
pub const SCRATCH_BYTES: u32 = 64;

/// The bytes of each instruction, from LLVM.
pub fn assemble(chip: &Chip, text: &str) -> Vec<Vec<u8>> {
    let mut llvm = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn-amd-amdhsa", "-show-encoding", &format!("-mcpu={chip}")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("llvm-mc-22 is installed");
    llvm.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = llvm.wait_with_output().unwrap();
    assert!(output.status.success());
    let listing = String::from_utf8(output.stdout).unwrap();
    let encodings = listing.lines().filter_map(|line| line.split_once("encoding: ["));
    let byte = |hex: &str| u8::from_str_radix(&hex[2..4], 16).unwrap();
    encodings.map(|(_, bytes)| bytes.split(',').map(byte).collect()).collect()
}

pub struct Fixture {
    pub surroundings: Surroundings,
    pub group: Box<Group>,
    _mapped: [Vec<u8>; 3],
}

impl Fixture {
    pub fn new(chip: &'static Chip, code: &[u8]) -> Self {
        let mut descriptor = vec![0; 64];
        descriptor[16..24].copy_from_slice(&CODE.wrapping_sub(DESCRIPTOR).to_le_bytes());
        // Denormals are kept, and RDNA has waves of 32 lanes.
        (descriptor[50], descriptor[57]) = (0xf, 4);
        let mut mapped = [code.to_vec(), descriptor, vec![0; BYTES as usize]];
        let mut surroundings = Surroundings::default();
        for (address, bytes) in [CODE, DESCRIPTOR, DATA].into_iter().zip(&mut mapped) {
            let (backing, bytes) = (Backing::Direct(bytes.as_mut_ptr()), bytes.len() as u64);
            let mapping = Mapping { address, bytes, backing, writable: true, host_writable: false };
            surroundings.memory.map(mapping).unwrap();
        }
        surroundings.memory.add_code(CODE, code.len() as u64);

        let launch = Launch {
            dispatch: dispatch(chip.default_wave_size()),
            packet_address: 0,
            queue_address: 0,
            internal: false,
        };
        let config =
            Config { chip, gpus: 1, compute_units: 1, seed: 0, threads: 1, debugger: true };
        let mut dispatcher = Dispatcher::new(&config);
        dispatcher.add(Arc::new(Kernel::new(launch, chip, &surroundings.memory).unwrap()));
        let mut group = Group::start(&mut dispatcher.admit(true).unwrap(), None, true);
        group.waves[0].scratch.touch(SCRATCH_BYTES.into());
        Self { surroundings, group, _mapped: mapped }
    }

    pub fn context(&mut self) -> Context<'_> {
        let Group { waves, shared, .. } = &mut *self.group;
        Context::new(&mut waves[0], shared, &self.surroundings, 0)
    }

    /// The PC, the scalar registers, the first vector registers and all memory.
    pub fn state(&mut self) -> impl PartialEq + use<> {
        let mut data = vec![0; BYTES as usize];
        let Context { wave, group, memory, .. } = self.context();
        memory.read(DATA, &mut data).unwrap();
        let (rows, scc) = (wave.registers.rows()[..16].to_vec(), wave.registers.scc);
        let (scalars, scratch) =
            (wave.registers.scalars_mut().to_vec(), wave.scratch.touched().to_vec());
        (wave.pc, scalars, scc, rows, data, group.lds.clone(), scratch)
    }
}

fn dispatch(lanes: u32) -> Dispatch {
    Dispatch {
        id: DispatchId(1),
        agent: AgentId(1),
        queue: QueueId(1),
        packet: 0,
        dimensions: 1,
        grid: [lanes, 1, 1],
        group: [lanes, 1, 1],
        barrier: false,
        acquire: FenceScope::None,
        release: FenceScope::None,
        lds_bytes: BYTES,
        private_bytes: SCRATCH_BYTES,
        descriptor: DESCRIPTOR,
        entry: 0,
        kernarg: 0,
        completion_signal: 0,
    }
}
