//! What one instruction reads and writes. With it, single steps can watch for reads.

use std::ops::Range;

use iced_x86::{InstructionInfoFactory, OpAccess};
use isa::{RegisterRange, slot};
use machine::gpu::Access;
use machine::{Register, X86Register};

use crate::{Engine, Result, ThreadId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cell {
    Register(Register),
    /// Of the host. The GPU watches memory by itself.
    Memory(Range<u64>),
}

#[derive(Default)]
pub struct Footprint(Vec<(Cell, Access)>);

impl Footprint {
    pub fn touches(&self, cell: &Cell, wanted: Access) -> bool {
        let overlaps = |touched: &Cell| match (touched, cell) {
            (Cell::Memory(a), Cell::Memory(b)) => a.start < b.end && b.start < a.end,
            _ => touched == cell,
        };
        let counts = |access| wanted != Access::Read || access != Access::Write;
        self.0.iter().any(|(touched, access)| counts(*access) && overlaps(touched))
    }
}

impl Engine {
    /// Notes the footprint of the instruction that the thread is about to execute.
    pub(crate) fn take_footprint(&mut self, thread: ThreadId) -> Result<()> {
        let pc = self.pc(thread)?;
        let cells = match self.threads.get(thread)?.wave() {
            _ if !self.is_watching_reads_by_steps() => Vec::new(),
            Some(wave) => {
                let instruction = self.gpu_instruction(pc, Some(wave.architecture.wave_size()));
                instruction.map(|it| gpu_cells(&it)).unwrap_or_default()
            }
            None => self.host_cells(thread, pc),
        };
        self.threads.get_mut(thread)?.footprint = Footprint(cells);
        Ok(())
    }

    fn host_cells(&mut self, thread: ThreadId, pc: u64) -> Vec<(Cell, Access)> {
        let instruction = self.host_instruction(pc);
        let mut factory = InstructionInfoFactory::new();
        let info = factory.info(&instruction);
        let registers = info.used_registers().iter().filter_map(|used| {
            Some((Cell::Register(host_register(used.register())?), host_access(used.access())?))
        });
        let memory = info.used_memory().iter().filter_map(|used| {
            let start =
                used.virtual_address(0, |register, _, _| match host_register(register) {
                    Some(register) => self.live_number(thread, register).ok(),
                    // The other segments start at 0.
                    None => Some(0),
                })?;
            // A repeated string instruction is stepped one element at a time.
            let size = used.memory_size().size().max(instruction.memory_size().size());
            let range = start..start.saturating_add(size as u64);
            Some((Cell::Memory(range), host_access(used.access())?))
        });
        registers.chain(memory).collect()
    }
}

fn host_access(access: OpAccess) -> Option<Access> {
    match access {
        OpAccess::Read | OpAccess::CondRead => Some(Access::Read),
        OpAccess::Write | OpAccess::CondWrite => Some(Access::Write),
        OpAccess::ReadWrite | OpAccess::ReadCondWrite => Some(Access::ReadWrite),
        OpAccess::None | OpAccess::NoMemAccess => None,
    }
}

fn host_register(register: iced_x86::Register) -> Option<Register> {
    use X86Register::{
        R8, R9, R10, R11, R12, R13, R14, R15, Rax, Rbp, Rbx, Rcx, Rdi, Rdx, Rsi, Rsp,
    };
    const ENCODED: [X86Register; 16] =
        [Rax, Rcx, Rdx, Rbx, Rsp, Rbp, Rsi, Rdi, R8, R9, R10, R11, R12, R13, R14, R15];
    let whole = register.full_register();
    Some(Register::X86(match whole {
        iced_x86::Register::FS => X86Register::FsBase,
        iced_x86::Register::GS => X86Register::GsBase,
        _ if whole.is_gpr() => *ENCODED.get(whole.number())?,
        _ if whole.is_vector_register() => X86Register::Xmm(whole.number() as u8),
        _ => return None,
    }))
}

fn gpu_cells(instruction: &isa::Instruction) -> Vec<(Cell, Access)> {
    let reads = instruction.reads().into_iter().map(|range| (range, Access::Read));
    let writes = instruction.writes().into_iter().map(|range| (range, Access::Write));
    let cells = |(range, access)| {
        gpu_registers(range).into_iter().map(move |it| (Cell::Register(it), access))
    };
    reads.chain(writes).flat_map(cells).collect()
}

fn gpu_registers(range: RegisterRange) -> Vec<Register> {
    let scalar = |number: u16| match number as u8 {
        slot::M0 => Register::M0,
        half if half & !1 == slot::VCC => Register::Vcc,
        half if half & !1 == slot::EXEC => Register::Exec,
        trap @ slot::TTMP..slot::M0 => Register::Trap((trap - slot::TTMP).into()),
        _ => Register::Scalar(number),
    };
    let numbers = |first: u8, count: u8| (u16::from(first)..).take(count.into());
    match range {
        RegisterRange::Scalar { first, count } => numbers(first, count).map(scalar).collect(),
        RegisterRange::Vector { first, count } => {
            numbers(first, count).map(Register::Vector).collect()
        }
        RegisterRange::Accumulator { first, count } => {
            numbers(first, count).map(Register::Accumulator).collect()
        }
        RegisterRange::Scc => vec![Register::Status],
    }
}
