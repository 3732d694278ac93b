//! The header and the delimiter of a source whose table is yet to be made, by the shape of its lines.
//!
//! Lines are skipped as a title only where they can be nothing else. Only `import --create` comes
//! here, so the advice names its flags.

use super::top::{Candidate, Reading, Top};
use crate::Format;
use crate::looks::{Look, look};
use crate::naming::loose;
use crate::problem::flag;
use longshore_model::fault::{Fault, Result};

/// The delimiter, and where the header starts. `skipped` lines lie above the `top`.
pub fn with_header<'a>(format: &Format, top: &Top<'a>, skipped: u64) -> Result<(&'a str, usize)> {
    let those = |test: &dyn Fn(&Candidate) -> bool| -> Vec<_> {
        top.candidates.iter().filter(|it| test(it)).collect()
    };
    let is_told = format.stated_header == Some(true);
    let first_line = |it: &Candidate<'a>| match it.second_header().or_else(|| it.fuller_header()) {
        Some(place) if !is_told => Err(two_headers(it, place, skipped, "--header".into())),
        _ => Ok((it.delimiter, 0)),
    };
    match those(&|it| it.is_table_from(0))[..] {
        [] => {}
        [one] => return first_line(one),
        ref several => return Err(delimiters(several)),
    }
    if let [one] = those(&|it| it.lower_header().is_some_and(|at| it.has_title_above(at)))[..] {
        return Ok((one.delimiter, one.lower_header().map_or(0, |at| one.lines[at].offset)));
    }
    let split = those(&|it| it.could_head(0));
    let Some(usual) = top.candidates.iter().find(|it| it.usual_width(0).is_some()) else {
        return match split[..] {
            [] => first_line(&top.candidates[0]),
            [one] => first_line(one),
            _ => Err(delimiters(&split)),
        };
    };
    let (first, width) = (&usual.lines[0], usual.usual_width(0).unwrap_or_default());
    let has_gaps = first.count == width && (is_told || usual.below(0).next().is_some_and(has_data));
    let is_wider =
        matches!(split[..], [one] if one.delimiter == usual.delimiter) && first.count > width;
    if has_gaps || is_wider {
        return first_line(usual);
    }
    let otherwise = match first.count {
        count if count == width => "--header".into(),
        // A delimiter that the lines lack leaves them whole.
        1 => flag("--delimiter", if usual.delimiter == "\t" { "|" } else { "\t" }),
        _ => format!("--skip-rows {} --no-header, which names the columns by place", skipped + 1),
    };
    Err(two_headers(usual, usual.lower_header().unwrap_or(1), skipped, otherwise))
}

/// The delimiter and the width of a source that has no header.
pub fn of_records<'a>(top: &Top<'a>) -> Result<(&'a str, usize)> {
    let widths = top.candidates.iter().filter_map(|it| Some((it, it.usual_width(0)?)));
    match widths.collect::<Vec<_>>()[..] {
        [] => {
            let first = &top.candidates[0];
            let line = first.lines.iter().find(|it| it.filled() > 0);
            Ok((first.delimiter, line.map_or(1, |it| it.count)))
        }
        [(one, width)] => Ok((one.delimiter, width)),
        ref several => Err(delimiters(&several.iter().map(|it| it.0).collect::<Vec<_>>())),
    }
}

