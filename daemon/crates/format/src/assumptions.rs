//! A format that has taken up the conventions of its table.

use super::{Conventions, Format};

impl Format {
    /// Takes up those `conventions` on which the job itself says nothing.
    pub fn assume(&mut self, conventions: &Conventions) {
        let mut open = conventions.clone();
        let theirs = conventions.decimal.as_deref().unwrap_or(".");
        let differs = self.stated_decimal.as_ref().is_some_and(|own| own != theirs)
            || self.thousands.as_deref() == Some(theirs);
        open.decimal.take_if(|_| differs);
        open.thousands.take_if(|_| differs || self.thousands.is_some());
        open.is_mark_unsettled &= self.thousands.is_none();
        open.date_format.take_if(|_| self.date_format.is_some());
        open.delimiter.take_if(|_| self.delimiter.is_some() || self.header);
        open.rename.retain(|old, _| !self.rename.contains_key(old));
        open.field_date_formats.retain(|name, _| {
            self.date_format.is_none()
                && self.own_keys(name).is_none_or(|it| it.date_format.is_none())
        });

        self.decimal = open.decimal.clone().unwrap_or(self.decimal.clone());
        self.thousands = self.thousands.take().or(open.thousands.clone());
        self.date_format = self.date_format.take().or(open.date_format.clone());
        self.delimiter = self.delimiter.take().or(open.delimiter.clone());
        for (name, pattern) in &open.field_date_formats {
            let key = self.own_entry(name).map_or(name, |(key, _)| key).clone();
            self.field.entry(key).or_default().date_format = Some(pattern.clone());
        }
        self.rename.extend(open.rename.clone());
        self.assumed = open;
    }

    /// Whether the notation of its numbers is one that it has taken up.
    pub(super) fn assumes_marks(&self) -> bool {
        self.stated_decimal.is_none()
            && (self.assumed.has_marks() || self.assumed.is_mark_unsettled)
    }

    /// Whether the job or its table says what a point in a number is. That the table's first file had
    /// decimal points does not, since a later one may show commas.
    pub(super) fn names_marks(&self) -> bool {
        self.stated_decimal.is_some() || self.thousands.is_some() || self.decimal == ","
    }

    /// Whether a source of rows may pass over this key, which was taken up for text.
    pub(super) fn is_assumed(&self, key: &str) -> bool {
        self.stated_decimal.is_none() && self.assumed.keys().iter().any(|(path, _)| path[0] == key)
    }
}
