// What the words in the search box match, and which matches come first.

/** Python's spellings of an operator become opvet's: `torch.ops.aten.narrow.default` is `aten::narrow`. */
function respelled(word) {
  const [, namespace, name] = word.match(/^(?:torch\.ops\.)?(\w+)\.(.*?)(?:\.default)?$/) ?? [];
  if (namespaces.has(namespace)) return `${namespace}::${name}`;
  return word.replace(/^at::/, "aten::").replace(/\.default$/, "").replace(/^torch\.(?:ops\.|nn\.functional\.|tensor\.)?/, "");
}

const namespaces = new Set(operators.filter(({ op }) => op.includes("::")).map(({ op }) => op.split("::")[0].toLowerCase()));
const withoutNamespace = (name) => name.slice(name.lastIndexOf(":") + 1);

/** A word with `*` must match a whole name, with its namespace or without. Any other may stand anywhere. */
function termOf(word) {
  if (!word.includes("*")) return { word, isIn: (text) => text.includes(word) };
  const glob = new RegExp(`^${word.split("*").map((part) => part.replace(/\W/g, "\\$&")).join(".*")}$`);
  return { word: word.replaceAll("*", ""), isIn: (text, names) => names.some((name) => glob.test(name) || glob.test(withoutNamespace(name))) };
}

const termsOf = (state) => (state.q ?? "").toLowerCase().split(/\s+/).filter(Boolean).map(respelled).map(termOf);

/** 0 for the very name, 1 for another overload of it, 2 for a part of the name, and 3 for any other match. */
function rankOf(op, terms) {
  const name = op.toLowerCase();
  const isCalled = (spelling, word) => spelling === word || withoutNamespace(spelling) === word;
  const overloaded = name.replace(/(?<=:\w+)\.\w+$/, "");
  return Math.min(3, ...terms.map(({ word }) => (isCalled(name, word) ? 0 : isCalled(overloaded, word) ? 1 : name.includes(word) ? 2 : 3)));
}

/** The operators or findings that match every term, the best matches first and otherwise in their order. */
function search(items, terms) {
  if (terms.length === 0) return items;
  const found = items.filter(({ text, names }) => terms.every((term) => term.isIn(text, names)));
  return [...groupBy(found, ({ op }) => rankOf(op, terms))].sort(([a], [b]) => a - b).flatMap(([, group]) => group);
}

const rejectionOf = ({ calls, rejected, last_error: error }) =>
  [`rejected ${digits(rejected)} of ${counted(calls + rejected, "call")}`, calls > 0 && error ? `the last with ${error}` : ""];

/** All that is said of an operator, as pairs of a subject and a reason. */
const remarksOn = (operator) => [
  ...operator.findings.map(({ rule, message }) => [rule, message]),
  ...(operator.reason ? [[operator.status === "error" ? "opvet failed" : "unchecked", operator.reason]] : []),
  ...gapsOf(operator),
  ...waiversOf(operator),
  ...(operator.rejected > 0 ? [rejectionOf(operator)] : []),
];

/** Why an operator matches, where its name doesn't show it. */
function matchingRemarks(operator, terms) {
  const name = operator.op.toLowerCase();
  const elsewhere = terms.filter((term) => !term.isIn(name, [name]));
  if (elsewhere.length === 0) return [];
  const hits = (remark) => elsewhere.filter((term) => term.isIn(remark.join(" ").toLowerCase(), [remark[0]])).length;
  return remarksOn(operator).filter(hits).sort((a, b) => hits(b) - hits(a)).slice(0, 1);
}

for (const finding of findings) {
  const { op, rule, message, concerns, cause, check, id, site } = finding;
  finding.text = [op, rule, message, concerns, cause, check, id, site].join(" ").toLowerCase();
  finding.names = [op.toLowerCase(), rule];
}
for (const operator of operators) {
  operator.text = [operator.op, ...remarksOn(operator).flat(), ...operator.findings.map(({ text }) => text)].join(" ").toLowerCase();
  operator.names = [operator.op.toLowerCase(), ...operator.findings.map(({ rule }) => rule)];
}

const hasRule = (finding, rule) => !rule || finding.rule === rule || finding.rule.startsWith(`${rule}/`);
const ruleFilter = {
  key: "rule",
  label: "Any rule",
  options: [...new Set(findings.flatMap(({ rule }) => [rule.split("/")[0], rule]))].sort(),
};
