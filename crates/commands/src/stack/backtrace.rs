//! `backtrace`, and the settings that limit it.

use engine::{Backtrace, Focus};

use super::{Show, command, print_frame};
use crate::{
    Class, Command, Dashed, Options, Result, Session, Setting, Shell, complete, data, outln, words,
};

const OPTIONS: [Dashed; 8] = [
    Dashed::Flag("full"),
    // Stacks end at the entry point, and no frame is filtered, so these three change nothing.
    Dashed::Switch("past-entry"),
    Dashed::Flag("no-filters"),
    Dashed::Flag("hide"),
    Dashed::Switch("past-main"),
    Dashed::Switch("raw-frame-arguments"),
    Dashed::Valued("frame-arguments"),
    Dashed::Valued("frame-info"),
];

/// The options that change a setting for one command, each named after its last word.
const SETTINGS: [&str; 4] = [
    "backtrace past-main",
    "print raw-frame-arguments",
    "print frame-arguments",
    "print frame-info",
];

pub(super) fn register(shell: &Shell) {
    shell.add(
        command(
            "backtrace",
            backtrace,
            "List the calls that led to here, innermost first.\n\
             Usage: backtrace [OPTION]... [COUNT | -COUNT]\n\
             COUNT keeps the innermost frames and -COUNT the outermost. -full adds local\n\
             variables. -past-main, -frame-arguments, -raw-frame-arguments and -frame-info\n\
             change the settings of those names for this command.",
        )
        .aliases(&["bt", "where", "info stack", "info s"])
        .completer(|session, text| {
            Options::complete(session, &OPTIONS, text, complete::expression)
        }),
    );
    shell.add(Command::prefix("set backtrace", Class::Stack, "Set how far backtraces go."));
    shell.add_setting(
        Setting::boolean("backtrace past-main", false, "whether backtraces go on past \"main\".")
            .shows("Whether backtraces should continue past \"main\" is {}.")
            .on_change(|session, value| {
                session.engine.settings.backtrace_past_main = value.is_on();
                Ok(())
            }),
    );
    shell.add_setting(
        Setting::limit("backtrace limit", 0, "the most frames that a stack is taken to have.")
            .shows("An upper bound on the number of backtrace levels is {}.")
            .on_change(|session, value| {
                session.engine.settings.backtrace_limit = value.limit();
                Ok(())
            }),
    );
}

/// Does `work` with the settings that `options` name.
pub(super) fn with_options(
    session: &mut Session,
    options: &Options,
    work: &dyn Fn(&mut Session) -> Result,
) -> Result {
    fn nest(
        session: &mut Session,
        changes: &[(&str, &str)],
        work: &dyn Fn(&mut Session) -> Result,
    ) -> Result {
        match changes {
            [] => work(session),
            [(name, value), rest @ ..] => {
                session.with_setting(name, value, |session| nest(session, rest, work))
            }
        }
    }
    let change = |name: &'static str| Some((name, options.value(words::split_first(name).1)?));
    nest(session, &SETTINGS.into_iter().filter_map(change).collect::<Vec<_>>(), work)
}

/// The selected lane's innermost frame.
pub(super) fn innermost(session: &mut Session) -> Result<Focus> {
    Ok(session.engine.selection().ok_or(engine::Error::NoStack)?.at_level(0))
}

/// The innermost `count` frames, or if it is negative the outermost.
pub(super) fn frames(session: &mut Session, count: Option<i64>) -> Result<Backtrace> {
    let focus = innermost(session)?;
    let limit = count.and_then(|count| usize::try_from(count).ok()).unwrap_or(usize::MAX);
    let mut backtrace = session.engine.backtrace(focus, limit)?;
    if let Some(count @ ..0) = count {
        let kept = usize::try_from(count.unsigned_abs()).unwrap_or(usize::MAX);
        backtrace.frames.drain(..backtrace.frames.len().saturating_sub(kept));
    }
    Ok(backtrace)
}

fn backtrace(session: &mut Session, arguments: &str) -> Result {
    let (options, rest) = Options::take(&OPTIONS, arguments)?;
    let mut full = options.is_on("full");
    // The flags may also be written without their dashes, before or after the count.
    let count = rest.split_whitespace().filter(|word| {
        full |= words::abbreviates(word, "full");
        !["full", "no-filters", "hide"].iter().any(|flag| words::abbreviates(word, flag))
    });
    let count = count.collect::<Vec<_>>().join(" ");
    let count = if count.is_empty() { None } else { Some(session.evaluate_integer(&count)?) };
    with_options(session, &options, &|session| {
        let backtrace = frames(session, count)?;
        for frame in &backtrace.frames {
            print_frame(session, frame, Show::Numbered)?;
            if full {
                data::print_locals(session, frame.focus, 8)?;
            }
        }
        if backtrace.more && session.is_interactive() {
            outln!(session, "(More stack frames follow...)");
        }
        backtrace.failure.inspect(|failure| outln!(session, "Backtrace stopped: {failure}"));
        Ok(())
    })
}
