// Label one failure at a time. Each edit goes to the browser's storage at once, and `q` saves them all as a file.
let data, author, shown, place = 0, trail = [], filterWords = "", opened = "";
const memory = new Map(); // what the browser refused to store
const NAME = /^[\p{L}_][\p{L}\p{N}_/-]{0,59}$/u;

function recall(key) {
  try {
    return memory.get(key) ?? JSON.parse(localStorage.getItem(`gtfsbench ${key}`));
  } catch {
    return null;
  }
}

function keep(key, value) {
  try {
    localStorage.setItem(`gtfsbench ${key}`, JSON.stringify(value));
    memory.delete(key);
  } catch {
    memory.set(key, value);
    $("trouble").textContent = "This browser cannot keep your labels. Press q to save them before you close the page.";
    $("trouble").hidden = false;
  }
}

// Each failure is stored by itself, so two tabs cannot undo each other's work, and a new export finds the edits.
const slot = (failure) => JSON.stringify([author, data.by, data.settling, failure.run, failure.key]);
const exported = (failure) => (author === data.author && failure.own) || null;
const timeOf = (each) => (each ? Date.parse(each.time) : 0);

// The edits that were made in this browser, unless the run already had a later label at the export.
function edits(failure) {
  const stored = recall(slot(failure));
  return timeOf(stored) > timeOf(exported(failure)) ? stored : null;
}

const own = (failure) => ({ ...exported(failure), ...edits(failure)?.changes });
const isJudged = (failure) => Boolean(own(failure).category || own(failure).grade);

function save(changes) {
  const failure = shown[place], earlier = edits(failure);
  // An edit must be later than the one that it replaces, even if this computer's clock is behind.
  const time = new Date(Math.max(Date.now(), timeOf(earlier ?? exported(failure)) + 1)).toISOString();
  const history = [...(earlier?.history ?? []), { ...own(failure), ...changes, time }].slice(-20);
  keep(slot(failure), { time, changes: { ...earlier?.changes, ...changes }, history });
  return `Kept ${failure.id}.`;
}

// Go to the next failure that is not judged, or else to the closing screen, where no key changes a label.
function goOn(start) {
  const places = shown.map((_, at) => (start + at) % shown.length);
  place = places.find((at) => !isJudged(shown[at])) ?? shown.length;
}

function judge(changes) {
  const said = save(changes);
  trail.push(place);
  goOn(place + 1);
  return said;
}

function move(step) {
  if (step > 0) trail = [];
  place = trail.pop() ?? (place + step + shown.length + 1) % (shown.length + 1);
}

// Ask for a line of text, and give it to `then`. This is synchronous on Enter, so that a fast typist loses no key.
function ask(prompt, value, then) {
  $("prompt").textContent = prompt;
  Object.assign($("reply"), { value: value ?? "", maxLength: data.longest });
  $("dialog").firstElementChild.onsubmit = (event) => {
    event.preventDefault();
    $("dialog").close();
    document.activeElement.blur();
    draw(then($("reply").value.trim()));
  };
  $("dialog").showModal();
  if (!author) $("reply").select();
}

function codebook() {
  const added = new Set(data.failures.map((failure) => own(failure).category).filter(Boolean));
  for (const { name } of data.codebook) added.delete(name);
  data.codebook.push(...[...added].map((name) => ({ name }))); // once added, a category keeps its key
  return data.codebook;
}

function filter(text) {
  const matches = (failure) => {
    const { category = failure.suggestions[0]?.category, note } = own(failure);
    const { id, topic, question, reply, outcome, answer, expected, reference } = failure;
    const whole = [id, topic, category, note, question, reply, outcome, answer, expected, reference].join("\n").toLowerCase();
    return text.toLowerCase().split(/\s+/).every((word) => (word === "todo" ? !isJudged(failure) : whole.includes(word)));
  };
  const found = data.failures.filter(matches);
  if (text && !found.length) return `No question matches '${text}'.`;
  [shown, filterWords, trail] = [found, text, []];
  goOn(0);
  if (text) place %= shown.length; // if all are judged, the user has come to review them
}

function askName() {
  ask("Who is labelling? Your name is saved with your labels.", author ?? recall("author"), (name) => {
    if (!name) return;
    author = name;
    keep("author", name);
    history.replaceState(name, ""); // a reload goes on under this name, and a new tab asks again
    filter("");
  });
}

