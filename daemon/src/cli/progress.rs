//! The progress bar, drawn only on a terminal. Elsewhere, a line is printed whenever the job is
//! held up.

use indicatif::{ProgressBar, ProgressStyle};
use longshore_model::control::{Control, Live};
use longshore_model::state::Phase;
use longshore_model::text::{abridged, grouped, printable};
use std::io::Write;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

const REDRAW: Duration = Duration::from_millis(100);
const WITH_TOTAL: &str = "{prefix:11} [{bar:20}] {percent:>3}%  {eta} left  {wide_msg}";
const WITHOUT: &str = "{prefix:11} {spinner} {wide_msg}";

pub fn while_running<T>(control: &Control, job: impl FnOnce() -> T) -> T {
    let bar = ProgressBar::no_length();
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let (mut since, mut said) = (None, None);
            while ended.recv_timeout(REDRAW) == Err(RecvTimeoutError::Timeout) {
                let live = control.live().clone();
                if !bar.is_hidden() {
                    draw(&bar, &live, &mut since);
                } else if let Some(why) =
                    live.waiting.filter(|why| live.is_held_up && said.as_ref() != Some(why))
                {
                    _ = writeln!(std::io::stderr(), "{}", waiting_for(said.insert(why).as_str()));
                }
            }
            bar.finish_and_clear();
        });
        let _running = running;
        job()
    })
}

fn waiting_for(why: &str) -> String {
    format!("waiting: {}", printable(&abridged(why, 200)).replace('\n', " "))
}

/// `since` is when the phase was first seen to move, and how many records were done by then.
fn draw(bar: &ProgressBar, live: &Live, since: &mut Option<(Phase, Instant, u64)>) {
    let template = if live.total > 0 { WITH_TOTAL } else { WITHOUT };
    let style = ProgressStyle::with_template(template).expect("a valid template");
    bar.set_style(style.progress_chars("=> "));
    bar.set_prefix(live.phase.to_string());
    bar.set_length(live.total);
    bar.set_position(live.done);
    let records = if live.phase == Phase::Application { live.done } else { live.counts.read };
    if since.is_none_or(|(phase, _, first)| phase != live.phase || records < first) {
        *since = (live.done > 0).then(|| (live.phase, Instant::now(), records));
        bar.reset_eta();
    }
    bar.set_message(match (&live.waiting, *since) {
        (Some(why), _) => waiting_for(why),
        (None, Some((_, start, first))) if start.elapsed() >= REDRAW => {
            let rate = (records - first) as f64 / start.elapsed().as_secs_f64();
            format!("{} records, {}/s", grouped(records), grouped(rate as u64))
        }
        _ => String::new(),
    });
    bar.tick();
}
