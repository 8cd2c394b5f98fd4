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
        Operation::closure(false, move |_, registers| match cpu {
            Cpu::Portable => self.run(registers),
            // SAFETY: operations are compiled for this only where the processor has AVX2 and FMA.
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx2 => unsafe { self.run_avx2(registers) },
            // SAFETY: and for this only where it has AVX-512 as well.
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512 => unsafe { self.run_avx512(registers) },
        })
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f,avx512dq")]
    fn run_avx512(&self, registers: &mut Registers) {
        self.run(registers);
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma")]
    fn run_avx2(&self, registers: &mut Registers) {
        self.run(registers);
    }

    #[inline(always)]
    fn run(&self, registers: &mut Registers) {
        let [a, b] = self.factors(registers);
        let mut sums = self.c.values(registers);
        match self.dimensions.n {
            32 => self.accumulate::<32>(&a, &b, &mut sums),
            16 => self.accumulate::<16>(&a, &b, &mut sums),
            _ => self.accumulate::<4>(&a, &b, &mut sums),
        }
        if self.flushes {
            flush(&mut sums, self.d.element);
        }
        self.d.store(&sums, self.saturates, registers);
    }

    /// A row of `N` sums stays in the host's registers while all of `k` goes by.
    #[inline(always)]
    fn accumulate<const N: usize>(&self, a: &[f64], b: &[f64], sums: &mut [f64]) {
        let Dimensions { m, k, .. } = self.dimensions;
        let right_blocks = b.as_chunks::<N>().0.chunks_exact(k);
        let sum_blocks = sums.as_chunks_mut::<N>().0.chunks_exact_mut(m);
        for ((rows, left), right) in sum_blocks.zip(a.chunks_exact(m * k)).zip(right_blocks) {
            for (row, left) in rows.iter_mut().zip(left.chunks_exact(k)) {
                if self.a.element == Type::F32 {
                    add_singles(row, left, right);
                } else {
                    add_doubles(row, left, right);
                }
            }
        }
    }
}

#[inline(always)]
fn add_doubles<const N: usize>(row: &mut [f64; N], left: &[f64], right: &[[f64; N]]) {
    let mut sums = *row;
    for (&left, right) in left.iter().zip(right) {
        for column in 0..N {
            sums[column] = left.mul_add(right[column], sums[column]);
        }
    }
    *row = sums;
}

#[inline(always)]
fn add_singles<const N: usize>(row: &mut [f64; N], left: &[f64], right: &[[f64; N]]) {
    let mut sums = [0.0; N];
    for column in 0..N {
        sums[column] = row[column] as f32;
    }
    for (&left, right) in left.iter().zip(right) {
        for column in 0..N {
            sums[column] = (left as f32).mul_add(right[column] as f32, sums[column]);
        }
    }
    for column in 0..N {
        row[column] = sums[column].into();
    }
}
