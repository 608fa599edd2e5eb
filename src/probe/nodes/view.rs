//! The node probe's results as text: the nodes side by side, and the grades.

use std::collections::{BTreeMap, BTreeSet};

use console::Alignment::Left;

use super::facts::Facts;
use super::grade::{Grade, Status};
use crate::base::text;

/// A list that is wider goes on in the next line.
const WIDEST: usize = 44;
/// Those of pods and guests, which have other names on every node.
const PASSING_INTERFACES: [&str; 3] = ["cali", "veth", "tap"];

pub fn side_by_side(nodes: &BTreeMap<String, Facts>) -> String {
    let columns: Vec<_> = nodes.values().map(rows).collect();
    let Some(first) = columns.first() else { return "no node was probed".into() };
    let mut table = vec![std::iter::once(String::new()).chain(nodes.keys().cloned()).collect::<Vec<_>>()];
    for (row, (label, value)) in first.iter().enumerate() {
        let others = columns[1..].iter().map(|column| &column[row].1);
        let mark = if others.clone().any(|other| other != value) { '*' } else { ' ' };
        let mut cells = vec![vec![format!("{mark} {label}")], wrapped(value)];
        cells.extend(others.map(|other| wrapped(if other == value { "=" } else { other })));
        for line in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            table.push(cells.iter().map(|cell| cell.get(line).cloned().unwrap_or_default()).collect());
        }
    }
    let width = |column: usize| table.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..=nodes.len()).map(width).collect();
    let lines = table.iter().map(|cells| {
        let cells = cells.iter().zip(&widths).map(|(cell, &width)| console::pad_str(cell, width, Left, None));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_string()
    });
    let legend = (nodes.len() > 1).then(|| "* differs; = as on the first node".to_string());
    lines.chain(legend).collect::<Vec<_>>().join("\n")
}

fn wrapped(value: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in one_line(value).split_inclusive(", ") {
        match lines.last_mut().filter(|line| line.len() + item.len() <= WIDEST) {
            Some(line) => line.push_str(item),
            None => lines.push(item.into()),
        }
    }
    lines
}

/// The worst first. Nodes with the same grade share a line.
pub fn grades(grades: &[Grade]) -> String {
    let mut scopes = BTreeMap::<_, Vec<&str>>::new();
    for grade in grades {
        let place = grades.iter().position(|first| first.check == grade.check);
        scopes.entry((grade.status, place, &grade.check, &grade.detail)).or_default().push(&grade.scope);
    }
    let rows = scopes.iter().map(|((status, _, check, detail), scopes)| {
        [status.to_string(), scopes.join(" "), check.to_string(), one_line(text::first_line(detail))]
    });
    let count = |status| grades.iter().filter(|grade| grade.status == status).count();
    let tally =
        [Status::Error, Status::Block, Status::Warn].map(|status| format!("{} {status}", count(status)));
    let word = if count(Status::Error) + count(Status::Block) == 0 { "OK" } else { "FAIL" };
    format!("{}\n{word}: {}", text::table(&rows.collect::<Vec<_>>()), tally.join(", "))
}

pub fn tsv(grades: &[Grade]) -> String {
    let rows = grades.iter().map(|Grade { scope, status, check, detail }| {
        format!("{scope}\t{status}\t{check}\t{}\n", one_line(detail))
    });
    std::iter::once("scope\tstatus\tcheck\tdetail\n".into()).chain(rows).collect()
}

fn one_line(value: &str) -> String {
    text::printable(value).replace(['\n', '\t'], " ")
}

