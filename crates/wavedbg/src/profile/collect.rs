//! Gathers the profiler's counts from each process, by code object.

use std::collections::{BTreeMap, HashMap};

use device::{Client, Event};
use listing::Image;
use machine::gpu::{CodeObjectId, Dim3};
use profiler::{Counts, Harvest, Profiler, Traced};

use super::report::Report;
use crate::run::Tool;

/// A code object, however often and wherever it was loaded. Addresses are the file's own.
pub struct Object {
    pub image: Image,
    pub instructions: BTreeMap<u64, Counts>,
    /// Dispatches and waves.
    pub kernels: BTreeMap<u64, (u64, u64)>,
    pub trace: Vec<Traced>,
}

struct Load {
    id: CodeObjectId,
    bias: u64,
    object: usize,
}

pub struct Collector {
    traced_group: Option<Dim3>,
    objects: Vec<Object>,
    /// Each object's index, by its bytes.
    known: HashMap<Vec<u8>, usize>,
    /// By process, the oldest first.
    loads: HashMap<u32, Vec<Load>>,
    untraced: u64,
}

impl Collector {
    pub fn new(traced_group: Option<Dim3>) -> Self {
        Self {
            traced_group,
            objects: Vec::new(),
            known: HashMap::new(),
            loads: HashMap::new(),
            untraced: 0,
        }
    }

    pub fn report(self, program: String) -> Report {
        Report::new(program, self.objects, self.traced_group, self.untraced)
    }

    fn index_of(&mut self, name: &str, bytes: &[u8]) -> Option<usize> {
        if !self.known.contains_key(bytes) {
            let image = Image::of_code_object(name, bytes);
            let image = image
                .inspect_err(|why| eprintln!("wavedbg: warning: {name} is not profiled: {why}"))
                .ok()?;
            self.known.insert(bytes.into(), self.objects.len());
            self.objects.push(Object {
                image,
                instructions: BTreeMap::new(),
                kernels: BTreeMap::new(),
                trace: Vec::new(),
            });
        }
        self.known.get(bytes).copied()
    }

    fn gather(&mut self, client: &mut Client) {
        let Some(profiler) = client.simulator().observer::<Profiler>() else { return };
        let Harvest { instructions, kernels, trace, untraced } = profiler.harvest();
        let pid = client.pid();
        self.untraced += untraced;
        for (pc, counts) in instructions {
            if let Some((object, address)) = self.locate(pid, pc) {
                object.instructions.entry(address).or_default().add(&counts);
            }
        }
        for (entry, (dispatches, waves)) in kernels {
            if let Some((object, address)) = self.locate(pid, entry) {
                let total = object.kernels.entry(address).or_default();
                *total = (total.0 + dispatches, total.1 + waves);
            }
        }
        for traced in trace {
            if let Some((object, pc)) = self.locate(pid, traced.pc) {
                object.trace.push(Traced { pc, ..traced });
            }
        }
    }

    fn locate(&mut self, pid: u32, pc: u64) -> Option<(&mut Object, u64)> {
        let mut places =
            self.loads.get(&pid)?.iter().map(|load| (load.object, pc.wrapping_sub(load.bias)));
        let (object, address) = places
            .find(|&(object, address)| self.objects[object].image.bytes_at(address).is_some())?;
        Some((&mut self.objects[object], address))
    }
}

impl Tool for Collector {
    fn event(&mut self, client: &mut Client, event: &Event) {
        match event {
            Event::Connected => client.simulator().add_observer(Profiler::new(self.traced_group)),
            Event::CodeLoaded(loaded) => {
                let load = |object| Load { id: loaded.id, bias: loaded.load_bias, object };
                let load = self.index_of(&loaded.uri, &loaded.image).map(load);
                self.loads.entry(client.pid()).or_default().extend(load);
            }
            Event::CodeUnloaded(id) => {
                self.gather(client);
                self.loads.entry(client.pid()).or_default().retain(|load| load.id != *id);
            }
            Event::Disconnected => {
                self.gather(client);
                self.loads.remove(&client.pid());
            }
            _ => {}
        }
    }
}
