// What the control API sends, as far as the typed files read it. mockserver/control/ writes these.

export interface User {
  id: string;
  name: string | null;
  api_key: string | null;
  token: string | null;
  roles: Record<string, string>;
  balances: Record<string, number>;
}

export interface PickedFile {
  name: string;
  /** In base64. */
  content: string;
}

export interface Sandbox {
  name: string;
  life: string;
  dialect: string;
  speed: string | number;
  graph_id: string | null;
  user_id: string | null;
  users: User[];
}

export interface Turn {
  operation_id: string;
  question: string;
  answer: string | null;
  status: string;
  is_partial: boolean;
}

export interface Run {
  operation_id: string;
  status: string;
  graph_id: string;
  user_id: string;
  operator: string;
  thread_id: string | null;
  thread: Turn[];
  thread_length: number;
}

export interface RunRecord extends Omit<Turn, "is_partial"> {
  graph_id: string;
  user_id: string;
  operator_type: string;
  mode: string;
  error: string | null;
  result: object;
  credits_consumed: number;
  tools_called: string[];
  started_at: string;
}

export interface RequestRow {
  number: number;
  method: string;
  url: string;
  status: number | null;
  is_open: boolean;
  fault: string | null;
  remark: "preflight_refused" | "hung_up" | "deduplicated" | "sync_202" | null;
  seconds: number | null;
  resend_of: number | null;
}
