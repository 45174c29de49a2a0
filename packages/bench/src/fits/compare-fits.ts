import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { Backend } from '@loglik/core';
import { fitArima, fitClassifier, fitGaussianProcess, fitRegression, fitStructural } from '@loglik/models';
import type { Arguments } from '../arguments.js';
import type { FitRow } from '../record.js';
import type { Report } from '../report.js';
import { fitJobs, type Job, type Outcome, timeFit } from './jobs.js';
import { NODE_PEERS } from './node-peers.js';

interface PythonAnswer {
  versions: Record<string, string>;
  outcomes: (Outcome & { library: string })[];
}

/** Gives the whole call to time: from the host's arrays to the fitted model. */
function ourFit(k: Backend, { fit, operands, options, isNarrow }: Job): () => Promise<number> {
  const all = operands.map(({ data, shape }) => ({
    data: (isNarrow ? Float32Array : Float64Array).from(data),
    shape,
  }));
  const [x, y] = [all[0]!, all[1]!];
  const calls = {
    fitStructural: () => fitStructural(k, all, options),
    fitArima: () => fitArima(k, all, options),
    fitRegression: () => fitRegression(k, x, y, options),
    fitClassifier: () => fitClassifier(k, x, y),
    fitGaussianProcess: () => fitGaussianProcess(k, x, y),
  };
  return async () => {
    const models = [await calls[fit]()].flat();
    const failed = models.find(({ converged }) => !converged);
    if (failed) throw new Error(failed.warnings.join(' '));
    return models.reduce(
      (sum, model) => sum + ('objective' in model ? -model.objective : model.logLikelihood),
      0,
    );
  };
}

function askPython(jobs: Job[], { python, seconds }: Arguments, report: Report): PythonAnswer | null {
  const script = fileURLToPath(new URL('../python/fits.py', import.meta.url));
  try {
    const input = JSON.stringify({ jobs, seconds });
    return JSON.parse(
      execFileSync(python, [script], { input, encoding: 'utf8', stdio: 'pipe' }),
    ) as PythonAnswer;
  } catch (error) {
    report.note(`Python was skipped: ${(error as Error).message.trim().split('\n').at(-1)}`);
    return null;
  }
}

export async function compareFits(
  k: Backend,
  args: Arguments,
  report: Report,
): Promise<{ fits: FitRow[]; versions: Record<string, string> }> {
  const jobs = fitJobs().filter(({ name }) => args.filter.test(name));
  if (jobs.length === 0)
    throw new Error('--filter matches no fit. Names look like "Local level, 100 steps".');
  const hasPeers = args.peers.length > 0;
  const python = hasPeers ? askPython(jobs, args, report) : null;
  const fits: FitRow[] = [];
  for (const [i, job] of jobs.entries()) {
    const { milliseconds, score } = await timeFit(args.seconds, ourFit(k, job));
    const outcomes = python ? [python.outcomes[i]!] : [];
    for (const [library, peer] of hasPeers ? Object.entries(NODE_PEERS) : []) {
      const fit = await peer(job);
      if (fit) outcomes.push({ library, ...(await timeFit(args.seconds, fit)) });
    }
    for (const { library, score: theirs } of outcomes) {
      if (theirs === null || Math.abs(theirs - score!) <= 0.05 + 1e-4 * Math.abs(score!)) continue;
      const who = theirs > score! ? 'loglik failed to reach its peer' : `${library} stops lower`;
      report.note(
        `${who} on "${job.name}": loglik has ${score!.toFixed(2)}, and ${library} ${theirs.toFixed(2)}.`,
      );
    }
    const row = {
      name: job.name,
      milliseconds,
      peers: Object.fromEntries(outcomes.map(({ library, milliseconds: time }) => [library, time])),
    };
    fits.push(row);
    report.fit(row);
  }
  return { fits, versions: python?.versions ?? {} };
}
