//! Refusing a job that asks of a view what it cannot do.

use crate::Writing;
use crate::rules::Layout;
use longshore_job::Plan;
use longshore_model::fault::Result;
use longshore_model::text::keyword;

pub(super) fn admit(layout: &Layout, plan: &Plan) -> Result<()> {
    for (index, rule) in layout.rules.iter().enumerate() {
        let name = &layout.targets[rule.target].name;
        let Some(view) = &layout.targets[rule.target].view else { continue };
        if plan.guard {
            let why =
                format!("{name} is a view, and no guard on it would stop writes to its tables");
            let advice = "Remove `guard`, or load the table under the view.";
            return Err(plan.text.mistake("guard", why).advise(advice));
        }
        let statements = [
            ("INSERT", &view.insert, rule.mode.inserts()),
            ("UPDATE", &view.update, !rule.set.is_empty() || rule.periods.is_some()),
            ("DELETE", &view.delete, rule.deletes()),
        ];
        for (verb, writing, is_needed) in statements {
            if let (Writing::Refused(why), true) = (writing, is_needed) {
                let mode = keyword(plan.rules[index].mode);
                let why =
                    format!("{mode} needs {verb}, which the view {name} does not take: {why}");
                return Err(plan.text.mistake(&format!("apply.{index}.table"), why).advise(format!(
                    "Give the view an INSTEAD OF {verb} trigger, or name the table that holds its rows."
                )));
            }
        }
    }
    Ok(())
}
