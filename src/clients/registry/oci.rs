//! One repository of an OCI registry: its tags, its manifests, and what they say of a chart or a build.

use std::sync::LazyLock;

use regex::Regex;
use reqwest::{Method, StatusCode};
use serde_json::Value;
use url::Url;

use super::client::{Client, Outcome, Problem, Reply};
use crate::manifest::remote::sha256;

const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.docker.distribution.manifest.v2+json";
const CHART_CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";
const MOST_PAGES: usize = 200;

static PARAMETER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(\w+)="([^"]*)""#).unwrap());
static NEXT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"<([^>]+)>[^,]*rel="?next"#).unwrap());
static DIGEST: LazyLock<Regex> = LazyLock::new(|| Regex::new("^sha256:[0-9a-f]{64}$").unwrap());

pub struct Repository<'a> {
    client: &'a Client,
    /// Up to and with `/v2/`.
    api: Url,
    name: String,
    authorization: Option<String>,
}

impl<'a> Repository<'a> {
    pub fn new(client: &'a Client, api: Url, name: String) -> Self {
        Self { client, api, name, authorization: None }
    }

    pub async fn tags(&mut self) -> Outcome<Vec<String>> {
        let (mut tags, mut url) = (Vec::new(), self.url("tags/list?n=1000"));
        for _ in 0..MOST_PAGES {
            let page = self.ask(Method::GET, &url).await?.found("such repository")?;
            let listed = page.json()?.get_mut("tags").map(Value::take).ok_or_else(|| page.garbled())?;
            tags.extend(items(&listed).filter_map(Value::as_str).map(String::from));
            let Some(next) = page.header("link").and_then(|link| NEXT.captures(link)) else {
                return Ok(tags);
            };
            // The token goes with each page.
            let next = url.join(&next[1]).ok().filter(|next| next.origin() == url.origin());
            url = next.ok_or_else(|| page.garbled())?;
        }
        Err(Problem::Unknown(format!("its tags fill more than {MOST_PAGES} pages")))
    }

    /// By HEAD where that tells, because Docker Hub counts each GET as a pull.
    pub async fn digest(&mut self, wanted: &str) -> Outcome<String> {
        let head = self.ask(Method::HEAD, &self.url(&format!("manifests/{wanted}"))).await?;
        if ![StatusCode::METHOD_NOT_ALLOWED, StatusCode::NOT_IMPLEMENTED].contains(&head.status)
            && let Some(digest) = stated_digest(&head.found(noun(wanted))?)
        {
            return Ok(digest);
        }
        Ok(self.manifest(wanted).await?.0)
    }

    /// Its digest, and the content of its `Chart.yaml` if it is a chart.
    pub async fn chart(&mut self, wanted: &str) -> Outcome<(String, Value)> {
        let (digest, manifest) = self.manifest(wanted).await?;
        let is_chart = manifest["config"]["mediaType"] == CHART_CONFIG;
        Ok((digest, if is_chart { self.part("blobs", &manifest["config"]).await? } else { Value::Null }))
    }

    /// The commit that BuildKit's provenance names as the image's source.
    pub async fn revision(&mut self, digest: &str) -> Outcome<String> {
        let none = || Problem::Unknown("the image does not say which commit it was built from".into());
        let index = self.manifest(digest).await?.1;
        let attestation = items(&index["manifests"])
            .find(|entry| entry["annotations"]["vnd.docker.reference.type"] == "attestation-manifest");
        let attestation = self.part("manifests", attestation.ok_or_else(none)?).await?;
        let provenance = items(&attestation["layers"]).find(|layer| {
            let kind = layer["annotations"]["in-toto.io/predicate-type"].as_str();
            kind.is_some_and(|kind| kind.starts_with("https://slsa.dev/provenance/"))
        });
        let statement = self.part("blobs", provenance.ok_or_else(none)?).await?;
        let (v1, v0) = (&statement["predicate"]["runDetails"], &statement["predicate"]);
        [
            &v1["metadata"]["buildkit_metadata"],
            &v0["metadata"]["https://mobyproject.org/buildkit@v1#metadata"],
        ]
        .into_iter()
        .find_map(|build| build["vcs"]["revision"].as_str().map(String::from))
        .ok_or_else(none)
    }

    async fn manifest(&mut self, wanted: &str) -> Outcome<(String, Value)> {
        let reply = self.ask(Method::GET, &self.url(&format!("manifests/{wanted}"))).await?;
        let reply = reply.found(noun(wanted))?;
        let manifest = reply.json()?;
        let computed = manifest.get("schemaVersion").map(|_| format!("sha256:{}", sha256(&reply.body)));
        Ok((stated_digest(&reply).or(computed).ok_or_else(|| reply.garbled())?, manifest))
    }

    /// What a descriptor in a manifest points at.
    async fn part(&mut self, shelf: &str, descriptor: &Value) -> Outcome<Value> {
        let digest = descriptor["digest"].as_str().filter(|digest| DIGEST.is_match(digest));
        let digest = digest.ok_or(Problem::Unknown("its manifest names a part without a digest".into()))?;
        self.ask(Method::GET, &self.url(&format!("{shelf}/{digest}"))).await?.found(digest)?.json()
    }

    fn url(&self, path: &str) -> Url {
        self.api.join(&format!("./{}/{path}", self.name)).expect("checked names make a path")
    }

    async fn ask(&mut self, method: Method, url: &Url) -> Outcome<Reply> {
        loop {
            let mut headers = vec![("accept", MANIFEST_TYPES)];
            headers.extend(self.authorization.as_deref().map(|value| ("authorization", value)));
            let reply = self.client.send(method.clone(), url, &headers).await?;
            let challenge = reply.header("www-authenticate").unwrap_or("Bearer");
            let offers_token = challenge.to_lowercase().starts_with("bearer");
            if reply.status != StatusCode::UNAUTHORIZED || self.authorization.is_some() || !offers_token {
                return Ok(reply);
            }
            let parameter = |name: &str| {
                PARAMETER
                    .captures_iter(challenge)
                    .find(|pair| &pair[1] == name)
                    .map(|pair| pair[2].to_owned())
            };
            let realm = self.api.join(&parameter("realm").unwrap_or("../token".into()));
            let token = self.token(realm.map_err(|_| reply.garbled())?, parameter("service")).await?;
            self.authorization = Some(format!("Bearer {token}"));
        }
    }

    async fn token(&self, mut realm: Url, service: Option<String>) -> Outcome<String> {
        let own = realm.query().map(|query| format!("&{query}")).unwrap_or_default();
        realm.set_query(Some(&format!("scope=repository:{}:pull{own}", self.name)));
        realm.query_pairs_mut().extend_pairs(service.map(|service| ("service", service)));
        let reply = self.client.send(Method::GET, &realm, &[]).await?.found("token service");
        // Whatever goes wrong here says nothing about the repository.
        let reply = reply.map_err(|(Problem::Missing(why) | Problem::Unknown(why))| Problem::Unknown(why))?;
        let grant = reply.json()?;
        let token = grant["token"].as_str().or(grant["access_token"].as_str());
        token.map(String::from).ok_or_else(|| reply.garbled())
    }
}

fn stated_digest(reply: &Reply) -> Option<String> {
    reply.header("docker-content-digest").filter(|digest| DIGEST.is_match(digest)).map(String::from)
}

fn noun(wanted: &str) -> &'static str {
    if wanted.contains(':') { "such digest" } else { "such tag" }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
