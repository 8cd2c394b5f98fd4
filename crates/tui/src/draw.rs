//! Lays the windows out. ratatui drops control characters, so a program's text stays text.

use engine::LaneState;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Paragraph, Row, Table};

use crate::console::Console;
use crate::view::{Listing, View};

const LANES_IN_A_ROW: usize = 8;
const WIDEST_VALUE: usize = 18;
const MOST_WATCH_ROWS: usize = 8;

pub fn all(frame: &mut Frame, view: &View, code_scroll: isize, console: &Console) {
    let has_lanes = !view.lanes.is_empty();
    let watch_height = match view.watches.len().min(MOST_WATCH_ROWS) {
        0 => 0,
        rows => rows + 2 + usize::from(has_lanes),
    };
    let heights = [
        Constraint::Fill(3),
        Constraint::Max(watch_height as u16),
        Constraint::Length(1),
        Constraint::Fill(2),
    ];
    let [top, middle, status, bottom] = Layout::vertical(heights).areas(frame.area());
    let grid_width = if has_lanes { 3 * LANES_IN_A_ROW + 3 } else { 0 };
    let [code, grid] =
        Layout::horizontal([Constraint::Fill(1), Constraint::Length(grid_width as u16)]).areas(top);

    let areas = Layout::vertical(view.listings.iter().map(|_| Constraint::Fill(1))).split(code);
    for (shown, &area) in view.listings.iter().zip(areas.iter()) {
        frame.render_widget(listing(shown, code_scroll, area), area);
    }
    if view.listings.is_empty() {
        frame.render_widget(
            Paragraph::new("No source available").centered().block(Block::bordered()),
            code,
        );
    }
    frame.render_widget(lane_grid(view), grid);
    frame.render_widget(watches(view, middle), middle);
    frame.render_widget(Paragraph::new(view.status.as_str()).reversed(), status);
    command_window(frame, console, bottom);
}

fn without_tabs(text: &str) -> String {
    let (mut expanded, mut column) = (String::new(), 0);
    for character in text.chars() {
        let (shown, count) = if character == '\t' { (' ', 8 - column % 8) } else { (character, 1) };
        expanded.extend(std::iter::repeat_n(shown, count));
        column += count;
    }
    expanded
}

fn listing(listing: &Listing, scroll: isize, area: Rect) -> Paragraph<'_> {
    let height = usize::from(area.height.saturating_sub(2));
    let top = listing
        .centre
        .saturating_sub(height / 2)
        .saturating_add_signed(scroll)
        .min(listing.rows.len().saturating_sub(height));
    let rows = listing.rows.iter().skip(top).take(height);
    let label_width = rows.clone().map(|row| row.label.len()).max().unwrap_or(0);
    let lines = rows.map(|row| {
        let waves = if row.waves == 0 { String::new() } else { format!("{}w", row.waves) };
        let text = Span::raw(without_tabs(&row.text));
        Line::from(vec![
            format!("{waves:>5} ").cyan(),
            if row.has_breakpoint { "B" } else { " " }.red(),
            if row.is_current { ">" } else { " " }.bold(),
            format!("{:>label_width$} ", row.label).dim(),
            if row.is_current { text.reversed() } else { text },
        ])
    });
    Paragraph::new(lines.collect::<Vec<_>>()).block(Block::bordered().title(listing.title.as_str()))
}

fn lane_style(view: &View, lane: usize) -> Style {
    let style = if view.lanes.get(lane).is_none_or(|&it| it == LaneState::Active) {
        Style::new()
    } else {
        Style::new().dim()
    };
    if lane == view.lane && !view.lanes.is_empty() { style.reversed() } else { style }
}

/// An active lane shows its number, an inactive one a dot, and an unused one nothing.
fn lane_grid(view: &View) -> Paragraph<'_> {
    let cells = view.lanes.iter().enumerate().map(|(lane, state)| {
        let text = match state {
            LaneState::Active => lane.to_string(),
            LaneState::Unused => String::new(),
            LaneState::Inactive | LaneState::Running => "·".into(),
        };
        Span::styled(format!("{text:>3}"), lane_style(view, lane))
    });
    let cells: Vec<Span> = cells.collect();
    let active = view.lanes.iter().filter(|&&state| state == LaneState::Active).count();
    let lines: Vec<Line> =
        cells.chunks(LANES_IN_A_ROW).map(|row| Line::from(row.to_vec())).collect();
    Paragraph::new(lines).block(Block::bordered().title(format!("Lanes: {active} active")))
}

