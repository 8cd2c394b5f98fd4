//! `wavedbg check`: runs a program with the checkers on.

mod files;
mod tool;

use std::error::Error;
use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use check::{Finding, Kind, Kinds, Options, Report, Suppressions};
use lexopt::ValueExt;

use crate::output::write_out;
use crate::run::{self, Job, options};
use crate::{COULD_NOT_RUN, FOUND_DEFECT};
use files::{Format, Output};
use tool::Checks;

const USAGE: &str = "\
Runs a program or a launch file on the simulated GPU, and reports the defects in its kernels on
the standard error. The processes that it starts are checked too.

Usage: wavedbg check [OPTIONS] PROGRAM [ARGUMENTS...]

Options:
  --only KIND,...         look only for these
  --skip KIND,...         do not look for these
  --suppressions FILE     silence the findings that its rules match
  --json FILE             also write the findings as JSON; %r is the MPI rank, %p the process id
  --sarif FILE            likewise as SARIF, for CI annotations
";

const STATUSES: &str = "
The exit status is the program's, or 128 + N if signal N killed it, except:
  66   a defect was found, or the GPU faulted or hung
  125  wavedbg could not do its job, or no kernel ran
";

/// The largest report or suppressions file that is read.
const FILE_LIMIT: u64 = 256 << 20;

pub fn main(args: &[OsString]) -> crate::Outcome {
    let (mut only, mut skipped) = (None::<Kinds>, Kinds::default());
    let (mut suppressions, mut outputs) = (Suppressions::default(), Vec::new());
    let job = Job::parse(args, &mut |name, parser| {
        match name {
            "only" => {
                only = Some(only.unwrap_or_default().with(parser.value()?.string()?.parse()?))
            }
            "skip" => skipped = skipped.with(parser.value()?.string()?.parse()?),
            "suppressions" => read(parser.value()?.as_ref(), |text| suppressions.read(text))?,
            "json" => outputs.push(Output::new(parser.value()?, Format::Json)?),
            "sarif" => outputs.push(Output::new(parser.value()?, Format::Sarif)?),
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    let Some(mut job) = job else { return write_out(|out| out.write_all(help().as_bytes())) };
    let kinds = only.unwrap_or(Kinds::ALL).without(skipped);
    if kinds.is_empty() {
        return Err("--only and --skip leave nothing to look for".into());
    }
    outputs.iter().try_for_each(Output::prepare)?;
    // Observed waves run on one thread, and a seed must give the same schedule every time.
    job.config.threads = 1;
    let (suppressions, seed) = (Arc::new(suppressions), job.config.seed);
    let mut checks =
        Checks::new(Options { kinds, suppressions, seed, stops_waves: false, announce });
    let status = run::run(&job, &mut checks);
    let written: Vec<_> = outputs.iter().map(|output| output.write(&checks.finished)).collect();
    let status =
        conclude(status?, &checks.finished.into_iter().map(|(_, report)| report).collect());
    written.into_iter().collect::<Result<(), _>>()?;
    Ok(status.into())
}

fn help() -> String {
    let kinds = Kind::ALL.map(|kind| format!("  {kind:<16}{}\n", kind.description())).concat();
    format!("{USAGE}{}{}\nKinds:\n{kinds}{STATUSES}", options::HELP, Job::HELP)
}

fn say(text: &str) {
    _ = std::io::stderr().write_all(text.as_bytes());
}

fn announce(pid: u32, finding: &Finding) {
    say(&format!("{}{finding}\n", tool::Process::heading(pid)));
}

/// Says how the whole run went, and returns the exit status.
fn conclude(status: u8, report: &Report) -> u8 {
    if report.dispatches == 0 && report.findings.is_empty() && status != FOUND_DEFECT {
        let ending =
            if status == 0 { String::new() } else { format!(" (the exit status was {status})") };
        say(&format!("wavedbg: no kernel ran, so nothing was checked{ending}\n"));
        return COULD_NOT_RUN;
    }
    say(&format!("wavedbg: {}", report.summary()));
    if report.findings.is_empty() || status == COULD_NOT_RUN { status } else { FOUND_DEFECT }
}

/// Whether a file starts as JSON does, which no wave dump does.
pub fn is_report(path: &Path) -> bool {
    let mut start = Vec::new();
    let file = path.is_file().then(|| std::fs::File::open(path).ok()).flatten();
    _ = file.map(|file| file.take(256).read_to_end(&mut start));
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"))
        || String::from_utf8_lossy(&start)
            .trim_start_matches('\u{feff}')
            .trim_start()
            .starts_with('{')
}

/// `wavedbg triage` on reports: equal findings become one, with their ranks.
pub fn triage(paths: &[PathBuf]) -> crate::Outcome {
    let reports = paths.iter().map(|path| read(path, Report::from_json));
    let merged: Report = reports.collect::<Result<_, _>>()?;
    write_out(|out| {
        writeln!(out, "{}: {}", listing::counted(paths.len() as u64, "report"), merged.summary())?;
        merged.findings.iter().try_for_each(|finding| writeln!(out, "{finding}"))
    })
}

fn read<T>(
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<T, Box<dyn Error>> {
    let mut text = String::new();
    let size = std::fs::File::open(path)
        .and_then(|file| file.take(FILE_LIMIT + 1).read_to_string(&mut text));
    let parsed = match size.map_err(|error| error.to_string()) {
        Ok(size) if size as u64 > FILE_LIMIT => {
            Err(format!("it is larger than {} MiB", FILE_LIMIT >> 20))
        }
        size => size.and_then(|_| parse(&text)),
    };
    Ok(parsed.map_err(|why| format!("{}: {}", path.display(), why.trim_end()))?)
}
