"use strict";

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

// Charts. They are drawn when they come near the screen, because a report holds thousands.

const axis = {
  gridcolor: "#e9edf2",
  zerolinecolor: "#cbd3dd",
  automargin: true,
  exponentformat: "none",
  ticklabelstandoff: 5,
  title: { standoff: 8, font: { size: 12 } },
};
const template = {
  data: { scatter: [{ marker: { size: 5 } }] },
  layout: {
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
  // When the window is resized, a chart takes its element's height.
  chart.style.height = `${layout.height ?? 230}px`;
  await Plotly.react(chart, data, { template, uirevision: "keep the zoom", ...layout }, options);
  if (chart.id === "front") chart.on("plotly_click", ({ points }) => press(points[0].customdata));
}

const nearby = new IntersectionObserver((changes) => {
  for (const { target } of changes.filter((change) => change.isIntersecting)) {
    nearby.unobserve(target);
    draw(target);
  }
}, { rootMargin: "1500px" });

// Paper can't be scrolled, and is narrower than the screen that a chart was drawn for.
function prepareForPrint() {
  for (const chart of all(".chart").filter((each) => each.offsetParent && !each.data)) draw(chart);
  for (const svg of all(".main-svg")) {
    svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
  }
}

// The fleet's table. Its search, filters and order live in the address, so Back and a bookmark keep them.

function filterJobs(view) {
  const words = (view.get("search") ?? "").toLowerCase().split(/\s+/);
  const rows = all("#jobs tbody tr");
  for (const row of rows) {
    const text = row.textContent.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word))
      || (view.has("troubled") && !("troubled" in row.dataset))
      || (view.has("team") && view.get("team") !== row.dataset.team);
  }
  const shown = rows.filter((row) => !row.hidden).length;
  one("#matches").textContent = shown < rows.length ? `${shown} of ${rows.length}` : "";
  one("#no-match").hidden = shown > 0;
}

function sortJobs(view) {
  const header = all("#jobs th").find((each) => each.dataset.key === view.get("sort"));
  if (!header) return;
  const descending = view.get("order") === "descending";
  const rows = all("#jobs tbody tr").map((row) => ({ row, cell: row.cells[header.cellIndex] }));
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  const order = (a, b) => ("value" in a.dataset ? a.dataset.value - b.dataset.value : compare(a.textContent, b.textContent));
  rows.sort((a, b) => order(a.cell, b.cell) * (descending ? -1 : 1));
  one("#jobs [aria-sort]").removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  one("#jobs tbody").replaceChildren(...rows.map(({ row }) => row));
}

function enableJobs() {
  const view = new URLSearchParams(location.search);
  function change(values, redraw) {
    for (const [key, value] of Object.entries(values)) value ? view.set(key, value) : view.delete(key);
    redraw(view);
    history.replaceState(null, "", `?${view}${location.hash}`);
  }
  for (const input of all("#search, #troubled, #team")) {
    const property = input.type === "checkbox" ? "checked" : "value";
    input[property] = view.get(input.id) ?? "";
    input.addEventListener("input", () => change({ [input.id]: input[property] }, filterJobs));
  }
  for (const header of all("#jobs th")) {
    header.addEventListener("click", () => {
      const before = header.getAttribute("aria-sort");
      const descending = before ? before === "ascending" : header.matches(".number");
      change({ sort: header.dataset.key, order: descending ? "descending" : "ascending" }, sortJobs);
    });
  }
  sortJobs(view);
  filterJobs(view);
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
  // A new layer can be dropped anywhere, and a card only on another card.
  const under = (event) => event.target.closest("[data-drop]").dataset.drop;
  canvas.addEventListener("dragover", (event) => {
    if (dragged.startsWith("add") || (dragged && under(event))) event.preventDefault();
  });
  canvas.addEventListener("drop", (event) => {
    event.preventDefault();
    press(`${dragged} ${under(event)}`);
  });
}

// The address holds what is typed. Back and Forward undo within one visit to a step. From an earlier visit
// they bring the latest draft along, since that page's address lacks what was typed on other steps.
function keepDraft(form) {
  const { draft, step } = form.elements;
  const stored = () => JSON.parse(sessionStorage.getItem(`draft ${draft.value}`));
  function save() {
    const [latest, fields] = [stored(), `${new URLSearchParams(new FormData(form))}`];
    const visit = latest ? latest.visit + (latest.step !== step.value) : 0;
    sessionStorage.setItem(`draft ${draft.value}`, JSON.stringify({ fields, visit, step: step.value }));
    sessionStorage.setItem("latest draft", fields);
    history.replaceState({ visit }, "", `?${fields}`);
    linkToDraft();
  }
  form.addEventListener("input", save);
  addEventListener("pageshow", ({ persisted }) => {
    const returned = persisted || performance.getEntriesByType("navigation")[0].type === "back_forward";
    const latest = stored();
    if (!returned || !latest || latest.visit === history.state?.visit) return save();
    const fields = new URLSearchParams(latest.fields);
    fields.set("step", step.value);
    location.replace(`?${fields}`);
  });
}

