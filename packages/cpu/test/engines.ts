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
