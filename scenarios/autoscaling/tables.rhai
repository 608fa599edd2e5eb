// The result tables, in Markdown.

// Prints a table and writes it into the run directory. A cell may hold a message of the API server's.
fn publish(file, head, rows) {
    let lines = ([head, head.map(|title| "---")] + rows).map(|row| {
        let cells = row.map(|cell| cell.replaced("|", "\\|").lines().join(" "));
        `| ${cells.join(" | ")} |` + "\n"
    });
    write_file(file, lines.join(""));
    print(lines.join(""));
}
