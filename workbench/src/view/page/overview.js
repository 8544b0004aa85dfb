// What the dump says as a whole: the top bar, the side bar and the overview.

/** The side bar lists this many frames, and the overview all of them. */
const SIDE_FRAMES = 12;

/** Where a frame's code is shown, if the dump has it. */
function frameAddress(summary, { body, site }) {
  const index = summary.compilations.findIndex(brief => body !== null && brief.body === body);
  return index < 0 || site === null ? null : `#${index + 1}/code/${hex(site, 4)}`;
}

const frameTier = ({ kind, tier }) => (kind.startsWith(tier) ? kind : `${tier} ${kind}`);
const frameName = ({ method, bci }) => (bci === null ? method : `${method} at ${bci}`);
const fate = ({ crashed, size }) => (crashed ? `crashed in ${crashed}` : size === null ? '' : `${count(size)} bytes`);

function topBar(summary) {
  const stop = summary.stops[0];
  return [
    html('span', { class: 'brand' }, 'Reprise'),
    html('h1', { class: stop?.faulted && 'faulted' }, stop?.headline ?? 'No event is recorded'),
    html('span', { class: 'dim' }, summary.program),
  ];
}

function sideBar(summary) {
  const entry = (href, title, ...rest) =>
    html('a', { class: 'entry', href, title }, html('b', {}, title), html('small', {}, rest));
  const { frames = [], depth = 0 } = summary.stops[0] ?? {};
  const compilations = summary.compilations.map((brief, index) =>
    fill(entry(`#${index + 1}`, brief.method, brief.kind, ' ', verdictChip(brief)), { 'data-page': index + 1 }, []));
  return [
    html('a', { class: 'entry', href: '#overview', 'data-page': 'overview' },
      html('b', {}, 'Overview ', summary.warnings.length > 0 && chip('incomplete', 'warn'))),
    frames.length > 0 && html('h2', {}, 'Stack'),
    frames.slice(0, SIDE_FRAMES).map(frame => entry(frameAddress(summary, frame), frameName(frame), frameTier(frame))),
    depth > SIDE_FRAMES &&
      html('a', { class: 'entry dim', href: '#overview' }, `and ${count(depth - SIDE_FRAMES)} more`),
    html('h2', {}, `Compilations (${count(compilations.length)})`),
    compilations.length > 8 && filterBox('filter', compilations),
    compilations,
  ];
}

function stopSections(summary, stop) {
  const pairs = list =>
    html('dl', {}, list.map(([name, value]) => html('div', {}, html('dt', {}, name), html('dd', {}, value))));
  const code = (title, lines) => lines.length > 0 && [
    html('h2', {}, title),
    html('pre', {}, lines.map(line => html('div', { class: line.startsWith('=>') && 'fault' }, line))),
  ];
  const frames = stop.frames.map(frame => tableRow({},
    html('a', { href: frameAddress(summary, frame) }, frameName(frame)), frameTier(frame), frame.source,
    frame.offset !== null && html('code', {}, `body ${frame.body} + 0x${hex(frame.offset)}`)));
  return [
    html('h2', {}, stop.headline), pairs(stop.facts),
    frames.length > 0 && [
      html('h2', {}, 'Stack', stop.depth > frames.length && `: the innermost ${frames.length} of ${count(stop.depth)}`),
      table(['Method', 'Frame', 'Source', 'Code'], frames),
    ],
    code('The VM’s own code at the PC', stop.nativeCode),
    code(`Compiled code, from “${stop.bytecode}”`, stop.code),
    stop.registers.length > 0 && [html('h2', {}, 'Registers'), pairs(stop.registers)],
  ].flat();
}

function overview(summary) {
  const rows = summary.compilations.map((brief, index) => tableRow({},
    brief.id, html('a', { href: `#${index + 1}` }, brief.method), brief.kind, fate(brief),
    [verdictChip(brief), ' ', html('span', { class: 'dim' }, brief.detail)]));
  return html('div', { class: 'document' },
    summary.warnings.map(warning => html('p', { class: 'note' }, warning)),
    summary.stops.map(stop => stopSections(summary, stop)),
    html('h2', {}, 'Compilations'),
    rows.length ? table(['Request', 'Method', 'Level', 'Original', 'Re-run'], rows) : empty('The dump has none.'),
    html('p', { class: 'dim' }, [summary.program, summary.time, summary.build].filter(Boolean).join(' · ')));
}
