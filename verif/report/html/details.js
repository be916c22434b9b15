// All that is known of the selected tensor. For an origin, the cause comes first.

function pairsText(pairs) {
  return pairs.map(([name, text]) => `${name}: ${text}`).join(" · ");
}

function causeBox(origin) {
  const { cause } = origin;
  const alternative = (other) => html("li", {},
    "Also fits: ", html("b", {}, other.name), ` ${other.description}`,
    other.toTellApart && html("div", { class: "muted" }, `To tell them apart: ${other.toTellApart}`));
  return html("div", { class: "cause" },
    html("p", {}, html("b", {}, cause.name), " ", cause.description || "No cause was found."),
    html("p", { class: "muted" }, pairsText(cause.parameters)),
    html("ul", {}, origin.observations.map((text) => html("li", {}, text)), origin.alternatives.map(alternative)));
}

function remarksOn(origin) {
  const remark = (heading, ...content) => html("p", {}, html("b", {}, heading), " ", content);
  const dumps = `an origin in ${origin.originIn} of ${count(origin.observedIn, "dump")}`;
  const varies = origin.isFlaky && origin.originIn === origin.observedIn ? ", with different values" : "";
  return [
    origin.waiver !== null && remark("Waived:", origin.waiver),
    origin.observedIn > 1 && remark(origin.isFlaky ? "Flaky:" : "Repeatable:", dumps + varies),
    origin.withinBoundsIfFused.length > 0 &&
      remark("Within bounds if fused with:", nameText(origin.withinBoundsIfFused.join(", "))),
    origin.reproducer && remark("Reproducer:", nameText(origin.reproducer)),
  ];
}

function wrongElements(elements) {
  if (elements.length === 0) return null;
  const hasSeveralFiles = elements.some((element) => element.file !== elements[0].file);
  const columns = [
    ["Element", (element) => bracketed(element.coordinates)],
    ["Expected", (element) => element.expected],
    ["Actual", (element) => element.actual],
    ["Allowed", (element) => element.allowed],
    ["File", (element) => hasSeveralFiles && element.file],
    ["Address", (element) => element.file && element.address],
    ["Line", (element) => element.line > 0 && String(element.line)],
  ].filter(([, textOf]) => elements.some(textOf));
  return html("div", {},
    table(columns.map(([heading]) => heading),
      elements.map((element) => columns.map(([, textOf]) => nameText(textOf(element))))),
    !hasSeveralFiles && html("p", { class: "muted" }, nameText(elements[0].file)));
}

function suspectList(origin) {
  const { suspects, cause } = origin;
  const entry = (suspect) => html("p", {},
    html("b", {}, suspect.op), " ", nameText(suspect.tensor),
    suspect.layer && [" in ", nameText(suspect.layer)], " ",
    suspects.length > 1 && suspect.node === cause.node && [html("span", { class: "badge origin" }, "cause"), " "],
    html("span", { class: "muted" }, pairsText(suspect.attributes)));
  return suspects.length > 0 && html("div", {},
    html("h3", {}, suspects.length > 1 ? count(suspects.length, "suspect operator") : "Operator"),
    firstFew(suspects, entry));
}

function metricsTable(tensor) {
  const rows = [["reference run", tensor.accumulated], ["own inputs", tensor.local]]
    .filter(([, metrics]) => metrics)
    .map(([against, metrics]) => [against, count(metrics.different),
      ...METRICS.map((metric) => real(metrics[metric.key], metric.digits))]);
  return rows.length > 0 && table(["Against", "differ", ...METRICS.map((metric) => metric.name)], rows);
}

function neighbours(findings, heading, indices) {
  return indices.length > 0 && html("div", { class: "bar" }, html("h3", {}, heading),
    firstFew(indices, (index) =>
      html("span", { class: `key ${findings.tensors[index].state}` }, tensorLink(findings, index))));
}

function showDetails(node, findings, index) {
  const tensor = findings.tensors[index];
  const origin = findings.origins[tensor.origin];
  const readers = findings.tensors.flatMap((other, at) => (other.inputs.includes(index) ? [at] : []));
  const facts = [
    tensor.node >= 0 ? `${tensor.op}, node ${tensor.node}` : tensor.op,
    `${tensor.type} ${bracketed(tensor.shape)}`,
    tensor.isOutput && "an output of the graph",
    tensor.coverage > 0 && tensor.coverage < 1 && `${percent(tensor.coverage)} of it dumped`,
  ];
  setChildren(node,
    html("div", {},
      html("div", { class: "bar" },
        html("span", { class: "name title" }, tensor.name),
        html("span", { class: `badge ${tensor.state}` }, tensor.state)),
      html("p", { class: "muted" }, facts.filter(Boolean).join(" · "), tensor.layer && [" · layer ", nameText(tensor.layer)])),
    origin ? causeBox(origin) : html("p", {}, STATES[tensor.state]),
    tensor.note && html("p", {}, tensor.note),
    origin && [html("p", {}, html("b", {}, "Wrong: "), origin.errorLine), remarksOn(origin), plotsOf(origin),
      wrongElements(origin.firstWrong), suspectList(origin)],
    metricsTable(tensor),
    neighbours(findings, "Made from", tensor.inputs),
    neighbours(findings, "Read by", readers));
}

