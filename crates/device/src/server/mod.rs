//! The device as its user drives it.

mod connection;
mod entrance;

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;

use machine::gpu::{Agent, AgentId};
use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::process::{Resource, getrlimit};
use rustix::time::{self, Itimerspec, Timespec};
use sim::Progress;
use wire::{Reply, Request, Status, Welcome};

use connection::Connection;
use entrance::Entrance;

use crate::client::Debugging;
use crate::target::Target;
use crate::{Client, Config, Event, Failure, LaunchFile, Result};

/// What the notifier watches. Connections are numbered on from here, oldest first.
const TIMER: u64 = 0;
const BELL: u64 = 1;
const LISTENER: u64 = 2;

/// In nanoseconds. Naps grow while the waves only poll, so that a long wait costs little.
const NAPS: std::ops::Range<i64> = 20_000..2_000_000;

pub struct Device {
    config: Config,
    /// For the program itself.
    target: Target,
    notifier: OwnedFd,
    timer: OwnedFd,
    nap: i64,
    entrance: Entrance,
    connections: BTreeMap<u64, Connection>,
    last_connection: u64,
    clients: BTreeMap<u32, Client>,
    /// Clients that have disconnected, and stay until their user has heard of that.
    departed: Vec<u32>,
    /// Of processes that could not become clients.
    refusals: VecDeque<(u32, Event)>,
    debugging: Debugging,
}

impl Device {
    /// The client that a launch file is, in place of a process id.
    pub const LAUNCH: u32 = 0;

    /// A device for `program` and its children. Fails if it has GPU code, but none that suits.
    pub fn new(config: &Config, program: &Path) -> Result<Self> {
        let target = Target::of_file(program, config.chip)?;
        Self::for_target(config, target.unwrap_or_else(|| Target::fallback(config)))
    }

    /// A device whose one client is a launch file.
    pub fn launch(config: &Config, file: &LaunchFile) -> Result<Self> {
        let config = &file.adjust(config);
        let mut device = Self::for_target(config, file.target())?;
        device.clients.insert(Self::LAUNCH, Client::for_launch(config, file)?);
        Ok(device)
    }

    fn for_target(config: &Config, target: Target) -> Result<Self> {
        // Past that limit, the kernel would kill us with no explanation.
        if getrlimit(Resource::Fsize).current.is_some_and(|limit| limit < wire::ARENA_LIMIT) {
            return Err(io::Error::other("its memory is a file, which `ulimit -f` forbids").into());
        }
        let notifier = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        let flags = time::TimerfdFlags::CLOEXEC | time::TimerfdFlags::NONBLOCK;
        let timer = time::timerfd_create(time::TimerfdClockId::Monotonic, flags)?;
        let entrance = Entrance::open(config.library)?;
        epoll::add(&notifier, &timer, EventData::new_u64(TIMER), EventFlags::IN)?;
        epoll::add(&notifier, &entrance.bell.0, EventData::new_u64(BELL), EventFlags::IN)?;
        epoll::add(&notifier, &entrance.listener, EventData::new_u64(LISTENER), EventFlags::IN)?;
        Ok(Self {
            config: *config,
            target,
            notifier,
            timer,
            nap: NAPS.start,
            entrance,
            connections: BTreeMap::new(),
            last_connection: LISTENER,
            clients: BTreeMap::new(),
            departed: Vec::new(),
            refusals: VecDeque::new(),
            debugging: Debugging::default(),
        })
    }

    /// The variables to set for the program. `inherited` gives what it would otherwise get.
    pub fn environment(
        &self,
        inherited: &dyn Fn(&str) -> Option<OsString>,
    ) -> Vec<(OsString, OsString)> {
        self.entrance.environment(inherited)
    }

    /// Says which process a debugger is looking at, whether or not it has connected yet.
    pub fn set_debugged(&mut self, pid: Option<u32>) {
        self.set_debugging(Debugging { pid, ..self.debugging });
    }

