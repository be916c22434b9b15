// All that is known of the selected tensor. For an origin, the cause comes first.

function pairsText(pairs) {
  return Object.entries(pairs).map(([name, text]) => `${name}: ${text}`).join(" · ");
}

function causeBox(origin) {
  const cause = origin.explanation;
  const alternative = (other) => html("li", {},
    "Also fits: ", html("b", {}, other.cause), ` ${other.description}`,
    other.to_tell_apart && html("div", { class: "muted" }, `To tell them apart: ${other.to_tell_apart}`));
  return html("div", { class: "cause" },
    html("p", {}, html("b", {}, cause.cause), " ", cause.description || "No cause was found."),
    html("p", { class: "muted" }, pairsText(cause.parameters)),
    html("ul", {}, origin.observations.map((text) => html("li", {}, text)), origin.alternatives.map(alternative)));
}

function remarksOn(origin) {
  const remark = (heading, ...content) => html("p", {}, html("b", {}, heading), " ", content);
  const dumps = `an origin in ${origin.origin_in} of ${count(origin.observed_in, "dump")}`;
  const varies = origin.flaky && origin.origin_in === origin.observed_in ? ", with different values" : "";
  return [
    origin.waived && remark("Waived:", origin.waiver_reason),
    origin.observed_in > 1 && remark(origin.flaky ? "Flaky:" : "Repeatable:", dumps + varies),
    origin.within_bounds_if_fused.length > 0 &&
      remark("Within bounds if fused with:", nameText(origin.within_bounds_if_fused.join(", "))),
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
    ["Written at", ({ time, unwritten }) =>
      unwritten ? ["never", time && `its strobe was off at ${time}`].filter(Boolean).join("; ") : time],
  ].filter(([, textOf]) => elements.some(textOf));
  return html("div", {},
    table(columns.map(([heading]) => heading),
      elements.map((element) => columns.map(([, textOf]) => nameText(textOf(element))))),
    !hasSeveralFiles && html("p", { class: "muted" }, nameText(elements[0].file)));
}

function suspectList(origin) {
  const { suspects, explanation } = origin;
  const entry = (suspect) => html("p", {},
    html("b", {}, suspect.operator), " ", nameText(suspect.tensor),
    suspect.layer && [" in ", nameText(suspect.layer)], " ",
    suspects.length > 1 && suspect.node === explanation.node && [html("span", { class: "badge origin" }, "cause"), " "],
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
  const origin = findings.origins.find(({ position }) => position === index);
  const readers = findings.tensors.flatMap((other, at) => (other.input_positions.includes(index) ? [at] : []));
  const facts = [
    tensor.node >= 0 ? `${tensor.operator}, node ${tensor.node}` : tensor.operator,
    `${tensor.type} ${bracketed(tensor.shape)}`,
    tensor.is_output && "an output of the graph",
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
    tensor.grounds?.summary && html("p", {}, `Judged ${tensor.grounds.summary}.`),
    origin && [origin.summary && html("p", {}, html("b", {}, "Wrong: "), origin.summary), remarksOn(origin),
      plotsOf(origin), wrongElements(origin.first_wrong), suspectList(origin)],
    metricsTable(tensor),
    neighbours(findings, "Made from", tensor.input_positions),
    neighbours(findings, "Read by", readers));
}

