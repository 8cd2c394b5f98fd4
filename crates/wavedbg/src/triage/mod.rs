//! `wavedbg triage`: one screen from the wave dumps in a bug report.

mod core;
mod excerpt;
mod report;

use std::error::Error;
use std::ffi::OsString;
use std::path::PathBuf;

use dumps::{Dump, Reader};
use isa::Chip;
use lexopt::{Arg, Parser, ValueExt};
use listing::{Image, LoadAddress, Placements};

use crate::output::write_out;
use crate::run::options::chip;
use report::Report;

const HELP: &str = "\
Usage: wavedbg triage [OPTIONS] FILE...

Groups the waves of a dump by PC and stop reason, and shows the code where most of them stand.
FILE is the output of umr --waves, a Mesa hang report (its folder, or its text), or a log of the
ROCm debug agent, as pasted. - is the standard input. It can also be a core file.
Given the JSON reports of wavedbg check instead, it merges their equal findings.

  --program FILE   the executable, library or code object that ran, for symbols and source lines
  --arch CHIP      the chip that the dump is from
  --load-address [VMID@]ADDRESS
                   where the code object was loaded, in hex, if the dump does not tell
  --all            show every group and its code, however many screens that takes
";

pub const NOT_PLACED: &str = "the dump's waves cannot be placed in this code: if it is the right \
                              file, choose its chip with --arch, or give --load-address";

#[derive(Default)]
struct Options {
    files: Vec<PathBuf>,
    programs: Vec<PathBuf>,
    chip: Option<&'static Chip>,
    load_address: Option<LoadAddress>,
    all: bool,
}

pub fn main(args: &[OsString]) -> crate::Outcome {
    let Some(options) = parse(args)? else {
        return write_out(|out| out.write_all(HELP.as_bytes()));
    };
    if options.files.iter().any(|file| crate::check::is_report(file)) {
        return crate::check::triage(&options.files);
    }
    let (dump, images) = if options.files.iter().any(|file| cores::is_core(file)) {
        core::read(&options.files, options.programs.first())?
    } else {
        let dump = read_dumps(&options.files)?;
        let images = options.programs.iter().map(|program| Image::read(program, options.chip));
        (dump, images.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    };
    let placements = Placements::find(&dump, &images, options.load_address);
    if !images.is_empty()
        && dump.groups.iter().all(|group| placements.locate(&group.stand).is_none())
    {
        eprintln!("wavedbg: warning: {NOT_PLACED}");
    }
    placements.doubt().inspect(|doubt| eprintln!("wavedbg: warning: {doubt}"));
    let evidence = excerpt::Evidence::new(&dump, &images, placements, options.chip);
    let text = Report { dump: &dump, evidence, all: options.all }.render();
    write_out(|out| out.write_all(text.as_bytes()))
}

/// `None` asks for help.
fn parse(args: &[OsString]) -> Result<Option<Options>, Box<dyn Error>> {
    let (mut options, mut parser) = (Options::default(), Parser::from_args(args));
    while let Some(arg) = parser.next()? {
        match arg {
            Arg::Long("program") => options.programs.push(parser.value()?.into()),
            Arg::Long("arch") => options.chip = Some(chip(&parser.value()?.string()?)?),
            Arg::Long("load-address") => options.load_address = Some(parser.value()?.parse()?),
            Arg::Long("all") => options.all = true,
            Arg::Long("help") | Arg::Short('h') => return Ok(None),
            Arg::Value(file) => options.files.push(file.into()),
            other => return Err(other.unexpected().into()),
        }
    }
    if options.files.is_empty() {
        return Err("triage needs a file; see wavedbg triage --help".into());
    }
    if options.load_address.is_some() && options.programs.is_empty() {
        return Err("--load-address needs --program".into());
    }
    Ok(Some(options))
}

/// It is an error if they have no waves.
pub fn read_dumps(paths: &[PathBuf]) -> Result<Dump, Box<dyn Error>> {
    let mut reader = Reader::default();
    let mut waveless = Vec::new();
    for path in paths {
        if !reader.add_path(path)? {
            waveless.push(path);
        }
    }
    let dump = reader.finish()?;
    if dump.waves() == 0 {
        let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        let why = report::skipped(dump.skipped).unwrap_or_else(|| {
            "It reads the text of umr --waves, Mesa hang reports and ROCm debug agent logs.".into()
        });
        let lines =
            [format!("no waves in {}. {why}", names.join(", "))].into_iter().chain(dump.notes);
        return Err(lines.collect::<Vec<_>>().join("\n").into());
    }
    waveless.iter().for_each(|path| eprintln!("wavedbg: warning: no waves in {}", path.display()));
    Ok(dump)
}
