//! The ways in which senders write a count.

/// The one number in a text such as `000123`, `+123`, `1,234`, `123.00`, `ROWS=123` or `(123 rows)`.
pub fn parse(text: &str) -> Option<u64> {
    let is_digit = |c: char| c.is_ascii_digit();
    let (start, end) = (text.find(is_digit)?, text.rfind(is_digit)? + 1);
    let (before, number, after) = (&text[..start], &text[start..end], &text[end..]);
    let is_apart = |c: char| c.is_whitespace() || ":=#()[]*+".contains(c);
    if !before.chars().next_back().is_none_or(is_apart)
        || !after.chars().next().is_none_or(is_apart)
    {
        return None;
    }
    let number = match number.rsplit_once(['.', ',']) {
        Some((whole, "0" | "00")) => whole,
        _ => number,
    };
    let groups: Vec<_> = number.split([',', '.', '\'', '’', ' ', '\u{a0}', '\u{202f}']).collect();
    let is_grouped = match groups[..] {
        [first, ref inner @ .., last] => {
            first.len() <= 3 && inner.iter().all(|it| matches!(it.len(), 2 | 3)) && last.len() == 3
        }
        _ => true,
    };
    groups.concat().parse().ok().filter(|_| is_grouped)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_count_is_one_whole_number() {
        let spellings = "1234|0001234|  1234 |+001234|1,234|1.234|1 234|1'234|1234.00|1,234.0|\
                         ROWS=1234|Count: 1234|(1234 rows)|1234 records";
        for text in spellings.split('|') {
            assert_eq!(super::parse(text), Some(1234), "{text}");
        }
        for text in "|n/a|-3|3-|12x|x12|1.5|12 34|2026-01-02|1 of 3|99999999999999999999".split('|')
        {
            assert_eq!(super::parse(text), None, "{text}");
        }
    }
}
