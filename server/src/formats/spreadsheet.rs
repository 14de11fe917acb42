//! What a CSV file needs to open as text in a spreadsheet.

use std::borrow::Cow;

/// Without it, Excel reads UTF-8 as a local code page.
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Leading apostrophes are passed over, so that [`text`] can tell them from the guard.
fn is_formula(text: &str) -> bool {
    let rest = text.trim_start_matches('\'');
    rest.starts_with(['\t', '\r'])
        || rest.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

/// An apostrophe keeps a text from running as a formula.
pub fn cell(text: &str) -> Cow<'_, str> {
    if is_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// Undoes [`cell`].
pub fn text(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(cell)
}
