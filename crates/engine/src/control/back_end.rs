//! Chooses between the simulated GPU and a physical one.

use target::{Gpu, Host, Launch, Precision, Process, Remote, Simulated};

use crate::error::refuse;
use crate::inferior::Inferior;
use crate::{Engine, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BackEnd {
    /// A physical GPU if there is one that can be debugged.
    #[default]
    Automatic,
    Simulator,
    Hardware,
}

impl BackEnd {
    /// Each with its name.
    pub const ALL: [(Self, &str); 3] =
        [(Self::Automatic, "auto"), (Self::Simulator, "sim"), (Self::Hardware, "hardware")];
}

impl std::str::FromStr for BackEnd {
    type Err = String;

    fn from_str(name: &str) -> std::result::Result<Self, String> {
        let found = Self::ALL.into_iter().find(|known| known.1 == name).map(|known| known.0);
        found.ok_or_else(|| format!("unknown device {name:?}; choose sim, hardware or auto"))
    }
}

impl Engine {
    /// The chip of the physical GPU that the next program will use, or `None` for the simulator.
    pub fn hardware_chip(&self) -> Result<Option<&'static str>> {
        let found = || dbgapi::probe().usable().map(|gpu| gpu.chip.as_str());
        match self.settings.back_end {
            BackEnd::Simulator => Ok(None),
            BackEnd::Automatic => Ok(found().ok()),
            BackEnd::Hardware => found().map(Some).or_else(|why| {
                refuse(format!(
                    "No physical GPU can be debugged: {why}.\n\"--device sim\" uses the simulated one."
                ))
            }),
        }
    }

    /// Whether the program that runs has a physical GPU.
    pub fn is_on_hardware(&mut self) -> bool {
        self.has_process() && self.inferior.gpu.is_some() && self.inferior.simulator().is_none()
    }

    pub(super) fn spawn(&mut self, mut launch: Launch) -> Result<Inferior> {
        if let Some(chip) = self.hardware_chip()? {
            if self.settings.back_end == BackEnd::Automatic {
                self.notice(format!(
                    "[Using the physical {chip}; \"--device sim\" uses the simulator]"
                ));
            }
            return self.with_hardware(Box::new(Process::spawn(&launch)?));
        }
        let (name, value) = target::CheckOptions::ENVIRONMENT;
        if self.settings.checks && launch.environment.iter().all(|(known, _)| known != name) {
            launch.environment.push((name.into(), value.into()));
        }
        let mut gpu = Simulated::for_program(&self.settings.device, &mut launch)?;
        let host: Box<dyn Host> = Box::new(Process::spawn(&launch)?);
        gpu.follow(host.pid());
        Ok(Inferior { host: Some(host), gpu: Some(Box::new(gpu)), ..Inferior::default() })
    }

    /// A process under `wavedbg run` has that one's simulated GPU, whatever the setting.
    pub(super) fn seize(&mut self, pid: i32) -> Result<Inferior> {
        let host = Box::new(Process::attach(pid)?);
        let gpu = Remote::attach(pid)?.map(|gpu| -> Box<dyn Gpu> { Box::new(gpu) });
        let inferior = match gpu.is_none() && self.hardware_chip()?.is_some() {
            true => self.with_hardware(host)?,
            false => Inferior { host: Some(host), gpu, ..Inferior::default() },
        };
        Ok(Inferior { attached: true, ..inferior })
    }

    fn with_hardware(&mut self, host: Box<dyn Host>) -> Result<Inferior> {
        let (host, gpu) = dbgapi::Hardware::attach(host)?;
        Ok(Inferior { host: Some(host), gpu: Some(Box::new(gpu)), ..Inferior::default() })
    }

    /// Asks the GPU, now or when there is one, to stop at the very instruction at fault.
    pub fn set_precise(&mut self, what: Precision, wanted: bool) {
        self.settings.precise.retain(|&other| other != what);
        self.settings.precise.extend(wanted.then_some(what));
        self.tell_precision();
    }

    /// Whether the GPU does so.
    pub fn is_precise(&self, what: Precision) -> bool {
        self.inferior.precise.contains(&what)
    }

    pub(super) fn tell_precision(&mut self) {
        for what in [Precision::Memory, Precision::Arithmetic] {
            let wanted = self.settings.precise.contains(&what);
            if wanted == self.is_precise(what) || !self.has_process() {
                continue;
            }
            match self.inferior.gpu.as_mut().map(|gpu| gpu.set_precise(what, wanted)) {
                Some(Ok(())) if wanted => self.inferior.precise.push(what),
                Some(Ok(())) | None => self.inferior.precise.retain(|&other| other != what),
                Some(Err(_)) => self.warn(format!(
                    "AMDGPU precise {} reporting could not be enabled.",
                    what.subject()
                )),
            }
        }
    }
}
