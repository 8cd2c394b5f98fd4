//! The operands and modifiers that an opcode has, as the generated tables write them.

use super::{Constants, Field, Format, Spelling};

/// One operand or modifier of the assembly text.
#[derive(Debug)]
pub(crate) enum Piece {
    Operand(OperandRule),
    /// `FIELD#N`: a field that is written as spelling number N says.
    Spelled(&'static Field, &'static Spelling),
    /// `space`: LLVM writes one too many after a few mnemonics.
    Space,
}

/// `ROLE=FORM,FORM.../FLAG/FLAG...`: a register or a constant.
#[derive(Debug, Default)]
pub(crate) struct OperandRule {
    pub role: &'static str,
    /// The format's field of that name. VCC and literals need none.
    pub field: Option<&'static Field>,
    /// Indexed by the field's switches, then by wave64, modulo the length.
    pub forms: Vec<Form>,
    /// Whether a nine-bit source may be a scalar register.
    pub scalars: bool,
    /// How constants are written, where they are allowed.
    pub constants: Option<Constants>,
    pub literal: bool,
    pub neg: bool,
    pub abs: bool,
    pub sext: bool,
    /// The bit that negates a float sign-extends this integer.
    pub neg_is_sext: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Form {
    Invalid,
    Absent,
    Off,
    Scalar(u8),
    Vector(u8),
    Accumulator(u8),
    /// Half of a vector register.
    Half,
    Vcc(u8),
    Literal,
    /// A list of vector operands, with their widths.
    List(Vec<u8>),
}

impl Piece {
    pub(super) fn parse(
        text: &'static str,
        format: &'static Format,
        spellings: &'static [Spelling],
    ) -> Option<Self> {
        if text == "space" {
            return Some(Self::Space);
        }
        if let Some((name, index)) = text.split_once('#') {
            let spelling = spellings.get(index.parse::<usize>().ok()?)?;
            return Some(Self::Spelled(format.field(name)?, spelling));
        }
        let (role, rest) = text.split_once('=')?;
        let mut parts = rest.split('/');
        let forms = parts.next()?.split(',').map(Form::parse).collect::<Option<_>>()?;
        let field = format.field(role);
        let mut rule = OperandRule { role, field, forms, ..OperandRule::default() };
        for flag in parts {
            match flag {
                "sgpr" => rule.scalars = true,
                "lit" => rule.literal = true,
                "neg" => rule.neg = true,
                "abs" => rule.abs = true,
                "sext" => rule.sext = true,
                "negsext" => rule.neg_is_sext = true,
                style => {
                    let known = Constants::ALL.into_iter().find(|known| known.name() == style);
                    rule.constants = Some(known?);
                }
            }
        }
        Some(Self::Operand(rule))
    }
}

impl Form {
    fn parse(text: &str) -> Option<Self> {
        Some(match text.split_at_checked(1)? {
            ("!", "") => Self::Invalid,
            ("-", "") => Self::Absent,
            ("o", "ff") => Self::Off,
            ("h", "") => Self::Half,
            ("k", "") => Self::Literal,
            ("s", width) => Self::Scalar(width.parse().ok()?),
            ("v", width) => Self::Vector(width.parse().ok()?),
            ("a", width) => Self::Accumulator(width.parse().ok()?),
            ("c", width) => Self::Vcc(width.parse().ok()?),
            ("l", widths) => {
                Self::List(widths.split('+').map(|w| w.parse().ok()).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }
}
