// The data that the Rust side sends. Each type names the file that writes it.

// biome-ignore lint/suspicious/noExplicitAny: the vendored bundle has no types
declare const Plot: any;

/** Only workers have it. */
declare class FileReaderSync {
  readAsArrayBuffer(blob: Blob): ArrayBuffer;
}

/** Gives a page its data: from the file itself, or from the evidence. */
interface Source {
  /** Null where there is no such chunk. */
  chunk(name: string): Promise<Uint8Array | null>;
  /** Null where a saved report leaves it out. */
  content(key: string): Promise<Uint8Array | null>;
}

/** What the router shows, and the keys that work while it does. */
interface View {
  content: unknown;
  keys?: Record<string, () => void>;
}

type Status = "failed" | "untrusted" | "incomplete" | "verified";
type AuditVerdict = "mismatch" | "incomplete" | "unsupported" | "match";

/** checked.rs */
interface Checked {
  status: Status | null;
  meaning: string | null;
  levels: { title: string; status: Status | null; outcome: string; detail: string }[];
  sections: { heading: string; lines: string[] }[];
  notes: [string, string][];
  attested: Record<string, { witnessed: boolean; preregistered: boolean }>;
  key: string | null;
  sources: string[];
}

/** views.rs */
interface Index {
  origin: string;
  checkpoint: number;
  version: string;
  checked: Checked;
  withheld: number;
  leftOut: number;
  boards: string[];
  contests: string[];
  runs: Run[];
  annexes: Annex[];
  tables: Table[];
}

interface Run {
  id: string;
  system: string;
  task: string;
  stage: string | null;
  scope: string;
  workflow: number;
  board: number | null;
  reason: string | null;
  citing: string[];
}

/** annex.rs */
interface Annex {
  id: string;
  kind: string;
  title: string;
  opened: string;
  isExternal: boolean;
  isContradicted: boolean;
}

interface Sample {
  task: string;
  choices: string[];
  target: string | null;
  scores: {
    sample: string;
    epoch: number | null;
    scorer: string;
    value: string | null;
    question: string | null;
    answer: string | null;
    explanation: string | null;
  }[];
  right: (boolean | null)[];
  judge_calls: { model: string | null; reply: string; error: string | null }[];
}

/** chunk.rs */
interface Table {
  id: string;
  title: string;
  columns: { title: string; group?: string; numeric: boolean }[];
  rows: { cells: Cell[]; summary?: boolean }[];
  notes: string[];
}

interface Cell {
  text: string;
  value?: number;
  exact?: string;
  shade?: number;
  strong?: boolean;
  run?: string;
  node?: string;
  /** Set by the page. */
  href?: string;
}

/** contest.rs */
interface Contest {
  notice: string;
  table: Table;
  entrants: { runs: string[]; interval: [number, number] | null }[];
}

/** files.rs */
interface Listing {
  files: ListedFile[];
  omitted: number;
  attempts: Record<string, string>;
}

interface ListedFile {
  path: string;
  size: number;
  origin: string;
  key: string | null;
  remark?: string;
  text?: string;
}

/** calls.rs */
interface JudgeCalls {
  evaluations: Evaluation[];
  withheld: string[];
}

interface Evaluation {
  id: string;
  judge: string;
  signer: string;
  standing: "official" | "second opinion" | "continued";
  calls: { call: string; turns: Turn[] }[];
  problem: string | null;
}

type Turn =
  | { kind: "request"; parts: { name: string; blob: string }[]; is_resend: boolean; bytes: string }
  | {
      kind: "reply";
      model: string | null;
      text: string;
      tools: [string, string][];
      is_gist: boolean;
      counts: boolean;
      bytes: string;
    }
  | { kind: "tool-result"; bytes: string }
  | { kind: "failure"; reason: string };

interface WrappedCalls {
  replies: {
    call: number;
    model: string | null;
    is_judges: boolean;
    rating: string | null;
    asked: { role: string; text: string }[] | null;
    said: string;
    bytes: string | null;
  }[];
  verdicts: string[];
  omitted: number;
}

/** events.rs, in columns */
interface Events {
  topics: string[];
  seconds: number[];
  topic: number[];
  text: string[];
  entry: string[];
  claims: Record<string, number[]>;
  omitted: number;
}

/** run.rs */
interface Citation {
  location: string;
  resolves: boolean | null;
  lines: [number, string][];
  more_lines: number;
  remark: string | null;
}

/** audit.rs */
interface Audit {
  verdict: AuditVerdict;
  checks: AuditVerdict[];
  sources: {
    format: string;
    verdict: AuditVerdict;
    table: Table;
    scores: { task: string; system: string | null; metric: string; value: string; basis: string }[];
  }[];
  refused: string[];
}

/** A file that the reader gave to the verifier page. */
interface Given {
  path: string;
  file: File;
  batch: number;
  role?: "bundle" | "audited" | "policy" | "authority" | null;
}
