//! Puts instructions, stacks and addresses in the terms of the source.

mod calls;
mod host;
mod variables;

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};

use isa::Chip;
use listing::Sources;
use machine::LaneMask;
use machine::gpu::CodeObject;
use rustc_hash::FxHashMap;
use symbols::{Module, Position, Program};

pub use calls::CallStack;
pub use variables::Variable;

use crate::site::Now;
use crate::{Frame, Place};

/// A deep recursion is cut to this many calls.
const CALL_LIMIT: usize = 32;

thread_local! {
    /// Each atlas's symbols. They cannot leave their thread, and an observer must be able to.
    static PROGRAMS: RefCell<FxHashMap<u64, Program>> = RefCell::default();
}

/// An instruction, with the kernel and the calls that led to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spot {
    pub pc: u64,
    pub context: u32,
}

impl Spot {
    /// Stands for what no wave does.
    pub const NONE: Self = Self { pc: 0, context: 0 };
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Context {
    Kernel { entry: u64, wave_size: u32 },
    Call { outer: u32, return_address: u64 },
}

pub struct Atlas {
    pub pid: u32,
    id: u64,
    chip: &'static Chip,
    contexts: Vec<Context>,
    numbers: FxHashMap<Context, u32>,
    sources: RefCell<Sources>,
}

fn call_before(return_address: u64) -> u64 {
    return_address.wrapping_sub(4)
}

impl Atlas {
    pub fn new(pid: u32, chip: &'static Chip) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        Self {
            pid,
            id,
            chip,
            contexts: Vec::new(),
            numbers: FxHashMap::default(),
            sources: RefCell::default(),
        }
    }

    /// Code that is unloaded keeps its names until other code takes its place.
    pub fn load(&mut self, object: &CodeObject) {
        let Ok(module) = Module::from_bytes(&object.uri, &object.image) else { return };
        self.with_program(|program| {
            if let Some(old) =
                program.modules().iter().find(|it| it.bias() == object.load_bias).cloned()
            {
                program.remove(&old);
            }
            program.add(module.at(object.load_bias));
        });
    }

    fn with_program<T>(&self, read: impl FnOnce(&mut Program) -> T) -> T {
        PROGRAMS.with_borrow_mut(|programs| read(programs.entry(self.id).or_default()))
    }

    pub fn kernel_context(&mut self, entry: u64, wave_size: u32) -> u32 {
        self.number(Context::Kernel { entry, wave_size })
    }

    pub fn call_context(&mut self, outer: u32, return_address: u64) -> u32 {
        self.number(Context::Call { outer, return_address })
    }

    fn number(&mut self, context: Context) -> u32 {
        *self.numbers.entry(context).or_insert_with(|| {
            self.contexts.push(context);
            self.contexts.len() as u32 - 1
        })
    }

    /// The spot's PC and those of its calls, and the kernel's entry and wave size.
    fn unfold(&self, spot: Spot) -> (Vec<u64>, u64, u32) {
        let (mut pcs, mut context) = (vec![spot.pc], spot.context);
        loop {
            match self.contexts[context as usize] {
                Context::Kernel { entry, wave_size } => return (pcs, entry, wave_size),
                Context::Call { outer, return_address } => {
                    pcs.extend((pcs.len() < CALL_LIMIT).then(|| call_before(return_address)));
                    context = outer;
                }
            }
        }
    }

    pub fn place(&self, spot: Spot, what: &str) -> Place {
        if spot == Spot::NONE {
            return Place::of(format!("{what}, in a copy by the runtime"));
        }
        let (pcs, entry, wave_size) = self.unfold(spot);
        self.with_program(|program| {
            let Some(module) = program.module_at(spot.pc) else {
                return Place::of(format!("{what}, in a copy or fill by the runtime"));
            };
            let bytes = module.bytes_at(spot.pc).unwrap_or_default();
            Place {
                kernel: program.describe(entry).map(|(name, _)| name),
                instruction: isa::decode(self.chip, wave_size, bytes).ok().map(|it| it.to_string()),
                ..self.with_stack(what, pcs.iter().flat_map(|pc| frames(program, *pc)).collect())
            }
        })
    }

