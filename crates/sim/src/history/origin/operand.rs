//! Says which operand an instruction has a value from.

use alu::{Registers, Routing};
use isa::{Encoding, Instruction, Operand, RegisterRange};
use machine::LaneMask;
use machine::gpu::Access;

use super::writer::{Holder, Target};
use super::{LinkKind, Number, Source};
use crate::observe::Float;
use crate::transfer::{row_of, slot_of};
use crate::{MemoryAccess, Step, WaveView};

/// An operand that a result may be followed through.
struct Candidate {
    /// A lane's register or byte; none for a constant.
    place: Option<(u32, Holder)>,
    /// An operand that is only moved has none.
    number: Option<Number>,
    is_nan: bool,
    is_infinite: bool,
}

impl Candidate {
    fn plain(lane: u32, holder: Holder) -> Self {
        Self { place: Some((lane, holder)), number: None, is_nan: false, is_infinite: false }
    }
}

/// An instruction's write to a target, worked out before it runs.
pub(super) struct Write {
    pub lane: u32,
    pub kind: LinkKind,
    /// The start of the value that the target is part of.
    first: Holder,
    bytes: u32,
    pub float: Option<Float>,
    /// The likeliest first.
    candidates: Vec<Candidate>,
    /// Their values, in the order in which the operation takes them.
    pub operands: Vec<Number>,
    /// What to say when none is worth following.
    otherwise: Source,
    /// For an atomic: what it stores or combines, or if the target is its result, what memory held.
    atomic_input: u64,
    /// The same atomic's writes by lower lanes.
    rivals: Vec<Write>,
}

impl Write {
    fn new(
        lane: u32,
        kind: LinkKind,
        first: Holder,
        bytes: u32,
        from: Option<(u32, Holder)>,
    ) -> Self {
        let candidates =
            from.map(|(lane, holder)| Candidate::plain(lane, holder)).into_iter().collect();
        let (otherwise, rivals) = (Source::Constant, Vec::new());
        Self {
            lane,
            kind,
            first,
            bytes,
            float: None,
            candidates,
            operands: Vec::new(),
            otherwise,
            atomic_input: 0,
            rivals,
        }
    }

    /// Of the lanes that update one address, the one that the outcome is due to: the last that
    /// offered that value, or the first that brought a NaN or an infinity, or else the last.
    pub fn decisive(mut self, value: u64) -> Self {
        let is_special = |bits| self.float.is_some_and(|it| it.is_special(bits, false));
        let offered = self.rivals.iter().rposition(|it| it.atomic_input == value);
        let spoiled = self.rivals.iter().position(|it| is_special(it.atomic_input));
        match offered.filter(|_| self.atomic_input != value).or(spoiled) {
            Some(index) => self.rivals.swap_remove(index),
            // A count or a sum of integers is owed to all who added to it.
            None if self.is_update() && self.float.is_none() && self.atomic_input != value => {
                Self { candidates: Vec::new(), otherwise: Source::Combined, ..self }
            }
            None => self,
        }
    }

    /// Whether an atomic returned what a lower lane of the same instruction had written.
    pub fn is_from_own_instruction(&self, value: u64) -> bool {
        self.is_atomic() && !self.is_update() && value != self.atomic_input
    }

    /// Whether it is an atomic's write to memory, and not to its result.
    pub fn is_update(&self) -> bool {
        self.is_atomic() && matches!(self.first, Holder::Byte(_))
    }

    fn is_atomic(&self) -> bool {
        matches!(self.kind, LinkKind::Atomic(_))
    }

    pub fn value(&self, wave: &WaveView) -> u64 {
        let step = if matches!(self.first, Holder::Byte(_)) { 4 } else { 1 };
        let high = if self.bytes == 8 { self.first.plus(step).read(wave, self.lane, 4) } else { 0 };
        u64::from(high) << 32 | u64::from(self.first.read(wave, self.lane, self.bytes))
    }

