import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { generateArguments } from '../src/index.js';
import { compile, generated, linesRefused, write } from './fixture.js';

const HEADER = `#pragma once
#include <stddef.h>
#include <stdint.h>
using Index = ptrdiff_t;
constexpr int kMaxAxes = 2;
// @arguments
enum class Dtype : int32_t { kFloat32 = 3, kFloat64, kComplex64 = kFloat32 };
// @arguments
template <int N>
struct Axis {
  Index size, strides[N];
  Index at(int i) const { return i < 0 ? Index{} : strides[i]; }
};
// @arguments
template <class T>
struct Scale {
  static constexpr int kThreads = 256;
  bool is_upper;
  const T *input, *weights;
  Dtype dtype;
  double factor;
  Index count;  // @length axes
  Axis<2> axes[kMaxAxes];
  float eps;
  int64_t ignored;
};
// @arguments
struct alignas(32) Clear {
  void* out;
  uint32_t words;
};
`;

const SCALE = {
  isUpper: true,
  input: { address: 4096 },
  weights: null,
  dtype: 'float64',
  factor: 0.1,
  axes: [{ size: 7, strides: [-1, 5] }],
  eps: 0.5,
  ignored: -(2 ** 40) - 1,
};

const CPU = {
  'common/arguments.h': HEADER,
  'losses/scale.cc': `#include "common/arguments.h"
#define KERNEL_ENTRY(name, Arguments) void enter_##name(const void* p) { name(*static_cast<const Arguments*>(p)); }
// @kernels Scale: scale_rows
// @kernels Clear: clear
void scale_rows(const Scale<float>&) {}
void clear(const Clear&) {}
`,
};

type Write = (view: DataView, at: number, value: unknown) => void;
type Table = Record<string, { bytes: number; write: Write; bytes32: number; write32: Write }>;

const kernelsOf = async (folder: string): Promise<Table> =>
  ((await import(join(folder, 'src/generated/arguments.ts'))) as { kernels: Table }).kernels;

const checkSyntax = (folder: string, source: string): string =>
  compile(folder, ['-fsyntax-only', `build/generated/${source}`]);

describe('a writer', () => {
  test('writes what C++ reads', async () => {
    const folder = generated('cpu', CPU);
    write(folder, {
      'main.cc': `#include <stdio.h>
#include "losses/scale.cc"
#include "kernel-list.h"
#define X(name, bytes) printf(#name " %d, ", int(bytes));
int main() {
  FOR_KERNELS(X)
  Scale<float> s;
  if (fread(&s, sizeof s, 1, stdin) != 1) return 1;
  printf("%d %zu %zu %d %g %td %td %td %td %g %lld", s.is_upper, size_t(s.input), size_t(s.weights),
         s.dtype == Dtype::kFloat64, s.factor, s.count, s.axes[0].size, s.axes[0].at(0), s.axes[0].at(1), s.eps,
         (long long)s.ignored);
}`,
    });
    expect(compile(folder, ['main.cc', '-o', 'main'])).toBe('');
    const { scaleRows } = await kernelsOf(folder);
    const input = new Uint8Array(scaleRows!.bytes);
    scaleRows!.write(new DataView(input.buffer), 0, SCALE);
    expect(execFileSync(join(folder, 'main'), { input, encoding: 'utf8' })).toBe(
      'scale_rows 112, clear 32, 1 4096 0 1 0.1 1 7 -1 5 0.5 -1099511627777',
    );
  });

  test('has a form for 4-byte pointers', async () => {
    const { scaleRows } = await kernelsOf(generated('cpu', CPU));
    const words = new Int32Array(scaleRows!.bytes32 / 4);
    scaleRows!.write32(new DataView(words.buffer), 0, { ...SCALE, factor: 0, eps: 0 });
    expect([...words]).toEqual([1, 4096, 0, 4, 0, 0, 1, 7, -1, 5, 0, 0, 0, 0, -1, -257]);
  });

  test.each([
    [{ axes: [{ size: 1, strides: [1] }] }, 'strides must be exactly 2 long, got 1'],
    [{ axes: Array(3).fill(SCALE.axes[0]) }, 'axes must be at most 2 long, got 3'],
    [{ ignored: 0.5 }, 'ignored must be a safe integer, got 0.5'],
    [{ ignored: undefined }, 'ignored must be a safe integer, got undefined'],
    [{ axes: [{ size: 2 ** 31, strides: [1, 1] }] }, 'size must be a 32-bit integer'],
    [{ input: { address: -8 } }, 'input must be an unsigned 32-bit integer'],
    [{ dtype: 'int8' }, "Dtype must be one of 'float32', 'float64', 'complex64', got int8"],
  ])('refuses %j', async (change, message) => {
    const { scaleRows } = await kernelsOf(generated('cpu', CPU));
    const view = new DataView(new ArrayBuffer(scaleRows!.bytes32));
    expect(() => scaleRows!.write32(view, 0, { ...SCALE, ...change })).toThrow(message);
  });

  test('refuses a buffer that is too short', async () => {
    const { scaleRows } = await kernelsOf(generated('cpu', CPU));
    expect(() => scaleRows!.write(new DataView(new ArrayBuffer(scaleRows!.bytes - 1)), 0, SCALE)).toThrow(
      RangeError,
    );
  });
});

