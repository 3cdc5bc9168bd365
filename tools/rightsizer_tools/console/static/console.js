"use strict";

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

// Charts. They are drawn when they come near the screen, because a report holds thousands.

const axis = {
  gridcolor: "#e9edf2",
  zerolinecolor: "#cbd3dd",
  automargin: true,
  ticklabelstandoff: 5,
  title: { standoff: 8, font: { size: 12 } },
};
const template = {
  data: { scatter: [{ marker: { size: 5 } }] },
  layout: {
    height: 230,
    margin: { l: 36, r: 8, t: 26, b: 28 },
    font: { family: getComputedStyle(document.documentElement).fontFamily, size: 12, color: "#4a5666" },
    hovermode: "x",
    hoverdistance: 120,
    showlegend: true,
    legend: { orientation: "h", traceorder: "normal", x: 0, y: 1, yanchor: "bottom" },
    xaxis: { ...axis, showgrid: false, zeroline: false },
    yaxis: { ...axis, rangemode: "tozero", fixedrange: true, separatethousands: true },
  },
};

async function draw(chart) {
  const { data, layout } = JSON.parse(chart.dataset.figure);
  const options = { displayModeBar: false, responsive: true, showTips: false };
  await Plotly.react(chart, data, { template, uirevision: "keep the zoom", ...layout }, options);
  if (chart.id === "front") chart.on("plotly_click", ({ points }) => press(points[0].customdata));
}

const nearby = new IntersectionObserver((changes) => {
  for (const { target } of changes.filter((change) => change.isIntersecting)) {
    nearby.unobserve(target);
    draw(target);
  }
}, { rootMargin: "1500px" });

// The fleet's table.

function filterJobs() {
  const words = one("#search").value.toLowerCase().split(/\s+/);
  const troubledOnly = one("#troubled").checked;
  const rows = all("#jobs tbody tr");
  for (const row of rows) {
    const text = row.textContent.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word)) || (troubledOnly && !("troubled" in row.dataset));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  one("#matches").textContent = shown < rows.length ? `${shown} of ${rows.length}` : "";
  one("#no-match").hidden = shown > 0;
}

function sortJobs(header) {
  const rows = all("#jobs tbody tr").map((row) => ({ row, cell: row.cells[header.cellIndex] }));
  const numeric = "value" in rows[0].cell.dataset;
  const before = header.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  const order = (a, b) => (numeric ? a.dataset.value - b.dataset.value : compare(a.textContent, b.textContent));
  rows.sort((a, b) => order(a.cell, b.cell) * (descending ? -1 : 1));
  one("#jobs [aria-sort]").removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  one("#jobs tbody").replaceChildren(...rows.map(({ row }) => row));
}

// The builder. Dragging presses the same button that the keyboard does.

function press(action) {
  one("#do").value = action;
  one("#builder").requestSubmit(one("#do"));
}

function enableDragging(canvas) {
  let dragged = "";
  for (const source of all("[data-drag]")) {
    source.addEventListener("dragstart", (event) => {
      dragged = source.dataset.drag;
      event.dataTransfer.setData("text/plain", dragged);
    });
    source.addEventListener("dragend", () => (dragged = ""));
  }
  canvas.addEventListener("dragover", (event) => dragged && event.preventDefault());
  canvas.addEventListener("drop", (event) => {
    event.preventDefault();
    press(`${dragged} ${event.target.closest("[data-drop]").dataset.drop}`);
  });
}

// The monitor. Only the parts marked live are replaced, so that what is being typed stays.

async function refresh() {
  if (document.hidden) return;
  const response = await fetch(location.href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.querySelector("[data-live]")) throw new Error(response.statusText);
  const drawn = one("#layers");
  for (const part of all("[data-live]")) part.replaceWith(page.getElementById(part.id) ?? part);
  const fresh = one("#layers");
  if (drawn && fresh) {
    drawn.dataset.figure = fresh.dataset.figure;
    fresh.replaceWith(drawn);
  }
  if (fresh) await draw(one("#layers"));
}

function keepLive() {
  setTimeout(async () => {
    one("#offline").hidden = await refresh().then(() => true, () => false);
    keepLive();
  }, 30_000);
}

document.addEventListener("DOMContentLoaded", () => {
  all(".chart").forEach((chart) => nearby.observe(chart));
  all("#search, #troubled").forEach((input) => input.addEventListener("input", filterJobs));
  all("#jobs th").forEach((header) => header.addEventListener("click", () => sortJobs(header)));
  // Going back restores the search box after the page has loaded.
  if (one("#jobs")) addEventListener("pageshow", () => setTimeout(filterJobs));
  if (one("#canvas")) enableDragging(one("#canvas"));
  if (one("#offline")) keepLive();
});
