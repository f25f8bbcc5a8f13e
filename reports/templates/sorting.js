// Makes each heading of the standings a button that sorts by its column. Empty cells always come last.
for (const table of document.querySelectorAll("table.standings")) {
  const body = table.tBodies[0], rows = [...body.rows], headings = [...table.tHead.rows[0].cells];
  const compare = new Intl.Collator(undefined, { numeric: true }).compare;
  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headings.forEach(other => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const order = heading.classList.contains("number")
        ? (a, b) => parseFloat(a.replaceAll(",", "")) - parseFloat(b.replaceAll(",", ""))
        : compare;
      const keyed = rows.map(row => [row.cells[column].dataset.order ?? row.cells[column].textContent.trim(), row]);
      keyed.sort(([a], [b]) => (a && b ? sign * order(a, b) : !a - !b));
      body.replaceChildren();
      for (const [, row] of keyed) body.append(row);
    });
  });
}
