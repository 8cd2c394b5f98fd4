//! `wavedbg run`.

#[allow(dead_code)]
pub mod options;

pub fn main(_args: &[std::ffi::OsString]) -> crate::Outcome {
    Err("this subcommand is not built yet".into())
}
