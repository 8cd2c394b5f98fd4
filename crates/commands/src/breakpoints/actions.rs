//! What the user has asked to happen at a stop: `hook-stop` and breakpoints' commands.

use std::collections::VecDeque;
use std::rc::Rc;

use engine::{Event, Focus, HitDetail};

use crate::{Result, Session};

#[derive(Default)]
struct Actions {
    /// The commands of breakpoints that were hit, and where.
    due: VecDeque<(Focus, Rc<[String]>)>,
    running: bool,
    /// How often the program has been resumed.
    resumptions: u64,
}

/// Does what comes before the listeners hear an event, and returns whether it is still news.
pub(crate) fn prepare_for(session: &mut Session, event: &Event) -> bool {
    let state = session.shell.state::<Actions>();
    match event {
        Event::Running(resumed) => {
            let mut state = state.borrow_mut();
            state.resumptions += 1;
            state.due.retain(|(focus, _)| resumed.is_some_and(|thread| thread != focus.thread));
        }
        Event::Stopped(stop) => {
            let (resumptions, was_live) = (state.borrow().resumptions, session.engine.is_live());
            if let Err(error) = session.run_hook("hook", "stop") {
                session.report(format_args!("Error while running hook_stop:\n{error}"));
            }
            let mut state = state.borrow_mut();
            if state.resumptions != resumptions || was_live && !session.engine.is_live() {
                return false;
            }
            let hits =
                stop.hits().iter().filter(|hit| !matches!(hit.detail, HitDetail::OutOfScope));
            let lists = hits.map(|hit| &hit.breakpoint.options.commands[..]);
            let lists = lists.filter(|commands| !commands.is_empty());
            state.due.extend(lists.map(|commands| (stop.focus(), commands.into())));
        }
        _ => {}
    }
    true
}

impl Session<'_> {
    /// Runs the commands of the breakpoints that have been hit. A list ends at the first command
    /// that resumes the program, and those of the next stop follow in this same loop, so that
    /// `continue` can be used any number of times.
    pub fn run_breakpoint_commands(&mut self) -> Result {
        let state = self.shell.state::<Actions>();
        if std::mem::replace(&mut state.borrow_mut().running, true) {
            return Ok(());
        }
        let next = || state.borrow_mut().due.pop_front();
        let result = std::iter::from_fn(next).try_for_each(|(focus, lines)| {
            let resumptions = state.borrow().resumptions;
            let run = |session: &mut Session| {
                let has_resumed = || state.borrow().resumptions != resumptions;
                session.execute_lines(lines, 0, None, &has_resumed).map_err(|(_, error)| error)
            };
            let is_selected =
                self.engine.selection().is_none_or(|selected| selected.thread == focus.thread);
            if is_selected { run(self) } else { self.with_focus(focus, run) }
        });
        let mut state = state.borrow_mut();
        state.running = false;
        state.due.clear();
        result
    }
}
