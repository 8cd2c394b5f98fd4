//! `wavedbg demo`: the debugger, stopped in a built-in kernel that has a bug.

use std::ffi::OsString;
use std::path::Path;

use commands::Session;
use target::LaunchFile;

use crate::Outcome;
use crate::debug::{self, Options};

const LAUNCH: &str = include_str!("blur.toml");
/// `tools/build-demo` makes it from `blur.hip`, whose text is inside it.
const CODE: &[u8] = include_bytes!("blur.hsaco");

const WELCOME: &str = "\
This kernel blurs 100 inputs that are all 1, so every output should be 1. Some are not.
Try: break 19 if result != 1, continue, lane print result, origin result, origin -go.
";

pub fn main(args: &[OsString]) -> Outcome {
    let options = Options::parse(args)?;
    if let Some(program) = &options.program {
        return Err(format!("the demo has its own program, and takes no \"{program}\"").into());
    }
    debug::start(&options, &stop_in_kernel)
}

fn stop_in_kernel(session: &mut Session) -> commands::Result {
    let file =
        LaunchFile::from_memory(LAUNCH, &[("blur.hsaco", CODE)], &session.engine.settings.device)?;
    session.engine.load_launch_file(Path::new("blur.toml"), file)?;
    session.execute_as("start", false)?;
    session.write(WELCOME);
    Ok(())
}
