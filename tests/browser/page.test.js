// The service's page, on a real service and broker. The tests share one service, and run in order.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import {
  DESKTOP, PHONE, Service, assertAccessible, assertEndsAt, assertFitsItsWidth, folder, linkcast, open, readChart, readTable,
} from "./harness.js";

const HOSTILE = "<img src=x onerror=alert(1)>";
/** These differ only near their ends. */
const email = (number) => `firstname.lastname.of.some.length+${number}@mail.example.com`;
const generated = linkcast("generate --events 3000 --json").trim().split("\n").map((line) => JSON.parse(line));
const events = generated.map(({ src, dst, ts }) => ({ src: email(src), dst: email(dst), ts }));
const links = (src, friends) => friends.map((dst) => ({ src, dst, ts: events.at(-1).ts }));
const friends = Array.from({ length: 40 }, (_, at) => `friend${at}`);
/** So many that those who share them lead the top list. */
const fans = Array.from({ length: 100 }, (_, at) => `fan${at}`);

const service = new Service("page", "--suggest-by cn --measures cn,aa --via 20");
after(() => service.kill());
service.publish([
  ...events.slice(0, 2000),
  { op: "shown", src: email(1), dst: email(2), ts: events[0].ts },
]);
await service.start();

async function openUser(t, user, options) {
  const page = await open(t, `${service.url}#${new URLSearchParams({ user })}`, options);
  await page.locator("#suggestions tbody tr").first().waitFor();
  await page.locator("#state", { hasText: /^Ready$/ }).waitFor();
  await page.locator("#lag img").waitFor();
  return page;
}

const hasRead = (page, count) => page.locator("#totals dd").first().getByText(count.toLocaleString("en")).waitFor();
const searchFor = (page, user) => page.getByRole("searchbox").fill(user).then(() => page.keyboard.press("Enter"));

test("it opens on what is in service, and its chart ends at the figures of its table", async (t) => {
  const page = await open(t, service.url);
  await hasRead(page, 2001);
  // Each line of the chart needs two samples, which are a second apart.
  service.publish(events.slice(2000, 2500));
  await hasRead(page, 2501);
  await page.waitForTimeout(2000);
  service.publish([
    ...events.slice(2500),
    ...links("me", friends), ...links("near", friends.slice(0, 22)), ...links(HOSTILE, friends.slice(22)),
    ...links(HOSTILE, fans), ...links("rival", fans),
  ]);
  await page.locator("#trend", { hasText: "No new result has come in" }).waitFor();
  assert.match(await page.locator("#verdict").innerText(), /In service: Common neighbours \(cn\)/);
  assert.match(await page.locator("#suggestions").innerText(), /ranked by Common neighbours/);
  assert.equal(await page.locator("#pairs tbody tr").count(), 10);
  assert.equal(await page.getByRole("searchbox").inputValue(), await page.locator("#suggestions strong").innerText());
  assertEndsAt(await readChart(page.locator("#quality img")), await readTable(page.locator("#comparison table")), "Hits at 10");
  assert.match(await page.locator("#arms tbody th").innerText(), /^default/);
  assert.match(await page.locator("#degrees").innerText(), /α_g: \d/);
  for (const chart of ["degrees", "throughput", "lag"]) {
    assert.match(decodeURIComponent(await page.locator(`#${chart} img`).getAttribute("src")), /<path/, chart);
  }
  assert.doesNotMatch(await page.locator("body").innerText(), /NaN|undefined|null/);
});

test("every friend is named or counted, and a hostile id stays text", async (t) => {
  const page = await openUser(t, "me");
  assert.equal(await page.locator("#suggestions .via a").count(), 20 + 18);
  assert.equal(await page.getByText("and 2 more").count(), 1);
  assert.ok((await page.locator("#pairs a").allInnerTexts()).includes(HOSTILE));
  await page.locator("#suggestions").getByRole("link", { name: HOSTILE }).click();
  await page.locator("#suggestions strong", { hasText: HOSTILE }).waitFor();
  assert.equal(await page.getByRole("searchbox").inputValue(), HOSTILE);
  assert.equal(await page.locator('img[src="x"]').count(), 0);
});

