//! Answers the calls that waves make to the host: printf, assert and device-side `malloc`.
//!
//! A wave takes a packet from a buffer, fills in eight words for each lane, pushes it on the
//! buffer's ready stack, rings the buffer's doorbell, and spins until the packet is released.
//! HIP's listener thread looks only when its doorbell rings. So to take its place, for a launch
//! file or a program that a debugger may stop, it is enough to change the doorbell.

mod printf;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};

use machine::LaneMask;
use wire::Status;

use crate::Failure;
use crate::memory::{Arena, Memory, PAGE, Role};

/// The addresses of the headers, the payloads and the doorbell; the free and ready stacks; and
/// the mask that takes a packet's index from its tagged reference.
type Buffer = [AtomicU64; 6];
/// The next packet on its stack, its lanes, and its service and ready flag in one word.
type PacketHeader = [AtomicU64; 3];
type Slot = [AtomicU64; 8];

const HEADER_BYTES: u64 = size_of::<PacketHeader>() as u64;
const PAYLOAD_BYTES: u64 = 64 * size_of::<Slot>() as u64;
const READY_FLAG_OFFSET: u64 = 20;

const PRINTF: u32 = 2;
const DEVICE_MEMORY: u32 = 3;

const PACKET_LIMIT: usize = 1 << 16;
/// On the bytes of all unfinished messages together.
const MESSAGE_LIMIT: usize = 256 << 20;

#[derive(Default)]
pub struct Hostcalls {
    buffers: BTreeSet<u64>,
    /// A signal that nobody waits on.
    doorbell: Option<u64>,
    /// The unfinished messages, by id.
    messages: BTreeMap<u64, Vec<u8>>,
    message_count: u64,
    message_bytes: usize,
    /// The headers of packets that are answered, but whose text may not be out yet.
    answered: Vec<u64>,
}

/// Takes text, and whether it is for standard error.
type Print<'a> = &'a mut dyn FnMut(bool, &[u8]);

/// Makes a buffer as HIP does, with a packet for each of `waves`.
pub fn create_buffer(memory: &mut Memory, waves: u64) -> Result<u64, Status> {
    let packets = waves.max(2).next_power_of_two();
    let payloads = (PAGE + packets * HEADER_BYTES).next_multiple_of(PAGE);
    let buffer = memory.allocate(Role::Host, payloads + packets * PAYLOAD_BYTES, Vec::new())?;
    let fields = [buffer + PAGE, buffer + payloads, 0, packets - 1, 0, packets - 1];
    memory.arena.write(buffer, fields.map(u64::to_le_bytes).as_flattened());
    for index in 1..packets {
        // Zero ends a stack, so a reference to packet 0 has a tag.
        let below = if index == 1 { packets } else { index - 1 };
        memory.arena.write(buffer + PAGE + index * HEADER_BYTES, &below.to_le_bytes());
    }
    Ok(buffer)
}

impl Hostcalls {
    /// Starts to serve the buffer whose address is the kernel argument at `argument`.
    pub fn adopt(&mut self, memory: &mut Memory, argument: u64) -> Option<()> {
        let address = memory.arena.get::<AtomicU64>(argument)?.load(SeqCst);
        memory.region_at(address)?;
        if self.doorbell.is_none() {
            let handle = memory.allocate(Role::Device, PAGE, Vec::new()).ok()?;
            memory.signal(handle).ok()?.reset(handle, wire::Signal::USER, 0);
            self.doorbell = Some(handle);
        }
        memory.arena.get::<Buffer>(address)?[2].store(self.doorbell?, SeqCst);
        self.buffers.insert(address);
        Some(())
    }

    pub fn forget_freed(&mut self, memory: &Memory) {
        self.buffers.retain(|&address| memory.region_at(address).is_some());
    }

