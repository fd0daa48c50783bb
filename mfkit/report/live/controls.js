// The inputs' sliders and fields, and what is drawn again when one of them changes.

const SLICE_TIME = 25; // milliseconds of work on the slices between two drawings
const byId = (name) => document.getElementById(`live-${name}`);
const section = document.getElementById("live");

DATA.quantities.forEach((quantity, i) => ([quantity.atPoint, quantity.onNodes] = FUNCTIONS[i]));
let query = DATA.inputs.map((input) => input.start);
let quantity;
let fields = [];
let slices = [];
let timer;

/** A value with as many digits as tell apart 10 ** `places` steps of the input's range. */
function rounded(input, value, places) {
  const size = input.log ? 0 : Math.log10(Math.abs(value) / (input.high - input.low));
  const digits = places + 1 + Math.floor(size);
  return digits < 1 ? 0 : Number(value.toPrecision(Math.min(digits, 15)));
}

function showInputs() {
  DATA.inputs.forEach((input, i) => {
    const field = byId(`field-${i}`);
    const slider = byId(`slider-${i}`);
    if (field) Object.assign(field, { value: rounded(input, query[i], 5), ariaInvalid: false });
    if (slider) slider.value = share(input, query[i]);
  });
}

function setInput(i, value) {
  query = query.with(i, value);
  if (!slices.some((slice) => slice.index === i)) {
    slices.pop().plot.remove();
    slices.push(new Slice(byId("slices"), quantity, i));
  }
  redraw();
}

function listen(input, i) {
  const field = byId(`field-${i}`);
  const slider = byId(`slider-${i}`);
  field?.addEventListener("input", () => {
    const value = field.value === "" ? NaN : Number(field.value);
    const isValid = Number.isFinite(value) && (value > 0 || !input.log);
    field.ariaInvalid = !isValid;
    if (!isValid) return;
    if (slider) slider.value = share(input, value);
    setInput(i, value);
  });
  field?.addEventListener("change", () => field.ariaInvalid === "true" && showInputs());
  slider?.addEventListener("input", () => {
    let value = Math.min(Math.max(rounded(input, valueAt(input, slider.valueAsNumber), 3), input.low), input.high);
    if (input.whole) value = Math.min(Math.max(Math.round(value), Math.ceil(input.low)), Math.floor(input.high));
    Object.assign(field, { value, ariaInvalid: false });
    setInput(i, value);
  });
}

function showQuantity(chosen) {
  for (const each of [...fields, ...slices]) each.plot.remove();
  quantity = DATA.quantities[chosen];
  for (const part of section.querySelectorAll("[data-quantity]"))
    part.hidden = part.dataset.quantity !== String(chosen);
  fields = fieldPlots(byId("fields"), quantity);
  slices = quantity.slices.map((index) => new Slice(byId("slices"), quantity, index));
  redraw();
}

function redraw() {
  showAnswers();
  showNearest();
  if (quantity.field) {
    const result = quantity.onNodes(query);
    for (const each of fields) each.draw(result, query);
  }
  for (const slice of slices) slice.moveTo(query);
  refine(slices);
}

/** Draw these slices with the points that there is time for, and come back for the rest. */
function refine(some) {
  const end = performance.now() + SLICE_TIME;
  const unfinished = () => some.filter((slice) => slice.pending.length);
  for (let round = 0; unfinished().length && (round < 3 || performance.now() < end); round++) {
    for (const slice of some) slice.refine();
  }
  for (const slice of some) slice.draw();
  clearTimeout(timer);
  section.ariaBusy = unfinished().length > 0;
  if (unfinished().length) timer = setTimeout(refine, 0, unfinished());
}

function showAnswers() {
  DATA.quantities.forEach((each, i) => {
    const { mean, low, high, rank } = answer(each, query);
    const digits = Math.min(Math.max(2 + Math.ceil(Math.log10(Math.abs(mean) / (high - low))), 3), 9) || 3;
    const [, value, ends, support] = byId("answers").rows[i].cells;
    value.textContent = `${written(mean, Math.max(digits, 6))} ${each.unit ?? ""}`.trim();
    ends.textContent = `${written(low, digits)} to ${written(high, digits)}`;
    support.textContent = rank === 0 ? "none: the model extrapolates" : DATA.sources[rank].name;
    support.className = rank === 0 ? "alert" : "";
  });
}

function showNearest() {
  const body = byId("nearest");
  body?.replaceChildren();
  for (const source of quantity.runs) {
    const nearest = nearestRun(source, query);
    const row = append(body, "tr");
    append(row, "td", DATA.sources[source.rank].name);
    append(append(row, "td"), "button", source.labels[nearest.row]).onclick = () => {
      query = nearest.query;
      showInputs();
      redraw();
    };
    append(row, "td", written(source.values[nearest.row], 6));
    append(row, "td", `${written(Math.round(100 * nearest.gap))} %`);
  }
}

for (const part of document.querySelectorAll(".scripted")) part.hidden = false;
DATA.inputs.forEach(listen);
showInputs();
byId("choice").value = 0;
byId("choice").addEventListener("input", (event) => showQuantity(Number(event.target.value)));
showQuantity(0);
addEventListener("resize", redraw);
