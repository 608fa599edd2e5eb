//! Asking registries about charts and images. These only read, so a plan asks too.

use std::time::Duration;

use serde::Deserialize;

use crate::base::error::{Error, Result, bail};
use crate::clients::registry::{self, Range, Resolver, Route};
use crate::manifest::Object;
use crate::script::host::api::Api;
use crate::script::host::convert::{Data, Span};
use crate::script::host::task::Task;

const TIMEOUT: Duration = Duration::from_secs(10);

pub fn register(api: &mut Api) {
    api.section("Registries");
    api.add(
        "resolve_pins(objects, options?)",
        "Asks at once about each chart of a Flux release and each image with a tag or digest, but not for a \
         suspended object. Returns for each the object's `kind`, `namespace` and `name`, `is_chart`, and what \
         `resolve_image` does; for a chart also its `version`, and `kubernetes`, the range that it admits. \
         Options: `skip` (names of objects), `mirror` (a URL that is asked in place of each registry), `timeout` (10 s).",
        |task: Task, objects: Vec<Object>, Data(options): Data<PinOptions>| {
            let resolver = resolver(&options.mirror, "", options.timeout)?;
            task.scope.block_on(async { Ok(Data(resolver.objects(&objects, &options.skip).await)) })
        },
    );
    api.add(
        "resolve_image(name, options?)",
        "Returns the `pin`, its `digest`, its `state` and the `problem`. The state is `found`, `missing`, or \
         `unknown` where the registry did not tell. Options: `mirror`, `timeout`, `registry` (a URL to ask in \
         place of the image's host) and `revision`, which also returns the commit in the build's provenance.",
        |task: Task, name: String, Data(options): Data<ImageOptions>| {
            let resolver = resolver(&options.mirror, &options.registry, options.timeout)?;
            task.scope.block_on(async { Ok(Data(resolver.image(&name, options.revision).await)) })
        },
    );
    api.add(
        "version_in(version, range)",
        "Whether a version such as `v1.2.3` is in a range, by the rules of Flux and Helm.",
        |version: String, range: String| {
            let parsed = registry::parse_version(&version);
            let parsed = parsed.ok_or_else(|| Error::harness(format!("{version:?} is not a version")))?;
            Ok(Range::parse(&range)?.admits(&parsed))
        },
    );
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PinOptions {
    mirror: String,
    timeout: Option<Span>,
    skip: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ImageOptions {
    mirror: String,
    registry: String,
    timeout: Option<Span>,
    revision: bool,
}

fn resolver(mirror: &str, instead: &str, timeout: Option<Span>) -> Result<Resolver> {
    let route = match (mirror, instead) {
        ("", "") => Route::Direct,
        (mirror, "") => Route::Mirror(registry::server_url(mirror)?),
        ("", instead) => Route::Instead(registry::server_url(instead)?),
        _ => bail!("give a mirror or a registry, not both"),
    };
    Ok(Resolver::new(route, Span::or(timeout, TIMEOUT)))
}
