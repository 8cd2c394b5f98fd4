//! Which parts of a wave's state differ from one round of a loop to the next.

use alu::{Registers, Routing};
use isa::{Encoding, HardwareRegister, Instruction, Operand, RegisterRange, slot};
use machine::Space;
use rustc_hash::FxHashMap;

use crate::history::SavedRegisters;
use crate::kernel::Kernel;
use crate::transfer::{Scalar, row_of, slot_of};
use crate::{MemoryAccess, Step};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cell {
    Row(u16),
    Slot(u8),
    Scc,
    Mode,
    /// A word of private memory.
    Private(u64),
}

/// The tainted lanes of each cell. A scalar cell has all or none.
#[derive(Clone, Default)]
pub(super) struct Taint(FxHashMap<Cell, u64>);

fn cells(range: RegisterRange) -> Vec<Cell> {
    let rows = |first: u16, count: u8| (first..first + u16::from(count)).map(Cell::Row).collect();
    match range {
        RegisterRange::Scalar { first, count } => {
            (first..first.saturating_add(count)).map(Cell::Slot).collect()
        }
        RegisterRange::Vector { first, count } => rows(first.into(), count),
        RegisterRange::Accumulator { first, count } => {
            rows(Registers::FIRST_ACCUMULATOR + u16::from(first), count)
        }
        RegisterRange::Scc => vec![Cell::Scc],
    }
}

impl Taint {
    fn get(&self, cell: Cell) -> u64 {
        self.0.get(&cell).copied().unwrap_or(0)
    }

    fn set(&mut self, cell: Cell, written: u64, tainted: u64) {
        let lanes = self.0.entry(cell).or_default();
        *lanes = *lanes & !written | tainted & written;
    }

    fn of(&self, ranges: impl IntoIterator<Item = RegisterRange>) -> u64 {
        ranges.into_iter().flat_map(cells).fold(0, |lanes, cell| lanes | self.get(cell))
    }

    fn of_operand(&self, operand: Option<Operand>) -> u64 {
        let cell = |word: u8| {
            let row = row_of(operand).map(|row| Cell::Row(row + u16::from(word)));
            row.or_else(|| slot_of(operand).map(|slot| Cell::Slot(slot + word)))
        };
        (0..operand.map_or(0, |it| it.dwords))
            .filter_map(cell)
            .fold(0, |lanes, it| lanes | self.get(it))
    }