    /// Where it had `value` from.
    pub fn source(&self, value: u64) -> Result<(u32, Holder, Option<Number>), Source> {
        let first =
            |is_wanted: fn(&Candidate) -> bool| self.candidates.iter().find(|it| is_wanted(it));
        let chosen = match self.float {
            Some(format) if format.is_special(value, false) => {
                let bad = first(|it| it.is_nan).or_else(|| first(|it| it.is_infinite));
                let none = if self.otherwise == Source::Combined {
                    Source::Combined
                } else {
                    Source::Made
                };
                bad.ok_or(none)?
            }
            _ => first(|it| it.place.is_some()).ok_or(self.otherwise.clone())?,
        };
        let (lane, holder) = chosen.place.ok_or(Source::Constant)?;
        Ok((lane, holder, chosen.number))
    }
}

/// How a step writes a target, if it does.
pub(super) fn explain(step: &Step, target: &Target) -> Option<Write> {
    if let Holder::Byte(_) = target.holder {
        return step.accesses.iter().rev().find_map(|access| stored(step, access, target));
    }
    if let Some(sources) = step.permuted_from() {
        return permuted(step, target, sources[target.lane as usize]);
    }
    if !step.instruction.counters().is_empty() && step.instruction.memory != isa::Memory::default()
    {
        return step.accesses.iter().find_map(|access| loaded(step, access, target));
    }
    let mut halves = step.instruction.halves();
    let found = halves.find_map(|half| Some((half, word_of(half.dst?, target.holder)?)));
    let is_written =
        matches!(target.holder, Holder::Slot(_)) || step.wave.active_lanes().contains(target.lane);
    match found {
        Some((instruction, _)) if instruction.op.name() == "v_writelane_b32" => {
            let lane = scalar(instruction.src[1]?, step.wave.registers()) % step.wave.size();
            let from = holder(instruction.src[0]?, 0).map(|from| (lane, from));
            (lane == target.lane)
                .then(|| Write::new(lane, LinkKind::Copied, target.holder, 4, from))
        }
        Some((instruction, word)) => {
            is_written.then(|| computed(step, instruction, target, word))?
        }
        // A carry, a mask or the other side of a swap.
        None => is_written.then(|| Write {
            otherwise: Source::Combined,
            ..Write::new(target.lane, LinkKind::Computed, target.holder, 4, None)
        }),
    }
}

fn first_of(range: RegisterRange) -> Option<Holder> {
    match range {
        RegisterRange::Scalar { first, .. } => Some(Holder::Slot(first)),
        RegisterRange::Vector { first, .. } => Some(Holder::Row(first.into())),
        RegisterRange::Accumulator { first, .. } => {
            Some(Holder::Row(Registers::FIRST_ACCUMULATOR + u16::from(first)))
        }
        RegisterRange::Scc => None,
    }
}

fn stored(step: &Step, access: &MemoryAccess, target: &Target) -> Option<Write> {
    let mut lanes = target.written_by(access);
    let last = lanes.pop()?;
    lanes.retain(|_| access.kind == Access::ReadWrite);
    let rivals = lanes.into_iter().map(|lane| stored_by(step, access, target, lane)).collect();
    Some(Write { rivals, ..stored_by(step, access, target, last) })
}

