//! Questions about the system as a whole.

use std::ffi::{CStr, c_char};

use wire::Status;

use crate::abi::{Answer, Out, status};

const LOADER_EXTENSION: u16 = 0x201;

#[unsafe(no_mangle)]
extern "C" fn hsa_system_get_info(attribute: u32, answer: Answer) -> Status {
    status(|| match attribute {
        0 | 1 => answer.set(1u16),         // version: major, minor
        2 => answer.set(wire::now()),      // timestamp
        3 => answer.set(1_000_000_000u64), // its frequency
        4 => answer.set(u64::MAX),         // the longest wait
        5 => answer.set(0u32),             // little-endian
        6 => answer.set(1u32),             // 64-bit addresses
        7 => answer.set([0u8; 128]),       // extensions
        0x200 => answer.set(c"wavedbg".as_ptr()),
        0x201..=0x206 => answer.set(false), // SVM (two), mwaitx, dma-buf, virtual memory, XNACK
        0x207 => answer.set(1u16),          // AMD's extension version: major
        0x208 => answer.set(6u16),          // minor
        _ => Err(Status::INVALID_ARGUMENT),
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_system_extension_supported(_: u16, _: u16, _: u16, out: Out<bool>) -> Status {
    status(|| out.set(false))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_extension_supported(
    _extension: u16,
    _agent: u64,
    _major: u16,
    _minor: u16,
    out: Out<bool>,
) -> Status {
    status(|| out.set(false))
}

/// The loader's table has its first function only.
#[unsafe(no_mangle)]
extern "C" fn hsa_system_get_major_extension_table(
    extension: u16,
    _major: u16,
    table_bytes: usize,
    table: Answer,
) -> Status {
    extern "C" fn query_host_address(address: u64, out: Out<u64>) -> Status {
        status(|| out.set(address))
    }
    status(|| {
        let mut functions = vec![None::<extern "C" fn(u64, Out<u64>) -> Status>; table_bytes / 8];
        let first = functions.first_mut().filter(|_| extension == LOADER_EXTENSION);
        *first.ok_or(Status::INVALID_ARGUMENT)? = Some(query_host_address);
        table.set_all(&functions)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_status_string(code: Status, out: Out<*const c_char>) -> Status {
    status(|| out.set(describe(code).as_ptr()))
}

fn describe(code: Status) -> &'static CStr {
    match code {
        Status::SUCCESS => c"HSA_STATUS_SUCCESS: no error.",
        Status::INVALID_POOL => c"HSA_STATUS_ERROR_INVALID_MEMORY_POOL: no such pool.",
        Status::APERTURE_VIOLATION => {
            c"HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION: a wave went outside its address space."
        }
        Status::ILLEGAL_INSTRUCTION => {
            c"HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION: a wave met an instruction that it cannot run."
        }
        Status::MEMORY_FAULT => c"HSA_STATUS_ERROR_MEMORY_FAULT: the GPU touched unmapped memory.",
        Status::INVALID_ARGUMENT => c"HSA_STATUS_ERROR_INVALID_ARGUMENT: an argument is wrong.",
        Status::INVALID_ALLOCATION => c"HSA_STATUS_ERROR_INVALID_ALLOCATION: no such allocation.",
        Status::INVALID_AGENT => c"HSA_STATUS_ERROR_INVALID_AGENT: no such agent.",
        Status::INVALID_QUEUE => c"HSA_STATUS_ERROR_INVALID_QUEUE: no such queue.",
        Status::OUT_OF_RESOURCES => c"HSA_STATUS_ERROR_OUT_OF_RESOURCES: a resource has run out.",
        Status::INVALID_PACKET => c"HSA_STATUS_ERROR_INVALID_PACKET_FORMAT: a packet is malformed.",
        Status::NOT_INITIALIZED => c"HSA_STATUS_ERROR_NOT_INITIALIZED: the runtime is not open.",
        Status::INCOMPATIBLE_ARGUMENTS => {
            c"HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS: the code is for another GPU."
        }
        Status::INVALID_CODE_OBJECT => {
            c"HSA_STATUS_ERROR_INVALID_CODE_OBJECT: the code object is damaged."
        }
        Status::INVALID_SYMBOL_NAME => c"HSA_STATUS_ERROR_INVALID_SYMBOL_NAME: no such symbol.",
        Status::VARIABLE_UNDEFINED => {
            c"HSA_STATUS_ERROR_VARIABLE_UNDEFINED: the code needs a symbol that nothing defines."
        }
        Status::EXCEPTION => c"HSA_STATUS_ERROR_EXCEPTION: a wave raised an exception.",
        _ => c"HSA_STATUS_ERROR: the call failed.",
    }
}
