import { existsSync } from 'node:fs';
import {
  Comment,
  DeclarationReflection,
  type ProjectReflection,
  ReferenceType,
  ReflectionGroup,
  ReflectionKind,
} from 'typedoc';

const pageOf = (op: string): string =>
  `ops/${op.replaceAll(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}.md`;
const comment = (text: string): Comment => new Comment([{ kind: 'text', text }]);

/** `Given` only widens two options, and hides the name that a reader is looking for. */
function showOptions(method: DeclarationReflection): void {
  delete method.inheritedFrom;
  for (const signature of method.signatures ?? []) {
    delete signature.inheritedFrom;
    const options = signature.parameters?.at(-1);
    const type = options?.type?.type === 'intersection' ? options.type.types[0] : options?.type;
    if (options && type instanceof ReferenceType && type.name === 'Given')
      options.type = type.typeArguments![0]!;
  }
}

/** Moves the ops' methods out of `Backend`, which would otherwise be one very long page. */
export function giveEachOpAPage(project: ProjectReflection): void {
  const core = project.getChildByName(['core']) as DeclarationReflection;
  const backend = core.getChildByName('Backend') as DeclarationReflection;
  const ops = new ReflectionGroup('Ops', core);
  const moved = new Set<unknown>();
  for (const method of backend.children!) {
    const name = method.name.replace(/(Backward|WithGrad)$/, '');
    if (!existsSync(new URL(`../pages/${pageOf(name)}`, import.meta.url))) continue;
    let op = ops.children.find((each) => each.name === name) as DeclarationReflection | undefined;
    if (!op) {
      op = new DeclarationReflection(name, ReflectionKind.Interface, core);
      op.comment = comment(
        `Methods of every backend. [The manual](/${pageOf(name)}) explains their operands and options.`,
      );
      op.groups = [new ReflectionGroup('Methods', op)];
      project.registerReflection(op, undefined, undefined);
      core.addChild(op);
      ops.children.push(op);
    }
    showOptions(method);
    method.parent = op;
    op.addChild(method);
    op.groups![0]!.children.push(method);
    moved.add(method);
  }
  const stays = (child: unknown): boolean => !moved.has(child);
  backend.children = backend.children!.filter(stays);
  backend.childrenIncludingDocuments = backend.children;
  for (const group of backend.groups!) group.children = group.children.filter(stays);
  backend.comment!.summary.push(...comment(' It also has [every op](../index.md#ops).').summary);
  core.groups!.unshift(ops);
}
