//! What only MySQL and MariaDB have, as targets.

mod logon;