/// A column for each lane that fits, around the current one.
fn watches(view: &View, area: Rect) -> Table<'_> {
    let name_width =
        view.watches.iter().map(|it| it.expression.chars().count()).max().unwrap_or(0).clamp(4, 24);
    let room = usize::from(area.width).saturating_sub(name_width + 3);
    let widest = view
        .watches
        .iter()
        .flat_map(|it| &it.texts)
        .map(|text| text.chars().count())
        .max()
        .unwrap_or(0);
    let width = if view.lanes.is_empty() { room } else { widest.clamp(2, WIDEST_VALUE) };
    let all = view.lanes.len().max(1);
    let count = (room / (width + 1)).clamp(1, all);
    let first = view.lane.saturating_sub(count / 2).min(all - count);
    let row = |name: &str, text: &dyn Fn(usize) -> String| {
        let cells = (first..first + count)
            .map(|lane| Span::styled(cut(&text(lane), width), lane_style(view, lane)));
        Row::new(std::iter::once(name.to_owned().bold()).chain(cells))
    };
    let rows = view.watches.iter().map(|it| row(&it.expression, &|lane| it.texts[lane].clone()));
    let widths =
        std::iter::once(name_width).chain(std::iter::repeat_n(width, count)).map(|it| it as u16);
    let table = Table::new(rows, widths).block(Block::bordered().title("Values"));
    if view.lanes.is_empty() {
        table
    } else {
        table.header(row("lane", &|lane| lane.to_string()).underlined())
    }
}

/// A value that does not fit must not look like a shorter one.
fn cut(text: &str, width: usize) -> String {
    if text.chars().count() <= width {
        text.into()
    } else {
        text.chars().take(width.saturating_sub(1)).chain(['…']).collect()
    }
}

fn command_window(frame: &mut Frame, console: &Console, area: Rect) {
    let (width, height) = (usize::from(area.width.max(1)), usize::from(area.height));
    let editor = &console.input.editor;
    let prompt = editor.search_prompt().or_else(|| console.prompt.clone()).unwrap_or_default();
    let start = format!("{}{prompt}", console.unfinished);
    let last = format!("{start}{} ", editor.text());
    let wrapped = |line: &String| {
        let characters: Vec<char> =
            without_tabs(line).chars().chain(line.is_empty().then_some(' ')).collect();
        characters.chunks(width).map(String::from_iter).rev().collect::<Vec<_>>()
    };
    let last_rows = wrapped(&last).len();
    let upwards = [&last].into_iter().chain(console.lines.iter().rev()).flat_map(wrapped);
    let mut rows: Vec<Line> = upwards.skip(console.scroll).take(height).map(Line::from).collect();
    rows.reverse();
    if console.prompt.is_some() && console.scroll == 0 {
        let column = without_tabs(&(start + &editor.text()[..editor.cursor()])).chars().count();
        let row = (rows.len() + column / width).saturating_sub(last_rows);
        frame.set_cursor_position((area.x + (column % width) as u16, area.y + row as u16));
    }
    frame.render_widget(Paragraph::new(rows), area);
}

#[cfg(test)]
mod tests {
    use ratatui::buffer::Buffer;
    use ratatui::widgets::Widget;

    use super::*;
    use crate::view::Watch;

    #[test]
    fn a_tab_reaches_the_next_stop_however_long_the_line_is() {
        assert_eq!(without_tabs("\té\tb"), "        é       b");
        assert_eq!(without_tabs(&("x".repeat(80_000) + "\t")).len(), 80_008);
    }

    #[test]
    fn no_width_cuts_a_value_short() {
        let watches = vec![Watch { expression: "v".into(), texts: vec!["288".into(); 64] }];
        let view = View { lanes: vec![LaneState::Active; 64], watches, ..View::default() };
        for width in 20..200 {
            let mut buffer = Buffer::empty(Rect::new(0, 0, width, 4));
            super::watches(&view, buffer.area).render(buffer.area, &mut buffer);
            let row: String = (1..width - 1).map(|column| buffer[(column, 2)].symbol()).collect();
            assert!(row.split_whitespace().skip(1).all(|value| value == "288"), "{row}");
        }
    }
}
