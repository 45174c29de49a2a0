import type { BenchmarkRecord, Row } from '@loglik/bench';

export const BACKEND_LABELS: Record<BenchmarkRecord['backend'], string> = {
  cuda: 'CUDA',
  cpu: 'Native CPU',
  webgpu: 'WebGPU',
  wasm: 'WebAssembly',
};

const PEER_LABELS: Record<string, string> = {
  torch: 'PyTorch',
  torchComposed: 'PyTorch composed',
  torchCompile: 'torch.compile',
  jax: 'JAX',
};

export const peerLabel = (peer: string): string => PEER_LABELS[peer] ?? peer;

/** A WebGPU adapter is named by identifiers, as in "nvidia nvidia-h200". */
export function deviceLabel(device: string): string {
  if (device !== device.toLowerCase()) return device;
  const words = [...new Set(device.split(/[ -]/))];
  return words
    .map((word) =>
      /\d|^(nvidia|amd|rtx|gtx)$/.test(word)
        ? word.toUpperCase()
        : word.replace(/^./, (first) => first.toUpperCase()),
    )
    .join(' ');
}

export function machineOf({
  backend,
  kind,
  hardware: { device, processor, cores },
}: Pick<BenchmarkRecord, 'backend' | 'hardware'> & { kind?: BenchmarkRecord['kind'] }): string {
  // A record of fits has no kind.
  if (backend === 'cpu' || (backend === 'wasm' && (kind ?? 'threads') === 'threads'))
    return `${processor}, ${cores} cores`;
  return backend === 'wasm' ? `${processor}, 1 thread` : deviceLabel(device);
}

const significant = (value: number, digits: number): string =>
  value.toLocaleString('en', { maximumSignificantDigits: digits });

export function formatTime(microseconds: number): string {
  if (microseconds >= 1e6) return `${significant(microseconds / 1e6, 3)} s`;
  return microseconds >= 1e3
    ? `${significant(microseconds / 1e3, 3)} ms`
    : `${significant(microseconds, 3)} µs`;
}

/** Near 1 it keeps a digit more, so that a loss does not round to a draw. */
export const formatRatio = (ratio: number): string =>
  `${ratio.toFixed(ratio < 1.1 ? 2 : ratio < 10 ? 1 : 0)}×`;

export const fastestPeer = (row: Row): [peer: string, microseconds: number] | undefined =>
  Object.entries(row.peers).sort((a, b) => a[1] - b[1])[0];

/** For each row that has a peer, the fastest one's time over loglik's. */
export function speedUps(rows: readonly Row[]): number[] {
  return rows.flatMap((row) => {
    const peer = fastestPeer(row);
    return peer ? peer[1] / row.microseconds : [];
  });
}

export function groupsOf(rows: readonly Row[], key = (row: Row): string => row.group): [string, Row[]][] {
  return [...new Set(rows.map(key))].map((name) => [name, rows.filter((row) => key(row) === name)]);
}
