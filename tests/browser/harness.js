// Runs the command and a browser. LINKCAST names the command, and CHROMIUM the browser.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { after } from "node:test";

import axe from "axe-core";
import { chromium } from "playwright-core";

const LINKCAST = process.env.LINKCAST ?? join(import.meta.dirname, "../../target/debug/linkcast");
export const DESKTOP = { width: 1440, height: 900 };
export const PHONE = { width: 360, height: 740 };

export const folder = mkdtempSync(join(tmpdir(), "linkcast-"));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true, maxRetries: 5 });
});

/** The command's output. `line` is split at blanks. */
export const linkcast = (line, input) =>
  execFileSync(LINKCAST, `${line} --log warn`.split(" "), { cwd: folder, input, encoding: "utf8" });

/** Opens `url` for the length of a test, which fails if a script throws. */
export async function open(test, url, { viewport = DESKTOP, colorScheme = "light" } = {}) {
  const [page, errors] = [await browser.newPage({ viewport, colorScheme }), []];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => errors.push(error));
  test.after(async () => {
    await page.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(url);
  return page;
}

/** `linkcast run` on a topic of its own, at the broker that KAFKA_TEST_BROKERS names. */
export class Service {
  constructor(name, flags) {
    assert.ok(process.env.KAFKA_TEST_BROKERS, "KAFKA_TEST_BROKERS must name a broker");
    const topic = `${basename(folder)}-${name}`;
    this.kafka = `--brokers ${process.env.KAFKA_TEST_BROKERS} --topic ${topic}`;
    this.line = `run ${this.kafka} --group ${topic} --state ${name} --every 200ms ${flags}`;
    this.address = "127.0.0.1:0";
  }

  get url() {
    return `http://${this.address}/`;
  }

  publish(events) {
    linkcast(`publish - ${this.kafka}`, events.map((event) => `${JSON.stringify(event)}\n`).join(""));
  }

  /** Returns once it listens, at the address that it had before if it had one. */
  async start() {
    this.process = spawn(LINKCAST, `${this.line} --listen ${this.address}`.split(" "), { cwd: folder });
    let log = "";
    await new Promise((resolve, reject) => {
      this.process.stderr.on("data", (text) => (log += text).includes("/metrics") && resolve());
      this.process.on("exit", () => reject(new Error(log)));
    });
    [, this.address] = log.match(/http:\/\/([^/]+)\//);
  }

  async kill() {
    if (this.process.kill("SIGKILL")) await once(this.process, "exit");
  }
}

export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run());
  assert.deepEqual(violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)), []);
}

export async function assertFitsItsWidth(page) {
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "the page scrolls sideways");
}

/** By row and then by column title, the first number in each cell of a table. */
export const readTable = (table) => table.evaluate(({ rows: [header, ...rows] }) => {
  const figures = ({ cells }) => [...cells].map((cell, at) => [header.cells[at].textContent, parseFloat(cell.textContent)]);
  return Object.fromEntries(rows.map((row) => [row.cells[0].firstChild.textContent, Object.fromEntries(figures(row))]));
});

/** Each line of a chart as a reader would take it: its name and colour from the legend, and its end from the y axis. */
export const readChart = (image) => image.evaluate(({ src }) => {
  const svg = new DOMParser().parseFromString(decodeURIComponent(src.slice(src.indexOf(",") + 1)), "image/svg+xml");
  const ticks = [...svg.querySelectorAll("line + text[text-anchor=end]")]
    .map((text) => [Number(text.previousElementSibling.getAttribute("y1")), Number(text.textContent)]);
  const [[y0, low], [y1, high]] = [ticks[0], ticks.at(-1)];
  const legend = [...svg.querySelectorAll("text")].filter((text) => text.textContent.includes("): "));
  return legend.map((text) => {
    const [name, figure] = text.textContent.split(": ");
    const colour = text.nextElementSibling.getAttribute("fill");
    const line = [...svg.querySelectorAll(`path[stroke="${colour}"][fill=none]`)].at(-1);
    const y = Number(line.getAttribute("d").match(/[\d.]+/g).at(-1));
    return { name, colour, figure: Number(figure), end: low + ((y - y0) * (high - low)) / (y1 - y0) };
  });
});

/** Every ranking that has a figure in that `column` must have a line which ends at it. */
export function assertEndsAt(lines, table, column) {
  const rows = Object.entries(table).filter(([, row]) => !Number.isNaN(row[column]));
  assert.ok(rows.length > 0);
  assert.deepEqual(lines.map(({ name }) => name).sort(), rows.map(([name]) => name).sort());
  for (const { name, end, figure } of lines) {
    const wanted = table[name][column];
    assert.ok(Math.max(Math.abs(end - wanted), Math.abs(figure - wanted)) < 0.0011, `${column} of ${name}: ${end}, ${figure}, ${wanted}`);
  }
}
