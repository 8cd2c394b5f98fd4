//! The library's events, each of which must be acknowledged.

use std::os::fd::AsFd;

use machine::gpu::WaveId;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use target::{Gpu, GpuEvent, Result, Tid};

use super::{Hardware, unless_gone};
use crate::api;

const NONE: u32 = 0;
const WAVE_STOP: u32 = 1;
const WAVE_COMMAND_TERMINATED: u32 = 2;
const CODE_OBJECT_LIST_UPDATED: u32 = 3;
const BREAKPOINT_RESUME: u32 = 4;
const RUNTIME: u32 = 5;
const QUEUE_ERROR: u32 = 6;

impl Hardware {
    /// Says whether the notifier became readable in time.
    pub(super) fn wait_for_event(&self, seconds: i64) -> bool {
        let (notifier, patience) = (self.notifier(), Timespec { tv_sec: seconds, tv_nsec: 0 });
        loop {
            match poll(&mut [PollFd::new(&notifier, PollFlags::IN)], Some(&patience)) {
                Err(rustix::io::Errno::INTR) => {}
                ready => return ready == Ok(1),
            }
        }
    }

    pub(super) fn take_events(&mut self) -> Result<()> {
        // First, so that an event that comes later makes it readable again.
        while self.wait_for_event(0)
            && rustix::io::read(self.notifier().as_fd(), &mut [0; 256]).is_ok_and(|read| read > 0)
        {
        }
        self.hold_queues(true)?;
        let api = self.api;
        loop {
            let (mut event, mut kind) = (0, NONE);
            (api.process_next_pending_event)(self.process.handle, &mut event, &mut kind).check()?;
            let acknowledge = || (api.event_processed)(event).check();
            match kind {
                NONE => return Ok(()),
                WAVE_STOP | WAVE_COMMAND_TERMINATED => {
                    let wave = WaveId(api::event::WAVE.ask(api, event)?);
                    // A wave cannot be resumed before this.
                    acknowledge()?;
                    unless_gone(self.absorb_stop(wave, kind == WAVE_COMMAND_TERMINATED))?;
                }
                CODE_OBJECT_LIST_UPDATED => {
                    self.process.unseen.push(event);
                    self.update_code()?;
                }
                BREAKPOINT_RESUME => {
                    self.client.release(Tid(api::event::CLIENT_THREAD.ask(api, event)? as i32));
                    acknowledge()?;
                }
                RUNTIME => {
                    const RESTRICTED: u32 = 3;
                    if api::event::RUNTIME_STATE.ask(api, event)? == RESTRICTED {
                        self.warn(
                            "The GPU cannot be debugged with this version of ROCm's runtime.",
                        );
                    }
                    self.process.unseen.push(event);
                    self.update_code()?;
                }
                QUEUE_ERROR => {
                    self.warn("A GPU queue has failed, and will run nothing more.");
                    acknowledge()?;
                }
                _ => acknowledge()?,
            }
        }
    }

    pub(super) fn warn(&mut self, text: &str) {
        self.events.push_back(GpuEvent::Warning(text.into()));
    }
}
