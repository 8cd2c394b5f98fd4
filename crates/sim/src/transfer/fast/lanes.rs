//! Moves data between registers and a window, by the pattern of each eight lanes' addresses.

use std::arch::x86_64::{
    __m256i, _mm_loadl_epi64, _mm_storel_epi64, _mm_unpackhi_epi64, _mm_unpacklo_epi64,
    _mm256_add_epi32, _mm256_and_si256, _mm256_blendv_epi8, _mm256_broadcastd_epi32,
    _mm256_castps_si256, _mm256_castsi256_ps, _mm256_castsi256_si128, _mm256_cmpeq_epi32,
    _mm256_extracti128_si256, _mm256_loadu_si256, _mm256_loadu2_m128i, _mm256_set_m128i,
    _mm256_set1_epi32, _mm256_setr_epi32, _mm256_setzero_si256, _mm256_shuffle_ps,
    _mm256_storeu_si256, _mm256_storeu2_m128i, _mm256_testz_si256, _mm256_unpackhi_epi32,
    _mm256_unpackhi_epi64, _mm256_unpacklo_epi32, _mm256_unpacklo_epi64, _mm256_xor_si256,
};

use alu::{LANES, Registers};
use machine::LaneMask;

use super::window::Window;
use super::{Shape, Word};
use crate::memory::update_shared;
use crate::transfer::general::operand;
use crate::transfer::{Combine, Transfer};

/// Lanes whose places in a window are known.
///
/// # Safety
/// Every method needs the shape's extent, at each offset, to lie inside the window.
pub(super) struct Located<'a, const CHUNKS: usize> {
    pub window: Window,
    pub offsets: &'a [__m256i; CHUNKS],
    pub active: u64,
}

