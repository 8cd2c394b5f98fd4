//! `vm-disasm`: umr's view of a shader.

use listing::umr::{self, View};

use super::disassemble::selected_pc;
use super::read;
use super::waves::{self, OWN_VMID};
use crate::{Error, Result, Session, bail, words};

/// The most code that is listed, or searched for its end.
const SIZE_LIMIT: u64 = 16 << 20;
const USAGE: &str = "Usage: vm-disasm [-bits] [-early-term] [-offset N] [VMID@]ADDRESS [SIZE]";

#[derive(Default)]
struct Request {
    name_waves: bool,
    stop_at_first: bool,
    offset: u64,
    vmid: u32,
    address: u64,
    /// 0 to find the end.
    size: u64,
}

pub(super) fn vm_disasm(session: &mut Session, arguments: &str) -> Result {
    let request = parse(session, arguments)?;
    let Request { name_waves, offset, vmid, address: base, .. } = request;
    let start = base.wrapping_add(offset);
    let target = read::gpu_target(session, base)?.or_else(|| read::thread_target(session));
    let is_host_code = session.engine.program().module_at(base).is_some_and(|it| {
        !it.is_gpu() && it.sections().iter().any(|part| part.is_code && part.range.contains(&base))
    });
    let Some(target) = target.filter(|_| !is_host_code) else {
        bail!("There is no GPU code at {base:#x}.")
    };
    let size = match request.size {
        0 => {
            let module = session.engine.program().module_at(base);
            let extent = module.and_then(|module| module.bytes_at(base)).map(<[u8]>::len);
            let code = read::read_up_to(session, base, extent.unwrap_or(SIZE_LIMIT as usize))?;
            let Some(size) = umr::shader_size(target, &code, request.stop_at_first) else {
                bail!("No s_endpgm or s_code_end follows {base:#x}; give a size.");
            };
            if offset >= size as u64 {
                bail!("The offset is past the end of the shader, which has {size} bytes.");
            }
            size - offset as usize
        }
        size => size.next_multiple_of(4) as usize,
    };
    let code = read::read_up_to(session, start, size + isa::MAX_INSTRUCTION_SIZE)?;
    if code.len() < size {
        bail!("Cannot access memory at address {:#x}", start.wrapping_add(code.len() as u64));
    }
    if vmid != OWN_VMID {
        session.warn(format_args!(
            "this is the program's memory, and its waves are in VMID {OWN_VMID}"
        ));
    }
    let census = waves::census(session)?;
    let pc = selected_pc(session).filter(|_| vmid == OWN_VMID);
    let view = View { target, vmid, base, pc, census: &census, name_waves };
    for line in view.lines(offset, &code, size) {
        session.check_interrupt()?;
        session.write(&line);
    }
    Ok(())
}

fn parse(session: &mut Session, mut text: &str) -> Result<Request> {
    let mut request = Request { vmid: OWN_VMID, ..Request::default() };
    while text.starts_with('-') {
        let option;
        (option, text) = words::split_first(text);
        match words::choose(option, &["-bits", "-early-term", "-offset"]) {
            Ok("-bits") => request.name_waves = true,
            Ok("-early-term") => request.stop_at_first = true,
            Ok(_) if !text.is_empty() => {
                let offset;
                (offset, text) = words::split_first(text);
                request.offset = session.evaluate_address(offset)?.offset;
            }
            _ => bail!("{USAGE}"),
        }
    }
    if let Some((vmid, rest)) = text.split_once('@') {
        let number = u32::try_from(session.evaluate_integer(vmid)?).ok();
        request.vmid = number.ok_or_else(|| Error::new(format!("Invalid VMID: {vmid}.")))?;
        text = rest;
    }
    let (address, size) = split_size(text.trim());
    let is_option = |word: &str| ["-bits", "-early-term", "-offset"].contains(&word);
    if address.is_empty() || address.split_whitespace().any(is_option) {
        bail!("{USAGE}");
    }
    request.address = session.evaluate_address(address)?.offset;
    request.size =
        size.map(|size| session.evaluate_address(size)).transpose()?.map_or(0, |it| it.offset);
    if request.size > SIZE_LIMIT {
        bail!("The size must be from 0 to {SIZE_LIMIT} bytes.");
    }
    if !(request.address | request.offset).is_multiple_of(4) {
        bail!("The address and the offset must be multiples of 4.");
    }
    Ok(request)
}

/// The last word is a size unless an operator joins it to the address, as in `$pc - 8`.
fn split_size(text: &str) -> (&str, Option<&str>) {
    let ends_operand = |c: char| c.is_alphanumeric() || "_')]".contains(c);
    let starts_operand = |c: char| c.is_alphanumeric() || c == '$';
    match text.rsplit_once(char::is_whitespace).map(|(left, last)| (left.trim_end(), last)) {
        Some((left, last))
            if left.ends_with(ends_operand)
                && !left.ends_with("*)")
                && last.starts_with(starts_operand)
                && !last.ends_with([')', '\'']) =>
        {
            (left, Some(last))
        }
        _ => (text, None),
    }
}
