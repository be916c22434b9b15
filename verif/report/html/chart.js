// Error growth along the network, over a strip that shows each tensor's state.

/** On a logarithmic axis, an error of 0 gets a line of its own below the smallest power of ten. */
function errorAxis(values) {
  const powers = values.filter((value) => value > 0).map(Math.log10);
  const low = Math.floor(powers.reduce((a, b) => Math.min(a, b), powers[0] ?? 0));
  const high = Math.ceil(powers.reduce((a, b) => Math.max(a, b), low + 1));
  const step = Math.ceil((high - low) / 4);
  const ticks = [0];
  for (let power = high; power >= low; power -= step) ticks.push(Number(`1e${power}`));
  const shareOf = (value) =>
    value === null ? 1 : value > 0 ? 0.18 + (0.82 * (Math.log10(value) - low)) / (high - low) : 0;
  return { ticks: ticks.filter(Number.isFinite), shareOf };
}

function cosineAxis(values) {
  const low = values.reduce((a, b) => Math.min(a, b ?? 1), 1);
  const span = low < 1 ? Math.min(2, 10 ** Math.ceil(Math.log10(1 - low))) : 1;
  return { ticks: [1, 1 - span / 2, 1 - span], shareOf: (value) => 1 - (1 - (value ?? 1)) / span };
}

/** An exact tensor has no noise, and gets a line of its own at the top. */
function sqnrAxis(values) {
  const finite = values.filter((value) => value !== null);
  const low = 20 * Math.floor(finite.reduce((a, b) => Math.min(a, b), 0) / 20);
  const high = 20 * Math.ceil(finite.reduce((a, b) => Math.max(a, b), 20) / 20);
  const shareOf = (value) => (value === null ? 1 : (0.82 * (value - low)) / (high - low));
  return { ticks: [null, high, (low + high) / 2, low], shareOf };
}

const METRICS = [
  { key: "max_error", name: "max error", axisOf: errorAxis, digits: 3 },
  { key: "max_ulp", name: "max ULP", axisOf: errorAxis, digits: 3 },
  { key: "cosine", name: "cosine", axisOf: cosineAxis, digits: 8 },
  { key: "sqnr_db", name: "SQNR dB", axisOf: sqnrAxis, digits: 3 },
];

/** The SQNR of the furthest and of the nearest trial, if trials were made. */
const legalBandOf = (tensor) => tensor.grounds?.legal_sqnr_db;

class ErrorChart {
  static WIDTH = 720;
  static LEFT = 64;
  static TOP = 12;
  static PLOT_HEIGHT = 104;

  constructor(node, tensors, onSelect) {
    this.tensors = tensors;
    this.pitch = (ErrorChart.WIDTH - ErrorChart.LEFT - 4) / tensors.length;
    this.cursor = svg("line", { class: "cursor", y1: 4, y2: 142 });
    this.tip = svg("title");
    this.plot = svg("svg", {
      viewBox: `0 0 ${ErrorChart.WIDTH} 144`,
      role: "img",
      onclick: (event) => onSelect(this.indexAt(event)),
      onmousemove: (event) => setChildren(this.tip, tensors[this.indexAt(event)].name),
    });
    this.buttons = METRICS.map((metric) =>
      html("button", { onclick: () => this.draw(metric) }, metric.name));
    const hasBands = tensors.some(legalBandOf);
    setChildren(node,
      html("div", { class: "bar" }, html("h2", {}, "Error along the network"), this.buttons),
      this.plot,
      html("p", { class: "muted" },
        "● against the reference run\u2003○ against the device's own inputs, where not exact",
        hasBands && "\u2003▮ the SQNR of legal devices on those inputs"));
    this.draw(hasBands ? METRICS.at(-1) : METRICS[0]);
  }

  xOf(index) {
    return ErrorChart.LEFT + (index + 0.5) * this.pitch;
  }

  indexAt(event) {
    const box = this.plot.getBoundingClientRect();
    const x = ((event.clientX - box.left) * ErrorChart.WIDTH) / box.width - ErrorChart.LEFT;
    return Math.max(0, Math.min(this.tensors.length - 1, Math.floor(x / this.pitch)));
  }

  select(index) {
    fill(this.cursor, { x1: this.xOf(index), x2: this.xOf(index) }, []);
  }

  /** One path for each state, however many tensors there are. Origins are drawn last. */
  pathsByState(style, shapeOf) {
    return ["unobserved", "clean", "inherited", "undecidable", "origin"].map((state) => {
      const shapes = this.tensors.map((tensor, index) => (tensor.state === state && shapeOf(tensor, index)) || "");
      return svg("path", { class: `${style} ${state}`, d: shapes.join("") });
    });
  }

  draw(metric) {
    METRICS.forEach((other, i) => this.buttons[i].setAttribute("aria-pressed", other === metric));
    const measured = this.tensors.flatMap((tensor) => [tensor.accumulated, tensor.local]);
    const bands = this.tensors.map((tensor) => metric.key === "sqnr_db" && legalBandOf(tensor));
    const axis = metric.axisOf(
      [...measured.filter(Boolean).map((metrics) => metrics[metric.key]), ...bands.filter(Boolean).flat()]);
    const yOf = (value) => ErrorChart.TOP + ErrorChart.PLOT_HEIGHT * (1 - axis.shareOf(value));
    const point = (metrics, index) => `${this.xOf(index)},${yOf(metrics[metric.key])}`;
    const circle = (metrics, index, r) =>
      `M${point(metrics, index)}m${-r},0a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0`;
    const radius = (tensor) => (tensor.state === "origin" ? 3.5 : Math.max(1, Math.min(2.5, this.pitch)));
    const curve = this.tensors.map((tensor, i) => tensor.accumulated && point(tensor.accumulated, i));
    const stripe = (tensor, index) => {
      const width = Math.max(this.pitch - (this.pitch > 5 ? 1 : 0), tensor.state === "origin" ? 3 : 0);
      return `M${this.xOf(index) - width / 2},130h${width}v9h${-width}z`;
    };
    const band = ([lowest, highest], index) => {
      const width = Math.max(4, Math.min(16, this.pitch));
      const height = Math.max(2, yOf(lowest) - yOf(highest));
      return `M${this.xOf(index) - width / 2},${yOf(highest)}h${width}v${height}h${-width}z`;
    };
    setChildren(this.plot,
      this.tip,
      axis.ticks.map((tick) => [
        svg("line", { class: "grid-line", x1: ErrorChart.LEFT, x2: ErrorChart.WIDTH, y1: yOf(tick), y2: yOf(tick) }),
        label(ErrorChart.LEFT - 6, yOf(tick) + 4, real(tick, metric.digits), "end"),
      ]),
      label(ErrorChart.LEFT - 6, 138, "state", "end"),
      svg("path", { class: "band", d: bands.map((each, index) => (each ? band(each, index) : "")).join("") }),
      this.cursor,
      svg("polyline", { class: "curve", points: curve.filter(Boolean).join(" ") }),
      this.pathsByState("mark", (tensor, i) => tensor.accumulated && circle(tensor.accumulated, i, radius(tensor))),
      this.pathsByState("ring", (tensor, i) => tensor.local?.different > 0 && circle(tensor.local, i, radius(tensor) + 2.5)),
      this.pathsByState("mark", stripe));
  }
}

