// The pages of a whole run: the timeline and the guards.

import assert from 'node:assert/strict';
import { after, describe } from 'node:test';
import { Folder, inBrowser, LAPTOP, pane } from './harness.js';

/** @import { Check, Visitor } from './harness.js' */

/** @param {number} length @param {(number: number) => string} line */
const lines = (length, line) => Array.from({ length }, (_, index) => line(index + 1)).join('\n');

// The outer call makes inner ones that fail seven guards once each, and then the eighth until the body is invalid. It
// then spins in that old body, and nothing calls the new one.
const GUARDED = `
method work(kind: i64) -> i64
    local i: i64, x: i64
    profile 1000 calls
${lines(8, kind => `is = eq kind, ${kind}\nbr_if is, rare${kind}\nprofile 1000 not_taken`)}
${lines(7, kind => `x = call work(${kind})`)}
${lines(43, () => 'x = call work(8)')}
spin:
    x = mul x, x
    i = add i, 1
    more = lt i, 100_000_000
    br_if more, spin
    profile 9000 taken, 1000 not_taken
    ret x
${lines(8, kind => `rare${kind}:\n${lines(20, () => 'kind = mul kind, kind')}\nret kind`)}

method main()
    x = call work(0)
    call print_i64(x)
`;

const MANY = `${lines(120, number => `method f${number}()\nret`)}
method main()
${lines(120, number => `call f${number}()`)}
`;

const folder = new Folder();
folder.write('guarded.bc', GUARDED);
folder.write('many.bc', MANY);
const GUARDED_RUN = 'guarded.bc --tier hot --sync -O inline=false';
const guarded = folder.page('guarded', `explore ${GUARDED_RUN}`);
const many = folder.page('many', 'explore many.bc --tier warm -O inline=false');
const AT_END = '--dump events=vmstop,methods=*,trace=none';
const withoutLastEntry = (/** @type {string} */ dump) =>
  dump.replace(/<entry [^>]*"osr-entry"[^>]*>(?!.*"osr-entry")/s, '');
const unentered = folder.dumpPage('osr', `programs/surprise.bc --sync ${AT_END},file=osr.xml`, withoutLastEntry);
after(() => folder.remove());

/** The time that the timeline shows. @param {Visitor} visitor */
async function range(visitor) {
  const query = new URLSearchParams((await visitor.view()).address.split('?')[1]);
  return { from: Number(query.get('from')), length: Number(query.get('to')) - Number(query.get('from')) };
}

