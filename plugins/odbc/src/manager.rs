//! The driver manager, which is loaded only when a source needs it.
//!
//! `odbc-api` calls ODBC's functions by their names. They are defined here, and each passes its call
//! on. One that is missing from the list fails the link of the executable.

use std::ptr::null_mut;
use std::sync::{LazyLock, OnceLock};

use libloading::Library;
use longshore_plugin_api::{Error, Result};
use odbc_api::sys::{
    CDataType, CompletionType, ConnectionAttribute, Desc, DriverConnectOption,
    EnvironmentAttribute, HDbc, HEnv, HStmt, HWnd, Handle, HandleType, InfoType, Len, ParamType,
    Pointer, SqlDataType, SqlReturn, ULen, WChar,
};

const FILE: &str = "libodbc.so.2";

static MANAGER: LazyLock<Result<Library, String>> = LazyLock::new(|| {
    // SAFETY: this is the system's unixODBC, and it is never unloaded.
    unsafe { Library::new(FILE) }.map_err(|error| {
        std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string)
    })
});

pub fn load() -> Result<()> {
    MANAGER.as_ref().map(drop).map_err(|why| {
        Error::invalid_options(format!(
            "the odbc module cannot load the driver manager: {why}; install unixODBC, which is the \
             package libodbc2 in Debian, and the database's driver"
        ))
    })
}

/// Has this thread's calls take narrow text for UTF-8. For a driver that has only narrow functions,
/// the manager converts names and SQL to the locale's encoding, and would drop what that lacks.
pub fn use_utf8() {
    static LOCALE: LazyLock<usize> = LazyLock::new(|| {
        // SAFETY: the name ends with a NUL, and no base locale is given.
        unsafe { libc::newlocale(libc::LC_CTYPE_MASK, c"C.UTF-8".as_ptr(), null_mut()) as usize }
    });
    // SAFETY: the locale is never freed. A null one changes nothing.
    unsafe { libc::uselocale(*LOCALE as libc::locale_t) };
}

type Text = *const WChar;

macro_rules! forward {
    ($($name:ident($($argument:ident: $kind:ty),*);)*) => {$(
        /// # Safety
        ///
        /// The arguments are as ODBC specifies for the function of this name.
        #[unsafe(no_mangle)]
        pub unsafe extern "system" fn $name($($argument: $kind),*) -> SqlReturn {
            type Function = unsafe extern "system" fn($($kind),*) -> SqlReturn;
            static REAL: OnceLock<Option<Function>> = OnceLock::new();
            let real = REAL.get_or_init(|| {
                // SAFETY: the type is the one that ODBC gives this name.
                unsafe { MANAGER.as_ref().ok()?.get(stringify!($name)).ok().map(|it| *it) }
            });
            // SAFETY: the caller's promise.
            real.map_or(SqlReturn::ERROR, |real| unsafe { real($($argument),*) })
        }
    )*};
}

forward! {
    SQLAllocHandle(a: HandleType, b: Handle, c: *mut Handle);
    SQLFreeHandle(a: HandleType, b: Handle);
    SQLSetEnvAttr(a: HEnv, b: EnvironmentAttribute, c: Pointer, d: i32);
    SQLSetConnectAttrW(a: HDbc, b: ConnectionAttribute, c: Pointer, d: i32);
    SQLDriverConnectW(
        a: HDbc, b: HWnd, c: Text, d: i16, e: *mut WChar, f: i16, g: *mut i16,
        h: DriverConnectOption
    );
    SQLDisconnect(a: HDbc);
    SQLEndTran(a: HandleType, b: Handle, c: CompletionType);
    SQLGetInfoW(a: HDbc, b: InfoType, c: Pointer, d: i16, e: *mut i16);
    SQLGetDiagRecW(
        a: HandleType, b: Handle, c: i16, d: *mut WChar, e: *mut i32, f: *mut WChar, g: i16,
        h: *mut i16
    );
    SQLPrepareW(a: HStmt, b: Text, c: i32);
    SQLExecDirect(a: HStmt, b: *const u8, c: i32);
    SQLExecDirectW(a: HStmt, b: Text, c: i32);
    SQLBindParameter(
        a: HStmt, b: u16, c: ParamType, d: CDataType, e: SqlDataType, f: ULen, g: i16, h: Pointer,
        i: Len, j: *mut Len
    );
    SQLNumResultCols(a: HStmt, b: *mut i16);
    SQLColAttributeW(a: HStmt, b: u16, c: Desc, d: Pointer, e: i16, f: *mut i16, g: *mut Len);
    SQLFetch(a: HStmt);
    SQLGetData(a: HStmt, b: u16, c: CDataType, d: Pointer, e: Len, f: *mut Len);
    SQLCloseCursor(a: HStmt);
    SQLTablesW(a: HStmt, b: Text, c: i16, d: Text, e: i16, f: Text, g: i16, h: Text, i: i16);
    SQLColumnsW(a: HStmt, b: Text, c: i16, d: Text, e: i16, f: Text, g: i16, h: Text, i: i16);
    SQLPrimaryKeysW(a: HStmt, b: Text, c: i16, d: Text, e: i16, f: Text, g: i16);
    SQLStatisticsW(a: HStmt, b: Text, c: i16, d: Text, e: i16, f: Text, g: i16, h: u16, i: u16);
    SQLForeignKeysW(
        a: HStmt, b: Text, c: i16, d: Text, e: i16, f: Text, g: i16, h: Text, i: i16, j: Text,
        k: i16, l: Text, m: i16
    );
}
