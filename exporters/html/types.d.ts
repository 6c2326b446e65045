// What the page's scripts are given: the two libraries, and the data that data.go, calls.go and timeline.go pack.

declare const d3: typeof import("d3");
declare const Plot: typeof import("@observablehq/plot");
declare const packed: string;

type Scale = import("d3").ScaleLinear<number, number>;
type Zoom<E extends Element> = import("d3").ZoomBehavior<E, unknown>;
type Range2 = [number, number];

/** A line of a description. A key gives it the colour of that class. */
type Line = string | false | undefined | {key: string; text: string};

interface Data {
  end: number;
  /** The dates that the findings cover, if not all. */
  window?: Range2;
  classes: {key: string; name: string}[];
  jobs: Job[] | null;
  ranks: RankData[] | null;
  traffic: {ranks_per_group: number; cells: TrafficCell[] | null};
  partners: PartnerData | null;
  calls: CallData | null;
  timeline: TimelineData | null;
}

/** One entry in each list for each pair. */
interface PartnerData {
  /** Each is the difference from the one before. */
  src: number[];
  /** The destination less the source. */
  offset: number[];
  messages: number[];
  bytes: number[];
  /** The senders whose pairs are lower bounds. */
  trimmed: number[] | null;
}

interface Partner {
  rank: number;
  messages: number;
  bytes: number;
}

/** One entry in each list for each node, depth first. Node 0 is the root. */
interface CallData {
  depths: number[];
  /** Places in texts. */
  names: number[];
  places: number[];
  /** The node's own time in each class, in units. */
  times: number[][];
  /** Its own part of the critical path, in a unit of its own. */
  critical: number[];
  /** In seconds of the mean rank. */
  unit: number;
  texts: string[];
}

/** A row of the call tree: a node, or the rest of its callees. Open is null if there is nothing to open. */
interface TreeRow {
  node: number;
  level: number;
  open: boolean | null;
  rest?: number[];
}

/** A place in the timeline. */
interface Spot {
  time: number;
  row: number;
}

interface Job {
  name: string;
  ranks: number;
}

interface RankData {
  /** Its number through all jobs. */
  n: number;
  host: string;
  /** By class. */
  times: number[];
  end: number;
  critical?: number;
  caused?: number;
  measured?: number;
  culprit?: {rank: number; time: number};
  link?: {name: string; label?: string; time: number};
}

interface TrafficCell {
  src: number;
  dst: number;
  messages: number;
  bytes: number;
}

/** Dates are whole ticks. In a list of dates or lines, each is the difference from the one before. */
interface TimelineData {
  tick: number;
  rows: Rows;
  /** One row for each rank, where those of rows are groups. */
  alone?: Rows;
  path: {times: number[] | null; rows: number[] | null};
  messages: {src: number[]; dst: number[]; bytes: number[]; sent: number[]; took: number[]};
  texts: string[];
}

interface Rows {
  group: number;
  /** The seconds in a column, or 0 if the lanes are exact. */
  width: number;
  lanes: LaneData[];
}

interface LaneData {
  host: string;
  file: string;
  start: number;
  lines: number[] | null;
  actions: number[];
  sites: number[];
  ends?: number[];
  classes: number[];
  peers: number[];
  links: number[];
  messages: number[];
  percents: number[][];
}

interface Message {
  src: number;
  dst: number;
  bytes: number;
  sent: number;
  arrived: number;
}
