// Numbers are sorted by their exact values, which the cells hold as Python writes them.
function numberIn(cell) {
  const value = Number(cell.dataset.value.replace("inf", "Infinity"));
  return Number.isNaN(value) ? -Infinity : value;
}

const names = new Intl.Collator("en", { numeric: true });

function sortBy(heading) {
  const column = heading.cellIndex;
  const body = heading.closest("table").tBodies[0];
  const current = heading.getAttribute("aria-sort");
  const isText = ![...body.rows].every((row) => "value" in row.cells[column].dataset);
  const ascending = current ? current === "descending" : isText;
  const compare = isText
    ? (a, b) => names.compare(a.cells[column].textContent, b.cells[column].textContent)
    : (a, b) => numberIn(a.cells[column]) - numberIn(b.cells[column]) || 0;
  body.append(...[...body.rows].sort(ascending ? compare : (a, b) => compare(b, a)));
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

for (const heading of document.querySelectorAll("thead th")) {
  heading.addEventListener("click", () => sortBy(heading));
}

document.querySelector("#all input")?.addEventListener("input", (event) => {
  const wanted = event.target.value.trim().toLowerCase();
  for (const row of document.querySelectorAll("#all tbody tr")) {
    row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
  }
});
