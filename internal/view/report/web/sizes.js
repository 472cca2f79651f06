
// tiles divides a box among items, the largest first. It halves their weight along the longer side, which keeps each near a square.
function tiles(items, [left, top, width, height]) {
  if (items.length < 2) return items.map((item) => [item, [left, top, width, height]]);
  const total = items.reduce((sum, item) => sum + item.head, 0);
  let [count, weight] = [1, items[0].head];
  while (count < items.length - 1 && weight + items[count].head / 2 < total / 2) weight += items[count++].head;
  const share = weight / total;
  const [first, second] = width > height
    ? [[left, top, width * share, height], [left + width * share, top, width * (1 - share), height]]
    : [[left, top, width, height * share], [left, top + height * share, width, height * (1 - share)]];
  return [...tiles(items.slice(0, count), first), ...tiles(items.slice(count), second)];
}

// sizesCard draws a program's file as a map of modules, each of which opens to its packages.
function sizesCard(row) {
  const modules = new Map();
  for (const size of row.detail.sizes) {
    const module = modules.get(size.module) ?? { name: size.module, base: 0, head: 0, parts: [] };
    module.parts.push({ ...size, name: size.package });
    modules.set(size.module, Object.assign(module, { base: module.base + size.base, head: module.head + size.head }));
  }
  const whole = { name: "the whole program", base: row.base ?? 0, head: row.head, parts: [...modules.values()] };
  const bytes = (size) => quantity(size, "B/op");
  const growth = (part) => (row.base === null ? 0 : part.head - part.base);
  const describe = (part) => `${part.name}: ${bytes(part.head)}` + (growth(part) ? ` (${growth(part) > 0 ? "+" : ""}${bytes(growth(part))})` : "");
  const map = html("div", { class: "sizes", role: "group", "aria-label": "size by module and package" });
  const status = html("p", { class: "quiet status", "aria-live": "polite" });
  const grown = html("p", { class: "quiet" });
  const key = `zoom ${rowKey(row)}`;
  const zoom = (module) => () => {
    address.change(key, [module === whole ? "" : module.name]);
    draw(module);
    (module === whole ? map.firstChild : out).focus({ preventScroll: true });
  };
  const out = html("button", { type: "button", click: zoom(whole) }, "Zoom out");

  function draw(shown) {
    const parts = shown.parts.filter((part) => part.head > 0).sort((a, b) => b.head - a.head);
    const aspect = innerWidth < 700 ? 1 : 3;
    map.replaceChildren(...tiles(parts, [0, 0, aspect, 1]).map(([part, [left, top, width, height]]) => {
      const show = () => { status.textContent = plain(describe(part)); };
      const change = Math.min(Math.abs(growth(part)) / part.head, 1);
      return html("button", {
        type: "button", title: plain(describe(part)), class: growth(part) > 0 ? "grew" : "shrank", mouseenter: show, focus: show, click: part.parts ? zoom(part) : show,
        style: `left: ${(100 * left) / aspect}%; top: ${100 * top}%; width: ${(100 * width) / aspect}%; height: ${100 * height}%; --change: ${(60 * Math.sqrt(change)).toFixed(0)}%`,
      }, shown === whole ? part.name.replace(/^[^/]*\.[^/]*\//, "") : part.name.replace(shown.name + "/", ""), html("br"), bytes(part.head));
    }));
    oneTabStop(map);
    map.style.aspectRatio = aspect;
    out.hidden = shown === whole;
    status.textContent = plain(describe(shown));
    const most = shown.parts.filter((part) => Math.abs(growth(part)) >= 1024).sort((a, b) => Math.abs(growth(b)) - Math.abs(growth(a))).slice(0, 4);
    grown.textContent = most.length ? plain("Changed most: " + most.map(describe).join(", ")) : "";
  }

  draw(modules.get(address.read().get(key)) ?? whole);
  return fill(card(row, reasonOf(row), html("div", { class: "controls" }, out), map, status, grown), { class: "card whole", "data-state": `card ${rowKey(row)}` }, []);
}
