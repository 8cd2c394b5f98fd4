//! The loop that runs a [`Meaning`] over a wave's lanes.

use super::portable::Portable;
use super::{Cpu, Words};
use crate::operation::{Kernel, Source};
use crate::sequence::Cursor;
use crate::{Exceptions, LANES, Mode, Operation, Registers, lane};

/// What an instruction computes, for any kind of [`Words`]. The macros below define one in place.
pub trait Meaning {
    const SHAPE: Shape;

    fn apply<W: Words>(inputs: Inputs<W>) -> Output<W>;
}

/// Which parts of [`Inputs`] and [`Output`] a meaning uses.
#[derive(Clone, Copy)]
pub struct Shape {
    /// The words of each source.
    sources: [usize; 3],
    /// The words of the result.
    result: usize,
    takes_flag: bool,
    gives_flag: bool,
    /// The bits of MODE that must have their usual values.
    mode: u32,
}

impl Shape {
    pub const fn new(sources: [usize; 3], result: usize) -> Self {
        Self { sources, result, takes_flag: false, gives_flag: false, mode: Mode::INDEXING }
    }

    /// One word from `count` sources of one word.
    pub const fn words(count: usize) -> Self {
        Self::new([1, (count > 1) as usize, (count > 2) as usize], 1)
    }

    pub const fn taking_flag(self) -> Self {
        Self { takes_flag: true, ..self }
    }

    pub const fn giving_flag(self) -> Self {
        Self { gives_flag: true, ..self }
    }

    /// Marks a meaning as holding only while these bits of MODE are as usual, and nothing traps.
    pub const fn in_usual(self, mode: u32) -> Self {
        Self { mode: self.mode | mode | Mode::EXCEPTIONS, ..self }
    }
}

pub struct Inputs<W> {
    /// The low word of each source.
    pub low: [W; 3],
    pub high: [W; 3],
    /// A mask: the carry or condition.
    pub flag: W,
    /// Each lane's number.
    pub lane: W,
}

impl<W: Copy> Inputs<W> {
    #[inline(always)]
    pub fn pair(&self, source: usize) -> [W; 2] {
        [self.low[source], self.high[source]]
    }
}

#[derive(Clone, Copy)]
pub struct Output<W> {
    words: [W; 2],
    flag: W,
    doubtful: W,
}

impl<W: Words> Output<W> {
    #[inline(always)]
    pub fn pair(words: [W; 2]) -> Self {
        Self { words, flag: W::splat(0), doubtful: W::splat(0) }
    }

    #[inline(always)]
    pub fn word(word: W) -> Self {
        Self::pair([word; 2])
    }

    /// An `f32` result that is right unless it is a NaN.
    #[inline(always)]
    pub fn number(word: W) -> Self {
        Self::word(word).unless(word.unordered(word))
    }

    #[inline(always)]
    pub fn flag(flag: W) -> Self {
        Self::word(flag).with_flag(flag)
    }

    #[inline(always)]
    pub fn with_flag(self, flag: W) -> Self {
        Self { flag, ..self }
    }

    /// Leaves the lanes of the mask `doubtful` to the instruction's exact, per-lane function.
    #[inline(always)]
    pub fn unless(self, doubtful: W) -> Self {
        Self { doubtful: self.doubtful | doubtful, ..self }
    }
}

/// A meaning, compiled for each kind of processor.
#[derive(Clone, Copy)]
pub struct Kernels(fn(Cpu, bool) -> Kernel);

impl Kernels {
    pub fn of<M: Meaning>() -> Self {
        Self(|cpu, wave64| match (cpu, wave64) {
            (Cpu::Portable, _) => run_portable::<M>,
            #[cfg(target_arch = "x86_64")]
            (Cpu::Avx2, _) => run_avx2::<M>,
            #[cfg(target_arch = "x86_64")]
            (Cpu::Avx512, false) => run_avx512::<M, 2>,
            #[cfg(target_arch = "x86_64")]
            (Cpu::Avx512, true) => run_avx512::<M, 4>,
        })
    }

    pub fn on(self, cpu: Cpu, wave64: bool) -> Kernel {
        self.0(cpu, wave64)
    }
}

