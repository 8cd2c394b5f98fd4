//! Explains a hang.

use std::collections::{BTreeMap, HashSet};

use device::Client;
use listing::Resident;
use machine::Address;
use machine::standing::{Activity, Standing};
use sim::Verdict;

use super::report::program_of;

/// What a run with a time limit spends on history, which tells who wrote what a wave waits for.
const HISTORY_BYTES: u64 = 256 << 20;
/// History keeps all waves on one thread, so it is given up after so many instructions.
const HISTORY_STEPS: u64 = 50_000_000;

pub fn keep_history(client: &mut Client) {
    client.simulator().set_history_budget(HISTORY_BYTES);
}

/// Gives history up if the run has turned out to be long, and not stuck.
pub fn review_history(client: &mut Client) {
    let simulator = client.simulator();
    let is_long = simulator.history().is_some_and(|span| span.present > HISTORY_STEPS);
    if is_long && simulator.verdict() == Verdict::Moving {
        simulator.set_history_budget(0);
    }
}

struct Memory<'a>(&'a mut Client);

impl listing::Memory for Memory<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        self.0.simulator().read_memory(None, Address::global(address), bytes).is_ok()
    }

    fn describe(&mut self, address: u64) -> Option<String> {
        self.0.describe_address(address)
    }
}

/// Where a client's waves stand, and whether they can go on.
pub fn waves(client: &mut Client) -> String {
    let simulator = client.simulator();
    let standings = simulator.standings();
    let resident = |standing: Standing| {
        let wave = simulator.wave(standing.wave).ok()?;
        Some(Resident { dispatch: simulator.dispatch(wave.dispatch)?, wave, standing })
    };
    let residents: Vec<Resident> = standings.into_iter().filter_map(resident).collect();
    let outlook = outlook(simulator, &residents);
    listing::waves_report(&program_of(client), &residents, &mut Memory(client)) + &outlook
}

fn outlook(simulator: &mut sim::Simulator, residents: &[Resident]) -> String {
    let mut text = String::from(match simulator.verdict() {
        Verdict::Moving => {
            return "Some waves can still move, so the GPU may only be slow.\n".into();
        }
        Verdict::AwaitsHost => "No wave can move until the host writes memory that they read.\n",
        Verdict::Deadlocked => "",
    });
    let mut groups: BTreeMap<_, HashSet<_>> = BTreeMap::new();
    for Resident { wave, .. } in residents {
        groups.entry(wave.dispatch).or_default().insert(wave.group);
    }
    for (dispatch, resident) in groups {
        let (done, total) = simulator.groups_done(dispatch).unwrap_or_default();
        let waiting = total.saturating_sub(done + resident.len() as u64);
        if waiting > 0 {
            text += &format!(
                "Dispatch {} cannot start {waiting} of its {total} work-groups: the GPU is full (see --cus).\n",
                dispatch.0
            );
        }
    }
    let polls = |each: &Resident| matches!(each.standing.activity, Activity::Spinning(Some(_)));
    if simulator.history().is_none() && residents.iter().any(polls) {
        text += "To learn who wrote that memory last, use `info waves` in the debugger.\n";
    }
    text
}