    /// Whether the debugger holds that process's threads, so that none can print for a wave.
    pub fn set_host_held(&mut self, held: bool) {
        self.set_debugging(Debugging { holds_host: held, ..self.debugging });
    }

    /// Whether that process's new waves may start.
    pub fn allow_new_waves(&mut self, allowed: bool) {
        self.set_debugging(Debugging { holds_new_waves: !allowed, ..self.debugging });
    }

    fn set_debugging(&mut self, debugging: Debugging) {
        self.debugging = debugging;
        self.clients().for_each(|client| client.set_debugging(debugging));
    }

    /// Becomes readable when `advance` has work again.
    pub fn notifier(&self) -> BorrowedFd<'_> {
        self.notifier.as_fd()
    }

    /// Works for about a millisecond, or until there is an event, and says whether there is more
    /// to do at once. Nothing moves until the events have been taken.
    pub fn advance(&mut self) -> Result<bool> {
        if !self.refusals.is_empty() || self.clients().any(Client::has_events) {
            return Ok(true);
        }
        self.departed.drain(..).for_each(|pid| _ = self.clients.remove(&pid));
        self.serve_sockets()?;
        if !self.departed.is_empty() || !self.refusals.is_empty() {
            return Ok(true);
        }
        let (mut is_busy, mut is_polling) = (false, false);
        for progress in self.clients().map(Client::advance) {
            is_busy |= progress == Progress::Busy;
            is_polling |= progress == Progress::Polling;
        }
        if is_polling && !is_busy {
            let it_value = Timespec { tv_sec: 0, tv_nsec: self.nap };
            let once = Itimerspec { it_value, it_interval: Timespec::default() };
            time::timerfd_settime(&self.timer, time::TimerfdTimerFlags::empty(), &once)?;
            self.nap = (self.nap + self.nap / 4).min(NAPS.end);
        } else {
            self.nap = NAPS.start;
        }
        Ok(is_busy)
    }

    /// An event, with the id of the process whose it is.
    pub fn next_event(&mut self) -> Option<(u32, Event)> {
        let refusal = self.refusals.pop_front();
        refusal.or_else(|| {
            self.clients().find_map(|client| Some((client.pid(), client.next_event()?)))
        })
    }

    /// Does with an event what happens without a debugger: a fault or failure aborts the process.
    pub fn dismiss(&mut self, pid: u32, event: &Event) {
        match (self.client(pid), event) {
            (Some(client), _) => client.dismiss(event),
            (None, Event::Failed(failure)) => {
                _ = writeln!(io::stderr(), "wavedbg: {}", failure.message)
            }
            (None, _) => {}
        }
    }

    /// The GPUs, which are there before the process opens them.
    pub fn agents(&self, pid: u32) -> Vec<Agent> {
        let chip = self.clients.get(&pid).map_or(self.target.chip, Client::chip);
        let units = self.config.compute_units;
        let agent = |node: u32| Agent {
            id: AgentId(node.into()),
            gpu_id: node,
            chip: chip.name.into(),
            name: product(chip),
            simds: units * chip.default_wave_size() / 16,
            max_waves: units * sim::Config::WAVES_PER_UNIT,
            pci_location: format!("0000:{node:02x}:00.0"),
        };
        (1..=self.config.gpus).map(agent).collect()
    }

    /// None until the process opens the GPU.
    pub fn client(&mut self, pid: u32) -> Option<&mut Client> {
        self.clients.get_mut(&pid)
    }

    pub fn clients(&mut self) -> impl Iterator<Item = &mut Client> {
        self.clients.values_mut()
    }

    fn serve_sockets(&mut self) -> io::Result<()> {
        let mut ready = [const { std::mem::MaybeUninit::uninit() }; 64];
        let ready = match epoll::wait(&self.notifier, &mut ready, Some(&Timespec::default())) {
            Err(rustix::io::Errno::INTR) => return Ok(()),
            other => other?.0,
        };
        for source in ready.iter().map(|event| event.data.u64()) {
            match source {
                TIMER => _ = rustix::io::read(&self.timer, &mut [0; 8]),
                BELL => _ = rustix::io::read(&self.entrance.bell.0, &mut [0; 256]),
                LISTENER => self.accept()?,
                number if self.converse(number).is_err() => self.hang_up(number),
                _ => {}
            }
        }
        Ok(())
    }

    fn accept(&mut self) -> io::Result<()> {
        let Some((socket, pid)) = self.entrance.accept() else { return Ok(()) };
        // A process that connects again has a new image. Its old client is gone before the next
        // `advance` reads the new one's first request.
        if let Some((&old, _)) = self.connections.iter().find(|(_, known)| known.pid == pid) {
            self.hang_up(old);
        }
        self.last_connection += 1;
        epoll::add(
            &self.notifier,
            &socket,
            EventData::new_u64(self.last_connection),
            EventFlags::IN,
        )?;
        self.connections.insert(self.last_connection, Connection::new(socket, pid));
        Ok(())
    }

    fn hang_up(&mut self, number: u64) {
        let Some(connection) = self.connections.remove(&number) else { return };
        // A child of ours that has not reached `exec` yet would keep the socket in the set.
        _ = epoll::delete(&self.notifier, &connection.socket);
        if let Some(client) = self.client(connection.pid).filter(|_| connection.is_open) {
            client.disconnect();
            self.departed.push(connection.pid);
        }
    }

    fn converse(&mut self, number: u64) -> io::Result<()> {
        let Some(mut connection) = self.connections.remove(&number) else { return Ok(()) };
        let was_behind = connection.is_behind();
        let answered = if was_behind { Ok(()) } else { self.answer(&mut connection) };
        let connection = self.connections.entry(number).or_insert(connection);
        answered.and_then(|()| connection.flush())?;
        if connection.is_behind() != was_behind {
            let wanted = if was_behind { EventFlags::IN } else { EventFlags::OUT };
            epoll::modify(&self.notifier, &connection.socket, EventData::new_u64(number), wanted)?;
        }
        Ok(())
    }

    fn answer(&mut self, connection: &mut Connection) -> io::Result<()> {
        for request in connection.receive()? {
            let reply = match (self.client(connection.pid), request) {
                (Some(client), request) if connection.is_open => client.answer(request),
                (None, Request::Open { base, bytes }) => {
                    let opened = self.open(connection.pid, (base, bytes));
                    connection.is_open = opened.is_ok();
                    Some(opened.unwrap_or_else(|error| {
                        self.refusals
                            .push_back((connection.pid, Event::Failed(Failure::limit(error))));
                        Reply::Refused { status: Status::ERROR }
                    }))
                }
                _ => return Err(io::ErrorKind::InvalidData.into()),
            };
            reply.inspect(|reply| connection.reply(reply));
        }
        Ok(())
    }

    fn open(&mut self, pid: u32, arena: (u64, u64)) -> Result<Reply> {
        let target = Target::of_process(pid, &self.config)?.unwrap_or(self.target);
        target.check_hip(pid)?;
        let mut client = Client::new(pid, &self.config, target, arena)?;
        client.set_debugging(self.debugging);
        let welcome = Welcome {
            pid: std::process::id(),
            arena: client.arena_descriptor(),
            lifeline: self.entrance.lifeline(),
            bell: self.entrance.bell.0.as_raw_fd() as u32,
            gpus: self.config.gpus,
            compute_units: self.config.compute_units,
            waves_per_unit: sim::Config::WAVES_PER_UNIT,
            wave_size: target.chip.default_wave_size(),
            lds_bytes: target.chip.lds_size(),
            chip: target.chip.name.into(),
            isa: target.isa_name(),
            product: product(target.chip),
        };
        self.clients.insert(pid, client);
        Ok(Reply::Welcome { welcome })
    }
}

fn product(chip: &isa::Chip) -> String {
    format!("Simulated AMD {}", chip.product)
}
