//! The stored bytes of every event, and of a snapshot. Users' journals hold these, so a failure
//! here is mended in the code and never in the expected bytes.

use super::*;
use crate::lane::LaneId;
use longshore_journal::Fold;

fn events() -> Vec<(Event, &'static str)> {
    let counts = Counts {
        read: 1,
        retrieved: 2,
        inserted: 3,
        updated: 4,
        deleted: 5,
        ignored: 6,
        rejected: 300,
    };
    let reject = Reject {
        table: "t".into(),
        source: "s".into(),
        record_no: 7,
        line_no: 8,
        field: Some("f".into()),
        code: "c".into(),
        message: "m".into(),
        record: "r".into(),
    };
    let stop = |rejects| Stop { error: "e".into(), advice: "a".into(), rejects };
    let checkpoint = |kind| Event::Checkpoint { number: 9, kind, counts };
    let step = |stage| StepStanding { name: "s".into(), stage, targets: vec!["t".into()], counts };
    let began =
        Event::Began { run: RunId("r".into()), database: "d".into(), targets: vec!["t".into()] };
    vec![
        (Event::Submitted { job_file: "j".into() }, "00016a"),
        (Event::Queued { reason: "q".into() }, "010171"),
        (began, "0201720164010174"),
        (Event::Attempt { number: 2, resumed_from: 3 }, "030203"),
        (Event::Phase { phase: Phase::Setup }, "0400"),
        (Event::Phase { phase: Phase::Acquisition }, "0401"),
        (Event::Phase { phase: Phase::Application }, "0402"),
        (Event::Phase { phase: Phase::Cleanup }, "0403"),
        (checkpoint(CheckpointKind::StartOfData), "050900010203040506ac02"),
        (checkpoint(CheckpointKind::Interval), "050901010203040506ac02"),
        (checkpoint(CheckpointKind::EndOfData), "050902010203040506ac02"),
        (checkpoint(CheckpointKind::Range), "050903010203040506ac02"),
        (Event::Applied { counts }, "06010203040506ac02"),
        (Event::Retrying { error: "e".into() }, "070165"),
        (Event::Held { counts }, "08010203040506ac02"),
        (Event::Paused(stop(vec![reject])), "0901650161010174017307080101660163016d0172"),
        (Event::Interrupted(stop(vec![])), "0a0165016100"),
        (Event::Refused(stop(vec![])), "0b0165016100"),
        (Event::AlreadyLoaded { skipped: 4 }, "0c04"),
        (Event::StepFinished { step: "s".into(), counts }, "100173010203040506ac02"),
        (Event::Archived { database: "d".into(), files: vec![(2, "f".into())] }, "11016401020166"),
        (Event::Restored { database: "d".into(), delivery: 2 }, "12016402"),
        (Event::Emptied { rows: 300 }, "13ac02"),
        (
            Event::LaneCheckpoint { lane: LaneId::FIRST, number: 9, counts },
            "140109010203040506ac02",
        ),
        (
            Event::Steps { steps: vec![step(StepStage::Waiting)] },
            "1501017300010174010203040506ac02",
        ),
        (
            Event::Steps { steps: vec![step(StepStage::Running)] },
            "1501017301010174010203040506ac02",
        ),
        (
            Event::Steps { steps: vec![step(StepStage::Staging)] },
            "1501017302010174010203040506ac02",
        ),
        (Event::Steps { steps: vec![step(StepStage::Staged)] }, "1501017303010174010203040506ac02"),
        (
            Event::Steps { steps: vec![step(StepStage::Finished)] },
            "1501017304010174010203040506ac02",
        ),
        (
            Event::Loaders {
                loaders: [LoaderState::Leading, LoaderState::Joined, LoaderState::Left]
                    .map(|state| LoaderShare { host: "h".into(), pid: 7, state, read: 8, lanes: 9 })
                    .into(),
            },
            "1603016807000809016807010809016807020809",
        ),
        (Event::Finished { counts }, "0d010203040506ac02"),
        (Event::Released { counts }, "0e010203040506ac02"),
        (Event::Restoration { counts }, "0f010203040506ac02"),
    ]
}

fn stored(value: &impl serde::Serialize) -> String {
    hex::encode(postcard::to_stdvec(value).unwrap())
}

#[test]
fn events_keep_their_bytes() {
    for (event, bytes) in events() {
        assert_eq!(stored(&Entry { at: 1, event }), format!("02{bytes}"));
    }
}

#[test]
fn snapshots_keep_their_bytes() {
    let (mut state, mut standings) = (JobState::default(), Vec::new());
    for (event, _) in events() {
        state.fold(&Entry { at: 1, event });
        standings.push(stored(&state)[..2].to_owned());
    }
    standings.dedup();
    assert_eq!(standings, ["02", "01", "02", "04", "03", "05", "06", "07", "08", "09"]);
    assert_eq!(stored(&state), "09016a010172016401017403020309010203040506ac02010100000002");
}
