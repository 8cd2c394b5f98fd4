//! `if` and `while`, and the layout of nested commands.

use std::rc::Rc;

use crate::shell::script::Jump;
use crate::{Block, Result, Session, Shell, bail};

/// For each line of a block, how many inner blocks hold it, and whether it is a command.
fn nesting(shell: &Shell, lines: &[String]) -> Vec<(usize, bool)> {
    let mut open = Vec::new();
    let place = |line: &String| {
        let is_command = line == "end" || open.last().is_none_or(|&block| block == Block::Commands);
        if line == "end" {
            open.pop();
        }
        let depth = open.len();
        if is_command {
            open.extend(Some(shell.block_opened_by(line)).filter(|&block| block != Block::None));
        }
        (depth, is_command)
    };
    lines.iter().map(place).collect()
}

/// The lines as `show user` lists them: `margin` spaces in, and two more for each inner block.
pub(crate) fn indented(shell: &Shell, lines: &[String], margin: usize) -> String {
    let layout = |(line, (depth, is_command)): (&String, (usize, bool))| {
        let depth = depth.saturating_sub(usize::from(line == "else"));
        format!("{:1$}{line}\n", "", if is_command { margin + 2 * depth } else { 0 })
    };
    lines.iter().zip(nesting(shell, lines)).map(layout).collect()
}

fn read_body(session: &mut Session, name: &str, condition: &str) -> Result<Vec<String>> {
    if condition.is_empty() {
        bail!("{name} command requires an argument.");
    }
    session.read_nested_block(Block::Commands, 1)
}

pub(super) fn run_if(session: &mut Session, condition: &str) -> Result {
    let body = read_body(session, "if", condition)?;
    let mut lines = body.iter().zip(nesting(&session.shell, &body));
    let (then, otherwise) = match lines.position(|(line, (depth, _))| depth == 0 && line == "else")
    {
        Some(index) => (&body[..index], &body[index + 1..]),
        None => (&body[..], &[][..]),
    };
    let branch = if session.evaluate_truth(condition)? { then } else { otherwise };
    session.execute_body(branch.into())
}

/// How many loops are running.
#[derive(Default)]
struct Loops(usize);

pub(super) fn run_while(session: &mut Session, condition: &str) -> Result {
    let body = read_body(session, "while", condition)?;
    let loops = session.shell.state::<Loops>();
    loops.borrow_mut().0 += 1;
    let result = repeat(session, condition, &body.into());
    loops.borrow_mut().0 -= 1;
    result
}

fn repeat(session: &mut Session, condition: &str, body: &Rc<[String]>) -> Result {
    while session.shell.exit_status().is_none() && session.evaluate_truth(condition)? {
        session.check_interrupt()?;
        let result = session.execute_body(body.clone());
        let jump = session.shell.replace_jump(None);
        result?;
        if jump == Some(Jump::Break) {
            break;
        }
    }
    Ok(())
}

fn jump(session: &Session, jump: Jump) -> Result {
    if session.shell.state::<Loops>().borrow().0 == 0 {
        bail!("This command can be used only in a \"while\" loop.");
    }
    session.shell.replace_jump(Some(jump));
    Ok(())
}

pub(super) fn loop_break(session: &mut Session, _: &str) -> Result {
    jump(session, Jump::Break)
}

pub(super) fn loop_continue(session: &mut Session, _: &str) -> Result {
    jump(session, Jump::Continue)
}
