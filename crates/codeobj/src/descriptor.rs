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
        if self.has_property(10) { 32 } else { 64 }
    }

    pub fn uses_dynamic_stack(&self) -> bool {
        self.has_property(11)
    }

    /// COMPUTE_PGM_RSRC1: the register counts and the float mode.
    pub fn resources1(&self) -> u32 {
        u32::from_le_bytes(self.field(48))
    }

    /// COMPUTE_PGM_RSRC2: the registers that the hardware fills in, and the enabled exceptions.
    pub fn resources2(&self) -> u32 {
        u32::from_le_bytes(self.field(52))
    }

    /// COMPUTE_PGM_RSRC3, whose fields depend on the chip.
    pub fn resources3(&self) -> u32 {
        u32::from_le_bytes(self.field(44))
    }

    /// Which words of the kernel's arguments start in registers: the first, and how many.
    pub fn preload(&self) -> (u32, u32) {
        let field = u32::from(u16::from_le_bytes(self.field(58)));
        (field >> 7, field & 0x7f)
    }

    /// A bit of `kernel_code_properties`.
    pub fn has_property(&self, bit: u32) -> bool {
        u16::from_le_bytes(self.field(56)) >> bit & 1 != 0
    }

    fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.0[offset + index])
    }
}
