//! What a cell looks like before anything is known of its column.

/// The kinds of value that are seldom the name of a column.
#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    /// A number too, but one that often heads a column.
    Year,
    Number,
    /// A date or a time.
    Moment,
    Truth,
    /// For mail or the web.
    Address,
    Uuid,
}

/// `None` for other text.
pub fn look(cell: &[u8]) -> Option<Look> {
    let text = str::from_utf8(cell).ok()?.trim();
    let is_of = |marks: &str| text.chars().all(|c| c.is_ascii_digit() || marks.contains(c));
    let has_digit = text.contains(|c: char| c.is_ascii_digit());
    let runs = || text.split(|c: char| !c.is_ascii_digit()).filter(|it| !it.is_empty()).count();
    let is_mail = || text.split_once('@').is_some_and(|it| !it.0.is_empty() && it.1.contains('.'));
    Some(match text.parse() {
        Ok(1800..2200) => Look::Year,
        _ if has_digit && (is_of("+.,'’ \u{a0}\u{202f}$€£¥−") || text.parse::<f64>().is_ok()) => {
            Look::Number
        }
        _ if has_digit && is_of("-+/.:TZ ") && (runs() >= 3 || text.contains(':')) => Look::Moment,
        _ if has_digit && text.starts_with(['-', '(']) && is_of("-().,$") => Look::Number,
        _ if ["true", "false"].iter().any(|it| text.eq_ignore_ascii_case(it)) => Look::Truth,
        _ if !text.contains(' ') && (text.contains("://") || is_mail()) => Look::Address,
        _ if text.len() == 36 && uuid::Uuid::try_parse(text).is_ok() => Look::Uuid,
        _ => return None,
    })
}

/// Whether it starts as the label of a row of totals does.
pub fn is_total(cell: &[u8]) -> bool {
    const LABELS: [&str; 14] = [
        "total",
        "totals",
        "totale",
        "totaal",
        "totalt",
        "sum",
        "summe",
        "suma",
        "summa",
        "gesamt",
        "gesamtergebnis",
        "итого",
        "合计",
        "合計",
    ];
    let Some(text) = str::from_utf8(cell).ok().filter(|it| it.len() <= 40) else { return false };
    let text = text.trim().to_lowercase();
    let label = text.strip_prefix("grand ").unwrap_or(&text);
    let (word, rest) =
        label.split_at(label.find(|c: char| !c.is_alphabetic()).unwrap_or(label.len()));
    // `Total Energies` is a name.
    let goes_on = rest.trim_start().starts_with(char::is_alphabetic) && !rest.starts_with(" gen");
    LABELS.contains(&word) && !goes_on
}

/// What to do about a record that [`is_total`].
pub const SKIP_TOTAL: &str = "if it is a closing total, set format.skip_last_rows = 1";
