//! `Engine`'s methods, until each moves to the module that implements it.
#![allow(unused_variables)]

use std::os::fd::BorrowedFd;
use std::path::Path;
use std::rc::Rc;

use machine::gpu::{Agent, Dispatch, Queue};
use machine::{Address, Architecture, LaneMask, Register};
use symbols::Program;
use values::Value;

use crate::{
    Backtrace, Breakpoint, BreakpointId, BreakpointOptions, Engine, Event, Focus, Frame, FrameId,
    Hooks, LaneState, Library, NewBreakpoint, Place, Request, Result, Start, Stop, Thread,
    ThreadId, Wake,
};

/// The program and its process.
impl Engine {
    /// An executable or a launch file. Breakpoints are resolved anew.
    pub fn load_program(&mut self, path: &Path) -> Result<()> {
        todo!()
    }
    /// A launch file that is already read, such as one in memory.
    pub fn load_launch_file(&mut self, path: &Path, file: target::LaunchFile) -> Result<()> {
        todo!()
    }
    pub fn unload_program(&mut self) {
        todo!()
    }
    pub fn program_path(&self) -> Option<&Path> {
        todo!()
    }
    /// The symbols of the executable, its libraries and its loaded code objects.
    pub fn program(&self) -> &Program {
        todo!()
    }
    pub fn libraries(&self) -> Vec<Library> {
        todo!()
    }
    /// Whether a program has been started or attached to, and has not ended.
    pub fn is_live(&self) -> bool {
        todo!()
    }
    pub fn was_attached(&self) -> bool {
        todo!()
    }
    pub fn pid(&self) -> Option<i32> {
        todo!()
    }
    pub fn add_hooks(&mut self, hooks: Rc<dyn Hooks>) {
        todo!()
    }
}

/// Running. A request only starts things: `pump` does the rest.
impl Engine {
    /// Kills the program first if it is live.
    pub fn start(&mut self, start: Start, background: bool) -> Result<()> {
        todo!()
    }
    pub fn attach(&mut self, pid: i32) -> Result<()> {
        todo!()
    }
    pub fn detach(&mut self) -> Result<()> {
        todo!()
    }
    pub fn kill(&mut self) -> Result<()> {
        todo!()
    }
    pub fn resume(&mut self, request: Request) -> Result<()> {
        todo!()
    }
    /// Stops the selected thread in non-stop mode, unless `all_threads`; otherwise everything.
    pub fn interrupt(&mut self, all_threads: bool) -> Result<()> {
        todo!()
    }
    /// Pops the selected frame and those inside it.
    pub fn force_return(&mut self, value: Option<Value>) -> Result<()> {
        todo!()
    }
    /// Runs the event loop until there are events or one of `inputs` is readable.
    pub fn pump(&mut self, inputs: &[BorrowedFd]) -> Result<Wake> {
        todo!()
    }
    /// Take these after every request, even one that failed, and after every `pump`.
    pub fn next_event(&mut self) -> Option<Event> {
        todo!()
    }
    /// Whether a request in the foreground is unfinished, so that no prompt is due.
    pub fn is_busy(&self) -> bool {
        todo!()
    }
    /// The last stop, until the program is resumed.
    pub fn last_stop(&self) -> Option<&Stop> {
        todo!()
    }
    /// Changes whenever the program runs or is written to, and so whenever values go stale.
    pub fn generation(&self) -> u64 {
        todo!()
    }
}

/// Threads and lanes.
impl Engine {
    /// By ascending number. This is when new waves get their numbers.
    pub fn threads(&mut self) -> Result<Vec<Thread>> {
        todo!()
    }
    pub fn thread(&mut self, id: ThreadId) -> Result<Thread> {
        todo!()
    }
    /// Whether there has ever been a second thread in this run, so that stops name theirs.
    pub fn is_threaded(&self) -> bool {
        todo!()
    }
    pub fn rename_thread(&mut self, id: ThreadId, name: Option<String>) -> Result<()> {
        todo!()
    }
    pub fn selection(&self) -> Option<Focus> {
        todo!()
    }
    /// The selection, or "No thread selected."
    pub fn focus(&self) -> Result<Focus> {
        todo!()
    }
    /// Checks that the thread, lane and frame exist. The thread remembers the lane.
    pub fn select(&mut self, focus: Focus) -> Result<()> {
        todo!()
    }
    /// Does `work` with `focus` selected, and then restores the selection and the thread's lane.
    pub fn with_focus<T>(&mut self, focus: Focus, work: impl FnOnce(&mut Self) -> T) -> Result<T> {
        todo!()
    }
    /// The state of each lane of a wave, unused ones included; none for a host thread.
    pub fn lanes(&mut self, thread: ThreadId) -> Result<Vec<LaneState>> {
        todo!()
    }
    pub fn active_lanes(&mut self, thread: ThreadId) -> Result<LaneMask> {
        todo!()
    }
    pub fn agents(&mut self) -> Result<Vec<Agent>> {
        todo!()
    }
    pub fn queues(&mut self) -> Result<Vec<Queue>> {
        todo!()
    }
    pub fn dispatches(&mut self) -> Result<Vec<Dispatch>> {
        todo!()
    }
    /// The demangled name with its parameter types.
    pub fn kernel_name(&self, dispatch: &Dispatch) -> Option<String> {
        todo!()
    }
    /// `i386:x86-64` or `amdgcn:gfx90a`.
    pub fn architecture_name(&mut self, thread: Option<ThreadId>) -> String {
        todo!()
    }
}

