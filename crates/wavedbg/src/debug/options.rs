//! The debugger's command line, which is GDB's.

use std::error::Error;
use std::ffi::OsString;
use std::path::PathBuf;

use engine::BackEnd;

use crate::run;

pub const HELP: &str = "\
Usage: wavedbg [OPTIONS] [PROGRAM [PID | CORE [GPUCORE]]]
       wavedbg [OPTIONS] --args PROGRAM [ARGUMENTS]
       wavedbg SUBCOMMAND ...

Debugs AMD GPU programs, on a simulated or a physical GPU. PROGRAM is an executable or a launch file.

Subcommands, each with its own --help:
  run      run a program, and explain a GPU fault or a hang
  check    run a program with the checkers on
  profile  count what each GPU instruction does
  disasm   disassemble GPU code
  triage   summarise a dump of waves
  demo     debug a built-in kernel; needs no ROCm
  doctor   report what this machine has, and how to mend what is missing
  self-test  try the hardware back end on this machine's GPU

Options take one dash or two:
  --args            pass what follows PROGRAM to it
  -p PID            attach to a running process
  -c CORE           examine a core file
  --device KIND     sim or hardware (default: hardware if there is a GPU that can be debugged)
  -ex COMMAND       run a command, after loading PROGRAM
  -x FILE           run a file of commands, after loading PROGRAM
  -iex, -ix         the same two, before loading PROGRAM
  -batch            exit after the commands: with 1 if the last one failed
  -batch-silent     the same, printing errors only
  -return-child-result  exit with the program's status
  -q                print no banner
  -nx               read no init file
  -cd DIRECTORY     change to a directory first
  -d DIRECTORY      also look for source files there
  -tty TERMINAL     give the program another terminal
  -i INTERPRETER    console, mi, mi2, mi3, mi4 or dap
  -tui              start the full-screen interface
  --version, --configuration, --help

The simulated GPU:
";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interpreter {
    #[default]
    Console,
    Tui,
    /// With its version.
    Mi(u8),
    Dap,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Command(String),
    File(String),
}

#[derive(Default)]
pub struct Options {
    pub program: Option<String>,
    /// As a shell would take them.
    pub arguments: String,
    pub pid: Option<String>,
    pub cores: Vec<PathBuf>,
    pub back_end: BackEnd,
    /// What to run before the program is loaded.
    pub early_steps: Vec<Step>,
    pub steps: Vec<Step>,
    pub interpreter: Interpreter,
    pub device: device::Config,
    pub directory: Option<String>,
    pub terminal: Option<String>,
    pub batch: bool,
    pub silent: bool,
    pub quiet: bool,
    pub skips_init_file: bool,
    pub returns_child_result: bool,
    pub shows_help: bool,
    pub shows_version: bool,
    pub shows_configuration: bool,
}

/// Each option's full name, and then its short ones.
const NAMES: [&[&str]; 25] = [
    &["args"],
    &["batch"],
    &["batch-silent"],
    &["cd"],
    &["command", "x"],
    &["configuration"],
    &["core", "c"],
    &["data-directory", "D"],
    &["device"],
    &["directory", "d"],
    &["eval-command", "ex"],
    &["exec", "e", "se"],
    &["help", "h"],
    &["init-command", "ix"],
    &["init-eval-command", "iex"],
    &["interpreter", "i", "ui"],
    &["nowindows", "nw"],
    &["nx", "n", "nh"],
    &["pid", "p"],
    &["quiet", "q", "silent"],
    &["readnow", "r"],
    &["return-child-result"],
    &["tty", "t"],
    &["tui"],
    &["version", "v"],
];

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn full_name(word: &str) -> Result<&'static str> {
    let device_names = run::options::NAMES;
    let exact = NAMES.iter().find(|names| names.contains(&word)).map(|names| names[0]);
    let all = NAMES.iter().map(|names| names[0]).chain(device_names);
    match (exact, &all.filter(|name| name.starts_with(word)).collect::<Vec<_>>()[..]) {
        (Some(name), _) | (None, &[name]) => Ok(name),
        (None, []) => Err(format!("unknown option -{word}; --help lists them").into()),
        (None, names) => Err(format!("-{word} could be any of --{}", names.join(", --")).into()),
    }
}

