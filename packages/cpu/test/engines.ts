import { createCpu } from '@loglik/cpu';
import { variants } from '@loglik/cpu/variants';

export const ENGINES = ['native', 'wasm'] as const;
type Engine = (typeof ENGINES)[number];

async function opens(engine: Engine): Promise<boolean> {
  try {
    (await createCpu({ engine })).dispose();
    return true;
  } catch (error) {
    if (process.env.LOGLIK_REQUIRE?.split(',').includes(engine === 'native' ? 'cpu' : engine)) throw error;
    console.warn(`SKIPPING the tests of the ${engine} engine: ${error}`);
    return false;
  }
}

export const hasEngine = { native: await opens('native'), wasm: await opens('wasm') };

export const variantsOf = (engine: Engine) => variants.filter(({ name }) => name.startsWith(engine));

export const PRESENT_ENGINES = ENGINES.filter((engine) => hasEngine[engine]);

/** The variants of each engine that is present. They are listed from the best instruction set down. */
export async function runnableVariants() {
  const present = PRESENT_ENGINES.flatMap(variantsOf);
  if (!hasEngine.native) return present;
  const k = await createCpu({ engine: 'native' });
  const best = present.findIndex(({ name }) => name.startsWith(`native ${k.info.instructionSet}:`));
  k.dispose();
  for (const { name } of present.slice(0, best)) console.warn(`SKIPPING ${name}: this processor lacks it`);
  return present.slice(best);
}
