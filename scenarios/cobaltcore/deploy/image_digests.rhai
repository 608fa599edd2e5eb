// Pins the operators' images to the digests that the preflight looked up.

// Writes the ConfigMap that each release reads its digest from. Returns the names of those whose digest has changed.
fn pin(images) {
    let changed = parallel_map(images, |image| if pin_one(image) { image.name });
    changed.filter(|name| name != ())
}

private fn pin_one(image) {
    let values = to_yaml(#{ image: #{ digest: image.digest } });
    let config = #{
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: #{ namespace: image.namespace, name: `${image.name}-image-digest` },
        data: #{ "values.yaml": values },
    };
    let has_changed = config.list().at("0.data.values.yaml", "") != values;
    config.apply();
    has_changed
}
