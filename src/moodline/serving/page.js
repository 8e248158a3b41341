// Words, labels and names come from users, so they only ever reach the page as text nodes.
const PAUSE_MILLISECONDS = 150;
const COLOURS = { "1": "positive", "0": "neutral", "-1": "negative" };

const find = (selector) => document.querySelector(selector);
const signed = (number) => (number < 0 ? "−" : "+") + Math.abs(number).toFixed(2);

function showModel({ name, version, variant, example }) {
  find("#example").hidden = !example;
  find("#model").textContent = `${name}${version === null ? "" : ` version ${version}`} (${variant})`;
}

function wordItem([word, weight], strongest) {
  const item = document.createElement("li");
  item.className = weight < 0 ? "against" : "for";
  item.style.setProperty("--strength", Math.sqrt(Math.abs(weight) / strongest));
  item.appendChild(document.createElement("bdi")).textContent = word;
  item.appendChild(document.createElement("small")).textContent = signed(weight);
  return item;
}

function showAnswer({ label, confidence, explanation, polarity, model }) {
  const { against, score, bias, words, exact } = explanation;
  let colours = [label, against].map((name) => COLOURS[polarity[name]]);
  if (colours.includes(undefined) || colours[0] === colours[1]) colours = ["first", "second"];
  find("#answer").style.setProperty("--for", `var(--${colours[0]})`);
  find("#answer").style.setProperty("--against", `var(--${colours[1]})`);

  find("#label").textContent = find("#for bdi").textContent = label;
  find("#against bdi").textContent = against;
  find("#confidence").textContent = `${(100 * confidence).toFixed(1)}% confident`;
  find("#filled").style.width = `${100 * confidence}%`;

  // At least 1, so that a text of faint words looks faint.
  const strongest = words.reduce((most, [, weight]) => Math.max(most, Math.abs(weight)), 1);
  find("#words").replaceChildren();
  for (const word of words) find("#words").append(wordItem(word, strongest));
  find("#sum").textContent = exact
    ? `The words, and ${signed(bias)} that any text gets, add up to a lead of ${signed(score)} in log odds.`
    : `Each number is what the lead of ${signed(score)} in log odds loses without that word.`;
  showModel(model);
}

async function explanationOf(text, topic, signal) {
  const body = JSON.stringify({ text, topic: topic || null });
  const headers = { "Content-Type": "application/json" };
  const response = await fetch("explain", { method: "POST", headers, body, signal });
  if (response.ok) return response.json();
  if (response.status === 413) throw new Error("the text is too long");
  const { detail } = await response.json();
  throw new Error(detail[0].msg ?? detail);
}

let pending, latest;

async function update() {
  latest?.abort();
  const { signal } = (latest = new AbortController());
  const text = find("#text").value;
  let answer, problem;
  try {
    if (text.trim()) answer = await explanationOf(text, find("#topic").value, signal);
  } catch (error) {
    problem = `No answer: ${error.message}.`;
  }
  if (signal.aborted) return;
  if (answer) showAnswer(answer);
  find("#answer").hidden = !answer;
  find("#problem").hidden = !problem;
  find("#problem").textContent = problem ?? "";
}

find("form").addEventListener("input", () => {
  clearTimeout(pending);
  pending = setTimeout(update, PAUSE_MILLISECONDS);
});
update();

const { model, topics } = await (await fetch("health")).json();
showModel(model);
for (const topic of topics) find("#topic").add(new Option(topic, topic));
find("#topics").hidden = !topics.length;
