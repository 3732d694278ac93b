//! `longshore modules test`: holds a module to the ABI, by what it declares.
//!
//! Every source is opened in a new process, so a position that only makes sense to the process
//! that gave it fails here, and a crash is a result.

mod finding;
mod state;
mod trial;

use self::finding::{Checked, failed, passed, skipped};
use self::trial::{Limit, SAMPLE, Tape, finished_parts};
use super::calls::{Block, Calls};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::text::counted;
use longshore_plugin_api::{Restart, Settled, Traits};

pub use self::finding::{Finding, Verdict};
pub use self::trial::Subject;

/// How much is compared after each position.
const FOLLOWING: usize = 1 << 20;
const UNKNOWN_OPTION: &str = "longshore_unknown_option";

/// Tells `found` each finding as it is made. An error means that nothing could be tested.
pub fn test(subject: &Subject, mut found: impl FnMut(Finding)) -> Result<()> {
    let mut report = |check, checked: Checked| {
        subject.control.proceed()?;
        let (result, detail) = checked.unwrap_or_else(|fault| (Verdict::Failed, fault.message));
        found(Finding { check, result, detail });
        Ok(())
    };
    let (_, about) = subject.modules.isolate(subject.name, subject.hang, subject.control)?;
    let mut source = match subject.open() {
        Err(fault) if fault.cause == Cause::Job => {
            return Err(fault.advise("Give the module's options with -o KEY=VALUE."));
        }
        Err(fault) => return report("opens", Err(fault)),
        Ok(source) => source,
    };
    let restart = source.restart();
    let rank = |restart: &str| ["never", "replay", "seek"].iter().position(|it| *it == restart);
    let declared = match rank(&restart.to_string()) > rank(&about.restart) {
        true => failed(format!("it declares {}, and this source says {restart}", about.restart)),
        false => {
            passed(format!("version {}, from {}; restart: {restart}", about.version, about.origin))
        }
    };
    report("opens", declared)?;
    let tape = match subject.record(&mut source, false, SAMPLE) {
        Ok(tape) if tape.data.is_empty() => {
            return report("reads", failed("it yields no data; give options under which it does"));
        }
        Ok(tape) => tape,
        Err(fault) => return report("reads", Err(fault)),
    };
    let (blocks, bytes) = (counted(tape.stops.len() as u64, "block"), tape.data.len() as u64);
    let extent = if tape.ended { "to its end" } else { "which is only its start" };
    report("reads", passed(format!("{blocks}, {}, {extent}", counted(bytes, "byte"))))?;
    report(
        "keeps deadlines",
        match tape.overran {
            Some(took) => {
                failed(format!("a read with 50 ms took {took:.1?}; it should answer idle"))
            }
            None => passed("no read was more than 2 s late"),
        },
    )?;
    let traits = subject.traits();
    let keeps_state = traits.as_ref().is_ok_and(|it| it.contains(Traits::KEEPS_STATE));
    let state = (keeps_state && tape.ended).then(|| source.state());
    // Data that is checkpointed and not applied must still be there for the checks below.
    let last = tape.stops.last().and_then(|stop| stop.position.clone()).unwrap_or_default();
    let committed = source.commit(&last, false).and_then(|()| source.commit(&last, false));
    report("takes commits", committed.and_then(|()| passed("the same one twice")))?;
    drop(source);
    report("refuses an unknown option", unknown_option(subject))?;
    report("starts over", starts_over(subject, restart, &tape))?;
    report("seeks", seeks(subject, restart, &tape))?;
    report("refuses a foreign position", foreign_position(subject, restart))?;
    report("settles parts", settles(subject, &tape))?;
    report(
        "lists parts",
        if about.lists { lists(subject, &tape) } else { skipped("it has no list") },
    )?;
    report("has its traits", traits.and_then(|traits| has_its_traits(traits, about.lists)))?;
    report(
        "keeps state",
        match state {
            Some(state) => state.and_then(|state| state::check(subject, restart, &tape, state)),
            None if keeps_state => {
                skipped("the source did not end; give options under which it does")
            }
            None => skipped("it declares none"),
        },
    )
}

fn has_its_traits(traits: Traits, lists: bool) -> Checked {
    if !lists && (traits.contains(Traits::QUICK_LIST) || traits.contains(Traits::CONCURRENT)) {
        return failed("QUICK_LIST and CONCURRENT are for a module that lists its parts");
    }
    if traits.contains(Traits::ENDLESS | Traits::KEEPS_STATE) {
        return failed("a source that never ends is never asked for its state");
    }
    passed(format!("{:#x}", traits.bits()))
}

fn unknown_option(subject: &Subject) -> Checked {
    let mut options = subject.options.clone();
    options[UNKNOWN_OPTION] = true.into();
    match subject.open_with(&options) {
        Ok(_) => failed(format!(
            "it opens with the option {UNKNOWN_OPTION}, so a typo would go unnoticed"
        )),
        Err(fault) if fault.cause == Cause::Job => explained(&fault),
        Err(fault) => failed(format!("the status should be INVALID_OPTIONS: {fault}")),
    }
}

