"use strict";
// Building elements and writing numbers. Text only ever enters the page as text nodes.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  return setChildren(node, children);
}

/** Lists are flattened, and false, null and "" are left out. */
function setChildren(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child);
  }
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function label(x, y, text, anchor = "start") {
  return svg("text", { x, y, "text-anchor": anchor }, text);
}

function table(headings, rows) {
  const row = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  return html("table", {}, row("th", headings), rows.map((cells) => row("td", cells)));
}

function nameText(name) {
  return html("span", { class: "name" }, name);
}

function tensorLink(findings, index) {
  return html("a", { class: "name", href: `#tensor-${index}` }, findings.tensors[index].name);
}

/** The first few items, and a button that shows the rest. */
function firstFew(items, render, shown = 8) {
  const first = items.slice(0, shown).map(render);
  if (items.length <= shown) return first;
  const more = html("button", {}, `${count(items.length - shown)} more`);
  more.addEventListener("click", () => {
    for (const item of items.slice(shown)) more.before(render(item));
    more.remove();
  });
  return [first, more];
}

const COUNT_FORMAT = new Intl.NumberFormat("en-US");

function count(number, noun) {
  const digits = COUNT_FORMAT.format(number);
  return noun ? `${digits} ${noun}${number === 1 ? "" : "s"}` : digits;
}

/** null stands for a number that is not finite. */
function real(number, digits = 3) {
  if (number === null) return "∞";
  const size = Math.abs(number);
  if (Number.isInteger(number) && size < 1e7) return count(number);
  const rounded = Number(number.toPrecision(digits));
  return size < 1e-3 || size >= 1e7 ? rounded.toExponential() : String(rounded);
}

/** Never rounded to none or all. */
function percent(share) {
  if (share > 0.995 && share < 1) return ">99%";
  return share > 0 && share < 0.001 ? "<0.1%" : `${real(share * 100, 2)}%`;
}

function bracketed(numbers) {
  return `[${numbers.join(", ")}]`;
}

