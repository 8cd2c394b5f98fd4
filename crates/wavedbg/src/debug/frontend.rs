//! Joins a session to the front end that the user chose.

use std::error::Error;

use commands::Session;

use super::options::{Interpreter, Options};

/// Talks to the user until they quit.
pub type Serve = Box<dyn FnOnce(&mut Session)>;

/// Gives the session its input and output, before the banner and the first command.
pub fn install(session: &mut Session, options: &Options) -> Result<Serve, Box<dyn Error>> {
    match options.interpreter {
        Interpreter::Console => {
            let console = cli::Console::install(session, options.batch);
            Ok(Box::new(move |session| console.serve(session)))
        }
        Interpreter::Mi(version) => Err(format!("MI {version} is not built yet").into()),
        Interpreter::Tui | Interpreter::Dap => Err("this front end is not built yet".into()),
    }
}
