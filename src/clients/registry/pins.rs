//! Pure: the charts and images that a set of objects will make a cluster fetch.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::range::parse_version;
use super::reference::Reference;
use crate::manifest::Object;

static INPUT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<<\s*inputs\.(\w+)\s*(?:\|\s*quote\s*)?>>").unwrap());

#[derive(Clone, Debug, PartialEq)]
pub enum Pin {
    Image(String),
    /// A chart in a repository that has an `index.yaml`.
    Indexed {
        url: String,
        chart: String,
        range: String,
    },
    Artifact(Artifact),
    /// Its source is not among the objects, though the cluster may have it.
    Unsourced(String),
}

/// A chart, or other content, in an OCI registry.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Artifact {
    /// With its tag or digest, unless a range chooses the tag.
    pub name: String,
    pub range: Option<String>,
    /// A pattern that the tags of the range must match.
    pub filter: String,
    pub is_plain_http: bool,
}

pub struct Use {
    pub user: Object,
    pub pin: Pin,
    /// The cluster has credentials for it, and so may see what the public does not.
    pub is_private: bool,
}

impl std::fmt::Display for Pin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let text = match self {
            Self::Image(name) | Self::Unsourced(name) => name.clone(),
            Self::Indexed { url, chart, range } => format!("{url}/{chart} {range}"),
            Self::Artifact(Artifact { name, range, .. }) => {
                format!("oci://{name} {}", range.as_deref().unwrap_or_default())
            }
        };
        f.write_str(text.trim_end())
    }
}

/// A suspended object fetches nothing.
pub fn uses(objects: &[Object]) -> Vec<Use> {
    let objects: Vec<Object> = objects.iter().flat_map(expanded).collect();
    let mut uses = Vec::new();
    for user in objects.iter().filter(|object| !object.flag("/spec/suspend")) {
        let mut names = Vec::new();
        if user.is("kustomize.toolkit.fluxcd.io", "Kustomization") {
            names.extend(user.items("/spec/images").iter().filter_map(overridden_image));
        } else if user.kind() != "CustomResourceDefinition" {
            images(&user["spec"], user.kind() != "HelmRelease", &mut names);
        }
        names.sort();
        names.dedup();
        let is_private = user["spec"].to_string().contains("\"imagePullSecrets\":");
        let images = names.into_iter().map(|name| (Pin::Image(name), is_private));
        let pins = source_pin(user, &objects).into_iter().chain(images);
        uses.extend(pins.map(|(pin, is_private)| Use { user: user.clone(), pin, is_private }));
    }
    uses
}

/// A ResourceSet stands for its resources, where their templates do no more than name an input.
fn expanded(object: &Object) -> Vec<Object> {
    if !object.is("fluxcd.controlplane.io", "ResourceSet") {
        return vec![object.clone()];
    }
    let filled = |resource: &Value, input: &Value| {
        let text = resource.to_string();
        let text = INPUT.replace_all(&text, |found: &Captures| match input[&found[1]].as_str() {
            Some(value) if !value.contains(['"', '\\']) => value.to_owned(),
            _ => found[0].to_owned(),
        });
        serde_json::from_str(&text).ok().filter(|_| !text.contains("<<")).map(Object)
    };
    let inputs = Some(object.items("/spec/inputs")).filter(|inputs| !inputs.is_empty());
    let resources = object.items("/spec/resources");
    (inputs.unwrap_or(&[Value::Null]).iter())
        .flat_map(|input| resources.iter().filter_map(|resource| filled(resource, input)))
        .collect()
}

