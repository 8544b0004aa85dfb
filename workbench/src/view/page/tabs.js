// A compilation, and its tabs but for the stepper and the graph. A tab is a function that returns its elements.

/** A reason that is not here speaks for itself. */
const REASONS = new Map(Object.entries({
  'opt-level': 'the option asks for it',
  'never-ran': 'the profile never saw it run',
  'common-target': 'this target gets many of the calls',
  'no-other-target': 'no other target was seen',
  'tiny': 'the callee is tiny',
  'hot-site': 'the call runs often enough for the callee’s size',
  'over-limit': 'the limit on rewrites is used up',
  'smaller-than-guard': 'a guard would cost more than the code',
  'state-too-large': 'too many values are live for a guard',
  'rare-target': 'this target gets few of the calls',
  'targets-missed': 'the call had targets that the profile could not hold',
  'host-function': 'a host function has no bytecode',
  'not-recorded': 'the request does not hold the callee',
  'too-rare': 'the call is too rare for the callee’s size',
  'too-recursive': 'the callee is already inlined here',
  'over-budget': 'the body has inlined enough',
}));

/** Their rewrites say little about any one line of the bytecode. */
const UNREMARKED_PASSES = new Set(['egraph', 'counters', 'dead-code', 'merge-blocks']);

const describeWays = ways => ways.map(([way, times]) => `${way}: ${count(times)}`).join(' · ');

/** One compilation: its exhibit, the frames that are in its code, and the site that its views have chosen. */
class Subject {
  constructor(summary, index) {
    Object.assign(this, readData(`exhibit-${index}`), { index, brief: summary.compilations[index], link: new Link() });
    this.listings.forEach((listing, index) => {
      if (!listing.unchanged) return;
      const { lines, blocks } = this.listings[index - 1];
      Object.assign(listing, { lines, blocks, edits: [[lines.length, 0, 0]] });
    });
    this.bytecode = new Map(this.listings[0].lines.map(([site, bci, text]) => [site, { bci, text: text.trim() }]));
    this.ran = this.listings.findLast(listing => listing.language === 'assembly');
    this.remarks = new Map();
    const remark = (site, text, tone) => this.remarks.set(site, [...this.notesAt(site), [text, tone]]);
    for (const { site, number, pass, action } of this.decisions) {
      if (number !== null && !UNREMARKED_PASSES.has(pass)) remark(site, `#${number} ${action}`, 'accent');
    }
    this.profiles.forEach(({ sites }) => sites.forEach(([site, ways]) => remark(site, describeWays(ways))));

    // Outermost first, so that the faulting frame wins where a recursion has been at the same place.
    this.markedSites = new Map();
    this.markedOffsets = new Map();
    for (const stop of summary.stops.toReversed()) {
      const own = stop.frames.filter(frame => frame.body !== null && frame.body === this.brief.body);
      for (const frame of own.reverse()) {
        const mark = frame === stop.frames[0] && stop.faulted ? 'fault' : 'waiting';
        this.markedSites.set(frame.site, mark);
        const line = this.ran?.lines.findLast(([, offset]) => offset !== null && offset <= frame.offset);
        this.markedOffsets.set(line?.[1], mark);
        this.link.chosen = frame.site;
      }
    }
  }

  /** `fault` for the instruction that faulted, `waiting` for one that another frame is at. */
  markOf(listing, { site, number }) {
    if (listing === this.ran) return this.markedOffsets.get(number);
    // If the re-run made other code, its sites need not mean what those of the stack do. The method's own always do.
    const trusted = this.ran?.name !== 'installed' || listing.language === 'bytecode' && site === number;
    return trusted && listing.language !== 'assembly' ? this.markedSites.get(site) : undefined;
  }

  notesAt(site) {
    return this.remarks.get(site) ?? [];
  }

  address(tab, detail) {
    return `#${this.index + 1}/${tab}${detail === undefined ? '' : `/${detail}`}`;
  }

  go(tab, detail) {
    location.hash = this.address(tab, detail);
  }

  siteLink(site) {
    return html('a', { class: 'mono', href: this.address('code', hex(site, 4)) }, `@${hex(site, 4)}`);
  }
}