    pub fn serve(&mut self, memory: &mut Memory, print: Print) -> Result<(), Failure> {
        let damaged = || Failure::defect("the buffer for device printf has been overwritten");
        let mut ready = Vec::new();
        for &buffer in &self.buffers {
            ready.extend(take_ready(&memory.arena, buffer).ok_or_else(damaged)?);
        }
        for (header, payload) in ready {
            let fields = memory.arena.get::<PacketHeader>(header).ok_or_else(damaged)?;
            let (lanes, service) =
                (LaneMask(fields[1].load(SeqCst)), fields[2].load(SeqCst) as u32);
            for lane in lanes.iter() {
                let address = payload.wrapping_add(u64::from(lane) * size_of::<Slot>() as u64);
                let slot = memory.arena.get::<Slot>(address).ok_or_else(damaged)?;
                let words = slot.each_ref().map(|word| word.load(Relaxed));
                let answer = match service {
                    PRINTF => self.append(words, print)?,
                    DEVICE_MEMORY => serve_memory(memory, words[0], words[1]),
                    _ => {
                        return Err(Failure::limit(format!(
                            "host service {service} is not supported"
                        )));
                    }
                };
                memory.arena.write(address, &answer.to_le_bytes());
            }
            self.answered.push(header);
        }
        Ok(())
    }

    /// Lets the waves go on, and says whether there were any.
    pub fn release(&mut self, arena: &Arena) -> bool {
        let any = !self.answered.is_empty();
        for header in self.answered.drain(..) {
            if let Some(flag) = arena.get::<AtomicU32>(header + READY_FLAG_OFFSET) {
                flag.fetch_and(!1, SeqCst);
            }
        }
        any
    }

    /// Adds a lane's words to its message. The first word has flags for the message's beginning
    /// and end, the number of words that follow, and the message's id.
    fn append(&mut self, [first, rest @ ..]: [u64; 8], print: Print) -> Result<u64, Failure> {
        let (begins, ends, count) = (first & 1 != 0, first & 2 != 0, (first >> 5 & 7) as usize);
        self.message_count += u64::from(begins);
        let id = if begins { self.message_count } else { first >> 8 };
        let mut message = self.messages.remove(&id).unwrap_or_default();
        message.extend(rest[..count].iter().flat_map(|word| word.to_le_bytes()));
        self.message_bytes += 8 * count;
        if self.message_bytes + 64 * self.messages.len() > MESSAGE_LIMIT {
            return Err(Failure::limit("unfinished device printf calls hold more than 256 MiB"));
        }
        if !ends {
            self.messages.insert(id, message);
            return Ok(id << 8 | first & 0xfe);
        }
        self.message_bytes -= message.len();
        let Some((control, arguments)) = message.split_first_chunk::<8>() else { return Ok(0) };
        let text = printf::format(arguments);
        print(control[0] & 1 != 0, &text);
        Ok(text.len() as u64)
    }
}

/// The header and payload of each ready packet, oldest first.
fn take_ready(arena: &Arena, buffer: u64) -> Option<Vec<(u64, u64)>> {
    let [headers, payloads, _, _, ready, mask] = arena.get::<Buffer>(buffer)?;
    let (mut packets, mut reference) = (Vec::new(), ready.swap(0, SeqCst));
    while reference != 0 && packets.len() < PACKET_LIMIT {
        let index = reference & mask.load(Relaxed);
        let nth =
            |first: &AtomicU64, size| first.load(Relaxed).wrapping_add(index.wrapping_mul(size));
        packets.push((nth(headers, HEADER_BYTES), nth(payloads, PAYLOAD_BYTES)));
        reference = arena.get::<PacketHeader>(nth(headers, HEADER_BYTES))?[0].load(SeqCst);
    }
    packets.reverse();
    (reference == 0).then_some(packets)
}

/// Frees `address`, or if that is null, allocates.
fn serve_memory(memory: &mut Memory, address: u64, bytes: u64) -> u64 {
    if address == 0 {
        return memory.allocate(Role::Gpu(0), bytes, Vec::new()).unwrap_or(0);
    }
    _ = memory.free(address, Vec::new());
    address
}
