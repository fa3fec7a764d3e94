//! Text that a spreadsheet would run. It is saved behind an apostrophe, which loading takes off again.

/// Text that already has apostrophes gets one more, so that it too comes back as it was.
pub fn needs_guard(text: &str) -> bool {
    let bare = text.trim_start_matches('\'').trim_start();
    bare.len() > 1 && bare.starts_with(['=', '+', '-', '@']) && fast_float2::parse::<f64, _>(bare).is_err()
}

pub fn unguarded(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(text)
}
