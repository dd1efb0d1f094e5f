"use strict";

const MOST_LABELLED_SWATCHES = 32;
const VIEW_SIDE = 400;
const DETAIL_SIDE = 256;
const COLUMN = { name: 1, before: 5, after: 6, measure: 8 };

const body = document.querySelector("tbody");
const byId = (id) => document.getElementById(id);
let shownRow = null;

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const compare = heading.matches(".number")
    ? (a, b) => a - b
    : new Intl.Collator(undefined, { numeric: true }).compare;
  const keyed = [...body.rows].map((row) => [row.cells[heading.cellIndex].dataset.sort, row]);
  // Empty cells go last in either direction.
  keyed.sort(([a], [b]) => (a === "") - (b === "") || sign * compare(a, b));
  // Moving rows within a table is far slower than filling an empty one.
  body.replaceChildren();
  for (const [, row] of keyed) body.append(row);
}

function filterBy(text) {
  for (const row of body.rows) {
    const words = [...row.querySelectorAll("td:not(.number)")].map((cell) => cell.textContent);
    row.hidden = !words.join(" ").toLowerCase().includes(text.toLowerCase());
  }
}

function showPair(place, images, side, isExact, captions) {
  place.classList.toggle("exact", isExact);
  place.replaceChildren();
  images.forEach((image, index) => {
    const copy = document.importNode(image);
    const [width, height] = ["width", "height"].map((name) => Number(image.getAttribute(name)));
    const least = isExact && byId("zoom").checked ? 2 : 1;
    const zoom = Math.max(least, Math.floor(side / Math.max(width, height)));
    Object.assign(copy, { width: width * zoom, height: height * zoom, loading: "eager" });
    const caption = document.createElement("figcaption");
    caption.textContent = `${captions[index]} (${isExact ? `exact pixels, ${zoom}:1` : "scaled"})`;
    const figure = place.appendChild(document.createElement("figure"));
    figure.append(caption, copy);
    figure.onscroll = () => {
      for (const other of place.children) other.scrollLeft = figure.scrollLeft;
    };
  });
}

function showPalette(text) {
  const entries = text.split(" ").filter(Boolean);
  byId("palette").classList.toggle("many", entries.length > MOST_LABELLED_SWATCHES);
  byId("palette").replaceChildren();
  for (const entry of entries) {
    const [hex, share] = entry.split(":");
    const swatch = byId("palette").appendChild(document.createElement("li"));
    swatch.style.setProperty("--color", hex);
    swatch.title = swatch.textContent = `${hex}\n${(100 * share).toFixed(1)}%`;
  }
}

function show(row) {
  shownRow = row;
  const opener = row.querySelector(".opener");
  const detail = opener.querySelector("template")?.content.querySelectorAll("img") ?? [];
  const cell = (name) => row.cells[COLUMN[name]];
  const bytes = (name) => cell(name).textContent && `, ${cell(name).textContent} bytes`;
  const isScore = document.querySelectorAll("th")[COLUMN.measure].textContent === "Score";
  const wording = isScore ? "score $&" : "PSNR $& dB";
  const measure = cell("measure").textContent.replace(/^[\d.]+$/, wording);
  const captions = [`Before${bytes("before")}`, `After${bytes("after")}, ${measure}`];
  byId("name").textContent = cell("name").dataset.sort;
  showPair(byId("whole"), opener.querySelectorAll("img"), VIEW_SIDE, !detail.length, captions);
  showPair(byId("detail"), detail, DETAIL_SIDE, true, ["Detail before", "Detail after"]);
  showPalette(opener.dataset.palette);
  if (!byId("viewer").open) byId("viewer").showModal();
}

function step(by) {
  const rows = [...body.rows].filter((row) => !row.hidden && row.querySelector(".opener"));
  show(rows.at((rows.indexOf(shownRow) + by) % rows.length));
}

for (const button of document.querySelectorAll("th button")) {
  button.onclick = () => sortBy(button.parentNode);
}
body.onclick = ({ target }) => {
  if (target.closest(".opener")) show(target.closest("tr"));
};
byId("filter").oninput = ({ target }) => filterBy(target.value);
byId("zoom").onchange = () => show(shownRow);
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("viewer").onkeydown = ({ key }) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (by) step(by);
};
