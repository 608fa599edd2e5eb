//! One wait's picture of the objects it follows, kept current by feeds.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::feed::{Feed, FeedKey, Update};
use super::request::ApiError;
use super::{Cluster, Subject};
use crate::manifest::Object;

type Objects = BTreeMap<(String, String), Arc<Object>>;

pub enum Sight {
    NotListedYet,
    Unserved,
    Current,
    Blind(ApiError),
}

pub struct Mirror {
    pub sight: Sight,
    present: Objects,
    /// The last state of what was deleted while the wait looked on.
    departed: Objects,
    _feed: Arc<Feed>,
}

pub struct View {
    cluster: Cluster,
    mirrors: HashMap<FeedKey, Mirror>,
    sender: UnboundedSender<(FeedKey, Update)>,
    updates: UnboundedReceiver<(FeedKey, Update)>,
}

impl View {
    pub fn new(cluster: &Cluster) -> Self {
        let (sender, updates) = unbounded_channel();
        Self { cluster: cluster.clone(), mirrors: HashMap::new(), sender, updates }
    }

    /// Starts to follow `key` unless this view does so already.
    pub fn mirror(&mut self, key: &FeedKey) -> &Mirror {
        if !self.mirrors.contains_key(key) {
            let _feed = self.cluster.subscribe(key, self.sender.clone());
            let (present, departed) = Default::default();
            self.mirrors.insert(key.clone(), Mirror { sight: Sight::NotListedYet, present, departed, _feed });
        }
        &self.mirrors[key]
    }

    pub fn follows(&self, key: &FeedKey) -> bool {
        self.mirrors.contains_key(key)
    }

    /// Waits for news, then takes in all that have come.
    pub async fn advance(&mut self) {
        let mut next = self.updates.recv().await;
        while let Some((key, update)) = next {
            self.mirrors.entry(key).and_modify(|mirror| mirror.take_in(update));
            next = self.updates.try_recv().ok();
        }
    }
}

impl Mirror {
    pub fn present(&self, subject: &Subject, default_namespace: &str) -> Vec<Arc<Object>> {
        matching(&self.present, subject, default_namespace)
    }

    pub fn departed(&self, subject: &Subject, default_namespace: &str) -> Vec<Arc<Object>> {
        matching(&self.departed, subject, default_namespace)
    }

    fn take_in(&mut self, update: Update) {
        match update {
            Update::Listed(objects) => self.replace(objects, Sight::Current),
            Update::Unserved => self.replace(Vec::new(), Sight::Unserved),
            Update::Changed(object) => self.insert(object),
            Update::Deleted(object) => {
                self.present.remove(&key(&object));
                self.departed.insert(key(&object), object);
            }
            Update::Trouble(error) => self.sight = Sight::Blind(error),
        }
    }

    fn replace(&mut self, objects: Vec<Arc<Object>>, sight: Sight) {
        self.departed.append(&mut self.present);
        objects.into_iter().for_each(|object| self.insert(object));
        self.sight = sight;
    }

    fn insert(&mut self, object: Arc<Object>) {
        self.departed.remove(&key(&object));
        self.present.insert(key(&object), object);
    }
}

/// By name first, so that a subject with a name costs a look-up and not a scan.
fn key(object: &Object) -> (String, String) {
    (object.name().into(), object.namespace().into())
}

fn matching(objects: &Objects, subject: &Subject, default_namespace: &str) -> Vec<Arc<Object>> {
    objects
        .range((subject.name.clone().unwrap_or_default(), String::new())..)
        .take_while(|((name, _), _)| subject.name.as_ref().is_none_or(|wanted| wanted == name))
        .filter(|(_, object)| subject.matches(object, default_namespace))
        .map(|(_, object)| object.clone())
        .collect()
}
