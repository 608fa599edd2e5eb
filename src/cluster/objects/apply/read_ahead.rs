//! An apply compares each object with what it was before. For many of one kind, a list replaces the single reads.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use crate::cluster::Cluster;
use crate::cluster::objects::access::{items_of, received};
use crate::cluster::transport::api_error::ApiResult;
use crate::cluster::transport::request::Request;
use crate::manifest::{Object, ObjectId};

const FEWEST: usize = 32;
/// A list holds at most this many objects for each that is wanted, however many more the namespace has.
const SURPLUS: usize = 2;

/// By the id in the manifest: the live object, or `None` if it does not exist. Of others nothing is known.
pub type Known = HashMap<ObjectId, Option<Object>>;

impl Cluster {
    pub(super) async fn read_ahead(&self, objects: &[(usize, Object)], namespace: &str) -> Known {
        let mut groups = BTreeMap::<_, Vec<&Object>>::new();
        // A list of CRDs can take hundreds of megabytes.
        for (_, object) in objects.iter().filter(|(_, object)| object.kind() != "CustomResourceDefinition") {
            groups.entry((object.api_version(), object.kind(), object.namespace())).or_default().push(object);
        }
        let mut known = Known::new();
        for group in groups.values().filter(|group| group.len() >= FEWEST) {
            // An account that may not list is left with the single reads.
            known.extend(self.read_group(group, namespace).await.unwrap_or_default());
        }
        known
    }

    async fn read_group(&self, group: &[&Object], default_namespace: &str) -> ApiResult<Known> {
        let Some(resource) = self.resolve_version(group[0].api_version(), group[0].kind()).await? else {
            return Ok(Known::new());
        };
        let named = Some(group[0].namespace()).filter(|namespace| !namespace.is_empty());
        let path = resource.collection(named.or(Some(default_namespace)))?;
        let mut page = self.fetch(&Request::get(path).query("limit", group.len() * SURPLUS)).await?;
        let by_name = |item: Value| (item["metadata"]["name"].as_str().unwrap_or_default().to_string(), item);
        let mut listed: HashMap<_, _> = items_of(&mut page, &resource).map(by_name).collect();
        let is_whole = page.text("/metadata/continue").is_empty();
        let found = group.iter().map(|object| (object.id(), listed.remove(object.name()).map(received)));
        Ok(found.filter(|(_, live)| live.is_some() || is_whole).collect())
    }
}
