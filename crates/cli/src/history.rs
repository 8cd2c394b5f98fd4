//! The commands that were typed, and the file that keeps them.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use commands::{Error, Result, Shell};

#[derive(Default)]
pub struct History {
    lines: Vec<String>,
    /// How many of the last ones are from this session.
    new: usize,
    is_loaded: bool,
}

fn read_file(shell: &Shell) -> Vec<String> {
    let bytes = std::fs::read(shell.text("history filename")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).lines().map(String::from).collect()
}

fn keep_newest(shell: &Shell, lines: &mut Vec<String>) {
    let size = shell.limit("history size").unwrap_or(usize::MAX);
    lines.drain(..lines.len().saturating_sub(size));
}

impl History {
    pub fn lines(&self) -> &[String] {
        &self.lines
    }

    /// The file is read at the first prompt, when the init files have named it.
    pub fn load_once(&mut self, shell: &Shell) {
        if !std::mem::replace(&mut self.is_loaded, true) {
            self.lines = read_file(shell);
            keep_newest(shell, &mut self.lines);
        }
    }

    pub fn add(&mut self, shell: &Shell, line: &str) {
        if line.trim().is_empty() || line.starts_with("server ") {
            return;
        }
        let reach = shell.limit("history remove-duplicates").unwrap_or(usize::MAX).min(self.new);
        match self.lines.iter().rev().take(reach).position(|old| old == line) {
            Some(age) => drop(self.lines.remove(self.lines.len() - 1 - age)),
            None => self.new += 1,
        }
        self.lines.push(line.into());
        keep_newest(shell, &mut self.lines);
        self.new = self.new.min(self.lines.len());
    }

    /// Adds this session's lines to the file, which other sessions may have changed.
    pub fn save(&self, shell: &Shell) -> Result {
        let name = shell.text("history filename");
        if !shell.boolean("history save") || name.is_empty() {
            return Ok(());
        }
        let mut lines = read_file(shell);
        lines.extend_from_slice(&self.lines[self.lines.len() - self.new..]);
        keep_newest(shell, &mut lines);
        let text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
        let file = std::fs::File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&name);
        file.and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(|error| Error::file(name, &error))
    }
}
