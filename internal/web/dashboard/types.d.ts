// What the dashboard reads of the server's answers. ../spec describes those under v1/ in full.

/** Returns a view's elements, and keeps them current until the signal aborts. */
export type View = (params: URLSearchParams, signal: AbortSignal) => HTMLElement[];

export interface Answers {
  "v1/status": Status;
  "v1/models": Model[];
  "v1/runs": Run[];
  "v1/users/-": Shown;
  "v1/users/-/explain": Explanation;
  "v1/users/-/forecast": Forecast;
  "ui/feed": Feed;
  "ui/graph": Graph;
}

/** RFC 3339, or seconds if the events have no calendar. */
export type Time = string | number;

export interface Watched { type: string; seconds: number; p: number | null }
export interface Prediction {
  next: { type: string; p: number }[];
  wait: { p10: number | null; p50: number | null; p90: number | null };
  within: { seconds: number; p: number | null }[];
  watch?: Watched[];
}

export interface Output extends Prediction { user: string; type: string; time: Time; model: number }
export interface Alert {
  kind: string; user: string; type: string; time: Time;
  watch?: Watched & { p: number; threshold: number };
  deadline?: { type: string; seconds: number; miss: number };
  overdue?: { quantile: number; wait: number; silence: number };
}
export interface Feed { predictions: Output[]; alerts: Alert[]; rejects: { id: string; reason: string; value?: string }[] }

export interface Event { type: string; time: Time; age: number }
export interface Curves { offsets: number[]; types: { type: string; intensities: (number | null)[] }[] }
export interface Shown extends Prediction {
  user: string; at: Time; silence: number; model: number; lifetime: number; events: Event[]; curves?: Curves;
}
export interface Explanation { type: string; p: number; events: (Event & { change: number | null; lift: number | null; hidden: boolean })[] }
export interface Forecast {
  within: { seconds: number; rollouts: number; at_least: boolean; types: { type: string; p: number; source: string; count: number }[] }[];
}

export interface Scores { log_likelihood: number; accuracy: number; confidence: number; wait_coverage: number }
export interface Quality extends Scores { version: number; events: number; baseline: Scores }
export interface Comparison { gain: number; margin: number }
export interface Run {
  run: number; started: string; seconds: number; trigger: string; verdict: string; reason: string;
  window: { events: number }; gate?: { baseline?: Comparison; live?: Comparison };
}
export interface Version {
  version: number; live: boolean; pinned: boolean; served: boolean; created: string; family: string;
  types: number; edges: number; events: number; choice?: string; warning?: string; run?: Run;
}
export interface Model extends Version { quality: Quality | null }
export interface Status {
  lag: number | null; rate: number; partitions: { processor: string }[]; warnings: string[];
  counts: { records: number; rejected: number; predicted: number; late: number; skipped: Record<string, number> };
  model: Version | null; waiting?: number; last_run: Run | null; quality: Quality | null;
  learner: { running?: { done: number } } | null;
}

export interface Edge { cause: string; effect: string; theta: number; lift: number | null; gain: number | null }
export interface Change { cause: string; effect: string; before: number; after: number }
export interface Learned {
  version: number; measure: string; meaning: string; types: string[]; nodes: string; heat_map: string;
  edges: Edge[]; active: number; opened: number; closed: number;
  changes: { from: number; opened: Change[]; closed: Change[]; kept: number } | null;
}
export interface Graph { versions: number[]; learned: Learned | null; absent: string; truth: { nodes: string; edges: Edge[] } | null }
