import type { FitReport } from './model.js';

export type Cell = string | number;

function formatNumber(value: number): string {
  const size = Math.abs(value);
  if (!Number.isFinite(value) || (Number.isInteger(value) && size < 1e6)) return String(value);
  return size >= 1e6 || size < 1e-4 ? value.toExponential(4) : value.toPrecision(6);
}

/** A name with a line break or a terminal's escape in it must not redraw the table. */
function printable(text: string): string {
  return text.replaceAll(
    /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

function tableLines(rows: readonly (readonly Cell[])[]): string[] {
  const texts = rows.map((row) =>
    row.map((cell) => (typeof cell === 'number' ? formatNumber(cell) : printable(cell))),
  );
  const widths = (texts[0] ?? []).map((_, j) =>
    texts.reduce((most, row) => Math.max(most, row[j]?.length ?? 0), 0),
  );
  return texts.map((row) =>
    row
      .map((text, j) => (j === 0 ? text.padEnd(widths[j]!) : text.padStart(widths[j]!)))
      .join('  ')
      .trimEnd(),
  );
}

/** `rows` starts with its header. */
export function summaryOf(title: string, report: FitReport, rows: readonly (readonly Cell[])[]): string {
  const facts = [
    ['log-likelihood', report.logLikelihood.toFixed(3)],
    ['AIC', report.aic.toFixed(3)],
    ['iterations', report.iterations],
    ['converged', report.converged ? 'yes' : 'NO'],
  ];
  const warnings = report.warnings.map((warning) => `Warning: ${printable(warning)}`);
  return [[title], tableLines(rows), tableLines(facts), warnings]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}
