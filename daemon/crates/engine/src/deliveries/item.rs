//! One file of a source, and the delivery that it is like.

use super::scope::Scope;
use crate::reading::gauge::Stretch;
use longshore_database::delivery::{Content, Delivery};
use longshore_format::Extent;
use longshore_model::state::Likeness;
use longshore_plugin_api::Listed;
use std::path::Path;
use std::sync::Arc;

pub struct Item {
    pub listed: Listed,
    pub is_first: bool,
    pub likeness: Likeness,
    /// `None` for a new file. Its number is 0 if it is another file of this run.
    pub like: Option<Arc<Delivery>>,
    /// The latest delivery at its path.
    pub previous: Option<Arc<Delivery>>,
    /// That delivery came from a namesake in another folder, which is still there.
    pub is_elsewhere: bool,
    /// Set if the file had to be read.
    pub content: Option<Content>,
    /// Its first records, if those are what was loaded.
    pub start: Option<Extent>,
    pub has_records: bool,
    pub is_headless: bool,
    /// A later file of the glob that was loaded, and is there no more.
    pub later_gone: Option<String>,
}

impl Item {
    pub(super) fn new(listed: Listed, is_first: bool, previous: Option<Arc<Delivery>>) -> Self {
        let is_elsewhere = previous
            .as_ref()
            .is_some_and(|it| it.part.place != listed.place && Path::new(&it.part.place).exists());
        let (like, content, start, later_gone) = Default::default();
        let (likeness, has_records, is_headless) = (Likeness::New, true, false);
        Self {
            listed,
            is_first,
            likeness,
            like,
            previous,
            is_elsewhere,
            content,
            start,
            has_records,
            is_headless,
            later_gone,
        }
    }

    pub(super) fn whole(&self) -> Stretch<'_> {
        Stretch { name: &self.listed.name, is_first: self.is_first, limit: u64::MAX }
    }

    /// Where it is, for people.
    pub fn path(&self) -> &str {
        if self.listed.path.is_empty() { &self.listed.name } else { &self.listed.path }
    }

    /// Whether it is as it was loaded, here or under another name.
    pub fn is_unchanged(&self) -> bool {
        matches!(self.likeness, Likeness::Same | Likeness::Moved)
    }

    /// The same, and its rows have not been taken out since.
    pub fn is_settled(&self, scope: &Scope) -> bool {
        self.is_unchanged() && self.like.as_ref().is_some_and(|it| !scope.is_emptied(it))
    }

    /// The same as [`Self::is_unchanged`], unless it is an older file that has been put in the place of the latest.
    pub fn is_as_before(&self) -> bool {
        let since = |delivery: &Option<Arc<Delivery>>| delivery.as_ref().map(|it| it.since);
        self.is_unchanged()
            && (self.previous.is_none() || since(&self.previous) == since(&self.like))
    }

    /// Whether its stamp shows that nothing has touched it since it was loaded.
    pub(super) fn is_untouched(&self) -> bool {
        let stamp = &self.listed.stamp;
        let has_stamp = |it: &Arc<Delivery>| it.part.stamp == *stamp && it.stopped_after.is_none();
        stamp.is_some() && self.previous.as_ref().is_some_and(has_stamp)
    }

    pub(super) fn take_as_same(&mut self) {
        (self.likeness, self.like) = (Likeness::Same, self.previous.clone());
        self.has_records = self.like.as_ref().is_some_and(|it| it.content.records() != Some(0));
    }
}
