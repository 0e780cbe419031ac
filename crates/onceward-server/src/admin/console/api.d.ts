// The admin API's records, as the console's modules see them. Only the type checker reads this file.

/** A number that may need all of 64 bits. */
type Amount = number | import("./assets/json.js").ExactNumber;
type Params = Record<string, string | number | null | undefined>;
type Child = Node | string | false | null | undefined;
type Listing<T> = { items: T[]; next: string | number | null };

/** What a page is drawn from. `signal` is aborted when the user leaves it. */
type Visit = { id: string; params: URLSearchParams; signal: AbortSignal };
type Session = { name: string | null; role: "viewer" | "app" | "operator" };

type Attention = { level: "critical" | "warning"; kind: string; subject: string | null; effect: string | null; count: number; message: string; command: string };
type Counter = "pending" | "sending" | "unknown" | "partial" | "failed" | "succeeded" | "cancelled" | "calls" | "duplicate_skips" | "conflicts" | "failures" | "force_resends";
type TypeStatus = Record<Counter, number> & { type: string; provider: string | null; has_lookup: boolean; oldest_pending_age_seconds: number };
type ProviderError = { state: string; error: string; count: number; since: string };
type ProviderStatus = { name: string; types: string[]; paused: boolean; waiting: number; unknown: number; failed: number; errors: ProviderError[] };
type Status = {
  now: string;
  attention: Attention[];
  types: TypeStatus[];
  providers: ProviderStatus[];
  duplicate_events: Record<string, number>;
  events_rejected: number;
  events_refused: number;
  events_conflict: number;
  requests_unknown: number;
  jobs_unknown: number;
  jobs_failed: number;
};
type Measure = "calls" | "succeeded" | "settled" | "errors" | "failures" | "duplicates";
type Activity = { now: string; items: (Record<Measure, number> & { at: string })[] };

type Effect = {
  key: string;
  type: string;
  event_id: string;
  recipient: string;
  ordering_key: string | null;
  trace_id: string | null;
  state: string;
  provider_key: string | null;
  generation: number;
  attempts: number;
  last_error: string | null;
  created_at: string;
  due_at: string | null;
  finished_at: string | null;
  payload: unknown;
  response: unknown;
};
type Attempt = { number: number; generation: number; started_at: string; finished_at: string; outcome: string; key_seen: boolean; error: string | null; response: unknown };
type EffectStory = Effect & {
  history: Attempt[];
  audit: AuditEntry[];
  actions: string[];
  call_ends_at: string | null;
  blocked_by: string | null;
  applied_generation: number | null;
};
type Refusal = { key: string; detail: string };
type BulkResult = { done: string[]; refused: Refusal[]; unsettled: Refusal[]; states: Record<string, number> };
type Matches = { column: string | null; candidates: number; keys_by_status: Record<string, string[]>; all_succeeded: boolean; unmatched: string[] };

type AuditEntry = { id: number; at: string; operator: string; action: string; target: string; reason: string; detail: string };
type KeyedRequest = { key: string; scope: string; caller: string; attempt: string; state: string; request: string; status: number | null; created_at: string; deadline: string; expires_at: string | null };
type SetAsideEvent = { id: number; consumer: string; event_id: string | null; state: string; reason: string; received_at: string; deliveries: number; cleared: boolean };
type EventStory = SetAsideEvent & { headers: [string, string][]; body: string | null; decoded_body: string | null; body_base64: string | null; audit: AuditEntry[] };
type Arrival = { consumer: string; event_id: string; accepted_at: string; refused: unknown };
type Balance = { account: string; unit: string; balance: Amount };
type Entry = { created_at: string; account: string; unit: string; amount: Amount; origin: string; type: string | null; event_id: string | null; subject: string | null; run: Amount | null };
type StatementLine = Entry & { balance: Amount; expires_at: string | null; memo: string | null; counterpart: string | null; of_type: string | null; of_event_id: string | null };
type Lot = { unit: string; expires_at: string; remaining: Amount };
type Owed = { unit: string; owed: Amount; accounts: number; debts: Amount };
type EarlyReversal = { created_at: string; type: string; event_id: string };
type Job = { key: string; state: string; attempt: number; started_at: string; exit_status: number | null };
type Story = { id: string; event_ids: string[]; deliveries: [consumer: string, event_id: string][] };
type Findings = {
  stories: Story[];
  arrivals: Arrival[];
  events: SetAsideEvent[];
  entries: Entry[];
  effects: Effect[];
  balances: Balance[];
  requests: KeyedRequest[];
  cut_short: string[];
};