fn stored_by(
    step: &Step,
    access: &MemoryAccess,
    target: &Target,
    (lane, within): (u32, u32),
) -> Write {
    let start = access.address(lane);
    let from = match access.data {
        Some(data) => first_of(data).map(|first| first.plus(within as i8 / 4)),
        // A load into LDS.
        None => {
            let read =
                step.accesses.iter().find(|it| it.kind == Access::Read && it.lanes.contains(lane));
            read.map(|read| {
                Holder::Byte(read.address(lane).wrapping_add(within.min(read.bytes - 1).into()))
            })
        }
    };
    let (first, bytes) = whole_value(access, within);
    let first = start.wrapping_add(first.into());
    let kind = if access.kind == Access::ReadWrite {
        LinkKind::Atomic(first)
    } else {
        LinkKind::Stored(first)
    };
    let mut write =
        Write::new(lane, kind, Holder::Byte(first), bytes, from.map(|from| (lane, from)));
    let Some(data) = access.data.and_then(first_of).filter(|_| write.is_atomic()) else {
        return write;
    };
    let read = |first| Write::new(lane, kind, first, bytes, None).value(&step.wave);
    write.atomic_input = read(data);
    write.float = Float::of(step.instruction).map(|(format, _)| format);
    if write.float.is_some() {
        // A sum that was bad already has it from an earlier atomic.
        let old = candidate(write.float, read(Holder::Byte(first)), Some((lane, target.holder)));
        let is_bad = old.is_infinite;
        write.candidates = vec![candidate(write.float, read(data), from.map(|from| (lane, from)))];
        write.candidates.insert(usize::from(!is_bad), old);
        write.operands = write.candidates.iter().filter_map(|it| it.number).collect();
    }
    write
}

/// The offset and the size of the value that byte `within` of an access is part of.
fn whole_value(access: &MemoryAccess, within: u32) -> (u32, u32) {
    if access.kind == Access::ReadWrite {
        (0, access.bytes)
    } else {
        (within & !3, access.bytes.min(4))
    }
}

fn loaded(step: &Step, access: &MemoryAccess, target: &Target) -> Option<Write> {
    let word = target.holder.word_in(access.result?)?;
    let lane = if access.scalar { 0 } else { target.lane };
    if !LaneMask(access.lanes.0 | access.discarded.0).contains(lane) {
        return None;
    }
    let (address, bytes) =
        (access.address(lane).wrapping_add(4 * u64::from(word)), access.bytes.min(4));
    let kind = if access.kind == Access::Read {
        LinkKind::Loaded(address)
    } else {
        LinkKind::Atomic(address)
    };
    let from = access.lanes.contains(lane).then_some((target.lane, Holder::Byte(address)));
    let atomic_input = Holder::Byte(address).read(&step.wave, lane, bytes).into();
    Some(Write { atomic_input, ..Write::new(target.lane, kind, target.holder, bytes, from) })
}

fn permuted(step: &Step, target: &Target, source: Option<u8>) -> Option<Write> {
    let (memory, active) = (&step.instruction.memory, step.wave.active_lanes());
    let data = Holder::Row(row_of(memory.data[0].or(memory.address))?);
    let from_lane = source.map_or(target.lane, u32::from);
    let is_read = source.is_some()
        && (active.contains(from_lane) || step.instruction.op.name().contains("_fi_"));
    let from = is_read.then_some((from_lane, data));
    active
        .contains(target.lane)
        .then(|| Write::new(target.lane, LinkKind::Shuffled { from_lane }, target.holder, 4, from))
}

fn holder(operand: Operand, word: u8) -> Option<Holder> {
    let first = row_of(Some(operand)).map(Holder::Row).or(slot_of(Some(operand)).map(Holder::Slot));
    Some(first?.plus(word.min(operand.dwords.max(1) - 1) as i8))
}

fn word_of(operand: Operand, wanted: Holder) -> Option<u8> {
    (0..operand.dwords).find(|word| holder(operand, *word) == Some(wanted))
}

fn scalar(operand: Operand, registers: &Registers) -> u32 {
    crate::transfer::Scalar::new(Some(operand)).map_or(0, |scalar| scalar.read(registers))
}

/// A constant operand of an instruction on doubles.
fn double(operand: Operand, registers: &Registers) -> u64 {
    match operand.place {
        isa::Place::Literal(high) => u64::from(high) << 32,
        isa::Place::Integer(number) => i64::from(number) as u64,
        _ => f64::from(f32::from_bits(scalar(operand, registers))).to_bits(),
    }
}

fn candidate(format: Option<Float>, bits: u64, place: Option<(u32, Holder)>) -> Candidate {
    let is_special = |nan_only| format.is_some_and(|format| format.is_special(bits, nan_only));
    let number = Some(Number { bits, float: format });
    Candidate { place, number, is_nan: is_special(true), is_infinite: is_special(false) }
}

