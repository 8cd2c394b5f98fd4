//! Watchpoints.
//!
//! The memory that an expression reads while it is evaluated is watched, on the host and on the
//! GPU, and the expression is evaluated again after each access. What cannot be watched that way
//! is evaluated after every instruction.

mod forecast;

use std::rc::Rc;

use machine::gpu::{Access, Dim3, DispatchId, Watch, WatchId, Wave};
use machine::{Address, LaneMask, Register, Space};
use symbols::{Kind, Scope};
use values::{Expression, Value};

use super::Record;
use super::footprint::Cell;
use super::hits::{Condition, Encounter};
use crate::context::{Context, Reads};
use crate::error::refuse;
use crate::inferior::Inferior;
use crate::stack::{is_deeper, is_frame_register};
use crate::{
    BreakpointId, BreakpointKind, Engine, Focus, FrameId, Hit, HitDetail, Result, ThreadId,
};

pub struct Watcher {
    subject: Subject,
    pub condition: Option<Rc<Expression>>,
    owner: Option<Owner>,
    value: Option<Value>,
    armed: Vec<(WatchId, Watch)>,
    /// Whether it needs single steps.
    is_stepped: bool,
    /// What holds the value, for those steps to compare with what each instruction touches.
    cells: Vec<Cell>,
    /// Whether it names a variable of a library or a code object that is not loaded.
    is_dormant: bool,
}

#[derive(Clone)]
enum Subject {
    Expression(Rc<Expression>),
    /// A value in memory that has not been read.
    Memory(Value),
}

/// Whose variables, registers, LDS or scratch the subject involves.
#[derive(Clone, Copy)]
struct Owner {
    thread: ThreadId,
    lane: u32,
    frame: Option<FrameId>,
    /// Where that frame returns to.
    exit: Option<u64>,
    /// A wave's work-group.
    group: Option<(DispatchId, Dim3)>,
}

/// An access to watched memory.
#[derive(Clone, Debug)]
pub struct Trigger {
    pub ids: Vec<WatchId>,
    /// Only the GPU says who made it, and of which kind it was.
    pub by: Option<(LaneMask, Access)>,
}

/// One evaluation of a subject.
struct Reading {
    /// `None` if it cannot be read.
    value: Option<Value>,
    /// What was read to find the value's place, and then what the value itself was read from.
    route: Vec<(Address, u64)>,
    contents: Vec<(Address, u64)>,
    /// Other than those that only locate a frame's variables.
    registers: Vec<Register>,
    uses_registers: bool,
}

enum Standpoint {
    In(Option<Focus>),
    /// The frame cannot be found from here, but has not returned.
    Hidden,
    Gone,
}

impl Watcher {
    fn new(subject: Subject, owner: Option<Owner>) -> Self {
        Self {
            subject,
            condition: None,
            owner,
            value: None,
            armed: Vec::new(),
            is_stepped: false,
            cells: Vec::new(),
            is_dormant: false,
        }
    }

    pub fn thread(&self) -> Option<ThreadId> {
        self.owner.map(|owner| owner.thread)
    }

    pub fn scope_exit(&self) -> Option<u64> {
        self.owner?.exit
    }

    pub fn disarm(&mut self, inferior: &mut Inferior) {
        for (id, _) in self.armed.drain(..) {
            // Each side may never have had it.
            _ = inferior.host().and_then(|host| host.remove_watch(id));
            _ = inferior.gpu().and_then(|gpu| gpu.remove_watch(id));
        }
    }
}

impl Record {
    fn access(&self) -> Access {
        match self.public.kind {
            BreakpointKind::Watch { access, .. } => access,
            _ => Access::Write,
        }
    }
}

fn read(subject: &Subject, mut context: Context) -> Reading {
    context.reads = Some(Reads::default());
    let value = match subject {
        Subject::Expression(expression) => expression.evaluate(&mut context).ok(),
        Subject::Memory(unread) => Some(unread.clone()),
    };
    let value = value.and_then(|value| value.follow_reference(&mut context).ok());
    let before_contents = context.reads.as_ref().map_or(0, |reads| reads.memory.len());
    let is_lazy = value.as_ref().is_some_and(Value::is_lazy);
    let value = value.filter(|value| value.fetch(&mut context).is_ok());
    let Reads { memory: mut route, mut registers } = context.reads.take().unwrap_or_default();
    registers.retain(|&it| route.is_empty() || !is_frame_register(it));
    let uses_registers =
        !registers.is_empty() || matches!(subject, Subject::Expression(it) if it.uses_registers());
    let contents = route.split_off(if is_lazy { before_contents } else { 0 });
    Reading { value, route, contents, registers, uses_registers }
}

