//! Puts faults into words, and hands them to the program's runtime.

use machine::gpu::{Access, DispatchId, Fault, Resume, StopReason};
use machine::{Address, Signal, Space};
use wire::{MailKind, Status};

use super::Client;
use crate::{Event, Failure};

impl Client {
    /// What happened, without where in the code: "write of 4 bytes to unmapped address 0x…, 8,192
    /// bytes past the end of a 256-byte allocation".
    pub fn describe_fault(&self, fault: &Fault) -> String {
        match fault {
            Fault::Memory { address, access, bytes, .. } => {
                let preposition = match access {
                    Access::Read => "from",
                    Access::Write => "to",
                    Access::ReadWrite => "at",
                };
                let place = self.describe_refused(*address, *bytes, *access);
                let plural = if *bytes == 1 { "" } else { "s" };
                format!("{} of {bytes} byte{plural} {preposition} {place}", access.noun())
            }
            Fault::Unlocated(_) => "invalid memory access".into(),
            Fault::BadPc => "jump to an address that holds no code".into(),
            Fault::IllegalInstruction => "illegal instruction".into(),
            Fault::Unsupported(text) => format!("the simulator cannot execute `{text}`"),
            Fault::Arithmetic { .. } => "arithmetic exception".into(),
            Fault::Trap(2) => "abort, or a failed assertion".into(),
            Fault::Trap(number) => format!("trap {number}"),
        }
    }

    /// An address, with why so many bytes could not be reached there.
    fn describe_refused(&self, address: Address, bytes: u32, access: Access) -> String {
        let first = address.offset;
        let last = first.saturating_add(bytes.saturating_sub(1).into());
        let is_mapped = |at| self.memory.region_at(at).is_some();
        match address.space {
            Space::Global if is_mapped(first) && is_mapped(last) => {
                match access == Access::ReadWrite && !first.is_multiple_of(bytes.into()) {
                    true => format!("misaligned address {address}"),
                    false => format!("address {address}, which the host has unmapped or protected"),
                }
            }
            Space::Global => match self.describe_address(first) {
                Some(near) => format!("unmapped address {address}, {near}"),
                None if first < 1 << 20 => {
                    format!("unmapped address {address}: a null pointer, or an offset from one")
                }
                None => format!("unmapped address {address}, near no GPU allocation"),
            },
            Space::Local => format!("{address}, outside the work-group's LDS"),
            Space::Generic => format!("{address}, which is in no address space"),
            Space::PrivateLane | Space::PrivateWave => {
                format!("{address}, outside the work-item's private memory")
            }
        }
    }

    /// The symbol of the kernel that a running dispatch started.
    pub fn kernel_name(&self, dispatch: DispatchId) -> Option<&str> {
        let mut running = self.queues.iter().flat_map(|queue| queue.running());
        let descriptor = running.find(|running| running.dispatch == dispatch)?.descriptor;
        self.loader.kernel(descriptor).map(|kernel| kernel.name.as_str())
    }

    /// Whether a kernel only outlived the program, whose memory it was using.
    pub(super) fn is_due_to_death(&self, fault: &Fault) -> bool {
        let Fault::Memory { address, .. } = fault else { return false };
        address.space == Space::Global
            && self.memory.region_at(address.offset).is_some()
            && self.memory.process.is_some_and(|process| process.is_gone())
    }

    /// Marks a dispatch's queue as broken. Returns its address, unless it was broken already.
    fn break_queue(&mut self, dispatch: DispatchId) -> Option<u64> {
        let mut queues = self.queues.iter_mut();
        let queue = queues.find(|queue| queue.running().any(|it| it.dispatch == dispatch))?;
        (!std::mem::replace(&mut queue.is_broken, true)).then_some(queue.address)
    }

    /// The user has no view of the runtime's own kernels, so their faults are told in words.
    pub(super) fn fail_internal(&mut self, dispatch: DispatchId, fault: &Fault) {
        let kernel = self.kernel_name(dispatch).unwrap_or_default();
        let message =
            format!("{} (in {kernel}, which HIP runs for the program)", self.describe_fault(fault));
        if self.break_queue(dispatch).is_some() {
            let is_defect = !matches!(fault, Fault::Unsupported(_));
            self.events.push_back(Event::Failed(Failure { message, is_defect }));
        }
        self.memory.simulator.abort(dispatch);
    }

    pub(super) fn deliver_fault(&mut self, dispatch: DispatchId, fault: &Fault) {
        let Some(queue) = self.break_queue(dispatch) else { return };
        let (status, subject) = match (fault, fault.signal()) {
            (Fault::Memory { address, .. }, Signal::SEGV) => (Status::MEMORY_FAULT, address.offset),
            (_, Signal::SEGV) => (Status::MEMORY_FAULT, 0),
            (_, Signal::BUS) => (Status::APERTURE_VIOLATION, queue),
            (_, Signal::ILL) => (Status::ILLEGAL_INSTRUCTION, queue),
            _ => (Status::EXCEPTION, queue),
        };
        let message = format!("GPU fault: {}", self.describe_fault(fault));
        self.abort(MailKind::Fault { status, subject }, message, fault.signal());
    }

    pub(crate) fn dismiss(&mut self, event: &Event) {
        match event {
            Event::Stopped { wave, reason } => {
                let signal =
                    if let StopReason::Fault(fault) = reason { Some(fault.signal()) } else { None };
                let resume = Resume { signal, over_breakpoint: true, step: false };
                self.memory.simulator.resume(&[(*wave, resume)]);
            }
            Event::Failed(failure) => {
                let kind = MailKind::Fault { status: Status::ERROR, subject: 0 };
                self.abort(kind, failure.message.clone(), Signal::ABRT);
            }
            _ => {}
        }
    }

    /// Ends the process through its runtime, or a launch file with `signal`.
    fn abort(&mut self, kind: MailKind, message: String, signal: Signal) {
        if self.memory.process.is_some() {
            return self.outbox.push(kind, message.as_bytes());
        }
        self.outbox
            .push(MailKind::Print { stderr: true }, format!("wavedbg: {message}\n").as_bytes());
        self.outbox.deliver(&self.memory, true);
        self.end_launch(Err(signal));
    }
}
