//! `thread apply`.

use engine::{ThreadId, ThreadState};

use super::{command, list, title};
use crate::shell::apply::{Application, FLAGS, FLAGS_HELP, complete_application};
use crate::{Dashed, NumberList, Options, Result, Session, Shell, bail, outln};

pub(super) fn register(shell: &Shell) {
    let add = |name: &str, handler, which: &str, usage: &str| {
        let help = format!(
            "Run a command in {which}.\nUsage: {name} {usage}[-q] [-c | -s] COMMAND\n{FLAGS_HELP}"
        );
        shell.add(command(name, handler, &help).completer(complete_application));
    };
    add("thread apply", listed, "some threads", "ID... ");
    add("thread apply all", all, "every thread, newest first", "[-ascending] ");
    add("taas", all_silently, "every thread where it works and prints", "");
    add("tfaas", in_all_frames, "every frame of every thread where it works and prints", "");
}

fn run(session: &mut Session, application: &Application, id: ThreadId) -> Result {
    // An earlier thread's command may have let this one end.
    let Some(thread) =
        session.engine.thread(id).ok().filter(|thread| thread.state != ThreadState::Exited)
    else {
        return Ok(());
    };
    application.run(session, thread.focus(), &|session| {
        outln!(session, "\nThread {id} ({}):", title(&thread));
        Ok(())
    })
}

fn all(session: &mut Session, text: &str) -> Result {
    let (options, line) =
        Options::take(&[&FLAGS[..], &[Dashed::Flag("ascending")]].concat(), text)?;
    let missing = "Please specify a command at the end of 'thread apply all'";
    let application = Application::new("thread apply all", &options, line, missing)?;
    let mut threads = list::living(session)?;
    if !options.is_on("ascending") {
        threads.reverse();
    }
    threads.iter().try_for_each(|thread| run(session, &application, thread.id))
}

fn all_silently(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        bail!("Please specify a command to apply on all threads");
    }
    all(session, &format!("-s {text}"))
}

fn in_all_frames(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        bail!("Please specify a command to apply on all frames of all threads");
    }
    all(session, &format!("-s -- frame apply all -s {text}"))
}

fn listed(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        bail!("Please specify a thread ID list");
    }
    let (ids, rest) = NumberList::take_ids(session, text)?;
    if rest == text {
        bail!("Invalid thread ID: {text}");
    }
    let (options, line) = Options::take(&FLAGS, rest)?;
    let missing = "Please specify a command following the thread ID list";
    let application = Application::new("thread apply", &options, line, missing)?;
    let living: Vec<u32> = list::living(session)?.iter().map(|thread| thread.id.0).collect();
    for range in ids.ranges() {
        let is_everything = *range.end() == u32::MAX;
        let numbers = if is_everything {
            living.clone()
        } else {
            crate::shell::numbers::spell_out(range.clone())?
        };
        for number in numbers {
            if living.binary_search(&number).is_ok() {
                run(session, &application, ThreadId(number))?;
            } else {
                session.warn(format_args!("Unknown thread {number}"));
            }
        }
    }
    Ok(())
}
