//! The stack as a script's frame filters would have it shown.

use engine::{Focus, Frame};

use super::frame_line::{join_arguments, shows_address};
use crate::data::{self, Variable};
use crate::{Result, Session, Shell, Style, outln, source};

/// A frame, and what to show in place of its own facts. What is `None` is left out.
pub struct Decorated {
    pub frame: Frame,
    pub function: Option<String>,
    pub address: Option<u64>,
    pub file: Option<String>,
    pub line: Option<i64>,
    pub arguments: Vec<Variable>,
    pub locals: Vec<Variable>,
    /// The frames that are folded under it.
    pub elided: Vec<Decorated>,
}

/// Which of the filtered frames are wanted, and with which variables.
#[derive(Clone, Copy, Default)]
pub struct Selection {
    /// If negative, it counts from the outermost frame.
    pub skip: i64,
    pub count: Option<u64>,
    pub arguments: bool,
    pub locals: bool,
}

type Filter = fn(&mut Session, Focus, Selection) -> Result<Option<Vec<Decorated>>>;

#[derive(Default)]
struct Installed(Option<Filter>);

pub fn set_frame_filter(shell: &Shell, filter: Filter) {
    shell.state().replace(Installed(Some(filter)));
}

/// The frames from `first` outwards, or `None` if no filter is enabled or one has failed.
pub fn filtered_frames(
    session: &mut Session,
    first: Focus,
    wanted: Selection,
) -> Result<Option<Vec<Decorated>>> {
    let filter = session.shell.state::<Installed>().borrow().0;
    filter.map_or(Ok(None), |filter| filter(session, first, wanted))
}

/// Prints them as `backtrace` does, `depth` levels in.
pub(super) fn print(
    session: &mut Session,
    frames: &[Decorated],
    hides_elided: bool,
    depth: usize,
) -> Result {
    let mut previous = None;
    for one in frames {
        session.check_interrupt()?;
        let level = one.frame.focus.level;
        // A filter can make several frames out of one.
        let is_new = previous.replace(level) != Some(level);
        let number = if is_new { format!("#{level}") } else { String::new() };
        let style = session.shell.text("print frame-info");
        if style != "source-line" {
            outln!(session, "{}{number:<3} {}", "    ".repeat(depth), describe(session, one));
        }
        if let Some(position) = one.frame.source.as_ref().filter(|_| style.starts_with("source")) {
            source::print_frame_line(session, position, "");
        }
        data::print_variables(session, &one.frame, &one.locals, 8 + 8 * depth)?;
        if !hides_elided {
            print(session, &one.elided, hides_elided, depth + 1)?;
        }
    }
    Ok(())
}

fn describe(session: &mut Session, one: &Decorated) -> String {
    let mut text = String::new();
    if let Some(address) = one.address.filter(|_| shows_address(session, &one.frame)) {
        text += &(session.styled(Style::Address, format_args!("{address:#018x}")) + " in ");
    }
    text += &session.styled(Style::Function, one.function.as_deref().unwrap_or_default());
    let arguments = data::argument_texts(session, &one.frame, &one.arguments);
    text += &format!(" ({})", join_arguments(session, &arguments));
    if session.shell.text("print frame-info") != "short-location" {
        text.extend(one.file.iter().map(|it| format!(" at {}", session.styled(Style::File, it))));
        text.extend(one.line.map(|line| format!(":{line}")));
    }
    text
}
