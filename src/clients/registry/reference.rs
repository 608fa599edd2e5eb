//! The name of an image or of another artifact in a registry.

use std::sync::LazyLock;

use regex::Regex;

/// What this lets through is safe in a URL as it is.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let host = r"(?:localhost|[\w-]+(?:\.[\w-]+)+)(?::\d+)?|(?:[\w-]+|\[[0-9a-f:]+\]):\d+";
    let (word, tag) = (r"[a-z0-9]+(?:[._-]+[a-z0-9]+)*", r"\w[\w.-]{0,127}");
    let pattern = format!(r"^(?-u:(?:({host})/)?({word}(?:/{word})*)(?::({tag}))?(?:@(\w+:[0-9a-f]+))?)$");
    Regex::new(&pattern).unwrap()
});

#[derive(Debug, PartialEq)]
pub struct Reference {
    pub host: String,
    pub repository: String,
    pub tag: Option<String>,
    pub digest: Option<String>,
}

impl Reference {
    pub fn parse(text: &str) -> Option<Self> {
        let found = NAME.captures(text)?;
        let part = |group| found.get(group).map(|part| part.as_str().to_owned());
        let host = part(1).filter(|host| host != "index.docker.io").unwrap_or("docker.io".into());
        let library = if host == "docker.io" && !found[2].contains('/') { "library/" } else { "" };
        Some(Self { host, repository: format!("{library}{}", &found[2]), tag: part(3), digest: part(4) })
    }

    /// What a pull asks for: a digest beats a tag.
    pub fn wanted(&self) -> &str {
        self.digest.as_deref().or(self.tag.as_deref()).unwrap_or("latest")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_as_a_container_runtime_reads_them() {
        for (text, expected) in [
            ("memcached:1.6", "docker.io library/memcached 1.6"),
            ("alpine/k8s", "docker.io alpine/k8s latest"),
            ("registry:5000/a/b:c@sha256:0f", "registry:5000 a/b sha256:0f"),
            ("127.0.0.1:80/a:1_b", "127.0.0.1:80 a 1_b"),
        ] {
            let name = Reference::parse(text).unwrap();
            assert_eq!(format!("{} {} {}", name.host, name.repository, name.wanted()), expected);
        }
    }

    #[test]
    fn nothing_in_a_name_can_change_the_url() {
        for text in ["", "a.io/../b", "a.io/b?c", "a.io/b:c#d", "user@a.io/b", "a.io/b:../c", "a.io/B"] {
            assert_eq!(Reference::parse(text), None, "{text}");
        }
    }
}
