//! `frame apply`.

use engine::Frame;

use super::{Show, backtrace, command, print_frame};
use crate::shell::apply::{Application, FLAGS, FLAGS_HELP, complete_application};
use crate::shell::numbers;
use crate::{Dashed, NumberList, Options, Result, Session, Shell, bail, words};

pub(super) fn register(shell: &Shell) {
    let add = |name: &str, handler: fn(&mut Session, &str) -> Result, which: &str, usage: &str| {
        let help = format!(
            "Run a command in {which}.\nUsage: {name} {usage}[-past-main] [-q] [-c | -s] COMMAND\n{FLAGS_HELP}"
        );
        shell.add(command(name, handler, &help).completer(complete_application));
    };
    add(
        "frame apply",
        counted,
        "the innermost COUNT frames, or with -COUNT the outermost",
        "COUNT ",
    );
    add("frame apply all", all, "every frame", "");
    add("frame apply level", levels, "the frames at some levels", "LEVEL... ");
    add("faas", all_silently, "every frame where it works and prints", "");
}

fn apply(
    session: &mut Session,
    name: &str,
    text: &str,
    frames: &dyn Fn(&mut Session) -> Result<Vec<Frame>>,
) -> Result {
    let known = [&FLAGS[..], &[Dashed::Switch("past-main"), Dashed::Switch("past-entry")]].concat();
    let (options, line) = Options::take(&known, text)?;
    let missing = "Please specify a command to apply on the selected frames";
    let application = Application::new(name, &options, line, missing)?;
    backtrace::with_options(session, &options, &|session| {
        frames(session)?.iter().try_for_each(|frame| {
            application
                .run(session, frame.focus, &|session| print_frame(session, frame, Show::Numbered))
        })
    })
}

fn all(session: &mut Session, text: &str) -> Result {
    backtrace::innermost(session)?;
    apply(session, "frame apply all", text, &|session| Ok(backtrace::frames(session, None)?.frames))
}

fn all_silently(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        bail!("Please specify a command to apply on all frames");
    }
    all(session, &format!("-s {text}"))
}

fn counted(session: &mut Session, text: &str) -> Result {
    backtrace::innermost(session)?;
    let (count, rest) = words::split_first(text);
    if count.is_empty() {
        bail!("Missing COUNT argument.");
    }
    let count = numbers::number(session, count)?.filter(|&count| count != 0);
    if count.is_none() {
        bail!("Invalid COUNT argument.");
    }
    apply(session, "frame apply", rest, &|session| Ok(backtrace::frames(session, count)?.frames))
}

fn levels(session: &mut Session, text: &str) -> Result {
    let innermost = backtrace::innermost(session)?;
    let (levels, rest) = NumberList::take(session, text)?;
    if levels.is_empty() {
        bail!("Missing LEVEL... argument");
    }
    apply(session, "frame apply level", rest, &|session| {
        let frame = |level: u32| Ok(session.engine.frame(innermost.at_level(level as usize))?);
        levels.numbers()?.into_iter().map(frame).collect()
    })
}
