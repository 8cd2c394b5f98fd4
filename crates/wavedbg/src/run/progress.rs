//! A line on the terminal that shows how far a long dispatch has come.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use device::Device;
use machine::gpu::DispatchId;

use super::report::kernel_title;

/// A dispatch that ends sooner than this is never shown.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Progress {
    /// The oldest running dispatch, by its process, and when we first saw it.
    watched: Option<((u32, DispatchId), Instant)>,
    is_shown: bool,
}

impl Progress {
    pub fn update(&mut self, device: &mut Device) {
        let Some(width) = terminal_width() else { return };
        let oldest = device.clients().find_map(|client| {
            let dispatch = client.simulator().dispatches().first()?.id;
            Some(((client.pid(), dispatch), client))
        });
        match (oldest, self.watched) {
            (Some((key, client)), Some((watched, since))) if key == watched => {
                let Some((done, total)) = client.simulator().groups_done(key.1) else { return };
                if since.elapsed() >= PATIENCE {
                    let (percent, seconds) =
                        (done as f64 * 100.0 / total as f64, since.elapsed().as_secs());
                    let name = listing::printable(&kernel_title(client, key.1));
                    let line = format!(
                        "wavedbg: {done} of {total} work-groups ({:.0}%), {seconds} s: {name}",
                        percent.floor()
                    );
                    // The cursor goes back, so that what the program prints replaces the line.
                    show(&format!("\r{line:.0$}\x1b[K\r", width - 1));
                    self.is_shown = true;
                }
            }
            (oldest, _) => {
                self.clear();
                self.watched = oldest.map(|(key, _)| (key, Instant::now()));
            }
        }
    }

    /// Takes the line away as soon as its dispatch ends, before the program prints its results.
    pub fn clear_if_done(&mut self, device: &mut Device) {
        let Some(((pid, dispatch), _)) = self.watched.filter(|_| self.is_shown) else { return };
        if device.client(pid).is_none_or(|client| client.kernel_name(dispatch).is_none()) {
            self.clear();
        }
    }

    pub fn clear(&mut self) {
        if std::mem::take(&mut self.is_shown) {
            show("\x1b[K");
        }
    }
}

/// None unless standard error is a terminal that can erase, and that we have the use of.
fn terminal_width() -> Option<usize> {
    let stderr = std::io::stderr();
    let is_ours = || rustix::termios::tcgetpgrp(&stderr) == Ok(rustix::process::getpgrp());
    let is_dumb = || std::env::var_os("TERM").is_none_or(|name| name == "dumb");
    if !stderr.is_terminal() || is_dumb() || !is_ours() {
        return None;
    }
    let columns = rustix::termios::tcgetwinsize(&stderr).ok()?.ws_col;
    Some(if columns == 0 { 80 } else { columns.into() })
}

fn show(text: &str) {
    _ = std::io::stderr().write_all(text.as_bytes());
}
