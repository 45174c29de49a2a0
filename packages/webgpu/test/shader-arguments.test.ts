// None of this needs an adapter.
import { describe, expect, expectTypeOf, it } from 'vitest';
import { generateShaders } from '../scripts/shaders/index.js';
import { NameWriter, ValueWriter, writeLaunch } from '../src/device/arguments.js';
import type { Memory } from '../src/device/memory.js';
import { Expansion } from '../src/device/preprocess.js';
import { shaders, type ScaledSumArguments } from '../src/generated/shaders.js';
import type { Gpu } from '../src/ops/context.js';

const FILL = `#include offset out
#switch MODE fill add
#switch STEPS u32
#write out f32
#param value f32
fn run(group: u32) {
  #unroll k STEPS
#if MODE == add
  out[out_at(k)] += params.value;
#else
  out[out_at(k)] = params.value * f32(STEPS);
#endif
  #end
}`;

function generate(fill: string): string {
  const offset = '#param $_offset u32\nfn $_at(i: u32) -> u32 { return params.$_offset + i; }';
  return generateShaders(
    new Map([
      ['prelude.wgsl', 'const NONE = 0u;'],
      ['offset.wgsl', offset],
      ['fill.wgsl', fill],
    ]),
  );
}

describe('the build', () => {
  it("gives a shader's declarations a type", () => {
    expect(generate(FILL).replaceAll('readonly ', '')).toContain(
      "interface FillArguments { out: { offset: number; memory: Memory; }; mode: 'fill' | 'add'; steps: number; value: number; }",
    );
  });

  it.each([
    ['#if MODE == add', '#if MOOD == add', 'fill.wgsl:8: MOOD is not a switch'],
    [
      '#if MODE == add',
      '#if MODE == ad',
      'fill.wgsl:8: "MODE == ad" does not fit MODE, which is fill or add',
    ],
    ['#if MODE == add', '#if MODE', 'fill.wgsl:8: "MODE" does not fit MODE'],
    ['#if MODE == add', '#fi MODE == add', 'fill.wgsl:8: "#fi MODE == add" is not a directive'],
    ['+= params.value', '+= params.valeu', 'fill.wgsl:9: params.valeu is not a parameter'],
    ['#param value f32', '', 'fill.wgsl:9: params.value is not a parameter'],
    ['#param value f32', '#param value f64', 'fill.wgsl:5: "#param value f64" is not a directive'],
    ['#write out f32', '#write result f32', 'fill.wgsl:9: out is not declared'],
    ['f32(STEPS)', 'f32(STEP)', 'fill.wgsl:11: STEP is not declared'],
    ['#unroll k STEPS', '#unroll k MODE', 'fill.wgsl:7: MODE is neither a number nor a u32 switch'],
    ['#include offset out', '#include offset input', 'fill.wgsl:9: out_at is not declared'],
    ['#include offset out', '#include offsets out', 'fill.wgsl:1: there is no offsets.wgsl'],
    ['#endif', '', 'fill.wgsl:13: #end has nothing to close'],
    ['#param value f32', '#param value f32\n#param value u32', 'fill.wgsl:5 declares value otherwise'],
    ['#param value f32', '#param value f32\n#param many array<vec4u, 32>', 'more than 512 bytes'],
  ])('refuses "%s" turned into "%s"', (right, wrong, message) => {
    expect(() => generate(FILL.replace(right, wrong))).toThrow(message);
  });
});

describe('a launch', () => {
  const [left, right, out] = [{}, {}, {}].map((buffer) => ({ buffer }) as Memory) as [Memory, Memory, Memory];
  const args = {
    axes: [5, 6, 7, 0],
    axisCount: 1,
    left,
    right,
    out,
    size: 5,
    leftScale: 0.5,
    rightScale: -2,
  };

  it('has a type that wants every argument, by its name', () => {
    type Accepts<Given> = Gpu['run'] extends (
      shader: typeof shaders.scaledSum,
      groups: number,
      args: Given,
    ) => void
      ? true
      : false;
    expectTypeOf<Accepts<ScaledSumArguments>>().toEqualTypeOf<true>();
    expectTypeOf<Accepts<Omit<ScaledSumArguments, 'size'>>>().toEqualTypeOf<false>();
    expectTypeOf<Accepts<Omit<ScaledSumArguments, 'left'> & { left: null }>>().toEqualTypeOf<false>();
  });

  it('writes each value where WGSL lays out its field', () => {
    const names = new NameWriter();
    writeLaunch(names, shaders.scaledSum, 3, args);
    const values = new ValueWriter(512);
    values.take(shaders.scaledSum, 3, args, 0);

    expect(names.fields.join(', ')).toBe(
      'groups: u32, zero: u32, axes: array<vec4u, 18>, size: u32, leftScale: f32, rightScale: f32',
    );
    // The array starts at the next multiple of 16 bytes.
    expect([...values.words.subarray(0, 8)]).toEqual([3, 0, 0, 0, 5, 6, 7, 0]);
    expect(values.words[4 + 4 * 18]).toBe(5);
    expect([...new Float32Array(values.words.buffer).subarray(5 + 4 * 18, values.end)]).toEqual([0.5, -2]);
    expect(values.reads[names.reads.indexOf('right')]).toBe(right);
  });

  it('shares a pipeline with those that have its switches and its overlaps', () => {
    const values = new ValueWriter(512);
    const nodeOf = (changes: Partial<ScaledSumArguments>) =>
      values.take(shaders.scaledSum, 1, { ...args, ...changes }, 0);
    expect(nodeOf({ size: 9, left: right })).toBe(nodeOf({}));
    expect(new Set([{}, { axisCount: 2 }, { left: out }, { right: out }].map(nodeOf)).size).toBe(4);
  });

  it('never takes a switch that has no value as false', () => {
    const expansion = new Expansion({ fill: '#if WIDE\nwide\n#endif' }, new Map());
    expect(() => expansion.include('fill')).toThrow('WIDE');
  });
});
