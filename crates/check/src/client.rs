//! Checking one process's GPU, from its start to its end.

use std::sync::Arc;

use device::{Client, Event};
use machine::gpu::WaveId;

use crate::atlas::Atlas;
use crate::checker::Checker;
use crate::log::Log;
use crate::{Finding, Kinds, Suppressions, hang};

#[derive(Clone)]
pub struct Options {
    pub kinds: Kinds,
    pub suppressions: Arc<Suppressions>,
    /// The schedule's, for findings to name.
    pub seed: u64,
    /// Whether a wave stops on the instruction that makes a new finding.
    pub stops_waves: bool,
    /// Is given each new finding that stops no wave, with the id of its process.
    pub announce: fn(u32, &Finding),
}

impl Options {
    /// What a program needs in its environment. HIP otherwise lets streams share four queues,
    /// which orders them and hides their races.
    pub const ENVIRONMENT: (&str, &str) = ("GPU_MAX_HW_QUEUES", "32");
}

#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    /// How many of the program's own kernels were launched.
    pub dispatches: u64,
    /// How many hits the suppressions silenced.
    pub suppressed: u64,
}

/// Starts checking. Whatever is allocated already counts as written.
pub fn attach(client: &mut Client, options: &Options) {
    let mut atlas = Atlas::new(client.pid(), client.chip());
    client.code_objects().for_each(|object| atlas.load(object));
    let checker = Checker::new(Log::new(atlas, options), client.allocations());
    client.observe_host(true);
    client.simulator().add_observer(checker);
    if let Some(checker) = client.simulator().observer::<Checker>() {
        checker.has_caught_up = true;
    }
}

/// Must be told of each of the client's events.
pub fn follow(client: &mut Client, event: &Event) {
    if let (Event::CodeLoaded(object), Some(checker)) =
        (event, client.simulator().observer::<Checker>())
    {
        checker.log.atlas.load(object);
    }
}

/// Whether a finding has already named the access on which a wave has faulted.
pub fn has_explained_fault(client: &mut Client, wave: WaveId) -> bool {
    let simulator = client.simulator();
    let Ok(pc) = simulator.view(wave).map(|view| view.pc()) else { return false };
    simulator.observer::<Checker>().is_some_and(|it| it.log.latest_stray == Some((wave, pc)))
}

/// Makes a finding of a deadlock that the client has proved. If findings stop waves and this one
/// is new, stops a wave and returns the event for it.
pub fn note_hang(client: &mut Client) -> Option<Event> {
    let (wave, reason) = hang::report(client.simulator())?;
    client.simulator().stop(&[wave]);
    Some(Event::Stopped { wave, reason })
}

pub fn detach(client: &mut Client) -> Outcome {
    client.observe_host(false);
    let checker = client.simulator().remove_observer::<Checker>();
    checker.map(|checker| checker.log.outcome).unwrap_or_default()
}
