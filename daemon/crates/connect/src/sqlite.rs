//! Keeping SQL inside one SQLite file.

use rusqlite::hooks::{AuthAction, AuthContext, Authorization};

/// An authorizer that refuses every statement which could name another file or folder.
pub fn opens_no_file(context: AuthContext) -> Authorization {
    match context.action {
        AuthAction::Attach { .. } | AuthAction::Unknown { .. } => Authorization::Deny,
        AuthAction::Pragma { pragma_name, .. }
            if pragma_name.to_ascii_lowercase().ends_with("_store_directory") =>
        {
            Authorization::Deny
        }
        _ => Authorization::Allow,
    }
}
