//! The registry is the process's, so each test has values of its own.

use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::*;
use crate::event::Outcome;

#[track_caller]
fn assert_masked(form: &str) {
    assert_eq!(redact(&format!("got {form} here")), "got [redacted] here", "{form}");
}

#[track_caller]
fn assert_readable(text: &str) {
    assert_eq!(redact(text), text);
}

fn wrapped(text: &str, width: usize) -> String {
    text.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap()).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_secret_is_masked_as_other_programs_spell_it() {
    let secret = "tr0ub <&> \"é😀~/3?";
    register(secret);
    for form in [
        secret,
        "tr0ub+%3C%26%3E+%22%C3%A9%F0%9F%98%80~%2F3%3F",
        "tr0ub%20%3c&%3e%20%22%c3%a9%f0%9f%98%80%7e/3?",
        "tr0ub%2520%253C%2526%253E%2520%2522%25C3%25A9%25F0%259F%2598%2580~%252F3%253F",
        r#"tr0ub \u003c\u0026\u003e \"é😀~/3?"#,
        r#"tr0ub <&> \"\u00e9\ud83d\ude00~\/3?"#,
        r#"tr0ub \\u003c\\u0026\\u003e \\\"é😀~/3?"#,
        r#"tr0ub <&> "\xc3\xa9\U0001F600~/3?"#,
        r#"tr0ub\ \<\&\>\ \"\u{e9}😀\~/3\?"#,
        "tr0ub &lt;&amp;&gt; &#34;&#xe9;😀~/3?",
        &hex::encode(secret),
        &BASE64_URL_SAFE_NO_PAD.encode(secret),
        &BASE64_STANDARD.encode(BASE64_STANDARD.encode(json!({"password": secret}).to_string())),
    ] {
        assert_masked(form);
    }
    for before in ["", "a", "ab", "root:"] {
        for after in ["", "\n", "@db"] {
            let encoded = BASE64_STANDARD.encode(format!("{before}{secret}{after}"));
            assert_masked(&encoded);
            assert_masked(&utf8_percent_encode(&encoded, NON_ALPHANUMERIC).to_string());
        }
    }
    assert_masked(&wrapped(&BASE64_STANDARD.encode(format!("..{secret}")), 18));
}

#[test]
fn an_escape_next_to_a_secret_or_in_it_hides_nothing() {
    register("41fe%42&\\nine");
    assert_eq!(redact("100%41fe%42&\\nine"), "100%[redacted]");
    assert_masked(r"41fe%42\u0026\\nine");
    assert_masked("41fe%2542%26%5Cnine");
}

#[test]
fn secrets_that_overlap_leave_nothing_between_them() {
    ["left-side-lap", "side-lap-right", "q ' \" z"].into_iter().for_each(register);
    assert_masked("left-side-lap-right");
    assert_masked("q ' \" z");
}

#[test]
fn what_is_left_of_a_secret_that_was_cut_is_masked() {
    let token = "9f8Ac07bE1d24x6Kp3Zq5Wm8Rt1Yv4Bn7Hs0Lj2Df6Gc9Xa3Ue5Io8Pw1Qz4Mk7";
    let phrase = "seven silent swans swim south on sundays";
    [token, phrase, "postgres://app:Wint3r-is-here@db.shop.svc/orders"].into_iter().for_each(register);
    for piece in [&token[..10], &token[50..], &token[9..45], &phrase[..23], &phrase[19..], "Wint3r-is-here"] {
        assert_masked(piece);
        assert_eq!(is_in(piece), piece.starts_with("Wint3r"));
    }
    assert_eq!(redact("postgres://app:Wint3..."), "[redacted]...");
    assert_eq!(redact("…on sundays"), "…[redacted]");
}

#[test]
fn each_line_is_masked_when_it_comes_alone() {
    register("[client]\nuser=app\npw=x1y\n4711-0815\nport: 5672\napi_token = \"a1B2c3D4e5\"\nbind=10.0.0.1");
    ["pw=x1y", "4711-0815", "a1B2c3D4e5"].into_iter().for_each(assert_masked);
    ["[client]", "user=app", "port: 5672", "bind=10.0.0.1"].into_iter().for_each(assert_readable);

    let key: String = (0..8).map(|seed| hex::encode(Sha256::digest([seed]))).collect();
    register(&key);
    wrapped(&BASE64_STANDARD.encode(&key), 76).lines().take(8).for_each(assert_masked);
}

#[test]
fn names_that_are_also_in_a_secret_stay_readable() {
    let values = json!({
        "username": "keystone",
        "dsn": "host=maria.openstack.svc.cluster.local password=neutron",
        "clouds.yaml": "auth_url: http://identity.openstack.svc:5000/v3\nproject_id: 7c1e9a3b5d2f4e6a8b0c1d3e5f7a9b2c",
        "fixture": "glance-operator-admin-password",
        "short": "nova123",
        "ca.crt": "-----BEGIN CERTIFICATE-----\nabc\n-----END CERTIFICATE-----",
    });
    register_object(&json!({"kind": "Secret", "stringData": values}));
    for text in [
        "keystone-operator and neutron",
        "mysql -h maria.openstack.svc.cluster.local",
        "GET http://identity.openstack.svc:5000/v3",
        "project 7c1e9a3b5d2f4e6a8b0c1d3e5f7a9b2c",
        "Secret glance-operator-admin",
        "nova 123",
        "-----BEGIN CERTIFICATE-----",
    ] {
        assert_readable(text);
    }
}

