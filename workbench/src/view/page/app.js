// Shows what the address names: `#overview`, or `#COMPILATION/TAB/DETAIL` as in `#1/passes/egraph`.

const TABS = new Map(Object.entries({
  code: codeTab, passes: passesTab, graph: graphTab, decisions: decisionsTab, profile: profileTab, options: optionsTab,
}));

const summary = readData('summary');
const [header, side, main] = ['top', 'side', 'main'].map(id => document.getElementById(id));
/** The compilation that was shown last. It keeps its chosen site from tab to tab. */
let subject = null;

/** The crashed compilation, or else the innermost compiled frame. */
function firstAddress() {
  const crashed = summary.compilations.findIndex(brief => brief.crashed);
  const frames = summary.stops[0]?.frames ?? [];
  if (crashed >= 0) return `#${crashed + 1}`;
  return frames.map(frame => frameAddress(summary, frame)).find(Boolean) ?? '#overview';
}

function compilationPage(index, tab, detail) {
  if (subject?.index !== index) subject = new Subject(summary, index);
  const { brief, link } = subject;
  if (!TABS.has(tab)) tab = brief.crashed && subject.listings.length > 1 ? 'passes' : 'code';
  Object.assign(link, { views: [], hovered: null });
  const notes = [...subject.notes];
  if (brief.result && !brief.faithful) {
    const how = brief.live ? ', with live options and profiles,' : '';
    notes.unshift(`The re-run${how} did not do what the original did: ${brief.detail ?? brief.result}.`);
  }
  const tabLink = name => html('a', { class: name === tab && 'current', href: subject.address(name) }, name);
  return [
    html('div', { class: 'title' },
      html('h2', { title: brief.method }, brief.method), chip(brief.kind), chip(fate(brief)), verdictChip(brief),
      brief.injected.length > 0 && chip('injected fault', 'warn', brief.injected.join('\n')),
      html('div', { class: 'tabs' }, [...TABS.keys()].map(tabLink))),
    notes.map(note => html('p', { class: 'note' }, note)),
    TABS.get(tab)(subject, detail),
  ];
}

function route() {
  const [page, tab, detail] = (location.hash || firstAddress()).slice(1).split('/');
  const index = Number(page) - 1, known = index in summary.compilations;
  main.replaceChildren();
  fill(main, {}, known ? compilationPage(index, tab, detail) : [overview(summary)]);
  for (const entry of side.querySelectorAll('[data-page]')) {
    entry.classList.toggle('current', entry.dataset.page === (known ? page : 'overview'));
  }
  if (!known) return;
  // The views have their sizes only now that they are in the document.
  subject.link.views.forEach(view => view.draw());
  subject.link.choose(subject.link.chosen);
}

document.title = `${summary.stops[0]?.headline ?? 'jitdump'} · Reprise`;
fill(header, {}, topBar(summary));
fill(side, {}, sideBar(summary));
addEventListener('hashchange', route);
addEventListener('keydown', event => {
  if (event.target.matches?.('input, select') || event.altKey || event.ctrlKey || event.metaKey) return;
  [...main.querySelectorAll('[data-key]')].find(button => button.dataset.key === event.key)?.click();
});
route();
