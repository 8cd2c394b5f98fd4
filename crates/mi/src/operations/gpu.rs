//! Agents, queues, dispatches and lanes.

use commands::gpu::{
    address_spaces, agent_target_id, dispatch_target_id, extent, fence, queue_target_id,
};
use commands::threads::state_letter;
use commands::{NumberList, Result, bail};
use engine::LaneState;
use machine::gpu::Dispatch;

use super::{Call, Operation, operation};
use crate::describe;
use crate::record::{Fields, code_address, field, list};

pub const OPERATIONS: &[Operation] = &[
    operation("agent-info", agents),
    operation("queue-info", queues),
    operation("dispatch-info", dispatches),
    operation("lane-info", lanes),
];

/// The rows that the request's id list asks for, and without a list, the selected wave's.
fn table(
    call: &mut Call,
    [one, many]: [&str; 2],
    rows: impl Iterator<Item = (u64, Fields)>,
    id_of: fn(&Dispatch) -> u64,
) -> Result<Fields> {
    let ids = call.request.arguments()?.words.join(" ");
    let wanted = NumberList::parse_ids(call.session, &ids)?;
    let rows = rows.filter(|(id, _)| wanted.contains(*id));
    let rows = list(rows.map(|(id, row)| field("id", format_args!("1.{id}")).and(row).tuple()));
    let selection = call.session.engine.selection().filter(|_| ids.is_empty());
    let thread = selection.and_then(|focus| call.session.engine.thread(focus.thread).ok());
    let current = thread.and_then(|thread| thread.dispatch().map(id_of));
    Ok(rows.into_field(many).optional(&format!("current-{one}-id"), current))
}

fn agents(call: &mut Call) -> Result<Fields> {
    let rows = call.session.engine.agents()?.into_iter().map(|agent| {
        let row = field("state", "A")
            .text("target-id", agent_target_id(&agent))
            .text("architecture", &agent.chip)
            .text("name", &agent.name)
            .text("cores", agent.simds)
            .text("threads", agent.max_waves)
            .text("location", &agent.pci_location);
        (agent.id.0, row)
    });
    table(call, ["agent", "agents"], rows, |dispatch| dispatch.agent.0)
}

fn queues(call: &mut Call) -> Result<Fields> {
    let rows = call.session.engine.queues()?.into_iter().map(|queue| {
        let row = field("target-id", queue_target_id(&queue))
            .text("type", "HSA")
            .text("read", queue.read_index)
            .text("write", queue.write_index)
            .text("size", queue.ring_bytes)
            .text("addr", code_address(queue.ring_address));
        (queue.id.0, row)
    });
    table(call, ["queue", "queues"], rows, |dispatch| dispatch.queue.0)
}

fn dispatches(call: &mut Call) -> Result<Fields> {
    let rows = call.session.engine.dispatches()?.into_iter().map(|dispatch| {
        let row = field("target-id", dispatch_target_id(&dispatch))
            .text("grid", extent(&dispatch, dispatch.grid))
            .text("workgroup", extent(&dispatch, dispatch.group))
            .text("fence", fence(&dispatch))
            .text("address-spaces", address_spaces(&dispatch))
            .text("kernel-desc", code_address(dispatch.descriptor))
            .text("kernel-args", code_address(dispatch.kernarg))
            .text("completion", code_address(dispatch.completion_signal))
            .text("kernel-function", code_address(dispatch.entry));
        (dispatch.id.0, row)
    });
    table(call, ["dispatch", "dispatches"], rows, |dispatch| dispatch.id.0)
}

fn lanes(call: &mut Call) -> Result<Fields> {
    let wanted = match &call.request.arguments()?.words[..] {
        [] => None,
        [numbers] => Some(NumberList::parse(call.session, numbers)?),
        _ => bail!("Invalid MI command"),
    };
    let focus = call.session.engine.focus()?;
    let thread = call.session.engine.thread(focus.thread)?;
    let lanes = (0u32..).zip(call.session.engine.lanes(thread.id)?);
    let lanes =
        lanes.filter(|&(lane, _)| wanted.as_ref().is_none_or(|it| it.contains(lane.into())));
    let rows = lanes.map(|(lane, state)| {
        let row = field("id", lane)
            .text("state", state_letter(state))
            .text("target-id", thread.lane_target_id(lane));
        match state {
            LaneState::Active => {
                row.and(describe::current_frame(call.session, thread.focus().in_lane(lane)))
            }
            _ => row,
        }
        .tuple()
    });
    Ok(list(rows).into_field("lanes"))
}
