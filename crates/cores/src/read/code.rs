//! Finds the code objects that a core's waves ran.

use std::collections::BTreeSet;
use std::io::Read;

use kfd::{CodeEntry, CodeList, Memory, PAGE, Uri};
use machine::gpu::{AgentId, CodeObject, CodeObjectId};

use super::files::Finder;
use super::memory::Image;

/// How much of a loaded code object is compared with a file, to tell whether they are the same.
const COMPARED: usize = 1 << 20;
/// How far below a PC its code object may start.
const FARTHEST_START: u64 = 256 << 20;

/// `list` is in the host's memory. Without it, the code is sought around `pcs`, and in the program.
pub fn find(
    list: Option<CodeList>,
    pcs: BTreeSet<u64>,
    memory: &Image,
    finder: &Finder,
    warnings: &mut Vec<String>,
) -> Vec<CodeObject> {
    let entries = list.map_or_else(|| around(pcs, memory), |list| list.entries);
    let mut own = None;
    let mut objects = Vec::new();
    for (CodeEntry { uri, load_bias }, id) in entries.into_iter().zip(1..) {
        let named = read(&uri, memory, finder).map(|image| (uri.clone(), image));
        let fits = |(_, image): &(String, Vec<u8>)| is_loaded_at(image, load_bias, memory);
        let found = match named {
            Some(named) if fits(&named) != Some(false) => Some(named),
            _ => {
                let own = own.get_or_insert_with(|| of_program(finder));
                own.iter().find(|object| fits(object) == Some(true)).cloned()
            }
        };
        match found {
            Some((uri, image)) => {
                let (id, agent) = (CodeObjectId(id), AgentId(1));
                objects.push(CodeObject { id, agent, uri, load_bias, image })
            }
            None if uri.is_empty() => warnings.push(format!(
                "The GPU code at {load_bias:#x} is not the program's, so it has no symbols."
            )),
            None => warnings.push(format!("The GPU code {uri:?} is gone, or has changed.")),
        }
    }
    objects
}

fn read(uri: &str, memory: &Image, finder: &Finder) -> Option<Vec<u8>> {
    let mut uri = Uri::parse(uri)?;
    if let Some(path) = &mut uri.path {
        *path = finder.find(path)?;
    }
    uri.read(memory).ok()
}

/// A loaded code object starts with its ELF header, on a page of its own.
fn around(pcs: BTreeSet<u64>, memory: &Image) -> Vec<CodeEntry> {
    let (mut starts, mut searched) = (Vec::new(), 0);
    for pc in pcs {
        let Some((_, segment)) = memory.segment_at(pc) else { continue };
        let floor = segment.address.max(searched).max(pc.saturating_sub(FARTHEST_START));
        let mut pages = (floor.div_ceil(PAGE)..=pc / PAGE).rev().map(|page| page * PAGE);
        starts.extend(pages.find(|&page| {
            let mut header = [0; 64];
            memory.read(page, &mut header).is_ok() && codeobj::CodeObject::is_one(&header)
        }));
        searched = pc.saturating_add(1);
    }
    starts.into_iter().map(|load_bias| CodeEntry { uri: String::new(), load_bias }).collect()
}

/// The code objects that the user's program holds, with their URIs.
fn of_program(finder: &Finder) -> Vec<(String, Vec<u8>)> {
    let Some(path) = &finder.search.program else { return Vec::new() };
    let bytes = finder.search.kernel.clone().unwrap_or_else(|| {
        let mut bytes = Vec::new();
        _ = kfd::open_regular(path).and_then(|mut file| file.read_to_end(&mut bytes));
        bytes
    });
    let with_uri = |object: codeobj::Embedded| {
        let (offset, size) = (object.offset.unwrap_or(0), object.bytes.len());
        (format!("file://{}#offset={offset}&size={size}", path.display()), object.bytes.into())
    };
    codeobj::embedded(&bytes).unwrap_or_default().into_iter().map(with_uri).collect()
}

/// Compares the first segment, which has the headers, the metadata and the kernels' descriptors, but
/// never a breakpoint. It can have `__constant__` variables too, which the host may have set.
/// `None` if the core lacks it.
fn is_loaded_at(image: &[u8], load_bias: u64, memory: &Image) -> Option<bool> {
    let Ok(code) = codeobj::CodeObject::parse(image) else { return Some(false) };
    let Some(&first) = code.segments().unwrap_or_default().first() else { return Some(false) };
    let mut loaded = vec![0; first.bytes.len().min(COMPARED)];
    memory.read(load_bias.wrapping_add(first.address), &mut loaded).ok()?;
    for variable in code.symbols().iter().filter(|it| it.is_variable()) {
        let start = variable.address.wrapping_sub(first.address).min(loaded.len() as u64);
        let end = start.saturating_add(variable.size).min(loaded.len() as u64);
        let range = start as usize..end as usize;
        loaded[range.clone()].copy_from_slice(&first.bytes[range]);
    }
    Some(first.bytes.starts_with(&loaded))
}