impl<const CHUNKS: usize> Located<'_, CHUNKS> {
    /// Where a lane's word is.
    #[inline(always)]
    fn place(&self, lane: usize, word: Word) -> *mut u8 {
        // SAFETY: the chunks are `8 * CHUNKS` numbers in a row.
        let offset = unsafe { self.offsets.as_ptr().cast::<u32>().add(lane % (8 * CHUNKS)).read() };
        self.window.first.wrapping_add(offset as usize + word.distance as usize * self.window.pitch)
    }

    /// Visits the active lanes in order.
    #[inline(always)]
    fn each_lane(&self, mut visit: impl FnMut(usize)) {
        if self.active == u64::MAX >> (64 - 8 * CHUNKS) {
            (0..8 * CHUNKS).for_each(visit);
        } else {
            LaneMask(self.active).iter().for_each(|lane| visit(lane as usize % LANES));
        }
    }

    /// Whether the lanes of a chunk have neighbouring words.
    #[target_feature(enable = "avx2")]
    #[inline]
    fn is_dense(&self, chunk: usize) -> bool {
        let first = _mm256_broadcastd_epi32(_mm256_castsi256_si128(self.offsets[chunk]));
        equal(self.offsets[chunk], _mm256_add_epi32(first, lane_words()))
    }

    #[target_feature(enable = "avx2")]
    pub unsafe fn load(&self, shape: &Shape, registers: &mut Registers) {
        let words = &shape.words[..shape.count];
        for index in 0..CHUNKS {
            let (first, active) = (8 * index, (self.active >> (8 * index)) as u8);
            if active == 0 {
                continue;
            }
            let mut put = |word: Word, value| {
                let row = registers.row_mut(word.row);
                let merged =
                    || _mm256_blendv_epi8(chunk(row, index), value, lanes_of(self.active, index));
                let value = if active == u8::MAX { value } else { merged() };
                set_chunk(row, index, value);
            };
            let at = |lane: usize, word: Word| self.place(first + lane, word);
            // SAFETY: every read is of some lane's words; an inactive lane has a valid place too.
            unsafe {
                if self.is_dense(index) {
                    words.iter().for_each(|w| put(*w, _mm256_loadu_si256(at(0, *w).cast())));
                } else if shape.run == 4 && self.window.pitch == 1 {
                    let pair =
                        |n| _mm256_loadu2_m128i(at(n + 4, words[0]).cast(), at(n, words[0]).cast());
                    let rows = transpose([pair(0), pair(1), pair(2), pair(3)]);
                    words.iter().zip(rows).for_each(|(word, row)| put(*word, row));
                } else if shape.run == 2 && self.window.pitch == 1 {
                    for [low, high] in words.as_chunks().0 {
                        let one = |n| _mm_loadl_epi64(at(n, *low).cast());
                        let two = |n| _mm_unpacklo_epi64(one(n), one(n + 1));
                        let four = |n| _mm256_castsi256_ps(_mm256_set_m128i(two(n + 4), two(n)));
                        let (a, b) = (four(0), four(2));
                        put(*low, _mm256_castps_si256(_mm256_shuffle_ps::<0x88>(a, b)));
                        put(*high, _mm256_castps_si256(_mm256_shuffle_ps::<0xdd>(a, b)));
                    }
                } else {
                    for word in words {
                        let one = |n| read::<i32>(at(n, *word));
                        put(
                            *word,
                            _mm256_setr_epi32(
                                one(0),
                                one(1),
                                one(2),
                                one(3),
                                one(4),
                                one(5),
                                one(6),
                                one(7),
                            ),
                        );
                    }
                }
            }
        }
    }

    /// A run of words is stored in one piece, so that no other thread sees half of it.
    #[target_feature(enable = "avx2")]
    pub unsafe fn store(&self, shape: &Shape, registers: &Registers) {
        let run = if self.window.pitch == 1 { shape.run } else { 1 };
        for words in shape.words[..shape.count].chunks(run) {
            for index in 0..CHUNKS {
                let active = (self.active >> (8 * index)) as u8;
                let lanes = || LaneMask(active.into()).iter().map(|lane| lane as usize % 8);
                let value = |word: usize| chunk(registers.row(words[word].row), index);
                let at = |lane: usize| self.place(8 * index + lane, words[0]);
                // SAFETY: every write is of an active lane's words.
                unsafe {
                    match run {
                        _ if active == 0 => {}
                        1 if active == u8::MAX && self.is_dense(index) => {
                            _mm256_storeu_si256(at(0).cast(), value(0));
                        }
                        1 => {
                            let row = &registers.row(words[0].row)[8 * index..][..8];
                            lanes()
                                .for_each(|lane| at(lane).cast::<u32>().write_unaligned(row[lane]));
                        }
                        2 => {
                            let (a, b) = (value(0), value(1));
                            let (low, high) =
                                (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
                            let (near, far) =
                                (_mm256_castsi256_si128, _mm256_extracti128_si256::<1>);
                            let pairs = [near(low), near(high), far(low), far(high)];
                            for lane in lanes() {
                                let pair = pairs[lane / 2];
                                let own = if lane % 2 == 0 {
                                    pair
                                } else {
                                    _mm_unpackhi_epi64(pair, pair)
                                };
                                _mm_storel_epi64(at(lane).cast(), own);
                            }
                        }
                        _ => {
                            let mut quads = [0u128; 8];
                            let columns = transpose([value(0), value(1), value(2), value(3)]);
                            for (lane, column) in columns.into_iter().enumerate() {
                                let low = quads.as_mut_ptr().add(lane);
                                _mm256_storeu2_m128i(low.add(4).cast(), low.cast(), column);
                            }
                            lanes().for_each(|lane| {
                                at(lane).cast::<u128>().write_unaligned(quads[lane])
                            });
                        }
                    }
                }
            }
        }
    }

    #[inline]
    pub unsafe fn load_narrow(
        &self,
        transfer: &Transfer,
        shape: &Shape,
        registers: &mut Registers,
    ) {
        let row = registers.row_mut(shape.words[0].row);
        self.each_lane(|lane| {
            let place = self.place(lane, shape.words[0]);
            // SAFETY: these are the lane's own bytes.
            let value = unsafe {
                if transfer.bytes == 1 { read::<u8>(place).into() } else { read::<u16>(place) }
            };
            row[lane] = transfer.narrow.widen(value.into(), transfer.bytes, row[lane]);
        });
    }

    #[inline]
    pub unsafe fn store_narrow(&self, transfer: &Transfer, shape: &Shape, registers: &Registers) {
        let row = registers.row(shape.words[0].row);
        self.each_lane(|lane| {
            let (place, value) =
                (self.place(lane, shape.words[0]), row[lane] >> transfer.narrow.shift);
            // SAFETY: these are the lane's own bytes.
            unsafe {
                match transfer.bytes {
                    1 => place.write(value as u8),
                    _ => place.cast::<u16>().write_unaligned(value as u16),
                }
            }
        });
    }

    #[inline]
    pub unsafe fn update(
        &self,
        transfer: &Transfer,
        combine: Combine,
        second: Option<u16>,
        data: u16,
        registers: &mut Registers,
    ) {
        let (bytes, result) = (transfer.bytes, transfer.parts[0].result);
        if (combine, bytes, result, self.window.is_shared) == (Combine::Add, 4, None, false) {
            let row = registers.row(data);
            self.each_lane(|lane| {
                let place = self.place(lane, Word::default());
                // SAFETY: this is the lane's own word.
                unsafe {
                    place.cast::<u32>().write_unaligned(read::<u32>(place).wrapping_add(row[lane]))
                };
            });
            return;
        }
        self.each_lane(|lane| {
            let value = |row| operand(registers, row, lane as u32, bytes);
            let (data, second) = (value(data), second.map_or(0, value));
            let change = |old| combine.apply(bytes, old, data, second);
            let place = self.place(lane, Word::default());
            // SAFETY: these are the lane's own bytes.
            let old = unsafe {
                match self.window.is_shared {
                    true => update_shared(place, bytes, change).unwrap_or_default(),
                    false => update_private(place, bytes, change),
                }
            };
            if let Some(row) = result {
                registers.row_mut(row)[lane] = old as u32;
                if bytes == 8 {
                    registers.row_mut(row + 1)[lane] = (old >> 32) as u32;
                }
            }
        });
    }
}