/// An ALU instruction's write to word `word` of its result.
fn computed(step: &Step, instruction: &Instruction, target: &Target, word: u8) -> Option<Write> {
    let (name, wave) = (instruction.op.name(), &step.wave);
    let (result, sources) =
        (Float::of(instruction).map(|(result, _)| result), Float::of_sources(instruction));
    let is_double = result == Some(Float::Double);
    let first = target.holder.plus(-i8::from(is_double && word % 2 == 1));
    let source_lane = source_lane(step, instruction, target.lane)?;
    let passed = passed_word(instruction, wave, target.lane, word);
    let is_move = passed.is_some()
        || ["mov", "cndmask", "cselect", "accvgpr", "lane"].iter().any(|it| name.contains(it));
    let kind = if source_lane != target.lane && name != "v_readfirstlane_b32" {
        LinkKind::Shuffled { from_lane: source_lane }
    } else if is_move {
        LinkKind::Copied
    } else {
        LinkKind::Computed
    };
    let mut write = Write {
        float: result,
        ..Write::new(target.lane, kind, first, 4 << u8::from(is_double), None)
    };

    let mut ranked = Vec::new();
    for (position, operand) in operands(instruction, wave, target.lane, word) {
        if passed.is_some_and(|(only, _)| only != position) {
            continue;
        }
        let lane = if position == 0 { source_lane } else { target.lane };
        let word = passed.map_or_else(|| source_word(instruction, position, word), |it| it.1);
        let read = |word| {
            holder(operand, word)
                .map_or_else(|| scalar(operand, wave.registers()), |it| it.read(wave, lane, 4))
        };
        let (bits, word) = match sources {
            Some(Float::Double) if holder(operand, word).is_none() => {
                (double(operand, wave.registers()), word)
            }
            Some(Float::Double) => {
                (u64::from(read(word | 1)) << 32 | u64::from(read(word & !1)), word | 1)
            }
            _ => (read(word).into(), word),
        };
        let mut candidate = candidate(sources, bits, holder(operand, word).map(|it| (lane, it)));
        candidate.number = candidate.number.filter(|_| !is_move);
        // The bits of a small negative integer look like a NaN.
        if matches!(operand.place, isa::Place::Integer(_)) {
            (candidate.is_nan, candidate.is_infinite) = (false, false);
        }
        ranked.push((commonness(operand, wave, target.lane), candidate));
    }
    let has_no_operand = instruction.op.is_matrix_product()
        || name.contains("_cmp")
        || instruction.src[0].is_none() && !name.contains("movk");
    if has_no_operand {
        write.otherwise = Source::Combined;
        ranked.retain(|(_, it)| it.is_nan || it.is_infinite);
    }
    let is_constant = |it: &Option<Operand>| it.is_some_and(|it| holder(it, 0).is_none());
    if (name.contains("cndmask") || name.contains("cselect"))
        && instruction.src[..2].iter().all(is_constant)
    {
        write.otherwise = Source::Chosen;
    }
    write.operands = ranked.iter().filter_map(|(_, it)| it.number).collect();
    ranked.sort_by_key(|(commonness, _)| *commonness);
    write.candidates = ranked.into_iter().map(|(_, candidate)| candidate).collect();
    Some(write)
}

/// The position and the word of the operand that a result's word is a plain copy of. Unoptimised
/// code splits and joins 64-bit values by shifting them by 32, and by `or` with zero.
fn passed_word(
    instruction: &Instruction,
    wave: &WaveView,
    lane: u32,
    word: u8,
) -> Option<(usize, u8)> {
    let read = |position: usize| {
        let operand = instruction.src[position]?;
        let held = holder(operand, 0).map(|it| it.read(wave, lane, 4));
        Some(held.unwrap_or_else(|| scalar(operand, wave.registers())))
    };
    let is_plain = instruction.modifiers.sdwa.is_none() && instruction.modifiers.dpp.is_none();
    match (instruction.op.name(), word) {
        ("v_lshrrev_b64", 0) if read(0)? == 32 => Some((1, 1)),
        ("v_lshlrev_b64", 1) if read(0)? == 32 => Some((1, 0)),
        ("v_or_b32", _) if is_plain => match (read(0)?, read(1)?) {
            (0, 1..) => Some((1, 0)),
            (1.., 0) => Some((0, 0)),
            _ => None,
        },
        _ => None,
    }
}