impl Candidate<'_> {
    /// The lines after the one at `place` that are not empty.
    fn below(&self, place: usize) -> impl Iterator<Item = &Reading> {
        self.lines[place + 1..].iter().filter(|line| line.filled() > 0)
    }

    /// The number of fields, over one, that most lines from `place` on have.
    fn usual_width(&self, place: usize) -> Option<usize> {
        let filled = self.lines[place..].iter().filter(|it| it.filled() > 0);
        let counts: Vec<_> = filled.map(|it| it.count).collect();
        let share = |count: &usize| counts.iter().filter(|other| *other == count).count();
        counts.iter().copied().find(|count| *count > 1 && 2 * share(count) > counts.len())
    }

    /// A spreadsheet pads a title to the table's width, but leaves most of its cells empty.
    fn could_head(&self, place: usize) -> bool {
        let (line, fullest) = (&self.lines[place], self.lines.iter().map(Reading::filled).max());
        line.filled() > 1 && 2 * line.filled() > fullest.unwrap_or(0).min(line.count)
    }

    fn is_table_from(&self, place: usize) -> bool {
        self.could_head(place) && self.usual_width(place) == Some(self.lines[place].count)
    }

    /// The first line after the very first at which a table could start.
    fn lower_header(&self) -> Option<usize> {
        (1..self.lines.len()).find(|&place| self.is_table_from(place))
    }

    /// Whether the line has only words, and those below it have data.
    fn names_data(&self, place: usize) -> bool {
        !has_data(&self.lines[place]) && self.below(place).next().is_some_and(has_data)
    }

    /// A line that could be the header as well as the first could. It follows an empty line, or fills
    /// cells that the first leaves empty.
    fn second_header(&self) -> Option<usize> {
        let place = (1..self.lines.len()).find(|&place| self.lines[place].filled() > 0)?;
        let stands_out = place > 1 || self.lines[place].filled() > self.lines[0].filled();
        let is_as_wide = self.lines[place].count == self.lines[0].count;
        (stands_out && is_as_wide && self.names_data(place)).then_some(place)
    }

    /// A line of names that is fuller than all those above it, which an empty line or a lone cell sets apart.
    fn fuller_header(&self) -> Option<usize> {
        (2..self.lines.len()).find(|&place| {
            let (above, line) = (&self.lines[..place], &self.lines[place]);
            above.iter().all(|it| it.filled() < line.filled())
                && (above[0].filled() == 1 || above[place - 1].filled() == 0)
                && self.is_table_from(place)
                && self.names_data(place)
        })
    }

    fn has_title_above(&self, place: usize) -> bool {
        let (above, header) = (&self.lines[..place], &self.lines[place]);
        // The load finds the header by its names, so a title must not have one of them.
        let names: Vec<_> = header.cells.iter().map(|cell| loose(cell)).collect();
        let is_title = |line: &Reading| {
            !line.could_be_record_under(header)
                && !line.cells.iter().any(|cell| names.contains(&loose(cell)))
        };
        let is_value = |cell: &String| look(cell.as_bytes()).is_some_and(|it| it != Look::Year);
        if header.cells.iter().any(is_value) || !above.iter().all(is_title) {
            return false;
        }
        let is_slight = |line: &Reading| line.filled() <= 1 || line.count == header.count;
        let signs = [
            above.iter().all(is_slight),
            above.last().is_some_and(|line| line.filled() == 0),
            self.names_data(place),
        ];
        above.iter().all(|line| line.cells.first().is_none_or(|cell| cell.starts_with('#')))
            || signs.iter().filter(|sign| **sign).count() >= 2
    }
}

fn has_data(line: &Reading) -> bool {
    line.cells.iter().any(|cell| look(cell.as_bytes()).is_some())
}

fn delimiters(candidates: &[&Candidate]) -> Fault {
    let list = |spell: fn(&str) -> String| {
        candidates.iter().map(|it| spell(it.delimiter)).collect::<Vec<_>>().join(" or ")
    };
    Fault::job(format!("the delimiter could be {}", list(|it| format!("{it:?}"))))
        .advise(format!("Add {}.", list(|it| flag("--delimiter", it))))
}

/// `otherwise` is what makes the first line the header.
fn two_headers(candidate: &Candidate, place: usize, skipped: u64, otherwise: String) -> Fault {
    let lower = &candidate.lines[place];
    let (first, above) = (skipped + 1, skipped + lower.above);
    let (line, skip) = (above + 1, format!("--skip-rows {above}"));
    let record = if has_data(lower) { ", and also --no-header if it is a record" } else { "" };
    Fault::job("this line could be a title or the header").advise(format!(
        "If the table starts on line {line}, add {skip}{record}. If line {first} is the header, add \
         {otherwise}."
    ))
}
