// The page of one operator.

function checksSection(operator) {
  const row = (column) => {
    const outcome = outcomeOf(operator, column);
    return outcome && h("tr", null,
      h("th", { scope: "row" }, report.checks[column]),
      h("td", null, statusTag(outcome.status)),
      h("td.muted", null, outcome.runs > 0 && `${digits(outcome.runs)} compared`),
      h("td", null, outcome.reason));
  };
  const group = ([name, columns]) =>
    columns.some((column) => operator.checks[column]) &&
    h("tbody", null, h("tr.heading", null, h("th", { scope: "rowgroup", colspan: 4 }, name)), columns.map(row));
  return operator.checks.some(Boolean) && section("Checks", h("table.checks", null, [...checkGroups].map(group)));
}

function operatorPage(operator) {
  const { op, status, calls, rejected, source } = operator;
  const plainRow = (label, text) => h("div.row", null, tag("unchecked", label), h("span", null, text));
  const rows = [
    ...operator.findings.map((finding) => findingRow(finding)),
    ...(staleEntries.get(op) ?? []).map((entry) => plainRow("stale entry", [entry.message, h("small", null, ON_STALE)])),
    ...gate.regressions.filter((each) => each.op === op).map(({ kind, message }) => plainRow(kind, message)),
    ...gate.held.filter((each) => each.op === op).map(({ message }) => plainRow("held", `${message}; this ${WHY_HELD}`)),
    ...waiversOf(operator).map((waiver) => plainRow("waived by its spec", reasonLine(waiver))),
  ];
  return [
    h(
      "header",
      null,
      h("div.strip", null,
        statusTag(status),
        operator.gaps && tag("inconclusive", "partly checked"),
        newOperators.has(op) && tag("new", "new"),
        pageButtons()),
      h("h1", { id: "detail-title" }, op),
      facts([
        ["Schema", operator.schema && h("code", null, operator.schema)],
        ["Calls", `${digits(calls)} accepted, ${digits(rejected)} rejected${source ? ` (${source})` : ""}`],
        ["Last rejection", operator.last_error !== operator.reason && operator.last_error],
        [status === "error" ? "How opvet failed" : "Why unchecked", operator.reason],
        ["No conclusion", operator.gaps && gapsOf(operator).map(reasonLine)],
      ]),
    ),
    rows.length > 0 && section("Findings", h("div", null, rows)),
    dtypeSection(operator),
    checksSection(operator),
  ];
}