fn rows(facts: &Facts) -> Vec<(&'static str, String)> {
    fn shown(value: Option<impl ToString>) -> String {
        value.map_or("none".into(), |value| value.to_string())
    }
    fn listed(values: impl IntoIterator<Item = impl ToString>) -> String {
        let values: Vec<_> = values.into_iter().map(|value| value.to_string()).collect();
        shown(Some(values.join(", ")).filter(|joined| !joined.is_empty()))
    }
    let gibibytes = |bytes: u64| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30));
    let cpu = &facts.cpu;
    let missing =
        Vec::from_iter(facts.module_files.iter().filter(|(_, file)| file.is_none()).map(|(name, _)| name));
    let is_uplink =
        |name: &str| name != "lo" && !PASSING_INTERFACES.iter().any(|start| name.starts_with(start));
    let uplinks = facts.nics.iter().filter(|(name, _)| is_uplink(name));
    let sockets: BTreeSet<_> =
        facts.containerd_sockets.iter().filter(|(_, state)| *state == "socket").collect();
    vec![
        ("os", shown(facts.os.as_ref())),
        ("kernel", facts.kernel.clone()),
        ("/dev/kvm", if facts.kvm { "present" } else { "absent" }.into()),
        ("CPU model", shown(cpu.model.as_ref())),
        (
            "CPUs",
            format!("{} ({} x {} cores)", shown(cpu.count), shown(cpu.sockets), shown(cpu.cores_per_socket)),
        ),
        (
            "virtualization",
            shown(
                cpu.virtualization
                    .as_ref()
                    .map(|flag| format!("{flag} on {}", shown(cpu.with_virtualization))),
            ),
        ),
        ("nested", shown(facts.nested.as_ref())),
        ("IOMMU groups", shown(facts.iommu_groups)),
        ("memory", shown(facts.memory_kib.map(|kib| gibibytes(kib.saturating_mul(1024))))),
        ("hugepages", shown(facts.hugepages)),
        (
            "disks",
            listed(facts.disk_bytes.iter().map(|(name, bytes)| format!("{name} {}", gibibytes(*bytes)))),
        ),
        ("/var/lib", shown(facts.var_lib.as_ref())),
        ("/var/lib used", shown(facts.var_lib_used.as_ref())),
        ("cgroup", shown(facts.cgroup.as_ref())),
        ("loaded modules", listed(&facts.loaded_modules)),
        (
            "module files",
            match missing.len() {
                0 => "all".into(),
                count if count == facts.module_files.len() => "none".into(),
                _ => format!("all but {}", listed(missing)),
            },
        ),
        (
            "NFS filesystems",
            listed(
                facts.filesystems.iter().filter(|(_, is_registered)| **is_registered).map(|(name, _)| name),
            ),
        ),
        ("host binaries", listed(facts.binaries.values().flatten())),
        ("containerd socket", listed(sockets.iter().map(|(path, _)| format!("/{path}")))),
        ("containerd address", shown(facts.containerd_address.as_ref())),
        ("interfaces", listed(uplinks.map(|(name, nic)| format!("{name} {} {}", nic.mtu, nic.state)))),
        ("smallest cali* MTU", shown(facts.smallest_calico_mtu())),
        ("/var/lib/rook", if facts.rook.is_some() { "present" } else { "absent" }.into()),
    ]
}

#[cfg(test)]
mod tests {
    use super::super::facts::SAMPLE;
    use super::*;

    #[test]
    fn a_long_list_stays_in_its_column_and_a_nodes_text_stays_text() {
        let many = (1..9).map(|number| format!("lan{number}: mtu 9000, up\n")).collect::<String>();
        let odd = SAMPLE.replace("cali1", &format!("{many}cali1")).replace("Example Linux", "a\tb\x1b[2J");
        let nodes =
            [("a", odd.as_str()), ("b", SAMPLE)].map(|(name, raw)| (name.into(), Facts::parse(raw).unwrap()));
        let table = side_by_side(&nodes.into());
        assert!(table.lines().all(|line| line.chars().count() < 110), "{table}");
        assert!(
            table.contains("* os") && table.contains("lan8 9000") && !table.contains(['\t', '\x1b']),
            "{table}"
        );
    }
}
