import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';
import { confirmSlowness, timeAlternately } from '../src/against.js';
import { median, time } from '../src/timing.js';

/** A clock that only calls move. `cost` gives the milliseconds of a subject's nth call. */
function scriptedClock() {
  let elapsed = 0;
  const order: string[] = [];
  const subject = (name: string, cost: (call: number, now: number) => number) => {
    let calls = 0;
    return {
      call: () => void (elapsed += cost(calls++, elapsed)),
      sync: () => void order.push(name),
      calls: () => calls,
    };
  };
  return { now: () => elapsed, subject, order };
}

it('takes the mean of two middle values as their median', () => {
  expect([median([9, 1, 2]), median([10, 1, 2, 4])]).toEqual([2, 3]);
});

describe('the clock', () => {
  // In milliseconds: a call that fills the warm-up, and then rounds of one call.
  const COSTS = [900, 250, 31.25, 125, 62.5, 500, 93.75, 187.5];

  it('gives the median round, without the warm-up', async () => {
    const { now, subject } = scriptedClock();
    const scripted = subject('', (call) => COSTS[call]!);
    expect((await time(scripted, 1, 0, now)).microseconds).toBe(109_375);
    expect(scripted.calls()).toBe(7);
  });

  it('counts nothing while the device wakes', async () => {
    const timeWith = async (wakingSeconds: number) => {
      const { now, subject } = scriptedClock();
      const waking = subject('', (_, elapsed) => (elapsed < 400 ? 4 : 1));
      return (await time(waking, 0.1, wakingSeconds, now)).microseconds;
    };
    expect([await timeWith(0), await timeWith(0.5)]).toEqual([4000, 1000]);
  });

  const hasPython = spawnSync('python3', ['--version']).status === 0;
  it.runIf(hasPython).for([0.05, 1, 8])("is Python's too, over %d s", async (seconds) => {
    const script = `
from timing import median_seconds
costs, calls, elapsed = ${JSON.stringify(COSTS)}, 0, 0
def call():
    global calls, elapsed
    elapsed += costs[calls % len(costs)] / 1e3
    calls += 1
print([median_seconds(call, lambda _: None, ${seconds}, lambda: elapsed) * 1e6, calls])`;
    const cwd = fileURLToPath(new URL('../python', import.meta.url));
    const { stdout } = spawnSync('python3', ['-B', '-c', script], { cwd, encoding: 'utf8' });

    const { now, subject } = scriptedClock();
    const scripted = subject('', (call) => COSTS[call % COSTS.length]!);
    const { microseconds } = await time(scripted, seconds, 0, now);
    expect(JSON.parse(stdout)).toEqual([expect.closeTo(microseconds, 3), scripted.calls()]);
  });
});

describe('two builds', () => {
  it('take turns, so that a machine that slows down favours neither', async () => {
    const { now, subject, order } = scriptedClock();
    const slowing = (cost: number) => (_: number, elapsed: number) => cost * (1 + elapsed / 2000);
    const { ours, theirs } = await timeAlternately(
      subject('a', slowing(1.1)),
      subject('b', slowing(1)),
      1,
      0,
      now,
    );
    // The machine's speed falls to less than half, and the ratio is still right to 1%.
    expect(Math.abs(ours.microseconds / theirs.microseconds / 1.1 - 1)).toBeLessThan(0.01);
    expect(order.join('')).toMatch(/^a+b+abbaabbaabba/);
  });

  it.for([
    { ratios: [1.02], counted: 1.02 },
    { ratios: [1.2, 1.01, 0.9], counted: 1.01 },
    { ratios: [1.04, 1.2, 1], counted: 1.04 },
  ])('count $counted of the attempts $ratios', async ({ ratios, counted }) => {
    const left = [...ratios];
    const timing = (microseconds: number) => ({ microseconds, hostMicroseconds: 0 });
    const { ours } = await confirmSlowness(async () => ({ ours: timing(left.shift()!), theirs: timing(1) }));
    expect([ours.microseconds, left]).toEqual([counted, []]);
  });
});
