//! A client's ordinary memory, which is reached by system calls.

use libc::{c_void, iovec};

#[derive(Clone, Copy)]
pub struct Process(pub u32);

impl Process {
    pub fn read(self, address: u64, bytes: &mut [u8]) -> bool {
        // SAFETY: the slice can be written.
        unsafe { self.transfer(address, bytes.as_mut_ptr(), bytes.len() as u64, false) }
    }

    pub fn write(self, address: u64, bytes: &[u8]) -> bool {
        // SAFETY: the slice is only read.
        unsafe { self.transfer(address, bytes.as_ptr().cast_mut(), bytes.len() as u64, true) }
    }

    /// Whether it has lost its memory, which a dying process does before its sockets close.
    pub fn is_gone(self) -> bool {
        !self.read(0, &mut [0])
            && std::io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
    }

    /// Moves bytes into the process if `inward`, else out of it, and says whether all moved.
    ///
    /// # Safety
    /// `ours` must be valid for `bytes` bytes: to read if `inward`, else to write.
    pub unsafe fn transfer(self, theirs: u64, ours: *mut u8, bytes: u64, inward: bool) -> bool {
        let call = if inward { libc::process_vm_writev } else { libc::process_vm_readv };
        let mut done = 0;
        while done < bytes {
            let part = |start: *mut c_void| iovec { iov_base: start, iov_len: (bytes - done) as _ };
            let local = part(ours.wrapping_add(done as usize).cast());
            let remote = part(theirs.wrapping_add(done) as *mut c_void);
            // SAFETY: the local part is valid by the caller's word; the kernel checks the other.
            match unsafe { call(self.0 as i32, &local, 1, &remote, 1, 0) } {
                moved @ 1.. => done += moved as u64,
                _ => return false,
            }
        }
        true
    }
}

/// A range of it that the GPU has mapped, by its first address.
pub struct Window(pub Process, pub u64);

impl sim::Remote for Window {
    fn read(&self, offset: u64, bytes: &mut [u8]) -> bool {
        self.0.read(self.1 + offset, bytes)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> bool {
        self.0.write(self.1 + offset, bytes)
    }
}
