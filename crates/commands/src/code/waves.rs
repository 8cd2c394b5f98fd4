//! Where the program's waves are.

use engine::ThreadState;
use listing::Census;
use machine::Register;

use crate::{Result, Session};

/// The number that umr's layout gives to the program's GPU address space.
pub(super) const OWN_VMID: u32 = 1;

pub(super) fn census(session: &mut Session) -> Result<Census> {
    let mut census = Census::default();
    if !session.engine.is_live() {
        return Ok(census);
    }
    for thread in session.engine.threads()? {
        let Some(wave) = thread.wave().filter(|_| thread.state == ThreadState::Stopped) else {
            continue;
        };
        let pc = session.engine.read_register(thread.focus(), Register::Pc)?;
        if let Some(pc) = pc.as_deref().and_then(<[u8]>::first_chunk) {
            census.add(OWN_VMID, u64::from_le_bytes(*pc), wave.slot);
        }
    }
    Ok(census)
}
