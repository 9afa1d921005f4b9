// The page of one finding.

const ON_WRAPPING = "A wrapped tensor stands in for those of vmap, torch.compile and subclasses: operators work on it, and it has no memory of its own.";

const section = (title, ...children) => h("section", null, h("h2", null, title), children);
const pageButtons = () =>
  h("span.buttons", null,
    pagesOpened() > 1 && h("button.quiet", { onclick: () => history.back() }, "← Back"),
    h("button.quiet", { onclick: closePage }, "Close ✕"));

function sourceSection({ site, location, excerpt, other_sites: others = [], severity }) {
  if (!site && others.length === 0) return null;
  const line = (text, index) => {
    const number = excerpt.first_line + index;
    return h(number === location.line ? `div.here.${severity}` : "div", { "data-line": number }, text);
  };
  return section(
    "Where",
    h("code", null, site),
    excerpt && h("div.code.mono", { tabindex: 0 }, excerpt.lines.map(line)),
    others.map((other) => h("code.muted", null, `also ${other}`)),
  );
}

/** A row for each tensor and a column for each choice, the failing ones first. */
function choicesSection({ choices }) {
  if (!choices?.tensors.length || choices.failing.length === 0) return null;
  const { tensors, failing, passing, failing_count: failingCount, total } = choices;
  const columns = [...failing.map((choice) => ["fail", choice]), ...passing.map((choice) => ["pass", choice])];
  const allShown = columns.length >= total;
  const row = (name, index) => {
    const state = failing[0][index];
    const matters = failing.every((choice) => choice[index] === state) &&
      (passing.length === 0 || passing.some((choice) => choice[index] !== state));
    const cell = ([tone, choice]) => {
      const wrapped = choice[index] === "1";
      return h(`td.${tone}`, null, h(wrapped ? "i.box.on" : "i.box", { role: "img", "aria-label": wrapped ? "wrapped" : "plain" }));
    };
    const why = `← ${state === "1" ? "wrapped" : "plain"} in every failure${failing.length < failingCount ? " shown" : ""}`;
    return h(matters ? "tr.matters" : "tr", null, h("th.mono", { scope: "row" }, name), columns.map(cell), h("td.why", null, matters && why));
  };
  return section(
    "Which argument matters",
    h("div.scroll", null, h("table.choices", null,
      h("thead", null, h("tr", null, h("th"), columns.map(([tone]) => h(`td.${tone}`, { "aria-label": tone }, MARKS[tone])))),
      h("tbody", null, tensors.map(row)))),
    h("div.legend", null,
      h("span", null, h("i.box.on"), "wrapped"),
      h("span", null, h("i.box"), "plain"),
      h("span", null, `Each column is one choice; ${digits(failingCount)} of ${digits(total)} ${failingCount === 1 ? "fails" : "fail"}${allShown ? "" : `, and ${columns.length} are shown`}.`)),
  );
}

/** A picture of the tensor, in which the blocks that are off are red. */
function errorMapSection({ error_map: map }) {
  if (!map) return null;
  const [height, width] = [map.shape.slice(0, -1).reduce((a, b) => a * b, 1), map.shape.at(-1)];
  const columns = map.rows[0].length;
  const cell = (share) => h(share === "." ? "i" : "i.off", { style: share === "." ? "" : `opacity: ${0.35 + (0.65 * Number(share)) / 9}` });
  const isBlocked = height > map.rows.length || width > columns;
  const caption = `Shape [${map.shape.join(", ")}], with the last dimension across. ` +
    `Red marks ${isBlocked ? "each block of elements that has one" : "each element"} that is off.`;
  return section(
    "Where the result is off",
    h("div.error-map", { role: "img", "aria-label": caption, style: `--columns: ${columns}` }, map.rows.map((row) => [...row].map(cell))),
    h("p.muted", null, caption),
  );
}

function traceSection({ trace, severity }) {
  const step = (name, index) => h("li", null, h(`code.tag.${index === trace.length - 1 ? severity : "unchecked"}`, null, name));
  return trace.length > 0 && section("Dispatch trace", h("ol.trace", null, trace.map(step)));
}

