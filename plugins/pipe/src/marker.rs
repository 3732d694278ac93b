//! Finding the line that ends the data.

/// What some bytes start with.
#[derive(Debug, PartialEq)]
pub enum Ahead {
    /// This many bytes of data; never 0.
    Data(usize),
    /// The marker's line, of this length with its line end.
    Marker(usize),
    /// That depends on bytes still to come.
    Undecided,
}

/// `at_line_start` is about the first of `bytes`, and `last` says that none follow them.
pub fn look(marker: &[u8], bytes: &[u8], at_line_start: bool, last: bool) -> Ahead {
    let line_at = |at: usize| {
        let line = &bytes[at..];
        match line.strip_prefix(marker) {
            Some([b'\n', ..]) => Some(Ahead::Marker(marker.len() + 1)),
            Some([b'\r', b'\n', ..]) => Some(Ahead::Marker(marker.len() + 2)),
            Some([] | [b'\r']) if last => Some(Ahead::Marker(line.len())),
            Some([] | [b'\r']) => Some(Ahead::Undecided),
            None if marker.starts_with(line) => Some(Ahead::Undecided),
            _ => None,
        }
    };
    if let Some(ahead) = line_at(0).filter(|_| at_line_start || bytes.is_empty()) {
        return ahead;
    }
    let mut starts = memchr::memchr_iter(b'\n', bytes).map(|at| at + 1);
    Ahead::Data(starts.find(|at| line_at(*at).is_some()).unwrap_or(bytes.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_line_is_the_marker_however_the_bytes_arrive() {
        let data = "EO\nEOF2\nxEOF\n EOF\nEOF\rx\n\n";
        for line in ["EOF\n", "EOF\r\n", "EOF"] {
            let all = [data, line].concat().into_bytes();
            for step in 1..=all.len() {
                let (mut at, mut arrived) = (0, 0);
                let length = loop {
                    let at_line_start = at == 0 || all[at - 1] == b'\n';
                    match look(b"EOF", &all[at..arrived], at_line_start, arrived == all.len()) {
                        Ahead::Data(len) => at += len,
                        Ahead::Marker(len) => break len,
                        Ahead::Undecided => {
                            assert!(arrived < all.len(), "missed, in steps of {step}");
                            arrived = all.len().min(arrived + step);
                        }
                    }
                };
                assert_eq!((at, length), (data.len(), line.len()), "in steps of {step}");
            }
        }
    }
}