/// The lane whose first operand a lane reads. There is none if DPP leaves the lane unwritten.
fn source_lane(step: &Step, instruction: &Instruction, lane: u32) -> Option<u32> {
    let registers = step.wave.registers();
    match instruction.op.name() {
        "v_readfirstlane_b32" => Some(step.wave.active_lanes().lowest().unwrap_or(0)),
        "v_readlane_b32" => Some(scalar(instruction.src[1]?, registers) % step.wave.size()),
        _ => Routing::of(instruction).map_or(Some(lane), |routing| {
            let takes_zero = instruction.modifiers.dpp.is_some_and(|dpp| dpp.bound_ctrl);
            routing.source_lane(lane, registers).or(takes_zero.then_some(lane))
        }),
    }
}

/// The operands that reach a lane's result, with their positions, in the order of their meaning.
fn operands(
    instruction: &Instruction,
    wave: &WaveView,
    lane: u32,
    word: u8,
) -> Vec<(usize, Operand)> {
    let (name, registers) = (instruction.op.name(), wave.registers());
    let only = |position: usize| Vec::from_iter(instruction.src[position].map(|it| (position, it)));
    let is_chosen = || {
        let mask = slot_of(instruction.src[2]).map_or(0, |slot| registers.pair(slot));
        LaneMask(mask).contains(lane)
    };
    match name {
        _ if name.starts_with("v_cndmask") => return only(is_chosen().into()),
        _ if name.starts_with("s_cselect") => return only((!registers.scc).into()),
        _ if name.contains("lane") => return only(0),
        _ if instruction.op.is_matrix_product() => return only(2),
        "v_pk_mov_b32" => return only(word.into()),
        _ => {}
    }
    let mut all: Vec<_> = (0..).zip(instruction.src).filter_map(|(n, it)| Some((n, it?))).collect();
    if name.contains("mac_")
        || name.contains("c_f32_")
        || name.ends_with("k_i32") && name != "s_movk_i32"
    {
        all.extend(instruction.dst.map(|dst| (2, dst)));
    }
    if name.starts_with("v_div_fixup") {
        // Its first operand is an estimate; the others are the divisor and the dividend.
        all.remove(0);
        all.reverse();
    } else if name.contains("rev_") && !name.contains("subrev") {
        all.reverse();
    }
    all
}

/// How many active lanes have the same value of an operand as one lane has. What makes a lane's
/// result odd is most likely the operand in which that lane is odd.
fn commonness(operand: Operand, wave: &WaveView, lane: u32) -> usize {
    let Some(first) = row_of(Some(operand)) else { return usize::MAX };
    let rows = || (first..first + u16::from(operand.dwords)).map(|row| wave.registers().row(row));
    let is_same = |other: &u32| rows().all(|row| row[*other as usize] == row[lane as usize]);
    wave.active_lanes().iter().filter(is_same).count()
}

/// Which word of an operand makes word `word` of the result.
fn source_word(instruction: &Instruction, position: usize, word: u8) -> u8 {
    let (name, modifiers) = (instruction.op.name(), &instruction.modifiers);
    let is_pair = instruction.encoding == Encoding::Vop3p
        && (name.starts_with("v_pk_") && name.ends_with("32"));
    match word {
        _ if !is_pair => word,
        _ if word == 0 || name == "v_pk_mov_b32" => modifiers.op_sel >> position & 1,
        _ => modifiers.op_sel_hi >> position & 1,
    }
}
