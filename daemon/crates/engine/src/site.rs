//! What all the jobs of one process share, and opening a job's source there.

use crate::local::state_dir::StateDir;
use crate::local::workspace::Workspace;
use crate::world::Lockstep;
use longshore_host::{Feed, Modules, keeper};
use longshore_job::{Operator, Plan};
use longshore_model::control::Control;
use longshore_model::fault::{Cause, Result};
use longshore_plugin_api::{Purpose, Traits};

/// The state directory, and the places that modules come from.
#[derive(Clone)]
pub struct Site {
    pub state: StateDir,
    pub modules: Modules,
    /// Only a simulation sets it.
    pub lockstep: Option<Lockstep>,
}

impl Site {
    pub fn new(state: StateDir, modules: Modules) -> Self {
        Self { state, modules, lockstep: None }
    }
}

/// With `preview` nothing is to be loaded, so the source is left as it is. Once `closing` is halted,
/// no wait for the source lasts.
pub fn open_source(site: &Site, plan: &Plan, preview: bool, closing: &Control) -> Result<Feed> {
    let (source, mut context) = (&plan.source, plan.context.clone());
    source.about()?;
    source.check_paths(&context, &plan.text)?;
    context.set_connection(source.connection.as_ref().map(|it| it.secret_url()).transpose()?);
    context.purpose = match plan.operator {
        _ if preview => Purpose::Preview,
        Operator::Stream => Purpose::Stream,
        Operator::Load | Operator::Update => Purpose::Stage,
    };
    if !preview {
        let workspace = Workspace::of(site.state.path(), &plan.journal);
        context.workspace =
            (!source.has(Traits::NO_WORKSPACE)).then(|| workspace.prepare()).transpose()?;
        context.kept = keeper::kept(&plan.journal);
    }
    let options = source.options.clone().into();
    let feed = site.modules.open(&source.module, source.placement, &options, &context, closing)?;
    let mut feed = feed.map_err(|fault| match fault.cause {
        Cause::Job => plan.text.source_mistake(&fault.message).advise(fault.advice()),
        _ => fault,
    })?;
    if !preview {
        feed.keep_for(&plan.journal)?;
    }
    Ok(feed)
}
