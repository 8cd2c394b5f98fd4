//! The text of `wavedbg triage`.

use std::collections::{HashMap, HashSet};

use commands::Table;
use dumps::{Dump, Group, Skipped, Stand};
use listing::{Share, counted};

use super::excerpt::{Evidence, Excerpt};

/// What fits on one screen.
const GROUPS_SHOWN: usize = 10;
const EXCERPTS_SHOWN: usize = 3;
/// A function's name is cut to this in the table.
const NAME_WIDTH: usize = 48;

pub struct Report<'a> {
    pub dump: &'a Dump,
    pub evidence: Evidence<'a>,
    pub all: bool,
}

/// The sentence on the waves that were left out, if there are any.
pub fn skipped(Skipped { junk, repeated, cut_off }: Skipped) -> Option<String> {
    let causes = [(junk, "junk"), (repeated, "repeated"), (cut_off, "cut off")];
    let causes = causes
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, cause)| format!("{count} {cause}"));
    let causes = causes.collect::<Vec<_>>().join(", ");
    (!causes.is_empty())
        .then(|| format!("Skipped {}: {causes}.", counted(junk + repeated + cut_off, "wave")))
}

fn address(stand: &Stand) -> String {
    format!("{}{:#x}", stand.vmid.map_or(String::new(), |vmid| format!("{vmid}@")), stand.pc)
}

impl Report<'_> {
    pub fn render(mut self) -> String {
        let dump = self.dump;
        let shown = if self.all { dump.groups.len() } else { dump.groups.len().min(GROUPS_SHOWN) };
        let (shown, rest) = dump.groups.split_at(shown);
        let groups: Vec<_> =
            shown.iter().map(|group| (group, self.evidence.around(group))).collect();
        let mut text = self.heading() + "\n" + &self.table(&groups);
        if !rest.is_empty() {
            let waves = counted(rest.iter().map(|group| group.waves).sum(), "wave");
            text += &format!(
                "... and {waves} in {}; --all shows them.\n",
                counted(rest.len() as u64, "more group")
            );
        }
        text + &self.excerpts(&groups) + &self.caveats(&groups)
    }

    fn heading(&self) -> String {
        let dump = self.dump;
        let formats: Vec<_> = dump.formats.iter().map(ToString::to_string).collect();
        let (waves, groups) =
            (counted(dump.waves(), "wave"), counted(dump.groups.len() as u64, "group"));
        let lines = [format!("{waves} in {groups}, from {}.", formats.join(" and "))];
        let lines =
            lines.into_iter().chain(skipped(dump.skipped)).chain(dump.notes.iter().cloned());
        lines.map(|line| line + "\n").collect()
    }

    fn table(&self, groups: &[(&Group, Excerpt)]) -> String {
        let cells = |(group, excerpt): &(&Group, Excerpt)| {
            let line = excerpt.lines.iter().find(|line| line.address == group.stand.pc);
            let function = excerpt.function.as_ref().map(|(name, entry)| {
                let cut = if name.chars().count() > NAME_WIDTH { "..." } else { "" };
                format!("{name:.NAME_WIDTH$}{cut}+{}", group.stand.pc.wrapping_sub(*entry))
            });
            [
                group.waves.to_string(),
                format!("{}%", group.waves * 100 / self.dump.waves()),
                address(&group.stand),
                group.stand.state.clone(),
                function.unwrap_or_default(),
                line.and_then(|line| Some(line.source.as_ref()?.0.clone())).unwrap_or_default(),
                line.map(|line| line.text.clone()).unwrap_or_default(),
            ]
        };
        let rows: Vec<_> = groups.iter().map(cells).collect();
        let headings = ["Waves", "Share", "PC", "State", "Function", "Line", "Instruction"];
        let used: Vec<_> = (0..headings.len())
            .filter(|&column| rows.iter().any(|row| !row[column].is_empty()))
            .collect();
        let mut table =
            Table::new(&used.iter().map(|&column| (headings[column], 0)).collect::<Vec<_>>());
        for row in &rows {
            table.row(used.iter().map(|&column| format!("{} ", row[column])).collect());
        }
        table.render().lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
    }

    fn excerpts(&self, groups: &[(&Group, Excerpt)]) -> String {
        let mut waves_at: HashMap<_, u64> = HashMap::new();
        for group in &self.dump.groups {
            *waves_at.entry((group.stand.vmid, group.stand.pc)).or_default() += group.waves;
        }
        let (mut text, mut seen) = (String::new(), HashSet::new());
        let mut room = if self.all { usize::MAX } else { EXCERPTS_SHOWN };
        for (Group { stand, waves, names, .. }, excerpt) in groups {
            if room == 0 || excerpt.lines.len() < 2 || seen.contains(&(stand.vmid, stand.pc)) {
                continue;
            }
            room -= 1;
            let function =
                excerpt.function.as_ref().map_or(String::new(), |(name, _)| format!(" in {name}"));
            let more = if *waves > names.len() as u64 { ", ..." } else { "" };
            let names = if names.is_empty() {
                String::new()
            } else {
                format!(" ({}{more})", names.join(", "))
            };
            text += &format!("\nAt {}{function}{names}:\n", address(stand));
            let mut last_source = None;
            for line in &excerpt.lines {
                if let Some((place, source)) =
                    line.source.as_ref().filter(|&source| Some(source) != last_source)
                {
                    text += format!("; {place}  {source}").trim_end();
                    text += "\n";
                    last_source = line.source.as_ref();
                }
                seen.insert((stand.vmid, line.address));
                let share = waves_at
                    .get(&(stand.vmid, line.address))
                    .map(|&waves| Share { waves, total: self.dump.waves() });
                let mark = if line.address == stand.pc { "=>" } else { "  " };
                let instruction =
                    share.map_or_else(|| line.text.clone(), |share| share.after(&line.text));
                text += &format!("{mark} {:#x}:\t{instruction}\n", line.address);
            }
        }
        text
    }

    fn caveats(&self, groups: &[(&Group, Excerpt)]) -> String {
        let mut lines = Vec::new();
        if let Some(chip) = self.evidence.assumed_chip {
            lines.push(format!(
                "Words were decoded for {chip}, which is assumed; --arch names the chip."
            ));
        } else if groups
            .iter()
            .flat_map(|(_, excerpt)| &excerpt.lines)
            .any(|line| line.text.starts_with(".long"))
        {
            lines.push("The words shown as .long need the right --arch, or the --program.".into());
        } else if groups.iter().all(|(_, excerpt)| excerpt.lines.is_empty()) {
            lines.push(
                "The dump has no code: give --program, or take it with umr -O halt_waves.".into(),
            );
        }
        if groups.iter().any(|(group, _)| group.stand.state.contains("MEMORY_VIOLATION")) {
            lines.push(
                "Unless the agent had --precise-memory, the access at fault comes before the PC."
                    .into(),
            );
        }
        if lines.is_empty() { String::new() } else { format!("\n{}\n", lines.join("\n")) }
    }
}
