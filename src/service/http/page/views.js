// Turns the service's answers into elements. Each `overview` is that of /page/overview.

import { html } from "./dom.js";

/** What each kind of graph calls things. */
export const WORDS = {
  undirected: {
    title: "People you may know", nodes: "Users", suggested: "May know", mutual: "Mutual friends",
    pair: ["User", "May link with"],
  },
  directed: {
    title: "Who to follow", nodes: "Users", suggested: "May follow", mutual: "Followees who follow them",
    pair: ["User", "May follow"],
  },
  bipartite: { title: "What to join", nodes: "Users and items", suggested: "May want", mutual: "Own items that lead there" },
};
const REASONS = {
  follows_you: "Follows this user",
  signal: "They have interacted",
  attribute: "They share an attribute",
  similar: "A longer path leads there",
  popular: "Active or popular",
};
const BASELINES = ["degree", "recency"];
const SHOWN_PAIRS = 10;
/** Once the figures of quality have been the same for so many seconds, the page says so. */
const IDLE = 10;

export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
export const notice = (text) => html("p", { class: "notice", key: "notice" }, text);
export const label = (overview, ranking) => `${overview.rankings[ranking]?.[0] ?? "Ranking"} (${ranking})`;
export const term = (terms, name) => terms.find((it) => it.name === name);

const meaning = (overview, ranking) => overview.rankings[ranking]?.[1] ?? "another ranking";
const note = (...words) => html("p", { class: "note" }, words);
const count = (value) => value?.toLocaleString("en") ?? "–";
const digits = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const number = (...children) => html("td", { class: "number" }, children);

function table(header, rows, attributes = {}) {
  return html("table", attributes,
    html("thead", {}, html("tr", {}, header.map((name) => html("th", { scope: "col" }, name)))),
    html("tbody", {}, rows));
}

/** It scrolls on a phone, so the keyboard must be able to reach it. */
const wide = (name, content) => html("div", { class: "wide", tabindex: 0, role: "group", "aria-label": name }, content);

/** An id in full. An item has no list to link to. */
function id(text, isItem = false) {
  const link = { href: `#${new URLSearchParams({ user: text })}`, draggable: "false" };
  return html(isItem ? "span" : "a", { class: "id", key: text, ...(isItem ? {} : link) }, text);
}

/** A score, with a bar that compares it with the `best`. */
const score = (value, best) =>
  html("td", { class: "score" }, html("progress", { value, max: best, "aria-hidden": "true" }), digits(value));

const definitions = (entries) =>
  html("dl", { class: "terms" }, entries.map(([name, text]) => html("div", {}, html("dt", {}, name), html("dd", {}, text))));

export function totals(overview, { events, nodes, edges }) {
  const entries = [["Events read", events], [WORDS[overview.graph].nodes, nodes], ["Links", edges]];
  return html("dl", {}, entries.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, count(value)))));
}

export function suggestions(overview, { user, measure, arm, suggestions: list }) {
  const name = html("strong", { class: "id" }, user);
  if (measure === "off") return html("p", {}, name, " is in an experiment's holdout, and gets no suggestions.");
  if (list.length === 0) return html("p", {}, "There is nothing to suggest to ", name, " yet.");
  const [words, areItems] = [WORDS[overview.graph], overview.graph === "bipartite"];
  const rows = list.map(({ id: other, score: value, mutual, via, reason }) => html("tr", { key: other },
    html("td", {}, id(other, areItems)),
    score(value, list[0].score),
    html("td", { class: "via" },
      reason in REASONS && (reason !== "similar" || mutual === 0) && html("span", { key: "reason" }, REASONS[reason]),
      via.map((friend) => id(friend, areItems)),
      mutual > via.length && html("span", {}, via.length > 0 ? `and ${count(mutual - via.length)} more` : count(mutual)))));
  const scores = measure === "learned"
    ? "The score is the model's estimate of the chance that this user's next link goes there."
    : `${label(overview, measure)}: ${meaning(overview, measure)}. A higher score ranks first.`;
  return [
    html("p", {}, "Suggestions for ", name, `, ranked by ${label(overview, measure)}`, arm ? ` in the arm ${arm}.` : "."),
    table([words.suggested, "Score", words.mutual], rows, { class: "list" }),
    note(scores, " The last column names only a sample, and counts the rest.", !areItems && " Click a user to see their own list."),
  ];
}

