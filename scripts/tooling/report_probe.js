// Put at the top of a report by scripts/check browser. It uses every control, and leaves a list of
// what went wrong in the page.
(() => {
  const problems = new Set();
  const expect = (holds, problem) => holds || problems.add(problem);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const one = (selector) => document.querySelector(selector);
  window.addEventListener("error", (event) => problems.add(`script error: ${event.message}`));
  document.addEventListener("securitypolicyviolation", (event) => problems.add(`loads ${event.blockedURI}`));

  function checkPage() {
    expect(window.pwned === undefined && all("img").length === 0 && all("script").length === 3,
      "a name became markup");
    expect(document.documentElement.scrollWidth <= window.innerWidth, "the page is wider than the window");
    expect(!all("svg").some((picture) => /NaN|undefined|Infinity/.test(picture.outerHTML)),
      "a picture has a coordinate that is no number");
    expect(!/\bundefined\b|\[object /.test(document.body.innerText), "a value is missing from the text");
  }

  function checkSelected(name) {
    expect(one("#details .title").textContent === name, `the details do not show ${name}`);
    const row = one(".row[aria-selected=true]")?.getBoundingClientRect();
    const list = one(".rows").getBoundingClientRect();
    expect(row && row.top >= list.top - 1 && row.bottom <= list.bottom + 1, `${name} is not in view`);
    expect(all(".row").length < 100, "the graph has rows that are far out of view");
    checkPage();
  }

  function useNetwork({ tensors, origins }) {
    for (const button of all("#chart button")) {
      button.click();
      checkPage();
    }
    expect(all("#chart *").length < 100, "the chart has elements for single tensors");
    const press = (key) => one(".rows").dispatchEvent(new KeyboardEvent("keydown", { key }));
    press("End");
    checkSelected(tensors.at(-1).name);
    press("Home");
    for (const origin of origins.slice(0, 20)) {
      one("#graph button").click();
      checkSelected(origin.tensor);
      expect(one("#details .cause").textContent.includes(origin.cause), "a cause is missing");
      expect(all("#details figure").length >= 3, "an origin lacks its pictures");
    }
    for (const name of EXPECTED_NAMES) {
      one("#graph input").value = name;
      one("#graph input").dispatchEvent(new Event("input"));
      checkSelected(name);
    }
    const chart = one("#chart svg");
    chart.dispatchEvent(new MouseEvent("click", { clientX: chart.getBoundingClientRect().left }));
    checkSelected(tensors[0].name);
  }

  window.addEventListener("load", () => {
    try {
      const findings = JSON.parse(one("#findings").textContent);
      expect(one("h1")?.textContent, "there is no headline");
      if (findings.verdict !== "match") expect(one("#causes .card"), "there is no cause or diagnostic");
      for (const button of all("#causes button, #scope button")) button.click();
      checkPage();
      if (findings.tensors.length > 0) useNetwork(findings);
    } catch (error) {
      problems.add(`the probe failed: ${error.stack}`);
    }
    const output = Object.assign(document.createElement("output"), { id: "problems" });
    output.textContent = JSON.stringify([...problems]);
    document.body.append(output);
  });
})();
