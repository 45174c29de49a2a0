import { writeFileSync } from 'node:fs';
import { README, currentReadme } from './readme.js';

writeFileSync(README, await currentReadme());
