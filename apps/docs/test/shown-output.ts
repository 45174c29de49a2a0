const NUMBER = /-?\d+(?:\.\d+)?(?:e[+-]\d+)?/g;

function print(value: unknown): string {
  const isList = Array.isArray(value) || ArrayBuffer.isView(value);
  return isList ? `[${Array.from(value as unknown[], print).join(', ')}]` : String(value);
}

/** The values as a comment would show them, with each number rounded to the digits of its match in `comment`. */
export function asShown(comment: string, values: unknown[]): string {
  const shown = comment.match(NUMBER) ?? [];
  return values
    .map(print)
    .join(' ')
    .replace(NUMBER, (actual) => {
      const wanted = shown.shift() ?? '';
      const decimals = wanted.split('.')[1]?.length;
      // A whole number is exact, but for rounding errors.
      const slack = decimals ? 0.5 * 10 ** -decimals : 1e-6;
      return wanted && Math.abs(Number(actual) - Number(wanted)) <= slack ? wanted : actual;
    });
}
