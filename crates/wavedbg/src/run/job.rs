//! The command line of a subcommand that runs a program without the debugger.

use std::error::Error;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use device::Config;
use lexopt::{Arg, Parser, ValueExt};

use super::options;

pub struct Job {
    pub config: Config,
    /// A program's name or path, or a launch file's path.
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub timeout: Option<Duration>,
    /// The folder for a faulting dispatch.
    pub capture: Option<PathBuf>,
    /// The file for the GPU's core, after a fault or a hang.
    pub core: Option<PathBuf>,
}

/// Takes a long option of the subcommand's own, and says whether it was one.
pub type OwnOptions<'a> = &'a mut dyn FnMut(&str, &mut Parser) -> Result<bool, Box<dyn Error>>;

impl Job {
    pub const HELP: &str = concat!(
        "  --timeout SECONDS       after this long, show where the waves are and give up\n",
        "  --save-on-fault FOLDER  save a faulting dispatch there, as a launch file\n",
        "  --core FILE             after a fault or a hang, save the GPU as a core file\n",
    );

    /// None if the user asks for help. By default, the job uses all cores.
    pub fn parse(args: &[OsString], own: OwnOptions) -> Result<Option<Self>, Box<dyn Error>> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let (mut config, mut timeout) = (Config { threads, ..options::defaults() }, None);
        let (mut capture, mut core) = (None, None);
        let mut parser = Parser::from_args(args);
        let program = loop {
            let name = match parser.next()?.ok_or("name a program to run; try --help")? {
                Arg::Value(program) => break program,
                Arg::Short('h') | Arg::Long("help") => return Ok(None),
                Arg::Long(name) => name.to_owned(),
                short => return Err(short.unexpected().into()),
            };
            match name.as_str() {
                _ if own(&name, &mut parser)? => {}
                "timeout" => timeout = Some(seconds(&parser.value()?.string()?)?),
                "core" => core = Some(core_file(parser.value()?.into())?),
                "save-on-fault" => capture = Some(new_folder(parser.value()?.into())?),
                name if options::NAMES.contains(&name) => {
                    options::set(&mut config, name, &parser.value()?.string()?)?;
                }
                _ => return Err(format!("unknown option --{name}; try --help").into()),
            }
        };
        Ok(Some(Self {
            config,
            program,
            arguments: parser.raw_args()?.collect(),
            timeout,
            capture,
            core,
        }))
    }
}

/// Destinations are checked at once, since it would be a pity to find out after a long run.
fn has_folder(path: &Path) -> bool {
    std::path::absolute(path).is_ok_and(|path| path.parent().is_some_and(Path::is_dir))
}

fn core_file(path: PathBuf) -> Result<PathBuf, String> {
    if has_folder(&path) && !path.is_dir() {
        return Ok(path);
    }
    Err(format!("--core {}: name a file in a folder that exists", path.display()))
}

fn new_folder(folder: PathBuf) -> Result<PathBuf, String> {
    let why = if folder.symlink_metadata().is_ok() {
        "it exists already"
    } else if !has_folder(&folder) {
        "the folder above it does not exist"
    } else {
        return Ok(folder);
    };
    Err(format!("--save-on-fault {}: {why}", folder.display()))
}

fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = duration.filter(|duration| !duration.is_zero());
    duration.ok_or_else(|| format!("--timeout takes a number of seconds above 0, not {text:?}"))
}
