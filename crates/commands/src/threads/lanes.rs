//! `info lanes` and `lane apply`.

use engine::{LaneState, Thread};

use super::{command, frame_cell, marker, selected};
use crate::shell::apply::{Application, FLAGS, FLAGS_HELP, complete_application};
use crate::{Dashed, NumberList, Options, Result, Session, Shell, Table, bail, complete, outln};

const FILTERS: [Dashed; 3] =
    [Dashed::Flag("all"), Dashed::Flag("active"), Dashed::Flag("inactive")];

pub(super) fn register(shell: &Shell) {
    shell.add(
        command(
            "info lanes",
            info_lanes,
            "List the lanes of the selected wave.\n\
             Usage: info lanes [-all | -active | -inactive] [NUMBER]...\n\
             A lane is active (A), inactive (I) or running (R). Only -all shows the unused\n\
             ones (U), which lie beyond the work-group's last work-item.",
        )
        .completer(|session, text| Options::complete(session, &FILTERS, text, complete::nothing)),
    );
    let usage = format!("[-all | -active | -inactive] [-q] [-c | -s] COMMAND\n{FLAGS_HELP}");
    let help = format!(
        "Run a command in some lanes of the selected wave.\nUsage: lane apply NUMBER... {usage}"
    );
    shell.add(command("lane apply", apply_listed, &help).completer(complete_application));
    let help =
        format!("Run a command in every lane of the selected wave.\nUsage: lane apply all {usage}");
    shell.add(command("lane apply all", apply_all, &help).completer(complete_application));
}

/// The "State" column.
pub fn state_letter(state: LaneState) -> &'static str {
    match state {
        LaneState::Active => "A",
        LaneState::Inactive => "I",
        LaneState::Unused => "U",
        LaneState::Running => "R",
    }
}

fn is_wanted(options: &Options, state: LaneState) -> bool {
    match (options.is_on("active"), options.is_on("inactive")) {
        _ if options.is_on("all") => true,
        (false, false) => state != LaneState::Unused,
        (active, inactive) => {
            active && state == LaneState::Active || inactive && state == LaneState::Inactive
        }
    }
}

fn selected_lanes(session: &mut Session) -> Result<(Thread, Vec<LaneState>)> {
    let thread = selected(session).ok_or(engine::Error::NoThread)?;
    let lanes = session.engine.lanes(thread.id)?;
    Ok((thread, lanes))
}

fn info_lanes(session: &mut Session, arguments: &str) -> Result {
    let (options, list) = Options::take_strictly(&FILTERS, arguments)?;
    let numbers = NumberList::parse(session, list)?;
    let (thread, lanes) = selected_lanes(session)?;
    let is_running = lanes.contains(&LaneState::Running);
    let mut table =
        Table::new(&[("", 1), ("Id", 4), ("State", 5), ("Target Id", 17), ("Frame ", 0)]);
    for (&state, lane) in lanes.iter().zip(0u32..) {
        if !is_wanted(&options, state) || !numbers.is_empty() && !numbers.contains(lane.into()) {
            continue;
        }
        let frame = match state {
            _ if is_running => "(running)".into(),
            LaneState::Inactive => "(inactive)".into(),
            LaneState::Unused => "(unused)".into(),
            LaneState::Active | LaneState::Running => {
                frame_cell(session, thread.focus().in_lane(lane))?
            }
        };
        let state = state_letter(state).into();
        table.row(vec![
            marker(lane == thread.lane),
            lane.to_string(),
            state,
            thread.lane_target_id(lane),
            frame,
        ]);
    }
    match (table.is_empty(), list) {
        (true, "") => outln!(session, "No lanes."),
        (true, _) => outln!(session, "No lanes match '{list}'."),
        (false, _) => session.write(&table.render()),
    }
    Ok(())
}

fn apply_all(session: &mut Session, text: &str) -> Result {
    apply(session, None, text, "Please specify a command at the end of 'lane apply all'")
}

fn apply_listed(session: &mut Session, text: &str) -> Result {
    let (list, rest) = NumberList::take(session, text)?;
    if list.is_empty() {
        bail!("Please specify a lane ID list");
    }
    apply(
        session,
        Some(list.numbers()?),
        rest,
        "Please specify a command following the lane ID list",
    )
}

fn apply(session: &mut Session, numbers: Option<Vec<u32>>, text: &str, missing: &str) -> Result {
    let (options, line) = Options::take(&[FILTERS, FLAGS].concat(), text)?;
    let application = Application::new("lane apply", &options, line, missing)?;
    let (thread, lanes) = selected_lanes(session)?;
    for lane in numbers.unwrap_or_else(|| (0..).take(lanes.len()).collect()) {
        match lanes.get(lane as usize) {
            None => session.warn(format_args!("Lane {lane} does not exist on this thread.")),
            Some(&state) if !is_wanted(&options, state) => {}
            Some(_) => application.run(session, thread.focus().in_lane(lane), &|session| {
                outln!(session, "\nLane {lane} ({}):", thread.lane_target_id(lane));
                Ok(())
            })?,
        }
    }
    Ok(())
}