fn group_of(wave: &Wave) -> (DispatchId, Dim3) {
    (wave.dispatch, wave.group)
}

fn is_same(old: Option<&Value>, new: Option<&Value>) -> bool {
    match (old, new) {
        (Some(old), Some(new)) => old.has_same_contents(new),
        (old, new) => old.is_none() && new.is_none(),
    }
}

fn has_vanished(detail: &HitDetail) -> bool {
    matches!(detail, HitDetail::Changed { new: Some(value), .. } if value.absence().is_some())
}

impl Engine {
    pub(super) fn new_watcher(&mut self, text: &str, by_location: bool) -> Result<Watcher> {
        let is_unloaded = !by_location && self.names_unloaded_variable(text);
        let mut context = self.context();
        let expression = Expression::parse(&mut context, text)?;
        let value = expression.evaluate(&mut context);
        if is_unloaded && value.is_err() && expression.block().is_none() {
            let subject = Subject::Expression(Rc::new(expression));
            return Ok(Watcher { is_dormant: true, ..Watcher::new(subject, None) });
        }
        let (subject, block) = if by_location {
            let value = value?.follow_reference(&mut context)?;
            // A bit-field has no address of its own.
            if value.bit_size().is_some() && value.is_lazy() {
                (Subject::Memory(value), None)
            } else {
                let address = value.address_of(&mut context)?.to_address(&mut context)?;
                (Subject::Memory(Value::at(value.ty().clone(), address)), None)
            }
        } else {
            // Memory that cannot be read now may be readable later.
            if let Err(error @ values::Error::Other(_)) = value {
                return Err(error.into());
            }
            let block = expression.block().cloned();
            (Subject::Expression(Rc::new(expression)), block)
        };
        let reading = read(&subject, context);
        let mut memory = reading.route.iter().chain(&reading.contents).peekable();
        let is_function = reading
            .value
            .as_ref()
            .is_some_and(|it| matches!(it.ty().strip().kind(), Kind::Function(_)));
        let is_fixed = memory.peek().is_none()
            && !reading.uses_registers
            && block.is_none()
            && !text.contains('$');
        if is_fixed || is_function {
            return refuse(format!("Cannot watch constant value `{text}'."));
        }
        let is_owned = block.is_some()
            || reading.uses_registers
            || memory.any(|(at, _)| at.space != Space::Global);
        let owner = if is_owned { Some(self.owner(block.as_ref())?) } else { None };
        Ok(Watcher::new(subject, owner))
    }

    fn owner(&mut self, block: Option<&symbols::Block>) -> Result<Owner> {
        let selected = self.focus()?;
        let Focus { thread, lane, .. } = selected;
        let group = self.threads.get(thread)?.wave().map(group_of);
        let mut owner = Owner { thread, lane, frame: None, exit: None, group };
        if let Some(block) = block {
            let Some(focus) = self.frame_executing(selected, block) else {
                return refuse("No frame is currently executing in this block.");
            };
            owner.frame = Some(self.frame(focus)?.id);
            owner.exit = self.unwound_at(focus).ok().and_then(|unwound| unwound.return_address);
        }
        Ok(owner)
    }

    pub(super) fn arm_new_watcher(&mut self, record: &mut Record) -> Result<()> {
        let watches_reads = record.access() != Access::Write;
        if watches_reads && !self.settings.hardware_watchpoints {
            return refuse(
                "Can't set read/access watchpoint when hardware watchpoints are disabled.",
            );
        }
        record.public.hardware = record.watcher.is_some() && self.settings.hardware_watchpoints;
        self.refresh_watcher(record);
        let Some(watcher) = record.watcher.as_ref().filter(|it| watches_reads && it.is_stepped)
        else {
            return Ok(());
        };
        let is_in_wave =
            watcher.thread().and_then(|it| self.threads.get(it).ok()?.wave()).is_some();
        let is_seen = |cell: &Cell| match cell {
            Cell::Register(register) => *register != Register::Pc,
            Cell::Memory(_) => !is_in_wave,
        };
        if !watcher.cells.iter().any(is_seen) {
            return refuse("Expression cannot be implemented with read/access watchpoint.");
        }
        Ok(())
    }

