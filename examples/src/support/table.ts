/** The rows of a numeric CSV file, without its header. A blank cell is NaN. */
export function parseTable(text: string): number[][] {
  const [, ...lines] = text.trim().split('\n');
  return lines.map((line) => line.split(',').map(parseFloat));
}
