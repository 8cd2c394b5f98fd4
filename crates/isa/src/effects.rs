//! What an instruction reads and writes, and what it counts and waits for.

use crate::{
    Counter, Encoding, Generation, Instruction, Operand, Place, RegisterRange, Special, Unused,
    Wait, slot,
};

impl Instruction {
    /// The registers whose values the instruction uses, implicit ones too.
    ///
    /// A destination counts when it is an input, as in `v_fmac_f32`, but not when some of its lanes
    /// or bits are merely kept. Registers that are reached through an index count as named.
    pub fn reads(&self) -> Vec<RegisterRange> {
        let (name, memory) = (self.op.name(), &self.memory);
        let addressing = [memory.address, memory.base, memory.scalar_offset];
        let operands = self.src.into_iter().chain(addressing).chain(memory.data);
        let input = self.dst.filter(|_| self.reads_destination());
        let mut ranges: Vec<_> =
            operands.chain([input]).flatten().filter_map(|o| self.range(o)).collect();
        let reads_exec = match self.encoding {
            Encoding::Sop1 | Encoding::Sopp => name.contains("exec"),
            Encoding::Sop2 | Encoding::Sopc | Encoding::Sopk | Encoding::Smem => false,
            _ => !matches!(name, "v_readlane_b32" | "v_writelane_b32"),
        };
        let reads_scc =
            starts(name, &["s_addc_", "s_subb_", "s_cselect_", "s_cmov", "s_cbranch_scc"]);
        let reads_m0 = memory.lds
            || memory.gds
            || starts(name, &["s_movrel", "v_movrel", "v_swaprel", "ds_append", "ds_consume"])
            || (name.starts_with("ds_") && name.contains("addtid"));
        let implicit = [
            (reads_exec, self.mask(slot::EXEC)),
            (starts(name, &["v_div_fmas_", "s_cbranch_vcc"]), self.mask(slot::VCC)),
            (reads_scc, RegisterRange::Scc),
            (reads_m0, RegisterRange::Scalar { first: slot::M0, count: 1 }),
        ];
        ranges.extend(implicit.into_iter().filter_map(|(applies, range)| applies.then_some(range)));
        ranges.extend(self.dual.iter().flat_map(|second| second.reads()));
        ranges
    }

    /// The registers that the instruction changes, implicit ones too.
    pub fn writes(&self) -> Vec<RegisterRange> {
        let name = self.op.name();
        let swapped = self.src[0].filter(|_| name.starts_with("v_") && name.contains("swap"));
        let operands = [self.dst, self.carry, swapped].into_iter().flatten();
        let mut ranges: Vec<_> = operands.filter_map(|operand| self.range(operand)).collect();
        if name.starts_with("v_cmpx_") {
            ranges.push(self.mask(slot::EXEC));
        } else if name.contains("exec_b") {
            ranges.push(RegisterRange::Scalar {
                first: slot::EXEC,
                count: 1 + u8::from(name.ends_with("64")),
            });
        } else if matches!(name, "s_set_gpr_idx_on" | "s_set_gpr_idx_idx" | "s_set_gpr_idx_mode") {
            ranges.push(RegisterRange::Scalar { first: slot::M0, count: 1 });
        }
        ranges.extend(writes_scc(name).then_some(RegisterRange::Scc));
        ranges.extend(self.dual.iter().flat_map(|second| second.writes()));
        ranges
    }

