//! Puts the waves of a core file in the form of a dump.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;

use cores::{Core, Search};
use dumps::{Code, Dump, Format, Group, Loaded, Stand};
use listing::Image;
use machine::gpu::{Fault, StopReason};
use machine::{Address, Register};
use target::GpuEvent;

/// As many as a dump keeps.
const NAMES: usize = 3;
/// Enough to show a few instructions, and to tell code objects apart.
const WORDS: u64 = 16;

/// The dump, and the code that its waves ran.
pub fn read(
    paths: &[PathBuf],
    program: Option<&PathBuf>,
) -> Result<(Dump, Vec<Image>), Box<dyn Error>> {
    let search = Search {
        program: program.cloned(),
        preloaded: crate::run::options::defaults().library,
        ..Search::default()
    };
    let core = Core::open(paths, &search)?;
    let no_waves =
        || format!("no waves in {}; wavedbg PROGRAM CORE shows the rest", paths[0].display());
    let mut gpu = core.gpu.ok_or_else(no_waves)?;
    let mut dump = Dump { formats: [Format::Core].into(), notes: core.warnings, ..Dump::default() };
    dump.chip = gpu.agents()?.into_iter().next().map(|agent| agent.chip);
    let (mut images, mut faults) = (Vec::new(), BTreeMap::new());
    while let Some(event) = gpu.next_event() {
        match event {
            GpuEvent::CodeLoaded(code) => {
                let end = code
                    .load_bias
                    .saturating_add(codeobj::CodeObject::parse(&code.image)?.image_size()?);
                dump.loaded.push(Loaded { range: code.load_bias..end, file_offset: None });
                images.push(Image::of_code_object(&code.uri, &code.image)?);
            }
            GpuEvent::Stopped { wave, reason: StopReason::Fault(fault) } => {
                _ = faults.insert(wave, fault)
            }
            _ => {}
        }
    }
    let mut groups = BTreeMap::new();
    for wave in gpu.waves()? {
        let pc = gpu.read_register(wave.id, Register::Pc)?.try_into().map_or(0, u64::from_le_bytes);
        let state =
            faults.get(&wave.id).map(Fault::signal).map(|it| it.to_string()).unwrap_or_default();
        let empty = |stand: &Stand| Group {
            stand: stand.clone(),
            waves: 0,
            names: Vec::new(),
            fetched: Vec::new(),
        };
        let group = groups.entry(Stand { pc, vmid: None, state }).or_insert_with_key(empty);
        let [x, y, z] = wave.group;
        group.waves += 1;
        group.names.extend(
            (group.names.len() < NAMES).then(|| format!("({x},{y},{z})/{}", wave.index_in_group)),
        );
    }
    for address in groups.keys().flat_map(|it| (0..WORDS).map(|word| it.pc.wrapping_add(4 * word)))
    {
        let mut word = [0; 4];
        if gpu.read_memory(None, Address::global(address), &mut word).is_ok() {
            dump.code.insert(
                (None, address),
                Code { word: Some(u32::from_le_bytes(word)), ..Code::default() },
            );
        }
    }
    dump.groups = groups.into_values().collect();
    // One wave at fault matters more than any number that were merely caught in passing.
    dump.groups.sort_by_key(|group| (group.stand.state.is_empty(), std::cmp::Reverse(group.waves)));
    if dump.groups.is_empty() {
        return Err([vec![no_waves()], dump.notes].concat().join("\n").into());
    }
    Ok((dump, images))
}
