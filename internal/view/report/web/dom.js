
// Names and logs come from other people's code, so they only ever become text nodes.
// Control and direction characters are spelled out.
const plain = (text) => String(text).replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (c) => "\\u" + c.codePointAt(0).toString(16).padStart(4, "0"));

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat(3)) {
    if (child || child === 0) element.append(child instanceof Node ? child : plain(child));
  }
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// A name breaks after a slash. Only a part that is wider than its line breaks between its words.
const breakAt = (text, boundary) => text.split(boundary).flatMap((part) => [part, html("wbr")]);
const breakable = (name) => name.split(/(?<=\/)/).map((part) => html("span", { class: "part" }, breakAt(part, /(?<=[_.=,])|(?<=[a-z])(?=[A-Z])/)));

const percent = (share) => (share > 0 ? "+" : "") + (100 * share).toFixed(1) + "%";

function quantity(value, unit = "") {
  const bytes = /^B\/|-B(\/|$)/.test(unit);
  const symbol = bytes ? "B" : /(^|-)sec(\/|$)/.test(unit) ? "s" : "";
  const step = bytes ? 1024 : 1000;
  const prefixes = bytes ? ["", "Ki", "Mi", "Gi", "Ti"] : ["", "k", "M", "G", "T"];
  let power = value === 0 ? 0 : Math.min(Math.floor(Math.log(Math.abs(value)) / Math.log(step) + 1e-9), 4);
  power = Math.max(power, symbol === "s" ? -3 : 0);
  return Number((value / step ** power).toPrecision(4)) + (power < 0 ? "mµn"[-power - 1] : prefixes[power]) + symbol;
}

// oneTabStop lets Tab enter a group once, at the given member or its first. The arrow keys then move within it.
function oneTabStop(group, start, members = [...group.children]) {
  const choose = (chosen) => members.forEach((member) => member.setAttribute("tabindex", member === chosen ? 0 : -1));
  choose(start ?? members[0]);
  group.onkeydown = (event) => {
    const at = members.indexOf(event.target);
    const to = { ArrowRight: at + 1, ArrowDown: at + 1, ArrowLeft: at - 1, ArrowUp: at - 1, Home: 0, End: members.length - 1 }[event.key];
    if (at < 0 || !members[to]) return;
    event.preventDefault();
    choose(members[to]);
    members[to].focus();
  };
}

// paged draws only the first items, which keeps thousands of them quick. The address keeps their number under the id.
function paged(id, items, first, later, container, draw) {
  const key = `more ${id}`;
  let shown = 0;
  const more = html("button", { class: "more", type: "button", click() {
    const next = container.children.length;
    extend(later);
    address.change(key, [shown]);
    // The button may be gone now, or far below.
    const first = container.children[next];
    (first.querySelector("button") ?? Object.assign(first, { tabIndex: -1 })).focus();
  } });
  function extend(size) {
    container.append(...items.slice(shown, shown + size).flatMap(draw));
    shown += size;
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${items.length - shown} left)`;
  }
  extend(Math.max(first, Number(address.read().get(key)) || 0));
  return more;
}

// sortable returns a table of items. A column has a title and a cell, and may have a key to sort by.
// At first it draws as far as the item that is wanted.
function sortable(id, items, columns, usual, decorate = (row) => row, wanted = () => false) {
  const wrapper = html("div");
  const [, descending, title] = /^(-?)(.*)/.exec(address.read().get(`sort ${id}`) ?? "");
  const chosen = columns.findIndex((column) => column.title === title);
  const order = chosen < 0 ? { ...usual } : { column: chosen, sign: descending ? -1 : 1 };
  function draw(wanted) {
    const { key } = columns[order.column];
    const missing = (value) => value === null || value === undefined;
    const sorted = [...items].sort((a, b) => {
      const [x, y] = [key(a), key(b)];
      return missing(x) - missing(y) || order.sign * (x < y ? -1 : x > y ? 1 : 0);
    });
    const headers = columns.map((column, i) => {
      const click = () => {
        Object.assign(order, { sign: order.column === i ? -order.sign : 1, column: i });
        address.change(`sort ${id}`, [(order.sign < 0 ? "-" : "") + column.title]);
        draw(() => false);
        wrapper.querySelectorAll("th button")[i].focus();
      };
      const direction = order.sign > 0 ? "ascending" : "descending";
      return html("th", { class: column.class, "aria-sort": order.column === i ? direction : undefined }, html("button", { type: "button", click }, column.title));
    });
    const body = html("tbody");
    const more = paged(id, sorted, Math.max(25, sorted.findLastIndex(wanted) + 1), 200, body, (item) => decorate(html("tr", {}, columns.map((c) => html("td", { class: c.class }, c.cell(item)))), item));
    wrapper.replaceChildren(html("table", {}, html("thead", {}, html("tr", {}, headers)), body), more);
  }
  draw(wanted);
  return wrapper;
}
