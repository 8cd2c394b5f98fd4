//! What a client's GPU tells the device's user.

use machine::Signal;
use machine::gpu::{CodeObject, CodeObjectId, StopReason, WatchId, WaveId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The process has opened the GPU, and done nothing else with it yet.
    Connected,
    /// It has exited or replaced its image. Its client stays until the next `advance`.
    Disconnected,
    /// None of its code runs before the next `advance`.
    CodeLoaded(CodeObject),
    CodeUnloaded(CodeObjectId),
    /// Never a wave of the runtime's own kernels.
    Stopped {
        wave: WaveId,
        reason: StopReason,
    },
    SteppedOffEnd(WaveId),
    CopyWatched(WatchId),
    /// The work cannot go on, and there is no wave to show for it.
    Failed(Failure),
    /// A launch file's dispatch is over and its outputs are saved, or its fault was delivered.
    LaunchEnded(Result<(), Signal>),
}

/// A bad packet or copy, a fault in one of the runtime's kernels, or a limit of the simulator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub message: String,
    /// Whether the program is to blame, rather than wavedbg.
    pub is_defect: bool,
}

impl Failure {
    pub(crate) fn defect(message: impl ToString) -> Self {
        Self { message: message.to_string(), is_defect: true }
    }

    pub(crate) fn limit(message: impl ToString) -> Self {
        Self { message: message.to_string(), is_defect: false }
    }
}
