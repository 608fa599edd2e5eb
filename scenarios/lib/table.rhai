// A runbook's result table.

// Prints it as Markdown, and writes NAME.md and NAME.tsv into the run directory. Without rows it does nothing.
fn publish(name, header, rows) {
    if rows.is_empty() {
        return;
    }
    let markdown = ([header, header.map(|title| "---")] + rows).map(|row| {
        `| ${row.map(|cell| escaped(cell)).join(" | ")} |`
    });
    let tabbed = ([header] + rows).map(|row| row.map(|cell| on_one_line(cell)).join("\t"));
    write_file(`${name}.md`, markdown.join("\n") + "\n");
    write_file(`${name}.tsv`, tabbed.join("\n") + "\n");
    print(markdown.join("\n"));
}

private fn escaped(cell) {
    ["\\", "|", "<", "[", "`"].reduce(|text, mark| text.replaced(mark, "\\" + mark), on_one_line(cell))
}

private fn on_one_line(cell) {
    cell.split().join(" ")
}
