// Shared by every page. Text from a run enters a page as a text node, never as markup.
"use strict";
const $ = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");
const words = (list) => `\\b(?:${list.replaceAll(" ", "|")})\\b`;
const syntax = (comment, string, keywords, flags) =>
  new RegExp(`(?<comment>${comment})|(?<string>${string})|(?<keyword>${words(keywords)})|(?<number>\\b\\d+(?:\\.\\d+)?\\b)`, flags);
const SYNTAX = {
  sql: syntax("--.*", "'[^']*'", "select from where group order by having limit offset join left right inner full cross outer on using as and or not in is null like ilike between case when then else end with distinct union all intersect except exists over partition qualify filter asc desc cast interval true false", "gi"),
  python: syntax("#.*", `"""[^]*?"""|"[^"\\n]*"|'[^'\\n]*'`, "import from as def return if elif else for while in is not and or lambda with try except raise class break continue pass None True False", "g"),
};

function make(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

async function unpack(id) {
  const binary = atob($(id).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

function highlighted({ language, text }) {
  const code = make("pre", "program");
  let done = 0;
  for (const match of text.matchAll(SYNTAX[language])) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    code.append(text.slice(done, match.index), make("span", kind, match[0]));
    done = match.index + match[0].length;
  }
  code.append(text.slice(done));
  return code;
}

const titled = (title, node) => [make("h4", "", title), node];
const block = (title, text, className) => text && titled(title, make("pre", className, text));
const folded = (title, ...children) => make("details", "", make("summary", "", title), children);
const pairs = (list) => make("dl", "", list.map(([name, text]) => [make("dt", "", name), make("dd", "", text)]));
const pill = (text, outcome) => make("span", `pill ${outcome}`, text);

function showResult({ error, printed, columns, rows, more }) {
  const line = (tag, cells) => make("tr", "", cells.map((cell) => make(tag, "", cell)));
  const table = make("table", "", make("thead", "", line("th", columns)), rows.map((row) => line("td", row)));
  const note = make("p", "faint", rows.length ? more : "No rows");
  return [block("Printed", printed), block("Error", error, "error") || titled("Result", make("div", "rows", table, note))];
}