    /// The counters that the instruction raises until it has finished.
    pub fn counters(&self) -> &'static [Counter] {
        let (name, generation) = (self.op.name(), self.chip.generation);
        let is_split = generation >= Generation::Gfx12;
        let is_store = generation > Generation::Gfx9
            && (self.memory.data[0].is_some() && self.dst.is_none()
                || name.starts_with("global_wb"));
        let scalar: &[_] = if is_split { &[Counter::Scalar] } else { &[Counter::Lds] };
        match self.encoding {
            Encoding::Smem if name.contains("prefetch") => &[],
            Encoding::Smem => scalar,
            Encoding::Sop1 | Encoding::Sopp if name.starts_with("s_sendmsg") => scalar,
            Encoding::Ds => &[Counter::Lds],
            Encoding::Export | Encoding::LdsDirect => &[Counter::Export],
            Encoding::Flat if is_store => &[Counter::Store, Counter::Lds],
            Encoding::Flat => &[Counter::Load, Counter::Lds],
            Encoding::Sample => &[Counter::Sample],
            Encoding::Image if is_split && name.contains("bvh") => &[Counter::Bvh],
            Encoding::Global
            | Encoding::Scratch
            | Encoding::Buffer
            | Encoding::TypedBuffer
            | Encoding::Image => {
                if is_store {
                    &[Counter::Store]
                } else {
                    &[Counter::Load]
                }
            }
            _ => &[],
        }
    }

    /// What an `s_wait*` instruction waits for. A register that adds to the count is left out.
    pub fn waits(&self) -> Vec<Wait> {
        let bits = u32::from(self.immediate);
        let wait = |counter, count: u32| Wait { counter, pending: count as u8 & 63 };
        let counter = match self.op.name() {
            "s_waitcnt" if self.chip.generation < Generation::Gfx12 => {
                let counts = packed_waits(bits, self.chip.generation).into_iter();
                return counts
                    .filter(|(_, count, idle)| count != idle)
                    .map(|(c, n, _)| wait(c, n))
                    .collect();
            }
            // gfx12 keeps `s_waitcnt` as another name for this.
            "s_wait_idle" | "s_waitcnt" => {
                return Counter::ALL.map(|counter| wait(counter, 0)).into();
            }
            "s_wait_loadcnt_dscnt" => {
                return vec![wait(Counter::Load, bits >> 8), wait(Counter::Lds, bits)];
            }
            "s_wait_storecnt_dscnt" => {
                return vec![wait(Counter::Store, bits >> 8), wait(Counter::Lds, bits)];
            }
            "s_waitcnt_vmcnt" | "s_wait_loadcnt" => Counter::Load,
            "s_waitcnt_vscnt" | "s_wait_storecnt" => Counter::Store,
            "s_waitcnt_lgkmcnt" | "s_wait_dscnt" => Counter::Lds,
            "s_waitcnt_expcnt" | "s_wait_expcnt" => Counter::Export,
            "s_wait_kmcnt" => Counter::Scalar,
            "s_wait_samplecnt" => Counter::Sample,
            "s_wait_bvhcnt" => Counter::Bvh,
            _ => return Vec::new(),
        };
        vec![wait(counter, bits)]
    }

    fn reads_destination(&self) -> bool {
        let name = self.op.name();
        let accumulates =
            ["mac_", "dot2c", "dot4c", "dot8c", "pkaccum"].iter().any(|part| name.contains(part));
        accumulates
            || starts(name, &["s_addk_", "s_mulk_", "s_bitset", "s_cmov"])
            || (name.starts_with("v_") && name.contains("swap"))
            || self.modifiers.sdwa.is_some_and(|sdwa| sdwa.unused == Unused::Preserve)
    }

    fn mask(&self, first: u8) -> RegisterRange {
        RegisterRange::Scalar { first, count: (self.wave_size / 32) as u8 }
    }

    fn range(&self, operand: Operand) -> Option<RegisterRange> {
        let count = operand.dwords;
        Some(match operand.place {
            Place::Scalar(first) => RegisterRange::Scalar { first, count },
            Place::Vector(first) => RegisterRange::Vector { first, count },
            Place::Accumulator(first) => RegisterRange::Accumulator { first, count },
            Place::Special(Special::Scc) => RegisterRange::Scc,
            Place::Special(Special::Vccz) => self.mask(slot::VCC),
            Place::Special(Special::Execz) => self.mask(slot::EXEC),
            _ => return None,
        })
    }
}

fn starts(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

fn writes_scc(name: &str) -> bool {
    #[rustfmt::skip]
    const SETTERS: [&str; 23] = [
        "s_add", "s_sub_", "s_subb", "s_min_", "s_max_", "s_and", "s_or", "s_xor", "s_nand", "s_nor",
        "s_xnor", "s_not", "s_lsh", "s_ashr", "s_bfe", "s_abs", "s_wqm", "s_bcnt", "s_quadmask",
        "s_cmp", "s_bitcmp", "s_barrier_signal_isfirst", "s_alloc_vgpr",
    ];
    let is_float = name.ends_with("_f16") || name.ends_with("_f32");
    starts(name, &SETTERS) && !name.contains("_nc_") && (!is_float || name.starts_with("s_cmp"))
}

/// The counters in `s_waitcnt`'s immediate: each with its count, and the count that does not wait.
pub(crate) fn packed_waits(bits: u32, generation: Generation) -> [(Counter, u32, u32); 3] {
    let lds_maximum = if generation == Generation::Gfx9 { 15 } else { 63 };
    let (load, export, lds) = if generation >= Generation::Gfx11 {
        (bits >> 10, bits, bits >> 4)
    } else {
        (bits & 15 | bits >> 14 << 4, bits >> 4, bits >> 8)
    };
    [(Counter::Load, load, 63), (Counter::Export, export, 7), (Counter::Lds, lds, lds_maximum)]
        .map(|(counter, count, maximum)| (counter, count & maximum, maximum))
}
