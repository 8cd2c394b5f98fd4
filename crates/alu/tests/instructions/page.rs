//! Writes `docs/instructions.md`, and checks that it is up to date.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use alu::matrix::Product;
use isa::{Family, Instruction, Op};

use crate::samples::{Sample, samples};
use crate::{compares, known, scaled};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/instructions.md");
const UPDATE: &str = "WAVEDBG_UPDATE_DOCS";

const INTRODUCTION: &str = "\
# Instructions

What wavedbg decodes, executes and tests on each target. [accuracy.md](accuracy.md) says where
results may differ from hardware. This page is generated:

    WAVEDBG_UPDATE_DOCS=1 cargo test -p wavedbg-alu page

An *operation* is a mnemonic, whatever its encoding: `v_add_f32` counts once for its short, long, DPP
and SDWA forms. Names are CDNA's where CDNA has the operation. Each target stands for its siblings.

| Column | Counts the operations that |
|---|---|
| Decoded | are disassembled |
| Executed | the simulator runs, in at least one form; any other stops the wave with a message that names it |
| Register-only | are executed and touch registers alone; each is run with random operands and modifiers on every CPU path, and the results must agree |
| Known answers | are register-only and have a test of their values, on this target or another |

Memory and control instructions are tested through whole programs and a table of known answers, and
are not counted one by one.

| Target | Decoded | Executed | Register-only | Known answers |
|---|--:|--:|--:|--:|
";

/// Operations, each with the targets that lack it.
type Listing = BTreeMap<&'static str, Vec<Family>>;

fn write_missing(page: &mut String, listing: Listing) {
    let mut by_targets: BTreeMap<Vec<Family>, Vec<String>> = BTreeMap::new();
    for (name, families) in listing {
        by_targets.entry(families).or_default().push(format!("`{name}`"));
    }
    write!(page, "\n## Decoded but not executed\n\n| Targets | Operations |\n|---|---|\n").unwrap();
    for (families, names) in by_targets {
        let targets: Vec<_> = families.iter().map(|family| family.chip().name).collect();
        writeln!(page, "| {} | {} |", targets.join(", "), names.join(" ")).unwrap();
    }
}

/// The forms that decide whether an operation runs: some run only with a particular constant, such
/// as MODE's number, the message that asks for the time, or the work-group's barrier.
fn forms(sample: &Sample) -> Vec<Instruction> {
    let is_scalar = sample.instruction.op.name().starts_with("s_");
    let mut forms = if is_scalar { sample.with_each(&[1, 131, 193, 0xffff]) } else { Vec::new() };
    forms.push(sample.instruction.clone());
    forms
}

fn operations(family: Family, test: impl Fn(&Instruction) -> bool) -> BTreeSet<Op> {
    let mut found = BTreeSet::new();
    for sample in samples(family) {
        if !found.contains(&sample.instruction.op) && forms(sample).iter().any(&test) {
            found.insert(sample.instruction.op);
        }
    }
    found
}

/// Graphics instructions are many, and are listed by their prefix.
fn listed_name(op: Op) -> &'static str {
    let groups =
        ["image_*", "v_interp_*", "tbuffer_*", "buffer_load_format_*", "buffer_store_format_*"];
    let group = groups.into_iter().find(|group| op.name().starts_with(group.trim_end_matches('*')));
    group.or(op.name().contains("_src2_").then_some("ds_*_src2_*")).unwrap_or(op.name())
}

fn page() -> String {
    let known: BTreeSet<Op> =
        known::cases().iter().flat_map(|case| &case.instructions).map(|one| one.op).collect();
    let has_answer = |instruction: &Instruction| {
        let name = instruction.op.name();
        known.contains(&instruction.op)
            || compares::parts(name).is_some()
            || scaled::is_scaled(name)
            || Product::of(instruction).is_some()
    };
    let (mut page, mut missing) = (INTRODUCTION.to_owned(), Listing::new());
    for family in Family::ALL {
        let decoded: BTreeSet<Op> =
            family.chip().operations().into_iter().map(|(_, op)| op).collect();
        let executed = operations(family, sim::executes);
        let register_only = operations(family, |instruction| alu::compile(instruction).is_some());
        let answered = &operations(family, has_answer) & &register_only;
        for name in
            decoded.difference(&executed).map(|&op| listed_name(op)).collect::<BTreeSet<_>>()
        {
            missing.entry(name).or_default().push(family);
        }
        let counts = [decoded.len(), executed.len(), register_only.len(), answered.len()];
        writeln!(
            page,
            "| {} | {} |",
            family.chip(),
            counts.map(|count| count.to_string()).join(" | ")
        )
        .unwrap();
    }
    write_missing(&mut page, missing);
    page
}

#[test]
fn the_page_is_up_to_date() {
    let page = page();
    if std::env::var_os(UPDATE).is_some() {
        std::fs::write(PATH, &page).unwrap();
    }
    assert!(std::fs::read_to_string(PATH).unwrap() == page, "run this test with {UPDATE}=1");
}
