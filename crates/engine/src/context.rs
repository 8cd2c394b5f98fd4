//! One frame of one lane, as expressions, locations and the unwinder read it.

use std::any::Any;
use std::rc::Rc;

use machine::gpu::{Dispatch, Wave};
use machine::{Address, Architecture, Register};
use symbols::{Block, InlineFrame, Machine, Module, Program, Scope, Symbol, Type};
use values::{Printer, State, Value};

use crate::inferior::Native;
use crate::{Engine, Error, Event, Focus, Result, ThreadId};

/// Implements `values::Context` for one thread, lane and frame.
pub struct Context<'a> {
    engine: &'a mut Engine,
    focus: Option<Focus>,
    architecture: Architecture,
    /// The real frame's index and the address that describes it, unless the thread runs.
    frame: Option<(usize, u64)>,
    /// What has been read, while a watchpoint wants to know.
    pub(crate) reads: Option<Reads>,
}

#[derive(Default)]
pub struct Reads {
    pub memory: Vec<(Address, u64)>,
    pub registers: Vec<Register>,
}

impl Engine {
    /// What `values` needs to evaluate and print in the selected frame.
    pub fn context(&mut self) -> Context<'_> {
        match self.selection {
            Some(focus) => self.context_at(focus),
            None => Context::without_frame(self, None),
        }
    }

    /// The same in another thread, lane or frame, which is not selected.
    pub fn context_at(&mut self, focus: Focus) -> Context<'_> {
        let frame = self.level(focus).ok().map(|level| (level.real, level.lookup_pc));
        Context { frame, ..Context::without_frame(self, Some(focus)) }
    }

    /// In the selected frame.
    pub fn evaluate(&mut self, expression: &str) -> Result<Value> {
        Ok(values::evaluate(&mut self.context(), expression)?)
    }

    /// The nearest frame, from `focus` outwards, of the function that holds `block`.
    pub(crate) fn frame_executing(&mut self, focus: Focus, block: &Block) -> Option<Focus> {
        let function = block.function_block();
        let mut levels =
            (focus.level..).map_while(|it| Some((it, self.level(focus.at_level(it)).ok()?)));
        let executes = |scope: &InlineFrame| scope.block.function_block() == function;
        let (level, _) = levels.find(|(_, level)| level.scope.as_ref().is_some_and(executes))?;
        Some(focus.at_level(level))
    }
}

impl<'a> Context<'a> {
    pub(crate) fn without_frame(engine: &'a mut Engine, focus: Option<Focus>) -> Self {
        let entry = focus.and_then(|focus| engine.threads.get(focus.thread).ok());
        let architecture = entry.map_or(Architecture::X86_64, |entry| entry.architecture());
        Self { engine, focus, architecture, frame: None, reads: None }
    }

    /// For registers and memory only: it does not know its level, and so has no scope.
    pub(crate) fn in_real_frame(
        engine: &'a mut Engine,
        thread: ThreadId,
        lane: u32,
        real: usize,
        lookup_pc: u64,
    ) -> Self {
        let focus = Focus { thread, lane, level: 0 };
        Self { frame: Some((real, lookup_pc)), ..Self::without_frame(engine, Some(focus)) }
    }

    pub(crate) fn set_lane(&mut self, lane: u32) {
        self.focus = self.focus.map(|focus| focus.in_lane(lane));
    }

    fn real_frame(&mut self) -> Result<(Focus, usize)> {
        let focus = self.focus.ok_or_else(|| Error::Refused("No registers.".into()))?;
        let Some((real, _)) = self.frame else {
            return Err(self.engine.level(focus).err().unwrap_or(Error::NoStack));
        };
        if real > 0 {
            self.engine.reach_real(focus, real)?;
        }
        Ok((focus, real))
    }

    /// Does `work` with this context's frame selected.
    fn selected<T>(&mut self, work: impl FnOnce(&mut Engine) -> T) -> Result<T> {
        match self.focus.filter(|&focus| Some(focus) != self.engine.selection) {
            Some(focus) => self.engine.with_focus(focus, work),
            None => Ok(work(self.engine)),
        }
    }

