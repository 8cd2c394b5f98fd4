//! A saved wave's hardware registers, and the `ttmp` registers in which the dispatcher says who the
//! wave is and the runtime's trap handler says why it stopped.

use isa::{Chip, Family, Generation};
use machine::gpu::{Dim3, Fault, Wave, WaveId};
use machine::{LaneMask, Register, Signal};
use target::Result;

use crate::{Field, Waves};

// Indices of words.
const STATUS: usize = 5;
const TRAP_STATUS: usize = 6;
const TTMP: usize = 16;
const HANDLER: usize = TTMP + 6;
const PARKED_HIGH: usize = TTMP + 11;
// gfx12 keeps its privileged flags in words 5 and 6, and adds these.
const USER_EXCEPTIONS: usize = 11;
const TRAP_CONTROL: usize = 12;
const USER_STATUS: usize = 13;

// Of STATUS.
const PRIVILEGED: u32 = 1 << 5;
const HANDLER_RAN: u32 = 1 << 18;
const NO_VECTOR_REGISTERS: u32 = 1 << 24;
// Of ttmp6.
const TRAP_ID: Field = Field(25, 4);
const WAS_HALTED: u32 = 1 << 29;
const STOPPED: u32 = 1 << 30;
const UNIDENTIFIED: u32 = 1 << 31;
/// Of the register that says, on some chips, that ttmp6 has been given a meaning.
const HANDLER_IS_SET_UP: u32 = 1 << 31;
const PC_HIGH: Field = Field(7, 16);
/// The seven arithmetic exceptions, among the flags and among the bits that enable them.
const ARITHMETIC: u32 = 0x7f;

/// Why a wave entered the trap handler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    /// `s_trap N`.
    Instruction(u16),
    Step,
    /// With the number of the watch register.
    Watch(u32),
    MemoryViolation,
    AddressError,
    IllegalInstruction,
    Arithmetic,
}

impl Trap {
    pub fn for_fault(fault: &Fault) -> Self {
        match fault {
            Fault::Trap(number) => Self::Instruction(*number),
            _ => Self::for_signal(fault.signal()),
        }
    }

    /// One that is reported as this signal.
    pub fn for_signal(signal: Signal) -> Self {
        match signal {
            Signal::SEGV => Self::MemoryViolation,
            Signal::BUS => Self::AddressError,
            Signal::ILL => Self::IllegalInstruction,
            Signal::FPE => Self::Arithmetic,
            Signal::ABRT => Self::Instruction(2),
            _ => Self::Instruction(3),
        }
    }

