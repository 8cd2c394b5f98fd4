//! A wave's scratch memory, which costs only as much as the wave has touched.

/// Where scratch descriptors point. Every wave finds its own scratch there, and no process can
/// have memory at such an address.
pub(crate) const SCRATCH_BASE: u64 = 0xf000_0000_0000;

/// The lanes are interleaved word by word, as on hardware.
#[derive(Clone, Default)]
pub(crate) struct Scratch {
    /// What lies beyond reads as zero.
    touched: Vec<u8>,
    lane_bytes: u32,
    lanes: u32,
}

impl Scratch {
    #[inline]
    pub fn reset(&mut self, lane_bytes: u32, lanes: u32) {
        self.touched.clear();
        (self.lane_bytes, self.lanes) = (lane_bytes, lanes);
    }

    /// Gives each lane more room.
    pub fn extend(&mut self, bytes: u32) {
        self.lane_bytes += bytes;
    }

    /// Whether a range of a lane's addresses exists.
    pub fn holds(&self, address: u64, bytes: u64) -> bool {
        address.checked_add(bytes).is_some_and(|end| end <= self.lane_bytes.into())
    }

    /// The lane that owns an address of the wave's view, and that lane's address for it.
    pub fn locate(&self, address: u64) -> (u32, u64) {
        let (word, lanes) = (address / 4, u64::from(self.lanes));
        ((word % lanes) as u32, word / lanes * 4 + address % 4)
    }

    /// The wave's address for a lane's.
    pub fn index(&self, lane: u32, address: u64) -> usize {
        (address / 4 * u64::from(self.lanes) * 4 + u64::from(lane) * 4 + address % 4) as usize
    }

    /// The part in use, in the wave's view. It ends with a whole row of lanes.
    #[inline(always)]
    pub fn touched_mut(&mut self) -> &mut [u8] {
        &mut self.touched
    }

    /// The same, grown to hold every lane's bytes below `end`, if they exist.
    #[inline(always)]
    pub fn touched_up_to(&mut self, end: u64) -> Option<&mut [u8]> {
        if (self.touched.len() as u64) < end * u64::from(self.lanes) {
            self.holds(0, end).then(|| self.touch(end))?;
        }
        Some(&mut self.touched)
    }

    pub fn touched(&self) -> &[u8] {
        &self.touched
    }

    pub fn read(&self, lane: u32, address: u64, bytes: &mut [u8]) {
        for (byte, at) in bytes.iter_mut().zip(address..) {
            *byte = self.touched.get(self.index(lane, at)).copied().unwrap_or(0);
        }
    }

    /// Reads in the wave's view, and says whether the range exists.
    pub fn read_interleaved(&self, address: u64, bytes: &mut [u8]) -> bool {
        let touched = self.touched.get(address as usize..).unwrap_or_default();
        let (known, beyond) = bytes.split_at_mut(touched.len().min(bytes.len()));
        known.copy_from_slice(&touched[..known.len()]);
        beyond.fill(0);
        let size = u64::from(self.lane_bytes) * u64::from(self.lanes);
        address.checked_add(bytes.len() as u64).is_some_and(|end| end <= size)
    }

    /// The range must be one that `holds` accepts.
    pub fn write(&mut self, lane: u32, address: u64, bytes: &[u8]) {
        self.touch(address + bytes.len() as u64);
        for (byte, at) in bytes.iter().zip(address..) {
            let index = self.index(lane, at);
            self.touched[index] = *byte;
        }
    }

    /// Brings every lane's bytes below `end` into use, and a few more to save coming back.
    #[inline(never)]
    pub fn touch(&mut self, end: u64) {
        let end = end.next_multiple_of(64).min(self.lane_bytes.into());
        let length = (end * u64::from(self.lanes)) as usize;
        if self.touched.len() < length {
            self.touched.resize(length, 0);
        }
    }
}