// The header's link leads back to the draft, from any page.
function linkToDraft() {
  const link = one(".bar a[href^='/builder']");
  const fields = link && sessionStorage.getItem("latest draft");
  if (fields) link.href = `/builder?${fields}`;
}

// The monitor. Only parts of the page are ever replaced, so that what is typed stays, whatever fails.

async function fetchMonitor(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("The console doesn't answer. Start it again, on the same port; this page can stay open.");
  });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (page.querySelector("[data-live]")) return { page, response };
  const [heading, detail] = ["h1", "#failure"].map((part) => page.querySelector(part)?.textContent ?? "");
  throw new Error(`${response.redirected ? "Saved, but the page could not be read again. " : ""}${heading}. ${detail}`);
}

async function show(page, parts) {
  const [drawn, focused] = [one("#layers"), document.activeElement.id];
  for (const part of parts) part.replaceWith(page.getElementById(part.id) ?? part);
  document.getElementById(focused)?.focus({ preventScroll: true });
  one("#offline").hidden = true;
  const fresh = one("#layers");
  if (drawn && fresh && drawn !== fresh) {
    drawn.dataset.figure = fresh.dataset.figure;
    fresh.replaceWith(drawn);
  }
  if (fresh) await draw(one("#layers"));
}

async function tune(event) {
  event.preventDefault();
  const { target: form, submitter } = event;
  const body = new URLSearchParams(new FormData(form, submitter));
  const request = submitter.formMethod === "post" ? ["/flows", { method: "POST", body }] : [`/flows?${body}`];
  if (form.ariaBusy) return;
  form.querySelector("[role=status]")?.remove();
  const progress = Object.assign(document.createElement("p"), { className: "notice", role: "status" });
  progress.textContent = submitter.formMethod === "post" ? "Saving ..." : "Replaying this window ...";
  form.querySelector(".actions").before(progress);
  form.ariaBusy = true;
  try {
    const { page, response } = await fetchMonitor(...request);
    if (!page.getElementById(form.id)) throw new Error("The flow no longer has this layer.");
    all("#replays").forEach((earlier) => earlier.remove());
    const shown = show(page, [form, ...all("[data-live]").filter((part) => !form.contains(part))]);
    if (document.activeElement === document.body) document.getElementById(form.id).querySelector(".primary").focus();
    // Without this, a reload would say again that something was saved.
    if (response.ok) history.replaceState(null, "", response.url.replace(/&(saved|unchanged)=\w+/, ""));
    await shown;
  } catch (error) {
    Object.assign(form.querySelector("[role=alert]"), { hidden: false, textContent: error.message });
  } finally {
    progress.remove();
    form.ariaBusy = null;
  }
}

function keepLive() {
  setTimeout(async () => {
    try {
      if (!document.hidden) await show((await fetchMonitor(location.href)).page, all("[data-live]"));
    } catch (error) {
      one("#offline span").textContent = error.message;
      one("#offline").hidden = false;
    }
    keepLive();
  }, 30_000);
}

// A copy button follows the text that it copies. One listener also serves the pages that a report unpacks later.
document.addEventListener("click", async ({ target }) => {
  if (!target.matches("button.copy")) return;
  const source = target.previousElementSibling;
  try {
    await navigator.clipboard.writeText(source.textContent);
    target.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(source);
    target.textContent = "Press Ctrl+C";
  }
  setTimeout(() => (target.textContent = "Copy"), 3000);
});

document.addEventListener("DOMContentLoaded", () => {
  all(".chart").forEach((chart) => nearby.observe(chart));
  addEventListener("beforeprint", prepareForPrint);
  addEventListener("afterprint", () => all(".main-svg").forEach((svg) => svg.removeAttribute("viewBox")));
  addEventListener("pageshow", linkToDraft);
  if (one("#jobs")) enableJobs();
  if (one("#canvas")) enableDragging(one("#canvas"));
  if (one("#builder")) keepDraft(one("#builder"));
  if (one("#offline")) {
    document.addEventListener("submit", tune);
    document.addEventListener("input", ({ target }) => target.form.ariaBusy || target.form.querySelector("[role=status]")?.remove());
    keepLive();
  }
});
