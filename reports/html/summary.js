// The first screen: the verdict, what is new, how much was checked, and the environment.

const MOST_ATTENTION_ROWS = 5;
const MOST_RULE_TAGS = 6;
const MOST_OPEN_REMARKS = 3;

const figure = (tone, count, label, state) => listLink(`a.${count ? tone : "unchecked"}`, state, h("b", null, digits(count)), label);

function renderVerdict() {
  const tone = gate.passed ? "pass" : "fail";
  const title = report.partial ? "Partial run" : gate.passed ? "Gate passed" : "Gate failed";
  const none = `no ${gate.baseline ? "new " : ""}${gate.deny === "error" ? "errors" : "errors or warnings"}`;
  const held = gate.held.length > 0 ? `, apart from ${digits(gate.held.length)} held after an upgrade` : "";
  const reasons = gate.passed ? none + held : gate.failures.join(", ");
  document.title = `${title} · opvet`;
  fill(
    $("verdict"),
    h(`span.seal.${tone}`, { "aria-hidden": "true" }, MARKS[tone]),
    h(
      "div",
      null,
      h("h1", null, `${title}: `, h(`span.toned.${tone}`, null, reasons)),
      h("p.muted", null, `opvet ${environment.command} · ${counted(operators.length, "operator")} · `,
        gate.baseline ? `against ${gate.baseline}` : "no baseline",
        report.shard.count > 1 && ` · shard ${report.shard.index} of ${report.shard.count}`),
    ),
  );
}

function findingsCard() {
  const { tally } = report;
  const fresh = gate.baseline ? "new" : "";
  const bySeverity = SEVERITIES.map((severity) => {
    const count = tally[`${severity}s`];
    const label = `${fresh} ${severity}${count === 1 ? "" : "s"}`;
    return figure(severity, count, label, { view: "findings", severity, status: fresh });
  });
  // The chips divide the gravest figure above them by rule.
  const unknown = findings.filter((finding) => !finding.baselined);
  const severity = unknown[0]?.severity;
  const byRule = [...groupBy(unknown.filter((finding) => finding.severity === severity), (finding) => finding.rule)];
  byRule.sort(([, a], [, b]) => b.length - a.length);
  const listed = { view: "findings", severity, status: fresh };
  const ruleTag = ([rule, group]) => listLink(`a.tag.${severity}`, { ...listed, rule }, `${rule} ${digits(group.length)}`);
  return h(
    "section.card",
    null,
    h("h2", null, "Findings"),
    h("div.figures", null, bySeverity,
      gate.baseline && figure("baselined", tally.baselined, "baselined", { view: "findings", status: "baselined" })),
    byRule.length > 0 && h("div.rules", null, h("span.muted", null, `${severity}s by rule`), byRule.slice(0, MOST_RULE_TAGS).map(ruleTag)),
    byRule.length > MOST_RULE_TAGS &&
      h("details", null, h("summary", null, counted(byRule.length - MOST_RULE_TAGS, "more rule")), h("div.rules", null, byRule.slice(MOST_RULE_TAGS).map(ruleTag))),
    tally.waived > 0 && h("p.muted", null, listLink("a", { status: "waived" }, `${digits(tally.waived)} waived`), " by specs"),
  );
}

function coverageCard() {
  const { tally } = report;
  const parts = [["pass", tally.passed, "passed"], ["fail", tally.failed, "failed"], ["unchecked", tally.unchecked, "unchecked"]];
  if (tally.own_failures > 0) parts.push(["own-failure", tally.own_failures, "opvet failed", "opvet failed"]);
  const rejected = listLink("a", { status: "rejected calls" }, `${digits(tally.rejected)} rejected`);
  return h(
    "section.card",
    null,
    h("h2", null, "Operators"),
    h("div.figures", null, parts.map(([tone, count, label, status = tone]) => figure(tone, count, label, { status })),
      figure("inconclusive", tally.partly_checked, "partly checked", { status: "partly checked" })),
    h("div.bar", null, parts.map(([tone, count]) => count > 0 && h(`i.${tone}`, { style: `flex: ${count}` }))),
    tally.partly_checked > 0 && h("p.muted", null, "Those that are partly checked also passed or failed."),
    h("p.muted", null, counted(tally.calls, "call"), tally.rejected > 0 && [" accepted, ", rejected],
      `; ${counted(tally.choices, "wrapped/plain choice")} and ${counted(tally.other_runs, "other result")} compared`),
  );
}

