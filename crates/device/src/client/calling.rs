//! Runs a function that the debugger calls, and prints for it meanwhile.

use sim::{Call, CallProgress};

use super::Client;

impl Client {
    /// Gives the calling lane's `v0` to `v31`. The host's threads must be held.
    pub fn call(&mut self, call: &Call, give_up: &dyn Fn() -> bool) -> sim::Result<Vec<u32>> {
        let mut running = self.memory.simulator.begin_call(call)?;
        while !give_up() {
            if let CallProgress::Returned(registers) =
                self.memory.simulator.continue_call(&mut running)?
            {
                return Ok(registers);
            }
            if self.answer_calls() {
                running.forgive_waits();
            }
        }
        Err(sim::Error::Interrupted)
    }
}
