import Papa from 'papaparse';

export interface Column {
  name: string;
  /** NaN where one is missing. */
  values: number[];
  /** Why it cannot be forecast. */
  problem?: string;
}

const MOST_CHARACTERS = 2_000_000;
const TOO_LONG = 'That is over 2 MB, the most that this page reads.';

const MISSING = /^(|na|n\/a|#n\/a|nan|null|none|[-–—.?])$/i;
const NUMBER = /^[+-]?(\d[\d.,]*|[.,]\d+)(e[+-]?\d+)?$/i;
const GROUPED = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/;

/** Spaces and apostrophes only ever group digits, and a currency or percent sign changes nothing here. */
const bare = (cell: string): string =>
  cell
    .normalize('NFKC')
    .trim()
    .replace(/^([+\-−]?)\p{Sc}\s*|\s*[\p{Sc}%]$/gu, '$1')
    .replaceAll(/(?<=\d)[\s'’](?=\d{3}(?!\d))/g, '')
    .replace('−', '-');

const parse = (text: string, delimiter: string): string[][] => Papa.parse<string[]>(text, { delimiter }).data;

/** Whether lines such as 12,5 are one number each. They are two if a header says so, or if the first ones count up. */
function hasDecimalCommas(rows: string[][]): boolean {
  const first = rows.findIndex((row) => NUMBER.test(bare(row[0]!)));
  const body = rows.slice(first).filter((row) => !MISSING.test(row.join('').trim()));
  if (first < 0 || rows.slice(0, first).findLast((row) => row.join('').trim())?.[1] !== undefined)
    return false;
  const isNumber = (row: string[]): boolean =>
    NUMBER.test(bare(row.join(','))) && row.slice(2).every((part) => /^\d{3}\b/.test(part));
  const countsUp = body.every((row, i) => row.length === 2 && Number(row[0]) === Number(body[0]![0]) + i);
  return !countsUp && body.every((row) => row.length === 1 || isNumber(row));
}

function rowsOf(text: string): [rows: string[][], delimiter: string] {
  for (const delimiter of ['\t', ';', ',']) {
    const rows = parse(text, delimiter);
    const isUsed = rows.some((row) => row.length > 1 && row.some((cell) => NUMBER.test(bare(cell))));
    if (isUsed && !(delimiter === ',' && hasDecimalCommas(rows))) return [rows, delimiter];
  }
  return [parse(text, '\t'), ''];
}

/** The mark before the decimals. In 1,234 it could be either, so other cells must tell. */
function decimalMark(cells: string[], delimiter: string): string | undefined {
  for (const cell of cells.filter((each) => !GROUPED.test(each))) {
    const marks = cell.match(/[.,]/g);
    if (marks)
      return marks.length > 1 && marks[0] === marks.at(-1) ? (marks[0] === ',' ? '.' : ',') : marks.at(-1);
  }
  if (delimiter === ',' || !cells.some((cell) => cell.includes(','))) return '.';
  return delimiter === ';' ? ',' : undefined;
}

function columnOf(name: string, given: string[], firstLine: number, delimiter: string): Column {
  const cells = given.map(bare);
  const numbers = cells.filter((cell) => NUMBER.test(cell));
  const mark = decimalMark(numbers, delimiter);
  if (!mark) {
    const example = numbers.find((cell) => cell.includes(','));
    return {
      name,
      values: [],
      problem: `In “${example}” the comma could mark decimals or thousands. Write the numbers with a point, or with no comma.`,
    };
  }
  const groups = mark === '.' ? /,(?=\d{3}(?!\d))/g : /\.(?=\d{3}(?!\d))/g;
  const isOther = (cell: string): boolean =>
    !NUMBER.test(cell) || cell.replaceAll(groups, '').includes(mark === '.' ? ',' : '.');
  const values = cells.map((cell) =>
    isOther(cell) ? NaN : Number(cell.replaceAll(groups, '').replace(',', '.')),
  );
  const bad = values.findIndex((value, i) => !Number.isFinite(value) && !MISSING.test(cells[i]!));
  if (bad < 0) return { name, values };
  const problem = `Line ${firstLine + bad} has “${given[bad]!.trim().slice(0, 40)}”, which is not a number like the others. Correct it, or leave it blank.`;
  return { name, values: [], problem };
}

/** The columns of pasted or saved text that hold numbers. Any lines above those are a title and a header. */
export function readColumns(text: string): Column[] {
  if (text.length > MOST_CHARACTERS) throw new Error(TOO_LONG);
  if (text.includes('\0'))
    throw new Error('That file is not text. Save the sheet as CSV, or copy its column.');
  const [rows, delimiter] = rowsOf(
    text
      .replaceAll(/\r\n?/g, '\n')
      .replaceAll(/^```.*/gm, '')
      .trimEnd(),
  );
  const isNumber = (cell: string): boolean => NUMBER.test(bare(cell));
  const width = rows.reduce((most, row) => Math.max(most, row.some(isNumber) ? row.length : 0), 0);
  let first = rows.findIndex((row) => row.length > Math.min(width - 1, 1) && row.some(isNumber));
  if (first < 0)
    throw new Error('There are no numbers here. Give one on each line, or a table with a column of them.');
  // A row whose value is missing or mistyped is no header, if its date has the form of the next one's.
  const formOf = (row?: string[]): string => row?.[0]!.replaceAll(/\d/g, '9') ?? '';
  while (
    width > 1 &&
    formOf(rows[first]).includes('9') &&
    rows[first - 1]?.length === rows[first]!.length &&
    formOf(rows[first - 1]) === formOf(rows[first])
  )
    first--;
  const total = rows.findIndex(
    (row, i) => i > first && /^(grand |sub)?(total|sum)s?:?$/i.test(row[0]!.trim()),
  );
  if (total >= 0) throw new Error(`Line ${total + 1} is a total, which is no step of the series. Remove it.`);
  const header = rows.slice(0, first).findLast((row) => row.join('').trim());
  const body = rows.slice(first);
  // In a table a line with nothing on it is no row. In one column it is a blank cell.
  const isRow = (row: string[]): boolean => width === 1 || row.join('').trim() !== '';
  const ragged = body.findIndex(
    (row) =>
      isRow(row) &&
      row.length > 1 &&
      row.length !== body[0]!.length &&
      row.slice(body[0]!.length).some(Boolean),
  );
  if (ragged >= 0)
    throw new Error(
      `Line ${first + ragged + 1} has ${body[ragged]!.length} cells, and line ${first + 1} has ${body[0]!.length}.`,
    );
  const columns = body[0]!.flatMap((_, j) => {
    const cells = body.map((row) => row[j] ?? '');
    if (!cells.some(isNumber)) return [];
    const column = columnOf(header?.[j]?.trim() || `Column ${j + 1}`, cells, first + 1, delimiter);
    return [{ ...column, values: column.values.filter((_value, i) => isRow(body[i]!)) }];
  });
  if (
    header &&
    header.length > 1 &&
    header.length < width &&
    columns.length > 1 &&
    delimiter === ',' &&
    body.some((row) => row.length === header.length + 1)
  )
    throw new Error(
      `The header has ${header.length} cells, and the rows have more. If the commas mark decimals, separate the cells with semicolons.`,
    );
  return columns;
}

export function readFileText(file: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    if (file.size > 2 * MOST_CHARACTERS) throw new Error(TOO_LONG);
    const reader = new FileReader();
    reader.addEventListener('loadend', () =>
      reader.error ? reject(reader.error) : resolve(reader.result as string),
    );
    // Unlike `file.text()`, it reads UTF-16 too.
    reader.readAsText(file);
  });
}
