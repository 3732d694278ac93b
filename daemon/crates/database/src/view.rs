//! A view as a target: what it shows of the table under it.

use crate::{Collated, Filled, Sequence, Table, View, Writing};

impl View {
    pub(crate) fn diverts_any(&self) -> bool {
        [&self.insert, &self.update, &self.delete].contains(&&Writing::Diverted)
    }

    /// A statement that goes through to another view fares as that view has it.
    fn pass_on(&mut self, base: &Table) {
        let Some(View { insert, update, delete, .. }) = &base.view else { return };
        let pairs =
            [(&mut self.insert, insert), (&mut self.update, update), (&mut self.delete, delete)];
        for (own, under) in pairs.into_iter().filter(|(own, _)| **own == Writing::Through) {
            *own = match under {
                Writing::Refused(why) => Writing::Refused(format!(
                    "it reads {}, which does not either: {why}",
                    base.name
                )),
                under => under.clone(),
            };
        }
    }
}

impl Table {
    /// Whether it is a view whose trigger or rule decides what an insert does.
    pub(crate) fn diverts_inserts(&self) -> bool {
        self.view.as_ref().is_some_and(|view| view.insert == Writing::Diverted)
    }

    /// Makes a description of a view's own columns and triggers into that of a target.
    ///
    /// The ways of writing are those that the view has by itself. Under a simple view there is a `base`, a table or another view, with the place in it of each column
    /// that is not computed.
    pub(crate) fn into_view(
        mut self,
        [insert, update, delete]: [Writing; 3],
        base: Option<(Table, Vec<Option<usize>>)>,
    ) -> Self {
        let table_of = |base: &Table| match &base.view {
            Some(view) => view.base.clone(),
            None => Some(base.name.clone()),
        };
        let mut view =
            View { insert, update, delete, base: base.as_ref().and_then(|it| table_of(&it.0)) };
        // A view may hide rows, and columns with constraints.
        (self.opaque, self.collisions) = (true, None);
        self.reactive |= view.diverts_any();
        self.skips |= view.diverts_any();
        match &base {
            Some((base, shown)) => {
                self.take_keys(base, shown);
                self.take_columns(&view, base, shown);
                self.take_ties(base);
                view.pass_on(base);
            }
            None => {
                self.reactive = true;
                self.indexed = (0..self.columns.len()).collect();
            }
        }
        Self { view: Some(view), ..self }
    }

    /// A key counts only if the view shows all of it.
    fn take_keys(&mut self, base: &Table, shown: &[Option<usize>]) {
        let place = |column: &usize| shown.iter().position(|it| *it == Some(*column));
        let whole = |key: &Vec<usize>| key.iter().map(place).collect::<Option<Vec<_>>>();
        let collated = |index: &Collated| {
            let each = index.collations.iter().map(|(it, name)| Some((place(it)?, name.clone())));
            Some(Collated {
                columns: whole(&index.columns)?,
                collations: each.collect::<Option<_>>()?,
            })
        };
        let drawn =
            |it: &Sequence| Some(Sequence { column: place(&it.column)?, id: it.id.clone() });
        self.primary_key = whole(&base.primary_key).unwrap_or_default();
        self.uniques = base.uniques.iter().filter_map(whole).collect();
        self.null_equal = base.null_equal.iter().filter_map(whole).collect();
        self.collations = base.collations.iter().filter_map(collated).collect();
        self.indexed = base.indexed.iter().filter_map(place).collect();
        self.sequences.extend(base.sequences.iter().filter_map(drawn));
        self.watched.extend(base.watched.iter().filter_map(place));
    }

    /// A trigger gets NULL for a column that an insert leaves out, and may do anything with any value.
    fn take_columns(&mut self, view: &View, base: &Table, shown: &[Option<usize>]) {
        let is_diverted = [&view.insert, &view.update].contains(&&Writing::Diverted);
        for (place, (column, source)) in self.columns.iter_mut().zip(shown).enumerate() {
            let source = source.map(|it| (&base.columns[it], base.defaults.get(&it)));
            match source.filter(|(source, _)| source.filled != Filled::Generated) {
                None if !is_diverted => column.filled = Filled::Generated,
                Some((source, default)) if view.insert != Writing::Diverted => {
                    column.not_null = source.not_null;
                    if column.filled == Filled::Null {
                        column.filled = source.filled;
                        self.defaults.extend(default.map(|sql| (place, sql.clone())));
                    }
                }
                _ => {}
            }
        }
    }

    fn take_ties(&mut self, base: &Table) {
        let is_deferred = base.deferred != Default::default();
        let cascades = base.referrers.iter().any(|it| it.follows_deletes || it.follows_updates);
        self.reactive |= base.reactive || base.references(&base.name) || cascades || is_deferred;
        self.skips |= base.skips;
        self.has_rules |= base.has_rules;
        self.deferred.others |= is_deferred;
        self.referrers.clone_from(&base.referrers);
    }
}
