import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const PACKAGE = fileURLToPath(new URL('..', import.meta.url));

const git = (...args: string[]): string =>
  execFileSync('git', args, { cwd: PACKAGE, encoding: 'utf8', stdio: ['ignore', 'pipe', 'ignore'] }).trim();

/** The commit of the checkout that holds this command, marked if its packages have changed since. */
export function currentCommit(): string {
  try {
    // A copy under another project's node_modules must not take that project's commit.
    git('ls-files', '--error-unmatch', 'package.json');
    const hasChanges = git('status', '--porcelain', '--', '..', ':!results') !== '';
    return git('rev-parse', '--short=12', 'HEAD') + (hasChanges ? '-dirty' : '');
  } catch {
    throw new Error('A record names its commit, and this is no git checkout. Give it with --commit.');
  }
}
