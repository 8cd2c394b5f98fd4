//! Joins a session to the front end that the user chose.

use std::error::Error;

use commands::Session;

use super::options::{Interpreter, Options};

/// Talks to the user until they quit.
pub type Serve = Box<dyn FnOnce(&mut Session)>;

/// Gives the session its input and output, before the banner and the first command.
pub fn install(session: &mut Session, options: &Options) -> Result<Serve, Box<dyn Error>> {
    mi::register(&session.shell);
    tui::register(&session.shell);
    python::install(session);
    Ok(match options.interpreter {
        Interpreter::Console | Interpreter::Tui => {
            let console = cli::Console::install(session, options.batch);
            let starts_tui = matches!(options.interpreter, Interpreter::Tui);
            Box::new(move |session| {
                if starts_tui && let Err(error) = session.execute("tui enable") {
                    session.report(error);
                }
                console.serve(session);
            })
        }
        Interpreter::Mi(version) => {
            let mi = mi::Frontend::install(session, version)?;
            Box::new(move |session| mi.serve(session))
        }
        Interpreter::Dap => {
            let dap = dap::Frontend::install(session)?;
            Box::new(move |session| dap.serve(session))
        }
    })
}
