// The JSON that the Rust side writes into the page. The structs of the same names in `view` say what the fields mean.

interface Summary {
  program: string | null;
  time: string | null;
  build: string | null;
  stops: Stop[];
  compilations: CompilationSummary[];
  warnings: string[];
  explored: boolean;
  samples: number;
}

interface Stop {
  headline: string;
  faulted: boolean;
  trapped: boolean;
  facts: [name: string, value: string][];
  registers: [name: string, value: string][];
  frames: DumpedFrame[];
  depth: number;
  code: string[];
  bytecode: string | null;
  nativeCode: string[];
  badReference: BadReference | null;
}

interface BadReference {
  lines: string[];
  suspects: Suspect[];
}

interface Suspect {
  role: string;
  body: number;
  site: number;
  offset: number;
  safepoint: number | null;
  slot: number | null;
}

interface DumpedFrame {
  kind: string;
  method: string;
  label: string;
  tier: string;
  bci: number | null;
  source: string | null;
  body: number | null;
  offset: number | null;
  site: number | null;
}

interface CompilationSummary {
  id: string;
  method: string;
  label: string;
  kind: string;
  level: string;
  osr: number | null;
  body: number | null;
  size: number | null;
  crashed: string | null;
  injected: string[];
  rigged: string[];
  samples: number;
  result: string | null;
  detail: string | null;
  faithful: boolean;
  hungAgain: boolean;
  live: boolean;
}

interface CompilationView {
  listings: Listing[];
  maps: Listing | null;
  decisions: Decision[];
  profiles: Profile[];
  options: Setting[];
  target: string;
  baseline: boolean;
  origins: Origins;
  heat: [offset: number, samples: number][];
  notes: string[];
}

type Language = 'source' | 'bytecode' | 'ir' | 'clif' | 'vcode' | 'assembly' | 'text';
type Line = [site: number | null, number: number | null, text: string];
type Edit = [kept: number, removed: number, added: number];

interface Listing {
  name: string;
  meaning: string | null;
  language: Language;
  unchanged: boolean;
  lines: Line[];
  blocks: Block[];
  edits: Edit[] | null;
}

interface Block {
  name: string;
  lines: { start: number; end: number };
  cold: boolean;
  successors: number[];
}

interface Decision {
  site: number;
  number: number | null;
  pass: string;
  action: string;
  subject: string;
  reason: string;
  option: string;
  facts: Fact[];
}

interface Fact {
  name: string;
  value: number;
  estimated: boolean;
}

type Ways = [way: string, times: number][];

interface Profile {
  method: string;
  calls: number;
  sites: [site: number, ways: Ways][];
}

interface Setting {
  name: string;
  value: string;
  frozen: string;
  general: string;
  default: string | null;
  meaning: string;
}

interface Origins {
  places: Place[];
  sites: Record<number, number>;
}

interface Place {
  file: number;
  line: number;
  function: string;
  caller: number | null;
}

interface SourceFile {
  name: string;
  state: 'same' | 'doubtful' | 'changed' | 'missing';
  lines: [number: number, text: string][];
}

interface Timeline {
  start: number;
  end: number;
  missing: number;
  samples: number;
  lanes: Lane[];
  jobs: Job[];
  moments: Moment[];
  collections: Collection[];
}

/** A row of the list under the timeline. */
type Told = Omit<Moment, 'lane' | 'inlined'>;

interface Collection {
  number: number;
  kind: string;
  time: number;
  pause: number;
  before: number;
  after: number;
}

interface Lane {
  index: number;
  method: string;
  label: string;
  samples: number;
  stretches: Stretch[];
  activity: Activity[];
}

type Activity = [from: number, to: number, tier: string, body: number | null];

interface Stretch {
  from: number;
  to: number;
  tier: string;
  body: number | null;
  osr: number | null;
  ran: 'yes' | 'unknown' | 'never';
}

interface Job {
  from: number;
  to: number | null;
  thread: number;
  method: string;
  tier: string;
  body: number | null;
}

interface Moment {
  time: number;
  last: number;
  count: number;
  kind: string;
  lane: number;
  text: string;
  source: string | null;
  body: number | null;
  site: number | null;
  inlined: string[];
}

interface Fates {
  guards: FailedGuard[];
  invalid: InvalidBody[];
  successors: Record<number, number>;
}

interface FailedGuard {
  body: number;
  site: number;
  place: string;
  source: string | null;
  failures: number;
  causes: [words: string, times: number][];
  first: number;
  last: number;
}

interface InvalidBody {
  body: number;
  method: string;
  time: number;
  failures: number;
}

// What the scripts make of it.

type Child = Node | string | number | null | undefined | false | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined | ((event: never) => unknown)>;

/** A line of a pane. */
interface Row {
  site: number | null;
  number: number | null;
  text: string;
  /** In a comparison. */
  change?: 'removed' | 'added' | 'gap';
  /** For a line of source that has code. */
  line?: LinkedLine;
  /** For the name of a source file, or a gap in its text. */
  isHeading?: boolean;
  /** For the row that stands for the code which no other row has. */
  samples?: number;
}

interface LinkedLine {
  /** `FILE:LINE`, both as numbers. */
  key: string;
  /** The sites for which this is the innermost line that the page has. */
  own: Set<number>;
  /** Those, and all that are inlined here. */
  sites: Set<number>;
}

/** What is chosen or pointed at: a site, or a line of source. */
interface Choice {
  site: number | null;
  line: LinkedLine | null;
  sites: Set<number>;
}

/** Something that shows the choice. */
interface View {
  paint(): void;
  /** Called once it is in the document, and has its size. */
  draw?(): void;
  reveal?(choice: Choice): void;
  /** Called once, when every view of the tab has revealed the first choice. */
  opened?(): void;
}

/** `fault-site` is for the other lines of the site that faulted, and `waiting` for where another frame is. */
type Mark = 'fault' | 'fault-site' | 'waiting';