    /// A wave has ended, but `out[7]` or `tile[3]` is still there for the other waves to access.
    /// Says whether the watchpoint goes on, with the memory that its expression named last.
    pub(super) fn outlive_wave(&mut self, record: &mut Record) -> bool {
        let Some(watcher) = &mut record.watcher else { return false };
        let (Some(owner @ Owner { group: Some(group), .. }), Some(value)) =
            (watcher.owner, &watcher.value)
        else {
            return false;
        };
        let Some(address) = value.address().map(Address::resolve_generic) else { return false };
        let neighbours = self.threads.those(|it| it.wave().map(group_of) == Some(group));
        watcher.owner = match (address.space, neighbours.first()) {
            (Space::Global, _) => None,
            (Space::Local, Some(&thread)) => {
                Some(Owner { thread, frame: None, exit: None, ..owner })
            }
            _ => return false,
        };
        watcher.subject = Subject::Memory(Value::at(value.ty().clone(), address));
        if let BreakpointKind::Watch { by_location, .. } = &mut record.public.kind {
            *by_location = true;
        }
        true
    }

    /// After modules came or went.
    pub(super) fn wake_watchers(&mut self) {
        let is_dormant = |it: &Record| it.watcher.as_ref().is_some_and(|it| it.is_dormant);
        for id in self.breakpoints.those(is_dormant) {
            _ = self.edit(id, Self::rebind_watcher);
        }
    }

    /// Whether an expression names a variable in GPU code that is yet to be loaded.
    fn names_unloaded_variable(&self, expression: &str) -> bool {
        let words = expression.split(|it: char| !it.is_alphanumeric() && !"_:".contains(it));
        let mut symbols = words.filter_map(|word| self.program().lookup(word, &Scope::default()));
        symbols.any(|symbol| symbol.module().is_embedded() && !symbol.is_constant())
    }

    /// The program's variables may be elsewhere in a new run.
    pub(super) fn rebind_watcher(&mut self, record: &mut Record) {
        let (Some(watcher), BreakpointKind::Watch { expression, .. }) =
            (&mut record.watcher, &record.public.kind)
        else {
            return;
        };
        watcher.disarm(&mut self.inferior);
        let is_unloaded = self.names_unloaded_variable(expression);
        let mut context = Context::without_frame(self, None);
        let mut parse = |text: &str| Expression::parse(&mut context, text).ok().map(Rc::new);
        if let Subject::Expression(old) = &mut watcher.subject {
            let new = parse(expression);
            watcher.is_dormant = is_unloaded || new.is_none();
            *old = new.unwrap_or(old.clone());
        }
        let condition = record.public.options.condition.as_deref().and_then(parse);
        watcher.condition = condition.or(watcher.condition.take());
    }

    /// Takes the present values as the old ones.
    pub(super) fn refresh_watchers(&mut self) {
        for id in self.breakpoints.those(|record| record.watcher.is_some()) {
            _ = self.edit(id, Self::refresh_watcher);
        }
    }

    fn refresh_watcher(&mut self, record: &mut Record) {
        let Some(watcher) = &mut record.watcher else { return };
        if !record.public.options.enabled || watcher.is_dormant {
            return watcher.disarm(&mut self.inferior);
        }
        let Standpoint::In(focus) = self.standpoint(watcher.owner, None) else { return };
        let reading = read(&watcher.subject, self.context_or_files(focus));
        // An access that waits to be reported has its old value yet to be shown.
        if !watcher.armed.iter().any(|(id, _)| self.is_trigger_waiting(*id)) {
            watcher.value.clone_from(&reading.value);
        }
        self.arm(record, &reading);
    }

