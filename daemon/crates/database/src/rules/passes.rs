//! Cutting a load's rules into passes over its records.

use super::{BoundRule, Layout};

impl Layout {
    /// Whether some rule [goes alone](BoundRule::goes_alone), so that all records are staged first.
    pub fn has_passes(&self) -> bool {
        self.rules.iter().any(BoundRule::goes_alone)
    }

    /// A layout for each rule that goes alone, and for each run of other rules between those.
    pub fn passes(&self) -> Vec<Self> {
        let groups = self.rules.chunk_by(|a, b| !a.goes_alone() && !b.goes_alone());
        let pass = |rules: &[BoundRule]| {
            let mut homes: Vec<_> = rules.iter().map(|rule| rule.home).collect();
            homes.sort_unstable();
            homes.dedup();
            let place = |home| homes.partition_point(|it| *it < home);
            Self {
                targets: homes.iter().map(|home| self.targets[*home].clone()).collect(),
                rules: rules
                    .iter()
                    .map(|it| BoundRule { target: place(it.home), ..it.clone() })
                    .collect(),
                is_followed: self.is_followed || self.defers(),
                ..self.clone()
            }
        };
        groups.map(pass).collect()
    }

    /// For a pass that turns records away before it changes its table, and whose `when` could see that
    /// change: the same pass without its `when`, for the records that it took at the start.
    pub fn settled(&self) -> Option<Self> {
        let rule = &self.rules[0];
        (self.reads_tables && rule.when.is_some() && (rule.syncs || rule.scope.is_some()))
            .then(|| Self { rules: vec![BoundRule { when: None, ..rule.clone() }], ..self.clone() })
    }

    /// For each target, its place among all of the load's.
    pub fn homes(&self) -> impl Iterator<Item = usize> {
        (0..self.targets.len()).filter_map(|target| Some(self.rules_of(target).next()?.1.home))
    }

    /// The slots that give the keys of the rules that sync.
    pub fn synced_keys(&self) -> Vec<usize> {
        let keys = self.rules.iter().filter(|rule| rule.syncs).flat_map(|rule| &rule.key);
        keys.flat_map(|key| key.value.slots()).collect()
    }
}
