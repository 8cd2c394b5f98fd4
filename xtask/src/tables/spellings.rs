//! Learns how the fields that are not registers are written, and numbers those spellings.

use std::collections::HashMap;

use isa::table::{Field, Spelling, Syntax, Words};

use super::probe::Probe;

/// A field's values with their text; no text where the value is reserved.
type Samples = Vec<(u32, Option<String>)>;

#[derive(Default)]
pub struct Spellings {
    /// In the form that the table has them.
    pub lines: Vec<String>,
    known: HashMap<Samples, usize>,
}

impl Spellings {
    /// The field's piece, unless `text` shows that the opcode does not have the field.
    pub fn learn(
        &mut self,
        probe: &Probe,
        field: &Field,
        text: &dyn Fn(Words) -> Option<String>,
    ) -> Result<Option<String>, String> {
        let sample = |value| (value, text(field.bits.with(probe.base, value)));
        let top = field.limit - 1;
        let ends = [top, top >> 1, top >> 2, 1, 0].map(sample);
        let is_silent =
            |(_, text): &(_, Option<String>)| text.as_ref().is_none_or(String::is_empty);
        if field.bits.width() > 5 && field.name != "dpp" && ends.iter().all(is_silent) {
            return Ok(None);
        }
        let index = if let Some(syntax) = packed_syntax(&probe.mnemonic, field.name) {
            let name =
                |id: u32| sample(0xf800 | id).1?.get(6..)?.strip_suffix(')').map(str::to_owned);
            let ids = if syntax == Syntax::HardwareRegister { 0..64 } else { 0..0 };
            let names = ids.map_while(name).collect();
            self.number(&Spelling {
                syntax,
                bits: field.bits.width(),
                prefix: String::new(),
                names,
            })
        } else {
            let named = match field.bits.width() {
                _ if field.name == "imm" => 1024,
                0..10 => field.limit,
                _ => 2,
            };
            let samples: Samples = (0..named).map(sample).chain(ends).collect();
            if samples.iter().all(is_silent) || is_untouched(field, &samples) {
                return Ok(None);
            }
            match self.known.get(&samples) {
                Some(&index) => index,
                None => {
                    let index = self.number(&fit(probe, field, &samples, named as usize)?);
                    self.known.insert(samples, index);
                    index
                }
            }
        };
        Ok(Some(format!("{}#{index}", field.name)))
    }

    fn number(&mut self, spelling: &Spelling) -> usize {
        let Spelling { syntax, bits, prefix, names } = spelling;
        let names: String = names.iter().flat_map(|name| ["|", name]).collect();
        let line = format!("{syntax:?}|{bits}|{prefix}{names}");
        self.lines.iter().position(|known| *known == line).unwrap_or_else(|| {
            self.lines.push(line);
            self.lines.len() - 1
        })
    }
}

/// Whether the text belongs to another field with the same keyword.
fn is_untouched(field: &Field, samples: &Samples) -> bool {
    field.bits.width() > 1 && samples.iter().all(|sample| sample.1 == samples[0].1)
}

fn packed_syntax(mnemonic: &str, field: &str) -> Option<Syntax> {
    Some(match (mnemonic, field) {
        ("s_waitcnt", "imm") => Syntax::WaitCounts,
        ("s_waitcnt_depctr" | "s_wait_alu", "imm") => Syntax::Dependencies,
        ("s_delay_alu", "imm") => Syntax::Delay,
        ("s_version", "imm") => Syntax::Version,
        ("s_getreg_b32" | "s_setreg_b32" | "s_setreg_imm32_b32", "imm") => Syntax::HardwareRegister,
        ("ds_swizzle_b32", "offset") => Syntax::Swizzle,
        (_, "dpp8") => Syntax::Permute8,
        _ => return None,
    })
}

/// The spelling that needs the fewest names to agree with `samples`, of which the first `named`
/// are the values from zero on.
fn fit(probe: &Probe, field: &Field, samples: &Samples, named: usize) -> Result<Spelling, String> {
    let highest = samples[named..].iter().find_map(|sample| sample.1.as_deref()).unwrap_or("");
    let prefix = highest.rfind(':').map_or("", |colon| &highest[..=colon]);
    let width = field.bits.width();
    let widths = (width.saturating_sub(3).max(1)..=width).rev();
    let candidates = widths.flat_map(|bits| Syntax::NUMBERS.map(|syntax| (bits, syntax)));
    let fits = candidates.filter_map(|(bits, syntax)| {
        let mut spelling = Spelling { syntax, bits, prefix: prefix.into(), names: Vec::new() };
        let agrees = |(value, text): &(u32, Option<String>)| {
            text.as_ref() == Some(&spelling.spell(*value, probe.generation))
        };
        let mut unnamed =
            samples[named..].iter().filter(|s| s.0 as usize >= named && s.1.is_some());
        unnamed.all(agrees).then_some(())?;
        let needed = samples[..named].iter().rposition(|s| !agrees(s)).map_or(0, |last| last + 1);
        let names = samples[..needed].iter().map(|s| s.1.as_deref().unwrap_or(Spelling::INVALID));
        spelling.names = names.map(str::to_owned).collect();
        Some(spelling)
    });
    let mut best = fits
        .min_by_key(|spelling| spelling.names.len())
        .ok_or_else(|| format!("no syntax fits {}: {:?}", field.name, &samples[named..]))?;
    if best.names.len() == field.limit as usize {
        best.prefix.clear();
    }
    Ok(best)
}
