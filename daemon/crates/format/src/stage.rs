//! Where in a part reading is, and how that part's records are cut.

use super::delimited::{Dialect, Layout};
use super::opening::Opening;
use super::{Format, Heading, Part};
use serde::{Deserialize, Serialize};

/// Cursors store it, so a variant is never renamed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    BetweenParts,
    Opening(Opening),
    /// Delimited text.
    Reading(Layout),
    /// The module yields rows, which the host has written as text.
    Rows(Part),
    JsonLines(Part),
    Fixed {
        part: Part,
        /// Empty if there is none.
        header: String,
    },
}

impl Stage {
    pub fn name(&self) -> &str {
        match self {
            Self::Opening(opening) => &opening.name,
            _ => self.part().map_or("", |part| &part.name),
        }
    }

    pub fn part(&self) -> Option<&Part> {
        match self {
            Self::Reading(layout) => Some(&layout.part),
            Self::Rows(part) | Self::JsonLines(part) | Self::Fixed { part, .. } => Some(part),
            Self::BetweenParts | Self::Opening(_) => None,
        }
    }

    pub fn dialect(&self, format: &Format) -> Dialect {
        Dialect::new(format, self.part().map_or(",", |part| &part.delimiter))
    }

    pub fn heading(&self, format: &Format) -> Option<Heading> {
        let part = self.part()?;
        Some(match self {
            Self::Reading(layout) => {
                Heading::new(format, part, &layout.header, layout.unnamed.clone())
            }
            Self::Fixed { header, .. } => Heading::new(format, part, header.as_bytes(), Vec::new()),
            Self::Rows(_) if format.header => {
                let names: Vec<_> = part.fields.iter().map(|name| Some(name.as_str())).collect();
                let header = super::write_record(format, ",", &names);
                Heading::new(format, part, header.as_bytes(), Vec::new())
            }
            _ => Heading::new(format, part, &[], Vec::new()),
        })
    }
}
