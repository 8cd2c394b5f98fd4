//! Starts, interrupts and ends the program.

use engine::{Cause, Start};

use super::{command, inferior, require_process, split_background};
use crate::{
    Class, Command, NumberList, Result, Session, Shell, Style, bail, breakpoints, complete, outln,
};

pub(super) fn register(shell: &Shell) {
    let starter = |name, start, help: &str| {
        let help = format!(
            "{help}\nUsage: {name} [ARGUMENTS] [&]\n\
             A shell expands ARGUMENTS and does their redirections. Without any, those of the last\n\
             run or of \"set args\" are used. With \"&\", the prompt comes back at once."
        );
        let handler = move |session: &mut Session, arguments: &str| run(session, arguments, start);
        command(name, handler, &help).completer(complete::filename).no_repeat()
    };
    shell.add(starter("run", Start::Run, "Start the program.").aliases(&["r"]));
    shell.add(starter(
        "start",
        Start::AtMain,
        "Start the program, and stop in main or in a launch file's kernel.",
    ));
    shell.add(starter(
        "starti",
        Start::AtFirstInstruction,
        "Start the program, and stop at its first instruction.",
    ));
    let flush = |session: &mut Session, _: &str| {
        session.engine.forget_frames();
        if session.is_interactive() {
            outln!(session, "Register cache flushed.");
        }
        Ok(())
    };
    let help = "Read the registers and unwind the frames afresh.";
    shell.add(Command::new("maintenance flush register-cache", Class::Internals, flush, help));
    shell.add(command("kill", kill, "End the program.").aliases(&["k"]));
    for (name, deed) in
        [("kill", end_program as fn(&mut Session, &str) -> Result), ("detach", detach)]
    {
        let handler = move |session: &mut Session, list: &str| {
            if list.is_empty() {
                bail!("Requires argument (inferior id(s) to {name})");
            }
            match NumberList::parse(session, list)?.contains(1) {
                true => deed(session, ""),
                false => bail!("Inferior ID {list} not known."),
            }
        };
        let help = format!("The same as \"{name}\", with no question.\nUsage: {name} inferiors 1");
        shell.add(command(&format!("{name} inferiors"), handler, &help));
    }
    shell.add(
        command(
            "attach",
            attach,
            "Stop a running process, and debug it.\nUsage: attach PID\n\
             If \"wavedbg run\" started it, its waves are debugged too.",
        )
        .no_repeat(),
    );
    shell.add(
        command("detach", detach, "Remove the breakpoints, and let the program run on by itself.")
            .no_repeat(),
    );
    shell.add(
        command(
            "interrupt",
            interrupt,
            "Stop a program that runs in the background.\nUsage: interrupt [-a]\n\
             In non-stop mode this stops the current thread, or with -a all of them.",
        )
        .no_repeat(),
    );
    shell.add(Command::new(
        "info program",
        Class::Status,
        info_program,
        "Show where the program stopped, and why.",
    ));
}

fn run(session: &mut Session, arguments: &str, start: Start) -> Result {
    let (arguments, background) = split_background(arguments);
    let Some(path) = session.engine.program_path().map(std::path::Path::to_owned) else {
        return Ok(session.engine.start(start, background)?);
    };
    if session.engine.has_process() {
        let question =
            "The program being debugged has been started already.\nStart it from the beginning?";
        session.confirm(question, "Program not restarted.")?;
        session.engine.kill()?;
        session.deliver_events();
    }
    let mut start = start;
    if start == Start::AtMain
        && let Some(first_stop) = session.engine.first_stop(start)
    {
        breakpoints::add(session, first_stop)?;
        start = Start::Run;
    }
    if !arguments.is_empty() {
        session.engine.settings.launch.arguments = arguments.into();
    }
    if session.is_interactive() {
        let name = session.styled(Style::File, path.display());
        outln!(session, "Starting program: {name} {}", session.engine.settings.launch.arguments);
    }
    session.flush();
    Ok(session.engine.start(start, background)?)
}

