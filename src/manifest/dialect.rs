//! Where kubectl's parser reads what YAML 1.2 does not, the text is mended to say the same in YAML 1.2.

use std::ops::Range;

use granit_parser::{ErrorKind, Event, ScalarStyle, ScanError, Span};

pub struct Mend {
    range: Range<usize>,
    replacement: String,
}

/// Cuts a stream before each document, as kubectl does, so that a mend costs only its own document.
pub fn parts(text: &str) -> Vec<&str> {
    let (mut parts, mut start, mut offset, mut follows_directive) = (Vec::new(), 0, 0, false);
    for line in text.split_inclusive('\n') {
        let rest = line.strip_prefix("---").filter(|_| !follows_directive);
        if let Some(rest) =
            rest.filter(|rest| rest.chars().next().is_none_or(|next| " \t\r\n#".contains(next)))
        {
            parts.push(&text[start..offset]);
            // `---# note` is a separator too, and what is left of it a comment.
            start = if rest.starts_with('#') { offset + "---".len() } else { offset };
        }
        let is_blank = matches!(line.trim_start().chars().next(), None | Some('#'));
        follows_directive = line.starts_with('%') || (follows_directive && is_blank);
        offset += line.len();
    }
    parts.push(&text[start..]);
    parts
}

impl Mend {
    pub fn of_error(text: &str, error: &ScanError) -> Option<Self> {
        let at = text.char_indices().nth(error.marker().index())?.0;
        let rest = &text[at..];
        let replace =
            |range: Range<usize>, replacement: &str| Some(Self { range, replacement: replacement.into() });
        match error.kind() {
            // [apply, -f, -]
            ErrorKind::PlainScalarStartsWithDashFlowIndicator if rest.starts_with('-') => {
                replace(at..at + 1, "'-'")
            }
            // "x"# note
            ErrorKind::CommentNotSeparated if rest.starts_with('#') => replace(at..at, " "),
            // "it\'s"
            ErrorKind::UnknownQuotedScalarEscape => {
                let mut characters = rest.char_indices();
                loop {
                    let (offset, _) = characters.find(|(_, character)| *character == '\\')?;
                    if characters.next()?.1 == '\'' {
                        return replace(at + offset..at + offset + 1, "");
                    }
                }
            }
            // *name: value
            ErrorKind::UnknownAnchor | ErrorKind::SimpleKeyExpected => {
                let name = rest.strip_prefix('*')?.split_whitespace().next()?.strip_suffix(':')?;
                let colon = at + 1 + name.len();
                replace(colon..colon, " ").filter(|_| !name.is_empty() && rest[1..].starts_with(name))
            }
            _ => None,
        }
    }

    /// `[a, b:]` ends in the text `b:`, and not in a map.
    pub fn of_event(text: &str, event: &Event, span: &Span) -> Option<Self> {
        let Some((plain, ScalarStyle::Plain)) = event.scalar() else { return None };
        let (start, end) = (span.start.byte_offset()?, span.end.byte_offset()?);
        let is_cut = text.get(end..)?.strip_prefix(':')?.starts_with([',', ']', '}']);
        let quoted = || format!("'{}:'", plain.replace('\'', "''"));
        (is_cut && start < end).then(|| Self { range: start..end + 1, replacement: quoted() })
    }

    pub fn applied_to(&self, text: &str) -> String {
        [&text[..self.range.start], self.replacement.as_str(), &text[self.range.end..]].concat()
    }
}
