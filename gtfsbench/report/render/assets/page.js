// The list of questions.
const PAGE = 50;
const MOST_PILLS = 4;

function showAttempt(attempt, prefixes) {
  const turns = (messages) => messages.map(([role, text]) => block(role, text));
  const shared = attempt.prefix !== null && folded("Instructions and examples", turns(prefixes[attempt.prefix]));
  const reply = [block("Reasoning", attempt.reasoning), block("Reply", attempt.reply || "(empty)", "reply")];
  return [
    attempt.program ? titled("Program", highlighted(attempt.program)) : reply,
    block("Log-probabilities", attempt.logprobs),
    attempt.result && showResult(attempt.result),
    folded("Conversation", shared, turns(attempt.messages), attempt.program && reply),
  ];
}

async function showQuestion(question, index) {
  const details = await Promise.all(question.results.map(async ({ chunk, at }) => (await unpack(`chunk-${chunk}`))[at]));
  const answers = details.map((detail, place) => {
    const { run, outcome } = question.results[place];
    const attempts = detail.attempts.map((attempt, at, { length }) => {
      const shown = showAttempt(attempt, index.prefixes), title = `Attempt ${at + 1} of ${length}`;
      return at !== detail.chosen ? folded(title, shown) : [length > 1 && make("p", "last", `${title}, which was graded`), shown];
    });
    return make("section", "panel", make("h3", "", `${index.runs[run].short} `, pill(outcome, outcome)), pairs(detail.facts), attempts);
  });
  const { question: text, options, right } = details[0];
  const marked = options.map(([label, option]) => {
    const choosers = question.results.filter((_, at) => details[at].picked.includes(label));
    const chosen = choosers.map(({ run, outcome }) => pill(index.runs.length > 1 ? `chosen by ${index.runs[run].short}` : "chosen", outcome));
    return [label, make("span", "option", option, right.includes(label) && pill("right answer", "right"), chosen)];
  });
  const reference = details.find((detail) => detail.reference)?.reference;
  return make("div", "body", text !== question.start && make("p", "text", text), pairs(marked),
    reference && folded("Reference program", highlighted(reference)), make("div", "answers", answers));
}

function showRow(question, index) {
  const outcomes = question.results.map(({ outcome }) => outcome);
  const pills = outcomes.length > MOST_PILLS
    ? [...new Set(outcomes)].sort().map((name) => pill(`${outcomes.filter((each) => each === name).length} ${name}`, name))
    : question.results.map(({ run, outcome }) => pill(index.runs.length > 1 ? `${index.runs[run].short}: ${outcome}` : outcome, outcome));
  const asked = make("span", "asked", make("span", "", question.start), make("small", "", `${question.id} · ${question.category}`));
  const row = make("details", "question", make("summary", "", asked, make("span", "pills", pills)));
  row.addEventListener("toggle", async () => row.append(await showQuestion(question, index)), { once: true });
  return row;
}

// Where the words occur in whole results, as "chunk:place". Null if `current` turns false on the way.
async function searchDeeply(terms, current) {
  const found = new Set();
  const texts = (value) => (value && typeof value === "object" ? Object.values(value).map(texts).join("\n") : value ?? "");
  for (let chunk = 0; $(`chunk-${chunk}`); chunk++) {
    const details = await unpack(`chunk-${chunk}`);
    if (!current()) return null;
    details.forEach(({ question, options, facts, attempts }, at) => {
      const said = attempts.map(({ reasoning, reply, result }) => [reasoning, reply, result]);
      const text = texts([question, options, facts.map((fact) => fact[1]), said]).toLowerCase();
      if (terms.every((term) => text.includes(term))) found.add(`${chunk}:${at}`);
    });
  }
  return found;
}

