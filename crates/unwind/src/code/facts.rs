//! What is known at one instruction about registers and scratch, in terms of the function's entry.

use std::collections::BTreeMap;

use isa::slot;
use machine::Register;

pub const STACK_POINTER: u8 = 32;
pub const SLOTS: usize = 128;

/// A 32-bit value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Sum(Base, i32),
    /// The low (0) or high (1) half of a mask that has only lanes which were active on entry.
    Lanes(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Base {
    Zero,
    /// What this scalar register held on entry.
    Entry(u8),
    /// The stack pointer on entry, rounded up: `(sp + add) & mask`.
    Aligned {
        add: i32,
        mask: i32,
    },
}

/// Something with a word for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    /// A word of scratch, this many of a lane's bytes past a stack address.
    Slot(Base, i32),
    Register(Register),
}

/// The lanes that took part in a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    All,
    ActiveOnEntry,
    InactiveOnEntry,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    /// The vector register whose value on entry it has, and in which lanes.
    pub entry: Option<(Register, Coverage)>,
    /// Scalar values kept in single lanes.
    pub lanes: BTreeMap<u8, Value>,
    /// A scalar value that all the lanes active on entry have.
    pub uniform: Option<Value>,
    /// Whether a call was made since it was written. The callee may have changed it, unless the
    /// compiler knew better; so a later copy is trusted first.
    pub has_crossed_call: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Facts {
    pub scalars: [Option<Value>; SLOTS],
    /// A bit for each scalar register: see [`Contents::has_crossed_call`].
    pub crossed_call: u128,
    /// A register that is absent is untouched; an absent slot holds nothing of interest.
    pub holders: BTreeMap<Holder, Contents>,
}

impl Value {
    pub const ZERO: Self = Self::constant(0);

    pub const fn constant(value: i32) -> Self {
        Self::Sum(Base::Zero, value)
    }

    pub const fn entry(register: u8) -> Self {
        Self::Sum(Base::Entry(register), 0)
    }

    pub fn as_constant(self) -> Option<i32> {
        match self {
            Self::Sum(Base::Zero, value) => Some(value),
            _ => None,
        }
    }

    /// Whether it is that half of a mask with no lane that was inactive on entry.
    pub fn is_within_entry_mask(self, half: u8) -> bool {
        [Self::Lanes(half), Self::entry(slot::EXEC + half), Self::ZERO].contains(&self)
    }

    fn merge(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        let (a, b) = a.zip(b)?;
        let shared_half =
            || (0..2).find(|h| a.is_within_entry_mask(*h) && b.is_within_entry_mask(*h));
        if a == b { Some(a) } else { shared_half().map(Self::Lanes) }
    }
}

impl Contents {
    fn merge(&self, other: &Self) -> Self {
        let merge_lane = |(lane, value): (&u8, &Value)| {
            Some((*lane, Value::merge(Some(*value), other.lanes.get(lane).copied())?))
        };
        Self {
            entry: self.entry.filter(|_| self.entry == other.entry),
            lanes: self.lanes.iter().filter_map(merge_lane).collect(),
            uniform: Value::merge(self.uniform, other.uniform),
            has_crossed_call: self.has_crossed_call || other.has_crossed_call,
        }
    }
}

impl Facts {
    pub fn on_entry() -> Self {
        let scalars = std::array::from_fn(|register| Some(Value::entry(register as u8)));
        Self { scalars, crossed_call: 0, holders: BTreeMap::new() }
    }

    pub fn scalar(&self, register: u8) -> Option<Value> {
        *self.scalars.get(usize::from(register))?
    }

    pub fn set_scalar(&mut self, register: u8, value: Option<Value>) {
        if let Some(place) = self.scalars.get_mut(usize::from(register)) {
            *place = value;
            self.crossed_call &= !(1 << register);
        }
    }

    pub fn contents(&self, holder: Holder) -> Contents {
        self.holders.get(&holder).cloned().unwrap_or_else(|| match holder {
            Holder::Register(own) => {
                Contents { entry: Some((own, Coverage::All)), ..Contents::default() }
            }
            Holder::Slot(..) => Contents::default(),
        })
    }

    pub fn set_contents(&mut self, holder: Holder, contents: Contents) {
        match holder {
            Holder::Slot(..) if contents == Contents::default() => self.holders.remove(&holder),
            _ => self.holders.insert(holder, contents),
        };
    }

    /// Keeps only what also holds on another path. Says whether anything was forgotten.
    pub fn merge(&mut self, other: &Self) -> bool {
        let mut merged = Self {
            scalars: std::array::from_fn(|at| Value::merge(self.scalars[at], other.scalars[at])),
            crossed_call: self.crossed_call | other.crossed_call,
            holders: BTreeMap::new(),
        };
        for holder in self.holders.keys().chain(other.holders.keys()) {
            merged.set_contents(*holder, self.contents(*holder).merge(&other.contents(*holder)));
        }
        std::mem::replace(self, merged) != *self
    }
}
