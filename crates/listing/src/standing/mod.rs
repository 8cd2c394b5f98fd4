//! Says in words what the waves are doing: for `info waves`, and for a run that hangs.

mod polled;

use std::collections::{BTreeMap, HashMap, HashSet};

use machine::gpu::{Dim3, Dispatch, Wave};
use machine::standing::{Activity, Polled, Standing, Writer};
use symbols::Program;

use crate::source::user_position;
use crate::{Sources, counted, printable};

/// How many runs of waves are named under each group.
const RUNS_NAMED: usize = 6;
/// A source line is cut to this.
const LINE_WIDTH: usize = 160;

pub struct Resident {
    pub wave: Wave,
    pub dispatch: Dispatch,
    pub standing: Standing,
}

/// The global memory of the waves' process.
pub trait Memory {
    /// Says whether it could.
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool;
    /// Where an address lies among the allocations.
    fn describe(&mut self, address: u64) -> Option<String>;
}

/// Whole lines that group each dispatch's waves by what they do, and where.
pub fn waves_report(program: &Program, waves: &[Resident], memory: &mut dyn Memory) -> String {
    let mut dispatches: BTreeMap<_, Vec<&Resident>> = BTreeMap::new();
    for resident in waves {
        dispatches.entry(resident.dispatch.id).or_default().push(resident);
    }
    let mut reporter =
        Reporter { program, memory, sources: Sources::default(), places: HashMap::new() };
    dispatches.values().map(|waves| reporter.dispatch(waves)).collect()
}

struct Reporter<'a> {
    program: &'a Program,
    memory: &'a mut dyn Memory,
    sources: Sources,
    /// By PC and calls, which thousands of waves may share.
    places: HashMap<(u64, Vec<u64>), Place>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    name: String,
    /// The source line, if it is at hand.
    text: String,
}

impl Reporter<'_> {
    fn dispatch(&mut self, waves: &[&Resident]) -> String {
        let mut groups: BTreeMap<_, Vec<&Resident>> = BTreeMap::new();
        for &resident in waves {
            let Standing { pc, calls, activity, .. } = &resident.standing;
            // A spinning wave may be anywhere in its loop, but the load is the same for all.
            let place = match polled(resident) {
                Some(polled) => self.place(polled.load_pc, &polled.calls),
                None => self.place(*pc, calls),
            };
            groups.entry((verbs(activity), place)).or_default().push(resident);
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|(_, members)| std::cmp::Reverse(members.len()));
        let dispatch = &waves[0].dispatch;
        let kernel =
            self.program.describe(dispatch.entry).map_or("??".into(), |(name, _)| printable(&name));
        let mut text = format!(
            "Dispatch {} of {kernel} has {}:\n",
            dispatch.id.0,
            counted(waves.len() as u64, "wave")
        );
        for (([one, many], place), members) in groups {
            let (count, verb) = (
                counted(members.len() as u64, "wave"),
                if members.len() == 1 { one } else { many },
            );
            text += &format!("  {count} {verb} at {}{}\n", place.name, self.subject(&members),);
            if !place.text.is_empty() {
                text += &format!("    {:.LINE_WIDTH$}\n", place.text);
            }
            text += &format!("    {}\n", names(&members));
        }
        text
    }

    fn place(&mut self, pc: u64, calls: &[u64]) -> Place {
        let Self { program, sources, .. } = self;
        let bare = |name| Place { name, text: String::new() };
        let find = || match (user_position(program, pc, calls), program.describe(pc)) {
            (Some(at), _) => {
                Place { name: Sources::place(&at), text: sources.line(&at).trim().into() }
            }
            (None, Some((name, offset))) => bare(format!("{}+{offset}", printable(&name))),
            (None, None) => bare(format!("{pc:#x}")),
        };
        self.places.entry((pc, calls.into())).or_insert_with(find).clone()
    }

    /// What the waves spin on, if they do.
    fn subject(&mut self, members: &[&Resident]) -> String {
        let Some((first, polled)) = members.iter().find_map(|&each| Some((each, polled(each)?)))
        else {
            let spins = matches!(members[0].standing.activity, Activity::Spinning(_));
            return if spins { ", in a loop that never ends".into() } else { String::new() };
        };
        let addresses: HashSet<_> =
            members.iter().filter_map(|each| Some(self::polled(each)?.address)).collect();
        let among = if addresses.len() > 1 {
            format!("{} addresses, such as ", addresses.len())
        } else {
            String::new()
        };
        let name = polled::name(self.program, &first.dispatch, polled, self.memory);
        let writer = match &polled.writer {
            Writer::Unknown => String::new(),
            Writer::Nobody => ", not written since the dispatch began".into(),
            Writer::Host => ", last written by the host".into(),
            Writer::Wave { group, index_in_group, pc, calls } => {
                format!(
                    ", last written by wave {}/{index_in_group} at {}",
                    position(*group),
                    self.place(*pc, calls).name
                )
            }
        };
        format!(" on {among}{}{writer}; it holds {}", printable(&name), polled.value)
    }
}

fn polled(resident: &Resident) -> Option<&Polled> {
    match &resident.standing.activity {
        Activity::Spinning(polled) => polled.as_ref(),
        _ => None,
    }
}

/// For one wave, and for several.
fn verbs(activity: &Activity) -> [&'static str; 2] {
    match activity {
        Activity::Moving => ["is", "are"],
        Activity::AtBarrier => ["waits at the barrier", "wait at the barrier"],
        Activity::AtGridBarrier => ["waits at the grid barrier", "wait at the grid barrier"],
        Activity::Halted => ["is halted by a fault", "are halted by a fault"],
        Activity::Spinning(_) => ["spins", "spin"],
    }
}

fn position([x, y, z]: Dim3) -> String {
    format!("({x},{y},{z})")
}

/// `(0,0,0)/1-3 (1,0,0)/1-3 ...`: work-groups, and waves in them.
fn names(members: &[&Resident]) -> String {
    let mut waves: Vec<_> =
        members.iter().map(|each| (each.wave.group, each.wave.index_in_group)).collect();
    waves.sort_unstable_by_key(|&([x, y, z], index)| (z, y, x, index));
    let runs = waves.chunk_by(|a, b| a.0 == b.0 && a.1 + 1 == b.1);
    let name = |run: &[(Dim3, u32)]| match run {
        [(group, first), .., (_, last)] => format!("{}/{first}-{last}", position(*group)),
        _ => format!("{}/{}", position(run[0].0), run[0].1),
    };
    let more = runs.clone().nth(RUNS_NAMED).map(|_| "...".into());
    runs.take(RUNS_NAMED).map(name).chain(more).collect::<Vec<_>>().join(" ")
}
