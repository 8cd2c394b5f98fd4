//! One process's GPU.
#![allow(unused)]

use machine::gpu::{CodeObject, Queue};
use sim::Simulator;

pub struct Client {}

impl Client {
    pub fn pid(&self) -> u32 {
        todo!()
    }
    /// For waves, dispatches, registers, memory and breakpoints. Running it is the device's job.
    pub fn simulator(&mut self) -> &mut Simulator {
        todo!()
    }
    pub fn queues(&self) -> Vec<Queue> {
        todo!()
    }
    /// All but the runtime's own.
    pub fn code_objects(&self) -> impl Iterator<Item = &CodeObject> {
        std::iter::empty()
    }
    /// Where an address lies: "8,192 bytes past the end of a 256-byte allocation".
    pub fn describe_address(&self, address: u64) -> Option<String> {
        todo!()
    }
}
