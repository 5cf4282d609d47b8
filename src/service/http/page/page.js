// Asks the service for its records, keeps the page current, and marks whatever is not.

import { html, patch } from "./dom.js";
import * as views from "./views.js";

const POLL_MILLIS = 2000;
/** A frozen service accepts a connection, and then says nothing. */
const PATIENCE_MILLIS = 4000;

/** Nothing came from the service itself, so what it said last is still the newest there is. */
class NoAnswer extends Error {}

const part = (id) => document.getElementById(id);
const search = part("search").elements;
/** By box: what it is about, when it was last filled, and its latest request. */
const boxes = new Map();
/** The service's state and settings, as of its last answer. */
let overview;
/** Whose suggestions are shown until somebody is asked for. */
let exampleUser;

async function request(path) {
  const token = sessionStorage.getItem("token");
  const options = { headers: token ? { Authorization: `Bearer ${token}` } : {}, signal: AbortSignal.timeout(PATIENCE_MILLIS) };
  const { response, text } = await fetch(path, options)
    .then(async (response) => ({ response, text: await response.text() }))
    .catch(() => Promise.reject(new NoAnswer("the service does not answer")));
  // Any other type is a proxy's own page.
  if (!/^(application\/json|image\/svg)/.test(response.headers.get("Content-Type"))) {
    throw new NoAnswer(`a proxy answered with status ${response.status}, in place of the service`);
  }
  // The token may have been entered since this request began.
  if (response.status === 401 && token === sessionStorage.getItem("token")) {
    part("login").hidden = false;
    part("refusal").hidden = !token;
  }
  if (response.ok) return text;
  const reason = JSON.parse(text).error ?? `status ${response.status}`;
  throw new Error(response.status === 503 ? `not available now: ${reason}` : reason);
}

const ask = async (path) => JSON.parse(await request(path));

/** Fills a box with what `draw` gives, or with why it failed. What was there about another `subject` goes at once. */
async function show(id, draw, subject = "") {
  const box = part(id);
  if (boxes.get(box)?.subject !== subject) {
    boxes.set(box, { subject });
    fill(box, views.notice("Loading…"));
  }
  const state = boxes.get(box);
  const turn = (state.turn = {});
  const { content, error } = await draw(box).then((content) => ({ content }), (error) => ({ error }));
  if (boxes.get(box).turn !== turn) return;
  if (error instanceof NoAnswer && state.filledAt) return markOld(box);
  // A row that moved between the press and the release would lose the click.
  if (state.filledAt && !error && box.matches(":active")) return;
  state.filledAt = error ? undefined : Date.now();
  fill(box, error ? views.notice(`${views.capitalised(error.message)}.`) : content);
  if (overview?.unready && !error) box.dataset.old = "May be out of date";
}

function fill(box, content) {
  patch(box, [content].flat());
  delete box.dataset.old;
}

function markOld(box) {
  const { filledAt } = boxes.get(box);
  if (filledAt) box.dataset.old = `As of ${views.clock(filledAt)}`;
}

function showState(state, warning) {
  patch(part("state"), [new Text(state)]);
  part("state").classList.toggle("ready", !warning);
  patch(part("warning"), warning ? [html("p", {}, warning)] : []);
}

function showSettings() {
  const { graph, suggest_by: served, choices, top_lists: lists, quality_terms: terms } = overview;
  const option = (value, text, selected = false) => html("option", { key: value, value, selected }, text);
  const ranking = (name, selected) => option(name, views.label(overview, name), selected);
  patch(part("purpose"), [new Text(views.WORDS[graph].title)]);
  patch(search.measure, [option("", `As in service (${served})`), ...choices.map((name) => ranking(name))]);
  patch(part("measure"), lists.map((name) => ranking(name, name === "ra")));
  patch(part("figure"), terms.map(({ name, title }) => option(name, title)));
  part("top").hidden = lists.length === 0;
}

const chart = async (box, name, title) => views.chart(title, await request(`page/charts/${name}?width=${box.clientWidth}`));

function showQualityChart() {
  const { name, title, meaning } = views.term(overview.quality_terms, part("figure").value);
  return show("quality", async (box) => [html("p", { class: "note" }, meaning), await chart(box, name, title)], name);
}

async function showPairs() {
  const measure = part("measure").value;
  if (!measure) return;
  await show("pairs", async () => {
    const top = await ask(`v1/top/${encodeURIComponent(measure)}`);
    exampleUser ??= top.pairs[0]?.a;
    return views.pairs(overview, top);
  }, measure);
}

let shownUser;

function showUser() {
  const user = new URLSearchParams(location.hash.slice(1)).get("user") || exampleUser;
  // An example must not replace what somebody has begun to type.
  if (user !== shownUser && (user !== exampleUser || shownUser || !search.user.value)) search.user.value = user ?? "";
  shownUser = user;
  const path = `v1/users/${encodeURIComponent(user)}/suggestions?k=10&measure=${search.measure.value}`;
  return show("suggestions", async () => {
    if (!user) return views.notice("Type a user's id, to see what is suggested to them and why.");
    const list = await ask(path).catch((error) => {
      // The example may have been erased, and the next poll then takes another.
      if (user === exampleUser && !(error instanceof NoAnswer)) exampleUser = undefined;
      throw error;
    });
    return views.suggestions(overview, list);
  }, path);
}

function showAll() {
  const [stats, quality] = [ask("v1/stats"), ask("v1/quality")];
  const lag = overview.lag === null ? "Unknown now: there is no recent answer from Kafka." : `${overview.lag.toLocaleString("en")} now.`;
  return Promise.all([
    showPairs().then(showUser),
    show("totals", async () => views.totals(overview, await stats)),
    show("verdict", async () => views.verdict(overview, await quality)),
    show("comparison", async () => views.comparison(overview, await quality)),
    show("arms", async () => {
      const { arms } = await quality;
      part("experiment").hidden = !arms;
      return views.arms(overview, arms ?? []);
    }),
    showQualityChart(),
    show("degrees", async (box) => {
      const terms = views.degreeTerms(overview, await stats);
      return [await chart(box, "degrees", "the degree distribution"), terms];
    }),
    show("throughput", (box) => chart(box, "throughput", "events a second")),
    show("lag", async (box) => [html("p", {}, lag), await chart(box, "lag", "the lag")]),
  ]);
}

async function poll() {
  try {
    overview = await ask("page/overview");
    const { unready } = overview;
    showState(unready ? "Not ready" : "Ready", unready && `The service is not ready: ${unready}.`);
    showSettings();
    await showAll();
  } catch ({ message }) {
    showState("No answer", `${views.capitalised(message)}. What is shown is old. The page keeps trying.`);
    boxes.keys().forEach(markOld);
  }
  setTimeout(poll, POLL_MILLIS);
}

part("search").addEventListener("submit", (event) => {
  event.preventDefault();
  location.hash = new URLSearchParams({ user: search.user.value });
});
part("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", event.target.elements.token.value);
  event.target.hidden = true;
  showPairs().then(showUser);
});
window.addEventListener("hashchange", () => {
  // The link that was followed is about to go.
  if (!part("search").contains(document.activeElement)) part("purpose").focus();
  showUser();
});
search.measure.addEventListener("change", showUser);
part("measure").addEventListener("change", showPairs);
part("figure").addEventListener("change", showQualityChart);
poll();