function causeSection(finding) {
  const others = findingsOfCause.get(finding.cause_id).filter((other) => other !== finding);
  return others.length > 0 && section(`${counted(others.length, "more finding")} with this cause`, h("div", null, others.map((other) => findingRow(other))));
}

const unpack = (lines) => lines.map((line) => report.snippets[line]).join("\n");

function reproducerSection({ id, reproducers }) {
  const text = h("pre.code", { id: "reproducer", tabindex: 0 });
  const copy = h("button", { id: "copy", "aria-live": "polite" }, "Copy");
  copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text.textContent);
      copy.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(text);
      copy.textContent = "Selected: now copy it";
    }
  };
  const download = h("a", { download: `${id}.py` }, "Download");
  const show = (chosen) => {
    download.hidden = chosen !== buttons[0].textContent;
    text.textContent = unpack(reproducers[chosen]);
    copy.textContent = "Copy";
    for (const button of buttons) button.setAttribute("aria-pressed", button.textContent === chosen);
  };
  const buttons = Object.keys(reproducers).map((name) => h("button", { onclick: () => show(name) }, name));
  show(buttons[0].textContent);
  download.href = `data:text/plain;charset=utf-8,${encodeURIComponent(text.textContent)}`;
  return section("Reproduce", h("div.strip", null, h("div.segmented", { role: "group", "aria-label": "Form" }, buttons), download, copy), text);
}

function findingPage(finding) {
  const rule = report.rules[finding.rule];
  const held = gate.held.find(({ id }) => id === finding.id);
  return [
    h(
      "header",
      null,
      h("div.strip", null,
        tag(finding.severity, `${finding.severity} · ${finding.rule}`),
        standingTag(finding),
        gate.baseline && (finding.baselined ? tag("baselined", "baselined") : tag("new", "new")),
        finding.inherited && tag("note", "inherited"),
        finding.flaky && tag("warning", "flaky"),
        pageButtons()),
      h("h1", { id: "detail-title" }, finding.message),
      h("p", null, rule.why),
      facts([
        ["Operator", pageLink("a.mono", { op: finding.op }, finding.op)],
        ["Concerns", finding.concerns && h("code", null, finding.concerns)],
        ["Call", finding.call_text && h("code", null, finding.call_text)],
        ["opvet chose", finding.invented.join(", ")],
        ["Standing", `${finding.standing}: ${STANDINGS[finding.standing]}`],
        ["Grade", finding.grade],
        ["Held", held && `${held.message}; this ${WHY_HELD}`],
        ["Check", [finding.when, finding.rule.startsWith("composite/") && h("p.muted", null, ON_WRAPPING)]],
        ["Cause", finding.cause !== finding.op && finding.cause && h("code", null, finding.cause)],
        ["Id", h("code", null, finding.id)],
      ]),
    ),
    sourceSection(finding),
    errorMapSection(finding),
    choicesSection(finding),
    causeSection(finding),
    traceSection(finding),
    finding.combinations && section("Combinations of dtypes", h("pre.code", { tabindex: 0 }, unpack(finding.combinations))),
    section("Remedy", h("p.remedy", null, finding.help || rule.remedy), h("p.muted", null, `The rule: ${rule.summary}`)),
    reproducerSection(finding),
  ];
}

/** For a link from another run's report. */
function missingPage({ finding, op }) {
  const terms = termsOf({ q: op?.replace(/(?<=:\w+)\.\w+$/, "") });
  const kin = finding ? [] : operators.filter((operator) => rankOf(operator.op, terms) <= 1);
  const onOperator = kin.length > 0 ? ["It has ", kin.map((each, i) => [i > 0 && ", ", pageLink("a.mono", { op: each.op }, each.op)]), "."] : "This run did not select it.";
  return h("header", null,
    h("div.strip", null, tag("unchecked", "not here"), pageButtons()),
    h("h1", { id: "detail-title" }, finding ? `This report has no finding ${finding}` : `This report has no operator ${op}`),
    h("p.muted", null, finding ? "The link may be from another run: the fault is mended, waived or was not looked for in this one." : onOperator));
}
