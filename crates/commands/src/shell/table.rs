//! Text in columns.

use super::style::visible_width;

/// Left-aligned columns, one space apart.
#[derive(Debug)]
pub struct Table {
    widths: Vec<usize>,
    /// The headings come first.
    rows: Vec<Vec<String>>,
}

impl Table {
    /// Each column is a heading and a least width; it grows to fit its cells.
    pub fn new(columns: &[(&str, usize)]) -> Self {
        let widths = columns.iter().map(|&(_, width)| width).collect();
        let mut table = Self { widths, rows: Vec::new() };
        table.row(columns.iter().map(|&(heading, _)| heading.to_owned()).collect());
        table
    }

    pub fn row(&mut self, cells: Vec<String>) {
        for (width, cell) in self.widths.iter_mut().zip(&cells) {
            *width = visible_width(cell).max(*width);
        }
        self.rows.push(cells);
    }

    /// Puts whole lines under the last row.
    pub fn note(&mut self, lines: &str) {
        if let Some(last) = self.rows.last_mut().and_then(|row| row.last_mut()) {
            last.extend(lines.lines().flat_map(|line| ["\n", line]));
        }
    }

    /// Whether there are only headings.
    pub fn is_empty(&self) -> bool {
        self.rows.len() == 1
    }

    /// The lines, each with its newline. The last column is not padded.
    pub fn render(&self) -> String {
        let mut text = String::new();
        for row in &self.rows {
            let Some((last, cells)) = row.split_last() else { continue };
            for (cell, width) in cells.iter().zip(&self.widths) {
                text.push_str(cell);
                text.extend(std::iter::repeat_n(' ', width + 1 - visible_width(cell)));
            }
            text.push_str(last);
            text.push('\n');
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_grow_and_colours_take_no_room() {
        let mut table = Table::new(&[("Id", 4), ("Name", 0), ("Frame", 0)]);
        table.row(vec!["1".into(), "\x1b[33mkernel\x1b[m".into(), "f".into()]);
        assert_eq!(table.render(), "Id   Name   Frame\n1    \x1b[33mkernel\x1b[m f\n");
    }
}