/** @type {Record<string, Check>} */
const CHECKS = {
  async 'guards are ranked by their failures, and lead to their code'(visitor) {
    await visitor.open(guarded);
    await visitor.click('.toolbar a', '50 failed guards');
    assert.deepEqual(await visitor.texts('.guards td:first-child'), ['43', ...Array(7).fill('1')]);
    assert.match(await visitor.text('.guards tbody tr:first-child'), /work at \d+reaches code.*body 1 of work invalid/);
    await visitor.click('.guards td a', 'work at');
    assert.match(await visitor.text('.details'), /its guard failed 43 times/);
    assert.match(await visitor.text(`${pane('IR')} .chosen`), /deopt/);

    await visitor.open(`${many}#guards`);
    assert.deepEqual(await visitor.texts('.empty'), ['None did.', 'None did.']);
    await visitor.open(`${folder.dumpPage('short', `${GUARDED_RUN} -O log-size=8 ${AT_END},file=short.xml`)}#guards`);
    assert.match(await visitor.text('.note'), /may be too low/);
  },

  async 'an invalid body is listed, and Compare says why a body was replaced'(visitor) {
    await visitor.open(`${guarded}#guards`);
    assert.match(
      await visitor.text('.invalid tbody tr'),
      /^[^\n]*workbody 1 \(hot\)50work at \d+ \(43\)body 2 [^\n]*$/,
    );
    await visitor.click('.invalid a', 'compare');
    const why = /^Body 1 became invalid after 50 failed guards, and body 2 replaced it.*43 times: it reaches code/;
    assert.match(await visitor.text('.succession'), why);

    await visitor.open(folder.page('fib', 'explore programs/fib.bc --sync', '30'));
    await visitor.click('#side .entry', 'hot');
    await visitor.click('.tabs a', 'compare');
    assert.match(await visitor.text('.succession'), /^Body 1 replaced body 0, which was baseline code/);
  },

  async 'of crowded flags, the largest count is shown'(visitor) {
    await visitor.open(guarded);
    const flags = await visitor.texts('.flag');
    assert.ok(flags.length < 9, 'they are crowded');
    assert.match(flags.join(), /43 deopts.*invalid/);
  },

  async 'a body that did not run has a row of its own, without the samples and failures of another'(visitor) {
    await visitor.open(guarded);
    const idle = '.track:has(> .idle[title^="work"])';
    assert.deepEqual(await visitor.texts(`${idle} .idle`), ['hot body 2, no samples']);
    assert.equal(await visitor.page.$(`${idle} :is(.flag, .pole, .activity [data-tier=hot])`), null);
    const old = '.track:has(> .span[title^="work: hot body 1,"])';
    assert.match(await visitor.text(`${old} .flag`), /43 deopts/);
    const bar = await visitor.box(`${old} .span[title^="work: hot body 1,"]`);
    const samples = await visitor.box(`${old} .activity [data-tier=hot]`);
    assert.ok(samples.width > 0 && samples.right <= bar.right + 2);

    await visitor.open(`${unentered}#timeline`);
    assert.match(await visitor.text('.span.idle'), /^hot body \d, OSR at 1, never entered$/);
  },

  async 'zooming keeps the lane where it is'(visitor) {
    await visitor.open(many);
    const lane = '.lane.method:nth-child(30)';
    await visitor.page.$eval(lane, element => element.scrollIntoView({ block: 'center' }));
    const { top } = await visitor.box(lane);
    const zooms = [() => visitor.drag(`${lane} .track`, 200), () => visitor.press('+'), () => visitor.press('-')];
    for (const zoom of [...zooms, () => visitor.click('button', 'evenly'), () => visitor.click('button', 'all')]) {
      const { address } = await visitor.view();
      await zoom();
      assert.notEqual((await visitor.view()).address, address);
      assert.ok(Math.abs((await visitor.box(lane)).top - top) < 2, String(zoom));
    }
  },

  async 'the arrows move the view to the ends of the run, and never change its length'(visitor) {
    await visitor.open(guarded);
    await visitor.drag('.track.axis', 300);
    const { length } = await range(visitor);
    for (const [key, title] of /** @type {const} */ ([
      ['ArrowRight', 'Later'],
      ['ArrowLeft', 'Earlier'],
    ])) {
      for (let presses = 0; presses < 7; presses++) {
        await visitor.press(key);
        assert.ok(Math.abs((await range(visitor)).length - length) < 1e-4);
      }
      assert.ok(await visitor.page.$(`button[title=${title}]:disabled`));
    }
    assert.equal((await range(visitor)).from, 0);
  },

  async 'a click on a name shows that method alone'(visitor) {
    await visitor.open(`${many}#timeline?filter=f1`);
    assert.equal((await visitor.texts('.method .name a')).length, 32);
    await visitor.click('.name a[title=f1]');
    assert.deepEqual(await visitor.texts('.method .name a'), ['f1']);
    assert.doesNotMatch(await visitor.text('.story'), /f1\d/);
    await visitor.click('button', 'only f1');
    assert.equal((await visitor.texts('.method .name a')).length, 40);
  },

  async 'the timeline is a few Tab stops away, and the arrow keys reach every body'(visitor) {
    await visitor.open(many);
    for (let stops = 0; !(await visitor.page.$('.chart:focus')); stops++) {
      assert.ok(stops < 12);
      await visitor.page.keyboard.press('Tab');
    }
    await visitor.press('End');
    const name = await visitor.text('.method .name :focus');
    for (let links = 0; !(await visitor.page.$('.span:focus')); links++) {
      assert.ok(links < 2);
      await visitor.press('ArrowRight');
    }
    await visitor.press('Tab');
    assert.ok(await visitor.page.$('button:focus, .handle:focus'), 'one Tab leaves the lanes');
    await visitor.page.focus('.chart');
    for (const key of /** @type {const} */ (['End', 'ArrowRight', 'Enter'])) await visitor.press(key);
    assert.equal(await visitor.text('.title h2'), name);

    const entries = await visitor.texts('#side .entry b');
    await visitor.page.focus('#side');
    for (const key of /** @type {const} */ (['ArrowDown', 'ArrowDown', 'Enter'])) await visitor.press(key);
    assert.equal(await visitor.text('.title h2'), entries[1]);
  },
};

describe('a run', { concurrency: 1 }, () => {
  inBrowser('chromium', [[LAPTOP, CHECKS]]);
  inBrowser('firefox', [[LAPTOP, CHECKS]]);
});
