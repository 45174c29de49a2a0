import type { Driver } from '../driver.js';
import { LoglikError } from '../errors.js';
import type { Fault, FaultSlot } from '../plans/index.js';

/** Puts a fault into words. Where a kernel counts through several operands, it also gives the index within the one at fault. */
export type Explain = (fault: Fault) => string | { message: string; index: number };

export function dataError(op: string, fault: Fault, explain: Explain): LoglikError {
  const explained = explain(fault);
  const { message, index } = typeof explained === 'string' ? { ...fault, message: explained } : explained;
  return new LoglikError('INVALID_DATA', message, { op, index });
}

/** An error that is built only when someone asks for it, since most of a flood never are. */
type Failure = () => LoglikError;

/** Whether a call, or any that it was computed from, met bad data. */
export interface Ticket {
  settled: boolean;
  failure: Failure | null;
  parents: readonly Ticket[] | null;
  check: { readonly offset: number; readonly op: string; readonly explain: Explain } | null;
}

const TICKETS_PER_PAGE = 1024;
const MAX_UNREPORTED = 65536;

/**
 * Follows data errors on a device that runs behind the host. Each checked call gets a zeroed slot of one page, so
 * it needs no clearing of its own. The page is read back when it is full or a result is wanted, never by an op.
 */
export class FaultLog<M> {
  readonly #driver: Driver<M>;
  readonly #format: NonNullable<Driver<M>['faultFormat']>;
  readonly #zeros: Uint8Array;
  readonly #unreported = new Set<Failure>();
  #page: M | undefined;
  #slotsUsed = 0;
  #uncollected: Ticket[] = [];
  /** Resolves once every ticket collected so far is settled. */
  settled: Promise<void> = Promise.resolve();

  constructor(driver: Driver<M>, format: NonNullable<Driver<M>['faultFormat']>) {
    this.#driver = driver;
    this.#format = format;
    this.#zeros = new Uint8Array(TICKETS_PER_PAGE * format.bytes);
  }

  /** Call `ticket` with the slot before asking for another. */
  slot(): FaultSlot<M> {
    if (this.#page === undefined || this.#slotsUsed === TICKETS_PER_PAGE) {
      this.collect();
      this.#page ??= this.#driver.allocate(this.#zeros.length);
      this.#driver.upload(this.#page, this.#zeros);
      this.#slotsUsed = 0;
    }
    return { memory: this.#page, offset: this.#slotsUsed++ * this.#format.bytes };
  }

  ticket(parents: readonly Ticket[] | null, check: Ticket['check']): Ticket | null {
    if (!check && (!parents || parents.length === 1)) return parents?.[0] ?? null;
    const ticket = { settled: false, failure: null, parents, check };
    if (this.#uncollected.push(ticket) >= TICKETS_PER_PAGE) this.collect();
    return ticket;
  }

  /** Starts to settle every ticket. A read that is queued after this finds them settled. */
  collect(): void {
    const tickets = this.#uncollected;
    if (tickets.length === 0) return;
    this.#driver.poll?.();
    let resolve!: () => void;
    const settled = new Promise<void>((done) => (resolve = done));
    this.#driver.read(this.#page!, (this.#slotsUsed || 1) * this.#format.bytes, (result) => {
      const page = result instanceof LoglikError ? result : new DataView(result);
      for (const ticket of tickets) this.#settle(ticket, page);
      resolve();
    });
    this.#uncollected = [];
    this.settled = settled;
  }

  /** The error of a settled ticket, which then counts as reported. */
  report(ticket: Ticket | null): LoglikError | undefined {
    if (!ticket?.failure) return undefined;
    this.#unreported.delete(ticket.failure);
    return ticket.failure();
  }

  /** The oldest error that nothing has reported. The later ones are dropped with it. */
  takeUnreported(): LoglikError | undefined {
    const [oldest] = this.#unreported;
    this.#unreported.clear();
    return oldest?.();
  }

  dispose(): void {
    if (this.#page !== undefined) this.#driver.free(this.#page);
    this.#uncollected = [];
  }

  #settle(ticket: Ticket, page: DataView | LoglikError): void {
    const { parents, check } = ticket;
    ticket.settled = true;
    ticket.parents = ticket.check = null;
    // A fault that follows another is most often its NaN, so the cause is the one reported.
    ticket.failure = parents?.find((parent) => parent.failure)?.failure ?? null;
    if (ticket.failure || !check) return;
    if (page instanceof DataView) {
      const fault = this.#format.decode(page, check.offset);
      if (!fault) return;
      ticket.failure = lazyError(check.op, fault, check.explain);
      if (this.#unreported.size < MAX_UNREPORTED) this.#unreported.add(ticket.failure);
    } else ticket.failure = () => page;
  }
}

function lazyError(op: string, fault: Fault, explain: Explain): Failure {
  let error: LoglikError | undefined;
  return () => (error ??= dataError(op, fault, explain));
}
