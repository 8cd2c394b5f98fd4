//! Functions and files that `step` does not enter.

use std::collections::BTreeMap;

use engine::Skip;

use crate::{
    Class, Command, Completions, NumberList, Result, Session, Shell, Table, bail, complete, outln,
    words,
};

#[derive(Default)]
struct Skips {
    entries: BTreeMap<u64, Entry>,
    last_number: u64,
}

#[derive(Clone, Default)]
struct Entry {
    file: Option<Pattern>,
    function: Option<Pattern>,
    is_disabled: bool,
}

#[derive(Clone)]
struct Pattern {
    text: String,
    /// A glob for files, and a regular expression for functions.
    is_general: bool,
}

impl Entry {
    fn compile(&self) -> Result<Skip> {
        let file = self.file.as_ref().map(|Pattern { text, is_general }| {
            let literal = regex::escape(text);
            let wild = || literal.replace(r"\*", ".*").replace(r"\?", ".");
            words::regex(&format!("(^|/){}$", if *is_general { wild() } else { literal.clone() }))
        });
        let function =
            self.function.as_ref().map(|Pattern { text, is_general }| match is_general {
                true => words::regex(text),
                false => words::regex(&format!(r"^{}($|\()", regex::escape(text))),
            });
        Ok(Skip { file: file.transpose()?, function: function.transpose()? })
    }
}

pub(super) fn register(shell: &Shell) {
    let add =
        |name, handler: fn(&mut Session, &str) -> Result, help| {
            shell.add(Command::new(name, Class::Breakpoints, handler, help).completer(
                if help.contains("NUMBER") { complete_number } else { complete::location },
            ));
        };
    add(
        "skip",
        skip,
        "Make \"step\" pass over some functions.\n\
         Usage: skip [FUNCTION]\n       skip [-file FILE | -gfile GLOB] [-function NAME | -rfunction REGEXP]\n\
         \"skip -gfile hip/*\" keeps steps out of HIP's headers.",
    );
    add(
        "skip function",
        skip_function,
        "Make \"step\" pass over a function.\nUsage: skip function [NAME]",
    );
    add(
        "skip file",
        skip_file,
        "Make \"step\" pass over a file's functions.\nUsage: skip file [FILE]",
    );
    add(
        "skip delete",
        |session, list| change(session, list, |_| false),
        "Delete skips.\nUsage: skip delete [NUMBER...]",
    );
    add(
        "skip enable",
        |session, list| set_disabled(session, list, false),
        "Enable skips.\nUsage: skip enable [NUMBER...]",
    );
    add(
        "skip disable",
        |session, list| set_disabled(session, list, true),
        "Disable skips.\nUsage: skip disable [NUMBER...]",
    );
    shell.add(Command::new(
        "info skip",
        Class::Status,
        info_skip,
        "List what \"step\" passes over.\nUsage: info skip [NUMBER...]",
    ));
}

fn complete_number(session: &mut Session, text: &str) -> Completions {
    let skips = session.shell.state::<Skips>();
    Completions::last_word(text, skips.borrow().entries.keys().map(u64::to_string))
}

fn skip(session: &mut Session, arguments: &str) -> Result {
    if !arguments.starts_with('-') {
        return skip_function(session, arguments);
    }
    let (mut entry, mut words) = (Entry::default(), words::split_quoted(arguments).into_iter());
    while let Some(option) = words.next() {
        let (slot, is_general) = match option.as_str() {
            "-fi" | "-file" => (&mut entry.file, false),
            "-gfi" | "-gfile" => (&mut entry.file, true),
            "-fu" | "-function" => (&mut entry.function, false),
            "-rfu" | "-rfunction" => (&mut entry.function, true),
            _ if option.starts_with('-') => bail!("Invalid skip option: {option}"),
            _ => bail!("Invalid argument: {option}"),
        };
        let Some(text) = words.next() else { bail!("Missing value for {option} option.") };
        if slot.replace(Pattern { text, is_general }).is_some() {
            bail!("A skip has one file and one function at most.");
        }
    }
    add(session, entry)
}

