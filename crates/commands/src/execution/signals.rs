//! What happens when the program gets a signal.

use engine::SignalPolicy;
use machine::Signal;

use super::command;
use crate::{Class, Command, Completions, Result, Session, Shell, bail, outln, words};

type Action = fn(&mut SignalPolicy);

/// Each with the length of its shortest abbreviation.
const ACTIONS: [(&str, usize, Action); 8] = [
    ("stop", 1, |policy| (policy.stop, policy.print) = (true, true)),
    ("ignore", 1, |policy| policy.pass = false),
    ("print", 2, |policy| policy.print = true),
    ("pass", 2, |policy| policy.pass = true),
    ("nostop", 3, |policy| policy.stop = false),
    ("noignore", 3, |policy| policy.pass = true),
    ("noprint", 4, |policy| (policy.stop, policy.print) = (false, false)),
    ("nopass", 4, |policy| policy.pass = false),
];

pub(super) fn register(shell: &Shell) {
    let help = "Say what happens when the program gets a signal.\nUsage: handle SIGNAL... [ACTION...]\n\
                SIGNAL is a name, a number from 1 to 15, a range such as 2-6, or \"all\", which leaves\n\
                out SIGINT and SIGTRAP. The actions are stop, print and pass (to the program), each\n\
                also with \"no\" in front. Stopping implies printing.";
    shell.add(command("handle", handle, help).completer(|_, text| {
        let actions = ACTIONS.iter().map(|(name, ..)| name.to_string()).chain(["all".into()]);
        Completions::last_word(text, Signal::all().map(|signal| signal.to_string()).chain(actions))
    }));
    let help = "Show what happens when the program gets a signal.\nUsage: info signals [SIGNAL]";
    shell.add(
        Command::new("info signals", Class::Status, info_signals, help)
            .aliases(&["info handle"])
            .completer(complete),
    );
    let help = "Choose the signal that the current thread gets when it goes on.\n\
                Usage: queue-signal SIGNAL\n0 means none.";
    shell.add(command("queue-signal", queue_signal, help).completer(complete));
}

pub(super) fn complete(_: &mut Session, text: &str) -> Completions {
    Completions::last_word(text, Signal::all().map(|signal| signal.to_string()))
}

/// Only these numbers mean the same on every system.
pub(crate) fn numbered(number: i64) -> Result<Signal> {
    match number {
        1..=15 => Ok(Signal(number as i32)),
        _ => bail!(
            "Only signals 1-15 are valid as numeric signals.\n\
             Use \"info signals\" for a list of symbolic signals."
        ),
    }
}

/// A name or an expression. 0 gives `None`.
pub(super) fn parse_one(session: &mut Session, text: &str) -> Result<Option<Signal>> {
    if text.is_empty() {
        bail!("Argument required (signal number).");
    }
    match Signal::from_name(text) {
        Some(signal) => Ok(Some(signal)),
        None => {
            Some(session.evaluate_integer(text)?).filter(|&it| it != 0).map(numbered).transpose()
        }
    }
}

fn parse_range(word: &str) -> Result<Vec<Signal>> {
    if let Some(signal) = Signal::from_name(word) {
        return Ok(vec![signal]);
    }
    let (first, last) = word.split_once('-').unwrap_or((word, word));
    let (Ok(first), Ok(last)) = (first.parse::<i64>(), last.parse::<i64>()) else {
        bail!("Unrecognized or ambiguous flag word: \"{word}\".");
    };
    (first.min(last)..=first.max(last)).map(numbered).collect()
}

fn is_ours(signal: Signal) -> bool {
    signal == Signal::INT || signal == Signal::TRAP
}

fn handle(session: &mut Session, arguments: &str) -> Result {
    if arguments.is_empty() {
        bail!("Argument required (signal to handle).");
    }
    let (mut chosen, mut actions) = (std::collections::BTreeSet::new(), Vec::new());
    for word in arguments.split_whitespace() {
        let action =
            ACTIONS.iter().find(|(name, least, _)| word.len() >= *least && name.starts_with(word));
        if let Some((_, _, action)) = action {
            actions.push(action);
        } else if words::abbreviates(word, "all") {
            chosen.extend(Signal::all().filter(|&signal| !is_ours(signal)));
        } else {
            for signal in parse_range(word)? {
                let question = format!(
                    "{signal} is used by the debugger.\nAre you sure you want to change it?"
                );
                if !is_ours(signal) || session.query(&question)? {
                    chosen.insert(signal);
                } else {
                    outln!(session, "Not confirmed, unchanged.");
                }
            }
        }
    }
    for &signal in &chosen {
        let mut policy = session.engine.settings.signal_policy(signal);
        actions.iter().for_each(|action| action(&mut policy));
        session.engine.settings.set_signal_policy(signal, policy);
    }
    if session.is_interactive() && !chosen.is_empty() {
        print_table(session, "", chosen);
    }
    Ok(())
}

fn print_table(session: &Session, gap: &str, signals: impl IntoIterator<Item = Signal>) {
    outln!(session, "Signal        Stop\tPrint\tPass to program\tDescription{gap}");
    for signal in signals {
        let SignalPolicy { stop, print, pass } = session.engine.settings.signal_policy(signal);
        let [stop, print, pass] = [stop, print, pass].map(|is_on| if is_on { "Yes" } else { "No" });
        outln!(session, "{signal:<13} {stop}\t{print}\t{pass}\t\t{}", signal.description());
    }
}

fn info_signals(session: &mut Session, name: &str) -> Result {
    if name.is_empty() {
        print_table(session, "\n", Signal::all());
        outln!(session, "\nUse the \"handle\" command to change these tables.");
    } else {
        let signal = parse_one(session, name)?.map_or_else(|| numbered(0), Ok)?;
        print_table(session, "", [signal]);
    }
    Ok(())
}

fn queue_signal(session: &mut Session, name: &str) -> Result {
    super::require_process(session)?;
    let signal = parse_one(session, name)?;
    if signal.is_some_and(|signal| !session.engine.settings.signal_policy(signal).pass) {
        bail!("Signal handling set to not pass this signal to the program.");
    }
    Ok(session.engine.queue_signal(signal)?)
}
