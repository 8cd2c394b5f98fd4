//! Copies and fills. The device makes them all, so that watchpoints and checkers see them.

use wire::{Copy, Pitched, Request, Source, Status};

use crate::abi::{Array, Out, Result, status};
use crate::agents::Agent;
use crate::runtime::runtime;
use crate::signals::Signal;

fn line(address: u64) -> Pitched {
    Pitched { address, row: 0, plane: 0 }
}

fn start_line(to: u64, from: Source, width: u64, after: &[u64], completion: u64) -> Result {
    let (to, after) = (line(to), after.to_vec());
    let copy = Copy { to, from, width, height: 1, depth: 1, after, completion };
    runtime()?.tell(Request::Copy { copy });
    Ok(())
}

fn finish_line(to: u64, from: Source, bytes: u64) -> Result {
    let done = Signal::create(1)?;
    start_line(to, from, bytes, &[], done.handle())?;
    done.wait_for_zero();
    done.destroy()
}

#[unsafe(no_mangle)]
extern "C" fn hsa_memory_copy(to: u64, from: u64, bytes: u64) -> Status {
    status(|| finish_line(to, Source::Memory { memory: line(from) }, bytes))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_fill(to: u64, word: u32, words: u64) -> Status {
    status(|| finish_line(to, Source::Pattern { word }, words.saturating_mul(4)))
}

// The form for a chosen engine has further parameters, which make no difference here.
export!("hsa_amd_memory" ["async_copy" "async_copy_on_engine"] (
    to: u64, _: Agent, from: u64, _: Agent, bytes: u64, count: u32, after: Array<u64>, done: u64
) -> Status {
    status(|| start_line(to, Source::Memory { memory: line(from) }, bytes, after.first(count), done))
});

/// `side` is an `hsa_pitched_ptr_t`.
fn corner(side: Option<&[u64; 3]>, offset: Option<&[u32; 3]>) -> Result<Pitched> {
    let (&[base, row, plane], offset) = side.zip(offset).ok_or(Status::INVALID_ARGUMENT)?;
    let steps =
        offset.iter().zip([1, row, plane]).map(|(&count, step)| step.wrapping_mul(count.into()));
    Ok(Pitched { address: steps.fold(base, u64::wrapping_add), row, plane })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_async_copy_rect(
    to: Option<&[u64; 3]>,
    to_offset: Option<&[u32; 3]>,
    from: Option<&[u64; 3]>,
    from_offset: Option<&[u32; 3]>,
    size: Option<&[u32; 3]>,
    _agent: Agent,
    _direction: u32,
    count: u32,
    after: Array<u64>,
    completion: u64,
) -> Status {
    status(|| {
        let &[width, height, depth] = size.ok_or(Status::INVALID_ARGUMENT)?;
        let (to, memory) = (corner(to, to_offset)?, corner(from, from_offset)?);
        let (from, after) = (Source::Memory { memory }, after.first(count).to_vec());
        let copy = Copy { to, from, width: width.into(), height, depth, after, completion };
        runtime()?.tell(Request::Copy { copy });
        Ok(())
    })
}

export!("hsa_amd_memory" ["copy_engine_status" "get_preferred_copy_engine"] (
    _: Agent, _: Agent, free_engines: Out<u32>
) -> Status {
    status(|| free_engines.set(0b11))
});
