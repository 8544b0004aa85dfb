// Makes pages with the real `vm`, and drives a real browser through them with the pointer and the keyboard.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';
import puppeteer from 'puppeteer-core';

/** @import { Browser, KeyInput, Page } from 'puppeteer-core' */

const PROJECT = fileURLToPath(new URL('../..', import.meta.url));
const VM = resolve(PROJECT, process.env.CARGO_TARGET_DIR ?? 'target', 'release/vm');
/** In milliseconds. Only a hang takes this long. */
const PATIENCE = 240_000;

export const SMALL = { width: 1024, height: 768 };
export const LAPTOP = { width: 1440, height: 900 };

/** A scratch folder with the sample programs. */
export class Folder {
  path = mkdtempSync(join(tmpdir(), 'reprise-page-'));

  constructor() {
    for (const name of ['programs', 'tests/lines'])
      cpSync(join(PROJECT, name), join(this.path, name), { recursive: true });
    // A source must not seem newer than its modules, however long the copying took.
    this.setAge('tests/lines/divides.c', 3600);
  }

  /** Returns what it says on standard error. @param {string} line */
  vm(line) {
    const { error, stderr } = spawnSync(VM, line.split(' '), { cwd: this.path, encoding: 'utf8' });
    assert.ifError(error);
    return stderr;
  }

  /** The page of a run's dump, which `edit` may change first. @param {string} name @param {string} run @param {(dump: string) => string} edit */
  dumpPage(name, run, edit = dump => dump) {
    this.vm(`run ${run} --dump file=${name}.xml`);
    this.write(`${name}.xml`, edit(this.read(`${name}.xml`)));
    return this.page(name, `view ${name}.xml`);
  }

  /** @param {string} name @param {string} command @param {string} [args] */
  page(name, command, args) {
    assert.match(this.vm(`${command} -o ${name}.html${args ? ` -- ${args}` : ''}`), /page written/);
    return pathToFileURL(join(this.path, `${name}.html`)).href;
  }

  /** @param {string} name */
  read(name) {
    return readFileSync(join(this.path, name), 'utf8');
  }

  /** @param {string} name @param {string} text */
  write(name, text) {
    writeFileSync(join(this.path, name), text);
  }

  /** @param {string} name @param {number} seconds */
  setAge(name, seconds) {
    const time = Date.now() / 1000 - seconds;
    utimesSync(join(this.path, name), time, time);
  }

  remove() {
    rmSync(this.path, { recursive: true });
  }
}

/** Neither browser can reach any host. @param {'chromium' | 'firefox'} name */
export function launch(name) {
  const limits = { timeout: PATIENCE, protocolTimeout: PATIENCE };
  if (name === 'firefox') {
    const extraPrefsFirefox = { 'network.dns.disabled': true, 'general.smoothScroll': false };
    return puppeteer.launch({
      browser: 'firefox',
      executablePath: '/usr/bin/firefox-esr',
      extraPrefsFirefox,
      ...limits,
    });
  }
  const args = ['--host-resolver-rules=MAP * ~NOTFOUND', '--disable-gpu', '--disable-quic'];
  // Chromium has no sandbox for root.
  if (process.getuid?.() === 0) args.push('--no-sandbox');
  return puppeteer.launch({ executablePath: '/usr/bin/chromium', args, pipe: true, ...limits });
}

/** @param {string} name */
export const pane = name => `.pane[data-name="${name}"]`;

