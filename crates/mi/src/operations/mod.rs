//! The MI commands. Each file lists its own in `OPERATIONS`.

mod breakpoints;
mod code;
mod data;
mod environment;
mod execution;
mod gpu;
mod objects;
pub mod scripted;
mod stack;
mod symbols;
mod threads;

use std::fmt;

use ::symbols::Type;
use commands::{Result, Session, Shell, bail};
use values::classify;

use crate::interface::Interface;
use crate::record::Fields;
use crate::request::Request;

pub struct Operation {
    name: &'static str,
    pub run: fn(&mut Call) -> Result<Fields>,
    pub quiet: Quiet,
    /// Whether `--thread`, `--lane` and `--frame` stay selected afterwards.
    pub moves_selection: bool,
}

/// The notifications that an operation does not send about its own work.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Quiet {
    #[default]
    Nothing,
    Breakpoints,
    Memory,
    Settings,
}

/// All that an operation works with.
pub struct Call<'a, 'e> {
    pub mi: &'a Interface,
    pub session: &'a mut Session<'e>,
    pub request: &'a Request<'a>,
}

const fn operation(name: &'static str, run: fn(&mut Call) -> Result<Fields>) -> Operation {
    Operation { name, run, quiet: Quiet::Nothing, moves_selection: false }
}

impl Operation {
    const fn quiet(self, quiet: Quiet) -> Self {
        Self { quiet, ..self }
    }

    const fn selecting(self) -> Self {
        Self { moves_selection: true, ..self }
    }
}

impl Call<'_, '_> {
    /// Runs a console command on the request's text, as it was sent.
    fn console(&mut self, command: &str) -> Result<Fields> {
        self.execute(&format!("{command} {}", self.request.text))
    }

    fn execute(&mut self, line: &str) -> Result<Fields> {
        self.session.execute_as(line, false).map(|()| Fields::default())
    }
}

#[derive(Debug)]
pub struct Undefined(String);

impl fmt::Display for Undefined {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Undefined MI command: {}", self.0)
    }
}

impl std::error::Error for Undefined {}

pub fn find(shell: &Shell, name: &str) -> std::result::Result<&'static Operation, Undefined> {
    built_in(name).or_else(|| scripted::find(shell, name)).ok_or_else(|| Undefined(name.into()))
}

fn built_in(name: &str) -> Option<&'static Operation> {
    let families = [
        breakpoints::OPERATIONS,
        code::OPERATIONS,
        data::OPERATIONS,
        environment::OPERATIONS,
        execution::OPERATIONS,
        gpu::OPERATIONS,
        objects::OPERATIONS,
        stack::OPERATIONS,
        symbols::OPERATIONS,
        threads::OPERATIONS,
    ];
    families.into_iter().flatten().find(|it| it.name == name)
}

/// Which values a listing shows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PrintValues {
    None,
    All,
    /// Not those of arrays and records.
    Simple,
}

impl PrintValues {
    fn parse(word: &str) -> Result<Self> {
        Ok(match word {
            "0" | "--no-values" => Self::None,
            "1" | "--all-values" => Self::All,
            "2" | "--simple-values" => Self::Simple,
            _ => bail!(
                "Unknown value for PRINT_VALUES: must be: 0 or \"--no-values\", 1 or \"--all-values\", 2 or \"--simple-values\""
            ),
        })
    }

    fn shows(self, ty: &Type) -> bool {
        self == Self::All || self == Self::Simple && classify::is_scalar(ty)
    }
}
