// The release of dizzy, whose archive has its dashboards and scenarios.

let version = setting("DIZZY_VERSION", "v0.7.0", "The dizzy release", #{ pattern: "[A-Za-z0-9._-]+" });
let archive = `https://github.com/B42Labs/dizzy/archive/refs/tags/${version}.tar.gz`;
setting("DIZZY_ARCHIVE_URL", archive, "Replaces the URL of dizzy's archive");