fn explained(fault: &Fault) -> Checked {
    if fault.message.ends_with(crate::ffi::NO_REASON) {
        return failed("it fails with no message");
    }
    passed(longshore_model::text::abridged(&fault.message, 100))
}

fn starts_over(subject: &Subject, restart: Restart, tape: &Tape) -> Checked {
    if restart == Restart::Never {
        return skipped("it declares that it cannot");
    }
    let limit = Limit { blocks: usize::MAX, bytes: tape.data.len() + usize::from(tape.ended) };
    tape.compare(None, &subject.record(&mut subject.open()?, false, limit)?, limit)?;
    passed("opened again, it yields the same")
}

fn seeks(subject: &Subject, restart: Restart, tape: &Tape) -> Checked {
    if restart != Restart::Seek {
        return skipped("it declares that it cannot");
    }
    for (index, stop) in tape.stops.iter().enumerate() {
        let bytes = FOLLOWING.min(tape.data.len() - stop.data + usize::from(tape.ended));
        let limit = Limit { blocks: usize::MAX, bytes };
        let compared = subject.open_at(tape, stop).and_then(|mut source| {
            tape.compare(Some(stop), &subject.record(&mut source, stop.inside_part, limit)?, limit)
        });
        compared.map_err(|fault| {
            fault.within(format_args!("from the position after block {}", index + 1))
        })?;
    }
    passed(format!("the same follows {}", counted(tape.stops.len() as u64, "position")))
}

fn foreign_position(subject: &Subject, restart: Restart) -> Checked {
    if restart != Restart::Seek {
        return skipped("it has no positions");
    }
    let mut source = subject.open()?;
    let limit = Limit { blocks: 1, bytes: 1 };
    let sought = source.seek(&[0xFF; 37]).and_then(|()| subject.record(&mut source, true, limit));
    match sought {
        Ok(_) => failed("it takes 37 bytes of 0xFF for a position"),
        Err(fault) if source.has_died() => Err(fault),
        Err(fault) => explained(&fault),
    }
}

fn settles(subject: &Subject, tape: &Tape) -> Checked {
    let parts = finished_parts(&tape.edges);
    let Some((name, fingerprint)) = parts.first() else {
        return skipped("it gives no fingerprints");
    };
    if subject
        .open()?
        .settle(name, "longshore unknown fingerprint")
        .is_ok_and(|it| it == Settled::Same)
    {
        return failed(format!("{name} is SAME under a fingerprint that it never had"));
    }
    let mut source = subject.open()?;
    if source.settle("longshore unknown part", fingerprint)? != Settled::Absent {
        return failed("a part that it never had is not ABSENT");
    }
    if source.settle(name, fingerprint)? != Settled::Same {
        return failed(format!("{name} is not SAME under its own fingerprint"));
    }
    let rest = subject.record(&mut source, false, SAMPLE)?;
    if rest.edges.iter().any(|(_, edge)| *edge == Block::PartBegins((*name).to_owned())) {
        return failed(format!("{name} is yielded although it was settled"));
    }
    passed(format!("{name} is left out"))
}

fn lists(subject: &Subject, tape: &Tape) -> Checked {
    let mut source = subject.open()?;
    let listed = source.list()?;
    let finished = finished_parts(&tape.edges);
    let begun = tape.edges.iter().filter_map(|(_, edge)| match edge {
        Block::PartBegins(name) => Some(name),
        _ => None,
    });
    let names = || listed.iter().map(|part| &part.name);
    let count = if tape.ended { usize::MAX } else { begun.clone().count() };
    if !names().take(count).eq(begun) || !names().is_sorted() {
        return failed("it does not list the parts that it yields, in the order of their names");
    }
    let Some(&(name, fingerprint)) = finished.last() else {
        return failed("no part ended with a fingerprint");
    };
    if let Some(part) = listed.iter().find(|part| part.place.is_empty() || part.path.is_empty()) {
        return failed(format!("{} has no path or no place", part.name));
    }
    // The host looks at a part's first records, and then asks for it again.
    let (glance, mut again) = (Limit { blocks: 2, bytes: usize::MAX }, Tape::default());
    for limit in [glance, SAMPLE] {
        source.leave(None)?;
        source.take(name)?;
        again = subject.record(&mut source, false, limit)?;
    }
    let is_alone =
        finished_parts(&again.edges).iter().map(|it| it.0).eq([name]) && again.edges.len() == 2;
    if !is_alone || subject.open()?.settle(name, fingerprint)? != Settled::Same {
        return failed(format!("after leave and take, it does not yield {name} alone and whole"));
    }
    passed(format!("{}; {name} is taken alone", counted(listed.len() as u64, "part")))
}
