//! Follows one lane's value back to where it came from.
//!
//! Each link is found by a replay that watches for the last write to one place; `operand` then
//! says which place that instruction had the value from.

mod operand;
mod writer;

use machine::gpu::{self, Lane};
use machine::standing::Writer;
use machine::{Address, Register, Space};

use super::Moment;
use crate::{Error, Float, Launch, Result, Simulator};
use writer::{Found, Holder, Known, Target};

const LONGEST_CHAIN: usize = 200_000;

/// Where a lane has a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Register),
    /// The byte that is followed. Of a float, name the last: it has the exponent.
    Memory(Address),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    Computed,
    /// From one register to another, in the same lane or to or from a scalar register.
    Copied,
    Shuffled {
        from_lane: u32,
    },
    Loaded(Address),
    Stored(Address),
    Atomic(Address),
}

/// An instruction that passed the value on, or made it from the next link's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    /// Just before the instruction.
    pub moment: Moment,
    /// It may have ended since.
    pub wave: gpu::Wave,
    pub lane: u32,
    pub pc: u64,
    /// The return addresses of the calls that it was in, innermost first.
    pub calls: Vec<u64>,
    pub kind: LinkKind,
    pub instruction: &'static str,
    /// What it wrote, unless that is still the value that was asked about.
    pub value: Option<Number>,
    /// What it computed that from, if it did not only move it.
    pub operands: Vec<Number>,
}

/// A value, as the instruction that used it took it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub bits: u64,
    /// An integer has none.
    pub float: Option<Float>,
}

/// Where a chain ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// The last link made a NaN or an infinity out of ordinary numbers.
    Made,
    Constant,
    /// A condition picked one of two constants.
    Chosen,
    /// The last link has no one operand to follow: a matrix product, a mask, an atomic count.
    Combined,
    KernelArgument {
        dispatch: Box<gpu::Dispatch>,
        offset: u64,
    },
    /// The dispatch's packet, which has the sizes of the grid and of its groups.
    Packet,
    /// A register as the wave started with it, such as an index or a pointer to the arguments.
    AtLaunch(Register),
    /// LDS or scratch that nothing had written.
    Uninitialized(Address),
    /// Global memory that no wave has written since the dispatch began.
    BeforeDispatch(Address),
    /// The host or the debugger wrote it while the dispatch ran.
    Outside,
    /// The write lies before the start of history.
    Forgotten,
    /// The chain goes on, but is too long to follow to its end.
    TooFar,
}

/// A value's chain of links, latest first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub links: Vec<Link>,
    pub source: Source,
}

impl Simulator {
    /// Where the value that a lane has now came from. A NaN or an infinity is followed through the
    /// operand that had one, and any other result through the operand that fewest lanes share.
    pub fn origin(
        &mut self,
        lane: Lane,
        place: Place,
        give_up: &dyn Fn() -> bool,
    ) -> Result<Origin> {
        self.log_copies();
        let (mut target, mut before) = (self.target(lane, place)?, self.worker.clock);
        self.look_around(|this| {
            let (mut links, mut known, mut value) = (Vec::new(), Known::default(), None);
            let source = loop {
                let (mut link, mut next) =
                    match this.last_write(&target, before, &mut known, give_up)? {
                        Found::Wave(found) => *found,
                        Found::Outside => break Source::Outside,
                        Found::Nothing => break this.unwritten(&target),
                    };
                // A ticket from an atomic leads to that same atomic, which need not be told twice.
                if matches!(next, Err(Source::Combined))
                    && links.last().is_some_and(|last: &Link| last.moment == link.moment)
                {
                    break Source::Combined;
                }
                // Integer instructions also handle floats: they change signs, and take halves.
                if value.is_some_and(|it: Number| it.float.is_none()) && link.value.is_some() {
                    value = link.value;
                }
                link.value = value;
                links.push(link);
                see_through_spill(&mut links, next.as_mut().ok().map(|input| &mut input.target));
                match next {
                    Ok(_) if links.len() == LONGEST_CHAIN => break Source::TooFar,
                    Ok(input) => {
                        (target, before, value) =
                            (input.target, input.moment, input.number.or(value))
                    }
                    Err(source) => break source,
                }
            };
            if source == Source::Constant {
                drop_shared_constant(&mut links);
            }
            Ok(Origin { links, source })
        })
    }

