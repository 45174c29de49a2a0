import { existsSync } from 'node:fs';
import {
  Comment,
  CommentTag,
  DeclarationReflection,
  type ProjectReflection,
  ReferenceType,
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
  const ops = new Map<string, DeclarationReflection>();
  for (const method of backend.children!.slice()) {
    const name = method.name.replace(/(Backward|WithGrad)$/, '');
    if (!existsSync(new URL(`../pages/${pageOf(name)}`, import.meta.url))) continue;
    let op = ops.get(name);
    if (!op) {
      op = new DeclarationReflection(name, ReflectionKind.Interface, core);
      op.comment = comment(
        `Methods of every backend. [The manual](/${pageOf(name)}) explains their operands and options.`,
      );
      op.comment.blockTags.push(new CommentTag('@group', comment('Ops').summary));
      project.registerReflection(op, undefined, undefined);
      core.addChild(op);
      ops.set(name, op);
    }
    showOptions(method);
    backend.removeChild(method);
    method.parent = op;
    op.addChild(method);
  }
  backend.comment!.summary.push(...comment(' It also has [every op](../index.md#ops).').summary);
}
