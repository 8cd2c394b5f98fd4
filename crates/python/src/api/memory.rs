//! Reading and writing the program's memory.

use commands::{Result, bail};
use machine::Address;
use serde_json::Value as Json;
use symbols::Machine;

use super::{Call, Operand, from_hex, to_hex, unknown};

const LARGEST_READ: u64 = 1 << 30;

pub fn read(machine: &mut dyn Machine, address: Address, count: u64) -> Result<Vec<u8>> {
    if count > LARGEST_READ {
        bail!("Cannot read {count} bytes at once; the limit is 1 GiB.");
    }
    let mut bytes = vec![0; count as usize];
    if count > 0 {
        machine.read_memory(address, &mut bytes)?;
    }
    Ok(bytes)
}

pub fn serve(call: &mut Call, name: &str) -> Result<Json> {
    let operand: Operand = call.get(0)?;
    let address = call.operand(operand)?.to_address(&mut call.context())?;
    match name {
        "read" => {
            let count = call.get(1)?;
            Ok(to_hex(&read(&mut call.context(), address, count)?))
        }
        "write" => {
            let bytes = from_hex(&call.text(1)?);
            Ok(call.context().write_memory(address, &bytes)?.into())
        }
        _ => Err(unknown(name)),
    }
}
