//! The lines of a vocabulary file.

/// They end with LF, or with CR in a file that has no LF. The caller trims the CR of a CRLF.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(if text.contains('\n') { '\n' } else { '\r' })
}
