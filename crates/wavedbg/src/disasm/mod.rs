//! `wavedbg disasm`: the GPU code in a file, with its kernels, its source and a dump's waves.

mod print;

use std::collections::HashMap;
use std::error::Error;
use std::ffi::OsString;
use std::path::PathBuf;

use isa::Chip;
use lexopt::{Arg, Parser, ValueExt};
use listing::{Image, LoadAddress, Placements, Target, Targets};

use crate::output::write_out;
use crate::run::options;
use print::Printer;

const HELP: &str = "\
Usage: wavedbg disasm [OPTIONS] FILE

Disassembles the AMD GPU code in an executable, a shared library, an offload bundle or a code
object. With --arch, FILE may also be raw code, or text with hex words. - is the standard input.

  --arch CHIP         only the code for this chip
  --wave-size 32|64   the wave size, where no kernel tells it or to overrule one
  --function TEXT     only the functions whose names hold TEXT
  --list              only list the kernels, with their registers, LDS and scratch
  --no-source         leave out the source lines
  --waves DUMP        count the waves of a dump at each instruction; see wavedbg triage --help
  --load-address [VMID@]ADDRESS
                      where the code was loaded, in hex, if the dump does not tell
";

#[derive(Default)]
struct Options {
    file: Option<PathBuf>,
    chip: Option<&'static Chip>,
    wave_size: Option<u32>,
    function: Option<String>,
    list_only: bool,
    no_source: bool,
    dumps: Vec<PathBuf>,
    load_address: Option<LoadAddress>,
}

/// How many waves of a dump stand at each address of each image.
#[derive(Default)]
struct Waves {
    at: HashMap<(usize, u64), u64>,
    total: u64,
}

pub fn main(args: &[OsString]) -> crate::Outcome {
    let Some(options) = parse(args)? else {
        return write_out(|out| out.write_all(HELP.as_bytes()));
    };
    let file = options.file.as_ref().ok_or("disasm needs a file; see wavedbg disasm --help")?;
    let mut images = Image::read(file, options.chip)?;
    for image in &mut images {
        if let Some(wave_size) = options.wave_size {
            let chip = image.targets.chip;
            if wave_size < chip.default_wave_size() {
                return Err(format!("{chip} has no wave32").into());
            }
            image.targets = Targets::uniform(Target { chip, wave_size });
        }
    }
    if let Some(text) = &options.function
        && !images.iter().flat_map(|image| &image.labels).any(|label| print::is_named(label, text))
    {
        return Err(format!("no function's name holds {text:?}").into());
    }
    let waves = count_waves(&options, &images)?;
    write_out(|out| Printer::new(out, &options, &waves).images(&images))
}

/// `None` asks for help.
fn parse(args: &[OsString]) -> Result<Option<Options>, Box<dyn Error>> {
    let (mut options, mut parser) = (Options::default(), Parser::from_args(args));
    while let Some(arg) = parser.next()? {
        match arg {
            Arg::Long("arch") => options.chip = Some(options::chip(&parser.value()?.string()?)?),
            Arg::Long("wave-size") => match parser.value()?.parse()? {
                size @ (32 | 64) => options.wave_size = Some(size),
                _ => return Err("--wave-size takes 32 or 64".into()),
            },
            Arg::Long("function") => options.function = Some(parser.value()?.string()?),
            Arg::Long("list") => options.list_only = true,
            Arg::Long("no-source") => options.no_source = true,
            Arg::Long("waves") => options.dumps.push(parser.value()?.into()),
            Arg::Long("load-address") => options.load_address = Some(parser.value()?.parse()?),
            Arg::Long("help") | Arg::Short('h') => return Ok(None),
            Arg::Value(file) if options.file.is_none() => options.file = Some(file.into()),
            other => return Err(other.unexpected().into()),
        }
    }
    if options.load_address.is_some() && options.dumps.is_empty() {
        return Err("--load-address needs --waves".into());
    }
    Ok(Some(options))
}

fn count_waves(options: &Options, images: &[Image]) -> Result<Waves, Box<dyn Error>> {
    if options.dumps.is_empty() {
        return Ok(Waves::default());
    }
    let dump = crate::triage::read_dumps(&options.dumps)?;
    let placements = Placements::find(&dump, images, options.load_address);
    placements.doubt().inspect(|doubt| eprintln!("wavedbg: warning: {doubt}"));
    let mut waves = Waves { total: dump.waves(), ..Waves::default() };
    for group in &dump.groups {
        if let Some(place) = placements.locate(&group.stand) {
            *waves.at.entry(place).or_default() += group.waves;
        }
    }
    if waves.at.is_empty() {
        return Err(crate::triage::NOT_PLACED.into());
    }
    Ok(waves)
}