test("focus and selection outlast a refresh that reorders the list", async (t) => {
  const page = await openUser(t, "me");
  const link = await page.locator("#suggestions").getByRole("link", { name: "near" }).elementHandle();
  await link.evaluate((node) => (node.focus(), getSelection().selectAllChildren(node)));
  service.publish(links("nearer", friends));
  await page.locator("#suggestions tbody tr:first-child", { hasText: "nearer" }).waitFor();
  assert.deepEqual(await link.evaluate((node) => [node === document.activeElement, `${getSelection()}`]), [true, "near"]);

  await page.locator("#suggestions a").last().focus();
  await page.waitForResponse(/suggestions/);
  await page.keyboard.press("Tab");
  assert.equal(await page.evaluate(() => document.activeElement.id), "figure");
});

test("long ids are whole on a phone", async (t) => {
  const page = await openUser(t, email(7), { viewport: PHONE });
  const { suggestions } = await (await fetch(`${service.url}v1/users/${encodeURIComponent(email(7))}/suggestions`)).json();
  assert.deepEqual(await page.locator("#suggestions td:first-child").allInnerTexts(), suggestions.map(({ id }) => id));
  const isCut = (ids) => ids.some((id) => id.scrollWidth > id.clientWidth + 1 || id.getBoundingClientRect().right > innerWidth);
  assert.equal(await page.locator(".id").evaluateAll(isCut), false);
  await assertFitsItsWidth(page);
});

for (const colorScheme of ["light", "dark"]) {
  test(`it is accessible in ${colorScheme}, also behind a failing proxy`, async (t) => {
    const page = await openUser(t, email(7), { colorScheme, viewport: colorScheme === "dark" ? PHONE : DESKTOP });
    await assertAccessible(page);
    await page.route("**", (route) => route.fulfill({ status: 502, contentType: "text/html", body: "<h1>Bad Gateway</h1>" }));
    await page.locator("#warning", { hasText: "status 502" }).waitFor();
    assert.doesNotMatch(await page.locator("body").innerText(), /Gateway/);
    await assertAccessible(page);
  });
}

test("a frozen service is told, and one user's list never stands under another's name", async (t) => {
  const page = await openUser(t, "me");
  service.process.kill("SIGSTOP");
  t.after(() => service.process.kill("SIGCONT"));
  await page.locator("#state", { hasText: "No answer" }).waitFor();
  for (const box of ["totals", "suggestions", "verdict", "quality", "comparison", "pairs", "degrees", "lag"]) {
    assert.match(await page.locator(`#${box}`).getAttribute("data-old"), /^As of \d\d:/);
  }
  await searchFor(page, "near");
  await page.locator("#suggestions", { hasText: "Loading" }).waitFor();
  await page.locator("#suggestions", { hasText: "does not answer" }).waitFor();

  service.process.kill("SIGCONT");
  await page.locator("#suggestions strong", { hasText: "near" }).waitFor();
  await page.waitForFunction(() => !document.querySelector("[data-old]"));
});

test("it recovers by itself from a restart with other settings, and asks for the token", async (t) => {
  const page = await openUser(t, "me");
  await service.kill();
  await page.locator("#state", { hasText: "No answer" }).waitFor();
  assert.ok(await page.locator("#verdict").getAttribute("data-old"));

  writeFileSync(join(folder, "token"), "sesame");
  service.line = `${service.line.replace("--suggest-by cn", "--suggest-by aa")} --token-file token`;
  await service.start();
  await page.locator("#verdict", { hasText: "In service: Adamic-Adar" }).waitFor();
  await page.locator("#suggestions", { hasText: "token" }).waitFor();
  await page.getByLabel("token").fill("sesame");
  await page.keyboard.press("Enter");
  await page.locator("#suggestions", { hasText: "ranked by Adamic-Adar" }).waitFor();
  await page.waitForFunction(() => !document.querySelector("[data-old], #warning p"));
});
