// What page.c puts in the page. Up to `version` it is the document of `wattflow report --json`.

type Figure = number | null; // null if unknown

interface EnergyParts {
  tasks_j: number;
  idle_j: number;
  boots_j: number;
  others_j: number;
  own_j: number;
}

interface Kind {
  kind: string;
  label: string;
  tasks: number;
  attempts: number;
  failed_attempts: number;
  time_s: number;
  mean_s: Figure;
  energy_j: Figure;
  failed_j: Figure;
  cores_requested: number;
  cores_used: Figure;
  peak_cores_used: Figure;
  memory_requested_bytes: Figure;
  peak_memory_bytes: Figure;
}

interface WorkflowShare {
  name: string;
  state: string;
  succeeded: boolean;
  delay_s?: number;
  arrived_s: Figure;
  makespan_s: Figure;
  deadline_s: Figure;
  budget_j: Figure;
  goal_met: boolean;
  tasks_j: Figure;
  energy_j: Figure;
}

interface ProfileEntry {
  name: string;
  calls: Figure;
  seconds: number;
  energy_j: number;
  mean_watts: Figure;
  inclusive_s: number;
  inclusive_j: number;
  resolved: boolean;
  components: Record<string, {energy_j: number; inclusive_j: number}>;
}

type ProfileRoutine = ProfileEntry & {margin_j: Figure};
type ProfilePath = ProfileEntry & {parent: number | null};

interface Profile {
  method: string;
  profile_notes: string[];
  functions?: ProfileRoutine[];
  paths?: ProfilePath[];
  regions?: ProfileRoutine[];
  region_paths?: ProfilePath[];
  spans?: ProfileRoutine[];
  span_paths?: ProfilePath[];
}

interface ClusterNode {
  node: string;
  type: string;
  cores: number;
  attempts: number;
  busy_core_s: number;
  off_s: number;
  boots: number;
  energy_j: Figure;
  energy_basis: string;
  energy_parts: EnergyParts | null;
}

interface Component {
  name: string;
  covers: string;
  counted: boolean;
  nodes: number;
  energy_j: Figure;
  modelled_j: Figure;
}

interface PathTask {
  task: string;
  kind: string;
  node: string | null;
  waited_s: number;
  start_s: number;
  end_s: number;
}

interface TradeOff {
  label: string;
  makespan_s: number;
  energy_j: number;
}

interface Advice {
  change: string;
  how: string;
  method: string;
  saved_j: number;
  saving_percent: number;
  saved_co2_g: number;
  extra_s: Figure;
}

interface DecisionLane {
  kind: string;
  is_action: boolean;
  count: number;
  kept: [time_s: number, sentence: string][];
}

type AttemptSpan = [
  node: number,
  start_s: number,
  end_s: number,
  task: string,
  colour: number,
  cores: number,
  outcome: string,
  energy_j: Figure,
];
type StateSpan = [node: number, start_s: number, end_s: number, state: string];

interface RunReport {
  run: string;
  verb: string;
  name: string;
  state: string;
  began: string | null;
  policy: string | null;
  tasks: number;
  done: number;
  skipped: number;
  failed: number;
  makespan_s: Figure;
  goal_met: boolean;
  energy_j: Figure;
  energy_basis: string;
  energy_note: string | null;
  energy_parts: EnergyParts | null;
  restore_j: Figure;
  mean_w: Figure;
  energy_low_j: Figure;
  energy_high_j: Figure;
  notes: string[];
  failed_attempts: number;
  failed_j: Figure;
  pue: number;
  site_energy_j: Figure;
  co2_g: Figure;
  carbon_g_per_kwh: Figure;
  carbon_assumed: boolean;
  carbon_file: string | null;
  cost: Figure;
  currency: string | null;
  price_per_kwh: Figure;
  price_file: string | null;
  workflow_count?: number;
  goals_met?: number;
  workflows?: WorkflowShare[];
  between_workflows_j?: Figure;
  kind_count: number;
  kinds: Kind[];
  node_count: number;
  nodes: ClusterNode[];
  components: Component[];
  critical_path: {time_s: Figure; task_count: number; tasks: PathTask[]};
  baseline: null | {
    policy: string;
    makespan_s: Figure;
    energy_j: Figure;
    saving_percent: Figure;
    slowdown_percent: Figure;
    model_error_percent: Figure;
  };
  trade_off: TradeOff[];
  advice: Advice[];
  simulation_note: string | null;
  profile: Profile | null;

  version: string;
  // Each list has the mean of each of `bins` equal stretches of time.
  timeline: {
    length_s: number;
    bins: number;
    running: number[][]; // tasks, by colour
    watts: number[] | null;
    metered_share: number;
    carbon: Figure[] | null;
    price: Figure[] | null;
  };
  channels: {name: string; watts: Figure[]}[];
  // Two hexadecimal digits a cell: up to 240 the share of busy cores, then halting, off, booting and absent.
  node_rows: {node: string; cores: number; cells: string}[];
  spans: null | {attempts: AttemptSpan[]; states: StateSpan[]};
  decisions: DecisionLane[];
}

// Debian packages no types for D3.
declare const d3: any;
type D3Selection = any;
type D3Scale = any;
