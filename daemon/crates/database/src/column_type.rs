//! How a field reaches a column.

use longshore_format::Kind;
use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

#[derive(Debug, Clone, PartialEq)]
pub struct Type {
    /// What the client converts it to.
    pub kind: Kind,
    /// The SQL type of the work table's column.
    pub staged: String,
    /// The SQL type that expressions see.
    pub cast: String,
    /// The full SQL type, if only the server can convert to it.
    pub checked_as: Option<String>,
    pub(crate) particulars: Particulars,
}

impl Type {
    pub(crate) fn new(kind: Kind, staged: String, cast: String) -> Self {
        Self { kind, staged, cast, checked_as: None, particulars: Particulars::default() }
    }
}

/// What else a column asks of a value, in a type of its database's own. Shared code only compares it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Particulars(Option<Arc<dyn Comparable>>);

impl Particulars {
    pub fn new(own: impl Any + Debug + PartialEq + Send + Sync) -> Self {
        Self(Some(Arc::new(own)))
    }

    #[inline(always)]
    pub fn get<T: Any>(&self) -> Option<&T> {
        (self.0.as_deref()? as &dyn Any).downcast_ref()
    }
}

impl PartialEq for Particulars {
    fn eq(&self, other: &Self) -> bool {
        match (self.0.as_deref(), other.0.as_deref()) {
            (Some(own), Some(other)) => own.equals(other),
            (own, other) => own.is_none() && other.is_none(),
        }
    }
}

trait Comparable: Any + Debug + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<T: Any + Debug + PartialEq + Send + Sync> Comparable for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

#[cfg(test)]
mod tests {
    use super::Particulars;

    #[test]
    fn particulars_are_equal_only_in_type_and_value() {
        let (one, none) = (Particulars::new(1_u8), Particulars::default());

        assert_eq!([&one, &none], [&Particulars::new(1_u8), &Particulars::default()]);
        for other in [Particulars::new(2_u8), Particulars::new(1_u16), none] {
            assert_ne!(one, other);
        }
        assert_eq!((one.get::<u8>(), one.get::<u16>()), (Some(&1), None));
    }
}
