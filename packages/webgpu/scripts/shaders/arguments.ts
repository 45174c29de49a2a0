// What a launch gives a file: the file's own declarations, and an object for each thing that it includes.
import {
  camelCase,
  fail,
  presenceSwitch,
  withTemplates,
  type File,
  type Files,
  type LineOf,
} from './parse.js';

export type Declaration = LineOf<'switch' | 'param' | 'buffer'>;

export interface Member {
  key: string;
  /** One declaration, the members of a template's instance, or an included file. */
  value: Declaration | Member[] | File;
  /** For an `#include?`: the member may be `null`, and this switch tells. */
  presence?: string;
}

/** Branches may declare a name again, as a buffer with another type of element. */
function merged(first: Declaration, second: Declaration): Declaration {
  if (first.kind === 'buffer' && second.kind === 'buffer' && first.isWritten === second.isWritten)
    return first.isOptional ? first : second;
  return first.text === second.text ? first : fail(second, `${first.place} declares ${first.name} otherwise`);
}

function add(members: Member[], member: Member, line: { place: string }): void {
  const earlier = members.find(({ key }) => key === member.key);
  if (!earlier) members.push(member);
  else if (earlier.value !== member.value) fail(line, `two arguments would be named ${member.key}`);
}

export function membersOf(files: Files, file: File): Member[] {
  const lines = withTemplates(files, file.lines);
  const declarations = new Map<string, Declaration>();
  const instances = new Map<string, Member[]>();
  const members: Member[] = [];
  for (const line of lines) {
    if (line.kind === 'switch' || line.kind === 'param' || line.kind === 'buffer')
      declarations.set(line.name, merged(declarations.get(line.name) ?? line, line));
    if (line.kind !== 'include') continue;
    const presence = line.isOptional ? presenceSwitch(line) : undefined;
    if (!line.instance) {
      const included = files.get(line.file)!;
      const inner = membersOf(files, included);
      const key = camelCase(line.file);
      // A file that declares only its own name, as axes.wgsl does, needs no object around it.
      const value = inner.length === 1 && inner[0]!.key === key ? inner[0]!.value : included;
      if (inner.length > 0) add(members, { key, value, presence }, line);
      else if (presence) fail(line, `${line.file}.wgsl declares nothing, so a launch cannot leave it out`);
    } else if (!instances.has(line.instance)) {
      instances.set(line.instance, []);
      add(members, { key: line.instance, value: instances.get(line.instance)!, presence }, line);
    }
  }
  for (const [name, declaration] of declarations) {
    const [prefix = '', ...rest] = name.split('_');
    const instance = instances.get(prefix);
    const key = camelCase(instance ? rest.join('_') || 'memory' : name);
    add(instance ?? members, { key, value: declaration }, declaration);
  }
  return members.filter(({ value }) => !Array.isArray(value) || value.length > 0);
}
