//! `wavedbg profile`.

pub fn main(_args: &[std::ffi::OsString]) -> crate::Outcome {
    Err("this subcommand is not built yet".into())
}