test("TypeScript refuses a missing, misspelt or mistyped field, and another kernel's struct", () => {
  const right = `import { kernels, type Kernel, type Scale } from './generated/arguments';
declare function launch<A>(kernel: Kernel<A>, args: NoInfer<A>): void;
declare const scale: Scale;
launch(kernels.clear, { words: 1, out: null });
launch(kernels.scaleRows, { ...scale, axes: [{ size: 1, strides: [1, 2] }] });`;
  const wrong = [
    'launch(kernels.clear, { out: null });',
    'launch(kernels.clear, { out: null, word: 1 });',
    'launch(kernels.clear, { out: null, words: 1, bytes: 4 });',
    'launch(kernels.clear, { out: 1, words: null });',
    'launch(kernels.clear, scale);',
    'launch(kernels.scale, scale);',
    "launch(kernels.scaleRows, { ...scale, dtype: 'float16' });",
    'launch(kernels.scaleRows, { ...scale, axes: [{ size: 1, strides: [1] }] });',
  ];
  expect(linesRefused(generated('cpu', CPU), [right, ...wrong].join('\n'))).toEqual(wrong);
});

describe('the C++ compiler', () => {
  test.each([
    ['two pointers swapped', 'const T *input, *weights;', 'const T *weights, *input;'],
    ['a field added', 'int64_t ignored;', 'int64_t ignored, other;'],
    ['a field narrowed', 'uint32_t words;', 'uint16_t words;'],
    ['an enum renumbered', 'kFloat32 = 3', 'kFloat32 = 2'],
  ])('refuses writers that are out of date by %s', (_, before, after) => {
    const folder = generated('cpu', CPU);
    write(folder, { 'kernels/common/arguments.h': HEADER.replace(before, after) });
    expect(checkSyntax(folder, 'losses/scale.cc')).toContain('TypeScript would write');
  });

  test('refuses a CPU kernel that takes another struct', () => {
    const source = CPU['losses/scale.cc'].replace('@kernels Clear', '@kernels Scale');
    const folder = generated('cpu', { ...CPU, 'losses/scale.cc': source });
    expect(checkSyntax(folder, 'losses/scale.cc')).toMatch(/error[^]*Clear/);
  });

  const CUDA = `#include "arguments.cuh"
// @kernels Scale: scale scaleSmall
// @kernels Clear: clear
CHECK_KERNEL(scale_float32, Scale<float>)
CHECK_KERNEL(scale_float64, Scale<double>)
CHECK_KERNEL(scaleSmall16_float32, Scale<float>)
CHECK_KERNEL(clear_int32, Clear)
`;
  const checkCuda = (source: string): string =>
    checkSyntax(generated('cuda', { 'arguments.cuh': HEADER, 'scale.cu': source }), 'scale.cu');

  test('accepts CUDA kernels that are as listed', () => expect(checkCuda(CUDA)).toBe(''));

  test.each([
    ['clear_int32, Clear', 'clear_int32, Scale<float>', 'clear_int32 takes another struct'],
    ['scale_float64', 'scaleLarge_float64', 'scaleLarge_float64 is in no @kernels line'],
    ['scale scaleSmall', 'scale scaleSmall scaleLarge', 'lists scaleLarge, but no such kernel is defined'],
  ])('refuses CUDA kernels with "%s" changed to "%s"', (before, after, message) => {
    expect(checkCuda(CUDA.replace(before, after))).toContain(message);
  });
});

