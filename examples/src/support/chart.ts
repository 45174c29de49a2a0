import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Forecast } from '@loglik/models';
import { areaY, lineY, plot } from '@observablehq/plot';
import { parseHTML } from 'linkedom';
import type { Series } from './series.js';

/** Writes the series, its forecast and the band as an SVG beside the program, and gives the file's path. */
export function drawForecast(
  name: string,
  { title, values, firstYear, stepsAYear }: Series,
  { mean, lower, upper }: Forecast,
): string {
  const past = (_: number, step: number): number => firstYear + step / stepsAYear;
  const future = (value: number, step: number): number => past(value, values.length + step);
  const svg = plot({
    document: parseHTML('<html></html>').document,
    style: { background: 'white', color: 'black' },
    marginLeft: 50,
    marginTop: 30,
    x: { tickFormat: 'd' },
    y: { label: title, labelArrow: false, grid: true },
    marks: [
      areaY(mean, { x: future, y1: lower, y2: upper, fill: 'teal', fillOpacity: 0.2 }),
      lineY(values, { x: past, strokeWidth: 1 }),
      lineY(mean, { x: future, stroke: 'teal' }),
    ],
  });
  svg.setAttribute('xmlns', 'http://www.w3.org/2000/svg');
  const file = fileURLToPath(new URL(`${name}.svg`, import.meta.url));
  writeFileSync(file, svg.outerHTML);
  return file;
}
