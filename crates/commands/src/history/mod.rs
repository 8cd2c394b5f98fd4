//! Commands about the GPU's past. Those that run backwards are with their twins in `execution`.

mod origin;
mod size;

use std::path::Path;

use crate::{
    Class, Command, Result, Session, Setting, SettingValue, Shell, bail, complete, outln, words,
};

pub(crate) fn register(shell: &Shell) {
    origin::register(shell);
    let help = "how much memory the GPU's history may take.\n\
                It is a number of bytes, which may end in K, M or G. 0 turns history off.\n\
                Past it, checkpoints thin out, and then the oldest history is dropped.";
    let default = size::text(engine::Settings::DEFAULT_HISTORY_BUDGET);
    shell.add_setting(
        Setting::text("history-budget", &default, help).shows_with(show_budget).on_change(
            |session, value| {
                Ok(session.engine.set_history_budget(size::parse(&value.to_string())?)?)
            },
        ),
    );
    let help = "Show how far back the GPU's history reaches, and where in it the GPU is.";
    shell.add(Command::new("info history", Class::Status, info, help).aliases(&["info record"]));
    let help = "Check that the GPU can go back.\n\
                It records each dispatch by itself, so there is no need for this command.";
    shell.add(Command::new("record", Class::Obscure, record, help).aliases(&["rec"]));
    let help = "Show the GPU as it was at another moment.\nUsage: record goto begin | end | MOMENT\n\
                \"info history\" shows the current moment. No breakpoint stops the journey.";
    shell.add(Command::new("record goto", Class::Obscure, go_to, help).no_repeat());
    let help = "Go back from a race to its earlier access, and select the lane that made it.\n\
                Use it when \"set check on\" has stopped at a race. \"record goto end\" comes back.";
    let go = |session: &mut Session, _: &str| Ok(session.engine.go_to_other_access()?);
    shell.add(Command::new("goto-race", Class::Gpu, go, help).no_repeat());
    let help = "Save the current dispatch, from its start, as a launch file.\n\
                Usage: save dispatch FOLDER\n\
                FOLDER must not exist. It gets the code, the GPU's memory and the order in which the\n\
                waves ran, so that someone with only wavedbg can debug or check the dispatch.\n\
                On a physical GPU, stop first with \"catch dispatch\".";
    shell.add(
        Command::new("save dispatch", Class::Gpu, save, help)
            .completer(complete::filename)
            .no_repeat(),
    );
}

fn show_budget(session: &mut Session, _: &SettingValue) -> String {
    match session.engine.settings.history_budget {
        0 => "History is off.".into(),
        bytes => format!("History may take {}.", size::text(bytes)),
    }
}

fn info(session: &mut Session, _: &str) -> Result {
    let span = session.engine.history_span()?;
    let start = if span.dropped { "after the dispatch began" } else { "where the dispatch began" };
    outln!(
        session,
        "History reaches back {} instructions: from the present, moment {}, to moment {}, {start}.",
        span.present - span.start,
        span.present,
        span.start
    );
    match span.present - span.now {
        0 => outln!(session, "The GPU is at moment {}, the present.", span.now),
        ago => outln!(session, "The GPU is at moment {}, {ago} before the present.", span.now),
    }
    let budget = size::text(session.engine.settings.history_budget);
    outln!(session, "History takes {} of its budget of {budget}.", size::text(span.bytes));
    Ok(())
}

fn record(session: &mut Session, method: &str) -> Result {
    if !method.is_empty() && !words::abbreviates(method, "full") {
        bail!("Undefined record command: \"{method}\".  Try \"help record\".");
    }
    session.engine.history_span()?;
    outln!(session, "The GPU records each dispatch by itself.");
    Ok(())
}

fn go_to(session: &mut Session, place: &str) -> Result {
    let span = session.engine.history_span()?;
    let moment = match place {
        "" => bail!("Command requires an argument (begin, end or a moment)."),
        "begin" | "start" => span.start,
        "end" => span.present,
        _ => u64::try_from(session.evaluate_integer(place)?).unwrap_or(u64::MAX),
    };
    Ok(session.engine.go_to_moment(moment)?)
}

fn save(session: &mut Session, text: &str) -> Result {
    let folder = match &words::split_quoted(text)[..] {
        [] => bail!("Argument required (the folder to make)."),
        [folder] => words::expand_tilde(folder),
        _ => bail!("Give one folder, in quotes if its name has spaces."),
    };
    let file = session.engine.save_dispatch(Path::new(&folder))?;
    outln!(session, "Saved the dispatch. Debug it with: wavedbg {}", file.display());
    Ok(())
}
