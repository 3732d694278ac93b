//! What the host has to know of a source before it opens one.

use std::ops::BitOr;

use crate::abi;

/// A source's options as the job gives them, before anything has checked them.
pub type RawOptions = serde_json::Map<String, serde_json::Value>;

/// A set of the `TRAIT_` constants of [`abi`], which say what each means. Join them with `|`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Traits(u64);

impl Traits {
    pub const NONE: Self = Self(0);
    pub const ENDLESS: Self = Self(abi::TRAIT_ENDLESS);
    pub const OUTSIDE_WRITER: Self = Self(abi::TRAIT_OUTSIDE_WRITER);
    pub const WRITER_CONTINUES: Self = Self(abi::TRAIT_WRITER_CONTINUES);
    pub const STANDARD_INPUT: Self = Self(abi::TRAIT_STANDARD_INPUT);
    pub const UNPROVEN_END: Self = Self(abi::TRAIT_UNPROVEN_END);
    pub const ARCHIVES: Self = Self(abi::TRAIT_ARCHIVES);
    pub const COMMIT_OPTIONAL: Self = Self(abi::TRAIT_COMMIT_OPTIONAL);
    pub const NO_WORKSPACE: Self = Self(abi::TRAIT_NO_WORKSPACE);
    pub const QUICK_LIST: Self = Self(abi::TRAIT_QUICK_LIST);
    pub const CONCURRENT: Self = Self(abi::TRAIT_CONCURRENT);
    pub const ISOLATED: Self = Self(abi::TRAIT_ISOLATED);
    pub const KEEPS_STATE: Self = Self(abi::TRAIT_KEEPS_STATE);

    /// What holds for a module that says nothing: three names of options have a meaning of their own.
    pub fn by_convention(options: &RawOptions) -> Self {
        Self::ENDLESS.when(options.get("follow").is_some_and(|it| it == true))
            | Self::WRITER_CONTINUES
                .when(options.get("on_restart").is_some_and(|it| it == "continue"))
            | Self::ARCHIVES.when(options.contains_key("archive_dir"))
    }

    /// These traits if `condition` holds, and otherwise none.
    #[must_use]
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }

    pub fn contains(self, traits: Self) -> bool {
        self.0 & traits.0 == traits.0
    }

    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    pub fn bits(self) -> u64 {
        self.0
    }
}

impl BitOr for Traits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
