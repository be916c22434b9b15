// Joins the parts. The address names the selected tensor, so that a link can point at one.

function showNetwork(findings) {
  const views = [];
  const select = (index) => {
    history.replaceState(null, "", `#tensor-${index}`);
    show(index);
  };
  const show = (index) => {
    for (const view of views) view.select(index);
    showDetails(document.getElementById("details"), findings, index);
  };
  const followAddress = () => {
    const index = Number(/^#tensor-(\d+)$/.exec(location.hash)?.[1]);
    const first = findings.origins.find((origin) => !origin.waived) ?? findings.origins[0];
    show(index < findings.tensors.length ? index : first?.position ?? findings.tensors.length - 1);
  };
  views.push(new ErrorChart(document.getElementById("chart"), findings.tensors, select));
  views.push(new GraphView(document.getElementById("graph"), findings.tensors, select));
  window.addEventListener("hashchange", followAddress);
  followAddress();
}

function showReport(findings) {
  showVerdict(document.getElementById("verdict"), findings);
  showCauses(document.getElementById("causes"), findings);
  showScope(document.getElementById("scope"), findings);
  document.getElementById("network").hidden = findings.tensors.length === 0;
  if (findings.tensors.length > 0) showNetwork(findings);
}

showReport(JSON.parse(document.getElementById("findings").textContent));
