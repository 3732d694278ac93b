//! All that one seed draws.

use super::dice::Dice;
use super::input::Input;
use super::job::{Job, Operator};
use super::judge::Difference;
use super::routing::Routing;
use super::schema::{Purpose, Schema};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Theme {
    /// Any operator, and the modes that take one record at a time.
    Any,
    /// Inserts that a successor or a stream's relay must take.
    Plain,
    /// `sync`, and now and then a `replace` with a scope.
    Sync,
    History,
    /// Several steps that commit together.
    Together,
}

#[derive(Clone)]
pub struct Case {
    pub theme: Theme,
    pub schema: Schema,
    /// Several are a job's steps. The first has the job's kill.
    pub loads: Vec<Load>,
    pub routing: Routing,
}

#[derive(Clone)]
pub struct Load {
    pub file: String,
    pub job: Job,
    pub input: Input,
    /// A step that follows this one.
    pub then: Option<&'static str>,
}

impl Load {
    pub fn new(name: &str, job: Job, input: Input) -> Self {
        let file = format!("{name}.{}", if input.json { "jsonl" } else { "csv" });
        Self { file, job, input, then: None }
    }

    fn keys(&self, case: &Case) -> String {
        let mut head = format!("source.path = '{}'\n", self.file);
        head.extend(self.input.json.then_some("format.type = 'jsonl'\n"));
        self.job.toml(&case.schema, &(head + &case.routing.keys(&self.job)))
    }
}

impl Case {
    pub fn draw(dice: &mut Dice, postgres: bool, theme: Theme) -> Self {
        use Operator::*;
        let operator = match theme {
            Theme::Plain if postgres && dice.one_in(4) => Stream,
            Theme::Plain => dice.pick(&[Update, Update, Update, Update, Update, Load]),
            Theme::Any => dice.form("operator", &[Update, Update, Update, Stream, Stream, Load]),
            _ => return Self::draw_whole(dice, postgres, theme),
        };
        let (json, is_plain) = (dice.has("JSON lines", 3), theme == Theme::Plain);
        let purpose = if operator == Load { Purpose::Empty } else { Purpose::Any };
        let schema = match is_plain {
            true => Schema::draw_plain(dice, postgres, operator == Load, json),
            false => Schema::draw(dice, postgres, purpose, json),
        };
        let draw_job = if is_plain { Job::draw_plain } else { Job::draw };
        let mut job = draw_job(dice, operator, &schema);
        let mut input = Input::draw(dice, json, &schema, &job);
        if is_plain && dice.has("spaces after a code", 2) {
            input.pad_codes(dice);
        }
        let routing = Routing::draw(dice, &mut job, postgres, is_plain);
        Self { theme, schema, loads: vec![self::Load::new("in", job, input)], routing }
    }

    pub fn job(&self) -> &Job {
        &self.loads[0].job
    }

    /// The job file, but for its database.
    pub fn job_keys(&self) -> String {
        if self.theme != Theme::Together {
            return self.loads[0].keys(self);
        }
        let steps = self.loads.iter().map(|load| {
            let keys = load.keys(self).replace("[[apply]]", "[[step.apply]]");
            let then = load.then.map(|sql| format!("[[step]]\nsql = [{sql:?}]\n"));
            format!("[[step]]\n{keys}{}", then.unwrap_or_default())
        });
        format!("commit = 'together'\n{}", steps.collect::<String>())
    }

    /// All that it takes to repeat the load by hand.
    pub fn story(&self, seed: u64, Difference { what, detail }: &Difference) -> String {
        let (tables, job) = (self.schema.sql(), self.job_keys());
        let kill = self.job().kill.map(|at| format!("--- first LONGSHORE_CRASH_AT={at}\n"));
        let files = self.loads.iter().map(|it| format!("--- {}\n{}", it.file, it.input.text()));
        format!(
            "=== LONGSHORE_SEED={seed} LONGSHORE_CASES=1: {what}\n{detail}\n--- tables\n{tables}\
             --- job\n{job}{}{}",
            kill.unwrap_or_default(),
            files.collect::<String>()
        )
    }
}
