//! Computing a matrix product.
//!
//! Products of `f32` or `f64` elements are fused multiply-adds in the order of `k`. Products of
//! narrower elements are exact in double precision, so they are summed there and rounded once.

use super::{Dimensions, Product, flush};
use crate::simd::Cpu;
use crate::types::Type;
use crate::{Operation, Registers};

impl Product {
    /// Matrix instructions compute in all lanes, whatever EXEC holds.
    pub(crate) fn into_operation(self, cpu: Cpu) -> Operation {
        Operation::closure(false, move |_, registers| self.run(cpu, registers))
    }

    fn run(&self, cpu: Cpu, registers: &mut Registers) {
        let [a, b] = self.factors(registers);
        let mut sums = self.c.values(registers);
        let is_single = self.a.element == Type::F32;
        match cpu {
            Cpu::Portable => accumulate(self.dimensions, is_single, &a, &b, &mut sums),
            // SAFETY: these are named only where the processor has AVX2 and FMA.
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx2 | Cpu::Avx512 => unsafe {
                accumulate_avx2(self.dimensions, is_single, &a, &b, &mut sums)
            },
        }
        if has_nan(&sums)
            && ![&a, &b, &self.c.values(registers)].into_iter().any(|values| has_nan(values))
        {
            let cells = self.d.cells.iter().zip(&sums).filter(|(_, sum)| sum.is_nan());
            registers.new_nans |= cells.fold(0, |lanes, (cell, _)| lanes | 1 << cell.lane);
        }
        if self.flushes {
            flush(&mut sums, self.d.element);
        }
        self.d.store(&sums, self.saturates, registers);
    }
}

fn has_nan(values: &[f64]) -> bool {
    values.iter().fold(false, |found, value| found | value.is_nan())
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn accumulate_avx2(
    dimensions: Dimensions,
    is_single: bool,
    a: &[f64],
    b: &[f64],
    sums: &mut [f64],
) {
    accumulate(dimensions, is_single, a, b, sums);
}

#[inline(always)]
fn accumulate(dimensions: Dimensions, is_single: bool, a: &[f64], b: &[f64], sums: &mut [f64]) {
    match dimensions.n {
        32 => accumulate_rows::<32>(dimensions, is_single, a, b, sums),
        16 => accumulate_rows::<16>(dimensions, is_single, a, b, sums),
        _ => accumulate_rows::<4>(dimensions, is_single, a, b, sums),
    }
}

/// A row of `N` sums stays in the host's registers while all of `k` goes by.
#[inline(always)]
fn accumulate_rows<const N: usize>(
    dimensions: Dimensions,
    is_single: bool,
    a: &[f64],
    b: &[f64],
    sums: &mut [f64],
) {
    let Dimensions { m, k, .. } = dimensions;
    let right_rows = b.as_chunks::<N>().0;
    for (row, (stored, left)) in sums.as_chunks_mut::<N>().0.iter_mut().zip(a.chunks(k)).enumerate()
    {
        let mut sums = *stored;
        for (&left, right) in left.iter().zip(&right_rows[row / m * k..]) {
            if is_single {
                for column in 0..N {
                    sums[column] =
                        (left as f32).mul_add(right[column] as f32, sums[column] as f32).into();
                }
            } else {
                for column in 0..N {
                    sums[column] = left.mul_add(right[column], sums[column]);
                }
            }
        }
        *stored = sums;
    }
}
