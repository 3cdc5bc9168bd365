"use strict";

// A report carries Plotly, and the pages of all but its dearest jobs, as gzip. That makes it a third of the size.

async function unpack(id) {
  const bytes = Uint8Array.from(atob(document.getElementById(id).textContent), (char) => char.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

// The security policy lets it run because it knows the unpacked script's hash.
const plotlyLoaded = unpack("packed-plotly").then((text) => {
  document.body.append(Object.assign(document.createElement("script"), { text }));
});
// Until the real one replaces it, this makes a chart wait.
window.Plotly = { react: (...given) => plotlyLoaded.then(() => Plotly.react(...given)) };

const packedPages = unpack("packed-pages").then(JSON.parse);

async function openPage() {
  const pages = await packedPages;
  const page = document.querySelector(".page:target:empty");
  if (!page) return;
  page.innerHTML = pages[page.id];
  page.querySelectorAll(".chart").forEach((chart) => nearby.observe(chart));
}

addEventListener("hashchange", openPage);
addEventListener("load", openPage);
