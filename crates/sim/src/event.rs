//! What the simulator tells its user.

use machine::gpu::{DispatchId, Fault, StopReason, WatchId, WaveId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// Its last wave has ended. The completion signal is the user's to decrement.
    DispatchDone(DispatchId),
    /// The wave stays stopped until it is resumed. Waves of internal kernels stop only at faults.
    Stopped { wave: WaveId, dispatch: DispatchId, reason: StopReason },
    /// A wave ended during a single step.
    SteppedOffEnd(WaveId),
    /// A wave at fault was resumed with a signal: it is halted for good, and its queue is in error.
    FaultDelivered { wave: WaveId, dispatch: DispatchId, fault: Fault },
    /// `s_sendmsg MSG_INTERRUPT`: a wave has changed a signal that the host may be waiting on.
    Interrupt,
    /// A copy or fill by the runtime touched watched memory.
    CopyWatched(WatchId),
}

/// What is left to do after a call of `Simulator::run`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// There is more to run at once.
    Busy,
    /// Every wave that can run is in an `s_sleep` loop, most likely waiting for the host.
    /// Run again soon, but a short nap first costs nothing.
    Polling,
    /// Nothing can run until a dispatch is submitted or a wave is resumed.
    Idle,
}