function environmentCard() {
  const names = (paths) => paths.length > 0 && h("span", { title: paths.join("\n") }, paths.map(basename).join(", "));
  const total = Object.keys(report.rules).length;
  const rules = environment.rules.length === total ? "all rules" : `${environment.rules.length} of ${total} rules`;
  return h(
    "section.card",
    null,
    h("h2", null, "Environment"),
    facts([
      ["PyTorch", `${environment.torch}, ${environment.device}, ${environment.host} host`],
      ["opvet", [`${environment.opvet}, `, h("span", { title: environment.rules.join("\n") }, rules),
        `${environment.variants ? "" : ", no variants"}, seed ${environment.seed}, ${report.seconds.toFixed(1)} s`]],
      ["Patterns", environment.patterns.join(" ")],
      ["Loaded", names([...environment.libraries, ...environment.imports])],
      ["Specs", names(environment.specs)],
      ["Calls", names(environment.calls_files)],
    ]),
  );
}

function renderAttention() {
  const operatorRow = (tone, label, { op, message }) => {
    const cells = [tag(tone, label), h("span", null, message)];
    return operatorNamed.has(op) ? pageLink("a.row", { op }, cells) : h("div.row", null, cells);
  };
  const capped = (items, row, state, all = digits(items.length)) => [
    items.slice(0, MOST_ATTENTION_ROWS).map(row),
    items.length > MOST_ATTENTION_ROWS && h("p", null, listLink("a", state, `List all ${all}`)),
  ];
  // No list holds just these, and a vanished operator is in none, so the rest unfold in place.
  const folded = (items, row) => [
    items.slice(0, MOST_ATTENTION_ROWS).map(row),
    items.length > MOST_ATTENTION_ROWS &&
      h("details", null, h("summary", null, `and ${digits(items.length - MOST_ATTENTION_ROWS)} more`), items.slice(MOST_ATTENTION_ROWS).map(row)),
  ];
  const ownFailures = operators.filter(({ status }) => status === "error").map(({ op, reason }) => ({ op, message: `${op}: ${reason}` }));
  const fresh = findings.filter((finding) => !finding.baselined && (gate.baseline || finding.blocks));
  const rows = [
    capped(ownFailures, (failure) => operatorRow("own-failure", "opvet failed", failure), { status: "opvet failed" }),
    capped(causesOf(fresh), causeRow, { view: "findings", status: gate.baseline ? "new" : "fails the gate" },
      `${counted(fresh.length, "finding")}, with ${counted(causesOf(fresh).length, "cause")}`),
    folded(gate.stale, (entry) => operatorRow(entry.blocks ? "error" : "note", "stale entry", entry)),
    gate.stale.length > 0 && h("p.muted", null, ON_STALE),
    folded(gate.unchecked, (gap) => operatorRow("error", "unchecked", gap)),
    folded(gate.regressions, (regression) => operatorRow("error", regression.kind, regression)),
    gate.held.length > 0 && h("p.muted", null, `What is held ${WHY_HELD}.`),
    folded(gate.held, (held) => operatorRow("note", "held", held)),
    newOperators.size > 0 &&
      h("p", null, listLink("a", { status: "new" }, counted(newOperators.size, "new or changed operator"))),
  ].flat(Infinity).filter(Boolean);
  if (gate.baseline && rows.length === 0) rows.push(h("p", null, "Nothing."));
  fill($("attention"), h("h2", null, gate.baseline ? "New against the baseline" : "What fails the gate"), rows).hidden = rows.length === 0;
}

/** A few stand open, since one may say that the whole verdict is an interpreter's. */
function renderRemarks() {
  const remark = (note) => h("p.muted", null, note.split("`").map((piece, i) => (i % 2 ? h("code", null, piece) : piece)));
  fill($("remarks"), h("summary", null, `${counted(report.notes.length, "remark")} on the run as a whole`), report.notes.map(remark));
  $("remarks").hidden = report.notes.length === 0;
  $("remarks").open = report.notes.length <= MOST_OPEN_REMARKS;
}

function renderSummary() {
  renderVerdict();
  fill($("cards"), findingsCard(), coverageCard(), environmentCard());
  renderAttention();
  renderRemarks();
}
