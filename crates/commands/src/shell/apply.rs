//! What `thread apply`, `lane apply` and `frame apply` share.

use engine::Focus;

use crate::{Completions, Dashed, Error, Options, Result, Session, bail, complete, outln, words};

pub(crate) const FLAGS: [Dashed; 3] = [Dashed::Flag("q"), Dashed::Flag("c"), Dashed::Flag("s")];

pub(crate) const FLAGS_HELP: &str = "-q leaves out the headings. An error ends it all, unless -c prints it and goes on,\n\
                                     or -s silently skips those with an error or no output.";

/// A command to run in several places.
pub(crate) struct Application<'a> {
    line: &'a str,
    quiet: bool,
    continues: bool,
    silent: bool,
}

impl<'a> Application<'a> {
    /// `name` is that of the applying command, and `missing` the error for an empty `line`.
    pub fn new(name: &str, options: &Options, line: &'a str, missing: &str) -> Result<Self> {
        let [quiet, continues, silent] = ["q", "c", "s"].map(|flag| options.is_on(flag));
        if continues && silent {
            bail!("{name}: -c and -s are mutually exclusive");
        } else if line.is_empty() {
            bail!("{missing}");
        }
        Ok(Self { line, quiet, continues, silent })
    }

    /// Runs the command with `focus` selected, under a heading.
    pub fn run(
        &self,
        session: &mut Session,
        focus: Focus,
        heading: &dyn Fn(&mut Session) -> Result,
    ) -> Result {
        session.check_interrupt()?;
        let head = |session: &mut Session| if self.quiet { Ok(()) } else { heading(session) };
        let execute =
            |session: &mut Session| session.with_focus(focus, |session| session.execute(self.line));
        let result = if self.silent {
            let (result, output) = session.capture(execute);
            if result.is_ok() && !output.is_empty() {
                head(session)?;
                session.write(&output);
            }
            result
        } else {
            head(session)?;
            execute(session)
        };
        match result {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) if self.continues => outln!(session, "{error}"),
            Err(error) if !self.silent => return Err(error),
            _ => {}
        }
        Ok(())
    }
}

/// Completes the command that follows numbers and options.
pub(crate) fn complete_application(session: &mut Session, text: &str) -> Completions {
    let mut rest = text;
    while rest.starts_with(|c: char| c.is_ascii_digit() || "$-".contains(c)) && rest.contains(' ') {
        rest = words::split_first(rest).1;
    }
    Options::complete(session, &FLAGS, rest, complete::command).within(text, rest)
}
