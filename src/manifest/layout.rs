//! Where a checkout's `deploy/` keeps each overlay. The layouts themselves are data.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

static LAYOUTS: LazyLock<Vec<Layout>> = LazyLock::new(|| {
    let mut documents =
        super::documents(include_str!("../../overlays/checkout-layouts.yaml")).expect("the layouts are YAML");
    serde_json::from_value(documents.remove(0).value).expect("the layouts have marks and places")
});

#[derive(Debug, Deserialize)]
pub struct Layout {
    marks: Vec<PathBuf>,
    /// From the bundle's name to this layout's.
    places: BTreeMap<PathBuf, PathBuf>,
}

impl Layout {
    pub fn of(deploy: &Path) -> Option<&'static Self> {
        LAYOUTS.iter().find(|layout| layout.marks.iter().any(|mark| deploy.join(mark).is_dir()))
    }

    /// The directories by which a layout is known.
    pub fn marks() -> impl Iterator<Item = &'static PathBuf> {
        LAYOUTS.iter().flat_map(|layout| &layout.marks)
    }

    /// Where this layout keeps `name`, which may be spelt as in any layout.
    pub fn place(&self, name: &Path) -> PathBuf {
        if self.places.values().any(|own| name.starts_with(own)) {
            return name.into();
        }
        renamed(&bundled_name(name), self.places.iter())
    }
}

/// The bundle's name for what is spelt as in any layout.
pub fn bundled_name(name: &Path) -> PathBuf {
    renamed(name, LAYOUTS.iter().flat_map(|layout| &layout.places).map(|(bundled, own)| (own, bundled)))
}

fn renamed<'a>(name: &Path, renames: impl Iterator<Item = (&'a PathBuf, &'a PathBuf)>) -> PathBuf {
    renames
        .filter_map(|(from, to)| Some((to, name.strip_prefix(from).ok()?)))
        .min_by_key(|(_, rest)| rest.components().count())
        .map_or(name.into(), |(to, rest)| to.components().chain(rest.components()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_spelling_leads_to_the_place_in_either_layout() {
        let [new, old] = [&LAYOUTS[0], &LAYOUTS[1]];
        for (in_old, in_new) in [
            ("kind", "overlays/kind"),
            ("kind/base", "overlays/kind/base"),
            ("kind/dizzy", "overlays/kind/dizzy"),
            ("kind/dizzy/dashboards/overview.json", "bases/dizzy/dashboards/overview.json"),
            ("kind/prometheus", "overlays/kind/prometheus-managed"),
            ("kind/prometheus/keystone-operator.json", "bases/prometheus/keystone-operator.json"),
            ("lab/metal-stack/ceph/cluster", "overlays/metal-stack/ceph/cluster"),
            ("openbao/policies", "bases/shared-openbao/policies"),
            ("lab/metal-stack-2", "lab/metal-stack-2"),
            ("overlays/my-lab", "overlays/my-lab"),
        ] {
            for name in [in_old, in_new].map(Path::new) {
                assert_eq!([old.place(name), new.place(name)], [in_old, in_new].map(PathBuf::from));
            }
        }
        assert_eq!(new.place("overlays/kind/prometheus".as_ref()), Path::new("overlays/kind/prometheus"));
    }
}
