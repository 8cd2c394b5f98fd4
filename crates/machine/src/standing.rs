//! What a wave is doing, for telling a hang from a slow kernel.

use serde::{Deserialize, Serialize};

use crate::Address;
use crate::gpu::{Dim3, WaveId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    pub wave: WaveId,
    pub pc: u64,
    /// The return addresses of the calls that it is in, innermost first.
    pub calls: Vec<u64>,
    pub activity: Activity,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Activity {
    /// Nothing is known to keep it from going on.
    Moving,
    /// Its PC is on the barrier.
    AtBarrier,
    AtGridBarrier,
    /// Its fault has gone to the runtime.
    Halted,
    /// In a loop that is proved to go on for as long as memory stays as it is.
    Spinning(Option<Polled>),
}

/// What a spinning wave keeps reading.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Polled {
    pub address: Address,
    pub value: u64,
    pub load_pc: u64,
    /// The return addresses of the calls that the load is in, innermost first.
    pub calls: Vec<u64>,
    pub writer: Writer,
}

/// Who wrote a place last.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Writer {
    /// No history is kept, or it does not reach far enough.
    Unknown,
    /// Nobody since the dispatch began.
    Nobody,
    /// The host, or the debugger.
    Host,
    Wave {
        group: Dim3,
        index_in_group: u32,
        pc: u64,
        /// The return addresses of the calls that the write was in, innermost first.
        calls: Vec<u64>,
    },
}
