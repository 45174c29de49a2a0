import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { type Outcome, PYTHON_LIBRARIES, type Ready, type Request } from './protocol.js';

const besideBundle = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

/** A peer's process, seen from the benchmark. It starts preparing at once. */
export class PeerProcess {
  readonly request: Request;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #lines: AsyncIterator<string>;
  readonly #closed: Promise<unknown>;
  #complaints = '';

  constructor(request: Request, python: string) {
    this.request = request;
    this.#child = PYTHON_LIBRARIES.some((library) => library === request.peer)
      ? spawn(python, ['-B', besideBundle('../python/peers.py')])
      : spawn(process.execPath, [besideBundle('peer-process.js')]);
    this.#closed = new Promise((resolve) => this.#child.on('close', resolve));
    this.#child.on('error', (error) => (this.#complaints = error.message));
    this.#child.stderr.on('data', (text) => (this.#complaints = (this.#complaints + text).slice(-2000)));
    // A process that has died is reported when its output ends.
    this.#child.stdin.on('error', () => {});
    this.#lines = createInterface({ input: this.#child.stdout })[Symbol.asyncIterator]();
    this.#child.stdin.write(`${JSON.stringify(request)}\n`);
  }

  async ready(): Promise<Record<string, string>> {
    return (await this.#receive<Exclude<Ready, { unavailable: string }>>()).versions;
  }

  /** Ends a process that is ready, with nothing timed. */
  async dismiss(): Promise<void> {
    this.#child.stdin.end();
    await this.#closed;
  }

  kill(): void {
    this.#child.kill('SIGKILL');
  }

  async *outcomes(): AsyncGenerator<Outcome> {
    this.#child.stdin.end('\n');
    for (let left = this.request.jobs.length; left > 0; left--) yield await this.#receive<Outcome>();
    await this.#closed;
  }

  async #receive<Message extends object>(): Promise<Message> {
    for (let line = await this.#lines.next(); !line.done; line = await this.#lines.next()) {
      // Libraries print messages of their own.
      if (!line.value.startsWith('{"')) continue;
      const message = JSON.parse(line.value) as Message | { unavailable: string };
      if ('unavailable' in message) throw new Error(message.unavailable);
      return message;
    }
    await this.#closed;
    throw new Error(this.#complaints.trim().split('\n').at(-1) || 'its process ended early');
  }
}
