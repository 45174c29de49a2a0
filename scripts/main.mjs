// Runs `scripts/commands/<name>.ts`, after installing the workspace if it is missing or out of date.
// It is JavaScript because it has to start on a fresh clone, where there is only Node.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const read = (file) => (existsSync(join(root, file)) ? readFileSync(join(root, file), 'utf8') : undefined);

function install() {
  const installed = read('node_modules/.pnpm/lock.yaml');
  const isNpms = existsSync(join(root, 'node_modules/.package-lock.json'));
  if (installed === read('pnpm-lock.yaml') && !isNpms) return;
  if (isNpms) rmSync(join(root, 'node_modules'), { recursive: true });

  const { packageManager } = JSON.parse(read('package.json'));
  console.error(`Installing dependencies with ${packageManager}...`);
  const flags = [
    '--frozen-lockfile',
    '--ignore-scripts',
    '--prod=false',
    '--config.confirmModulesPurge=false',
  ];
  const { status, stdout, stderr, error } = spawnSync('npx', ['--yes', packageManager, 'install', ...flags], {
    cwd: root,
    encoding: 'utf8',
    // There npx is a batch file.
    shell: process.platform === 'win32',
    // npm prepares a git dependency with --force, on which pnpm would fetch every platform's binaries.
    env: { ...process.env, npm_config_force: 'false', npm_config_global: 'false' },
  });
  if (status !== 0) throw new Error(`Could not install the dependencies:\n${error ?? stdout + stderr}`);
}

const [name, ...args] = process.argv.slice(2);

// pnpm runs `prepare` after every install, and has no use for it.
if (name === 'prepare' && basename(process.env.npm_execpath ?? '') !== 'npm-cli.js') process.exit();

try {
  install();
  process.env.PATH = join(root, 'node_modules/.bin') + delimiter + process.env.PATH;
  (await import('tsx/esm/api')).register();
  await (await import(`./commands/${name}.ts`)).default(args);
} catch (error) {
  if (error.message) console.error(error.message);
  process.exitCode = 1;
}