/// # Safety
/// `place` must be valid for reads and writes of `bytes` bytes, which is 4 or 8.
#[inline(always)]
unsafe fn update_private(place: *mut u8, bytes: u32, change: impl Fn(u64) -> u64) -> u64 {
    // SAFETY: as the caller promised.
    unsafe {
        let old = if bytes == 8 { read(place) } else { read::<u32>(place).into() };
        match change(old) {
            new if bytes == 8 => place.cast::<u64>().write_unaligned(new),
            new => place.cast::<u32>().write_unaligned(new as u32),
        }
        old
    }
}

/// # Safety
/// `place` must be valid for reading a `T`, aligned or not.
#[inline(always)]
unsafe fn read<T>(place: *const u8) -> T {
    // SAFETY: as the caller promised.
    unsafe { place.cast::<T>().read_unaligned() }
}

/// Transposes the two 4x4 matrices that the halves of four vectors make.
#[target_feature(enable = "avx2")]
#[inline]
fn transpose([a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
    let (ab_low, ab_high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
    let (cd_low, cd_high) = (_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
    [
        _mm256_unpacklo_epi64(ab_low, cd_low),
        _mm256_unpackhi_epi64(ab_low, cd_low),
        _mm256_unpacklo_epi64(ab_high, cd_high),
        _mm256_unpackhi_epi64(ab_high, cd_high),
    ]
}

#[target_feature(enable = "avx2")]
#[inline]
pub(super) fn chunk(row: &[u32; LANES], index: usize) -> __m256i {
    // SAFETY: the slice is 32 bytes long.
    unsafe { _mm256_loadu_si256(row[8 * index..][..8].as_ptr().cast()) }
}

#[target_feature(enable = "avx2")]
#[inline]
fn set_chunk(row: &mut [u32; LANES], index: usize, value: __m256i) {
    // SAFETY: the slice is 32 bytes long.
    unsafe { _mm256_storeu_si256(row[8 * index..][..8].as_mut_ptr().cast(), value) }
}

#[inline(always)]
pub(super) fn numbers(chunk: __m256i) -> [u32; 8] {
    // SAFETY: both are 32 bytes that can hold any bits.
    unsafe { std::mem::transmute(chunk) }
}

/// All ones in the active lanes of a chunk.
#[target_feature(enable = "avx2")]
#[inline]
pub(super) fn lanes_of(active: u64, index: usize) -> __m256i {
    let bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
    _mm256_cmpeq_epi32(_mm256_and_si256(splat((active >> (8 * index)) as u32), bits), bits)
}

#[target_feature(enable = "avx2")]
#[inline]
pub(super) fn lane_words() -> __m256i {
    _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28)
}

#[target_feature(enable = "avx2")]
#[inline]
pub(super) fn splat(value: u32) -> __m256i {
    _mm256_set1_epi32(value as i32)
}

#[target_feature(enable = "avx2")]
#[inline]
pub(super) fn zero() -> __m256i {
    _mm256_setzero_si256()
}

#[target_feature(enable = "avx2")]
#[inline]
pub(super) fn equal(a: __m256i, b: __m256i) -> bool {
    let difference = _mm256_xor_si256(a, b);
    _mm256_testz_si256(difference, difference) != 0
}
