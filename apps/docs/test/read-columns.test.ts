import { expect, test } from 'vitest';
import { readColumns } from '../src/live/read-columns.js';

const VALUES = [1200.5, -3, NaN, 0.25];

function read(text: string) {
  const { values, problem } = readColumns(text).at(-1);
  if (problem) throw new Error(problem);
  return values;
}

test.for([
  ['one column', '1200.5\n-3\n\n0.25'],
  ['a header, CRLF and blank lines at the end', 'sales\r\n1200.5\r\n-3\r\nNA\r\n.25\r\n\r\n'],
  [
    'a title, with a comma and a year',
    'Sales, 2024 to now\n\nmonth,sales\nJan,1200.5\nFeb,-3\nMar,\nApr,0.25',
  ],
  ['a title padded by a spreadsheet', 'Sales;\n;\nmonth;sales\n1;1200,5\n2;-3\n3;\n4;0,25\n;'],
  ['a title that is a year', '2024\nmonth,sales\nJan,1200.5\nFeb,-3\nMar,\nApr,0.25'],
  ['dates and semicolons', '01.01.2024;1.200,5\n01.02.2024;-3\n01.03.2024;-\n01.04.2024;0,25'],
  ['decimal commas in one column', 'Umsatz\n1200,5\n-3\n\n0,25'],
  ['the same with no header', '1 200,5\n−3\n\n0,25'],
  ['quoted decimal commas', 'a,b\n1,"1200,5"\n2,-3\n3,""\n4,"0,25"'],
  ['thousands and currency', 'a,b\n1,"$1,200.50"\n2,-$3.00\n3,#N/A\n4,$0.25'],
  ['thousands in one column', '1,200.5\n-3\n\n0.25'],
  ['tabs, with a blank line between rows', 'a\tb\n1\t1200.5\n\n2\t-3\n3\t\n4\t2.5e-1'],
  ['three decimals after a comma', 'a;b\n1;1200,500\n2;-3\n3;\n4;0,250'],
  ['a code fence and wide digits', '```csv\na,b\n1,１２００.５\n2,-3\n3,\n4,0.25\n```'],
  ['years and no header', '1990,1200.5\n1991,-3\n1992,\n1993,0.25'],
  ['a column of notes, and a comma at the end', 'a,b,c,\n1,1200.5,good,\n2,-3,,\n3,,shut,\n4,0.25,,'],
])('%s reads as the clean column does', ([, text]) => {
  expect(read(text)).toEqual(VALUES);
});

test('whole numbers after a count are two columns, and after anything else are decimals', () => {
  expect([read('1990,5\n1991,7\n1992,6'), read('12,5\n11,7\n14,6')]).toEqual([
    [5, 7, 6],
    [12.5, 11.7, 14.6],
  ]);
});

test.for([
  ['sales\n1\n2\nclosed\n4', 'Line 4 has “closed”'],
  ['a;b\n1;1.5\n2;2,5', 'Line 3 has “2,5”'],
  ['1,234\n5,678\n2,345', 'In “1,234” the comma could mark decimals or thousands'],
  ['a,b\n1,5\n2,6,5', 'Line 3 has 3 cells, and line 2 has 2'],
  ['a,b\n1,5,5\n2,6,5', 'The header has 2 cells'],
  ['1\n1e999', 'Line 2 has “1e999”'],
  ['PK\u0003\u0004\0\0', 'Save the sheet as CSV'],
  ['a,b\nJan,1\nFeb,2\nTotal,3', 'Line 4 is a total'],
  ['a,b\n2024-01,about 5\n2024-02,6', 'Line 2 has “about 5”'],
  ['only\nwords', 'There are no numbers'],
  ['', 'There are no numbers'],
])('%j is refused with its cause', ([text, cause]) => {
  expect(() => read(text)).toThrow(cause);
});
