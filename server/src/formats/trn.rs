//! sclite's trn format: `the words (id)` on each line.

/// The id and the words.
pub fn parse(line: &str) -> Option<(&str, &str)> {
    let (words, id) = line.trim_end().strip_suffix(')')?.rsplit_once('(')?;
    Some((id.trim(), words.trim()))
}

pub fn is_comment(line: &str) -> bool {
    line.starts_with(";;")
}

/// An id starts with its speaker.
pub fn speaker(id: &str) -> &str {
    id.split(['-', '_']).next().unwrap_or(id)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_last_brackets_hold_the_id() {
        assert_eq!(super::parse("well (um) yes (a-1)\r\n"), Some(("a-1", "well (um) yes")));
        assert_eq!(super::parse("(empty)"), Some(("empty", "")));
        assert_eq!(super::parse("no id"), None);
    }
}
