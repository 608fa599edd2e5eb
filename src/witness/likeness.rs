//! `--like`: the charts and images of an earlier run, in place of those that the manifests would get today.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Mutex;

use serde_json::{Value, json};

use super::record::{HELM_RELEASE, KUSTOMIZATION, SOURCES, container_lists};
use crate::base::error::{Result, bail};
use crate::base::text;
use crate::clients::registry::Reference;
use crate::event::{About, Fact, FactKey, lock};
use crate::manifest::{Object, ObjectId};
use crate::report::fold::record::Record;
use crate::report::fold::summary::Summary;

pub struct Likeness {
    record: Record,
    pinned: Mutex<BTreeSet<FactKey>>,
}

impl Likeness {
    pub fn of(directory: &Path) -> Result<Self> {
        let record = Summary::skim(directory)?.record;
        if !record.facts().any(|fact| fact.about.is_pinnable()) {
            bail!("{} has no record of a chart or an image, so there is nothing to pin", directory.display());
        }
        Ok(Self { record, pinned: Mutex::default() })
    }

    /// The version that a release's chart had.
    pub fn chart(&self, release: &ObjectId) -> Option<String> {
        let fact = self.record.get(About::Chart, release, "")?;
        self.keep(fact);
        Some(fact.value.clone())
    }

    /// `namespace` is that of an object that names none.
    pub fn pin(&self, object: &mut Object, namespace: &str) {
        let mut id = object.id();
        if id.namespace.is_empty() {
            id.namespace = namespace.into();
        }
        for list in container_lists(object) {
            let containers = object.pointer_mut(&list).and_then(Value::as_array_mut).into_iter().flatten();
            containers.for_each(|container| self.pin_container(&id, container));
        }
        if !object["spec"].is_object() {
            return;
        }
        let (spec, images) = (&mut object["spec"], || self.image_rules(&id));
        match (&*id.group, &*id.kind) {
            HELM_RELEASE => {
                // From Git or an OCIRepository a chart has the version of that source.
                if spec["chart"]["spec"]["sourceRef"]["kind"] == "HelmRepository"
                    && let Some(version) = self.chart(&id)
                {
                    spec["chart"]["spec"]["version"] = version.into();
                }
                let images = Some(images()).filter(|images| !images.is_empty());
                append(spec, "postRenderers", images.map(|images| json!({"kustomize": {"images": images}})));
            }
            KUSTOMIZATION => append(spec, "images", images()),
            (SOURCES, _) => self.pin_source(&id, spec),
            _ => {}
        }
    }

    /// A line for each chart, source and image that was not pinned, and for each other difference from `now`.
    pub fn shortfall(&self, now: &Record) -> Option<String> {
        let pinned = lock(&self.pinned);
        let line = |fact: &Fact| {
            let present = now.get(fact.about, &fact.object, &fact.part);
            let is_pinned = pinned.contains(&fact.key());
            let state = match present {
                Some(present) if !present.is_like(fact) => format!("and is now {}", present.shown()),
                _ if is_pinned || !fact.about.is_pinnable() => return None,
                Some(_) => "and still is".into(),
                None => "and was not seen in this run".into(),
            };
            // What differs comes first.
            let order = present.map_or(1, |present| 2 * u8::from(present.is_like(fact)));
            Some((order, format!("{} {} was {}, {state}", fact.about, fact.subject(), fact.shown())))
        };
        let facts = self.record.facts().filter(|fact| ![About::Object, About::Unread].contains(&fact.about));
        let mut lines: Vec<_> = facts.filter_map(line).collect();
        lines.sort_by_key(|(order, _)| *order);
        let lines: Vec<_> = lines.into_iter().map(|(_, line)| line).collect();
        (!lines.is_empty())
            .then(|| format!("--like could not pin these:\n{}", text::indent(&lines.join("\n"))))
    }

    /// An image without a digest to pull gets at least its tag back.
    fn pin_container(&self, workload: &ObjectId, container: &mut Value) {
        let name = container["name"].as_str();
        let Some(fact) = name.and_then(|name| self.record.get(About::Image, workload, name)) else { return };
        let pinned = pullable(fact).inspect(|_| self.keep(fact));
        container["image"] = pinned.unwrap_or(fact.value.clone()).into();
    }

    /// For kustomize, whose rule holds for every image of a name. So a name that had two digests gets none.
    fn image_rules(&self, owner: &ObjectId) -> Vec<Value> {
        let (owner, mut by_name) = (owner.to_string(), BTreeMap::<&str, Vec<&Fact>>::new());
        for fact in self.record.facts().filter(|fact| fact.about == About::Image && fact.owner == owner) {
            by_name.entry(split(&fact.value).0).or_default().push(fact);
        }
        let rule = |(name, facts): (&str, Vec<&Fact>)| {
            let pinned = facts.iter().find_map(|fact| pullable(fact))?;
            let (written, digest) = pinned.split_once('@')?;
            let is_same = |fact: &&Fact| pullable(fact).map_or(fact.value == written, |own| own == pinned);
            facts.iter().all(is_same).then_some(())?;
            facts.iter().for_each(|fact| self.keep(fact));
            let mut rule = json!({"name": name, "digest": digest});
            split(written).1.into_iter().for_each(|tag| rule["newTag"] = tag.into());
            Some(rule)
        };
        by_name.into_iter().filter_map(rule).collect()
    }

