//! Durations, the clock and randomness.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rhai::{Dynamic, Engine};

use crate::base::error::{Context, Error, Result, bail};
use crate::base::{certificates, text};
use crate::event::{lock, secrets};
use crate::script::host::api::Api;
use crate::script::host::convert::{Data, Handle, from_data};
use crate::script::host::task::Task;

type Comparison = fn(&Duration, &Duration) -> bool;
type Random = Arc<Mutex<ChaCha8Rng>>;

pub fn register(api: &mut Api, engine: &mut Engine) {
    engine.register_type_with_name::<Random>("Random").register_type_with_name::<Duration>("Duration");
    engine
        .register_fn("to_string", |duration: &mut Duration| text::duration(*duration))
        .register_fn("to_debug", |duration: &mut Duration| text::duration(*duration))
        .register_get("millis", |duration: &mut Duration| duration.as_millis() as i64)
        .register_fn("+", Duration::saturating_add)
        .register_fn("-", Duration::saturating_sub)
        .register_fn("*", |duration: Duration, times: i64| {
            duration.saturating_mul(times.clamp(0, u32::MAX.into()) as u32)
        })
        .register_fn("max", <Duration as Ord>::max)
        .register_fn("min", <Duration as Ord>::min);
    let comparisons: [(&str, Comparison); 6] = [
        ("<", Duration::lt),
        ("<=", Duration::le),
        (">", Duration::gt),
        (">=", Duration::ge),
        ("==", Duration::eq),
        ("!=", Duration::ne),
    ];
    for (operator, compare) in comparisons {
        engine.register_fn(operator, move |a: Duration, b: Duration| compare(&a, &b));
    }

    api.section("Time and chance");
    api.add(
        "duration(text)",
        "A duration from text such as `1h30m`. Durations add, subtract and compare, and `.millis` is their \
         length. Where one is expected, text or a number of seconds does too.",
        |duration: Duration| Ok(Handle(duration)),
    );
    for (signature, unit) in [("millis(count)", "ms"), ("seconds(count)", "s"), ("minutes(count)", "m")] {
        api.add(signature, "A duration.", move |Data(count): Data<f64>| {
            text::parse_duration(&format!("{count}{unit}")).map(Handle)
        });
    }
    api.add("now()", "The time in RFC 3339, to the nanosecond.", || Ok(jiff::Timestamp::now().to_string()));
    api.add(
        "epoch(time)",
        "The seconds since 1970 of a time in RFC 3339, with their fraction.",
        |time: String| {
            let parsed = time.parse::<jiff::Timestamp>().context(format!("the time {time:?}"))?;
            Ok(Data(parsed.as_duration().as_secs_f64()))
        },
    );
    api.add("run_time()", "The time since the run began.", |task: Task| {
        Ok(Handle(Duration::from_millis(task.events().elapsed_ms())))
    });
    api.add(
        "random(seed)",
        "A generator that gives the same draws for the same seed in every release.",
        |seed: i64| Ok(Handle::<Random>(Arc::new(Mutex::new(ChaCha8Rng::seed_from_u64(seed as u64))))),
    );
    api.add("between(random, low, high)", "A whole number from `low` to `high`, both included.", between);
    api.add("pick(random, items)", "One of the items.", |random: Handle<Random>, mut items: Vec<Dynamic>| {
        let index = between(random, 0, items.len() as i64 - 1)
            .map_err(|_| Error::harness("pick: there are no items"))?;
        Ok(items.swap_remove(index as usize))
    });
    api.add(
        "shuffled(random, items) -> Array",
        "The items in a drawn order.",
        |Handle(random): Handle<Random>, mut items: Vec<Dynamic>| {
            items.shuffle(&mut *lock(&random));
            Ok(Dynamic::from(items))
        },
    );
    api.add(
        "random_secret(bytes)",
        "Unpredictable bytes as hex. The value is masked wherever it would be shown.",
        |Data(bytes): Data<u16>| {
            let secret = hex::encode(rand::random_iter().take(bytes.into()).collect::<Vec<u8>>());
            secrets::register(&secret);
            Ok(secret)
        },
    );
    api.add(
        "random_certificate(names) -> Map",
        "A certificate for a server and a client with these names or addresses, from a new authority whose key is \
         thrown away. Returns `ca.crt`, `tls.crt` and `tls.key`, which is masked.",
        |names: Vec<String>| {
            let [authority, certificate, key] = certificates::identity(names).context("a certificate")?;
            secrets::register(&key);
            Ok(from_data(serde_json::json!({"ca.crt": authority, "tls.crt": certificate, "tls.key": key})))
        },
    );
}

fn between(Handle(random): Handle<Random>, low: i64, high: i64) -> Result<i64> {
    if low > high {
        bail!("between: {low} is above {high}");
    }
    Ok(lock(&random).random_range(low..=high))
}