async function start() {
  const index = await unpack("index");
  const questions = index.questions.map(([id, category, start, variant, ...results]) => ({
    id, category, start, variant, text: `${id} ${start}`.toLowerCase(),
    results: results.map(([run, outcome, chunk, at, error]) => ({ run, outcome, chunk, at, error })),
  }));
  const each = (pick) => [...new Set(questions.flatMap(pick))].filter(Boolean).sort();
  const flipped = ({ name, ids, runs }) => {
    const wanted = new Set(ids), won = (r) => r.outcome === "correct" && runs.includes(index.runs[r.run].key);
    return [`${name}: ${number(ids.length)}`, (q) => wanted.has(q.id) && q.results.some(won)];
  };
  // Each choice is its text and its test: of a question, or for `outcome` and `run`, of a result.
  const choices = {
    category: each((q) => q.category).map((name) => [name, (q) => q.category === name]),
    variant: each((q) => q.variant).map((name) => [name, (q) => q.variant === name]),
    outcome: [
      ["not correct", (r) => r.outcome !== "correct"],
      ...each((q) => q.results.map((r) => r.outcome)).map((name) => [name, (r) => r.outcome === name]),
      ...each((q) => q.results.map((r) => r.error)).map((name) => [`labelled ${name}`, (r) => r.error === name]),
    ],
    run: index.runs.map(({ label }, place) => [label, (r) => r.run === place]),
    flip: index.flips.map(flipped),
  };
  for (const [id, list] of Object.entries(choices)) {
    list.forEach(([text]) => $(id).add(new Option(text, text)));
    $(id).hidden = list.length < (id === "flip" ? 1 : 2);
  }

  let shown = questions, page = 0, turn = 0;
  function showPage(wanted) {
    page = wanted;
    const pages = Math.max(1, Math.ceil(shown.length / PAGE));
    $("list").replaceChildren(...shown.slice(page * PAGE, (page + 1) * PAGE).map((q) => showRow(q, index)));
    $("found").textContent = `${number(shown.length)} of ${number(questions.length)} questions`;
    $("place").textContent = `Page ${number(page + 1)} of ${number(pages)}`;
    $("previous").disabled = page === 0;
    $("next").disabled = page + 1 === pages;
  }
  async function filter() {
    const mine = ++turn;
    const terms = $("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    let deep = new Set();
    if ($("deep").checked && terms.length) {
      $("found").textContent = "Searching…";
      if (!(deep = await searchDeeply(terms, () => mine === turn))) return;
    }
    const [category, variant, outcome, run, flip] = Object.keys(choices).map((id) => choices[id][$(id).selectedIndex - 1]?.[1] ?? (() => true));
    shown = questions.filter((q) => {
      const named = terms.every((term) => q.text.includes(term));
      return category(q) && variant(q) && flip(q) && q.results.some((r) => outcome(r) && run(r) && (named || deep.has(`${r.chunk}:${r.at}`)));
    });
    showPage(0);
  }
  // The filters are kept in the address, so that they survive Back and a reload, and can be sent as a link.
  const fields = ["search", ...Object.keys(choices)];
  function remember() {
    const query = new URLSearchParams(fields.map((id) => [id, $(id).value]).filter(([, value]) => value));
    if ($("deep").checked) query.set("deep", "1");
    const address = new URL(location);
    address.search = query;
    history.replaceState(null, "", address);
  }
  function apply(query) {
    for (const id of fields) $(id).value = query.get(id) ?? "";
    for (const id of Object.keys(choices)) if ($(id).selectedIndex < 0) $(id).value = "";
    $("deep").checked = query.has("deep");
    remember();
    return filter();
  }
  $("filters").addEventListener("input", () => { remember(); filter(); });
  $("filters").addEventListener("submit", (event) => event.preventDefault());
  $("clear").addEventListener("click", () => apply(new URLSearchParams()));
  addEventListener("popstate", remember);
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    $(id).addEventListener("click", () => { showPage(page + step); $("questions").scrollIntoView(); });
  }
  await apply(new URLSearchParams(location.search));
}

start().catch((error) => { $("found").textContent = `This browser could not open the questions: ${error.message}`; });