describe('the generator', () => {
  const marked = (text: string): string => `// @arguments\n${text}`;

  test.each([
    [marked('struct A { size_t n; };'), 'a.cc:2: size_t is not marked'],
    [`struct B { int n; };\n${marked('struct A { B b; };')}`, 'a.cc:3: B is not marked'],
    [marked('struct A : B { int n; };'), 'no base'],
    [marked('struct A { int n = f(1); };'), 'no initialiser'],
    [marked('struct A { int n : 3; };'), 'bit width'],
    [marked('struct A { int n[2][2]; };'), 'second dimension'],
    [marked('struct A { int n[kRank]; };'), 'kRank must be a constexpr'],
    [marked('struct A { int n[2 * 2]; };'), 'a number or a name'],
    [marked('struct A { void (*f)(int); };'), 'expected a name, got "("'],
    [marked('struct alignas(long) A { float n; };'), 'alignas takes a number'],
    [marked('struct A { alignas(16) int n; };'), '"alignas" cannot stand'],
    [marked('struct A { int n;\n#if WIDE\nint m;\n#endif\n};'), '"#if WIDE" cannot stand'],
    [marked('struct A { struct { int n; } b; };'), 'mark this struct by itself'],
    [marked('struct A { int n;  // @length m\n int m; };'), 'names an array'],
    [marked('struct A { int a_b, aB; };'), 'the name aB is taken'],
    [`// @kernels A: f\n${marked('template <class T> struct A { T x; };')}`, 'T has no one size'],
    [marked('enum E { kA };'), 'states its base type'],
    [marked('enum E : int { kA = 1 << 2 };'), 'expected ","'],
    [marked('void f();'), 'marks a struct or an enum'],
    [marked('struct A { int n; };\n').repeat(2), 'the name A is taken, at a.cc:2'],
    [marked('struct A { int n; };\n// @kernels A: f f'), 'the name f is taken'],
    ['// @kernels Missing: f', 'Missing is not marked'],
    ['// @kernels f g', 'Write "// @kernels Struct: first second"'],
    ['// @argument\nstruct A { int n; };', '"// @argument" is no marker'],
  ])('refuses %j', (source, message) => {
    expect(() => generated('cpu', { 'a.cc': source })).toThrow(message);
  });

  test('makes a type of each use of a template', () => {
    const folder = generated('cuda', {
      'a.cu': `${marked('struct Eps { double eps; };')}
${marked('template <class T, class Op, int N> struct Map { T* data[N]; Op op; };')}
// @kernels Map<T, Eps, 2>: map
CHECK_KERNEL(map_float64, Map<double, Eps, 2>)`,
    });
    expect(checkSyntax(folder, 'a.cu')).toBe('');
    expect(readFileSync(join(folder, 'src/generated/arguments.ts'), 'utf8')).toContain(
      'map: Kernel<MapEps2>',
    );
  });

  test("leaves one file's wrapper alone when another file comes or goes", () => {
    const folder = generated('cpu', CPU);
    const modified = (): number => statSync(join(folder, 'build/generated/losses/scale.cc')).mtimeMs;
    const before = modified();
    write(folder, { 'kernels/a.cc': `${marked('struct A { int n; };')}\n// @kernels A: a` });
    generateArguments(folder, 'cpu');
    expect(existsSync(join(folder, 'build/generated/a.cc'))).toBe(true);
    rmSync(join(folder, 'kernels/a.cc'));
    generateArguments(folder, 'cpu');
    expect(existsSync(join(folder, 'build/generated/a.cc'))).toBe(false);
    expect(modified()).toBe(before);
  });
});
