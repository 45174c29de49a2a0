import { fileURLToPath } from 'node:url';
import type { Dtype } from '@loglik/core';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { mapArrays } from '../../conformance/src/test-call.js';
import { smallestCall } from '../../conformance/src/tested-op.js';
import { METHODS, type TestedMethod } from './methods.js';

const FILE = fileURLToPath(new URL('generated.ts', import.meta.url));

/** An expression for the dtype of each result, with the dtype that the reference gives it. */
function dtypeExpressions({ op, name, method }: TestedMethod, dtype: Dtype): [string, string][] {
  const call = smallestCall(op, dtype);
  const spell = (value: unknown) =>
    JSON.stringify(mapArrays(value, (array) => `of('${array.dtype}')`)).replaceAll(/"(of\(.*?\))"/g, '$1');
  const operands = call.operands.map(spell);
  const options = Object.entries(call.options).map(([option, value]) => `${option}: ${spell(value)}`);
  const returned = `k.${name}(${method.gradOutput === 'operand' ? '1, ' : ''}${operands.join(', ')}, { ${options.join(', ')} })`;
  const { results } = op.reference(call);
  return method.results.map((result) => [
    `${returned}${method.results.length > 1 ? `.${result}!` : ''}.dtype`,
    `"${results[result]!.dtype}"`,
  ]);
}

/** The static type of each expression. */
function typesOf(expressions: string[]): Record<string, string> {
  const text = `import type { Backend, Dtype, Tensor } from '@loglik/core';
    declare const k: Backend;
    declare function of<D extends Dtype>(dtype: D): Tensor<D>;
    ${expressions.join(';\n')};`;
  const options = {
    strict: true,
    target: ts.ScriptTarget.ES2022,
    module: ts.ModuleKind.NodeNext,
    types: [],
    lib: ['lib.es2022.d.ts'],
  };
  const host = ts.createCompilerHost(options);
  const { readFile } = host;
  host.readFile = (name) => (name === FILE ? text : readFile(name));
  const program = ts.createProgram([FILE], options, host);
  const source = program.getSourceFile(FILE)!;
  expect(program.getSemanticDiagnostics(source).map(({ messageText }) => messageText)).toEqual([]);
  const checker = program.getTypeChecker();
  return Object.fromEntries(
    source.statements
      .filter(ts.isExpressionStatement)
      .map(({ expression }) => [
        expression.getText(),
        checker.typeToString(checker.getTypeAtLocation(expression)),
      ]),
  );
}

test('the type of each result of each method has the dtype that the result has', () => {
  const wanted = METHODS.flatMap((method) =>
    method.op.dtypes.flatMap((dtype) => dtypeExpressions(method, dtype)),
  );
  expect(typesOf(wanted.map(([expression]) => expression))).toEqual(Object.fromEntries(wanted));
});
