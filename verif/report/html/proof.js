// The page of `prove`. It shows the JSON report that it holds.

function card(title, ...children) {
  return html("section", { class: "card" }, html("h2", {}, title), children);
}

function badge(word) {
  return html("span", { class: `badge ${word}` }, word);
}

function nodeText(place) {
  return place.block === "main" ? String(place.node) : `${place.node} in ${place.block}`;
}

/** A bar for each integer sum: the bits that it needs, under the bits that it has. */
function accumulatorChart(layers, askedBits) {
  const [width, left, top, height] = [720, 30, 8, 150];
  const widthOf = ({ accumulator }) => accumulator.bits + accumulator.headroom;
  const most = layers.reduce(
    (bits, layer) => Math.max(bits, layer.accumulator.bits, widthOf(layer)), 8);
  const ceiling = 8 * Math.ceil(most / 8);
  const y = (bits) => top + height * (1 - bits / ceiling);
  const pitch = Math.min((width - left) / layers.length, 60);
  const line = (bits, kind) =>
    svg("line", { class: kind, x1: left, x2: width, y1: y(bits), y2: y(bits) });

  const ticks = Array.from({ length: ceiling / 8 + 1 }, (_, i) => 8 * i);
  const labelEvery = Math.ceil(30 / pitch);
  const bars = layers.map((layer, i) => {
    const { bits, headroom, range } = layer.accumulator;
    const x = left + i * pitch;
    const bar = (kind, to) => svg("rect",
      { class: kind, x: x + pitch * 0.1, width: pitch * 0.8, y: y(to), height: y(0) - y(to) });
    return svg("g", { class: headroom < 0 ? "fails" : "holds" },
      svg("title", {}, `${layer.operator} ${layer.tensor}: ${range.text}, ${bits} bits`),
      bar("headroom", widthOf(layer)),
      bar("mark", bits),
      pitch >= 14 && label(x + pitch / 2, y(bits) - 3, String(bits), "middle"),
      i % labelEvery === 0 && label(x + pitch / 2, y(0) + 13, String(layer.node), "middle"));
  });
  return svg("svg",
    { viewBox: `0 0 ${width} ${top + height + 18}`, role: "img", "aria-label": "Bits by node" },
    ticks.map((bits) => [line(bits, "grid-line"), label(left - 5, y(bits) + 3, String(bits), "end")]),
    bars,
    askedBits !== null && line(askedBits, "limit"));
}

function checkTable(proof, checks) {
  return table(["Answer", "Node", "Rule", "Range", "Allowed", "Tensor and evidence"],
    checks.map((check) => {
      const folder = proof.witnesses[check.witness]?.folder;
      return [badge(check.answer), nodeText(check), check.rule, check.range?.text ?? "",
        check.allowed?.text ?? "",
        [nameText(check.tensor), check.detail && html("p", {}, check.detail),
          folder && html("p", {}, "Witness: ", nameText(folder))]];
    }));
}

function inputTable(inputs) {
  const safeText = (input) => (input.is_index ? input.safe_range?.text ?? "none found" : "");
  return table(["Type", "Shape", "Range", "Safe as an index", "Name"], inputs.map((input) =>
    [input.type, bracketed(input.shape), input.range.text, safeText(input), nameText(input.name)]));
}

function layerTable(layers) {
  return table(["Node", "Operator", "Type", "Range", "Accumulator", "Bits", "Headroom", "Tensor"],
    layers.map(({ accumulator, ...layer }) => [
      nodeText(layer), layer.operator, layer.type, layer.range?.text ?? "",
      accumulator?.range.text ?? "", accumulator?.bits ?? "", accumulator?.headroom ?? "",
      nameText(layer.tensor)]));
}

function showProof(proof) {
  const answering = (answer) => proof.checks.filter((check) => check.answer === answer);
  const [proved, failing, open] = ["holds", "fails", "open"].map(answering);
  const sums = proof.layers.filter((layer) => layer.accumulator);
  const folded = (title, content) =>
    html("details", { class: "card" }, html("summary", {}, title), content);

  setChildren(document.getElementById("verdict"),
    html("div", { class: "bar" }, badge(proof.verdict), html("h1", {}, nameText(proof.graph))),
    proof.diagnostics.length === 0 && html("p", {},
      `${count(proof.checks.length, "check")}: ${count(proved.length)} proved, `,
      `${count(failing.length)} failing, ${count(open.length)} open`),
    proof.unbounded_loops.map((loop) =>
      html("p", { class: "muted" }, `The loop at node ${nodeText(loop)} was not shown to end.`)));
  setChildren(document.getElementById("proof"),
    proof.diagnostics.length > 0 && card("What every input fails",
      table(["Rule", "Reason"], proof.diagnostics.map((found) => [found.rule, found.message]))),
    failing.length + open.length > 0 &&
      card("Checks that are not proved", checkTable(proof, [...failing, ...open])),
    sums.length > 0 && card("Bits that each accumulator needs",
      accumulatorChart(sums, proof.accumulator_bits),
      html("p", { class: "muted" }, "By node. Grey is the headroom.")),
    proof.inputs.length > 0 && card("Inputs", inputTable(proof.inputs)),
    proof.layers.length > 0 && folded(count(proof.layers.length, "layer"), layerTable(proof.layers)),
    proved.length > 0 && folded(count(proved.length, "proved check"), checkTable(proof, proved)));
}

showProof(JSON.parse(document.getElementById("data").textContent));
