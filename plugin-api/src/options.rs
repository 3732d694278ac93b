//! What a module says of its options.

use crate::abi;

/// One of a module's options. [`abi::Declaration`] has the full rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Declaration {
    pub name: &'static str,
    pub content: Content,
    pub may_change: bool,
    pub role: Role,
}

impl Declaration {
    pub const fn new(name: &'static str, content: Content) -> Self {
        Self { name, content, may_change: false, role: Role::None }
    }

    /// For an option that does not decide what is read, such as a credential or a limit.
    #[must_use]
    pub const fn may_change(self) -> Self {
        Self { may_change: true, ..self }
    }

    #[must_use]
    pub const fn role(self, role: Role) -> Self {
        Self { role, ..self }
    }
}

/// What an option's value is. The `CONTENT_` constants of [`abi`] say what the host does with each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    Secret,
    Plain,
    Path,
    Url,
    Code,
}

impl Content {
    /// A kind from a later module counts as a secret.
    pub fn from_code(code: u32) -> Self {
        let known = [Self::Plain, Self::Path, Self::Url, Self::Code];
        known.into_iter().find(|it| it.code() == code).unwrap_or(Self::Secret)
    }

    pub fn code(self) -> u32 {
        match self {
            Self::Secret => abi::CONTENT_SECRET,
            Self::Plain => abi::CONTENT_PLAIN,
            Self::Path => abi::CONTENT_PATH,
            Self::Url => abi::CONTENT_URL,
            Self::Code => abi::CONTENT_CODE,
        }
    }
}

/// What an option is for. The `ROLE_` constants of [`abi`] say what the host does with each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    None,
    Location,
    Host,
    Database,
    Table,
    Query,
    Command,
}

impl Role {
    pub fn from_code(code: u32) -> Option<Self> {
        let known = [
            Self::None,
            Self::Location,
            Self::Host,
            Self::Database,
            Self::Table,
            Self::Query,
            Self::Command,
        ];
        known.into_iter().find(|it| it.code() == code)
    }

    pub fn code(self) -> u32 {
        match self {
            Self::None => abi::ROLE_NONE,
            Self::Location => abi::ROLE_LOCATION,
            Self::Host => abi::ROLE_HOST,
            Self::Database => abi::ROLE_DATABASE,
            Self::Table => abi::ROLE_TABLE,
            Self::Query => abi::ROLE_QUERY,
            Self::Command => abi::ROLE_COMMAND,
        }
    }
}