/// Frames, registers and memory.
impl Engine {
    /// "No stack." without a process, `Error::NoFrame` past the outermost frame.
    pub fn frame(&mut self, focus: Focus) -> Result<Frame> {
        todo!()
    }
    pub fn selected_frame(&mut self) -> Result<Frame> {
        todo!()
    }
    /// At most `limit` frames of `focus`'s lane, from its level outwards.
    pub fn backtrace(&mut self, focus: Focus, limit: usize) -> Result<Backtrace> {
        todo!()
    }
    /// Where a frame that was seen earlier is now, if it still exists in `focus`'s thread.
    pub fn find_frame(&mut self, focus: Focus, id: FrameId) -> Option<Focus> {
        todo!()
    }
    /// The registers that a frame has saved for its caller, and where: for `info frame`.
    pub fn saved_registers(&mut self, focus: Focus) -> Result<Vec<(Register, Address)>> {
        todo!()
    }
    pub fn place(&self, address: u64) -> Place {
        todo!()
    }
    /// The registers that the thread has, in ROCgdb's order; with `None`, the host's.
    pub fn registers(&mut self, thread: Option<ThreadId>) -> Result<Vec<Register>> {
        todo!()
    }
    /// All lanes, as the frame sees it. `None` if a callee overwrote it without saving it.
    pub fn read_register(&mut self, focus: Focus, register: Register) -> Result<Option<Vec<u8>>> {
        todo!()
    }
    pub fn write_register(&mut self, focus: Focus, register: Register, bytes: &[u8]) -> Result<()> {
        todo!()
    }
    /// As the selected lane sees it. Without a process, it reads the executable.
    pub fn read_memory(&mut self, address: Address, bytes: &mut [u8]) -> Result<()> {
        todo!()
    }
    pub fn write_memory(&mut self, address: Address, bytes: &[u8]) -> Result<()> {
        todo!()
    }
    /// Of the selected thread.
    pub fn architecture(&self) -> Architecture {
        todo!()
    }
}

/// Expressions.
impl Engine {
    /// What `values` needs to evaluate and print in the selected frame.
    pub fn context(&mut self) -> crate::Context<'_> {
        todo!()
    }
    /// The same in another thread, lane or frame, which is not selected.
    pub fn context_at(&mut self, focus: Focus) -> crate::Context<'_> {
        todo!()
    }
    /// In the selected frame.
    pub fn evaluate(&mut self, expression: &str) -> Result<Value> {
        todo!()
    }
}

/// Breakpoints, watchpoints and catchpoints.
impl Engine {
    pub fn add_breakpoint(&mut self, new: NewBreakpoint) -> Result<Breakpoint> {
        todo!()
    }
    /// The user's, by ascending number.
    pub fn breakpoints(&self) -> Vec<Breakpoint> {
        todo!()
    }
    /// "No breakpoint number N." if there is none.
    pub fn breakpoint(&self, id: BreakpointId) -> Result<&Breakpoint> {
        todo!()
    }
    pub fn delete_breakpoint(&mut self, id: BreakpointId) -> Result<()> {
        todo!()
    }
    /// A new condition must be valid at one location at least, unless `force_condition`.
    pub fn change_breakpoint(
        &mut self,
        id: BreakpointId,
        options: BreakpointOptions,
        force_condition: bool,
    ) -> Result<()> {
        todo!()
    }
    /// `location` counts from 1.
    pub fn enable_location(
        &mut self,
        id: BreakpointId,
        location: usize,
        enabled: bool,
    ) -> Result<()> {
        todo!()
    }
    pub fn set_hit_count(&mut self, id: BreakpointId, count: u32) -> Result<()> {
        todo!()
    }
    /// Where a breakpoint on `location`, which may be `*EXPRESSION` or empty, would be.
    pub fn resolve_location(&mut self, location: &str) -> Result<Vec<Place>> {
        todo!()
    }
    /// The file and line that a location like `42` or `+2` counts from. Every stop sets it; so
    /// should `list` and `frame`.
    pub fn set_default_source(&mut self, source: Option<symbols::Position>) {
        todo!()
    }
    pub fn default_source(&mut self) -> Option<symbols::Position> {
        todo!()
    }
}

impl symbols::Machine for crate::Context<'_> {
    fn architecture(&self) -> Architecture {
        todo!()
    }
    fn lane(&self) -> u32 {
        todo!()
    }
    fn lookup_pc(&self) -> u64 {
        todo!()
    }
    fn read_register(
        &mut self,
        register: Register,
        offset: usize,
        into: &mut [u8],
    ) -> symbols::Result<()> {
        todo!()
    }
    fn read_memory(&mut self, address: Address, into: &mut [u8]) -> symbols::Result<()> {
        todo!()
    }
}

impl values::Context for crate::Context<'_> {
    fn program(&self) -> &Program {
        todo!()
    }
    fn state(&self) -> &values::State {
        todo!()
    }
    fn state_mut(&mut self) -> &mut values::State {
        todo!()
    }
    fn scope(&mut self) -> symbols::Scope {
        todo!()
    }
    fn has_frame(&self) -> bool {
        todo!()
    }
    fn thread_number(&self) -> u32 {
        todo!()
    }
    fn thread_count(&mut self) -> usize {
        todo!()
    }
    fn wave(&mut self) -> Option<&machine::gpu::Wave> {
        todo!()
    }
    fn dispatch(&mut self) -> Option<&Dispatch> {
        todo!()
    }
    fn outer_variable(&mut self, symbol: &symbols::Symbol) -> values::Result<Option<Value>> {
        todo!()
    }
    fn call(
        &mut self,
        function: u64,
        returns: &symbols::Type,
        arguments: &[Value],
    ) -> values::Result<Value> {
        todo!()
    }
    fn call_convenience(&mut self, name: &str, arguments: &[Value]) -> values::Result<Value> {
        todo!()
    }
    fn warn(&mut self, message: &str) {
        todo!()
    }
}