unsafe fn run_portable<M: Meaning>(cursor: Cursor, registers: &mut Registers) -> Exceptions {
    // SAFETY: the caller's promise is passed on.
    unsafe { run::<Portable, M, 1>(cursor, registers, cursor.operation().wave64) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,f16c")]
unsafe fn run_avx2<M: Meaning>(cursor: Cursor, registers: &mut Registers) -> Exceptions {
    // SAFETY: the caller's promise is passed on.
    unsafe { run::<super::avx2::Avx2, M, 4>(cursor, registers, cursor.operation().wave64) }
}

/// The whole wave is one block, of `N` vectors.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512dq")]
unsafe fn run_avx512<M: Meaning, const N: usize>(
    cursor: Cursor,
    registers: &mut Registers,
) -> Exceptions {
    // SAFETY: the caller's promise is passed on.
    unsafe { run::<super::avx512::Avx512, M, N>(cursor, registers, N == 4) }
}

/// The first vector of a row.
#[inline(always)]
fn row<W>(rows: *mut u32, source: &Source, word: usize) -> *mut W {
    rows.wrapping_add(source.offset() + word * LANES).cast()
}

static LANE_NUMBERS: crate::Row = {
    let mut row = [0; LANES];
    let mut lane = 0;
    while lane < LANES {
        row[lane] = lane as u32;
        lane += 1;
    }
    crate::Row(row)
};

/// Runs `M` on blocks of `N` vectors.
///
/// # Safety
/// The processor must have `W`'s extensions, and the operation's target must be a row.
#[inline(always)]
unsafe fn run<W: Words, M: Meaning, const N: usize>(
    cursor: Cursor,
    registers: &mut Registers,
    wave64: bool,
) -> Exceptions {
    if (registers.mode.0 ^ Mode::USUAL.0) & M::SHAPE.mode != 0 {
        std::hint::cold_path();
        return lane::run(cursor, registers);
    }
    let operation = cursor.operation();
    let active = registers.mask(operation.exec, wave64);
    let mut flags = 0;
    // The first block stands apart, so that a wave of two blocks has no loop.
    // SAFETY: by the caller's promise, and the block is within the wave.
    if !unsafe { run_block::<W, M, N>(operation, registers, 0, active, &mut flags) } {
        return lane::take_over(cursor, registers, active, 0);
    }
    for block in 1..LANES / (N * W::LANES) {
        // SAFETY: as above.
        if !unsafe { run_block::<W, M, N>(operation, registers, block, active, &mut flags) } {
            let left = active & u64::MAX << (block * N * W::LANES);
            return lane::take_over(cursor, registers, left, flags);
        }
    }
    if M::SHAPE.gives_flag {
        operation.write_flags(registers, wave64, active, flags);
    }
    cursor.proceed(registers)
}

/// Computes a block's active lanes. If one is doubtful, it writes nothing and returns false.
///
/// # Safety
/// As for [`run`], and the block must be within the wave.
#[inline(always)]
unsafe fn run_block<W: Words, M: Meaning, const N: usize>(
    operation: &Operation,
    registers: &mut Registers,
    block: usize,
    active: u64,
    flags: &mut u64,
) -> bool {
    let (first_lane, whole) = (block * N * W::LANES, u64::MAX >> (64 - N * W::LANES));
    let lanes = active >> first_lane & whole;
    if lanes == 0 {
        return true;
    }
    let flags_in = match M::SHAPE.takes_flag {
        true => {
            let slot = operation.flags + (first_lane / 32) as u8;
            registers.mask(slot, N * W::LANES == 64) >> (first_lane % 32)
        }
        false => 0,
    };
    let rows = registers.first_word();
    // SAFETY: by the caller's promise.
    let outputs = unsafe { compute::<W, M, N>(operation, registers, rows, block, flags_in) };
    let mut doubtful = outputs[0].doubtful;
    for output in &outputs[1..] {
        doubtful = doubtful | output.doubtful;
    }
    if doubtful.to_bits() != 0 && doubtful_lanes(&outputs) & lanes != 0 {
        return false;
    }
    if M::SHAPE.gives_flag {
        *flags |= flagged_lanes(&outputs) << first_lane;
    }
    let target = row::<W>(rows, &operation.target, 0);
    // SAFETY: the block is within the wave, and a pair of rows fits at any target.
    unsafe { write::<W, M, N>(target.add(block * N), &outputs, lanes, lanes == whole) };
    true
}

/// # Safety
/// `rows` must be the rows of `registers`, and the block must be within the wave.
#[inline(always)]
unsafe fn compute<W: Words, M: Meaning, const N: usize>(
    operation: &Operation,
    registers: &Registers,
    rows: *mut u32,
    block: usize,
    flags: u64,
) -> [Output<W>; N] {
    // SAFETY: by the caller's promise; rows are aligned for any vector.
    let numbers = unsafe { *LANE_NUMBERS.0.as_ptr().cast::<[W; N]>().add(block) };
    let mut words = [[numbers; 3]; 2];
    for (word, sources) in words.iter_mut().enumerate() {
        for (position, vectors) in sources.iter_mut().enumerate() {
            let source = &operation.sources[position];
            if word >= M::SHAPE.sources[position] {
                continue;
            }
            *vectors = if source.is_uniform() {
                [W::splat(source.uniform_word(registers, word)); N]
            } else {
                // SAFETY: as above, and a pair of rows fits at any source.
                unsafe { *row::<[W; N]>(rows, source, word).add(block) }
            };
        }
    }
    let [low, high] = words;
    let mut outputs = [Output::word(numbers[0]); N];
    for (at, output) in outputs.iter_mut().enumerate() {
        *output = M::apply(Inputs {
            low: [low[0][at], low[1][at], low[2][at]],
            high: [high[0][at], high[1][at], high[2][at]],
            flag: W::from_bits(flags, at),
            lane: numbers[at],
        });
    }
    outputs
}

#[inline(always)]
fn doubtful_lanes<W: Words>(outputs: &[Output<W>]) -> u64 {
    let mut lanes = 0;
    for (index, output) in outputs.iter().enumerate() {
        lanes |= u64::from(output.doubtful.to_bits()) << (index * W::LANES);
    }
    lanes
}

#[inline(always)]
fn flagged_lanes<W: Words>(outputs: &[Output<W>]) -> u64 {
    let mut lanes = 0;
    for (index, output) in outputs.iter().enumerate() {
        lanes |= u64::from(output.flag.to_bits()) << (index * W::LANES);
    }
    lanes
}

/// # Safety
/// `target` must point at `N` vectors in each of the result's rows.
#[inline(always)]
unsafe fn write<W: Words, M: Meaning, const N: usize>(
    target: *mut W,
    outputs: &[Output<W>; N],
    lanes: u64,
    is_whole: bool,
) {
    for word in 0..M::SHAPE.result {
        // SAFETY: by the caller's promise; nothing else refers to the rows meanwhile.
        let block = unsafe { &mut *target.add(word * LANES / W::LANES).cast::<[W; N]>() };
        if is_whole {
            for index in 0..N {
                block[index] = outputs[index].words[word];
            }
        } else {
            for index in 0..N {
                // A plain read would be turned into a masked store, which is slow on AMD's CPUs.
                // SAFETY: the pointer comes from a reference.
                let old = unsafe { std::ptr::read_volatile(&block[index]) };
                block[index] = W::from_bits(lanes, index).select(outputs[index].words[word], old);
            }
        }
    }
}

/// The [`Kernels`] of a meaning, from its shape and a body that may name the type `W`.
macro_rules! simd {
    ($shape:expr, |$inputs:ident| $body:expr) => {{
        struct This;
        impl $crate::simd::Meaning for This {
            const SHAPE: $crate::simd::Shape = $shape;

            #[inline(always)]
            fn apply<W: $crate::simd::Words>(
                $inputs: $crate::simd::Inputs<W>,
            ) -> $crate::simd::Output<W> {
                $body
            }
        }
        $crate::simd::Kernels::of::<This>()
    }};
}
pub(crate) use simd;

/// The [`Kernels`] of a function from up to three words to one.
macro_rules! word {
    (|$($source:ident),+| $body:expr) => {
        $crate::simd::simd!($crate::simd::Shape::words([$(stringify!($source)),+].len()), |inputs| {
            let [$($source),+, ..] = inputs.low;
            $crate::simd::Output::word($body)
        })
    };
}
pub(crate) use word;

/// As `word!`, for a function to an [`Output`] that holds while the given bits of MODE are as usual.
macro_rules! float {
    ($mode:expr, |$($source:ident),+| $body:expr) => {
        $crate::simd::simd!(
            $crate::simd::Shape::words([$(stringify!($source)),+].len()).in_usual($mode),
            |inputs| {
                let [$($source),+, ..] = inputs.low;
                $body
            }
        )
    };
}
pub(crate) use float;

/// The [`Kernels`] of a function of one source that [`Words`] cannot express. It is written for one
/// lane, and left to the compiler to vectorise. It gives its result, and whether that is sure.
macro_rules! by_lane {
    ($mode:expr, |$source:ident: $from:ty| -> $to:ty $body:block) => {{
        const WORDS: [usize; 2] = [size_of::<$from>() / 4, size_of::<$to>() / 4];
        $crate::simd::simd!(
            $crate::simd::Shape::new([WORDS[0], 0, 0], WORDS[1]).in_usual($mode),
            |inputs| {
                use $crate::simd::Bits;
                let [mut low, mut high] = inputs.pair(0);
                let mut doubtful = low;
                for lane in 0..W::LANES {
                    let $source = <$from>::from_words([low.lanes()[lane], high.lanes()[lane]]);
                    let (result, is_sure): ($to, bool) = $body;
                    [low.lanes()[lane], high.lanes()[lane]] = result.to_words();
                    doubtful.lanes()[lane] = u32::from(is_sure).wrapping_sub(1);
                }
                $crate::simd::Output::pair([low, high]).unless(doubtful)
            }
        )
    }};
}
pub(crate) use by_lane;

/// A number in a lane's low word, or in both.
pub trait Bits {
    fn from_words(words: [u32; 2]) -> Self;
    fn to_words(self) -> [u32; 2];
}

macro_rules! bits {
    ($($type:ty: $unsigned:ty),*) => {
        $(impl Bits for $type {
            #[inline(always)]
            fn from_words([low, high]: [u32; 2]) -> Self {
                let bits = u64::from(high) << 32 | u64::from(low);
                Self::from_ne_bytes((bits as $unsigned).to_ne_bytes())
            }

            #[inline(always)]
            fn to_words(self) -> [u32; 2] {
                let bits = u64::from(<$unsigned>::from_ne_bytes(self.to_ne_bytes()));
                [bits as u32, (bits >> 32) as u32]
            }
        })*
    };
}

bits!(u32: u32, i32: u32, f32: u32, f64: u64);
