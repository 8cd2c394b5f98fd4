//! Listing and searching agents, queues and dispatches.

use machine::gpu::Dispatch;

use super::names::{
    address_spaces, agent_target_id, dispatch_target_id, extent, fence, queue_target_id,
};
use crate::threads::{marker, selected};
use crate::{
    Class, Command, Dashed, NumberList, Options, Result, Session, Shell, Style, Table, bail, outln,
    words,
};

pub(super) fn register(shell: &Shell) {
    let add = |name, handler: fn(&mut Session, &str) -> Result, help| {
        shell.add(Command::new(name, Class::Gpu, handler, help))
    };
    add("info agents", info_agents, "List the GPUs.\nUsage: info agents [ID]...");
    add(
        "info queues",
        info_queues,
        "List the queues through which kernels are launched.\nUsage: info queues [ID]...",
    );
    add(
        "info dispatches",
        info_dispatches,
        "List the kernel launches that are running.\n\
         Usage: info dispatches [-full] [ID]...\n\
         The grid is counted in work-items. -full adds memory sizes and addresses.",
    );
    shell.add(Command::prefix("queue", Class::Gpu, "Commands on queues."));
    shell.add(Command::prefix("dispatch", Class::Gpu, "Commands on kernel launches."));
    add(
        "queue find",
        find_queues,
        "List the queues whose target id matches.\nUsage: queue find REGEX",
    );
    add(
        "dispatch find",
        find_dispatches,
        "List the dispatches whose target id or kernel matches.\nUsage: dispatch find REGEX",
    );
}

/// One row of a table, without its first two columns.
struct Row {
    id: u64,
    cells: Vec<String>,
}

/// Prints the rows that `list` names. `owner` gives the id that belongs to a wave's dispatch.
fn print_table(
    session: &mut Session,
    (plural, list): (&str, &str),
    columns: &[(&str, usize)],
    rows: Vec<Row>,
    owner: fn(&Dispatch) -> u64,
) -> Result {
    let ids = NumberList::parse_ids(session, list)?;
    let current = selected(session).and_then(|thread| thread.dispatch().map(owner));
    let mut table = Table::new(&[&[("", 1)], columns].concat());
    for Row { id, cells } in rows.into_iter().filter(|row| ids.contains(row.id)) {
        table.row([vec![marker(current == Some(id)), id.to_string()], cells].concat());
    }
    match (table.is_empty(), list) {
        (true, "") => outln!(session, "No {plural} are currently active."),
        (true, _) => outln!(session, "No active {plural} match '{list}'."),
        (false, _) => session.write(&table.render()),
    }
    Ok(())
}

fn info_agents(session: &mut Session, list: &str) -> Result {
    let headings =
        ["Id", "State", "Target Id", "Architecture", "Device Name", "Cores", "Threads", "Location"];
    let rows = session.engine.agents()?.into_iter().map(|agent| {
        let (target_id, cores, threads) =
            (agent_target_id(&agent), agent.simds.to_string(), agent.max_waves.to_string());
        Row {
            id: agent.id.0,
            cells: vec![
                "A".into(),
                target_id,
                agent.chip,
                agent.name,
                cores,
                threads,
                agent.pci_location,
            ],
        }
    });
    print_table(
        session,
        ("agents", list),
        &headings.map(|heading| (heading, 0)),
        rows.collect(),
        |dispatch| dispatch.agent.0,
    )
}

fn info_queues(session: &mut Session, list: &str) -> Result {
    let columns = [
        ("Id", 4),
        ("Target Id", 0),
        ("Type", 12),
        ("Read", 6),
        ("Write", 6),
        ("Size", 8),
        ("Address", 0),
    ];
    let rows = session.engine.queues()?.into_iter().map(|queue| {
        let [read, write, size] =
            [queue.read_index, queue.write_index, queue.ring_bytes].map(|n| n.to_string());
        let address = address(session, queue.ring_address);
        Row {
            id: queue.id.0,
            cells: vec![queue_target_id(&queue), "HSA".into(), read, write, size, address],
        }
    });
    let rows = rows.collect();
    print_table(session, ("queues", list), &columns, rows, |dispatch| dispatch.queue.0)
}

fn address(session: &Session, address: u64) -> String {
    session.styled(Style::Address, format_args!("{address:#018x}"))
}

fn kernel(session: &Session, dispatch: &Dispatch) -> String {
    session.engine.kernel_name(dispatch).unwrap_or_else(|| format!("{:#018x}", dispatch.entry))
}

fn info_dispatches(session: &mut Session, arguments: &str) -> Result {
    let (options, list) = Options::take_strictly(&[Dashed::Flag("full")], arguments)?;
    let mut columns =
        vec![("Id", 4), ("Target Id", 0), ("Grid", 0), ("Workgroup", 0), ("Fence", 7)];
    if options.is_on("full") {
        columns.extend([
            ("Address Spaces", 0),
            ("Kernel Descriptor", 18),
            ("Kernel Args", 18),
            ("Completion Signal", 18),
        ]);
    }
    columns.push(("Kernel Function", 0));
    let rows = session.engine.dispatches()?.into_iter().map(|dispatch| {
        let [grid, group] = [dispatch.grid, dispatch.group].map(|size| extent(&dispatch, size));
        let mut cells = vec![dispatch_target_id(&dispatch), grid, group, fence(&dispatch)];
        if options.is_on("full") {
            let signal = match dispatch.completion_signal {
                0 => "(nil)".into(),
                signal => address(session, signal),
            };
            let [descriptor, kernarg] =
                [dispatch.descriptor, dispatch.kernarg].map(|at| address(session, at));
            cells.extend([address_spaces(&dispatch), descriptor, kernarg, signal]);
        }
        cells.push(session.styled(Style::Function, kernel(session, &dispatch)));
        Row { id: dispatch.id.0, cells }
    });
    let rows = rows.collect();
    print_table(session, ("dispatches", list), &columns, rows, |dispatch| dispatch.id.0)
}

/// Prints the facts that match: each is a subject, a heading and a text.
fn print_matches(
    session: &Session,
    plural: &str,
    pattern: &str,
    facts: &[(String, &str, String)],
) -> Result {
    if pattern.is_empty() {
        bail!("Command requires an argument.");
    }
    let regex = words::regex(pattern)?;
    let mut matches = facts.iter().filter(|(_, _, text)| regex.is_match(text)).peekable();
    if matches.peek().is_none() {
        outln!(session, "No {plural} match '{pattern}'");
    }
    for (subject, heading, text) in matches {
        outln!(session, "{subject} has {heading} '{text}'");
    }
    Ok(())
}

fn find_queues(session: &mut Session, pattern: &str) -> Result {
    let queues = session.engine.queues()?;
    let facts = queues
        .iter()
        .map(|queue| (format!("Queue {}", queue.id.0), "Target Id", queue_target_id(queue)));
    print_matches(session, "queues", pattern, &facts.collect::<Vec<_>>())
}

fn find_dispatches(session: &mut Session, pattern: &str) -> Result {
    let dispatches = session.engine.dispatches()?;
    let facts = dispatches.iter().flat_map(|dispatch| {
        let subject = format!("Dispatch {}", dispatch.id.0);
        [
            (subject.clone(), "Target Id", dispatch_target_id(dispatch)),
            (subject, "Kernel Function", kernel(session, dispatch)),
        ]
    });
    print_matches(session, "dispatches", pattern, &facts.collect::<Vec<_>>())
}