    /// Who last wrote a byte of memory, as a lane sees it.
    pub(crate) fn last_writer(&mut self, lane: Lane, address: Address) -> Writer {
        let Ok(target) = self.target(lane, Place::Memory(address)) else { return Writer::Unknown };
        let now = self.worker.clock;
        match self
            .look_around(|this| this.last_write(&target, now, &mut Known::default(), &|| false))
        {
            Ok(Found::Wave(found)) => {
                let Link { wave, pc, calls, .. } = found.0;
                Writer::Wave { group: wave.group, index_in_group: wave.index_in_group, pc, calls }
            }
            Ok(Found::Outside) => Writer::Host,
            Ok(Found::Nothing) if self.unwritten(&target) != Source::Forgotten => Writer::Nobody,
            _ => Writer::Unknown,
        }
    }

    fn target(&self, lane: Lane, place: Place) -> Result<Target> {
        let wave = self.view(lane.wave)?;
        let mut index = lane.index.min(wave.size() - 1);
        let holder = match place {
            Place::Register(register) => {
                wave.register(register)?;
                Holder::of(register).ok_or(Error::NoRegister(register))?
            }
            Place::Memory(Address { space: Space::PrivateWave, offset }) => {
                let own;
                (index, own) = wave.wave.scratch.locate(offset);
                Holder::Byte(Address::new(Space::PrivateLane, own))
            }
            Place::Memory(address) => Holder::Byte(address.resolve_generic()),
        };
        Ok(Target::new(&wave, index, holder))
    }

    /// What a place holds that nothing in history wrote.
    fn unwritten(&self, target: &Target) -> Source {
        let dispatch = target.kernel.dispatch();
        let born = self.recording.as_ref().and_then(|recording| recording.first_wave());
        let is_whole_life_known = born.is_some_and(|first| first <= target.wave);
        match target.holder {
            Holder::Byte(address) if address.space == Space::Global => {
                let offset = address.offset.wrapping_sub(dispatch.kernarg);
                if offset < target.kernel.argument_bytes.into() {
                    Source::KernelArgument { dispatch: Box::new(dispatch.clone()), offset }
                } else if address.offset.wrapping_sub(target.kernel.launch.packet_address)
                    < Launch::PACKET_BYTES
                {
                    Source::Packet
                } else if self.recording.as_ref().is_some_and(|it| it.has_all_of(dispatch.id)) {
                    Source::BeforeDispatch(address)
                } else {
                    Source::Forgotten
                }
            }
            _ if !is_whole_life_known => Source::Forgotten,
            Holder::Byte(address) => Source::Uninitialized(address),
            Holder::Row(row) => Source::AtLaunch(writer::row_register(row)),
            Holder::Slot(slot) => Source::AtLaunch(writer::slot_register(slot)),
        }
    }
}

/// Compilers keep one constant in a register for many lines. If it was stored, then the line that
/// stored it is where the value starts, and not the one that first needed the register.
fn drop_shared_constant(links: &mut Vec<Link>) {
    let last_use = links.iter().rposition(|link| link.kind != LinkKind::Copied);
    if let Some(store) = last_use.filter(|at| matches!(links[*at].kind, LinkKind::Stored(_))) {
        links.truncate(store + 1);
    }
}

/// Compilers keep scalar registers in the lanes of a vector one. If the last link put one there,
/// then the value has not been to another work-item.
fn see_through_spill(links: &mut [Link], next: Option<&mut Target>) {
    if links.last().is_none_or(|link| link.instruction != "v_writelane_b32") {
        return;
    }
    let is_move =
        |link: &Link| link.operands.is_empty() && !matches!(link.kind, LinkKind::Shuffled { .. });
    let reload = links.iter().rposition(|link| !is_move(link));
    let Some(reload) = reload.filter(|at| links[*at].instruction == "v_readlane_b32") else {
        return;
    };
    let lane = links[reload].lane;
    links[reload].kind = LinkKind::Copied;
    links[reload..].iter_mut().for_each(|link| link.lane = lane);
    next.into_iter().for_each(|target| target.lane = lane);
}