    /// A revision is such as `1.2.3@sha256:..` or `main@sha1:..`.
    fn pin_source(&self, id: &ObjectId, spec: &mut Value) {
        let Some(fact) = self.record.get(About::Source, id, "") else { return };
        let digest = fact.value.rsplit('@').next().unwrap_or_default();
        let (field, value) = match &*id.kind {
            "OCIRepository" => ("digest", digest),
            _ => ("commit", digest.rsplit(':').next().unwrap_or_default()),
        };
        // Either comes before the reference's other fields.
        json_patch::merge(spec, &json!({"ref": {field: value}}));
        self.keep(fact);
    }

    fn keep(&self, fact: &Fact) {
        lock(&self.pinned).insert(fact.key());
    }
}

fn append(spec: &mut Value, field: &str, items: impl IntoIterator<Item = Value>) {
    let own = spec[field].as_array().cloned().unwrap_or_default();
    let all: Vec<_> = own.into_iter().chain(items).collect();
    if !all.is_empty() {
        spec[field] = all.into();
    }
}

/// An image's name as it is written, and its tag.
fn split(image: &str) -> (&str, Option<&str>) {
    let tagged = image.split('@').next().unwrap_or_default();
    let parts = tagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    parts.map_or((tagged, None), |(name, tag)| (name, Some(tag)))
}

/// The image with its digest. One that was loaded onto a node has an ID that no registry knows.
fn pullable(fact: &Fact) -> Option<String> {
    let wanted = Reference::parse(&fact.value)?;
    if wanted.digest.is_some() {
        return Some(fact.value.clone());
    }
    let [id] = &fact.running[..] else { return None };
    let running = Reference::parse(id).filter(|running| running.repository == wanted.repository)?;
    Some(format!("{}@{}", fact.value, running.digest?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const RELEASE: &str = "HelmRelease a/db";

    fn image(object: &str, value: &str, running: &[&str], owner: &str) -> Fact {
        let running = running.iter().map(ToString::to_string).collect();
        Fact { running, owner: owner.into(), ..Fact::new(About::Image, object, value).in_part("main") }
    }

    fn likeness() -> Likeness {
        let facts = [
            image("Deployment a/web", "web:3", &["docker.io/library/web@sha256:03"], ""),
            image("Deployment a/loaded", "loaded:1", &["sha256:01"], ""),
            image("Deployment a/mixed", "mixed", &["mixed@sha256:01", "mixed@sha256:02"], ""),
            image("StatefulSet a/db", "r.io:5000/db:9", &["r.io:5000/db@sha256:09"], RELEASE),
            image("Deployment a/old", "proxy:1", &["proxy@sha256:01"], RELEASE),
            image("Deployment a/new", "proxy:2", &["proxy@sha256:02"], RELEASE),
            Fact::new(About::Chart, RELEASE, "1.2.3"),
            Fact::new(About::Source, "OCIRepository a/s", "1.0@sha256:0a"),
            Fact::new(About::Source, "GitRepository a/s", "main@sha1:0b"),
        ];
        let mut record = Record::default();
        record.add(&facts, None);
        Likeness { record, pinned: Mutex::default() }
    }

    fn pinned(like: &Likeness, (group, kind): (&str, &str), name: &str, spec: Value) -> Value {
        let mut object = Object(json!({
            "apiVersion": format!("{group}/v1"), "kind": kind, "metadata": {"name": name}, "spec": spec,
        }));
        like.pin(&mut object, "a");
        object["spec"].take()
    }

    #[test]
    fn it_pins_what_can_be_pulled_and_names_the_rest() {
        let like = likeness();
        for (name, expected) in
            [("web", "web:3@sha256:03"), ("loaded", "loaded:1"), ("mixed", "mixed"), ("other", "today")]
        {
            let spec = json!({"template": {"spec": {"containers": [{"name": "main", "image": "today"}]}}});
            let spec = pinned(&like, ("apps", "Deployment"), name, spec);
            assert_eq!(spec["template"]["spec"]["containers"][0]["image"], expected);
        }
        let chart = json!({"spec": {"version": "1.x", "sourceRef": {"kind": "HelmRepository"}}});
        let release = pinned(&like, HELM_RELEASE, "db", json!({"chart": chart, "postRenderers": [{}]}));
        assert_eq!(release["chart"]["spec"]["version"], "1.2.3");
        let rule = json!({"name": "r.io:5000/db", "newTag": "9", "digest": "sha256:09"});
        assert_eq!(release["postRenderers"], json!([{}, {"kustomize": {"images": [rule]}}]));
        let source =
            |kind| pinned(&like, (SOURCES, kind), "s", json!({"ref": {"semver": "*"}}))["ref"].take();
        assert_eq!(
            [&source("OCIRepository")["digest"], &source("GitRepository")["commit"]],
            ["sha256:0a", "0b"]
        );

        let mut now = Record::default();
        let not_yet_running = image("Deployment a/web", "web:3@sha256:03", &[], "");
        now.add(&[image("Deployment a/old", "proxy:1", &["proxy@sha256:ff"], ""), not_yet_running], None);
        let shortfall = like.shortfall(&now).unwrap();
        let named: Vec<_> =
            shortfall.lines().skip(1).filter_map(|line| line.split_whitespace().nth(2)).collect();
        assert_eq!(named, ["a/old", "a/loaded", "a/mixed", "a/new"]);
        assert!(shortfall.contains("was proxy:1 @01, and is now proxy:1 @ff"), "{shortfall}");
    }
}
