// What stands above and below the network: the verdict, the causes, and what was left out.

const STATES = {
  clean: "Agrees with the reference.",
  origin: "Wrong, given the device's own inputs: a fault starts here.",
  inherited: "Right, given the device's own inputs, which were already wrong.",
  undecidable: "Not shown to be wrong, but its inputs or a wide bound leave it open.",
  unobserved: "Not in the dump.",
};

function isUnexplained(bug) {
  return bug.cause === "unknown";
}

function headlineOf(findings) {
  if (findings.verdict === "invalid-test") {
    return `The test is ${findings.status}: the fault is in the test, not in the device`;
  }
  if (findings.verdict === "inconclusive") return "The device is not shown to be right, nor to be wrong";
  if (findings.origins.length === 0) {
    return findings.unjudged.length > 0 ? "No fault was found in what was dumped" : "No fault was found";
  }
  const waived = findings.origins.filter((origin) => origin.waived).length;
  const unknown = findings.bugs.filter(isUnexplained).length;
  const origins = count(findings.origins.length, "origin");
  return [
    unknown > 0
      ? `${origins}, ${count(unknown)} of unknown cause`
      : `${count(findings.bugs.length, "bug")} at ${origins}`,
    waived > 0 && `${count(waived)} waived`,
  ].filter(Boolean).join(", ");
}

function showVerdict(node, findings) {
  const tally = (state) => findings.tensors.filter((tensor) => tensor.state === state).length;
  setChildren(node,
    html("div", { class: "bar" },
      html("span", { class: `badge ${findings.verdict}` }, findings.verdict.replace("-", " ")),
      html("h1", {}, headlineOf(findings))),
    findings.tensors.length > 0 && html("div", { class: "bar" },
      Object.entries(STATES).map(([state, title]) =>
        html("span", { class: `key ${state}`, title }, `${count(tally(state))} ${state}`)),
      html("span", { class: "muted" }, `${percent(findings.observed_share)} of the graph observed`)));
}

function bugCard(findings, bug) {
  const origins = bug.origin_positions.map((index) => findings.origins[index]);
  const style = origins.every((origin) => origin.waived) ? "waived" : "origin";
  const mention = (origin) => html("span", {},
    tensorLink(findings, origin.position),
    html("span", { class: "muted" },
      origin.dumped_elements > 0 && ` ${count(origin.wrong_elements)} of ${count(origin.dumped_elements)} wrong`,
      origin.flaky && ", flaky",
      origin.waived && ", waived"));
  return html("div", { class: `card ${style}` },
    html("div", { class: "bar" },
      html("span", { class: "badge" }, bug.cause),
      html("h2", {}, bug.description)),
    html("div", { class: "bar" }, firstFew(origins, mention)));
}

function showCauses(node, findings) {
  const note = (content) => html("div", { class: "card undecidable" }, content);
  const named = findings.bugs.filter((bug) => !isUnexplained(bug));
  const unexplained = findings.bugs.filter(isUnexplained).flatMap((bug) => bug.origin_positions);
  setChildren(node,
    findings.diagnostics_text && note(html("pre", {}, findings.diagnostics_text)),
    findings.verdict !== "mismatch" &&
      firstFew(findings.unjudged, ({ problem, remedy }) => note([html("b", {}, problem), " ", remedy]), 3),
    findings.hidden_error_summary && html("p", {}, findings.hidden_error_summary),
    findings.advice.map(note),
    firstFew(named, (bug) => bugCard(findings, bug), 20),
    unexplained.length > 0 &&
      bugCard(findings, { cause: "unknown", description: "No cause was found", origin_positions: unexplained }));
}

function placementTable({ placements }) {
  if (placements.length === 0) return null;
  const columns = [
    ["Tensor", (placement) => placement.tensor],
    ["File", (placement) => placement.file],
    ["Address", (placement) => placement.address],
    ["Written", (placement) => placement.first_time && `${placement.first_time} to ${placement.last_time}`],
    ["Basis", (placement) => placement.basis],
    ["Evidence", (placement) => placement.evidence],
  ].filter(([, textOf]) => placements.some(textOf));
  return html("details", {},
    html("summary", {}, `Where the tensors are (${count(placements.length)})`),
    table(columns.map(([heading]) => heading),
      placements.map((placement) => columns.map(([, textOf]) => textOf(placement)))));
}

function showScope(node, findings) {
  const line = (heading, names) => names.length > 0 &&
    html("div", { class: "bar" }, html("b", {}, heading), firstFew(names, nameText));
  setChildren(node,
    line("Dump next", findings.dump_next),
    line("Test", [findings.test]),
    findings.dumps.map((dump) =>
      [line("Dump", [dump.path]), line("Unmatched files", dump.unmatched_files), placementTable(dump)]),
    html("p", {}, `tosa-assay ${findings.program_version}`));
}