    /// The first answer that a hook gives.
    fn ask_hooks<T>(
        &mut self,
        ask: impl Fn(&dyn crate::Hooks, &mut Engine) -> values::Result<Option<T>>,
    ) -> values::Result<Option<T>> {
        let hooks = self.engine.hooks.clone();
        self.selected(|engine| {
            hooks.iter().find_map(|hooks| ask(hooks.as_ref(), engine).transpose()).transpose()
        })?
    }
}

impl Machine for Context<'_> {
    fn architecture(&self) -> Architecture {
        self.architecture
    }

    fn lane(&self) -> u32 {
        self.focus.map_or(0, |focus| focus.lane)
    }

    fn lookup_pc(&self) -> u64 {
        self.frame.map_or(0, |(_, lookup_pc)| lookup_pc)
    }

    fn read_register(
        &mut self,
        register: Register,
        offset: usize,
        into: &mut [u8],
    ) -> symbols::Result<()> {
        if let Some(reads) = &mut self.reads {
            reads.registers.push(register);
        }
        let (focus, real) = self.real_frame()?;
        let home = if real == 0 {
            None
        } else {
            self.engine.register_home(focus.thread, real, register)?
        };
        if let Some((saver, location)) = home {
            let mut saver = self.engine.reach_real(focus, saver)?;
            let contents = location.offset_bytes(offset as i64).read(&mut saver, into.len())?;
            into.copy_from_slice(&contents.bytes);
            return if contents.missing.is_empty() {
                Ok(())
            } else {
                Err(symbols::Error::OptimizedOut)
            };
        }
        let rest = self.engine.live_register(focus.thread, register)?.get(offset..);
        let part = rest.and_then(|rest| rest.get(..into.len()));
        into.copy_from_slice(part.ok_or(symbols::Error::OptimizedOut)?);
        Ok(())
    }

    fn write_register(
        &mut self,
        register: Register,
        offset: usize,
        bytes: &[u8],
    ) -> symbols::Result<()> {
        let (focus, real) = self.real_frame()?;
        if let Some((saver, location)) = self.engine.register_home(focus.thread, real, register)? {
            let mut saver = self.engine.reach_real(focus, saver)?;
            return location.offset_bytes(offset as i64).write(&mut saver, bytes);
        }
        self.engine.set_live_register(focus.thread, register, offset, bytes)?;
        self.engine.events.push_back(Event::RegisterChanged { focus, register });
        self.engine.written();
        Ok(())
    }

    fn read_memory(&mut self, address: Address, into: &mut [u8]) -> symbols::Result<()> {
        if let Some(reads) = &mut self.reads {
            reads.memory.push((address.resolve_generic(), into.len() as u64));
        }
        Ok(self.engine.read_memory_as(self.focus, address, into)?)
    }

    fn write_memory(&mut self, address: Address, bytes: &[u8]) -> symbols::Result<()> {
        Ok(self.engine.write_memory_as(self.focus, address, bytes)?)
    }

    fn cfa(&mut self) -> symbols::Result<Address> {
        let (focus, real) = self.real_frame()?;
        let lookup_pc = self.engine.reach_real(focus, real)?.lookup_pc();
        Ok(self.engine.unwound(focus.thread, real, lookup_pc)?.cfa)
    }

    fn thread_local(&mut self, module: &Module, offset: u64) -> symbols::Result<u64> {
        let entry = self.focus.and_then(|focus| self.engine.threads.get(focus.thread).ok());
        let Some(Native::Host(thread)) = entry.map(|entry| entry.native()) else {
            let why = "Cannot find thread-local storage without a host thread.";
            return Err(symbols::Error::Other(why.into()));
        };
        let library = self.engine.host_library(module)?;
        let host = self.engine.inferior.host().map_err(Error::from)?;
        Ok(host.thread_local(thread, &library, offset).map_err(Error::from)?)
    }

    fn kernarg_segment(&mut self) -> Option<u64> {
        values::Context::dispatch(self).map(|dispatch| dispatch.kernarg)
    }

    fn caller(&mut self) -> Option<Box<dyn Machine + '_>> {
        let (focus, real) = self.real_frame().ok()?;
        Some(Box::new(self.engine.reach_real(focus, real + 1).ok()?))
    }
}

