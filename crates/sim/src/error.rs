//! Why the simulator refuses a request.

use machine::gpu::WaveId;
use machine::{Address, Register};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("Cannot access memory at address {0}")]
    Memory(Address),
    #[error(
        "the range at {0:#x} is empty, overlaps mapped memory or lies outside the address space"
    )]
    BadMapping(u64),
    #[error("wave {} has ended", .0.0)]
    NoWave(WaveId),
    #[error("the wave has no register {0}")]
    NoRegister(Register),
    #[error("register {register} has {size} bytes")]
    RegisterSize { register: Register, size: usize },
    #[error("No more reverse-execution history.")]
    NoHistory,
    #[error("Cannot change the past: {0}.")]
    FutureSeen(&'static str),
    #[error("The replay went another way than the recording did.")]
    Diverged,
    #[error("Quit")]
    Interrupted,
    #[error("{0}")]
    Call(String),
    #[error("cannot launch the kernel: {0}")]
    Launch(String),
}
