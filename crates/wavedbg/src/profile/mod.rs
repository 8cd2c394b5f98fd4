//! `wavedbg profile`: runs a program, and reports what each GPU instruction did.

mod collect;
mod html;
mod json;
mod report;
mod terminal;

use std::error::Error;
use std::ffi::{OsStr, OsString};
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use lexopt::ValueExt;
use machine::gpu::Dim3;

use crate::output::write_out;
use crate::report_file::ReportFile;
use crate::run::{self, Job, options};
use collect::Collector;
use report::Report;

const USAGE: &str = "\
Runs a program or a launch file on the simulated GPU, and counts what each instruction and source
line does: executions, active lanes, coalescing of global memory, and LDS bank conflicts. These
are counts, not times. The summary goes to the standard error.

Usage: wavedbg profile [OPTIONS] PROGRAM [ARGUMENTS...]

Options:
  --json FILE       also write every count as JSON
  --html FILE       also write a page with a heat-mapped listing and each lane's LDS bank
  --lds-addresses [X,Y,Z]
                    also give each lane's address at every LDS access of this work-group (0,0,0)
";

type Writer = fn(&Report, &mut dyn Write) -> std::io::Result<()>;

pub fn main(args: &[OsString]) -> crate::Outcome {
    let (mut outputs, mut traced_group) = (Vec::<(PathBuf, Writer)>::new(), None);
    let job = Job::parse(args, &mut |name, parser| {
        match name {
            "json" => outputs.push((parser.value()?.into(), json::write)),
            "html" => outputs.push((parser.value()?.into(), html::write)),
            "lds-addresses" => {
                let is_group =
                    |word: &OsStr| word.to_str().is_some_and(|word| work_group(word).is_ok());
                let group =
                    parser.optional_value().or_else(|| parser.try_raw_args()?.next_if(is_group));
                let group = group.unwrap_or("0".into()).string()?;
                traced_group = Some(work_group(&group)?);
            }
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    let Some(job) = job else {
        return write_out(|out| write!(out, "{USAGE}{}{}", options::HELP, Job::HELP));
    };
    let failed = |path: &PathBuf, error| format!("{}: {error}", path.display());
    let files =
        outputs.iter().map(|(path, _)| ReportFile::open(path).map_err(|error| failed(path, error)));
    let files = files.collect::<Result<Vec<_>, _>>()?;

    let mut collector = Collector::new(traced_group);
    let status = run::run(&job, &mut collector)?;
    let report = collector.report(job.program.to_string_lossy().into());
    write_all(&report, terminal::write, std::io::stderr().lock())?;
    for ((path, write), file) in outputs.iter().zip(files) {
        let written = file.fill(|out| write_all(&report, *write, out));
        written.map_err(|error| failed(path, error))?;
    }
    Ok(status.into())
}

fn write_all(report: &Report, write: Writer, out: impl Write) -> std::io::Result<()> {
    let mut out = BufWriter::new(out);
    write(report, &mut out).and_then(|()| out.flush())
}

fn work_group(text: &str) -> Result<Dim3, Box<dyn Error>> {
    let numbers: Result<Vec<u32>, _> =
        text.trim_matches(['(', ')']).split(',').map(|n| n.trim().parse()).collect();
    match numbers.as_deref() {
        Ok(numbers @ [_, ..]) if numbers.len() <= 3 => {
            Ok([0, 1, 2].map(|axis| numbers.get(axis).copied().unwrap_or(0)))
        }
        _ => Err(format!("--lds-addresses takes a work-group such as 1,0,0, not {text:?}").into()),
    }
}