fn kill(session: &mut Session, _: &str) -> Result {
    require_process(session)?;
    if !session.query("Kill the program being debugged?")? {
        bail!("Not confirmed.");
    }
    end_program(session, "")
}

fn end_program(session: &mut Session, _: &str) -> Result {
    let pid = session.engine.pid();
    session.engine.kill()?;
    session.deliver_events();
    outln!(session, "[{} killed]", inferior(pid));
    Ok(())
}

fn attach(session: &mut Session, arguments: &str) -> Result {
    let (arguments, background) = split_background(arguments);
    if arguments.is_empty() {
        bail!("Argument required (process-id to attach).");
    }
    let Some(pid) = arguments.parse::<i32>().ok().filter(|&pid| pid > 0) else {
        bail!("Illegal process-id: {arguments}.");
    };
    session.engine.close_core()?;
    if session.engine.is_live() {
        if !session.query("A program is being debugged already.  Kill it?")? {
            bail!("Not killed.");
        }
        session.engine.kill()?;
    }
    if session.is_interactive() {
        outln!(session, "Attaching to {}", program_and_process(session, pid));
    }
    let knew_program = session.engine.program_path().is_some();
    session.engine.attach(pid)?;
    if let Some(path) =
        session.engine.program_path().filter(|_| !knew_program && session.is_interactive())
    {
        outln!(session, "Reading symbols from {}...", session.styled(Style::File, path.display()));
    }
    if background {
        session.deliver_events();
        let request = engine::Motion::Continue.into();
        session.engine.resume(engine::Request { all_threads: true, background, ..request })?;
    }
    Ok(())
}

fn program_and_process(session: &Session, pid: i32) -> String {
    match session.engine.program_path() {
        Some(path) => format!("program: {}, process {pid}", path.display()),
        None => format!("process {pid}"),
    }
}

fn detach(session: &mut Session, _: &str) -> Result {
    if !session.engine.core_files().is_empty() {
        return session.execute("core-file");
    }
    if let Some(pid) = session.engine.pid().filter(|_| session.is_interactive()) {
        outln!(session, "Detaching from {}", program_and_process(session, pid));
    }
    Ok(session.engine.detach()?)
}

fn interrupt(session: &mut Session, arguments: &str) -> Result {
    session.engine.interrupt(arguments.starts_with("-a"))?;
    session.postpone_events();
    Ok(())
}

fn info_program(session: &mut Session, _: &str) -> Result {
    if !session.engine.has_process() {
        outln!(session, "The program being debugged is not being run.");
        return Ok(());
    }
    let stop = session.engine.last_stop().cloned();
    let focus = match &stop {
        Some(stop) if !session.engine.settings.non_stop => stop.focus(),
        _ => session.engine.focus()?.at_level(0),
    };
    let pc = session.engine.frame(focus)?.pc;
    let origin = if session.engine.was_attached() { "attached" } else { "child" };
    let thread = session.engine.thread(focus.thread)?;
    outln!(session, "\tUsing the running image of {origin} {}.", thread.target_id());
    outln!(session, "Program stopped at {pc:#x}.");
    let signalled = |session: &Session, signal: machine::Signal| {
        outln!(session, "It stopped at signal {signal}, {}.", signal.description());
    };
    match stop.filter(|stop| stop.thread.id == focus.thread).map(|stop| stop.cause) {
        Some(Cause::Step { .. }) => outln!(session, "It stopped after being stepped."),
        Some(Cause::Signal(signal)) => signalled(session, signal),
        Some(Cause::GpuFault(fault)) => signalled(session, fault.fault.signal()),
        Some(Cause::Hits(hits)) => {
            for id in hits.iter().map(|hit| hit.breakpoint.id) {
                match session.engine.breakpoint(id) {
                    Ok(_) => outln!(session, "It stopped at breakpoint {id}."),
                    Err(_) => {
                        outln!(session, "It stopped at a breakpoint that has since been deleted.")
                    }
                }
            }
        }
        _ => {}
    }
    if session.is_interactive() {
        outln!(session, "Type \"info stack\" or \"info registers\" for more information.");
    }
    Ok(())
}
