//! Does for a launch file what a host program would: sets up its dispatch, and saves its outputs.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use machine::gpu::DispatchId;
use machine::{Address, Signal};
use rustix::process::{Resource, getrlimit};
use sim::{Actor, RuntimeEvent};
use wire::{ARENA_ALIGNMENT, ARENA_LIMIT, Status};

use super::Client;
use super::loader::Order;
use super::packet::Packet;
use crate::launch::{Buffer, Content, Data, Plan, npy};
use crate::memory::Role;
use crate::{Config, Device, Event, Failure, LaunchFile, hostcall};

const ARENA_BASE: u64 = 0x7000_0000_0000;
/// The state of the device-side `malloc`, which starts as zeros.
const HEAP_BYTES: u64 = 128 << 10;

pub enum Stage {
    /// Nothing is set up until the user has seen the client connect, and could add observers.
    Waiting(LaunchFile),
    /// With the address of each buffer, in order.
    Running { file: LaunchFile, buffers: Vec<u64> },
}

impl From<Status> for Failure {
    fn from(_: Status) -> Self {
        Self::limit("the launch file needs more memory than the simulated GPU has")
    }
}

impl Client {
    pub(crate) fn for_launch(config: &Config, file: &LaunchFile) -> crate::Result<Self> {
        let room = getrlimit(Resource::As).current.unwrap_or(u64::MAX) / 4;
        let base = file.0.capture.as_ref().map_or(ARENA_BASE, |capture| capture.arena);
        let arena = (base, room.min(ARENA_LIMIT).next_multiple_of(ARENA_ALIGNMENT));
        let mut client = Self::new(Device::LAUNCH, config, file.target(), arena)?;

        client.stage = Some(Stage::Waiting(file.clone()));
        Ok(client)
    }

    pub(super) fn advance_launch(&mut self) {
        let outcome = match &self.stage {
            Some(Stage::Waiting(file)) => {
                let file = file.clone();
                let buffers = self.start_launch(&file.0);
                buffers.map(|buffers| self.stage = Some(Stage::Running { file, buffers }))
            }
            Some(Stage::Running { file, buffers }) if self.queues()[0].read_index > 0 => {
                self.save_outputs(&file.0, buffers).map(|()| self.end_launch(Ok(())))
            }
            _ => Ok(()),
        };
        if let Err(failure) = outcome {
            self.stage = None;
            self.events.push_back(Event::Failed(failure));
        }
    }

    pub(super) fn end_launch(&mut self, status: Result<(), Signal>) {
        for running in self.queues.iter().flat_map(|queue| queue.running()) {
            self.memory.simulator.abort(running.dispatch);
        }
        self.stage = None;
        self.events.push_back(Event::LaunchEnded(status));
    }

    /// Returns the addresses of the buffers.
    fn start_launch(&mut self, plan: &Plan) -> Result<Vec<u64>, Failure> {
        let capture = plan.capture.as_ref();
        // A capture's memory has the image as it was, with its externals filled in.
        let (address, externals) =
            (capture.map(|it| it.code_address), &|_: &str| capture.map(|_| 0));
        let order =
            Order { elf: plan.code.clone(), uri: plan.uri.clone(), gpu: 0, address, externals };
        let loaded = self.loader.load(&mut self.memory, self.target.chip, order);
        let loaded = loaded.map_err(|refusal| Failure::limit(refusal.why))?;
        self.events.extend(loaded.object.map(Event::CodeLoaded));
        self.memory.restore(capture.map_or(&[], |it| &it.memory)).map_err(|address| {
            Failure::limit(format!("the capture's memory at {address:#x} is damaged"))
        })?;
        let (queue, mut buffers) = (self.create_queue(0, 64)?, Vec::new());
        let kernarg = match capture {
            Some(capture) => capture.kernarg,
            None => self.create_arguments(plan, queue, &mut buffers)?,
        };
        let descriptor = loaded.address + plan.kernel.descriptor_address;
        let packet = Packet::for_kernel(&plan.shape, descriptor, kernarg);
        self.queues[0].push(&self.memory.arena, &packet);
        if let Some(capture) = capture {
            self.take_up_work();
            self.memory.simulator.follow(DispatchId(1), &capture.schedule);
        }
        Ok(buffers)
    }

