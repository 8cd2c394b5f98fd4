//! Where a value lives, and reading and writing it there.

use std::ops::Range;
use std::rc::Rc;

use machine::{Address, Architecture, Register};

use crate::{Error, Module, Result, Symbol};

/// One lane's view of one stack frame: all that locations and unwinding need of a program.
pub trait Machine {
    fn architecture(&self) -> Architecture;

    /// 0 on the host.
    fn lane(&self) -> u32;

    /// The address that describes the frame: its PC, less one if that is a return address.
    fn lookup_pc(&self) -> u64;

    /// Reads from `offset` bytes into the register, where a vector register holds all lanes.
    /// Fails with [`Error::OptimizedOut`] if this frame's value of it is lost.
    fn read_register(&mut self, register: Register, offset: usize, into: &mut [u8]) -> Result<()>;

    fn read_memory(&mut self, address: Address, into: &mut [u8]) -> Result<()>;

    fn write_register(&mut self, register: Register, _offset: usize, _bytes: &[u8]) -> Result<()> {
        Err(Error::Other(format!("Cannot write register ${register} here.")))
    }

    fn write_memory(&mut self, address: Address, _bytes: &[u8]) -> Result<()> {
        Err(Error::Memory(address))
    }

    /// The canonical frame address, which unwinding this frame gives.
    fn cfa(&mut self) -> Result<Address> {
        Err(Error::Other("No frame selected.".into()))
    }

    /// The address of the byte at `offset` in this thread's copy of the module's `.tdata`.
    fn thread_local(&mut self, _module: &Module, _offset: u64) -> Result<u64> {
        Err(Error::Other("Cannot find thread-local storage here.".into()))
    }

    /// The kernarg segment of the wave's dispatch.
    fn kernarg_segment(&mut self) -> Option<u64> {
        None
    }

    /// The frame that really called this one, for the values that parameters had on entry.
    fn caller(&mut self) -> Option<Box<dyn Machine + '_>> {
        None
    }

    /// The first eight bytes of a register, or all of a shorter one.
    fn register_value(&mut self, register: Register) -> Result<u64> {
        let mut bytes = [0; 8];
        let size = self.architecture().register_size(register).min(8);
        self.read_register(register, 0, &mut bytes[..size])?;
        Ok(u64::from_le_bytes(bytes))
    }
}

/// The place where a value starts.
#[derive(Clone, Debug)]
pub struct Location {
    pub storage: Storage,
    /// From the start of the storage. In memory it is below 8: whole bytes go into the address.
    pub bit_offset: u64,
}

#[derive(Clone, Debug)]
pub enum Storage {
    /// Optimized out.
    Undefined,
    Memory(Address),
    /// The whole register: the location's offset picks the lane.
    Register(Register),
    /// Known bytes that are nowhere in the program.
    Implicit(Rc<[u8]>),
    /// A pointer that was optimized away, to `offset` bytes into a variable that was not.
    ImplicitPointer {
        target: Symbol,
        offset: i64,
    },
    Composite(Rc<[Piece]>),
}

#[derive(Clone, Debug)]
pub struct Piece {
    pub location: Location,
    pub bits: u64,
}

/// What was read from a location.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    pub bytes: Vec<u8>,
    /// The ranges of bits that are optimized out, and zero in `bytes`.
    pub missing: Vec<Range<u64>>,
}

impl From<Storage> for Location {
    fn from(storage: Storage) -> Self {
        Self { storage, bit_offset: 0 }
    }
}

impl Location {
    pub const UNDEFINED: Self = Self { storage: Storage::Undefined, bit_offset: 0 };

    pub fn memory(address: Address) -> Self {
        Storage::Memory(address).into()
    }

    pub fn register(register: Register) -> Self {
        Storage::Register(register).into()
    }

    pub fn implicit(bytes: &[u8]) -> Self {
        Storage::Implicit(bytes.into()).into()
    }

    /// The address, if it is a whole byte of memory.
    pub fn address(&self) -> Option<Address> {
        match self.storage {
            Storage::Memory(address) if self.bit_offset == 0 => Some(address),
            _ => None,
        }
    }

    #[must_use]
    pub fn offset_bytes(&self, bytes: i64) -> Self {
        match self.storage {
            Storage::Memory(address) => Self {
                storage: Storage::Memory(address.wrapping_add(bytes.cast_unsigned())),
                bit_offset: self.bit_offset,
            },
            _ => self.offset_bits(bytes.wrapping_mul(8).cast_unsigned()),
        }
    }

    #[must_use]
    pub fn offset_bits(&self, bits: u64) -> Self {
        let bit_offset = self.bit_offset.wrapping_add(bits);
        match self.storage {
            Storage::Memory(address) => Self {
                storage: Storage::Memory(address.wrapping_add(bit_offset / 8)),
                bit_offset: bit_offset % 8,
            },
            _ => Self { storage: self.storage.clone(), bit_offset },
        }
    }

    /// The next `bits` bits as pieces, none of them composite.
    pub fn pieces(&self, bits: u64) -> Vec<Piece> {
        let Storage::Composite(pieces) = &self.storage else {
            return vec![Piece { location: self.clone(), bits }];
        };
        let (mut flat, mut skip, mut wanted) = (Vec::new(), self.bit_offset, bits);
        for piece in pieces.iter() {
            let taken = piece.bits.saturating_sub(skip).min(wanted);
            if taken > 0 {
                flat.extend(piece.location.offset_bits(skip).pieces(taken));
            }
            skip = skip.saturating_sub(piece.bits);
            wanted -= taken;
        }
        if wanted > 0 {
            flat.push(Piece { location: Self::UNDEFINED, bits: wanted });
        }
        flat
    }