    /// Adds all of `other`, and says whether any of it was new.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let is_new = other.0.iter().any(|(cell, lanes)| lanes & !self.get(*cell) != 0);
        other.0.iter().for_each(|(cell, lanes)| self.set(*cell, *lanes, u64::MAX));
        is_new
    }

    /// Adds what differs between two states of the registers and of scratch.
    pub fn add_differences(
        &mut self,
        old: &(SavedRegisters, Vec<u8>),
        new: &(SavedRegisters, Vec<u8>),
        kernel: &Kernel,
    ) {
        let ((old, old_scratch), (new, new_scratch)) = (old, new);
        let width = kernel.wave_size as usize;
        let scalars = (0..)
            .zip(old.scalars.iter().zip(new.scalars))
            .map(|(n, (a, b))| (Cell::Slot(n), *a != b));
        for (cell, differs) in
            scalars.chain([(Cell::Scc, old.scc != new.scc), (Cell::Mode, old.mode != new.mode)])
        {
            self.set(cell, if differs { u64::MAX } else { 0 }, u64::MAX);
        }
        let rows = kernel.rows().flat_map(|row| (0..width).map(move |lane| (row, lane)));
        for ((row, lane), _) in
            rows.zip(old.lanes.iter().zip(&new.lanes)).filter(|(_, (a, b))| a != b)
        {
            self.set(Cell::Row(row), 1 << lane, u64::MAX);
        }
        let old_words = old_scratch.chunks(4).chain(std::iter::repeat(&[0; 4][..]));
        for (word, _) in
            new_scratch.chunks(4).zip(old_words).enumerate().filter(|(_, (a, b))| a != b)
        {
            self.set(Cell::Private((word / width) as u64), 1 << (word % width), u64::MAX);
        }
    }

    /// Takes in an instruction that is about to run. Says false if anything tainted steers the
    /// wave, or is about to leave it.
    pub fn pass_through(&mut self, step: &Step) -> bool {
        let instruction = step.instruction;
        let (name, active) = (instruction.op.name(), step.wave.active_lanes().0);
        let read = self.of(instruction.reads());
        let steers = ["s_cbranch", "s_setpc", "s_swappc", "s_setreg", "s_set_gpr"];
        let is_steered =
            read != 0 && (steers.iter().any(|it| name.starts_with(it)) || name.contains("movrel"));
        let control = [Cell::Slot(slot::EXEC), Cell::Slot(slot::EXEC + 1), Cell::Mode];
        if is_steered || control.iter().any(|cell| self.get(*cell) != 0) {
            return false;
        }
        if !step.accesses.is_empty() {
            let memory = &instruction.memory;
            let addressing = [memory.address, memory.base, memory.scalar_offset];
            let lanes = if instruction.encoding == Encoding::Smem { 1 } else { active };
            return addressing.into_iter().all(|operand| self.of_operand(operand) & lanes == 0)
                && step.accesses.iter().all(|access| self.transfer(access, read));
        }
        if !self.move_one_lane(step) {
            self.compute(instruction, step, read);
        }
        true
    }

    fn transfer(&mut self, access: &MemoryAccess, read: u64) -> bool {
        let lanes = if access.scalar { u64::MAX } else { access.lanes.0 };
        let (data, result) = (access.data.map(cells), access.result.map(cells));
        if access.space != Space::PrivateLane {
            let whole = if access.bytes >= 4 { lanes } else { 0 };
            result.into_iter().flatten().for_each(|cell| self.set(cell, whole, 0));
            return data.is_none() || read & lanes == 0;
        }
        for lane in access.lanes.iter() {
            let (address, own) = (access.addresses[lane as usize], 1 << lane);
            let word = |index: u64| Cell::Private(address / 4 + index);
            // Less than a word can add taint to one, but not take it away.
            let written = |tainted: u64| if access.bytes >= 4 { own } else { tainted & own };
            if address % 4 + u64::from(access.bytes.min(4)) > 4 {
                return false;
            }
            for (index, cell) in (0..).zip(result.iter().flatten()) {
                self.set(*cell, written(self.get(word(index))), self.get(word(index)));
            }
            for (index, cell) in (0..).zip(data.iter().flatten()) {
                self.set(word(index), written(self.get(*cell)), self.get(*cell));
            }
        }
        true
    }

    /// Unoptimised code keeps its scalars in the lanes of one register, so these must be exact.
    fn move_one_lane(&mut self, step: &Step) -> bool {
        let Instruction { dst, src: [source, lane, ..], .. } = *step.instruction;
        let Some(number) = Scalar::new(lane).filter(|_| self.of_operand(lane) == 0) else {
            return false;
        };
        let own = 1 << (number.read(step.wave.registers()) % step.wave.size());
        match (step.instruction.op.name(), row_of(dst), slot_of(dst)) {
            ("v_writelane_b32", Some(row), _) => {
                self.set(Cell::Row(row), own, self.of_operand(source))
            }
            ("v_readlane_b32", _, Some(slot)) => {
                self.set(Cell::Slot(slot), u64::MAX, spread(self.of_operand(source) & own));
            }
            _ => return false,
        }
        true
    }

    fn compute(&mut self, instruction: &Instruction, step: &Step, read: u64) {
        let (name, active) = (instruction.op.name(), step.wave.active_lanes().0);
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let crosses = has(&["lane"])
            || instruction.op.is_matrix_product()
            || step.permute.is_some()
            || Routing::of(instruction).is_some();
        let is_partial =
            crosses || instruction.modifiers.sdwa.is_some() || has(&["16", "cmov", "bitset"]);
        let is_scalar = name.starts_with("s_");
        let is_fixed = || instruction.hardware_register().id == HardwareRegister::APERTURES;
        let tainted = match () {
            () if has(&["time", "s_sendmsg_rtn", "s_get_barrier", "isfirst"]) => u64::MAX,
            () if has(&["s_getreg"]) && !is_fixed() => u64::MAX,
            () if crosses || is_scalar => spread(read),
            () => read & active,
        };
        for cell in instruction.writes().into_iter().flat_map(cells) {
            let (written, tainted) = match cell {
                Cell::Row(_) if name == "v_writelane_b32" => (u64::MAX, tainted),
                Cell::Row(_) => (active, tainted),
                _ => (u64::MAX, spread(tainted)),
            };
            self.set(cell, if is_partial { written & tainted } else { written }, tainted);
        }
    }
}

/// All lanes if any.
fn spread(lanes: u64) -> u64 {
    if lanes == 0 { 0 } else { u64::MAX }
}
