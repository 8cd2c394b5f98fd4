//! Explains a hang.

use device::Client;
use listing::Resident;
use machine::Address;

use super::report::program_of;

struct Memory<'a>(&'a mut Client);

impl listing::Memory for Memory<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        self.0.simulator().read_memory(None, Address::global(address), bytes).is_ok()
    }

    fn describe(&mut self, address: u64) -> Option<String> {
        self.0.describe_address(address)
    }
}

/// Where a client's waves stand. Empty if it has none.
pub fn waves(client: &mut Client) -> String {
    let simulator = client.simulator();
    let standings = simulator.standings();
    let resident = |standing: machine::standing::Standing| {
        let wave = simulator.wave(standing.wave).ok()?;
        Some(Resident { dispatch: simulator.dispatch(wave.dispatch)?, wave, standing })
    };
    let residents: Vec<Resident> = standings.into_iter().filter_map(resident).collect();
    listing::waves_report(&program_of(client), &residents, &mut Memory(client))
}