    pub fn read(&self, machine: &mut dyn Machine, bytes: usize) -> Result<Contents> {
        let mut contents = Contents { bytes: vec![0; bytes], missing: Vec::new() };
        let mut at = 0;
        for Piece { location, bits } in self.pieces(bytes as u64 * 8) {
            let known = bits.min(location.bits_left(machine.architecture()));
            let known = match location.read_bits(machine, known, &mut contents.bytes, at) {
                Err(Error::OptimizedOut) => 0,
                other => other.map(|()| known)?,
            };
            if known < bits {
                match contents.missing.last_mut() {
                    Some(last) if last.end == at + known => last.end = at + bits,
                    _ => contents.missing.push(at + known..at + bits),
                }
            }
            at += bits;
        }
        Ok(contents)
    }

    /// Reads an unsigned number of at most eight bytes, all of which must be known.
    pub fn read_number(&self, machine: &mut dyn Machine, bytes: usize) -> Result<u64> {
        let contents = self.read(machine, bytes.min(8))?;
        if !contents.missing.is_empty() {
            return Err(Error::OptimizedOut);
        }
        Ok(contents.bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    pub fn write(&self, machine: &mut dyn Machine, bytes: &[u8]) -> Result<()> {
        self.write_bits(machine, bytes, bytes.len() as u64 * 8)
    }

    /// Stores the lowest `bits` bits of `bytes`, and leaves their neighbours as they are.
    pub fn write_bits(&self, machine: &mut dyn Machine, bytes: &[u8], bits: u64) -> Result<()> {
        let pieces = self.pieces(bits.min(bytes.len() as u64 * 8));
        let is_writable = |piece: &Piece| {
            matches!(piece.location.storage, Storage::Memory(_) | Storage::Register(_))
                && piece.bits <= piece.location.bits_left(machine.architecture())
        };
        if !pieces.iter().all(is_writable) {
            return Err(Error::Other("Attempt to assign to an unmodifiable value.".into()));
        }
        let mut at = 0;
        for Piece { location, bits } in pieces {
            let shift = location.bit_offset % 8;
            let mut window = vec![0; (shift + bits).div_ceil(8) as usize];
            if shift != 0 || bits % 8 != 0 {
                location.read_bytes(machine, &mut window)?;
            }
            copy_bits(&mut window, shift, bytes, at, bits);
            match location.storage {
                Storage::Register(register) => {
                    machine.write_register(
                        register,
                        (location.bit_offset / 8) as usize,
                        &window,
                    )?;
                }
                Storage::Memory(address) => machine.write_memory(address, &window)?,
                _ => {}
            }
            at += bits;
        }
        Ok(())
    }

    /// How much the storage holds from here on.
    fn bits_left(&self, architecture: Architecture) -> u64 {
        let bytes = match &self.storage {
            Storage::Memory(_) => return u64::MAX,
            Storage::Register(register) => architecture.register_size(*register),
            Storage::Implicit(bytes) => bytes.len(),
            _ => 0,
        };
        (bytes as u64 * 8).saturating_sub(self.bit_offset)
    }

    fn read_bits(
        &self,
        machine: &mut dyn Machine,
        bits: u64,
        to: &mut [u8],
        at: u64,
    ) -> Result<()> {
        let shift = self.bit_offset % 8;
        if bits == 0 {
            Ok(())
        } else if (shift | bits | at).is_multiple_of(8) {
            self.read_bytes(machine, &mut to[(at / 8) as usize..][..(bits / 8) as usize])
        } else {
            let mut window = vec![0; (shift + bits).div_ceil(8) as usize];
            self.read_bytes(machine, &mut window)?;
            copy_bits(to, at, &window, shift, bits);
            Ok(())
        }
    }

    /// Reads from the byte that holds the first bit. The storage must be long enough.
    fn read_bytes(&self, machine: &mut dyn Machine, into: &mut [u8]) -> Result<()> {
        let start = (self.bit_offset / 8) as usize;
        match &self.storage {
            Storage::Memory(address) => machine.read_memory(*address, into),
            Storage::Register(register) => machine.read_register(*register, start, into),
            Storage::Implicit(bytes) => {
                into.copy_from_slice(&bytes[start..][..into.len()]);
                Ok(())
            }
            _ => Err(Error::OptimizedOut),
        }
    }
}

fn copy_bits(to: &mut [u8], to_bit: u64, from: &[u8], from_bit: u64, bits: u64) {
    if (to_bit | from_bit | bits).is_multiple_of(8) {
        let (to, from) = (&mut to[(to_bit / 8) as usize..], &from[(from_bit / 8) as usize..]);
        return to[..(bits / 8) as usize].copy_from_slice(&from[..(bits / 8) as usize]);
    }
    for (target, source) in (to_bit..to_bit + bits).zip(from_bit..) {
        let bit = from[(source / 8) as usize] >> (source % 8) & 1;
        let byte = &mut to[(target / 8) as usize];
        *byte = *byte & !(1 << (target % 8)) | bit << (target % 8);
    }
}
