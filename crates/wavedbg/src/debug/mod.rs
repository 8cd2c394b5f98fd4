//! The debugger itself: starts a session, runs the start-up commands, and hands over to a front end.

mod frontend;
mod options;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;

use commands::{Session, Sink, Stream, script, support};
use engine::Engine;

use crate::Outcome;
pub use options::Options;
use options::Step;

pub fn main(args: &[OsString]) -> Outcome {
    let options = Options::parse(args)?;
    start(&options, &|session| {
        options.program.iter().try_for_each(|name| session.load_program(name))?;
        if options.cores.is_empty() { Ok(()) } else { session.open_core(&options.cores) }
    })
}

/// Runs a whole session. `load` chooses the program, between the `-iex` and the `-ex` commands;
/// if it fails, so does wavedbg.
pub fn start(options: &Options, load: &dyn Fn(&mut Session) -> commands::Result) -> Outcome {
    if options.shows_help {
        print!("{}{}", options::HELP, crate::run::options::HELP);
        return Ok(ExitCode::SUCCESS);
    } else if options.shows_configuration {
        print!("{}", support::configuration());
        return Ok(ExitCode::SUCCESS);
    } else if options.shows_version {
        print!("{}", support::version_text());
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(directory) = &options.directory {
        std::env::set_current_dir(directory)
            .map_err(|error| commands::Error::file(directory, &error).to_string())?;
    }
    engine::catch_interrupts()?;
    let mut engine = Engine::default();
    engine.settings.device = options.device;
    engine.settings.back_end = options.back_end;
    engine.settings.launch.arguments.clone_from(&options.arguments);
    engine.settings.launch.terminal = options.terminal.as_ref().map(PathBuf::from);

    let mut session = Session::start(&mut engine);
    let outcome = converse(&mut session, options, load);
    if let Err(error) = support::leave(&mut session) {
        session.report(error);
    }
    drop(engine);
    engine::release_interrupts();
    target::wait_for_detached(|pid| {
        eprintln!("Waiting for process {pid}, which uses the simulated GPU, to exit.")
    });
    outcome
}

fn converse(
    session: &mut Session,
    options: &Options,
    load: &dyn Fn(&mut Session) -> commands::Result,
) -> Outcome {
    let serve = frontend::install(session, options)?;
    if options.silent {
        session.shell.replace_sink(Rc::new(ErrorsOnly(session.shell.sink())));
    }
    if !options.batch && !options.quiet {
        session.write(&support::version_text());
        session.write("Type \"help\" to see the commands, or \"apropos WORD\" to search them.\n");
        session.write(&format!("{}\n", commands::gpu::describe_back_end(session.engine)));
    }
    if let Some(path) = init_file().filter(|_| !options.skips_init_file) {
        script::source_init_file(session, &path).unwrap_or_else(|error| session.report(error));
    }
    let mut succeeded = run_steps(session, options, options.early_steps.iter());
    if session.shell.exit_status().is_none() {
        session.as_interactive(!options.batch, load).map_err(|error| error.to_string())?;
        session.deliver_events();
    }
    let attach = options.pid.as_ref().map(|pid| Step::Command(format!("attach {pid}")));
    succeeded = run_steps(session, options, attach.iter().chain(&options.steps)).or(succeeded);
    if !options.batch {
        serve(session);
    }
    let status = match session.shell.exit_status() {
        None | Some(0) if options.returns_child_result => child_result(session),
        Some(status) => status,
        None => i32::from(options.batch && succeeded == Some(false)),
    };
    session.tell_listeners(&|listener, session| listener.exiting(session, status));
    // The system keeps a status's low byte.
    Ok(ExitCode::from(status as u8))
}

/// Goes on after errors, and returns whether the last step succeeded.
fn run_steps<'a>(
    session: &mut Session,
    options: &Options,
    steps: impl Iterator<Item = &'a Step>,
) -> Option<bool> {
    let mut succeeded = None;
    for step in steps {
        if session.shell.exit_status().is_some() {
            break;
        }
        let result = match step {
            Step::Command(text) if text.contains('\n') => session.execute_script(text),
            Step::Command(line) => session.execute_as(line, !options.batch),
            Step::File(name) => script::source_file(session, Path::new(name)),
        };
        succeeded = Some(result.map_err(|error| session.report(error)).is_ok());
    }
    succeeded
}

/// The first that exists of wavedbg's own file and GDB's. One in the working directory is never
/// read, since it may have come with someone else's code.
fn init_file() -> Option<PathBuf> {
    let variable =
        |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let home = variable("HOME")?;
    let config = variable("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"));
    let places = [config.join("wavedbg/init"), config.join("gdb/gdbinit"), home.join(".gdbinit")];
    places.into_iter().find(|path| path.is_file())
}

/// As a shell reports it; 255 if the program has not ended.
fn child_result(session: &mut Session) -> i32 {
    let signalled = session.evaluate_integer("128 + $_exitsignal");
    session.evaluate_integer("$_exitcode").or(signalled).map_or(255, |status| status as i32)
}

struct ErrorsOnly(Rc<dyn Sink>);

impl Sink for ErrorsOnly {
    fn write(&self, stream: Stream, text: &str) {
        if stream == Stream::Error {
            self.0.write(stream, text);
        }
    }
}