#[test]
fn the_password_of_any_url_is_masked() {
    for (url, shown) in [
        ("amqp://guest:pw@mq:5672/", "amqp://guest:[redacted]@mq:5672/"),
        ("redis://:p@ss@cache, then a@b", "redis://:[redacted]@cache, then a@b"),
        ("\"http://u:a/b#c@host/x\"", "\"http://u:[redacted]@host/x\""),
        ("https://ghp_1a2B3c4D5e6F7g8H9i0J@git.test/r", "https://[redacted]@git.test/r"),
    ] {
        assert_eq!(redact(url), shown);
        assert_readable(shown);
    }
    for url in [
        "http://host:8080/users/a@b",
        "http://[::1]:80/@scope",
        "ssh://git@git.test/r",
        "docker://nginx:1.2@sha256:abc",
        "mysql://u:${PASSWORD}@db",
    ] {
        assert_readable(url);
    }
}

#[test]
fn a_secret_is_registered_whatever_its_slip() {
    let applied = json!({"stringData": {"a": "slip-replaced"}}).to_string();
    for object in [
        json!({"kind": "SECRET", "stringData": {"a": "slip-kind"}}),
        json!({"kind": "Secret", "stringdata": {"a": "slip-field"}}),
        json!({"kind": "Secret", "stringData": "password:slip-scalar"}),
        json!({"kind": "Secret", "stringData": {"password:slip-key": null}}),
        json!({"kind": "Secret", "data": [{"a": {"b": ["slip-deep"]}}]}),
        json!({"kind": "Secret", "data": {"a": "c2xpcC13\ncmFwcGVk\n", "b": "//79/Pv6+fg="}}),
        json!({"kind": "Secret", "metadata": {"annotations": {LAST_APPLIED: applied}}}),
        json!({"kind": "Secret", "apiVersion": "vault.test/v1", "status": {"phase": "slip-public"}}),
    ] {
        register_object(&object);
    }
    register_patch(
        &json!({"stringData": {"a": "slip-merged"}, "metadata": {"labels": {"a": "slip-public"}}}),
    );
    register_patch(&json!([
        {"op": "add", "path": "/data/a", "value": BASE64_STANDARD.encode("slip-added")},
        {"op": "replace", "path": "/stringData", "value": {"a": "slip-map"}},
        {"op": "add", "path": "/metadata/labels/a", "value": "slip-public"},
    ]));
    for slip in ["kind", "field", "scalar", "key", "deep", "wrapped", "replaced", "merged", "added", "map"] {
        assert_masked(&format!("slip-{slip}"));
    }
    assert_masked("//79/Pv6+fg=");
    assert_readable("slip-public");
}

#[test]
fn thousands_of_secrets_that_begin_and_end_alike_are_all_found() {
    let (mut index, secret) = (Index::default(), |number| format!("account-{number}-password"));
    (0..3000).for_each(|number| index.add(secret(number).as_bytes()));
    assert!((0..3000).all(|number| !index.find(secret(number).as_bytes(), Extent::Whole).is_empty()));
    assert!(index.find(secret(3000).as_bytes(), Extent::Whole).is_empty());
}

#[test]
fn a_secret_as_long_as_a_helm_release_is_masked() {
    let release: String = (0..100_000).map(|number| format!("{number:x}")).collect();
    let monotonous = format!("a: {}", "z".repeat(100_000));
    [&release[..100], &release, &monotonous].into_iter().for_each(register);
    [release.as_str(), &BASE64_STANDARD.encode(&release), &monotonous[3..]]
        .into_iter()
        .for_each(assert_masked);
}

#[test]
fn a_secret_that_spells_an_outcome_does_not_break_the_event() {
    register("skipped");
    let event = |detail: &str| Kind::TaskFinished { outcome: Outcome::Skipped, detail: detail.into() };
    assert_eq!(redact_event(event("skipped\u{202e}")), event("[redacted]\u{fffd}"));
}

proptest! {
    #[test]
    fn no_reformatting_uncovers_a_secret(middle in "[ -~\n\té]{0,120}", steps in prop::collection::vec(0..8, 0..3)) {
        let mut text = format!("OPENING{middle}CLOSING");
        let mut index = Index::default();
        index.add(text.as_bytes());
        for step in steps {
            text = match step {
                0 => serde_saphyr::to_string(&json!({"a": {"b": text}})).unwrap(),
                1 => json!(text).to_string().replace('&', "\\u0026"),
                2 => format!("{text:?}"),
                3 => text::indent(&text),
                4 => text.split_whitespace().collect::<Vec<_>>().join(" "),
                5 => text::shell_word(&text),
                6 => url::form_urlencoded::byte_serialize(text.as_bytes()).collect(),
                _ => wrapped(&BASE64_STANDARD.encode(&text), 64),
            };
        }
        prop_assert!(!index.find(text.as_bytes(), Extent::Whole).is_empty(), "{text}");
    }

    #[test]
    fn any_text_can_be_redacted(text in r"([%\\&#;:@/=ux{}0-9a-fé😀 ]|://|any-t3xt-é😀){0,40}") {
        register("any-t3xt-é😀-and-more");
        redact(&text);
    }
}
