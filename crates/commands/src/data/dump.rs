//! `dump`, `append` and `restore`: between memory and files of raw bytes.

use std::fs::{File, OpenOptions};
use std::io::{Read, Seek, SeekFrom, Write};

use machine::Address;

use crate::{Class, Command, Error, Result, Session, Shell, bail, complete, outln, words};

/// How much is copied at a time.
const CHUNK: u64 = 1 << 20;

pub(super) fn register(shell: &Shell) {
    for (verb, action) in [("dump", "Write"), ("append", "Append")] {
        let summary = format!("{action} memory or a value to a file, as raw bytes.");
        for prefix in [verb.to_owned(), format!("{verb} binary")] {
            shell.add(Command::prefix(&prefix, Class::Data, &summary));
            let appends = verb == "append";
            let memory = move |session: &mut Session, text: &str| memory(session, text, appends);
            let help = format!(
                "{action} the bytes between two addresses to a file.\n\
                 Usage: {prefix} memory FILE START END\nSTART and END hold no spaces."
            );
            let command = Command::new(&format!("{prefix} memory"), Class::Data, memory, &help);
            shell.add(command.completer(complete::filename).no_repeat());
            let value = move |session: &mut Session, text: &str| value(session, text, appends);
            let help = format!(
                "{action} a value's bytes to a file.\nUsage: {prefix} value FILE EXPRESSION"
            );
            let command = Command::new(&format!("{prefix} value"), Class::Data, value, &help);
            shell.add(command.completer(complete::filename).no_repeat());
        }
    }
    let help = "Copy a file's bytes into memory.\nUsage: restore FILE binary ADDRESS [START [END]]\n\
        The byte at offset N of the file goes to ADDRESS + N. START and END limit the offsets.";
    shell.add(
        Command::new("restore", Class::Data, restore, help)
            .completer(complete::filename)
            .no_repeat(),
    );
}

fn take_file(text: &str) -> Result<(&str, &str)> {
    match words::split_first(text) {
        ("", _) => bail!("Missing filename."),
        split => Ok(split),
    }
}

fn create(name: &str, appends: bool) -> Result<File> {
    let mut options = OpenOptions::new();
    options.create(true).write(true).append(appends).truncate(!appends);
    options.open(words::expand_tilde(name)).map_err(|error| Error::file(name, &error))
}

fn memory(session: &mut Session, text: &str, appends: bool) -> Result {
    let (name, rest) = take_file(text)?;
    let (start, end) = match words::split_first(rest) {
        ("", _) => bail!("Missing start address."),
        (_, "") => bail!("Missing stop address."),
        (start, end) => (
            session.evaluate_address(start)?.resolve_generic(),
            session.evaluate_address(end)?.resolve_generic(),
        ),
    };
    if end.space != start.space {
        bail!("The two addresses are in different address spaces.");
    } else if end.offset <= start.offset {
        bail!("Invalid memory address range (start >= end).");
    }
    // A mistaken address must not empty the file.
    for edge in [start, end.wrapping_add(u64::MAX)] {
        session.engine.read_memory(edge, &mut [0])?;
    }
    let mut file = create(name, appends)?;
    for offset in (start.offset..end.offset).step_by(CHUNK as usize) {
        session.check_interrupt()?;
        let mut bytes = vec![0; CHUNK.min(end.offset - offset) as usize];
        session.engine.read_memory(Address::new(start.space, offset), &mut bytes)?;
        file.write_all(&bytes).map_err(|error| Error::file(name, &error))?;
    }
    Ok(())
}

fn value(session: &mut Session, text: &str, appends: bool) -> Result {
    let (name, expression) = take_file(text)?;
    if expression.is_empty() {
        bail!("No value to {}.", if appends { "append" } else { "dump" });
    }
    let value = session.engine.evaluate(expression)?;
    let cx = &mut session.engine.context();
    let value = value.follow_reference(cx)?;
    let bytes = value.bytes(cx)?;
    create(name, appends)?.write_all(bytes).map_err(|error| Error::file(name, &error))
}

fn restore(session: &mut Session, text: &str) -> Result {
    let (name, rest) = take_file(text)?;
    let arguments: Vec<_> = rest.split_whitespace().collect();
    let ["binary", target, limits @ ..] = &arguments[..] else {
        bail!("Usage: restore FILE binary ADDRESS [START [END]]")
    };
    let target = session.evaluate_address(target)?;
    let failed = |error| Error::file(name, &error);
    let mut file = File::open(words::expand_tilde(name)).map_err(failed)?;
    let length = file.metadata().map_err(failed)?.len();
    let mut limit = |index: usize, default| match limits.get(index) {
        Some(text) => session.evaluate_integer(text).map(i64::cast_unsigned),
        None => Ok(default),
    };
    let (start, end) = (limit(0, 0)?, limit(1, length)?.min(length));
    if start >= length {
        bail!("Start address is greater than length of binary file {name}.");
    } else if start >= end {
        bail!("Start must be less than end.");
    }
    let [first, last] = [start, end].map(|offset| target.wrapping_add(offset));
    outln!(session, "Restoring binary file {name} into memory ({first} to {last})");
    file.seek(SeekFrom::Start(start)).map_err(failed)?;
    for offset in (start..end).step_by(CHUNK as usize) {
        session.check_interrupt()?;
        let mut bytes = vec![0; CHUNK.min(end - offset) as usize];
        file.read_exact(&mut bytes).map_err(failed)?;
        session.engine.write_memory(target.wrapping_add(offset), &bytes)?;
    }
    Ok(())
}
