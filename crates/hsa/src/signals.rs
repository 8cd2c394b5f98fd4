//! Signals: values in the arena that the host and the GPU change and wait for.

use std::ptr;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use wire::{Header, Pool, Request, Status, condition_holds};

use crate::abi::{Array, Out, Result, status};
use crate::blocks::LAST_RING;
use crate::runtime::{lock, runtime};

const EQUAL: u32 = 0;
const NOT_EQUAL: u32 = 1;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Signal(&'static wire::Signal);

/// A condition on a signal's value.
#[derive(Clone, Copy)]
pub struct Wait {
    pub signal: Signal,
    pub condition: u32,
    pub value: i64,
}

impl Signal {
    pub fn create(value: i64) -> Result<Self> {
        const BLOCK: u64 = 64 << 10;
        let runtime = runtime()?;
        let mut spare = lock(&runtime.spare_signals);
        if spare.is_empty() {
            let request =
                Request::Allocate { pool: Pool::Runtime, bytes: BLOCK, stack: Vec::new() };
            let block = runtime.ask_number(request)?;
            spare.extend((block..block + BLOCK).step_by(size_of::<wire::Signal>()));
        }
        let handle = spare.pop().ok_or(Status::OUT_OF_RESOURCES)?;
        // SAFETY: blocks of signals are aligned and never freed.
        let signal = unsafe { &*(handle as *const wire::Signal) };
        signal.reset(handle, wire::Signal::USER, value);
        Ok(Self(signal))
    }

    pub fn destroy(self) -> Result {
        lock(&runtime()?.spare_signals).push(self.handle());
        Ok(())
    }

    pub fn handle(self) -> u64 {
        ptr::from_ref(self.0) as u64
    }

    pub fn channel(self) -> u32 {
        Header::channel_of(self.handle())
    }

    pub fn wait_for_zero(self) {
        wait_any(&[Wait { signal: self, condition: EQUAL, value: 0 }], u64::MAX);
    }

    /// A completion orders all that the host does next after the work that it stands for. The
    /// device must know that first, so this waits for its reply.
    fn load(self) -> i64 {
        let value = self.0.value.load(SeqCst);
        if value <= 0 && self.0.unseen.load(Relaxed) != 0 {
            _ = runtime().and_then(|it| it.ask(Request::Awaited { signal: self.handle() }));
        }
        value
    }

    fn change<T>(self, change: impl FnOnce(&AtomicI64) -> T) -> T {
        let result = change(&self.0.value);
        match (runtime(), self.0.kind.load(Relaxed) == wire::Signal::DOORBELL) {
            (Ok(runtime), true) => {
                LAST_RING.set((self.handle(), self.0.value.load(Relaxed) as u64));
                runtime.nudge(Header::DOORBELLS);
            }
            (Ok(runtime), false) => {
                runtime.header.wake(self.channel());
                runtime.nudge(Header::SIGNALS);
            }
            (Err(_), true) => crate::queues::ring_in_child(self.handle()),
            (Err(_), false) => {}
        }
        result
    }
}

impl Wait {
    /// The signal's value, if the condition holds.
    pub fn met(&self) -> Option<i64> {
        let value = self.signal.load();
        (condition_holds(self.condition, value, self.value) != Some(false)).then_some(value)
    }
}

/// The index and value of a wait that is met, unless `timeout` nanoseconds pass first.
fn wait_any(waits: &[Wait], timeout: u64) -> Option<(usize, i64)> {
    let runtime = runtime().ok()?;
    let deadline = wire::now().checked_add(timeout).filter(|&time| time < 1 << 62);
    let channels = waits.iter().fold(0, |channels, wait| channels | wait.signal.channel());
    // HIP's printf listener waits for any change, with a timeout that only makes it wait again.
    let is_listener = waits.iter().all(|wait| wait.condition == NOT_EQUAL);
    loop {
        let ticket = runtime.header.ticket();
        let met = waits.iter().enumerate().find_map(|(index, wait)| Some((index, wait.met()?)));
        if met.is_some() || channels == 0 || deadline.is_some_and(|time| wire::now() >= time) {
            return met;
        }
        match is_listener {
            true => runtime.header.sleep(ticket, channels | Header::PATIENT, deadline),
            false => runtime.await_gpu(ticket, channels, deadline),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_create(value: i64, _: u32, _consumers: usize, out: Out<Signal>) -> Status {
    status(|| out.set(Signal::create(value)?))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_create(
    value: i64,
    _count: u32,
    _consumers: usize,
    _attributes: u64,
    out: Out<Signal>,
) -> Status {
    status(|| out.set(Signal::create(value)?))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_destroy(signal: Option<Signal>) -> Status {
    status(|| signal.ok_or(Status::INVALID_ARGUMENT)?.destroy())
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_value_pointer(signal: Signal, out: Out<*mut i64>) -> Status {
    status(|| out.set(signal.0.value.as_ptr()))
}

export!("hsa_signal_load" ["relaxed" "scacquire" "acquire"] (signal: Signal) -> i64 {
    signal.load()
});
export!("hsa_signal_store" ["relaxed" "screlease" "release"] (signal: Signal, value: i64) -> () {
    signal.change(|it| it.store(value, SeqCst))
});
export!("hsa_signal_silent_store" ["relaxed" "screlease"] (signal: Signal, value: i64) -> () {
    signal.0.value.store(value, SeqCst)
});
export!("hsa_signal_cas" ["relaxed" "scacquire" "screlease" "scacq_screl" "acquire" "release" "acq_rel"] (
    signal: Signal, expected: i64, value: i64
) -> i64 {
    signal.change(|it| it.compare_exchange(expected, value, SeqCst, SeqCst).unwrap_or_else(|old| old))
});

macro_rules! updates {
    ($($stem:literal $method:ident),*) => {$(
        export!($stem ["relaxed" "scacquire" "screlease" "scacq_screl" "acquire" "release" "acq_rel"] (
            signal: Signal, value: i64
        ) -> i64 {
            signal.change(|it| it.$method(value, SeqCst))
        });
    )*};
}
updates!(
    "hsa_signal_exchange" swap, "hsa_signal_add" fetch_add, "hsa_signal_subtract" fetch_sub,
    "hsa_signal_and" fetch_and, "hsa_signal_or" fetch_or, "hsa_signal_xor" fetch_xor
);

// Even an "active" wait sleeps: the simulator needs the core.
export!("hsa_signal_wait" ["relaxed" "scacquire" "acquire"] (
    signal: Signal, condition: u32, value: i64, timeout: u64
) -> i64 {
    wait_any(&[Wait { signal, condition, value }], timeout).map_or_else(|| signal.load(), |met| met.1)
});

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_wait_any(
    count: u32,
    signals: Array<Option<Signal>>,
    conditions: Array<u32>,
    values: Array<i64>,
    timeout: u64,
    _wait_state: u32,
    out: Out<i64>,
) -> u32 {
    let all = signals.first(count).iter().zip(conditions.first(count)).zip(values.first(count));
    let given = all.zip(0..).filter_map(|(((&signal, &condition), &value), index)| {
        Some((index, Wait { signal: signal?, condition, value }))
    });
    let (indices, waits): (Vec<u32>, Vec<Wait>) = given.unzip();
    let Some((which, value)) = wait_any(&waits, timeout) else { return u32::MAX };
    _ = out.set(value);
    indices[which]
}

// The device always records times.
export!("hsa_amd_profiling" ["set_profiler_enabled" "async_copy_enable"] () -> Status {
    Status::SUCCESS
});

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_profiling_get_async_copy_time(signal: Signal, out: Out<[u64; 2]>) -> Status {
    status(|| out.set([signal.0.started.load(SeqCst), signal.0.ended.load(SeqCst)]))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_profiling_get_dispatch_time(
    _: u64,
    signal: Signal,
    out: Out<[u64; 2]>,
) -> Status {
    hsa_amd_profiling_get_async_copy_time(signal, out)
}
