//! `backtrace`, and the settings that limit it.

use engine::{Backtrace, Focus};

use super::{Selection, Show, command, filtered, filtered_frames, print_frame};
use crate::{
    Class, Command, Dashed, Options, Result, Session, Setting, Shell, complete, data, outln, words,
};

const OPTIONS: [Dashed; 8] = [
    Dashed::Flag("full"),
    // Stacks end at the entry point, so this changes nothing.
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
             change the settings of those names for this command. -no-filters bypasses\n\
             Python's frame filters, and -hide leaves out the frames that they fold away.",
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

fn mention_more(session: &Session, has_more: bool) {
    if has_more && session.is_interactive() {
        outln!(session, "(More stack frames follow...)");
    }
}

fn backtrace(session: &mut Session, arguments: &str) -> Result {
    let (options, rest) = Options::take(&OPTIONS, arguments)?;
    // The flags may also be written without their dashes, before or after the count.
    const FLAGS: [&str; 3] = ["full", "no-filters", "hide"];
    let [full, is_unfiltered, hides] = FLAGS.map(|flag| {
        options.is_on(flag) || rest.split_whitespace().any(|word| words::abbreviates(word, flag))
    });
    let is_flag = |word: &&str| FLAGS.iter().any(|flag| words::abbreviates(word, flag));
    let count = rest.split_whitespace().filter(|word| !is_flag(word)).collect::<Vec<_>>().join(" ");
    let count = if count.is_empty() { None } else { Some(session.evaluate_integer(&count)?) };
    with_options(session, &options, &|session| {
        let limit = count.and_then(|count| usize::try_from(count).ok());
        // One more tells whether more follow.
        let wanted = Selection {
            skip: count.unwrap_or(0).min(0),
            count: limit.map(|limit| limit as u64 + 1),
            arguments: true,
            locals: full,
        };
        let first = innermost(session)?;
        if !is_unfiltered && let Some(frames) = filtered_frames(session, first, wanted)? {
            let (shown, more) = frames.split_at(frames.len().min(limit.unwrap_or(usize::MAX)));
            filtered::print(session, shown, hides, 0)?;
            mention_more(session, !more.is_empty());
            return Ok(());
        }
        let backtrace = frames(session, count)?;
        for frame in &backtrace.frames {
            print_frame(session, frame, Show::Numbered)?;
            if full {
                data::print_locals(session, frame.focus, 8)?;
            }
        }
        mention_more(session, backtrace.more);
        backtrace.failure.inspect(|failure| outln!(session, "Backtrace stopped: {failure}"));
        Ok(())
    })
}
