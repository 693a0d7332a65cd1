// What the dashboard reads of the server's answers. ../spec describes those under v1/ in full.

/** Fills its place on the page, and keeps it current until the signal aborts. */
export type Part = (place: Element, signal: AbortSignal) => void;
/** Returns the same number of parts whatever the parameters. */
export type View = (params: URLSearchParams) => Part[];

export interface Answers {
  "v1/status": Status;
  "v1/models": Model[];
  "v1/runs": Run[];
  "v1/forecast": Totals;
  "v1/worklist": Output[];
  "v1/users": Users;
  "v1/users/-": Shown;
  "v1/users/-/explain": Explanation;
  "v1/users/-/forecast": Forecast;
  "ui/feed": Written<Output>[];
  "ui/rejects": Topic<Reject>;
  "ui/alerts": Topic<Alert> | null;
  "ui/graph": Graph;
}

/** RFC 3339, or seconds if the events have no calendar. */
export type Time = string | number;
/** The first of some number of items. */
export interface List<Item> { items: Item[]; total: number }

export interface Wait { p10: number | null; p50: number | null; p90: number | null }
export interface Watched { type: string; seconds: number; p: number | null; count: number | null; amount: number | null; until: Wait }
export interface Due { type: string; seconds: number; miss: number | null; left: number | null }
export interface Prediction {
  next: { type: string; p: number }[];
  wait: Wait;
  within: { seconds: number; p: number | null }[];
  watch?: Watched[];
  deadline?: Due[];
  ended?: true;
}

export interface Output extends Prediction { user: string; type: string; time: Time; model: number; silence?: number }
export interface Alert {
  id: string; kind: string; incident?: string; user?: string; type?: string; time?: Time;
  odd?: { reason: "new_type" | "flood" | "unlikely"; events: number; seconds: number };
  feed?: { users: number; partitions: string[] };
  resolved?: { id: string; kind: string; seconds: number };
  watch?: { type: string; seconds: number; p: number; threshold: number };
  deadline?: { type: string; seconds: number; miss: number };
  overdue?: { quantile: number; wait: number; silence: number };
}
export interface Reject { id: string; reason: string; value?: string; value_base64?: string; truncated?: true }
export interface Written<Kind> { at: string; record: Kind }
export interface Topic<Kind> extends List<Written<Kind>> { unread: string }

export interface Event { type: string; time: Time; age: number; attributes?: Record<string, string | number> }
export interface Curves { offsets: number[]; types: { type: string; intensities: (number | null)[] }[] }
export interface Life {
  first: Time; amount: number | null;
  types: { type: string; count: number; last: Time; amount: number }[];
  attributes: { name: string; value: string | number; at: Time }[];
}
export interface Shown extends Prediction {
  user: string; at: Time; silence: number; model: number; horizon?: number; lifetime: number; events: Event[]; life: Life; curves?: Curves;
}
export interface Effect { change: number | null; lift: number | null }
export interface Explanation { type: string; p: number; events: (Event & Effect & { hidden: boolean })[]; attributes?: (Effect & { name: string; value: string })[] }
export interface Forecast {
  within: { seconds: number; rollouts: number; extrapolated: boolean; types: { type: string; p: number; source: string; count: number }[] }[];
}

export interface Users { users: { user: string; type: string; time: Time; lifetime: number }[]; next?: string }
export interface Expected { count: number; p10: number; p90: number; amount: number | null; amount_p10: number | null; amount_p90: number | null }
export interface Period extends Expected { from: Time; until: Time; actual: number }
export interface Horizon { seconds: number; periods: number; total: Expected; types: (Expected & { type: string })[]; recent: Period[] }
export interface Totals { at: Time; from: Time; share: number; warnings?: string[]; within: Horizon[] }

export interface Scores { log_likelihood: number; accuracy: number; confidence: number; wait_coverage: number }
export interface Quality extends Scores { version: number; events: number; baseline: Scores; margin: number; poor: boolean }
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
  recent: { records: number; rejected: number };
  model: Version | null; waiting?: number; last_run: Run | null; quality: Quality | null;
  learner: { running?: { done: number; trigger: string } } | null;
}

export interface Ends { cause: string; effect: string }
export interface Edge extends Ends { theta: number; lift: number | null; gain: number | null; offspring: number | null; delay: number | null }
export interface Change extends Ends { before: number; after: number }
export interface Difference { came: List<Change>; went: List<Change>; kept: number }
export interface Learned {
  version: number; measure: string; meaning: string; types: string[]; nodes: string; heat_map: string;
  triggers: List<Edge> | null; edges: List<Edge>;
  changes: { from: number; measure: string; edges: Difference; triggers: Difference | null } | null; incomparable: string;
}
export interface Truth { nodes: string; edges: Edge[]; missed: Edge[] }
export interface Graph { versions: number[]; around: string; learned: Learned | null; absent: string; truth: Truth | null }
