//! Takes each request to its handler, and answers it.

use std::cell::{Cell, RefCell};
use std::os::fd::BorrowedFd;

use commands::{Peer, Result, Session, bail};
use engine::Start;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::connection::{Receiver, Sender};
use crate::{breakpoints, execution, memory, stack, values};

pub struct Adapter {
    receiver: Receiver,
    pub sender: Sender,
    /// What the client calls the first line and the first column.
    pub first_line: Cell<u32>,
    pub first_column: Cell<usize>,
    /// How to start the program once the client has set its breakpoints.
    pub pending_start: Cell<Option<Start>>,
    pub breakpoints: RefCell<breakpoints::Groups>,
    pub frames: RefCell<Handles<engine::Focus>>,
    pub containers: RefCell<Handles<values::Container>>,
    /// Source files whose text only the debug information has.
    pub sources: RefCell<Handles<symbols::SourceFile>>,
}

/// Numbers, from 1, by which the client names things.
pub struct Handles<T>(Vec<T>);

impl<T> Default for Handles<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone> Handles<T> {
    pub fn add(&mut self, item: T) -> usize {
        self.0.push(item);
        self.0.len()
    }

    pub fn find_or_add(&mut self, item: T) -> usize
    where
        T: PartialEq,
    {
        self.0
            .iter()
            .position(|known| *known == item)
            .map_or_else(|| self.add(item), |index| index + 1)
    }

    pub fn get(&self, handle: usize) -> Result<T> {
        let Some(item) = self.0.get(handle.wrapping_sub(1)) else {
            bail!("Reference {handle} is unknown, or the program has moved on.")
        };
        Ok(item.clone())
    }
}

#[derive(Deserialize)]
struct Request {
    seq: i64,
    command: String,
    #[serde(default)]
    arguments: Option<Value>,
}

/// All that a handler works with.
pub struct Call<'a, 'e> {
    pub adapter: &'a Adapter,
    pub session: &'a mut Session<'e>,
    arguments: Value,
}

impl Call<'_, '_> {
    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(T::deserialize(&self.arguments)?)
    }
}

fn handler(command: &str) -> Option<fn(&mut Call) -> Result<Value>> {
    Some(match command {
        "initialize" => execution::initialize,
        "launch" => execution::launch,
        "attach" => execution::attach,
        "configurationDone" => execution::configuration_done,
        "continue" => execution::resume,
        "next" => execution::next,
        "stepIn" => execution::step_in,
        "stepOut" => execution::step_out,
        "stepBack" => execution::step_back,
        "reverseContinue" => execution::reverse_continue,
        "pause" => execution::pause,
        "terminate" => execution::terminate,
        "disconnect" => execution::disconnect,
        "setBreakpoints" => breakpoints::set_in_source,
        "setFunctionBreakpoints" => breakpoints::set_on_functions,
        "setInstructionBreakpoints" => breakpoints::set_on_instructions,
        "setDataBreakpoints" => breakpoints::set_on_data,
        "setExceptionBreakpoints" => breakpoints::set_on_events,
        "dataBreakpointInfo" => values::data_breakpoint_info,
        "threads" => stack::threads,
        "stackTrace" => stack::trace,
        "source" => stack::source_text,
        "modules" => stack::modules,
        "wavedbg/lanes" => stack::lanes,
        "wavedbg/selectLane" => stack::select_lane,
        "scopes" => values::scopes,
        "variables" => values::variables,
        "setVariable" => values::set_variable,
        "setExpression" => values::set_expression,
        "evaluate" => values::evaluate,
        "completions" => values::completions,
        "readMemory" => memory::read,
        "writeMemory" => memory::write,
        "disassemble" => memory::disassemble,
        _ => return None,
    })
}

impl Adapter {
    pub fn new(receiver: Receiver, sender: Sender) -> Self {
        Self {
            receiver,
            sender,
            first_line: Cell::new(1),
            first_column: Cell::new(1),
            pending_start: Cell::default(),
            breakpoints: RefCell::default(),
            frames: RefCell::default(),
            containers: RefCell::default(),
            sources: RefCell::default(),
        }
    }

    fn answer(&self, session: &mut Session, request: Request) {
        let arguments = request.arguments.unwrap_or_else(|| json!({}));
        let result = match handler(&request.command) {
            Some(handle) => handle(&mut Call { adapter: self, session, arguments }),
            None => Err(commands::Error::new(format!("Unknown request: {}", request.command))),
        };
        self.sender.send(json!({
            "type": "response",
            "request_seq": request.seq,
            "command": request.command,
            "success": result.is_ok(),
            "message": result.as_ref().err().map(ToString::to_string),
            "body": result.as_ref().ok(),
        }));
        // Breakpoints can be resolved only now that there is a program.
        if result.is_ok() && matches!(request.command.as_str(), "launch" | "attach") {
            self.sender.event("initialized", Value::Null);
        }
        session.deliver_events();
    }
}

impl Peer for Adapter {
    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        Some(self.receiver.descriptor())
    }

    fn serve(&self, session: &mut Session) {
        match self.receiver.receive().map(|body| serde_json::from_slice(&body)) {
            Ok(Ok(request)) => self.answer(session, request),
            Ok(Err(error)) => {
                session.report(format_args!("Ignoring a message that is no request: {error}"))
            }
            Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
                session.shell.request_exit(0)
            }
            Err(error) => {
                session.report(error);
                session.shell.request_exit(1);
            }
        }
    }
}
