// A form for one row, made from the server's schema. Whatever the model names is set as text, and never as markup.

const SHOWN_CLASSES = 10;
const PROBABILITY = "probability_";
const byId = (id) => document.getElementById(id);
const inputs = new Map();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function ask(path, body) {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${byId("token").value}` };
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body) });
  const answer = await response.json();
  if (response.status === 401) byId("login").hidden = false;
  if (!response.ok) throw Object.assign(new Error(answer.error), answer);
  return answer;
}

function field(name, cell, index) {
  const input = element("input", { type: cell.contentEncoding ? "file" : "text", placeholder: cell.description });
  const values = (cell.examples ?? []).map((value) => element("option", { value }));
  input.setAttribute("list", `values-${index}`);
  inputs.set(name, input);
  return element("label", {}, name, input, element("datalist", { id: `values-${index}` }, ...values));
}

async function open() {
  const { info, components } = await ask("openapi.json");
  const { required, properties } = components.schemas.Row;
  document.title = byId("title").textContent = info.title;
  byId("about").textContent = `${info.summary} A field that is left empty counts as missing.`;
  byId("cells").replaceChildren(...required.map((name, index) => field(name, properties[name], index)));
  byId("login").hidden = true;
  byId("row").hidden = false;
}

function valueOf(input) {
  if (!input.files?.length) return input.value || null;
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror: reject });
    reader.readAsDataURL(input.files[0]);
  });
}

function chance([name, value]) {
  const cells = [element("meter", { value }), `${(100 * value).toFixed(1)}%`].map((cell) => element("td", {}, cell));
  return element("tr", {}, element("th", {}, name.slice(PROBABILITY.length)), ...cells);
}

// JSON's true is the class True.
function labelOf(prediction) {
  return typeof prediction === "boolean" ? (prediction ? "True" : "False") : prediction;
}

async function predict() {
  const cells = await Promise.all([...inputs].map(async ([name, input]) => [name, await valueOf(input)]));
  const { predictions, notes } = await ask("predict", { rows: [Object.fromEntries(cells)] });
  const { prediction, ...chances } = predictions[0];
  const likeliest = Object.entries(chances).sort((a, b) => b[1] - a[1]).slice(0, SHOWN_CLASSES);
  byId("prediction").textContent = likeliest.length ? labelOf(prediction) : Number(prediction.toPrecision(6));
  byId("chances").replaceChildren(...likeliest.map(chance));
  byId("notes").replaceChildren(...notes.map((note) => element("li", {}, withoutRow(note))));
}

const withoutRow = (message) => message.replace(/^Row 0, c/, "C").replace("Give null for", "Leave it empty for");

const showing = (work) => async (event) => {
  event.preventDefault();
  for (const id of ["error", "prediction", "chances", "notes"]) byId(id).replaceChildren();
  for (const input of inputs.values()) input.ariaInvalid = null;
  try {
    await work();
  } catch (error) {
    byId("error").textContent = withoutRow(error.message ?? "The file cannot be read.");
    inputs.get(error.column)?.setAttribute("aria-invalid", "true");
  }
  if (event.type === "submit") document.querySelector("section").scrollIntoView({ block: "nearest" });
};

byId("login").onsubmit = window.onload = showing(open);
byId("row").onsubmit = showing(predict);
