//! Generates the instruction tables, and compares the decoder with LLVM's.

mod compare;
mod library;
mod llvm;
mod tables;

use std::process::ExitCode;

use isa::{Family, Generation};

const USAGE: &str = "\
usage: cargo xtask tables [GENERATION...]   write crates/isa/tables/gfx*.txt
       cargo xtask compare VARIATIONS       compare with LLVM, on each opcode of each family
       cargo xtask compare-file FILE        compare with LLVM, on all the GPU code in a file";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let result = match arguments.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("tables", chosen)) => write_tables(chosen),
        Some(("compare", [count])) => count.parse().map_err(|_| USAGE.into()).and_then(compare_all),
        Some(("compare-file", [file])) => match library::compare(file.as_ref()) {
            Ok(differences) => verdict(differences),
            Err(error) => Err(format!("{file}: {error}")),
        },
        _ => Err(USAGE.into()),
    };
    result
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn write_tables(chosen: &[String]) -> Result<(), String> {
    for generation in [Generation::Gfx9, Generation::Gfx10, Generation::Gfx11, Generation::Gfx12] {
        let name = format!("gfx{}", generation.number());
        if chosen.is_empty() || chosen.contains(&name) {
            let path = format!("{}/../crates/isa/tables/{name}.txt", env!("CARGO_MANIFEST_DIR"));
            let table = tables::generate(generation)?;
            std::fs::write(&path, table).map_err(|error| format!("{path}: {error}"))?;
        }
    }
    Ok(())
}

fn compare_all(variations: usize) -> Result<(), String> {
    let mut differences = 0;
    for family in Family::ALL {
        let outcome = compare::compare(family, variations);
        outcome.differences.iter().for_each(|difference| println!("{difference}"));
        println!("{}: {} opcodes, {} instructions", family.chip(), outcome.opcodes, outcome.equal);
        differences += outcome.differences.len();
    }
    verdict(differences)
}

fn verdict(differences: usize) -> Result<(), String> {
    if differences == 0 { Ok(()) } else { Err(format!("{differences} instructions differ")) }
}
