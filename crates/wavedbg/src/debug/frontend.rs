//! Joins a session to the front end that the user chose.

use std::error::Error;

use commands::Session;

use super::options::{Interpreter, Options};

/// Talks to the user until they quit.
pub type Serve = Box<dyn FnOnce(&mut Session)>;

/// Gives the session its input and output, before the banner and the first command.
pub fn install(session: &mut Session, options: &Options) -> Result<Serve, Box<dyn Error>> {
    mi::register(&session.shell);
    let other_interpreter = match options.interpreter {
        Interpreter::Console | Interpreter::Tui => None,
        Interpreter::Mi(_) => Some("mi"),
        Interpreter::Dap => Some("dap"),
    };
    tui::register(&session.shell, other_interpreter);
    let serve: Serve = match options.interpreter {
        Interpreter::Console | Interpreter::Tui => {
            let console = cli::Console::install(session, options.batch);
            if matches!(options.interpreter, Interpreter::Tui) && !options.batch {
                session.execute("tui enable").unwrap_or_else(|error| session.report(error));
            }
            Box::new(move |session| console.serve(session, tui::serve))
        }
        Interpreter::Mi(version) => {
            let mi = mi::Frontend::install(session, version)?;
            Box::new(move |session| mi.serve(session))
        }
        Interpreter::Dap => {
            let dap = dap::Frontend::install(session)?;
            Box::new(move |session| dap.serve(session))
        }
    };
    // Scripts hear of an event after the front end, since they may cause the next one.
    python::install(session);
    Ok(serve)
}
