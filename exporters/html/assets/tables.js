// Tables that sort by a click on a heading. A cell's data-value is its number; one without sorts as text.
"use strict";

for (const table of /** @type {NodeListOf<HTMLTableElement>} */ (document.querySelectorAll("table.sortable"))) {
  const key = "sort-" + table.id, headings = [...table.rows[0].cells], rows = [...table.tBodies[0].rows];
  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    // Numbers are largest first at the first click, and names in order.
    const first = heading.classList.contains("number") ? -1 : 1;
    button.onclick = () => {
      const [sorted, order] = address.numbers(key, 2) ?? [];
      address.go({[key]: [column, sorted === column ? -order : first]});
    };
  });

  /** @type {string | null} */
  let shown = null;
  address.follow(() => {
    if (shown === address.get(key)) return;
    shown = address.get(key);
    const [column, order] = address.numbers(key, 2) ?? [-1, 0];
    headings.forEach((heading, i) => heading.ariaSort = i !== column ? null : order > 0 ? "ascending" : "descending");
    /** @type {(a: HTMLElement, b: HTMLElement) => number} */
    const compare = (a, b) => headings[column].classList.contains("number")
      ? Number(a.dataset.value ?? 0) - Number(b.dataset.value ?? 0)
      : a.textContent.localeCompare(b.textContent, "en", {numeric: true});
    table.tBodies[0].append(...headings[column] ? rows.toSorted((a, b) => order * compare(a.cells[column], b.cells[column])) : rows);
  });
}
