//! Small pieces of reading and wording that every layer shares.

use std::path::Path;
use std::time::Duration;

use super::error::{Context, Error, Result, bail};

/// The largest manifest, script or other text file that is read.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

pub fn read_file(path: &Path) -> Result<String> {
    let file = std::fs::File::open(path).context(path.display())?;
    read(file).map_err(|error| error.within(path.display()))
}

pub fn read(source: impl std::io::Read) -> Result<String> {
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut source.take(MAX_FILE_BYTES + 1), &mut bytes).context("cannot read")?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        bail!("larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, encoding, true) => bail!("not valid {} text: save it as UTF-8", encoding.name()),
    }
}

/// Reads `90s`, `1h30m`, or a bare number of seconds as the replaced scripts took it.
pub fn parse_duration(text: &str) -> Result<Duration> {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
    let text = text.trim();
    let unit = if text.parse::<f64>().is_ok() { "s" } else { "" };
    // Lower case, or `5M` would be five months.
    match humantime::parse_duration(&format!("{}{unit}", text.to_lowercase())) {
        Ok(duration) if duration <= YEAR => Ok(duration),
        Ok(_) => bail!("{text:?} is longer than the limit of a year"),
        Err(_) => Err(Error::harness(format!("{text:?} is not a duration such as 300, 90s or 10m"))),
    }
}

/// `250ms`, `7.1s`, `2m05s`, `1h02m`.
pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0 if duration.is_zero() => "0s".into(),
        0 => format!("{}ms", duration.as_millis()),
        1..60 => format!("{:.1}s", duration.as_secs_f64()).replace(".0s", "s"),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60).replace("00s", ""),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60).replace("00m", ""),
    }
}

pub fn millis(millis: u64) -> String {
    duration(Duration::from_millis(millis))
}

pub fn is_dns_label(name: &str) -> bool {
    name.len() <= 63 && is_dns_word(name)
}

pub fn is_dns_word(word: &str) -> bool {
    let is_allowed = |letter| matches!(letter, 'a'..='z' | '0'..='9' | '-');
    !word.is_empty() && word.trim_matches('-') == word && word.chars().all(is_allowed)
}

/// What may stand in the name of an object, or in a label. `what` is such as `a project`.
pub fn require_label(name: &str, what: &str) -> Result<()> {
    if !is_dns_label(name) {
        bail!("{name:?} cannot name {what}: use up to 63 lower-case letters, digits and hyphens");
    }
    Ok(())
}

/// `1 pod`, `2 pods`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn indent(text: &str) -> String {
    text.lines().map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n")
}

/// Indented entries, cut off where more would only bury the first.
pub fn listing(mut entries: Vec<String>) -> String {
    const MOST: usize = 30;
    if entries.len() > MOST {
        let more = entries.split_off(MOST).len();
        entries.push(format!("and {more} more"));
    }
    indent(&entries.join("\n"))
}

/// Text from a cluster or a script must not move the cursor, change colours, reorder what follows it,
/// or give a command to the CI runner that reads it.
pub fn printable(text: &str) -> String {
    let is_obeyed = |c: char| (c.is_control() && !matches!(c, '\n' | '\t')) || is_bidirectional_control(c);
    let text = text.replace("\r\n", "\n").replace(is_obeyed, "\u{fffd}");
    let text = text.replace("##[", "##\\[").replace("##vso[", "##vso\\[");
    text.split_inclusive('\n').flat_map(without_workflow_command).collect()
}

pub fn is_bidirectional_control(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A runner skips what is invisible before `::`. No command begins with a digit, as `::1` does.
fn without_workflow_command(line: &str) -> [&str; 3] {
    let visible = line.trim_start_matches(|c: char| !c.is_ascii_graphic() && !c.is_alphanumeric());
    let is_command = visible.strip_prefix("::").is_some_and(|name| !name.starts_with(char::is_numeric));
    [&line[..line.len() - visible.len()], if is_command { "\\" } else { "" }, visible]
}

/// Columns padded to their widest cell, up to a width past which one long cell would push all others out.
pub fn table<const COLUMNS: usize>(rows: &[[String; COLUMNS]]) -> String {
    const WIDEST: usize = 44;
    let width = |column: usize| {
        rows.iter().map(|row| row[column].chars().count()).filter(|width| *width <= WIDEST).max()
    };
    let line = |row: &[String; COLUMNS]| {
        let cells =
            row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column).unwrap_or(0)));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_string()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn shell_word(word: &str) -> String {
    let quote = |part| shlex::try_quote(part).expect("an argument holds no NUL");
    // shlex quotes every `=`, which is special only in a command's first word.
    match word.split_once('=') {
        Some((name, value)) => format!("{}={}", quote(name), quote(value)),
        None => quote(word).into(),
    }
}

pub fn shell_line(words: &[String]) -> String {
    words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")
}

/// Whether `name` stands in `text` by itself, or as a part of a name with hyphens.
pub fn mentions(text: &str, name: &str) -> bool {
    let is_alone = |(at, _)| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + name.len()..].starts_with(char::is_alphanumeric)
    };
    !name.is_empty() && text.match_indices(name).any(is_alone)
}

pub fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// `; did you mean "x"?` where one of `known` is close to `typed`, else nothing.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let likeness = |name: &str| strsim::jaro_winkler(&typed.to_lowercase(), &name.to_lowercase());
    known
        .into_iter()
        .map(|name| (likeness(name), name))
        .filter(|(likeness, _)| *likeness > 0.85)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or_else(String::new, |(_, name)| format!("; did you mean {name:?}?"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_as_people_type_them() {
        for (typed, seconds) in [("300", 300), (" 90s ", 90), ("1h30m", 5400), ("5M", 300), ("1.5m", 90)] {
            assert_eq!(parse_duration(typed), Ok(Duration::from_secs(seconds)), "{typed}");
        }
        for typed in ["abc", "", "-5", "99999999999999"] {
            assert!(parse_duration(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn durations_are_printed_short() {
        let printed = [0, 250, 7_140, 30_000, 125_000, 600_000, 3_720_000].map(millis);
        assert_eq!(printed, ["0s", "250ms", "7.1s", "30s", "2m05s", "10m", "1h02m"]);
    }

    #[test]
    fn a_byte_order_mark_is_not_content_and_broken_text_is_refused() {
        assert_eq!(read(&b"\xef\xbb\xbfa"[..]).unwrap(), "a");
        assert_eq!(read(&b"\xff\xfea\0"[..]).unwrap(), "a");
        assert!(read(&b"caf\xe9"[..]).unwrap_err().message.contains("UTF-8"));
    }

    #[test]
    fn printable_text_commands_neither_a_terminal_nor_a_runner() {
        for (text, shown) in [
            ("::error::a\r\n \t::add-mask::b", "\\::error::a\n \t\\::add-mask::b"),
            ("\u{a0}\u{200b}::stop-commands::x", "\u{a0}\u{200b}\\::stop-commands::x"),
            ("a ###[error]b ##vso[task.complete]", "a ###\\[error]b ##vso\\[task.complete]"),
            ("a\rb\x1b[2J\u{202e}c\u{2066}", "a\u{fffd}b\u{fffd}[2J\u{fffd}c\u{fffd}"),
            ("::1 localhost\nlab::up() שלום\n", "::1 localhost\nlab::up() שלום\n"),
        ] {
            assert_eq!([printable(text), printable(shown)], [shown, shown]);
        }
    }

    #[test]
    fn an_endless_input_is_refused_at_the_limit() {
        assert!(read(std::io::repeat(b' ')).unwrap_err().message.contains("64 MiB"));
    }
}
