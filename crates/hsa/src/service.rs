//! The runtime's own thread, which calls signal handlers and deals with the device's mail.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;
use std::{io, mem, ptr, thread};

use wire::{Header, MailKind, Status};

use crate::abi::{Result, complain, status};
use crate::agents::Agent;
use crate::runtime::{Runtime, lock, runtime};
use crate::signals::{Signal, Wait};
use crate::sys;

pub type QueueCallback = extern "C" fn(Status, u64, usize);
/// The event is an `hsa_amd_event_t`.
type EventCallback = extern "C" fn(&[u64; 4], usize) -> Status;

/// Each callback comes with the word that the program wants passed back to it.
#[derive(Default)]
pub struct Service {
    pub queue_callbacks: Mutex<BTreeMap<u64, (QueueCallback, usize)>>,
    event_callbacks: Mutex<Vec<(EventCallback, usize)>>,
    new_handlers: Mutex<Vec<Handler>>,
}

struct Handler {
    wait: Wait,
    /// Says whether it wants to be called again.
    callback: extern "C" fn(i64, usize) -> bool,
    data: usize,
}

impl Handler {
    /// A forked child has no thread of ours, but HIP waits for a handler on its way out.
    fn poll_in_child(self) -> Result {
        let poll = move || {
            while self.wait.met().is_none_or(|value| (self.callback)(value, self.data)) {
                thread::sleep(Duration::from_millis(1));
            }
        };
        thread::Builder::new().spawn(poll).map(drop).map_err(|_| Status::OUT_OF_RESOURCES)
    }
}

impl Service {
    pub fn start(runtime: &'static Runtime) -> io::Result<()> {
        // The program's own callbacks run on this stack.
        thread::Builder::new().stack_size(8 << 20).spawn(|| serve(runtime)).map(drop)
    }
}

fn serve(runtime: &Runtime) {
    let (header, mut handlers) = (runtime.header, Vec::<Handler>::new());
    loop {
        let ticket = header.ticket();
        if let Some((kind, text)) = header.mail.take() {
            read_mail(runtime, kind, &text);
            header.mail.finish();
            runtime.wake_device();
        }
        handlers.append(&mut mem::take(&mut *lock(&runtime.service.new_handlers)));
        let mut called = false;
        handlers.retain(|handler| {
            let Some(value) = handler.wait.met() else { return true };
            called = true;
            (handler.callback)(value, handler.data)
        });
        if called {
            header.wake(Header::HANDLED_CHANNEL);
        } else {
            let channels = handlers.iter().map(|handler| handler.wait.signal.channel());
            header.sleep(ticket, channels.fold(Header::SERVICE_CHANNEL, |a, b| a | b), None);
        }
    }
}

fn read_mail(runtime: &Runtime, kind: MailKind, text: &[u8]) {
    match kind {
        // SAFETY: the C library's standard streams, and a slice.
        MailKind::Print { stderr } => unsafe {
            sys::fwrite(
                text.as_ptr(),
                1,
                text.len(),
                if stderr { sys::stderr } else { sys::stdout },
            );
        },
        // SAFETY: null stands for every stream.
        MailKind::Flush => _ = unsafe { sys::fflush(ptr::null_mut()) },
        MailKind::Fault { status, subject } => {
            fail(&runtime.service, status, subject, &String::from_utf8_lossy(text));
        }
    }
}

/// As in ROCr, the program aborts unless a callback takes the fault on.
fn fail(service: &Service, status: Status, subject: u64, message: &str) {
    const PAGE_NOT_PRESENT: u64 = 1;
    complain(message);
    if status == Status::MEMORY_FAULT {
        let event = [0, Agent::of_gpu(0).0, subject, PAGE_NOT_PRESENT];
        let callbacks = lock(&service.event_callbacks).clone();
        if callbacks.iter().any(|&(callback, data)| callback(&event, data) == Status::SUCCESS) {
            return;
        }
    } else if let Some((callback, data)) = { lock(&service.queue_callbacks).get(&subject).copied() }
    {
        return callback(status, subject, data);
    }
    std::process::abort();
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_async_handler(
    signal: Option<Signal>,
    condition: u32,
    value: i64,
    callback: Option<extern "C" fn(i64, usize) -> bool>,
    data: usize,
) -> Status {
    status(|| {
        let (signal, callback) = signal.zip(callback).ok_or(Status::INVALID_ARGUMENT)?;
        let handler = Handler { wait: Wait { signal, condition, value }, callback, data };
        let Ok(runtime) = runtime() else { return handler.poll_in_child() };
        lock(&runtime.service.new_handlers).push(handler);
        runtime.header.wake(Header::SERVICE_CHANNEL);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_register_system_event_handler(
    callback: Option<EventCallback>,
    data: usize,
) -> Status {
    status(|| {
        let callback = callback.ok_or(Status::INVALID_ARGUMENT)?;
        lock(&runtime()?.service.event_callbacks).push((callback, data));
        Ok(())
    })
}
