//! Writes every target's samples under a folder, for libFuzzer to start from.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let top = PathBuf::from(env::args_os().nth(1).expect("a folder"));
    for target in fuzzing::TARGETS {
        let folder = top.join(target.name);
        fs::create_dir_all(&folder)?;
        for (number, sample) in (target.samples)().into_iter().enumerate() {
            fs::write(folder.join(format!("sample-{number}")), sample)?;
        }
    }
    Ok(())
}
