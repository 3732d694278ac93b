//! SQL or a shell command, cut into what the job wrote and the values that are put into it.

/// A piece of SQL or of a shell command: what the job wrote, or a value that has to stay text.
pub struct Fragment<'a> {
    pub text: &'a str,
    pub is_value: bool,
}

/// Each fragment as it is to be written, or else the index of one that cannot be, and why.
pub type Filled = Result<Vec<String>, (usize, String)>;
