//! Which of a job's deliveries count for one load, and what has become of their rows.

use longshore_database::ledger::deliveries::Deliveries;
use longshore_database::ledger::delivery::{Delivery, DeliveryKind, Destination};
use longshore_database::ledger::target_log::{TargetLog, TargetLogs};
use longshore_database::{Database, TableName};
use longshore_job::{Job, Plan};
use longshore_model::fault::Result;
use longshore_model::name::{JobName, SqlName};
use longshore_model::text::digest;

/// How many deliveries are searched for the spelling of a table that has been dropped.
const RECENT: u64 = 20;

/// A job's deliveries and the state of one load's targets, as they were at one moment.
#[derive(Clone)]
pub struct History {
    pub job: JobName,
    pub deliveries: Deliveries,
    pub targets: Vec<Target>,
    /// The digests of the rules and of the glob, as this load's deliveries get them.
    pub rules: String,
    pub glob: String,
    /// The digests of the rules of the job's other steps. Their deliveries do not count for this
    /// load.
    siblings: Vec<String>,
}

#[derive(Clone)]
pub struct Target {
    pub name: TableName,
    pub log: TargetLog,
    pub state: TableState,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TableState {
    Absent,
    Empty,
    Filled,
}

impl History {
    pub fn of(db: &mut dyn Database, job: &Job, plan: &Plan) -> Result<Self> {
        let (deliveries, logs) = (Deliveries::of(db, &plan.name)?, TargetLogs::find(db)?);
        let mut targets = Vec::<Target>::new();
        for rule in &plan.rules {
            let (name, state) = match db.find(&rule.table)? {
                Some(name) if db.is_empty(&name)? => (name, TableState::Empty),
                Some(name) => (name, TableState::Filled),
                None => (absent_name(db, &deliveries, &rule.table)?, TableState::Absent),
            };
            if !targets.iter().any(|known| known.name == name) {
                targets.push(Target {
                    log: logs.read(db, &name)?.unwrap_or_default(),
                    name,
                    state,
                });
            }
        }
        let rules = plan.rules_digest();
        let others = job.loads().filter(|other| other.index() != plan.index());
        let siblings = others.map(Plan::rules_digest).filter(|it| *it != rules).collect();
        Ok(Self {
            job: plan.name.clone(),
            deliveries,
            targets,
            rules,
            glob: glob_of(plan),
            siblings,
        })
    }

    /// Counts empty targets as filled. This is for a run that has just loaded them itself, and so
    /// knows that they have lost nothing.
    pub fn overlook_emptiness(&mut self) {
        let empty = self.targets.iter_mut().filter(|target| target.state == TableState::Empty);
        empty.for_each(|target| target.state = TableState::Filled);
    }

    pub fn existing(&self) -> impl Iterator<Item = &TableName> {
        self.targets.iter().filter(|it| it.state != TableState::Absent).map(|it| &it.name)
    }

    pub fn all_exist(&self) -> bool {
        self.targets.iter().all(|it| it.state != TableState::Absent)
    }

    /// The targets that have rows, or do not exist.
    pub fn not_empty(&self) -> impl Iterator<Item = &TableName> {
        self.targets.iter().filter(|it| it.state != TableState::Empty).map(|it| &it.name)
    }

    /// Whether the same deliveries count in both.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let outline = |target: &Target| {
            (target.name.clone(), target.log.first_era, target.state == TableState::Absent)
        };
        (&self.rules, &self.glob, self.deliveries.last)
            == (&other.rules, &other.glob, other.deliveries.last)
            && self.targets.iter().map(outline).eq(other.targets.iter().map(outline))
    }

    /// Whether a delivery bears on this load: it is not another step's, and some target still
    /// remembers it.
    pub fn counts(&self, delivery: &Delivery) -> bool {
        let is_remembered = |(to, target): (&Destination, &Target)| {
            self.is_drained(delivery, to, target)
                || (target.state != TableState::Absent && to.era >= target.log.first_era)
        };
        !self.siblings.contains(&delivery.rules) && self.destinations(delivery).any(is_remembered)
    }

    /// Whether all the targets that it filled have been empty since, and not by the job's own doing.
    pub fn is_emptied(&self, delivery: &Delivery) -> bool {
        let mut filled = self.destinations(delivery).filter(|(to, _)| to.filled).peekable();
        filled.peek().is_some()
            && filled.all(|(to, target)| {
                (target.state != TableState::Filled || to.era < target.log.era)
                    && !self.is_drained(delivery, to, target)
            })
    }

    /// Whether the job's own SQL has taken its rows out since it loaded them.
    pub fn was_drained(&self, delivery: &Delivery) -> bool {
        self.destinations(delivery).any(|(to, target)| self.is_drained(delivery, to, target))
    }

    pub fn has_other_rules(&self, delivery: &Delivery) -> bool {
        !delivery.rules.is_empty() && delivery.rules != self.rules
    }

    /// The targets as they stand, for a delivery that puts nothing into them.
    pub fn unfilled(&self) -> Vec<Destination> {
        let to =
            |it: &Target| Destination { table: it.name.clone(), era: it.log.era, filled: false };
        self.targets.iter().map(to).collect()
    }

    fn is_drained(&self, delivery: &Delivery, to: &Destination, target: &Target) -> bool {
        let number =
            if delivery.kind == DeliveryKind::Loaded { delivery.number } else { delivery.since };
        let is_bystander = !to.filled && target.state == TableState::Absent;
        target.log.drained.get(&self.job).is_some_and(|last| number <= *last || is_bystander)
    }

    fn destinations<'a>(
        &'a self,
        delivery: &'a Delivery,
    ) -> impl Iterator<Item = (&'a Destination, &'a Target)> {
        let target = |to: &Destination| self.targets.iter().find(|target| target.name == to.table);
        delivery.targets.iter().filter_map(move |to| Some((to, target(to)?)))
    }
}

pub fn glob_of(plan: &Plan) -> String {
    digest(&format!("{} {}", plan.source.module, plan.source.path().unwrap_or_default()))
}

/// The name of a table that does not exist: as a recent delivery spells it, or else as the database
/// would store it.
fn absent_name(
    db: &mut dyn Database,
    deliveries: &Deliveries,
    table: &SqlName,
) -> Result<TableName> {
    let dialect = db.dialect();
    let schema = match &table.schema {
        Some(schema) => dialect.stored_name(schema),
        None => db.default_schema()?,
    };
    let name = TableName { schema, name: dialect.stored_name(&table.name) };
    let mut known = deliveries.newest(db, Some(RECENT))?.into_iter().flat_map(|it| it.targets);
    let is_it = |to: &Destination| to.table.sql().eq_ignore_ascii_case(&name.sql());
    Ok(known.find(is_it).map_or(name, |to| to.table))
}