/** How the ranking in service is doing, in a few sentences. */
export function verdict(overview, { judged, measures }) {
  const { suggest_by: served, trend, unchanged_for: idle } = overview;
  const hits = (ranking) => measures[ranking]?.hits_at_10 ?? null;
  const inService = html("p", {}, "In service: ", html("strong", {}, label(overview, served)), ".");
  if (hits(served) === null || !trend) return [inService, note("No new link has been judged yet.")];
  const baseline = BASELINES.toSorted((a, b) => hits(b) - hits(a))[0];
  const movement = idle >= IDLE
    ? `No new result has come in for ${count(idle)} seconds.`
    : `${capitalised(trend.direction)}: it was ${percent(trend.earlier)} at ${clock(trend.earlier_at)}.`;
  return [
    inService,
    html("p", {},
      html("strong", { class: "headline" }, percent(hits(served))),
      ` of the last ${count(judged)} judged links were in its top ten just before they were made. `,
      `The better baseline, ${label(overview, baseline)}, had ${percent(hits(baseline))}. `,
      html("strong", { id: "trend" }, movement)),
  ];
}

export function comparison(overview, { measures }) {
  const terms = overview.quality_terms.filter(({ name }) => Object.values(measures).some((it) => it[name] !== null));
  if (terms.length === 0) return notice("No new link has been judged yet.");
  const best = Object.entries(measures).toSorted(([, a], [, b]) => b.hits_at_10 - a.hits_at_10);
  const rows = best.map(([ranking, figures]) => html("tr", { key: ranking },
    html("th", { scope: "row" },
      label(overview, ranking),
      ranking === overview.suggest_by && html("mark", {}, "in service"),
      html("small", {}, capitalised(meaning(overview, ranking)))),
    terms.map(({ name }) => number(figures[name]?.toFixed(3) ?? "–"))));
  return [
    wide("Each ranking's figures", table(["Ranking", ...terms.map((it) => it.title)], rows, { class: "figures" })),
    definitions(terms.map((it) => [it.title, it.meaning])),
  ];
}

export function arms(overview, all) {
  const interval = (it) => (it ? `${digits(it.mean)} (${digits(it.low)} to ${digits(it.high)})` : "–");
  const finding = ({ measure, lift }) => {
    if (measure === "off") return "The holdout";
    if (!lift) return all.some((arm) => arm.measure === "off") ? "Too few users yet" : "No holdout to compare with";
    if (lift.low > 0) return "Causes links";
    return lift.high < 0 ? "Costs links" : "No effect shown yet";
  };
  const header = ["Arm", "Users", "Shown", "Accepted", "New links a user", "Lift over the holdout", "Finding"];
  const rows = all.map((arm) => html("tr", { key: arm.name },
    html("th", { scope: "row" }, arm.name, html("small", {}, label(overview, arm.measure))),
    [count(arm.users), count(arm.shown), count(arm.accepted), interval(arm.links_per_user), interval(arm.lift), finding(arm)]
      .map((text) => number(text))));
  return [
    wide("Each arm's figures", table(header, rows, { class: "figures" })),
    note("An arm is a group of users who get one ranking, and the holdout gets no suggestions. A suggestion is accepted ",
      "if a link follows it. The lift is how many more links a user makes than in the holdout. Brackets hold 95% confidence intervals."),
  ];
}

export function pairs(overview, { measure, pairs: list }) {
  if (list.length === 0) return notice("No pair can be listed yet.");
  const rows = list.slice(0, SHOWN_PAIRS).map(({ a, b, score: value }) => html("tr", { key: JSON.stringify([a, b]) },
    html("td", {}, id(a)), html("td", {}, id(b)), score(value, list[0].score)));
  return [
    table([...WORDS[overview.graph].pair, "Score"], rows, { class: "list" }),
    note(`The unlinked pairs with the highest scores in the whole graph. ${label(overview, measure)}: ${meaning(overview, measure)}.`),
  ];
}

export function degreeTerms({ graph_terms: terms }, stats) {
  const entry = (name) => [`${term(terms, name).title}: ${stats[name] ? digits(stats[name]) : "–"}`, term(terms, name).meaning];
  return definitions(["alpha_g", "threshold"].map(entry));
}

/** An `svg` from the service, with a link that saves it. */
export function chart(title, svg) {
  if (!svg) return notice("There is nothing to draw yet.");
  const url = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  return html("figure", {},
    html("img", { src: url, alt: `A chart of ${title}` }),
    html("a", { href: url, download: `${title}.svg`, "aria-label": `Save as SVG: ${title}` }, "Save as SVG"));
}