/** One tab of a browser. Each action returns when the page has shown its result, and fails if a script has. */
export class Visitor {
  /** @param {Browser} browser @param {{width: number, height: number}} size */
  static async start(browser, size) {
    const page = await browser.newPage();
    page.setDefaultTimeout(PATIENCE);
    await page.setViewport(size);
    return new Visitor(page);
  }

  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    /** @type {Promise<never>} */
    this.failed = new Promise((_, reject) => page.on('pageerror', reject));
  }

  async settle() {
    const shown = this.page.waitForFunction(() => document.body?.ariaBusy === 'false');
    await Promise.race([this.failed, shown]);
    await this.page.evaluate(() => new Promise(requestAnimationFrame));
  }

  /** @param {string} url */
  async open(url) {
    // Otherwise only the address would change.
    if (this.page.url().split('#')[0] === url.split('#')[0]) await this.page.goto('about:blank');
    await this.page.goto(url);
    await this.settle();
  }

  async reload() {
    await this.page.reload();
    await this.settle();
  }

  /** As if it were typed into the address bar. @param {string} address */
  async visit(address) {
    await this.travel(address);
  }

  async back() {
    await this.travel(null);
  }

  /** @param {string | null} address */
  async travel(address) {
    await this.page.evaluate(async address => {
      const arrived = new Promise(resolve => addEventListener('popstate', resolve, { once: true }));
      if (address === null) history.back();
      else location.hash = address;
      await arrived;
    }, address);
    await this.settle();
  }

  /** Clicks the first such element that has the text, where the pointer can reach it. @param {string} selector */
  async click(selector, text = '') {
    const place = await this.page.$$eval(
      selector,
      (all, text) => {
        const element = all.find(element => element.textContent.includes(text) && element.checkVisibility());
        element?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
        if (element?.matches('.row')) element.closest('.scroller')?.scrollTo({ left: 0 });
        const box = element?.getClientRects()[0];
        return box && { x: box.x + Math.min(30, box.width / 2), y: box.y + box.height / 2 };
      },
      text,
    );
    assert.ok(place, `there is no ${selector} with “${text}”`);
    await this.page.mouse.click(place.x, place.y);
    await this.settle();
  }

  /** @param {KeyInput} key */
  async press(key) {
    await this.page.keyboard.press(key);
    await this.settle();
  }

  /** Types in place of what the box has. @param {string} selector @param {string} text */
  async type(selector, text) {
    await this.page.$eval(selector, box => /** @type {HTMLInputElement} */ (box).select());
    await this.page.type(selector, text);
    await this.settle();
  }

  /** Finds a line of a pane, and clicks it. @param {string} name @param {string} text */
  async choose(name, text) {
    await this.type(`${pane(name)} input`, text);
    await this.click(`${pane(name)} .row.cursor`);
  }

  /** Drags from the middle of an element. @param {string} selector @param {number} pixels */
  async drag(selector, pixels) {
    const { x, y, width, height } = await this.box(selector);
    await this.page.mouse.move(x + width / 2, y + height / 4);
    await this.page.mouse.down();
    await this.page.mouse.move(x + width / 2 + pixels, y + height / 4, { steps: 3 });
    await this.page.mouse.up();
    await this.settle();
  }

  /** @param {string} selector */
  box(selector) {
    return this.page.$eval(selector, element => element.getBoundingClientRect().toJSON());
  }

  /** Those of the elements that are shown and, in a pane, scrolled into view. @param {string} selector */
  texts(selector) {
    return this.page.$$eval(selector, all => {
      /** @param {Element} element */
      const isInView = element => {
        const { top, bottom } = element.getBoundingClientRect();
        const window = element.closest('.scroller')?.getBoundingClientRect();
        return element.checkVisibility() && (!window || (bottom > window.top && top < window.bottom));
      };
      return all.filter(isInView).map(element => element.textContent.trim());
    });
  }

  /** @param {string} selector */
  async text(selector) {
    return (await this.texts(selector)).join('\n');
  }

  /** All that a reload or Back must bring back. */
  view() {
    return this.page.evaluate(() => ({
      address: location.hash,
      chosen: [...document.querySelectorAll('main .chosen')].map(element => element.textContent),
      values: [...document.querySelectorAll('main input, main select')].map(
        box => /** @type {HTMLInputElement} */ (box).value,
      ),
      scrolled: [...document.querySelectorAll('.scroller, .document')].map(element => Math.round(element.scrollTop)),
    }));
  }
}

/** @typedef {(visitor: Visitor) => Promise<void>} Check */

/** @param {'chromium' | 'firefox'} name @param {[{width: number, height: number}, Record<string, Check>][]} rounds */
export function inBrowser(name, rounds) {
  describe(name, { concurrency: 1 }, () => {
    /** @type {Browser} */
    let browser;
    before(async () => {
      browser = await launch(name);
    });
    after(() => browser.close());
    for (const [size, checks] of rounds) {
      for (const [title, check] of Object.entries(checks)) {
        test(`${title}, at ${size.width}x${size.height}`, async () => {
          const visitor = await Visitor.start(browser, size);
          await check(visitor).finally(() => visitor.page.close());
        });
      }
    }
  });
}
