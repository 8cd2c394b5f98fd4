//! One wave in the whole simulator, for the instructions that reach beyond the registers.

use isa::Chip;
use machine::gpu::{
    AgentId, Dispatch, DispatchId, Fault, FenceScope, QueueId, Resume, StopReason, WaveId,
};
use machine::{Address, Register};
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};
use sim::{Backing, Config, Event, Launch, Mapping, Simulator};

/// The kernel's descriptor, and then its code.
const IMAGE: u64 = 0x10_0000;
const ENTRY: u64 = IMAGE + 256;
pub const DATA: u64 = 0x7000_0000_0000;
pub const BYTES: usize = 8192;
pub const LDS_BYTES: u32 = 2048;
pub const SCRATCH_BYTES: u32 = 256;

/// Memory with nothing accessible as far as a 32-bit offset reaches on either side, so that a
/// simulator that strays from it crashes.
struct Fenced(*mut u8);

impl Fenced {
    const FENCE: usize = 1 << 33;
    const SPAN: usize = 2 * Self::FENCE + BYTES;

    fn new() -> Self {
        let (anywhere, flags) = (std::ptr::null_mut(), MapFlags::PRIVATE | MapFlags::NORESERVE);
        // SAFETY: the mapping is new, and the part that is opened lies inside it.
        unsafe {
            let span = mm::mmap_anonymous(anywhere, Self::SPAN, ProtFlags::empty(), flags).unwrap();
            let middle = span.byte_add(Self::FENCE);
            mm::mprotect(middle, BYTES, MprotectFlags::READ | MprotectFlags::WRITE).unwrap();
            Self(middle.cast())
        }
    }
}

impl Drop for Fenced {
    fn drop(&mut self) {
        // SAFETY: this is the whole of the mapping, and the simulator that used it is gone.
        unsafe { mm::munmap(self.0.sub(Self::FENCE).cast(), Self::SPAN).unwrap() }
    }
}

pub struct Gpu {
    /// Before the memory, so that it is dropped first.
    pub simulator: Simulator,
    pub wave: WaveId,
    wave_size: u32,
    _memory: [Fenced; 2],
}

impl Gpu {
    /// A wave that has every register, and stands before the first instruction of `code`.
    pub fn new(chip: &'static Chip, wave_size: u32, code: &[u8]) -> Self {
        let config =
            Config { chip, gpus: 1, compute_units: 1, seed: 0, threads: 1, debugger: true };
        let (mut simulator, memory) = (Simulator::new(config), [Fenced::new(), Fenced::new()]);
        for (address, memory) in [IMAGE, DATA].into_iter().zip(&memory) {
            let (bytes, backing) = (BYTES as u64, Backing::Direct(memory.0));
            let mapping = Mapping { address, bytes, backing, writable: true, host_writable: false };
            // SAFETY: the memory outlives the simulator.
            unsafe { simulator.map(mapping) }.unwrap();
        }
        simulator.write_memory(None, Address::global(IMAGE), &descriptor(wave_size)).unwrap();
        simulator.write_memory(None, Address::global(ENTRY), code).unwrap();
        simulator.load_code(ENTRY, code.len() as u64);
        simulator.insert_breakpoint(ENTRY).unwrap();
        simulator.submit(launch(wave_size)).unwrap();
        simulator.run(10);
        simulator.remove_breakpoint(ENTRY);
        let Some(Event::Stopped { wave, .. }) = simulator.next_event() else { panic!("no wave") };
        Self { simulator, wave, wave_size, _memory: memory }
    }

    /// Runs the wave for a while, and returns its fault if it has one.
    pub fn run(&mut self) -> Option<Fault> {
        self.simulator.resume(&[(self.wave, Resume::default())]);
        self.simulator.run(200);
        match self.simulator.next_event()? {
            Event::Stopped { reason: StopReason::Fault(fault), .. } => Some(fault),
            _ => None,
        }
    }

    /// Does nothing if the wave lacks the register.
    pub fn set(&mut self, register: Register, mut word: impl FnMut(u32) -> u32) {
        if let Ok(old) = self.simulator.read_register(self.wave, register) {
            let words = (0..old.len() as u32 / 4).flat_map(|index| word(index).to_le_bytes());
            self.simulator.write_register(self.wave, register, &Vec::from_iter(words)).unwrap();
        }
    }

    pub fn vector(&self, number: u16) -> Vec<u32> {
        let bytes = self.simulator.read_register(self.wave, Register::Vector(number)).unwrap();
        let words = bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
        words.take(self.wave_size as usize).collect()
    }
}

fn descriptor(wave_size: u32) -> Vec<u8> {
    const ALL_REGISTERS: u32 = 0x3ff;
    const KEEP_DENORMALS: u32 = 0xf << 16;
    let mut words = [0; 16];
    words[4] = (ENTRY - IMAGE) as u32;
    words[11] = 63; // The accumulators start after 256 vector registers.
    words[12] = ALL_REGISTERS | KEEP_DENORMALS;
    words[14] = u32::from(wave_size == 32) << 10;
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn launch(wave_size: u32) -> Launch {
    let dispatch = Dispatch {
        id: DispatchId(1),
        agent: AgentId(1),
        queue: QueueId(1),
        packet: 0,
        dimensions: 1,
        grid: [wave_size, 1, 1],
        group: [wave_size, 1, 1],
        barrier: true,
        acquire: FenceScope::System,
        release: FenceScope::System,
        lds_bytes: LDS_BYTES,
        private_bytes: SCRATCH_BYTES,
        descriptor: IMAGE,
        entry: 0,
        kernarg: 0,
        completion_signal: 0,
    };
    Launch { dispatch, packet_address: 0, queue_address: 0, internal: false }
}