    /// The bit that stands for it among a queue's exceptions.
    pub fn exception(self) -> u64 {
        match self {
            Self::Instruction(2) => 1,
            Self::Instruction(_) | Self::Step | Self::Watch(_) => 1 << 1,
            Self::Arithmetic => 1 << 2,
            Self::IllegalInstruction => 1 << 3,
            Self::MemoryViolation => 1 << 4,
            Self::AddressError => 1 << 5,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Control {
    pub chip: &'static Chip,
    /// Sixteen hardware registers, then the ttmps.
    pub(crate) words: [u32; 32],
}

impl Control {
    /// Those that are here on every chip.
    pub const REGISTERS: [Register; 6] = [
        Register::Pc,
        Register::Exec,
        Register::M0,
        Register::Status,
        Register::Mode,
        Register::TrapStatus,
    ];

    /// As a wave starts. `slot` is where its packet is in the ring.
    pub fn at_launch(chip: &'static Chip, wave: &Wave, slot: u32) -> Self {
        let (mut words, [x, y, z], index) = ([0; 32], wave.group, wave.index_in_group);
        let (first, ttmps): (usize, &[u32]) = match Style::of(chip) {
            Style::Classic => (6, &[slot, 0, x, y, z, index]),
            Style::Mi300 => (8, &[x, y, z, HANDLER_IS_SET_UP | slot << 6 | index]),
            Style::Gfx12 => {
                (7, &[z << 16 | y, HANDLER_IS_SET_UP | 1 << 30 | index << 25 | slot, x])
            }
        };
        words[TTMP + first..][..ttmps.len()].copy_from_slice(ttmps);
        Self { chip, words }
    }

    /// The slot of the wave's packet, its work-group and its number in that, if the dispatcher was
    /// told to note them.
    pub fn identity(&self) -> Option<(u32, Dim3, u32)> {
        let ttmp = |number: usize| self.words[TTMP + number];
        let (style, group) = (Style::of(self.chip), [8, 9, 10].map(ttmp));
        if style != Style::Gfx12 && self.handler_word(true) & UNIDENTIFIED != 0 {
            return None;
        }
        Some(match style {
            Style::Classic => (Field(0, 25).get(ttmp(6)), group, ttmp(11) & 63),
            Style::Mi300 => (Field(6, 25).get(ttmp(11)), group, ttmp(11) & 63),
            Style::Gfx12 => {
                let yz = ttmp(7) * Field(30, 1).get(ttmp(8));
                let group = [ttmp(9), yz & 0xffff, yz >> 16];
                (Field(0, 25).get(ttmp(8)), group, Field(25, 5).get(ttmp(8)))
            }
        })
    }

    /// The first word of a register, if it is kept here.
    pub(crate) fn index_of(&self, register: Register) -> Option<usize> {
        let generation = self.chip.generation;
        Some(match register {
            Register::M0 => 0,
            Register::Pc => 1,
            Register::Exec => 3,
            Register::Status if generation == Generation::Gfx12 => USER_STATUS,
            Register::Status => STATUS,
            Register::TrapStatus if generation == Generation::Gfx12 => USER_EXCEPTIONS,
            Register::TrapStatus => TRAP_STATUS,
            Register::XnackMask if generation == Generation::Gfx9 => 7,
            Register::Mode if generation == Generation::Gfx9 => 9,
            Register::Mode => 8,
            Register::FlatScratch if generation > Generation::Gfx9 => 9,
            Register::Trap(number @ 0..16) => TTMP + usize::from(number),
            _ => return None,
        })
    }

    pub(crate) fn set(&mut self, register: Register, bytes: &[u8]) {
        let Some(first) = self.index_of(register) else { return };
        for (word, bytes) in self.words[first..].iter_mut().zip(bytes.as_chunks().0) {
            *word = u32::from_le_bytes(*bytes);
        }
    }

    /// Takes the registers of a wave that has run.
    pub fn refresh(&mut self, waves: &mut dyn Waves, wave: WaveId) -> Result<()> {
        for register in Self::REGISTERS {
            self.set(register, &waves.register(wave, register)?);
        }
        if self.is_gfx12() {
            let scc = self.words[USER_STATUS] & 1;
            Field(9, 1).set(&mut self.words[STATUS], scc);
        }
        Ok(())
    }

    /// Does what the trap handler does.
    pub fn enter_handler(&mut self, trap: Trap) {
        let (flags, (enables, first_enable)) = (self.flags_of(trap), self.enables());
        self.words[TRAP_STATUS] |= flags;
        match trap {
            Trap::Watch(_) => self.words[enables] |= 1 << 7 << first_enable,
            Trap::Arithmetic if self.is_gfx12() => {
                self.words[enables] |= self.words[USER_EXCEPTIONS] & ARITHMETIC
            }
            _ => {}
        }
        if self.is_stepping() {
            self.words[TRAP_STATUS] |= self.flags_of(Trap::Step);
        }
        let id = if let Trap::Instruction(id) = trap { id.min(15) } else { 0 };
        TRAP_ID.set(&mut self.words[HANDLER], id.into());
        self.words[HANDLER] |= STOPPED;
        self.words[STATUS] |= self.halt_bit();
        if let Some(low) = self.parking_place() {
            self.words[low] = self.words[1];
            let high = self.words[2];
            PC_HIGH.set(&mut self.words[PARKED_HIGH], high);
        }
    }

    /// What is wrong with the wave, if anything. `has_ttmps` is whether they were set up at launch.
    pub fn fault(&self, has_ttmps: bool) -> Option<Fault> {
        let has = |trap| self.words[TRAP_STATUS] & self.flags_of(trap) != 0;
        let (enables, first_enable) = self.enables();
        let raised = self.words[self.index_of(Register::TrapStatus)?] & ARITHMETIC;
        let handler = self.handler_word(has_ttmps);
        Some(match TRAP_ID.get(handler) {
            _ if has(Trap::MemoryViolation) => Fault::Unlocated(Signal::SEGV),
            _ if has(Trap::AddressError) => Fault::Unlocated(Signal::BUS),
            _ if has(Trap::IllegalInstruction) => Fault::IllegalInstruction,
            _ if handler & STOPPED == 0 => return None,
            _ if raised & self.words[enables] >> first_enable != 0 => Fault::Arithmetic {
                lanes: LaneMask(u64::from(self.words[3]) | u64::from(self.words[4]) << 32),
            },
            // Number 1 is a debugger's breakpoint.
            0 | 1 => return None,
            id => Fault::Trap(id as u16),
        })
    }

    /// Undoes what the trap handler did to the PC and the status, as a debugger shows them.
    pub fn hide_handler(&mut self, has_ttmps: bool, runtime_version: u32) {
        let handler = self.handler_word(has_ttmps);
        let may_park = runtime_version > 8 || self.chip.generation == Generation::Gfx9;
        if let Some(low) = self.parking_place().filter(|_| handler & STOPPED != 0 && may_park) {
            (self.words[1], self.words[2]) =
                (self.words[low], PC_HIGH.get(self.words[PARKED_HIGH]));
        }
        if handler & (STOPPED | WAS_HALTED) == STOPPED {
            self.words[STATUS] &= !self.halt_bit();
        }
        match self.is_gfx12() {
            true => self.words[USER_STATUS] &= !PRIVILEGED,
            false => self.words[STATUS] &= !(PRIVILEGED | HANDLER_RAN),
        }
    }

    pub fn is_halted(&self) -> bool {
        self.words[STATUS] & self.halt_bit() != 0
    }

    /// Whether it traps after each instruction.
    pub fn is_stepping(&self) -> bool {
        self.words[self.enables().0] >> if self.is_gfx12() { 9 } else { 11 } & 1 != 0
    }

    pub(crate) fn has_freed_vector_registers(&self) -> bool {
        let status = self.index_of(Register::Status).map_or(0, |index| self.words[index]);
        self.chip.generation >= Generation::Gfx11 && status & NO_VECTOR_REGISTERS != 0
    }

    fn is_gfx12(&self) -> bool {
        self.chip.generation == Generation::Gfx12
    }

    fn halt_bit(&self) -> u32 {
        if self.is_gfx12() { 1 << 14 } else { 1 << 13 }
    }

    /// The word that enables traps, and the bit for the first exception in it.
    fn enables(&self) -> (usize, u32) {
        match self.chip.generation {
            Generation::Gfx9 => (9, 12),
            Generation::Gfx12 => (TRAP_CONTROL, 0),
            _ => (8, 12),
        }
    }

    /// The bits that hardware sets in word 6.
    fn flags_of(&self, trap: Trap) -> u32 {
        let pick = |older: u32, gfx12: u32| 1 << if self.is_gfx12() { gfx12 } else { older };
        match trap {
            Trap::MemoryViolation => pick(28, 12),
            Trap::AddressError => pick(8, 4),
            Trap::IllegalInstruction => pick(11, 6),
            Trap::Watch(0) => pick(7, 0),
            Trap::Watch(number) => pick(11 + number, number),
            Trap::Step if Style::of(self.chip) == Style::Mi300 => 1 << 25,
            Trap::Step if self.chip.generation >= Generation::Gfx11 => pick(20, 11),
            Trap::Step | Trap::Instruction(_) | Trap::Arithmetic => 0,
        }
    }

    /// ttmp6, or 0 if it holds only what an earlier wave left there.
    fn handler_word(&self, has_ttmps: bool) -> u32 {
        let has_run = !self.is_gfx12() && self.words[STATUS] & HANDLER_RAN != 0;
        let is_set_up = match Style::of(self.chip) {
            Style::Classic => has_ttmps,
            Style::Mi300 => self.words[TTMP + 11] & HANDLER_IS_SET_UP != 0,
            Style::Gfx12 => self.words[TTMP + 8] & HANDLER_IS_SET_UP != 0,
        };
        match self.words[HANDLER] {
            word if is_set_up => word,
            word if has_run => word & !UNIDENTIFIED,
            _ => 0,
        }
    }

    /// Some chips cannot halt on every instruction. A stopped wave is then *parked* on a safe one,
    /// and the low half of its own PC goes to this word.
    fn parking_place(&self) -> Option<usize> {
        match Style::of(self.chip) {
            Style::Classic if self.chip.generation != Generation::Gfx10 => Some(TTMP + 7),
            Style::Gfx12 => Some(TTMP + 10),
            _ => None,
        }
    }
}

/// The three ways of using the ttmps.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Classic,
    Mi300,
    Gfx12,
}

impl Style {
    fn of(chip: &Chip) -> Self {
        match chip.family {
            Family::Gfx942 | Family::Gfx950 => Self::Mi300,
            Family::Gfx1201 => Self::Gfx12,
            _ => Self::Classic,
        }
    }
}
