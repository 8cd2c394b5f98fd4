//! Makes a function return before its end.

use machine::{LaneMask, Register};
use symbols::Machine;
use values::Value;

use crate::error::refuse;
use crate::{Engine, Focus, FrameKind, Result, abi};

/// New bytes for a register, from an offset on.
type Patch = (Register, usize, Vec<u8>);

const LANE_BYTES: usize = 4;

impl Engine {
    /// Pops the selected frame and those inside it. The value has the function's return type. In a
    /// wave, every lane that made the call returns it.
    pub fn force_return(&mut self, value: Option<Value>) -> Result<()> {
        let frame = self.selected_frame()?;
        if frame.kind == FrameKind::Inline {
            return refuse("Can not force return from an inlined function.");
        }
        let Ok(caller) = self.real_caller(frame.focus) else {
            return refuse("Can not pop the outermost frame.");
        };
        let mut patches = self.registers_of(caller.focus)?;
        if let Some(value) = value {
            patches.extend(self.result_for(caller.focus, &value)?);
        }
        for (register, offset, bytes) in patches {
            self.set_live_register(frame.focus.thread, register, offset, &bytes)?;
        }
        self.drop_popped_calls(frame.focus.thread)?;
        self.written();
        self.select(frame.focus.at_level(0))
    }

    /// As far as they are known: a callee may have kept only some lanes of a register.
    fn registers_of(&mut self, caller: Focus) -> Result<Vec<Patch>> {
        let mut patches = Vec::new();
        for register in self.registers(Some(caller.thread))? {
            if let Some(bytes) = self.read_register(caller, register)? {
                patches.push((register, 0, bytes));
            } else if matches!(register, Register::Vector(_) | Register::Accumulator(_)) {
                let mut frame = self.context_at(caller);
                for offset in (0..frame.architecture().register_size(register)).step_by(LANE_BYTES)
                {
                    let mut lane = vec![0; LANE_BYTES];
                    if frame.read_register(register, offset, &mut lane).is_ok() {
                        patches.push((register, offset, lane));
                    }
                }
            }
        }
        Ok(patches)
    }

    fn result_for(&mut self, caller: Focus, value: &Value) -> Result<Vec<Patch>> {
        let bytes = value.bytes(&mut self.context())?.to_vec();
        let (parts, lanes) = if self.threads.get(caller.thread)?.wave().is_some() {
            let exec = self.read_register(caller, Register::Exec)?.unwrap_or_default();
            (abi::gpu::result_registers(value.ty()), LaneMask(crate::number(&exec)))
        } else {
            (abi::host::result_registers(value.ty()), LaneMask::first(1))
        };
        let Some(parts) = parts else {
            self.warn(
                "The value is returned in memory that cannot be found, so it is ignored.".into(),
            );
            return Ok(Vec::new());
        };
        // A wave's caller relies on a small integer being widened to the register.
        let is_negative =
            values::classify::is_signed(value.ty()) && bytes.last().is_some_and(|top| *top >= 0x80);
        let mut patches = Vec::new();
        for part in parts {
            let mut contents = part.contents(&bytes);
            contents.resize(contents.len().max(LANE_BYTES), if is_negative { 0xff } else { 0 });
            let offsets = lanes.iter().map(|lane| LANE_BYTES * lane as usize);
            patches.extend(offsets.map(|offset| (part.register, offset, contents.clone())));
        }
        Ok(patches)
    }
}