fn source_pin(user: &Object, objects: &[Object]) -> Option<(Pin, bool)> {
    let places = ["/spec/chart/spec/sourceRef", "/spec/chartRef", "/spec/sourceRef"];
    let named = places.into_iter().find_map(|place| user.pointer(place))?;
    let (kind, name) = (named["kind"].as_str()?, named["name"].as_str()?);
    if !user.group().ends_with(".toolkit.fluxcd.io") || !["HelmRepository", "OCIRepository"].contains(&kind) {
        return None;
    }
    let namespace = named["namespace"].as_str().unwrap_or(user.namespace());
    let is_named = |it: &&Object| (it.kind(), it.namespace(), it.name()) == (kind, namespace, name);
    let Some(source) = objects.iter().find(is_named) else {
        return Some((Pin::Unsourced(format!("{kind} {namespace}/{name}")), false));
    };
    let url = source.text("/spec/url").trim_end_matches('/');
    let artifact = |suffix: String, range: Option<&str>, filter: &str| {
        Pin::Artifact(Artifact {
            name: format!("{}{suffix}", url.trim_start_matches("oci://")),
            range: range.map(String::from),
            filter: filter.into(),
            is_plain_http: source.flag("/spec/insecure"),
        })
    };
    let pin = if kind == "OCIRepository" {
        let field = |name: &str| source["spec"]["ref"][name].as_str().filter(|text| !text.is_empty());
        match (field("digest"), field("semver")) {
            (Some(digest), _) => artifact(format!("@{digest}"), None, ""),
            (_, Some(range)) => artifact(String::new(), Some(range), field("semverFilter").unwrap_or("")),
            _ => artifact(format!(":{}", field("tag").unwrap_or("latest")), None, ""),
        }
    } else {
        let spec = user.pointer("/spec/chart/spec").unwrap_or(&user["spec"]);
        let (chart, range) = (spec["chart"].as_str()?, spec["version"].as_str().unwrap_or_default());
        if source.text("/spec/type") != "oci" {
            Pin::Indexed { url: url.into(), chart: chart.into(), range: range.into() }
        } else if parse_version(range).is_some() {
            artifact(format!("/{chart}:{}", range.replace('+', "_")), None, "")
        } else {
            // Helm leaves a tag such as `v1.0.0` out of its list.
            artifact(format!("/{chart}"), Some(range), r"^\d")
        }
    };
    let has_account = ["secretRef", "certSecretRef", "serviceAccountName"].map(|key| &source["spec"][key]);
    let has_provider = !["", "generic"].contains(&source.text("/spec/provider"));
    Some((pin, has_provider || has_account.iter().any(|field| !field.is_null())))
}

fn overridden_image(rule: &Value) -> Option<String> {
    pinned(rule["newName"].as_str().or(rule["name"].as_str())?, &rule["newTag"], &rule["digest"])
}

fn pinned(name: &str, tag: &Value, digest: &Value) -> Option<String> {
    let suffix = |mark: char, part: &Value| {
        part.as_str().filter(|part| !part.is_empty()).map(|part| format!("{mark}{part}")).unwrap_or_default()
    };
    let text = format!("{name}{}{}", suffix(':', tag), suffix('@', digest));
    let name = Reference::parse(&text)?;
    ((name.tag.is_some() || name.digest.is_some()) && name.host != "localhost").then_some(text)
}

/// Each `image` that has a tag or a digest. Unless a name is known to be whole, it must have its
/// registry: a chart may put one in front.
fn images(value: &Value, is_whole: bool, found: &mut Vec<String>) {
    let image = &value["image"];
    let has_host = |name: &&str| name.split_once('/').is_some_and(|(first, _)| first.contains('.'));
    let name = image.as_str().filter(|_| is_whole);
    let name = name.or(image.as_str().or(image["repository"].as_str()).filter(has_host));
    if value["imagePullPolicy"] != "Never" && image["pullPolicy"] != "Never" {
        found.extend(name.and_then(|name| pinned(name, &image["tag"], &image["digest"])));
    }
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(value.as_array().into_iter().flatten()).for_each(|below| images(below, is_whole, found));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pins(yaml: &str) -> Vec<String> {
        let objects = crate::manifest::parse(yaml, "test").unwrap();
        uses(&objects).iter().map(|found| found.pin.to_string()).collect()
    }

    #[test]
    fn only_images_that_are_pinned_and_pulled_count() {
        let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{image: 'a:1'}, \
                   {image: a.io/untagged}, {image: 'b:1', imagePullPolicy: Never}, {image: 'localhost/c:1'}]}}";
        assert_eq!(pins(pod), ["a:1"]);
    }

    #[test]
    fn a_charts_image_counts_only_with_its_registry_and_not_while_suspended() {
        let release = "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: a}, spec: {\
                       suspend: false, values: {image: {repository: a/b, tag: '1'}, \
                       proxy: {image: {repository: a.io/b, tag: '2'}}, init: {image: 'c:3'}}}}";
        assert_eq!(pins(release), ["a.io/b:2"]);
        assert_eq!(pins(&release.replace("false", "true")), [""; 0]);
    }
}
