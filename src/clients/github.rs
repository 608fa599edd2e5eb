//! The issues of the repository in which a GitHub workflow runs.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use crate::base::error::{Context, Result, bail};
use crate::event::secrets;
use crate::http_client;

const PAGE: usize = 100;

pub struct Issues {
    client: reqwest::Client,
    url: Url,
    token: String,
}

pub struct Issue {
    pub number: u64,
    pub title: String,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The workflow's run and its commit, as far as the variables tell.
pub fn origin() -> String {
    let run = || {
        let [server, repository, id] =
            ["GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"].map(variable);
        Some(format!("Run: {}/{}/actions/runs/{}", server?, repository?, id?))
    };
    let commit = variable("GITHUB_SHA").map(|commit| format!("Commit: {commit}"));
    run().into_iter().chain(commit).collect::<Vec<_>>().join("\n")
}

impl Issues {
    pub fn from_environment() -> Result<Self> {
        let (Some(token), Some(repository)) = (variable("GH_TOKEN"), variable("GITHUB_REPOSITORY")) else {
            bail!("set GH_TOKEN, and GITHUB_REPOSITORY to OWNER/NAME");
        };
        secrets::register(&token);
        let mut url =
            http_client::parse_url(&variable("GITHUB_API_URL").unwrap_or("https://api.github.com".into()))?;
        match (url.path_segments_mut(), repository.split_once('/')) {
            (Ok(mut path), Some((owner, name))) => {
                _ = path.pop_if_empty().extend(["repos", owner, name, "issues"])
            }
            _ => bail!("GITHUB_API_URL must be an HTTP URL, and GITHUB_REPOSITORY of the form OWNER/NAME"),
        }
        let client = http_client::builder(&url, Duration::from_secs(60))?.user_agent("labrig");
        Ok(Self { client: client.build().context("GitHub's API")?, url, token })
    }

    /// The open ones whose text begins with `mark`, the oldest first. A stranger's do not count.
    pub async fn open_with(&self, mark: &str) -> Result<Vec<Issue>> {
        let mut own = Vec::new();
        for page in 1.. {
            let listed =
                self.ask(Method::GET, &format!("?state=open&per_page={PAGE}&page={page}"), None).await?;
            let Some(listed) = listed.as_array() else { bail!("GitHub's answer is no list of issues") };
            let is_own = |issue: &&Value| {
                let is_trusted = issue["user"]["type"] == "Bot"
                    || ["OWNER", "MEMBER", "COLLABORATOR"]
                        .iter()
                        .any(|role| issue["author_association"] == *role);
                is_trusted
                    && issue["pull_request"].is_null()
                    && issue["body"].as_str().is_some_and(|it| it.starts_with(mark))
            };
            let issue = |issue: &Value| {
                Some(Issue { number: issue["number"].as_u64()?, title: issue["title"].as_str()?.into() })
            };
            own.extend(listed.iter().filter(is_own).filter_map(issue));
            if listed.len() < PAGE {
                break;
            }
        }
        own.sort_by_key(|issue| issue.number);
        Ok(own)
    }

    pub async fn create(&self, title: &str, body: &str) -> Result<()> {
        self.ask(Method::POST, "", Some(json!({"title": title, "body": body}))).await.map(drop)
    }

    pub async fn comment(&self, issue: &Issue, body: &str) -> Result<()> {
        self.ask(Method::POST, &format!("/{}/comments", issue.number), Some(json!({"body": body})))
            .await
            .map(drop)
    }

    pub async fn close(&self, issue: &Issue) -> Result<()> {
        let closed = json!({"state": "closed", "state_reason": "completed"});
        self.ask(Method::PATCH, &format!("/{}", issue.number), Some(closed)).await.map(drop)
    }

    async fn ask(&self, method: Method, below: &str, body: Option<Value>) -> Result<Value> {
        let request = self.client.request(method, format!("{}{below}", self.url)).bearer_auth(&self.token);
        let request = request.header("Accept", "application/vnd.github+json");
        let response = body.iter().fold(request, |request, body| request.json(body)).send().await;
        response
            .and_then(reqwest::Response::error_for_status)
            .context("GitHub's API")?
            .json()
            .await
            .context("GitHub's API")
    }
}
