// The pages of --report.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import {
  DESKTOP, PHONE, assertAccessible, assertEndsAt, assertFitsItsWidth, folder, linkcast, open, readChart, readTable,
} from "./harness.js";

writeFileSync(join(folder, "log"), linkcast("generate --events 4000"));
// At this share, the lists of cn and ra run short of the held-out links.
linkcast("evaluate log --train 0.1 --repeats 3 --measures ra,cn,pa,cn+ra --report evaluate.html");
linkcast("replay log --every 200 --report replay.html");
const urlOf = (name) => `file://${join(folder, name)}`;
const chartOf = (page, title) => readChart(page.locator(`img[alt^="${title}"]`));

test("an evaluation's curves end at the figures of its table", async (t) => {
  const page = await open(t, urlOf("evaluate.html"));
  const table = await readTable(page.getByRole("table").first());
  assert.ok(table["Common neighbours (cn)"]["Pairs listed"] < table["Preferential attachment (pa)"]["Pairs listed"]);
  assertEndsAt(await chartOf(page, "Precision"), table, "Precision");
  const roc = await chartOf(page, "ROC");
  assert.equal(roc.length, 4);
  for (const { name, end, figure } of roc) {
    assert.ok(Math.abs(end - 1) < 0.001 && Math.abs(figure - table[name].AUC) < 0.001, name);
  }
});

test("a replay's curves end at the figures of its table", async (t) => {
  const page = await open(t, urlOf("replay.html"));
  const table = await readTable(page.getByRole("table"));
  const columns = Object.keys(Object.values(table)[0]).slice(1);
  assert.equal(columns.length, 7);
  for (const column of columns) assertEndsAt(await chartOf(page, `${column}.`), table, column);
});

test("a ranking has one colour in every chart of both reports", async (t) => {
  const [evaluation, replay] = [await open(t, urlOf("evaluate.html")), await open(t, urlOf("replay.html"))];
  const charts = [chartOf(evaluation, "Precision"), chartOf(evaluation, "ROC"), chartOf(replay, "AUC."), chartOf(replay, "Precision")];
  const colours = (await Promise.all(charts)).map((lines) => lines.find(({ name }) => name.endsWith("(ra)")).colour);
  assert.equal(new Set(colours).size, 1);
});

test("a saved chart opens by itself", async (t) => {
  const page = await open(t, urlOf("evaluate.html"));
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Save as SVG").first().click()]);
  await download.saveAs(join(folder, "saved.svg"));
  assert.doesNotMatch(readFileSync(join(folder, "saved.svg"), "utf8"), /class=|NaN/);
  const saved = await open(t, urlOf("saved.svg"));
  assert.equal(await saved.getByText("Places in the list").count(), 1);
});

for (const [colorScheme, viewport] of [["light", DESKTOP], ["dark", PHONE]]) {
  test(`reports are accessible in ${colorScheme}`, async (t) => {
    for (const name of ["evaluate.html", "replay.html"]) {
      const page = await open(t, urlOf(name), { colorScheme, viewport });
      await assertAccessible(page);
      await assertFitsItsWidth(page);
    }
  });
}
