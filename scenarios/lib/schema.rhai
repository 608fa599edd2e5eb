// Whether plain data has a form, for a profile's manifest checks.

// A form is the name of a type as `type_of` gives it, `()` for anything, or a map of fields to forms. There a name
// that ends in `!` is required, and `*` stands for every other field. Returns what does not fit, led by its path.
fn misfits(value, form, path) {
    let wanted = if type_of(form) == "map" { "map" } else { form };
    if wanted != () && type_of(value) != wanted {
        return [`${path}: invalid type: ${type_of(value)}, expected ${wanted}`];
    }
    if type_of(form) != "map" {
        return [];
    }
    let found = [];
    for name in form.keys().filter(|name| name.ends_with("!")).map(|name| name.replaced("!", "")) {
        if value.get(name) == () {
            found.push(`${path}: missing field ` + "`" + name + "`");
        }
    }
    for name in value.keys() {
        let own = [name, `${name}!`].find(|key| key in form);
        if own == () && "*" !in form {
            found.push(`${path}.${name}: unknown field ` + "`" + name + "`");
        } else if own == () || value[name] != () {
            found += misfits(value[name], form[own ?? "*"], `${path}.${name}`);
        }
    }
    found
}
