//! `wavedbg run`, and the loop that `check` and `profile` share with it.

mod core;
mod hang;
mod job;
pub mod options;
mod process;
mod program;
mod progress;
mod report;
mod session;

pub use job::Job;
pub use session::{Tool, run};

const USAGE: &str = "\
Runs a program or a launch file on the simulated GPU, and explains a fault or a hang.

Usage: wavedbg run [OPTIONS] PROGRAM [ARGUMENTS...]
";

const STATUSES: &str = "
The exit status is the program's, or 128 + N if signal N killed it, except:
  66   the GPU faulted or hung
  125  wavedbg could not do its job
";

struct Plain;

impl Tool for Plain {}

pub fn main(args: &[std::ffi::OsString]) -> crate::Outcome {
    let Some(job) = Job::parse(args, &mut |_, _| Ok(false))? else {
        print!("{USAGE}\nOptions:\n{}{}{STATUSES}", options::HELP, Job::HELP);
        return Ok(0.into());
    };
    run(&job, &mut Plain).map(Into::into)
}
