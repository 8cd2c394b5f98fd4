//! What the Tab key does.

use commands::{Completions, Session};

use crate::editor::Editor;

const BELL: &str = "\x07";

pub enum Response {
    /// Text to write that leaves the line where it is.
    InPlace(&'static str),
    /// Lines to write under it.
    List(String),
}

/// Completes as far as all candidates agree. A second Tab lists them.
pub fn complete(session: &mut Session, editor: &mut Editor, is_second: bool) -> Response {
    let typed = editor.text()[..editor.cursor()].to_owned();
    let Completions { start, candidates } = session.complete(&typed);
    let limit = session.shell.limit("max-completions").unwrap_or(usize::MAX);
    match &candidates[..] {
        _ if limit == 0 => Response::InPlace(BELL),
        [] => Response::InPlace(BELL),
        [only] => {
            let is_open = only.ends_with(['/', ':']) || editor.cursor() < editor.text().len();
            editor.replace(start, &format!("{only}{}", if is_open { "" } else { " " }));
            Response::InPlace("")
        }
        _ if is_second => {
            let width = session.shell.limit("width").unwrap_or(80);
            let mut list = in_columns(&candidates[..candidates.len().min(limit)], width);
            if candidates.len() > limit {
                list += "*** List may be truncated, max-completions reached. ***\n";
            }
            Response::List(list)
        }
        [first, .., last] => {
            let common = first.chars().zip(last.chars()).take_while(|(a, b)| a == b);
            let common: String = common.map(|(letter, _)| letter).collect();
            if common.len() > typed.len() - start {
                editor.replace(start, &common);
            }
            Response::InPlace(BELL)
        }
    }
}

/// Sorted down the columns.
fn in_columns(names: &[String], width: usize) -> String {
    let column = names.iter().map(|name| name.chars().count()).max().unwrap_or(0) + 2;
    let rows = names.len().div_ceil((width.saturating_sub(1) / column).max(1));
    let row = |first| {
        let cells = names.iter().skip(first).step_by(rows).map(|name| format!("{name:column$}"));
        cells.collect::<String>() + "\n"
    };
    (0..rows).map(row).collect()
}
