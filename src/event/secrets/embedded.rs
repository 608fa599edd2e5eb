//! The credentials inside a text, and what tells them from ordinary words.

use std::ops::Range;

use serde_json::Value;

/// A line of this length is taken for a part of its secret, whatever it says.
const LONG_LINE: usize = 16;
/// A user's name of this length, with no password after it, is a token.
const SHORTEST_TOKEN: usize = 20;
/// A shorter word may well be the name of a service too.
const SHORTEST_PLAIN_WORD: usize = 12;
const LONGEST_CREDENTIAL: usize = 4096;

/// The ends of names whose value is a password, and of those whose value may also be another name.
const PASSWORD_NAMES: [&str; 6] = ["password", "passwd", "passphrase", "pass", "pwd", "pw"];
const KEY_NAMES: [&str; 6] = ["token", "secret", "key", "auth", "credential", "credentials"];

/// Where the passwords of URLs are, also those whose `/`, `?` or `#` lacks its escape.
pub fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(move |(at, separator)| {
        let start = at + separator.len();
        let rest = up_to(&text[start..], |c| c.is_whitespace() || matches!(c, '"' | '`'));
        let authority = up_to(rest, |c| matches!(c, '/' | '?' | '#'));
        let is_host = |(host, port): (&str, &str)| {
            host.starts_with('[') || port.trim_end_matches([',', ')', '\'']).parse::<u16>().is_ok()
        };
        let end = match authority.rfind('@') {
            None if !authority.split_once(':').is_none_or(is_host) => rest.find('@')?,
            end => end?,
        };
        let password = match rest[..end].split_once(':') {
            Some((_, password)) => password,
            None => Some(&rest[..end])
                .filter(|user| user.len() >= SHORTEST_TOKEN && is_random(user.as_bytes()))?,
        };
        // `docker://image:tag@sha256:..` has no password.
        let is_password = !is_placeholder(password) && !rest[end..].starts_with("@sha256:");
        is_password.then(|| start + end - password.len()..start + end)
    })
}

/// The passwords of URLs, and the values after names such as `password:` and `api_key =`.
pub fn credentials(text: &str) -> impl Iterator<Item = &str> {
    let assigned = assignments(text).filter(|(name, value)| is_credential(name, value));
    let in_urls = url_passwords(text).map(move |password| &text[password]);
    in_urls.chain(assigned.map(|(_, value)| value)).filter(|value| !is_plain_word(value))
}

/// As [`credentials`], and by the names of fields, of variables and of options.
pub fn each_credential(value: &Value, found: &mut impl FnMut(&str)) {
    let named = |name: &str, value: &Value| {
        value.as_str().filter(|value| is_credential(name, value) && !is_plain_word(value)).map(String::from)
    };
    match value {
        Value::String(text) => credentials(text).for_each(found),
        Value::Array(items) => {
            let option = |pair: &[Value]| named(pair[0].as_str()?.strip_prefix('-')?, &pair[1]);
            items.windows(2).filter_map(option).for_each(|value| found(&value));
            items.iter().for_each(|item| each_credential(item, found));
        }
        Value::Object(fields) => {
            let variable = value["name"].as_str().map(|name| (name, &value["value"]));
            let pairs = fields.iter().map(|(name, field)| (name.as_str(), field)).chain(variable);
            pairs.filter_map(|(name, field)| named(name, field)).for_each(|value| found(&value));
            fields.values().for_each(|field| each_credential(field, found));
        }
        _ => {}
    }
}

/// The lines of a secret, but for those that any file might have, such as `[DEFAULT]` or `port: 5672`.
pub fn telling_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| {
        let (name, value) = line.split_once([':', '=']).unwrap_or(("", line));
        let value = value.trim_matches([' ', '"', '\'', ',']);
        let is_unusual = |c: char| !c.is_ascii_alphabetic() && !" _-./[]{}<>#:".contains(c);
        let is_telling = line.len() >= LONG_LINE
            || is_credential(name.trim_matches([' ', '"']), value)
            || (value.len() >= super::SHORTEST_SECRET && value.contains(is_unusual) && !is_address(value));
        is_telling && !line.starts_with("-----")
    })
}

/// As Kubernetes, DNS and file systems have them.
pub fn is_name(text: &[u8]) -> bool {
    text.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.' | b'/' | b':'))
}

/// How often it changes between letters and digits, or to a capital.
pub fn alternations(text: &[u8]) -> usize {
    let alternates = |pair: &&[u8]| match (pair[0], pair[1]) {
        (b'a'..=b'z', b'A'..=b'Z') => true,
        (b'0'..=b'9', letter) | (letter, b'0'..=b'9') => letter.is_ascii_alphabetic(),
        _ => false,
    };
    text.windows(2).filter(alternates).count()
}

/// Random hex or base64 alternates at nearly every other place.
pub fn is_random(text: &[u8]) -> bool {
    alternations(text) * 5 >= text.len()
}

/// A value without quotes is given twice: up to the next space, and up to what may end it in a list.
fn assignments(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let separators = text.match_indices(':').chain(text.match_indices('='));
    separators.flat_map(move |(at, _)| {
        let name = text[..at].trim_end_matches([' ', '"', '\'']);
        let is_named = ends_in(name, &PASSWORD_NAMES) || ends_in(name, &KEY_NAMES);
        let rest = if is_named { text[at + 1..].trim_start_matches([' ', '\t']) } else { "" };
        let values = match rest.chars().next() {
            Some(quote @ ('"' | '\'')) => [up_to(&rest[1..], |c| c == quote), ""],
            _ => [up_to(rest, char::is_whitespace), up_to(rest, |c| c.is_whitespace() || ",;&}".contains(c))],
        };
        values.map(|value| (name, value))
    })
}

fn is_credential(name: &str, value: &str) -> bool {
    !is_placeholder(value)
        && !value.starts_with('/')
        && (ends_in(name, &PASSWORD_NAMES) || (ends_in(name, &KEY_NAMES) && is_random(value.as_bytes())))
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| {
        name.as_bytes()[name.len().saturating_sub(ending.len())..].eq_ignore_ascii_case(ending.as_bytes())
    })
}

/// Nothing, or what a shell or a template would fill in.
fn is_placeholder(value: &str) -> bool {
    let is_variable = |name: &str| name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    value.is_empty()
        || ["${", "$(", "{{"].iter().any(|opening| value.starts_with(opening))
        || [('{', '}'), ('<', '>')]
            .iter()
            .any(|(open, close)| value.starts_with(*open) && value.ends_with(*close))
        || value.strip_prefix('$').is_some_and(is_variable)
}

fn is_plain_word(value: &str) -> bool {
    value.len() < SHORTEST_PLAIN_WORD && value.bytes().all(|byte| byte.is_ascii_lowercase())
}

fn is_address(value: &str) -> bool {
    value.parse::<std::net::IpAddr>().is_ok()
}

fn up_to(text: &str, is_end: impl Fn(char) -> bool) -> &str {
    let text = &text[..text.floor_char_boundary(LONGEST_CREDENTIAL)];
    text.split(is_end).next().unwrap_or_default()
}
