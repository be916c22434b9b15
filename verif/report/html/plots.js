// An origin's small pictures: heat maps, the histogram of its errors, and its wrong bits.

const PLOT = { left: 38, top: 4, width: 218, height: 96 };
const PLOT_RIGHT = PLOT.left + PLOT.width;
const PLOT_BOTTOM = PLOT.top + PLOT.height;

/** `across` labels the left end, the middle and the right end; `down` the top, middle and bottom. */
function figure(caption, across, down, marks) {
  return html("figure", {},
    html("figcaption", {}, caption),
    svg("svg", { viewBox: `0 0 ${PLOT_RIGHT + 2} ${PLOT_BOTTOM + 16}`, role: "img" },
      svg("rect", { class: "ground", x: PLOT.left, y: PLOT.top, width: PLOT.width, height: PLOT.height }),
      marks,
      ["start", "middle", "end"].map((anchor, i) =>
        label(PLOT.left + (i * PLOT.width) / 2, PLOT_BOTTOM + 13, across[i], anchor)),
      label(PLOT.left - 4, PLOT.top + 8, down[0], "end"),
      svg("g", { transform: `translate(${PLOT.left - 8}, ${PLOT.top + PLOT.height / 2}) rotate(-90)` },
        label(0, 0, down[1], "middle")),
      label(PLOT.left - 4, PLOT_BOTTOM, down[2], "end")));
}

/** The box is given in shares of the plot, from its top left. */
function box(attributes, [left, top, width, height], tip) {
  return svg("rect", {
    ...attributes,
    x: PLOT.left + left * PLOT.width,
    y: PLOT.top + top * PLOT.height,
    width: width * PLOT.width,
    height: height * PLOT.height,
  }, svg("title", {}, tip));
}

const SHORT_COUNT = new Intl.NumberFormat("en-US", { notation: "compact" });

function heatMap(map) {
  const most = Math.max(...map.cells);
  const span = (index, step) => (step === 1 ? index : `${index * step} to ${(index + 1) * step - 1}`);
  const cells = map.cells.map((share, index) => {
    const row = Math.floor(index / map.columns);
    const column = index % map.columns;
    // Even one wrong element in a large cell has to show.
    return share > 0 && box({ class: "cell", opacity: 0.25 + (0.75 * share) / most },
      [column / map.columns, row / map.rows, 1 / map.columns, 1 / map.rows],
      `${map.row_label} ${span(row, map.row_step)}, ${map.column_label} ${span(column, map.column_step)}: ${percent(share)} wrong`);
  });
  const last = (cellCount, step) => (step === 1 ? "" : "~") + SHORT_COUNT.format(cellCount * step - 1);
  return figure(`Wrong ${map.title}, up to ${percent(most)}`,
    ["0", map.column_label, last(map.columns, map.column_step)],
    ["0", map.row_label, last(map.rows, map.row_step)], cells);
}

/** Each column is a list of stacked [style, count, tip]. No count above 0 is too low to see. */
function barChart(caption, across, columns) {
  const most = Math.max(...columns.map((parts) => parts.reduce((sum, part) => sum + part[1], 0)));
  const width = Math.min(0.84 / columns.length, 0.2);
  const bars = columns.map((parts, column) => {
    let top = 1;
    return parts.filter((part) => part[1] > 0).map(([style, amount, tip]) => {
      const height = Math.max(0.015, (0.97 * amount) / most);
      top -= height;
      return box({ class: style }, [(column + 0.5) / columns.length - width / 2, top, width, height], tip);
    });
  });
  return most > 0 && figure(caption, across, [SHORT_COUNT.format(most), "elements", "0"], bars);
}

function histogram(bins) {
  if (bins.length === 0) return null;
  const span = (from, to) => (from === to ? real(from) : `${real(from)} to ${real(to)}`);
  const across = bins.length === 1
    ? ["", span(bins[0][0], bins[0][1]), ""]
    : [real(bins[0][0]), "", real(bins.at(-1)[1])];
  return barChart("Error, actual − expected", across,
    bins.map(([from, to, amount]) => [["cell", amount, `${span(from, to)}: ${count(amount)}`]]));
}

function wrongBits(bits) {
  const columns = bits.map(([set, cleared], bit) => [
    ["cell", set, `bit ${bit} is 1 for 0 in ${count(set)}`],
    ["cleared", cleared, `bit ${bit} is 0 for 1 in ${count(cleared)}`],
  ]);
  const caption = ["Wrong bits ", html("span", { class: "key origin" }, "set "),
    html("span", { class: "key", style: "--state: var(--accent)" }, "cleared")];
  return barChart(caption, [String(bits.length - 1), "bit", "0"], columns.reverse());
}

function plotsOf({ plots }) {
  return html("div", { class: "plots" },
    plots.heat_maps.map(heatMap), histogram(plots.histogram), wrongBits(plots.bits));
}

