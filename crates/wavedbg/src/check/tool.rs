//! Checks each process that opens the GPU.

use std::collections::HashMap;
use std::ffi::OsString;

use check::{Options, Outcome, Report};
use device::{Client, Device, Event};
use machine::gpu::WaveId;

use crate::run::Tool;

/// Where Open MPI, PMIx, MPICH and Slurm put a process's rank. A launcher that runs under Slurm
/// has the last word.
const RANK_VARIABLES: [&str; 4] = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"];

#[derive(Clone, Copy)]
pub struct Process {
    pub pid: u32,
    pub rank: Option<u32>,
}

impl Process {
    /// A launch file runs in wavedbg itself.
    pub fn new(pid: u32) -> Self {
        let pid = if pid == Device::LAUNCH { std::process::id() } else { pid };
        let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        let environment = String::from_utf8_lossy(&environment);
        let value =
            |name| environment.split('\0').find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
        Self { pid, rank: RANK_VARIABLES.into_iter().find_map(|name| value(name)?.parse().ok()) }
    }

    /// A line that says whose a finding is, unless it is plainly the program's.
    pub fn heading(pid: u32) -> String {
        let field = |name| target::status_field(pid, name);
        let is_own = field("PPid").is_none_or(|parent| parent == std::process::id().to_string());
        let name = listing::printable(&field("Name").unwrap_or_default());
        match Self::new(pid).rank {
            Some(rank) => format!("wavedbg: in rank {rank}:\n"),
            None if is_own => String::new(),
            None => format!("wavedbg: in process {pid} ({name}):\n"),
        }
    }
}

pub struct Checks {
    options: Options,
    running: HashMap<u32, Process>,
    pub finished: Vec<(Process, Report)>,
}

impl Checks {
    pub fn new(options: Options) -> Self {
        Self { options, running: HashMap::new(), finished: Vec::new() }
    }
}

impl Tool for Checks {
    fn environment(&self) -> Vec<(OsString, OsString)> {
        let (name, value) = Options::ENVIRONMENT;
        Vec::from_iter(std::env::var_os(name).is_none().then(|| (name.into(), value.into())))
    }

    fn event(&mut self, client: &mut Client, event: &Event) {
        match event {
            Event::Connected => {
                self.running.insert(client.pid(), Process::new(client.pid()));
                check::attach(client, &self.options);
            }
            Event::Disconnected => {
                let Some(process) = self.running.remove(&client.pid()) else { return };
                let Outcome { mut findings, dispatches, suppressed } = check::detach(client);
                let ranks = Vec::from_iter(process.rank);
                findings.iter_mut().for_each(|finding| finding.ranks.clone_from(&ranks));
                self.finished.push((process, Report { findings, ranks, dispatches, suppressed }));
            }
            _ => check::follow(client, event),
        }
    }

    fn has_explained_fault(&mut self, client: &mut Client, wave: WaveId) -> bool {
        check::has_explained_fault(client, wave)
    }

    fn deadlocked(&mut self, client: &mut Client) {
        _ = check::note_hang(client);
    }
}