    fn context_or_files(&mut self, focus: Option<Focus>) -> Context<'_> {
        match focus {
            Some(focus) => self.context_at(focus),
            None => Context::without_frame(self, None),
        }
    }

    /// Where to evaluate the subject, when `visitor` has stopped.
    fn standpoint(&mut self, owner: Option<Owner>, visitor: Option<Focus>) -> Standpoint {
        let Some(Owner { thread, lane, frame, .. }) = owner else { return Standpoint::In(visitor) };
        let innermost = Focus { thread, lane, level: 0 };
        let Some(frame) = frame else { return Standpoint::In(Some(innermost)) };
        let Ok(current) = self.frame(innermost) else { return Standpoint::Hidden };
        match self.find_frame(innermost, frame) {
            Some(focus) => Standpoint::In(Some(focus)),
            None if is_deeper(
                current.architecture,
                current.id.stack.offset,
                frame.stack.offset,
            ) =>
            {
                Standpoint::Hidden
            }
            None => Standpoint::Gone,
        }
    }

    /// Watches what the subject was just read from.
    fn arm(&mut self, record: &mut Record, reading: &Reading) {
        let access = record.access();
        let Some(watcher) = &mut record.watcher else { return };
        let lane = self.lane_of(watcher.owner.map(|it| Focus {
            thread: it.thread,
            lane: it.lane,
            level: 0,
        }));
        let ranges = reading.route.iter().map(|range| (range, Access::Write));
        let ranges = ranges.chain(reading.contents.iter().map(|range| (range, access)));
        let mut wanted: Vec<Watch> = Vec::new();
        for (&(address, bytes), access) in ranges.filter(|((_, bytes), _)| *bytes > 0) {
            let watch = Watch {
                address,
                bytes,
                access,
                owner: lane.filter(|_| address.space != Space::Global),
            };
            if !wanted.contains(&watch) {
                wanted.push(watch);
            }
        }
        let memory = reading
            .contents
            .iter()
            .map(|(at, bytes)| Cell::Memory(at.offset..at.offset.saturating_add(*bytes)));
        watcher.cells =
            reading.registers.iter().copied().map(Cell::Register).chain(memory).collect();
        let is_armed = watcher.armed.iter().map(|(_, watch)| watch).eq(&wanted);
        if is_armed && !wanted.is_empty() && !reading.uses_registers {
            return;
        }
        watcher.disarm(&mut self.inferior);
        watcher.is_stepped =
            reading.uses_registers || wanted.is_empty() || !self.settings.hardware_watchpoints;
        for watch in wanted {
            if !watcher.is_stepped && self.is_live() {
                self.breakpoints.last_watch += 1;
                let id = WatchId(self.breakpoints.last_watch);
                watcher.armed.push((id, watch));
                watcher.is_stepped = !self.insert_watch(id, watch);
            }
        }
        if watcher.is_stepped {
            watcher.disarm(&mut self.inferior);
        }
        record.public.hardware = !watcher.is_stepped;
    }

    /// The host's few debug registers are not needed for memory that belongs to the GPU.
    fn insert_watch(&mut self, id: WatchId, watch: Watch) -> bool {
        let Inferior { host, gpu, .. } = &mut self.inferior;
        let on_gpu = gpu.as_mut().is_some_and(|gpu| gpu.insert_watch(id, watch).is_ok());
        let Some(host) = host.as_mut().filter(|_| watch.address.space == Space::Global) else {
            return on_gpu;
        };
        host.insert_watch(id, watch).is_ok()
            || (on_gpu
                && gpu
                    .as_mut()
                    .is_some_and(|gpu| gpu.read_memory(None, watch.address, &mut [0]).is_ok()))
    }

    /// Each with the kind of access that it waits for.
    fn stepped_watchers(&self) -> impl Iterator<Item = (&Watcher, Access)> {
        let enabled = self.breakpoints.records.values().filter(|it| it.public.options.enabled);
        let watchers = enabled.filter_map(|it| Some((it.watcher.as_ref()?, it.access())));
        watchers.filter(|(watcher, _)| watcher.is_stepped && !watcher.is_dormant)
    }

    /// The threads that must be single-stepped, where `None` stands for all host threads.
    pub(crate) fn threads_watched_by_steps(&self) -> Vec<Option<ThreadId>> {
        self.stepped_watchers().map(|(watcher, _)| watcher.thread()).collect()
    }

    pub(super) fn is_watching_reads_by_steps(&self) -> bool {
        self.stepped_watchers().any(|(_, access)| access != Access::Write)
    }

    /// The watchpoints that stop a thread that has stepped, reached a trap or made an access.
    pub(crate) fn watch_hits(
        &mut self,
        thread: ThreadId,
        trigger: Option<&Trigger>,
    ) -> Result<Vec<Hit>> {
        let is_anothers = |it: &Record| {
            it.watcher.as_ref().and_then(Watcher::thread).is_some_and(|it| it != thread)
        };
        if trigger.is_some() && self.breakpoints.records.values().any(is_anothers) {
            // Its wave may have ended, of which there is no word.
            self.update_waves()?;
        }
        let mut hits = Vec::new();
        for id in self.breakpoints.those(|it| it.watcher.is_some() && it.public.options.enabled) {
            let Ok(Some(watcher)) = self.breakpoints.get(id).map(|it| it.watcher.as_ref()) else {
                continue;
            };
            let (owner, exit) = (watcher.thread(), watcher.scope_exit());
            let ids = || watcher.armed.iter().map(|(id, _)| *id);
            // Another thread's access, which waits to be judged, is not this one's to show.
            let is_triggered = trigger.is_some_and(|trigger| {
                ids().any(|id| trigger.ids.contains(&id))
                    || !ids().any(|id| self.is_trigger_waiting(id))
            });
            if watcher.is_dormant {
                continue;
            }
            let is_concerned = is_triggered
                || (watcher.is_stepped && owner.is_none_or(|owner| owner == thread))
                || (owner == Some(thread) && exit == Some(self.pc(thread)?));
            if is_concerned {
                hits.extend(
                    self.with_owner_paused(owner, |engine| engine.watch_hit(id, thread, trigger))??,
                );
            }
        }
        Ok(hits)
    }

    fn watch_hit(
        &mut self,
        id: BreakpointId,
        thread: ThreadId,
        trigger: Option<&Trigger>,
    ) -> Result<Option<Hit>> {
        let visitor = self.focus_of(thread)?;
        let Some(detail) =
            self.edit(id, |engine, record| engine.notice_access(record, visitor, trigger))?
        else {
            return Ok(None);
        };
        let record = self.breakpoints.get(id)?;
        if matches!(detail, HitDetail::OutOfScope) {
            return Ok(Some(Hit { breakpoint: record.public.clone(), lanes: None, detail }));
        }
        let mut condition = record.watcher.as_ref().and_then(|watcher| watcher.condition.clone());
        let mut focus = visitor;
        if let Some(block) = condition.as_ref().and_then(|condition| condition.block()) {
            match self.frame_executing(visitor, block) {
                Some(found) => focus = found,
                None => {
                    self.warn("Watchpoint condition cannot be tested in the current scope".into());
                    condition = None;
                }
            }
        }
        let lanes = match trigger.and_then(|trigger| trigger.by) {
            Some((lanes, _)) if !lanes.is_empty() => Some(lanes),
            // No lane made an access when the optimiser lets go of a variable.
            _ if has_vanished(&detail) => None,
            _ => self.lanes_in_action(thread)?,
        };
        self.count_hit(Encounter {
            id,
            focus,
            lanes,
            condition: Condition::Parsed(condition),
            detail,
        })
    }

    /// Reads the subject again, and says what has happened to it.
    fn notice_access(
        &mut self,
        record: &mut Record,
        visitor: Focus,
        trigger: Option<&Trigger>,
    ) -> Option<HitDetail> {
        let access = record.access();
        let watcher = record.watcher.as_mut()?;
        let focus = match self.standpoint(watcher.owner, Some(visitor)) {
            Standpoint::In(focus) => focus,
            Standpoint::Hidden => return None,
            Standpoint::Gone => return Some(HitDetail::OutOfScope),
        };
        let footprint = &self.threads.get(visitor.thread).ok()?.footprint;
        let is_stepped_on =
            watcher.is_stepped && watcher.cells.iter().any(|it| footprint.touches(it, access));
        let is_touched = trigger.is_some_and(|trigger| {
            watcher
                .armed
                .iter()
                .any(|(id, watch)| watch.access == access && trigger.ids.contains(id))
        });
        let reading = read(&watcher.subject, self.context_or_files(focus));
        let old = std::mem::replace(&mut watcher.value, reading.value.clone());
        self.arm(record, &reading);
        let has_changed = !is_same(old.as_ref(), reading.value.as_ref());
        // The host cannot watch for reads alone, so there a change is what tells a write.
        let is_read =
            trigger.and_then(|it| it.by).map_or(!has_changed, |(_, kind)| kind != Access::Write);
        match access {
            Access::Write | Access::ReadWrite if has_changed => {
                Some(HitDetail::Changed { old, new: reading.value })
            }
            Access::Read | Access::ReadWrite if is_stepped_on => {
                Some(HitDetail::Accessed(reading.value))
            }
            Access::ReadWrite if is_touched => Some(HitDetail::Accessed(reading.value)),
            Access::Read if is_touched && is_read => Some(HitDetail::Accessed(reading.value)),
            _ => None,
        }
    }
}
