// An operator's table of dtypes, as a heat map.

const VARIED = "•";
const FIRST_LINES = 10;
const NO_DTYPE = "as given";

const shortDtype = (name) => name.replace(/^(b?f|u|i|c)(?:loat|nt|int|omplex)/, "$1");
const shortDtypes = (names) => [...new Set(names)].map(shortDtype).join(" ");

/** The hue is the kind, and the depth grows with the width. */
function dtypeLook(name) {
  const kind = ["bool", "complex", "float"].find((word) => name.includes(word)) ?? "int";
  const bits = Number(name.match(/\d+/)?.[0] ?? 16) / (kind === "complex" ? 2 : 1);
  return { selector: `.kind-${kind}`, style: `--depth: ${Math.log2(bits) * 11 - 22}%` };
}

function dtypeRows({ rows }) {
  const unpacked = [];
  for (let i = 0; i < rows.length; i += 2) {
    unpacked.push({ ...report.dtype_results[rows[i + 1]], terms: report.dtype_inputs[rows[i]].map((term) => report.dtype_terms[term]) });
  }
  return unpacked;
}

/** The ways to read a combination as a pattern with one dtype left open: in all its places, or in one. */
function readingsOf(terms) {
  const dtypes = terms.map((term) => term.match(/=(\w+)/)?.[1]);
  const reading = (dtype, isOpen) => ({
    dtype,
    pattern: terms.map((term, i) => (isOpen(i) ? term.replace(`=${dtype}`, `=${VARIED}`) : term)).join(", "),
  });
  const isDefault = (i) => terms[i].startsWith("default=");
  const known = [...new Set(dtypes)].filter((dtype) => report.dtypes.includes(dtype));
  const readings = [
    ...known.map((dtype) => reading(dtype, (i) => dtypes[i] === dtype && !isDefault(i))),
    ...dtypes.flatMap((dtype, place) => (known.includes(dtype) ? [reading(dtype, (i) => i === place)] : [])),
  ].filter(({ pattern }) => pattern.includes(VARIED));
  const distinct = new Map(readings.map((each) => [each.pattern, each]));
  return distinct.size > 0 ? [...distinct.values()] : [{ dtype: NO_DTYPE, pattern: terms.join(", ") || "no arguments" }];
}

/** Each combination gets one cell. The pattern that explains the most of those that are left takes them. */
function heatLines(rows) {
  const patterns = new Map();
  for (const row of rows) {
    for (const { pattern, dtype } of readingsOf(row.terms)) patterns.set(pattern, [...(patterns.get(pattern) ?? []), [dtype, row]]);
  }
  const left = new Set(rows);
  const lines = [];
  while (left.size > 0) {
    const candidates = [...patterns].map(([pattern, cells]) => [pattern, new Map(cells.filter(([, row]) => left.has(row)))]);
    const fullest = candidates.reduce((a, b) => (b[1].size > a[1].size ? b : a));
    for (const row of fullest[1].values()) left.delete(row);
    lines.push(fullest);
  }
  return lines;
}

const mismatchesOf = ({ real, inferred }) =>
  real.length > 0 ? Object.entries(inferred).filter(([, dtypes]) => dtypes.join() !== real.join()) : [];

function heatCell(row) {
  if (!row) return h("td");
  const title = [
    row.terms.join(", "),
    row.forward === false ? "rejected" : `real: ${row.real.join(", ")}`,
    ...Object.entries(row.inferred).map(([source, dtypes]) => `${source}: ${dtypes.join(", ")}`),
    ...(row.backward == null ? [] : [`backward ${row.backward ? "works" : "does not work"}`]),
  ].join("\n");
  if (row.real.length === 0) return h("td.rejected", { title }, row.forward ? "✓" : "–");
  const wrong = mismatchesOf(row);
  const spelled = (dtypes) => (wrong.length > 0 ? dtypes.map(shortDtype).join(" ") : shortDtypes(dtypes));
  const real = h(row.backward ? "span.differentiable" : "span", null, spelled(row.real));
  if (wrong.length > 0) return h("td.mismatch", { title }, real, wrong.map(([, dtypes]) => h("small", null, `≠${spelled(dtypes)}`)));
  const { selector, style } = dtypeLook(row.real[0]);
  return h(`td${selector}`, { title, style }, real);
}

function dtypeSection({ dtypes: table }) {
  if (!table) return null;
  const rows = dtypeRows(table);
  const hasMismatch = ([, cells]) => [...cells.values()].some((row) => mismatchesOf(row).length > 0);
  const lines = heatLines(rows);
  const isExtra = (line, index) => index >= FIRST_LINES && !hasMismatch(line);
  const extra = lines.filter(isExtra).length;
  const unfold = ({ target }) => {
    $("heat").classList.remove("folded");
    $("heat").parentElement.focus();
    target.parentElement.remove();
  };
  const columns = [...report.dtypes, NO_DTYPE].filter((dtype) => lines.some(([, cells]) => cells.has(dtype)));
  // What is rejected throughout comes last, where a narrow screen cuts the table off.
  const isTaken = (dtype) => lines.some(([, cells]) => cells.get(dtype)?.forward);
  columns.sort((a, b) => isTaken(b) - isTaken(a));
  const label = (pattern) => pattern.split(", ").map((term, i) => [i > 0 && ", ", term.includes(VARIED) ? h("b", null, term) : term.replace(/(?<==)\w+\d/, shortDtype)]);
  const sources = [...new Set(rows.flatMap((row) => Object.keys(row.inferred)))];
  const wrong = rows.filter((row) => mismatchesOf(row).length > 0).length;
  const swatch = (selector, text, meaning) => h("span", null, h(`span.swatch${selector}`, null, text), meaning);
  return section(
    "Dtypes",
    facts([
      ["Tried", `${counted(rows.length, "combination")}; ${VARIED} stands for the column's dtype, [] for a 0-dim tensor, and / parts a list's dtypes`],
      ["Inferred by", sources.length > 0 ? `${sources.join(", ")}: ${wrong ? `wrong in ${counted(wrong, "combination")}` : "no mismatch"}` : "nothing"],
      ["Result rule", table.rules.map((rule, i) => (table.rules.length > 1 ? `output ${i}: ${rule}` : rule)).join("; ")],
      ["Autocast", Object.entries(table.autocast).map(([dtype, policy]) => `${dtype}: ${policy}`).join("; ")],
    ]),
    h("div.scroll", { tabindex: 0 }, h("table.heat.folded", { id: "heat" },
      h("thead", null, h("tr", null, h("td"), columns.map((dtype) => h("th", { scope: "col", title: dtype }, shortDtype(dtype))))),
      h("tbody", null, lines.map(([pattern, cells], index) =>
        h(isExtra(lines[index], index) ? "tr.extra" : "tr", null, h("th", { scope: "row" }, label(pattern)), columns.map((dtype) => heatCell(cells.get(dtype)))))))),
    extra > 0 && h("p", null, h("button", { onclick: unfold }, `Show ${counted(extra, "more row")}, with no mismatch`)),
    h("div.legend", null,
      swatch(".kind-float", "f32", "the real result"),
      swatch(".kind-float.differentiable", "f32", "backward works too"),
      swatch(".mismatch", "≠f64", "inferred otherwise"),
      swatch(".rejected", "–", "rejected"),
      h("span", null, "A blank is in another row, or was not tried.")),
  );
}
