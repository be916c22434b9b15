// The graph as a list in the order of evaluation, with its edges in lanes down the left.
// Only the rows in view exist, so its size costs nothing.

const ROW_HEIGHT = 26;
const LANE_WIDTH = 12;
const MOST_LANES = 12;

/**
 * A tensor holds a lane from its own row to that of its last reader. Gives each row its lane, and
 * the tensors in all lanes above and below it. The last lane is never held: a tensor that finds no
 * other free stands there without edges, and its readers' details still list it.
 */
function assignLanes(tensors) {
  const lastReader = tensors.map(() => -1);
  tensors.forEach((tensor, index) => tensor.input_positions.forEach((input) => (lastReader[input] = index)));
  let above = Array(MOST_LANES).fill(-1);
  return tensors.map((tensor, index) => {
    const below = above.map((held) => (lastReader[held] > index ? held : -1));
    const lane = below.indexOf(-1);
    if (lastReader[index] > index && lane < MOST_LANES - 1) below[lane] = index;
    const row = { lane, above, below };
    above = below;
    return row;
  });
}

class GraphView {
  constructor(node, tensors, onSelect) {
    this.tensors = tensors;
    this.onSelect = onSelect;
    this.selected = 0;
    this.lanes = assignLanes(tensors);
    this.width = LANE_WIDTH * (1 + this.lanes.reduce((most, row) => Math.max(most, row.lane), 0));
    this.sheet = html("div", { style: `height: ${tensors.length * ROW_HEIGHT}px` });
    this.list = html("div", {
      class: "rows",
      role: "listbox",
      tabindex: 0,
      "aria-label": "Tensors",
      onscroll: () => this.draw(),
      onkeydown: (event) => this.moveBy(event),
    }, this.sheet);
    this.search = html("input", {
      type: "search",
      placeholder: "Find tensor or layer",
      "aria-label": "Find a tensor; Enter finds the next",
      oninput: () => this.find(0),
      onkeydown: (event) => event.key === "Enter" && this.find(1),
    });
    this.matches = html("span", { class: "muted" });
    const isOrigin = (tensor) => tensor.state === "origin";
    setChildren(node,
      html("div", { class: "bar" },
        html("h2", {}, "Graph"), this.matches, this.search,
        tensors.some(isOrigin) && html("button", { onclick: () => this.selectNext(isOrigin, 1) }, "Next origin")),
      this.list);
  }

  selectNext(isWanted, skip) {
    const total = this.tensors.length;
    for (let step = skip; step < total + skip; ++step) {
      const index = (this.selected + step) % total;
      if (isWanted(this.tensors[index])) return this.onSelect(index);
    }
  }

  find(skip) {
    const query = this.search.value.toLowerCase();
    const isWanted = (tensor) =>
      [tensor.name, tensor.layer, tensor.operator, tensor.state].some((text) => text?.toLowerCase().includes(query));
    setChildren(this.matches, query && `${count(this.tensors.filter(isWanted).length)} found`);
    if (query) this.selectNext(isWanted, skip);
  }

  moveBy(event) {
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -15, PageDown: 15, Home: -Infinity, End: Infinity };
    if (!(event.key in steps)) return;
    event.preventDefault();
    this.onSelect(Math.max(0, Math.min(this.tensors.length - 1, this.selected + steps[event.key])));
  }

  select(index) {
    this.selected = index;
    const top = index * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.list;
    if (top < scrollTop || top + ROW_HEIGHT > scrollTop + clientHeight) {
      this.list.scrollTop = top - ROW_HEIGHT * Math.floor(clientHeight / ROW_HEIGHT / 3);
    }
    this.draw();
  }

  draw() {
    const spare = 10;
    const first = Math.max(0, Math.floor(this.list.scrollTop / ROW_HEIGHT) - spare);
    const end = first + Math.ceil(this.list.clientHeight / ROW_HEIGHT) + 2 * spare;
    setChildren(this.sheet, this.tensors.slice(first, end).map((_, i) => this.row(first + i)));
  }

  edgesOf(index) {
    const { lane, above, below } = this.lanes[index];
    const xOf = (position) => (position + 0.5) * LANE_WIDTH;
    const middle = ROW_HEIGHT / 2;
    const edge = (from, d) => svg("path", { class: `edge ${this.tensors[from].state}`, d });
    const tensor = this.tensors[index];
    return svg("svg", { width: this.width, height: ROW_HEIGHT },
      above.map((held, position) => held >= 0 && [
        below[position] === held && edge(held, `M${xOf(position)},0V${ROW_HEIGHT}`),
        tensor.input_positions.includes(held) && edge(held, `M${xOf(position)},0Q${xOf(position)},${middle} ${xOf(lane)},${middle}`),
      ]),
      below[lane] === index && edge(index, `M${xOf(lane)},${middle}V${ROW_HEIGHT}`),
      svg("circle", { class: "mark", cx: xOf(lane), cy: middle, r: tensor.state === "origin" ? 6 : 4 }));
  }

  row(index) {
    const tensor = this.tensors[index];
    return html("div", {
      class: `row ${tensor.state}`,
      role: "option",
      style: `top: ${index * ROW_HEIGHT}px; height: ${ROW_HEIGHT}px`,
      title: tensor.name,
      "aria-selected": index === this.selected,
      onclick: () => this.onSelect(index),
    },
    this.edgesOf(index),
    html("span", {}, tensor.operator),
    html("span", {}, nameText(tensor.name), tensor.layer && html("span", { class: "muted" }, " ", nameText(tensor.layer))),
    html("span", { class: "muted" }, `${tensor.type.toLowerCase()} ${tensor.shape.join("×")}`),
    html("span", { class: "state" }, tensor.state));
  }
}

