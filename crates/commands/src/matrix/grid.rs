//! A matrix as text.

use alu::matrix::{Cell, Matrix};
use isa::Place;

/// The letter and the first number of a matrix's vector registers.
fn registers(matrix: &Matrix) -> Option<(char, u32)> {
    match matrix.operand.place {
        Place::Vector(first) => Some(('v', first.into())),
        Place::Accumulator(first) => Some(('a', first.into())),
        _ => None,
    }
}

/// Where the matrix is kept.
pub fn home(matrix: &Matrix) -> String {
    match (registers(matrix), u32::from(matrix.operand.dwords)) {
        (None, _) => "one value throughout".into(),
        (Some((letter, first)), ..=1) => format!("in {letter}{first}"),
        (Some((letter, first)), count) => format!("in {letter}[{first}:{}]", first + count - 1),
    }
}

pub fn numbers(matrix: &Matrix, values: &[f64]) -> Vec<String> {
    let is_integer = matrix.element_name().starts_with(['i', 'u']);
    let spell = |&value: &f64| {
        // A scale can take a narrow element past the range of a float.
        let is_single = matrix.element_bits() < 64 && f64::from(value as f32) == value;
        let text = match () {
            _ if is_integer => value.to_string(),
            _ if is_single => format!("{:?}", value as f32),
            _ => format!("{value:?}").to_lowercase(),
        };
        text.trim_end_matches(".0").to_owned()
    };
    values.iter().map(spell).collect()
}

/// Nothing, if the matrix is not in vector registers.
pub fn places(matrix: &Matrix) -> Vec<String> {
    let Some((letter, first)) = registers(matrix) else { return Vec::new() };
    let place = |cell: &Cell| {
        let bit = if matrix.element_bits() < 32 { format!(".{}", cell.bit) } else { String::new() };
        format!("{letter}{}[{}]{bit}", first + u32::from(cell.register), cell.lane)
    };
    matrix.cells.iter().map(place).collect()
}

/// Each block as right-aligned columns, with the rows and the columns numbered.
pub fn render(matrix: &Matrix, cells: &[String]) -> String {
    let columns = cells.len() / (matrix.blocks * matrix.rows);
    let mut text = String::new();
    for (number, block) in cells.chunks((matrix.rows * columns).max(1)).enumerate() {
        let headings: Vec<_> = (0..columns).map(|column| column.to_string()).collect();
        let width = |column| {
            block
                .iter()
                .skip(column)
                .step_by(columns)
                .map(String::len)
                .fold(headings[column].len(), usize::max)
        };
        let widths: Vec<_> = (0..columns).map(width).collect();
        let line = |label: &str, row: &[String]| {
            let cells: String =
                row.iter().zip(&widths).map(|(cell, width)| format!(" {cell:>width$}")).collect();
            format!("{label:>4}{cells}\n")
        };
        if matrix.blocks > 1 {
            text += &format!("Block {number}\n");
        }
        text += &line("", &headings);
        for (index, row) in block.chunks(columns).enumerate() {
            text += &line(&format!("{index}:"), row);
        }
    }
    text
}