function download() {
  const rows = data.failures.filter(edits).map((failure) => {
    const { time, changes } = edits(failure), { id, run, key } = failure;
    const cells = Object.entries(changes).map(([field, text]) => [field === "category" ? "label" : field, text ?? ""]);
    return [time, { id, run, key, ...Object.fromEntries(cells) }];
  });
  const text = JSON.stringify({ format: "gtfsbench-labels-1", author, by: data.by, settling: data.settling, rows }, null, 1);
  const name = `${data.settling ? "settlements" : "labels"}-${author.replace(/[^\p{L}\p{N}]+/gu, "-")}.json`;
  Object.assign(make("a"), { href: URL.createObjectURL(new Blob([text])), download: name }).click();
  for (const failure of data.failures.filter(edits)) keep(slot(failure), { ...edits(failure), isSaved: true });
  return `Saved ${name} among your downloads.`;
}

const unsaved = () => data.failures.map(edits).filter((edit) => edit && !edit.isSaved).length;

function overrule(failure) {
  const grades = ["correct", "wrong"].filter((grade) => grade !== failure.outcome);
  opened = "grade";
  return `Grade: ${grades.map((grade) => `${grade[0]} ${grade}`).join(", ")}, a automatic (${failure.outcome})`;
}

function chooseGrade(key, failure) {
  const grade = { c: "correct", w: "wrong" }[key];
  opened = "";
  if (key === "a") return save({ grade: null, reason: null });
  if (!grade || grade === failure.outcome) return "Cancelled.";
  ask(`Why is it ${grade}?`, own(failure).reason, (reason) =>
    // An answer that is still a failure needs a category, so it stays on the screen.
    reason ? (grade === "correct" ? judge : save)({ grade, reason }) : "A grade needs a reason.");
}

const toggle = (part) => () => void (opened = opened === part ? "" : part);
const ANYWHERE = {
  s: () => move(1), " ": () => move(1), ArrowRight: () => move(1), b: () => move(-1), ArrowLeft: () => move(-1),
  "/": () => ask("Filter by words, or type todo. Leave it empty to see all.", filterWords, filter),
  "?": () => void document.body.classList.toggle("explained"),
  "@": askName,
  q: download,
};
const ON_A_FAILURE = {
  Enter: (failure) => {
    if (isJudged(failure)) return move(1);
    const [suggestion] = failure.suggestions;
    return suggestion ? judge({ category: suggestion.category }) : "There is no suggestion to accept. Press a category's key.";
  },
  c: () => ask("Category (a new name adds one)", "", (text) => {
    const category = text.toLowerCase().replace(/[\s_]+/g, "-");
    return NAME.test(category) ? judge({ category }) : "Name the category in a few words, as in 'missed-holiday'.";
  }),
  n: (failure) => ask("Note", own(failure).note, (note) => save({ note: note || null })),
  o: overrule,
  u: () => save({ category: null, grade: null, reason: null }),
  e: () => "Only the terminal can run an edited program.",
  v: toggle("replies"),
  h: toggle("history"),
};

// Act on a key, and return whether it is one of ours.
function press(key) {
  const failure = shown[place], category = data.codebook[data.keys.indexOf(key)];
  let action = ANYWHERE[key] ?? (failure && (category ? () => judge({ category: category.name }) : ON_A_FAILURE[key]));
  if (opened === "grade") action = () => chooseGrade(key, failure);
  if (action) draw(author ? action(failure) : askName());
  return Boolean(action);
}

function opinion(title, { category, grade, reason, note }, className = "") {
  const parts = [grade && `overruled to ${grade}: ${reason}`, note].filter(Boolean).map((text) => ` · ${text}`);
  return make("p", `opinion ${className}`, `${title}: `, make("b", "", category ?? "no category"), parts);
}