    /// The running instruction, with the first of the lanes.
    pub fn here(&self, now: &Now, lanes: LaneMask, what: &str) -> Place {
        let (wave, lane) = (now.step.wave.describe(), lanes.lowest());
        let place = self.place(now.spot, what).by_wave(wave.group, wave.index_in_group);
        let lane = lane.filter(|_| place.wave.is_some());
        Place { lane, work_item: lane.map(|lane| wave.work_item(lane)), ..place }
    }

    /// The place's own line is the innermost that is not in a header of HIP or the compiler.
    fn with_stack(&self, what: &str, frames: Vec<(Frame, Option<Position>)>) -> Place {
        let positions = || frames.iter().filter_map(|(_, position)| position.as_ref());
        let position =
            positions().find(|it| !listing::is_in_system_header(it)).or(positions().next());
        Place {
            file: position.map(path_of),
            line: position.map(|it| it.line),
            source: position.map(|it| self.source_line(it)).filter(|text| !text.is_empty()),
            stack: frames.iter().map(|(frame, _)| frame.clone()).collect(),
            ..Place::of(what.into())
        }
    }

    fn source_line(&self, position: &Position) -> String {
        self.sources.borrow_mut().line(position).trim().chars().take(400).collect()
    }

    /// The name of the innermost function at an instruction, and the text of its line.
    pub fn source_at(&self, pc: u64) -> [String; 2] {
        let innermost = self.with_program(|program| frames(program, pc).into_iter().next());
        innermost.map_or_else(Default::default, |(frame, position)| {
            [frame.function, position.map(|it| self.source_line(&it)).unwrap_or_default()]
        })
    }

    /// The name of the function that really holds an instruction, and is not inlined.
    pub fn function_at(&self, pc: u64) -> String {
        self.with_program(|program| frames(program, pc).pop())
            .map(|it| it.0.function)
            .unwrap_or_default()
    }

    /// Whether the compiler has made two instructions of one statement.
    pub fn are_one_in_source(&self, first: Spot, second: Spot) -> bool {
        let [first, second] = [first, second].map(|spot| {
            let (pcs, ..) = self.unfold(spot);
            let frames = |program: &mut Program| {
                pcs.iter().flat_map(|pc| frames(program, *pc)).collect::<Vec<_>>()
            };
            self.with_program(frames)
                .into_iter()
                .map(|(_, position)| position)
                .collect::<Option<Vec<_>>>()
        });
        first.is_some() && first == second
    }
}

impl Drop for Atlas {
    fn drop(&mut self) {
        _ = PROGRAMS.try_with(|programs| programs.borrow_mut().remove(&self.id));
    }
}

fn path_of(position: &Position) -> String {
    position.file.path().to_string_lossy().into()
}

/// The functions at an address, innermost first.
fn frames(program: &Program, pc: u64) -> Vec<(Frame, Option<Position>)> {
    let frame = |function: String, offset, position: Option<Position>| {
        let position = position.filter(|it| it.line != 0);
        let (file, line) = (position.as_ref().map(path_of), position.as_ref().map(|it| it.line));
        (Frame { function, offset, file, line }, position)
    };
    let inlined = program.frames_at(pc);
    if !inlined.is_empty() {
        return inlined
            .into_iter()
            .map(|it| frame(it.function.name().into(), None, it.position))
            .collect();
    }
    let (name, offset) = program.describe(pc).unwrap_or_else(|| {
        let module = program.module_at(pc);
        (module.map_or("??", Module::name).into(), pc.wrapping_sub(module.map_or(0, Module::bias)))
    });
    vec![frame(name, Some(offset), program.line_at(pc).map(|line| line.position()))]
}
