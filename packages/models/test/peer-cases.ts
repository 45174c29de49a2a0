// It runs in a browser too, so it takes what it needs as arguments.

export function parseCases(text: string) {
  return text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

function differences(result, fields, allow): string[] {
  return Object.entries(fields).flatMap(([path, [wanted, errors]]) => {
    const found = path.split('.').reduce((value, key) => (key ? value[key] : value), result);
    const values = typeof found === 'number' ? [found] : [...found];
    if (values.length !== wanted.length) return [`${path} has ${values.length} values, not ${wanted.length}`];
    return values.flatMap((value, i) =>
      Math.abs(value - wanted[i]) <= allow(errors[i], wanted[i])
        ? []
        : [`${path}[${i}] is ${value}, not ${wanted[i]}`],
    );
  });
}

/** Where a model, and its saved copy, differ from the peer's. */
export async function checkCase(
  models,
  k,
  { fit, args, options, fields, methods },
  allow = (error, _wanted) => error,
) {
  const model = await models[fit](k, ...args, options);
  const found = differences(model, fields, allow);
  for (const each of [model, await models.loadModel(k, JSON.parse(JSON.stringify(model)))])
    for (const [name, method] of Object.entries(methods))
      found.push(
        ...differences(await each[name](...method.args), method.fields, allow).map(
          (text) => `${name}: ${text}`,
        ),
      );
  return { differences: found, converged: model.converged, warnings: model.warnings };
}