impl values::Context for Context<'_> {
    fn program(&self) -> &Program {
        self.engine.program()
    }

    fn state(&self) -> &State {
        &self.engine.values
    }

    fn state_mut(&mut self) -> &mut State {
        &mut self.engine.values
    }

    fn scope(&mut self) -> Scope {
        match self.focus.and_then(|focus| self.engine.level(focus).ok()) {
            Some(level) => match level.scope {
                Some(scope) => Scope { pc: Some(level.lookup_pc), ..scope.block.into() },
                None => self.engine.program().scope_at(level.lookup_pc),
            },
            None if self.engine.is_live() => Scope::default(),
            None => self.engine.default_scope(),
        }
    }

    fn has_frame(&self) -> bool {
        self.frame.is_some()
    }

    fn thread_number(&self) -> u32 {
        self.focus.map_or(0, |focus| focus.thread.0)
    }

    fn thread_count(&mut self) -> usize {
        _ = self.engine.update_waves();
        self.engine.threads.count()
    }

    fn wave(&mut self) -> Option<&Wave> {
        self.engine.threads.get(self.focus?.thread).ok()?.wave()
    }

    fn dispatch(&mut self) -> Option<&Dispatch> {
        self.engine.threads.get(self.focus?.thread).ok()?.dispatch()
    }

    fn signal_information(&mut self) -> Option<Vec<u8>> {
        let entry = self.engine.threads.get(self.focus?.thread).ok()?;
        let (Native::Host(thread), pending) = (entry.native(), entry.signal) else { return None };
        self.engine.inferior.host().ok()?.signal_information(thread, pending)
    }

    fn exception(&mut self) -> Option<Value> {
        let (name, address) = self.engine.exception(self.focus?.thread).ok()??;
        let ty = values::Expression::parse(self, &name).ok()?.as_type()?.clone();
        Some(Value::at(ty, Address::global(address)))
    }

    fn outer_variable(&mut self, symbol: &Symbol) -> values::Result<Option<Value>> {
        let (Some(focus), Some(block)) = (self.focus, symbol.block()) else { return Ok(None) };
        let found = self.engine.frame_executing(focus, &block);
        found.map(|focus| Value::of_symbol(&mut self.engine.context_at(focus), symbol)).transpose()
    }

    fn call(
        &mut self,
        function: u64,
        returns: &Type,
        arguments: &[Value],
    ) -> values::Result<Value> {
        let refusal = || values::Error::new("You can't do that without a process to debug.");
        Ok(self.engine.call(self.focus.ok_or_else(refusal)?, function, returns, arguments)?)
    }

    fn call_convenience(&mut self, name: &str, arguments: &[Value]) -> values::Result<Value> {
        let value =
            self.ask_hooks(|hooks, engine| hooks.call_convenience(engine, name, arguments))?;
        value.ok_or_else(|| values::Error::new(format!("The function ${name} is not defined.")))
    }

    fn printer(&mut self, value: &Value) -> values::Result<Option<Rc<dyn Printer>>> {
        self.ask_hooks(|hooks, engine| hooks.printer(engine, value))
    }

    fn call_method(
        &mut self,
        object: &Value,
        name: &str,
        arguments: &[Value],
    ) -> values::Result<Option<Value>> {
        self.ask_hooks(|hooks, engine| hooks.call_method(engine, object, name, arguments))
    }

    fn type_alias(&mut self, ty: &Type) -> Option<String> {
        self.ask_hooks(|hooks, engine| Ok(hooks.type_alias(engine, ty))).ok()?
    }

    fn with_owner(&mut self, work: &mut dyn FnMut(&mut dyn Any)) {
        // A frame that is gone leaves the work undone, which its caller can see.
        _ = self.selected(|engine| work(engine));
    }

    fn warn(&mut self, message: &str) {
        self.engine.warn(message.into());
    }

    fn is_interrupted(&mut self) -> bool {
        crate::is_interrupted()
    }
}
