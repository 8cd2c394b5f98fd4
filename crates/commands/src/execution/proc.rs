//! `info proc`: what the kernel says about a process.

use std::fs;

use crate::{Class, Command, Error, Result, Session, Shell, bail, outln};

/// Prints one kind of fact, from the process's folder under `/proc`.
type Fact = fn(&Session, &str) -> Result;

pub(super) fn register(shell: &Shell) {
    let cwd: Fact = |session, folder| link(session, folder, "cwd");
    let exe: Fact = |session, folder| link(session, folder, "exe");
    let commands: [(&str, &str, Vec<Fact>); 7] = [
        ("", "Show additional information about a process.", vec![cmdline, cwd, exe]),
        (" cmdline", "Show a process's command line.", vec![cmdline]),
        (" cwd", "Show a process's working directory.", vec![cwd]),
        (" exe", "Show a process's executable.", vec![exe]),
        (" mappings", "List a process's mapped memory.", vec![mappings]),
        (" status", "Show the kernel's record of a process.", vec![status]),
        (" all", "Show all that \"info proc\" can.", vec![cmdline, cwd, exe, mappings, status]),
    ];
    for (suffix, summary, facts) in commands {
        let name = format!("info proc{suffix}");
        let help = format!("{summary}\nUsage: {name} [PID]\nThe default is the debugged one.");
        let handler = move |session: &mut Session, pid: &str| show(session, pid, &facts);
        shell.add(Command::new(&name, Class::Status, handler, &help));
    }
}

fn show(session: &Session, pid: &str, facts: &[Fact]) -> Result {
    let pid =
        match (pid.parse::<i32>(), session.engine.pid().filter(|_| session.engine.has_process())) {
            (Ok(pid), _) => pid,
            _ if !pid.is_empty() => bail!("Illegal process-id: {pid}."),
            (_, Some(pid)) => pid,
            (_, None) => bail!("No current process: you must name one."),
        };
    outln!(session, "process {pid}");
    facts.iter().try_for_each(|fact| fact(session, &format!("/proc/{pid}")))
}

fn read(folder: &str, name: &str) -> Result<String> {
    let path = format!("{folder}/{name}");
    let bytes = fs::read(&path).map_err(|error| Error::file(path, &error))?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn link(session: &Session, folder: &str, name: &str) -> Result {
    let path = format!("{folder}/{name}");
    let target = fs::read_link(&path).map_err(|error| Error::file(path, &error))?;
    outln!(session, "{name} = '{}'", target.display());
    Ok(())
}

fn cmdline(session: &Session, folder: &str) -> Result {
    let words = read(folder, "cmdline")?;
    outln!(session, "cmdline = '{}'", words.trim_end_matches('\0').replace('\0', " "));
    Ok(())
}

fn status(session: &Session, folder: &str) -> Result {
    session.write(&read(folder, "status")?);
    Ok(())
}

fn mappings(session: &Session, folder: &str) -> Result {
    let row = |[start, end, size, offset]: [String; 4], permissions: &str, file: &str| {
        outln!(
            session,
            "  {start:>18} {end:>18} {size:>10} {offset:>10}  {permissions:<5}  {file}"
        );
    };
    let maps = read(folder, "maps")?;
    outln!(session, "Mapped address spaces:\n");
    row(["Start Addr", "End Addr", "Size", "Offset"].map(String::from), "Perms", "objfile");
    for line in maps.lines() {
        let fields: Vec<_> = line.splitn(6, ' ').collect();
        let [range, permissions, offset, _, _, ref file @ ..] = fields[..] else { continue };
        let (start, end) = range.split_once('-').unwrap_or_default();
        let [start, end, offset] =
            [start, end, offset].map(|digits| u64::from_str_radix(digits, 16).unwrap_or(0));
        let numbers = [start, end, end.wrapping_sub(start), offset].map(|it| format!("{it:#x}"));
        row(numbers, permissions, file.concat().trim_start());
    }
    Ok(())
}