/** Bytecode, IR and assembly side by side. */
function codeTab(subject, site) {
  if (site) subject.link.chosen = parseInt(site, 16);
  const panes = [new Pane(subject, 'Bytecode', subject.listings[0])];
  const irs = subject.listings.filter(listing => ['ir', 'clif'].includes(listing.language) && !listing.unchanged);
  if (irs.length) {
    const shown = irs.findLast(listing => listing.language === 'ir')
      ?? irs.findLast(listing => listing.name !== 'crashed-ir') ?? irs[0];
    const choose = index => {
      panes[1].show(irs[index]);
      if (subject.link.chosen !== null) panes[1].reveal(subject.link.chosen);
    };
    const title = ['IR after ', picker('Pass', irs.map(listing => listing.name), irs.indexOf(shown), choose)];
    panes.push(new Pane(subject, title, shown));
  }
  const { ran } = subject;
  if (ran) panes.push(new Pane(subject, ran.name === 'installed' ? 'Installed code' : 'Assembly', ran));
  const marks = new Set(subject.markedSites.values());
  return [
    html('div', { class: 'panes' }, panes.map(pane => pane.element)),
    html('footer', {},
      marks.has('fault') && html('span', { class: 'key fault' }, 'faulting instruction'),
      marks.has('waiting') && html('span', { class: 'key waiting' }, 'frame on the stack'),
      html('span', { class: 'key chosen' }, 'chosen site'),
      'Point at a line to light up its site in every pane. Click to scroll them there.'),
  ];
}

function decisionsTab(subject) {
  if (!subject.decisions.length) return [empty('The dump records no decision for this compilation.')];
  const rows = subject.decisions.map(({ site, number, pass, action, subject: what, reason, option, facts }) =>
    tableRow({ class: number === null && 'declined' },
      number === null ? chip('declined') : chip(`#${number}`, 'accent'),
      html('code', {}, pass), html('b', {}, action), what, subject.siteLink(site),
      [html('code', {}, reason), ' ', html('span', { class: 'dim' }, REASONS.get(reason))],
      facts.map(([name, value]) => `${name}\u00a0${count(value)}`).join(', '), html('code', {}, option)));
  const made = subject.decisions.filter(decision => decision.number !== null).length;
  const tally = `${count(made)} made, ${count(rows.length - made)} declined. -O transform-limit=N keeps the first N.`;
  return [
    toolbar(html('span', { class: 'grow' }, tally), filterBox('filter, as in “inline”', rows)),
    html('div', { class: 'document' },
      table(['', 'Pass', 'Action', 'Where', 'Site', 'Reason', 'Rests on', 'Option'], rows)),
  ];
}

function profileTab(subject) {
  const profiles = subject.profiles.filter(({ calls, sites }) => calls || sites.length);
  if (!profiles.length) return [empty('This compilation used no profile. Only hot bodies do.')];
  const total = ways => ways.reduce((sum, [, times]) => sum + times, 0);
  const most = profiles.flatMap(({ sites }) => sites).reduce((most, [, ways]) => Math.max(most, total(ways)), 1);
  const bar = ways => html('div', { class: 'bar' }, ways.map(([way, times]) =>
    html('i', { title: describeWays([[way, times]]), style: `width: ${100 * times / most}%` })));
  const rows = profiles.flatMap(({ method, calls, sites }) => [
    html('tr', {}, html('th', { colspan: 4, class: 'group' }, method, ' ', chip(counted(calls, 'call')))),
    ...sites.map(([site, ways]) => tableRow({},
      subject.siteLink(site), html('code', {}, clip(subject.bytecode.get(site)?.text ?? '', 40)),
      bar(ways), describeWays(ways))),
  ]);
  return [
    toolbar('The counts as they were frozen into the request, for the method and for each inlined copy.'),
    html('div', { class: 'document' }, table(['Site', 'Instruction', 'Runs', 'Where control went'], rows)),
  ];
}

function optionsTab(subject) {
  const rows = subject.options.map(({ name, value, default: usual, meaning }) =>
    tableRow({}, html('code', {}, name),
      [html('code', {}, value), ' ', value !== usual && chip(`elsewhere ${usual}`, 'warn')],
      html('span', { class: 'dim' }, meaning.replaceAll('`', ''))));
  return [html('div', { class: 'document' },
    table(['Option', 'Value', 'Meaning'], rows), html('h2', {}, 'Target'), html('code', {}, subject.target))];
}
