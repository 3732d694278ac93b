//! Telling SQL that gives another value each time: the clock, random numbers and sequences.

use super::{Flavor, tokens};

/// Each stands for the time, with no brackets.
const WORDS: &str =
    "current_date current_time current_timestamp localtime localtimestamp utc_timestamp 'now'";

const FUNCTIONS: &str = "now clock_timestamp statement_timestamp transaction_timestamp timeofday getdate getutcdate \
    sysdatetime sysutcdatetime sysdatetimeoffset random randomblob rand gen_random_uuid uuid_generate_v1 \
    uuid_generate_v4 uuidv4 uuidv7 newid nextval txid_current pg_current_xact_id \
    curdate curtime sysdate utc_date utc_time utc_timestamp uuid uuid_short";

/// With no time to go by, these take the clock's.
const UNLESS_GIVEN: &str = "date time datetime julianday unixepoch unix_timestamp";

/// It does not look into the user's own functions.
pub fn varies(sql: &str, flavor: Flavor) -> bool {
    let tokens: Vec<_> = tokens(sql, flavor).into_iter().map(|(_, text)| text).collect();
    (0..tokens.len()).any(|at| {
        let is_in = |list: &str| list.split(' ').any(|it| it.eq_ignore_ascii_case(tokens[at]));
        is_in(WORDS)
            || match tokens[at + 1..] {
                ["(", ")", ..] => is_in(FUNCTIONS) || is_in(UNLESS_GIVEN),
                ["(", _, ")", ..] if is_in("strftime") => true,
                ["(", ..] => is_in(FUNCTIONS),
                _ => false,
            }
    })
}