function showFailure(failure) {
  const { id, topic, question, reply, reference, languages, outcome, answer, expected, tables } = failure;
  const side = (title, text, language, className) =>
    text && make("div", "", titled(title, language ? highlighted({ language, text }) : make("pre", className, text)));
  const signed = (each) => (each.by === "model" ? `${each.author} (model)` : each.author);
  const mine = own(failure), where = [`${number(place + 1)} of ${number(shown.length)}`, id, topic, !data.blind && failure.run];
  const history = [exported(failure), ...(edits(failure)?.history ?? [])].filter(Boolean);
  const rows = tables.map((table) => titled(table.title, showResult(table).at(-1).at(-1)));
  return [
    make("section", "panel",
      make("p", "faint small", [...where, filterWords && `filter: ${filterWords}`].filter(Boolean).join(" · "), " ", pill(outcome, outcome)),
      make("h1", "", question),
      make("div", "pair", side("Result", answer || outcome, null, "given"), side("Expected", expected, null, "expected")),
      make("div", "pair", side(languages[0] ? "Program" : "Reply", reply || "(empty)", languages[0]), side("Reference", reference, languages[1])),
      opened === "replies" && failure.replies.map((text, at) => block(`Reply ${at + 1}`, text || "(empty)")),
      failure.suggestions.map((each) => opinion(`Suggested by ${signed(each)}`, each, "suggested")),
      failure.labels.map((each) => opinion(signed(each), each)),
      (isJudged(failure) || mine.note) && opinion(data.settling ? "Your settlement" : "Your label", mine),
      opened === "history" && titled("History", make("div", "", history.map((each) => opinion(new Date(each.time).toLocaleString(), each, "suggested")))),
    ),
    rows.length > 0 && make("section", "panel feed", make("h2", "", "Rows of the feed"), rows),
  ];
}

function showEnd() {
  const left = shown.filter((failure) => !isJudged(failure)).length;
  return make("section", "panel", make("h1", "", left ? `Left to do: ${number(left)}.` : "All are done."),
    make("p", "", "Press q to save your labels as a file, and send it to whoever gave you this page."),
    make("p", "faint", "Press b to go back, or s to start again from the first."));
}

let drawn;
function draw(said = "") {
  const failure = shown[place], done = data.failures.filter(isJudged).length, due = unsaved();
  $("failure").replaceChildren(make("div", "", failure ? showFailure(failure) : showEnd()));
  $("codebook").replaceChildren(...codebook().map(({ name, definition, example }, at) => {
    const key = data.keys[at], button = make("button", "", key && make("kbd", "", key), " ", make("b", "", name),
      make("small", "", definition), make("small", "example", example));
    button.setAttribute("aria-pressed", Boolean(failure) && own(failure).category === name);
    button.onclick = () => failure && draw(author ? judge({ category: name }) : askName());
    return button;
  }));
  $("progress").textContent = `${number(done)} of ${number(data.failures.length)} ${data.settling ? "settled" : "labelled"}`;
  Object.assign($("bar"), { max: data.failures.length || 1, value: done });
  $("author").textContent = author ? `Name: ${author}` : "Your name";
  $("save").replaceChildren(make("kbd", "", "q"), due ? ` Save file (${number(due)} new)` : " Save file");
  $("save").classList.toggle("due", due > 0);
  $("said").textContent = said;
  if (drawn !== failure) scrollTo(0, 0);
  drawn = failure;
}

async function start() {
  data = await unpack("data");
  author = history.state ?? data.author;
  filter("");
  draw();
  if (!author) askName();
  addEventListener("keydown", (event) => {
    // Ctrl-S would save the page, which holds no labels.
    const isSave = (event.ctrlKey || event.metaKey) && event.key === "s", key = isSave ? "q" : event.key;
    const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !isSave && !event.getModifierState("AltGraph");
    const isForControl = $("dialog").open || (event.target.matches("button") && ["Enter", " "].includes(key))
      || (event.target.matches(".rows") && key.startsWith("Arrow"));
    if (isShortcut || isForControl || key === "Shift") return;
    // A key that is held down may move through the failures, but must not label them.
    if ((event.repeat && !/^(Arrow(Left|Right)|[sb])$/.test(key)) || press(key)) event.preventDefault();
  });
  for (const button of document.querySelectorAll("[data-key]")) {
    button.onclick = (event) => {
      if (event.detail) button.blur(); // after a click with the mouse, Enter must not press the button again
      press(button.dataset.key);
    };
  }
  addEventListener("beforeunload", (event) => memory.size && unsaved() && event.preventDefault());
}

start().catch((error) => { $("progress").textContent = `This browser could not open the page: ${error.message}`; });
