
const data = JSON.parse(document.getElementById("data").textContent);
const [filter, verdict] = ["filter", "verdict"].map((id) => document.getElementById(id));
const byUrgency = [...data.rows].sort((a, b) => a.urgency - b.urgency);

function cards(draw) {
  return (items, id) => {
    const grid = html("div", { class: "cards" });
    return [grid, paged(id, items, 6, 24, grid, draw)];
  };
}

const having = (part) => byUrgency.filter((row) => row.detail?.[part]);
const sections = [
  { title: "Verdicts", hint: "Click a row for its evidence, or a heading to sort.", items: data.rows, draw: verdictTable },
  { title: "Samples", hint: "Each side's samples, sorted. The verdict comes from pairs, so it can be surer than these look.", items: having("samples"), draw: cards(samplesCard) },
  {
    title: "Scaling", hint: "Cost over size, with the fitted power law.", draw: cards(sweepCard),
    items: (data.scaling ?? []).filter((s) => s.changed || s.unit === "sec/op").sort((a, b) => b.changed - a.changed),
  },
  {
    title: "Roofline", hint: "Each workload as a share of the limit that binds it.", items: data.roofline?.workloads ?? [],
    draw: (workloads) => rooflineView(data.roofline, workloads),
  },
  { title: "Latency", hint: "How long requests took under load, by percentile.", items: having("latency"), draw: cards(latencyCard) },
  { title: "Memory", hint: "The live heap over time, or the memory of a whole program.", items: having("heap"), draw: cards(heapCard) },
  { title: "Sizes", hint: "Each program by module. Red has grown and blue has shrunk. Click a module for its packages.", items: having("sizes"), draw: cards(sizesCard) },
  { title: "Profiles", hint: "The functions that changed most, for the same iterations on both sides.", items: having("causes"), draw: cards(causesCard) },
  {
    title: "Flame graphs", hint: "Callers stand above their callees. Red has grown and blue has shrunk. Click a call to zoom in. The arrow keys move, and Escape goes back out.",
    items: having("flame"), draw: cards(flameCard),
  },
  { title: "History", hint: "Steps and drift are shaded. A dashed line stands for commits that were not recorded.", items: data.history?.rows ?? [], draw: cards((trend) => trendCard(trend, data.history)) },
].filter((section) => section.items.length > 0);

const idOf = (title) => title.toLowerCase().replaceAll(" ", "-");

const withoutProcs = (text) => text.replace(/-\d+ /g, " ");

// A word of the filter may have a -N suffix or not, whatever the name has. A sweep goes by the names of its sizes too.
function matchesFilter(item, words) {
  const names = [item.name, ...(item.sizes ?? []).map((size) => item.name.replace("*", size))];
  const text = `${item.package} ${names.join(" ")} ${item.unit ?? ""} `.toLowerCase();
  const inText = (word) => text.includes(word) || withoutProcs(text).includes(withoutProcs(word + " "));
  return words.every((word) => (word.startsWith("pkg:") ? (item.package ?? "").toLowerCase().includes(word.slice(4)) : inText(word)));
}

const findings = [...document.getElementById("findings").children];
const moreFindings = document.getElementById("more-findings");

function drawFindings(words) {
  const matching = findings.filter(({ dataset, textContent }) =>
    matchesFilter({ package: dataset.packages, name: textContent }, words) && (!verdict.value || dataset.verdict === verdict.value));
  const shown = new Set(address.read().has("more findings") ? matching : matching.slice(0, 10));
  for (const finding of findings) finding.hidden = !shown.has(finding);
  moreFindings.hidden = shown.size === matching.length;
  moreFindings.textContent = `Show more (${matching.length - shown.size} left)`;
}

function drawSections() {
  const words = filter.value.toLowerCase().split(/\s+/);
  const matches = (item) => matchesFilter(item, words) && (!verdict.value || !item.verdict || item.verdict === verdict.value);
  drawFindings(words);
  document.querySelector("main").replaceChildren(...sections.map(({ title, hint, items, draw }) => {
    const shown = items.filter(matches);
    return html("section", { id: idOf(title) }, html("h2", { tabindex: -1 }, title),
      html("p", { class: "quiet" }, shown.length > 0 ? hint : "Nothing here matches the filter."), shown.length > 0 && draw(shown, idOf(title)));
  }));
}

function goTo(element) {
  element?.focus({ preventScroll: true });
  element?.scrollIntoView();
}

// landing returns the section that the address names, or else the row or the card that was changed last.
function landing(state) {
  const section = [...document.querySelectorAll("section")].find((s) => s.id === state.get("section") || state.has(s.id));
  if (section) return section.querySelector("h2");
  const places = [...document.querySelectorAll("[data-state]")];
  for (const [name, value] of [...state].reverse()) {
    const wanted = name === "row" ? `row ${value}` : name.replace(/^(zoom|search|widths) /, "card ");
    const place = places.find(({ dataset }) => dataset.state === wanted);
    if (place) return name === "row" ? place.querySelector("button") : Object.assign(place, { tabIndex: -1 });
  }
  return null;
}

const { style } = document.documentElement;

function followAddress() {
  // Back leaves the theme as it is.
  style.colorScheme ||= ["light", "dark"].find((theme) => theme === address.read().get("theme")) ?? "";
  if (style.colorScheme) address.prefer("theme", style.colorScheme);
  const state = address.read();
  [filter.value, verdict.value] = [state.get("filter") ?? "", state.get("verdict") ?? ""];
  drawSections();
  goTo(landing(state));
}

const changed = (field) => () => {
  address.change(field.id, [field.value], field === filter);
  drawSections();
};
fill(verdict, { change: changed(verdict) }, [...new Set(byUrgency.map((row) => row.verdict))].map((name) => html("option", {}, name)));
fill(filter, { input: changed(filter) }, []);
fill(document.getElementById("links"), {}, sections.map(({ title }) => html("a", {
  href: "#" + idOf(title),
  click(event) {
    event.preventDefault();
    address.change("section", [idOf(title)]);
    goTo(document.getElementById(idOf(title)).querySelector("h2"));
  },
}, title)));
// The address says where to land, and the browser would scroll away from there.
history.scrollRestoration = "manual";
addEventListener("popstate", followAddress);
// The bar stays on top, and must not cover what has the focus.
const bar = document.querySelector("nav");
const clearBar = () => style.setProperty("--bar", `${(getComputedStyle(bar).position === "sticky" ? bar.offsetHeight : 0) + 8}px`);
addEventListener("resize", clearBar);
clearBar();
document.querySelector("main").addEventListener("focusin", ({ target }) => {
  if (target.getBoundingClientRect().top < bar.getBoundingClientRect().bottom) target.scrollIntoView();
});
document.getElementById("theme").addEventListener("click", () => {
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
  address.prefer("theme", style.colorScheme);
});
moreFindings.addEventListener("click", () => {
  address.change("more findings", ["all"]);
  drawSections();
});
for (const text of document.querySelectorAll("#findings :is(summary, p, pre)")) text.replaceChildren(...breakAt(text.textContent, /(?<=\/)/));
document.querySelector("#findings details")?.setAttribute("open", "");
followAddress();