/// An argument as it must be written for a shell.
fn quote(argument: &str) -> String {
    let escape = |letter: char| match letter {
        '\n' => "'\n'".into(),
        _ if letter.is_alphanumeric() || "-_./:=,+@%".contains(letter) => letter.to_string(),
        _ => format!("\\{letter}"),
    };
    if argument.is_empty() { "''".into() } else { argument.chars().map(escape).collect() }
}

impl Options {
    pub fn parse(args: &[OsString]) -> Result<Self> {
        let words = args
            .iter()
            .map(|arg| arg.to_str().ok_or_else(|| format!("{} is not UTF-8", arg.display())));
        let mut words = words.collect::<std::result::Result<Vec<_>, _>>()?.into_iter();
        let mut options = Self { device: run::options::defaults(), ..Self::default() };
        while let Some(word) = words.next() {
            let Some(option) = word.strip_prefix('-') else {
                options.take_operand(word)?;
                continue;
            };
            let option = option.strip_prefix('-').unwrap_or(option);
            if option.is_empty() {
                words.try_for_each(|word| options.take_operand(word))?;
                break;
            }
            let (name, attached) =
                option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
            let name = full_name(name)?;
            if name == "args" {
                options.program = Some(words.next().ok_or("--args needs a program")?.into());
                options.arguments = words.map(quote).collect::<Vec<_>>().join(" ");
                break;
            } else if !options.set_flag(name) {
                let value = attached.or_else(|| words.next());
                options.set(name, value.ok_or_else(|| format!("{word} needs a value"))?.into())?;
            }
        }
        Ok(options)
    }

    fn take_operand(&mut self, word: &str) -> Result<()> {
        let is_core = cores::is_core(word.as_ref());
        match (&self.program, &self.pid) {
            (_, None) if is_core => self.cores.push(word.into()),
            (None, _) => self.program = Some(word.into()),
            (_, None) if word.parse::<u32>().is_ok() => self.pid = Some(word.into()),
            _ => {
                let what = match std::path::Path::new(word).exists() {
                    true => "it is no core file, and a program's arguments need --args",
                    false => "there is no such core file, and a program's arguments need --args",
                };
                return Err(format!("unexpected {word:?}: {what}").into());
            }
        }
        Ok(())
    }

    /// Whether `name` is an option without a value.
    fn set_flag(&mut self, name: &str) -> bool {
        match name {
            "batch" => self.batch = true,
            "batch-silent" => (self.batch, self.silent) = (true, true),
            "help" => self.shows_help = true,
            "nx" => self.skips_init_file = true,
            "quiet" => self.quiet = true,
            "return-child-result" => self.returns_child_result = true,
            "tui" => self.interpreter = Interpreter::Tui,
            "configuration" => self.shows_configuration = true,
            "version" => self.shows_version = true,
            // There are no windows, and symbols are read as they are needed.
            "nowindows" | "readnow" => {}
            _ => return false,
        }
        true
    }

    fn set(&mut self, name: &str, value: String) -> Result<()> {
        match name {
            "cd" => self.directory = Some(value),
            "command" => self.steps.push(Step::File(value)),
            "core" => self.cores.push(value.into()),
            "device" => self.back_end = value.parse()?,
            // All of wavedbg's data is in its binary.
            "data-directory" => {}
            "directory" => self.early_steps.push(Step::Command(format!("directory {value}"))),
            "eval-command" => self.steps.push(Step::Command(value)),
            "exec" => self.program = Some(value),
            "init-command" => self.early_steps.push(Step::File(value)),
            "init-eval-command" => self.early_steps.push(Step::Command(value)),
            "interpreter" => self.interpreter = interpreter(&value)?,
            "pid" => self.pid = Some(value),
            "tty" => self.terminal = Some(value),
            _ => {
                run::options::set(&mut self.device, name, &value)?;
                if self.back_end == BackEnd::Automatic {
                    self.back_end = BackEnd::Simulator;
                }
            }
        }
        Ok(())
    }
}

fn interpreter(name: &str) -> Result<Interpreter> {
    Ok(match name {
        "console" => Interpreter::Console,
        "tui" => Interpreter::Tui,
        "mi2" => Interpreter::Mi(2),
        "mi3" => Interpreter::Mi(3),
        "mi" | "mi4" => Interpreter::Mi(4),
        "dap" => Interpreter::Dap,
        _ => {
            return Err(format!(
                "unknown interpreter {name:?}; -i takes console, mi, mi2, mi3, mi4 or dap"
            )
            .into());
        }
    })
}