fn skip_function(session: &mut Session, name: &str) -> Result {
    let current = || session.engine.selected_frame().ok()?.name;
    let Some(text) = (!name.is_empty()).then(|| name.into()).or_else(current) else {
        bail!("No default function now.");
    };
    add(session, Entry { function: Some(Pattern { text, is_general: false }), ..Entry::default() })
}

fn skip_file(session: &mut Session, name: &str) -> Result {
    let current =
        || Some(session.engine.selected_frame().ok()?.source?.file.path().display().to_string());
    let Some(text) = (!name.is_empty()).then(|| name.into()).or_else(current) else {
        bail!("No default file now.");
    };
    add(session, Entry { file: Some(Pattern { text, is_general: false }), ..Entry::default() })
}

fn add(session: &mut Session, entry: Entry) -> Result {
    session.engine.settings.skips.push(entry.compile()?);
    let name = |noun: &str, it: &Pattern| {
        format!("{noun}{} {}", if it.is_general { "(s)" } else { "" }, it.text)
    };
    let subject = match (&entry.function, &entry.file) {
        (Some(function), Some(file)) => {
            format!("{} in {}", name("Function", function), name("file", file))
        }
        (function, file) => {
            let function = function.iter().map(|it| name("Function", it));
            function.chain(file.iter().map(|it| name("File", it))).collect()
        }
    };
    outln!(session, "{subject} will be skipped when stepping.");
    let state = session.shell.state::<Skips>();
    let skips = &mut *state.borrow_mut();
    skips.last_number += 1;
    skips.entries.insert(skips.last_number, entry);
    Ok(())
}

fn chosen(session: &mut Session, list: &str) -> Result<Vec<(u64, Entry)>> {
    let wanted = NumberList::parse(session, list)?;
    let entries = session.shell.state::<Skips>().borrow().entries.clone().into_iter();
    Ok(entries.filter(|(number, _)| list.is_empty() || wanted.contains(*number)).collect())
}

fn set_disabled(session: &mut Session, list: &str, is_disabled: bool) -> Result {
    change(session, list, |entry| {
        entry.is_disabled = is_disabled;
        true
    })
}

/// `edit` says whether the entry stays.
fn change(session: &mut Session, list: &str, edit: impl Fn(&mut Entry) -> bool) -> Result {
    let chosen = chosen(session, list)?;
    if chosen.is_empty() && !list.is_empty() {
        bail!("No skiplist entries found with number {list}.");
    }
    let state = session.shell.state::<Skips>();
    let entries = &mut state.borrow_mut().entries;
    entries.retain(|number, entry| chosen.iter().all(|(it, _)| it != number) || edit(entry));
    let enabled = entries.values().filter(|entry| !entry.is_disabled);
    session.engine.settings.skips = enabled.map(Entry::compile).collect::<Result<_>>()?;
    Ok(())
}

fn info_skip(session: &mut Session, list: &str) -> Result {
    let columns = [("Num", 5), ("Enb", 3), ("Glob", 4), ("File", 20), ("RE", 2), ("Function", 0)];
    let mut table = Table::new(&columns);
    let flag = |is_on: bool| if is_on { "y" } else { "n" }.to_owned();
    for (number, entry) in chosen(session, list)? {
        let mut cells = vec![number.to_string(), flag(!entry.is_disabled)];
        for pattern in [entry.file, entry.function] {
            cells.push(flag(pattern.as_ref().is_some_and(|it| it.is_general)));
            cells.push(pattern.map_or("<none>".into(), |it| it.text));
        }
        table.row(cells);
    }
    match (table.is_empty(), list) {
        (true, "") => outln!(session, "Not skipping any files or functions."),
        (true, _) => outln!(session, "No skiplist entries found with number {list}."),
        (false, _) => session.write(&table.render()),
    }
    Ok(())
}
