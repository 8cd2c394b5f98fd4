//! The 64 bytes that tell the hardware how to start a kernel.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor(pub [u8; 64]);

impl Descriptor {
    /// The LDS that each work-group needs, without what a launch adds.
    pub fn lds_bytes(&self) -> u32 {
        u32::from_le_bytes(self.field(0))
    }

    /// The scratch that each work-item needs, without a dynamic stack.
    pub fn private_bytes(&self) -> u32 {
        u32::from_le_bytes(self.field(4))
    }

    pub fn kernarg_bytes(&self) -> u32 {
        u32::from_le_bytes(self.field(8))
    }

    /// The kernel's first instruction, given where the descriptor is.
    pub fn entry(&self, address: u64) -> u64 {
        address.wrapping_add(u64::from_le_bytes(self.field(16)))
    }

    pub fn wave_size(&self) -> u32 {
        if self.property(10) { 32 } else { 64 }
    }

    pub fn uses_dynamic_stack(&self) -> bool {
        self.property(11)
    }

    fn property(&self, bit: u32) -> bool {
        u16::from_le_bytes(self.field(56)) >> bit & 1 != 0
    }

    fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.0[offset + index])
    }
}
