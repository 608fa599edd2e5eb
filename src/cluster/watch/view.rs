//! One wait's picture of the objects it follows, kept current by feeds.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::feed::{Feed, FeedKey, Update};
use crate::cluster::transport::api_error::ApiError;
use crate::cluster::{Cluster, Subject};
use crate::manifest::Object;

type Objects = BTreeMap<(String, String), Arc<Object>>;

#[derive(Clone)]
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
    feed: Arc<Feed>,
}

pub struct View {
    cluster: Cluster,
    mirrors: HashMap<FeedKey, Mirror>,
    sender: UnboundedSender<(FeedKey, Update)>,
    updates: UnboundedReceiver<(FeedKey, Update)>,
    pub is_last_look: bool,
}

impl View {
    pub fn new(cluster: &Cluster) -> Self {
        let (sender, updates) = unbounded_channel();
        Self { cluster: cluster.clone(), mirrors: HashMap::new(), sender, updates, is_last_look: false }
    }

    /// Starts to follow `key` unless this view does so already.
    pub fn mirror(&mut self, key: &FeedKey) -> &Mirror {
        if !self.mirrors.contains_key(key) {
            let feed = match self.is_last_look {
                true => self.cluster.look_once(key, self.sender.clone()),
                false => self.cluster.subscribe(key, self.sender.clone()),
            };
            let (present, departed) = Default::default();
            self.mirrors.insert(key.clone(), Mirror { sight: Sight::NotListedYet, present, departed, feed });
        }
        &self.mirrors[key]
    }

    pub fn follows(&self, key: &FeedKey) -> bool {
        self.mirrors.contains_key(key)
    }

    /// Waits for news, then takes in all that have come.
    pub async fn advance(&mut self) {
        let first = self.updates.recv().await;
        self.take_in(first);
    }

    /// Leaves the watches, which may have gone silent, and lists everything once more.
    pub fn take_last_look(&mut self) {
        self.take_in(None);
        (self.sender, self.updates) = unbounded_channel();
        self.is_last_look = true;
        for (key, mirror) in &mut self.mirrors {
            mirror.feed = self.cluster.look_once(key, self.sender.clone());
            if !matches!(mirror.sight, Sight::Blind(_)) {
                mirror.sight = Sight::NotListedYet;
            }
        }
    }

    fn take_in(&mut self, first: Option<(FeedKey, Update)>) {
        for (key, update) in first.into_iter().chain(std::iter::from_fn(|| self.updates.try_recv().ok())) {
            self.mirrors.entry(key).and_modify(|mirror| mirror.take_in(update));
        }
    }
}

impl Sight {
    /// Whether an answer may still come.
    pub fn is_awaited(&self) -> bool {
        match self {
            Self::NotListedYet => true,
            Self::Blind(error) => error.is_transient(),
            Self::Unserved | Self::Current => false,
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
