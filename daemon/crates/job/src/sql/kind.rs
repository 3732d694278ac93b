//! The kinds of token.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// A keyword, or a name without quotes.
    Word,
    /// A name in quotes or brackets.
    Name,
    Number,
    /// `'…'`
    Text,
    /// PostgreSQL's `E'…'`, or any string of MySQL's, in which a backslash escapes.
    EscapedText,
    /// PostgreSQL's `$tag$…$tag$`.
    DollarText,
    /// `$1` or `$name`
    Parameter,
    Sign,
    Comment,
    Space,
}
