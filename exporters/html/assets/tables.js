// Tables that sort by a click on a heading. A cell's data-value is its number; one without sorts as text.
// A table that shows only its first rows has in data-spare those that other orders bring up: see table.go.
"use strict";

for (const table of /** @type {NodeListOf<HTMLTableElement>} */ (document.querySelectorAll("table.sortable"))) {
  const key = "sort-" + table.id, headings = [...table.rows[0].cells], body = table.tBodies[0], first = [...body.rows];
  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    // Numbers are largest first at the first click, and names in order.
    const usual = heading.classList.contains("number") ? -1 : 1;
    button.onclick = () => {
      const [sorted, order] = address.numbers(key, 2) ?? [];
      address.go({[key]: [column, sorted === column ? -order : usual]});
    };
  });

  /** @type {Promise<HTMLTableRowElement[]> | undefined} */
  let all;
  const readAll = async () => {
    const spare = document.createElement("template");
    // This is markup of the page's own templates, which have escaped the names in it.
    if (table.dataset.spare) spare.innerHTML = await unpack(table.dataset.spare).text();
    return [...first, ...spare.content.querySelectorAll("tr")];
  };

  /** @type {(a: HTMLElement, b: HTMLElement) => number} */
  const compare = (a, b) => a.dataset.value === undefined
    ? a.textContent.localeCompare(b.textContent, "en", {numeric: true})
    : Number(a.dataset.value) - Number(b.dataset.value);

  address.watch([key], async () => {
    const rows = await (all ??= readAll());
    const [column, direction] = address.numbers(key, 2) ?? [-1, 0], order = direction > 0 ? 1 : -1;
    headings.forEach((heading, i) => heading.ariaSort = i !== column ? null : order > 0 ? "ascending" : "descending");
    const sorted = headings[column] ? rows.toSorted((a, b) => order * compare(a.cells[column], b.cells[column])) : rows;
    body.replaceChildren(...sorted.slice(0, first.length));
    table.closest(".scroll")?.scrollTo(0, 0);
  });
}
