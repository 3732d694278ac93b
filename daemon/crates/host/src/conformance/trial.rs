//! Opening and reading one source of the module under test.

use crate::calls::{Block, Calls, MIXED_PART, breach};
use crate::isolate::Isolated;
use crate::modules::Modules;
use longshore_model::control::Control;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::packed_rows::write_with_types;
use longshore_model::source::Form;
use longshore_plugin_api::{Context, Traits};
use serde_json::Value;
use std::time::{Duration, Instant};

/// How much of the source is tested.
pub(super) const SAMPLE: Limit = Limit { blocks: 500, bytes: 64 << 20 };
/// The deadline that each `read` is given, and how far it may overrun.
const DEADLINE: Duration = Duration::from_millis(50);
const OVERRUN: Duration = Duration::from_secs(2);
/// A source that yields nothing for this long has no more to give for now.
const QUIET: Duration = Duration::from_secs(10);

pub struct Subject<'a> {
    pub modules: &'a Modules,
    pub name: &'a str,
    pub options: &'a Value,
    pub context: &'a Context,
    pub hang: Duration,
    pub control: &'a Control,
}

/// What a source yielded, in a form that does not depend on how its blocks were cut.
#[derive(Default)]
pub(super) struct Tape {
    pub data: Vec<u8>,
    /// The beginnings and ends of parts, each with the amount of data before it.
    pub edges: Vec<(usize, Block)>,
    pub stops: Vec<Stop>,
    form: Option<Form>,
    pub ended: bool,
    /// How long the slowest `read` took, if it was far past its deadline.
    pub overran: Option<Duration>,
}

/// The point after a block.
pub(super) struct Stop {
    pub position: Option<Vec<u8>>,
    pub data: usize,
    pub edges: usize,
    pub inside_part: bool,
}

/// When to stop reading.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub blocks: usize,
    pub bytes: usize,
}

impl Subject<'_> {
    pub(super) fn open(&self) -> Result<Isolated> {
        self.open_with(self.options)
    }

    pub(super) fn open_with(&self, options: &Value) -> Result<Isolated> {
        self.modules.isolate(self.name, self.hang, self.control)?.0.open(options, self.context)
    }

    /// A source that goes on from `stop`, as a later attempt's would.
    pub(super) fn open_at(&self, tape: &Tape, stop: &Stop) -> Result<Isolated> {
        let mut source = self.open()?;
        for (name, fingerprint) in finished_parts(&tape.edges[..stop.edges]) {
            source.settle(name, fingerprint)?;
        }
        source.seek(stop.position.as_deref().unwrap_or_default())?;
        Ok(source)
    }

    pub(super) fn traits(&self) -> Result<Traits> {
        self.modules.isolate(self.name, self.hang, self.control)?.0.traits(self.options)
    }

    pub(super) fn record(
        &self,
        source: &mut Isolated,
        mut inside_part: bool,
        limit: Limit,
    ) -> Result<Tape> {
        let (mut tape, mut heard) = (Tape::default(), Instant::now());
        while tape.stops.len() < limit.blocks && tape.data.len() < limit.bytes {
            self.control.proceed()?;
            let (asked, done) = (Instant::now(), source.progress().0);
            let (block, bytes) = source.read(DEADLINE)?;
            match block {
                Block::Data(Form::Rows(_)) => write_with_types(bytes, &mut tape.data),
                _ => tape.data.extend_from_slice(bytes),
            }
            tape.overran = tape.overran.max(Some(asked.elapsed()).filter(|took| *took > OVERRUN));
            match block {
                Block::Idle if source.progress().0 != done => heard = Instant::now(),
                Block::Idle if heard.elapsed() > QUIET => break,
                Block::Idle => {}
                Block::End => return Ok(Tape { ended: true, ..tape }),
                block => {
                    inside_part =
                        tape.add(block, inside_part).map_err(|why| breach(self.name, why))?;
                    let (data, edges) = (tape.data.len(), tape.edges.len());
                    tape.stops.push(Stop {
                        position: source.position()?,
                        data,
                        edges,
                        inside_part,
                    });
                    heard = Instant::now();
                }
            }
        }
        Ok(tape)
    }
}

impl Tape {
    /// Returns whether a part is open afterwards.
    fn add(&mut self, block: Block, inside_part: bool) -> Result<bool, &'static str> {
        match block {
            Block::PartBegins(_) if inside_part => {
                Err("a part begins inside another, as after a seek it must not")
            }
            Block::PartEnds(_) if !inside_part => Err("a part ends that never began"),
            Block::Data(form) => match self.form.replace(form) {
                Some(was) if Some(&was) != self.form.as_ref() => Err(MIXED_PART),
                _ => Ok(true),
            },
            edge => {
                let begins = matches!(edge, Block::PartBegins(_));
                self.form = None;
                self.edges.push((self.data.len(), edge));
                Ok(begins)
            }
        }
    }

    /// Fails unless `again` is what this tape holds after `from`, as far as both go.
    pub fn compare(&self, from: Option<&Stop>, again: &Tape, limit: Limit) -> Result<()> {
        let (start, first_edge) = from.map_or((0, 0), |stop| (stop.data, stop.edges));
        let (data, edges) = (&self.data[start..], &self.edges[first_edge..]);
        let differs = |how: String| Err(Fault::new(Cause::Source, how));
        if let Some(at) = data.iter().zip(&again.data).position(|(a, b)| a != b) {
            let show = |data: &[u8]| data[at..data.len().min(at + 30)].escape_ascii().to_string();
            let (was, is) = (show(data), show(&again.data));
            return differs(format!("after {at} bytes it yields \"{is}\" where it had \"{was}\""));
        }
        let moved = edges.iter().zip(&again.edges).any(|(a, b)| (a.0 - start, &a.1) != (b.0, &b.1));
        if moved || (self.ended && again.ended && edges.len() != again.edges.len()) {
            return differs("its parts begin or end differently".into());
        }
        let cut_short = again.ended || again.data.len() < limit.bytes;
        if again.data.len() < data.len() && cut_short {
            return differs(format!("it stops {} bytes early", data.len() - again.data.len()));
        }
        if self.ended && again.data.len() > data.len() {
            return differs("it goes on past where it had ended".into());
        }
        Ok(())
    }
}

/// The parts that have a fingerprint, with it.
pub(super) fn finished_parts(edges: &[(usize, Block)]) -> Vec<(&str, &str)> {
    let parts = edges.windows(2).filter_map(|pair| match (&pair[0].1, &pair[1].1) {
        (Block::PartBegins(name), Block::PartEnds(Some(print))) => Some((&**name, &**print)),
        _ => None,
    });
    parts.collect()
}
