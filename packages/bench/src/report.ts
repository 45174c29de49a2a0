import type { FitRow, Row } from './record.js';
import { nameOf } from './workload.js';

const QUIET_MS = 5000;
const NAME_WIDTH = 62;

function duration(microseconds: number): string {
  if (microseconds >= 1e4) return `${(microseconds / 1e3).toFixed(1)} ms`;
  return `${microseconds.toFixed(1)} µs`;
}

const ratio = (value: number): string => `${value.toFixed(value < 10 ? 2 : value < 100 ? 1 : 0)}×`;

export const isBehind = (row: Row): boolean =>
  Object.values(row.peers).some((peer) => peer < row.microseconds);

/** Prints a run as it goes: results on stdout, progress on stderr. */
export class Report {
  readonly notes: string[] = [];
  #group = '';
  #lastPrinted = performance.now();

  /** One line that is rewritten on a terminal. A log gets one only after some silence. */
  progress(text: string): void {
    if (process.stderr.isTTY) {
      process.stderr.write(`\r\x1b[K${text.slice(0, process.stderr.columns - 1)}`);
    } else if (performance.now() - this.#lastPrinted > QUIET_MS) {
      console.error(`[${process.uptime().toFixed(0)} s] ${text}`);
      this.#lastPrinted = performance.now();
    }
  }

  line(text: string): void {
    if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
    console.log(text);
    this.#lastPrinted = performance.now();
  }

  /** Also kept for the record. */
  note(text: string): void {
    if (this.notes.includes(text)) return;
    this.notes.push(text);
    this.line(`NOTE ${text}`);
  }

  /** A row beside its time in another build. */
  change(row: Row, before: number, isSlower: boolean): void {
    const percent = 100 * (row.microseconds / before - 1);
    const cells = [
      nameOf(row).padEnd(NAME_WIDTH),
      duration(row.microseconds).padStart(10),
      `other ${duration(before).padStart(10)}`,
      `${percent > 0 ? '+' : ''}${percent.toFixed(1)}%`.padStart(7),
      isSlower ? 'SLOWER' : '',
    ];
    this.line(`  ${cells.join('  ').trimEnd()}`);
  }

  fit({ name, milliseconds, peers }: FitRow): void {
    const ratios = Object.entries(peers).map(([peer, time]) => `${ratio(time / milliseconds)} ${peer}`);
    this.line(`  ${[name.padEnd(36), `${milliseconds.toFixed(1)} ms`.padStart(10), ...ratios].join('  ')}`);
  }

  row(row: Row, remark = ''): void {
    if (row.group !== this.#group) this.line(`\n${(this.#group = row.group)}`);
    const cells = [
      nameOf(row).padEnd(NAME_WIDTH),
      duration(row.microseconds).padStart(10),
      (row.floor === null ? '' : `${ratio(row.microseconds / row.floor)} floor`).padStart(12),
      ...Object.entries(row.peers).map(([peer, time]) => `${ratio(time / row.microseconds)} ${peer}`),
      remark,
      ...Object.entries(row.peakBytes ?? {}).map(
        ([library, bytes]) => `${library} ${(bytes / 2 ** 20).toFixed(1)} MiB`,
      ),
      row.cliff ? `CLIFF ${ratio(row.cliff)}` : '',
      isBehind(row) ? 'BEHIND' : '',
    ];
    this.line(`  ${cells.filter(Boolean).join('  ').trimEnd()}`);
  }
}