    fn create_arguments(
        &mut self,
        plan: &Plan,
        queue: u64,
        buffers: &mut Vec<u64>,
    ) -> Result<u64, Failure> {
        let mut kernarg = vec![0; plan.kernarg_bytes() as usize];
        let mut put = |offset: u32, bytes: &[u8]| {
            kernarg
                .iter_mut()
                .skip(offset as usize)
                .zip(bytes)
                .for_each(|(place, &byte)| *place = byte);
        };
        for argument in &plan.arguments {
            match &argument.content {
                Content::Bytes(bytes) => put(argument.offset, bytes),
                Content::Buffer(buffer) => {
                    put(
                        argument.offset,
                        &buffers.push_mut(self.create_buffer(buffer)?).to_le_bytes(),
                    );
                }
            }
        }
        let described = plan.kernel.metadata.iter().flat_map(|metadata| &metadata.arguments);
        for hidden in described.filter(|argument| argument.is_hidden()) {
            let value = self.hidden_argument(&hidden.kind, plan, queue)?;
            put(hidden.offset, &value.to_le_bytes()[..hidden.size.min(8) as usize]);
        }
        // Compilers widen loads of arguments, and HIP's blocks leave room for that too.
        let address = self.memory.allocate(Role::Host, kernarg.len() as u64 + 64, Vec::new())?;
        self.memory.arena.write(address, &kernarg);
        Ok(address)
    }

    fn create_buffer(&mut self, buffer: &Buffer) -> Result<u64, Status> {
        let (memory, bytes) = (&mut self.memory, buffer.bytes);
        let address = memory.allocate(Role::Gpu(0), bytes, Vec::new())?;
        memory.name(address, buffer.name.clone());
        if !matches!(buffer.data, Data::Unwritten) {
            let filled =
                RuntimeEvent::Copy { by: Actor::Host, to: Some(address), from: None, bytes };
            memory.simulator.notify(&filled);
        }
        buffer.fill(&mut |offset, part| _ = memory.arena.write(address + offset, part));
        Ok(address)
    }

    fn hidden_argument(&mut self, kind: &str, plan: &Plan, queue: u64) -> Result<u64, Failure> {
        let kind = kind.trim_start_matches("hidden_");
        let axis = ["_x", "_y", "_z"].iter().position(|axis| kind.ends_with(axis)).unwrap_or(0);
        let (grid, group) = (u64::from(plan.shape.grid[axis]), u64::from(plan.shape.group[axis]));
        Ok(match kind {
            "block_count_x" | "block_count_y" | "block_count_z" => grid / group,
            "group_size_x" | "group_size_y" | "group_size_z" => group,
            "remainder_x" | "remainder_y" | "remainder_z" => grid % group,
            "grid_dims" => 3,
            "dynamic_lds_size" => plan.dynamic_lds.into(),
            "shared_base" => Address::LOCAL_APERTURE >> 32,
            "private_base" => Address::PRIVATE_APERTURE >> 32,
            "queue_ptr" => queue,
            "hostcall_buffer" => {
                let waves = self.compute_units * sim::Config::WAVES_PER_UNIT;
                hostcall::create_buffer(&mut self.memory, waves.into())?
            }
            "heap_v1" => self.memory.allocate(Role::Host, HEAP_BYTES, Vec::new())?,
            "printf_buffer" => {
                return Err(Failure::limit("buffered printf is not supported in a launch file"));
            }
            _ => 0,
        })
    }

    fn save_outputs(&self, plan: &Plan, addresses: &[u64]) -> Result<(), Failure> {
        let buffers = plan.arguments.iter().filter_map(|argument| match &argument.content {
            Content::Buffer(buffer) => Some(buffer),
            Content::Bytes(_) => None,
        });
        for (buffer, &address) in buffers.zip(addresses) {
            if let Some(path) = &buffer.save {
                let saved = self.save(buffer, address, path);
                saved.map_err(|error| {
                    Failure::limit(format!("cannot save {}: {error}", path.display()))
                })?;
            }
        }
        Ok(())
    }

    /// The old file stays until the new one is whole, since it may be the kernel's input.
    fn save(&self, buffer: &Buffer, address: u64, path: &Path) -> io::Result<()> {
        let mut builder = tempfile::Builder::new();
        let mut file = (builder.permissions(Permissions::from_mode(0o666)))
            .tempfile_in(path.parent().unwrap_or(path))?;
        file.write_all(&npy::header(buffer.element, &buffer.shape))?;
        self.memory.arena.save(address, buffer.bytes, file.as_file_mut())?;
        Ok(file.persist(path).map(drop)?)
    }
}
